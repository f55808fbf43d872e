BROKEN = [
    "broken/arm_drifted.usda::source[/Arm/Base/Upper]",
    "broken/arm_drifted.usda::source[/Arm/Joints/Elbow]",
    "broken/flat_arm_gripper_loose.usda::one-piece[/Arm]",
    "broken/flat_arm_limp_drive.usda::drives[/Arm/Elbow]",
    "broken/mistyped_target.usda::joint-ends[/Rover/Mount]",
    "broken/missing_payload.usda::load",
    "broken/mistyped_target.usda::nested-body[/Rover/Chassis/Lidar]",
    "broken/no_joint.usda::nested-body[/Rover/Chassis/Lidar]",
    "broken/no_joint.usdc::nested-body[/Rover/Chassis/Lidar]",
    "broken/safe_hinge_breaks.usda::joint-limits[/Safe/Hinge]",
    "broken/shoulder_cone_ignored.usda::joint-limits[/Shoulder/Ball]",
    "broken/shoulder_frames_miss.usda::joint-frames[/Shoulder/Ball]",
]


def test_the_assets_and_the_house_rule_pass(example):
    result = example.run(workers="auto")
    assert (result.code, result.warnings) == (0, [])
    pairs = {name: outcome for name, outcome in result.outcomes.items() if "nested-body" in name}
    assert pairs == {
        "assets/arm/arm.usda::nested-body[/Arm/Base/Upper]": "passed",
        "assets/arm/arm.usda::nested-body[/Arm/Base/Upper/Fore]": "passed",
        "assets/arm/arm.usda::nested-body[/Arm/Base/Upper/Fore/Camera]": "passed",
        "assets/platform.usda::nested-body[/Platform/Gate]": "skipped",
        "assets/safe/safe.usda::nested-body[/Safe/Case/Door]": "passed",
        "assets/shoulder.usda::nested-body[/Shoulder/Torso/UpperArm]": "passed",
    }
    assert sum("test_every_link_has_a_mass" in name for name in result.outcomes) == 11
    assert "5 files: 11 rigid bodies, 6 joints, 6 nested pairs" in result.text


def test_the_broken_assets_fail(example):
    result = example.run("broken")
    dangling = "broken/mistyped_target.usda::openusd[PhysicsJointChecker]"
    has_validators = dangling in result.outcomes
    assert result.failed == sorted(BROKEN + [dangling] * has_validators)

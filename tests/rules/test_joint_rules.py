"""joint-frames, joint-limits and start-pose."""

import random
import re

import pytest

from stages import (
    ARM,
    CHAIN,
    DISABLED_JOINT,
    HAND,
    ROOT_API,
    failures,
    flat,
    joint,
    judged,
    link,
    pose,
    prim,
    robot,
)

FAILED, PASSED, SKIPPED = "fail", "pass", "skip"


@pytest.fixture
def judge():
    """Return one rule's outcome and message for a joint between Arm and a posed Hand."""

    def run(rule, kind, values="", *, units=1, apis=(), **hand):
        lines = [re.sub(r"^(\w+) (?!limit)", r"\1 physics:", v) for v in values.split("; ") if v]
        wrist = joint(ARM, HAND, *lines, kind=f"Physics{kind}Joint", apis=apis)
        text = robot(wrist, hand=[pose(**hand)]).replace("Unit = 1", f"Unit = {units}")
        result = judged(text, rule)[f"{rule}[/Robot/Wrist]"]
        return result.outcome, result.message

    return run


def along(axis, amount):
    return [amount * (axis == name) for name in "XYZ"]


@pytest.mark.parametrize("axis", "XYZ")
@pytest.mark.parametrize(
    ("kind", "free"),
    [
        ("Fixed", ""),
        ("Revolute", "twist"),
        ("Prismatic", "slide"),
        ("Spherical", "twist tilt"),
        ("Distance", "twist tilt slide shift"),
    ],
)
def test_frames_must_meet_on_the_locked_axes_alone(judge, kind, free, axis):
    other = "YZX"["XYZ".index(axis)]
    motions = {
        "twist": {"rotate": along(axis, 40)},
        "tilt": {"rotate": along(other, 40)},
        "slide": {"translate": along(axis, 0.5)},
        "shift": {"translate": along(other, 0.5)},
    }
    for name, motion in motions.items():
        outcome, _ = judge("joint-frames", kind, f'token axis = "{axis}"', **motion)
        assert outcome == (PASSED if name in free else FAILED), name


def test_the_tolerance_is_in_millimetres_and_degrees_whatever_the_units(judge):
    assert judge("joint-frames", "Fixed", translate=(0.0009, 0, 0), rotate=(0.9, 0, 0))[0] == PASSED
    assert judge("joint-frames", "Fixed", translate=(0.09, 0, 0), units=0.01)[0] == PASSED
    _, message = judge("joint-frames", "Fixed", translate=(0.2, 0, 0), rotate=(0, 2, 0), units=0.01)
    assert "are 2.0 mm and 2.0 degrees apart" in message


def test_a_gap_is_told_without_what_is_within_the_tolerance(judge):
    assert "are 300.0 mm apart," in judge("joint-frames", "Fixed", translate=(0.3, 0, 0))[1]
    outcome, message = judge("joint-frames", "Fixed", "point3f localPos0 = (nan, 0, 0)")
    assert (outcome, "is not a number" in message) == (FAILED, True)


def test_a_generic_joint_is_locked_where_low_is_above_high(judge):
    lock = "float limit:transY:physics:low = 1; float limit:transY:physics:high = -1"
    apis = ["PhysicsLimitAPI:transY"]
    assert judge("joint-frames", "", lock, apis=apis, translate=(1, 0, 0))[0] == PASSED
    assert judge("joint-frames", "", lock, apis=apis, translate=(0, 1, 0))[0] == FAILED


@pytest.mark.parametrize("axis", "XYZ")
def test_one_locked_rotation_axis_is_enough_to_fail(judge, axis):
    lock = f"float limit:rot{axis}:physics:low = 1; float limit:rot{axis}:physics:high = -1"
    for turned in "XYZ":
        apis, turn = [f"PhysicsLimitAPI:rot{axis}"], along(turned, 20)
        outcome, _ = judge("joint-frames", "", lock, apis=apis, rotate=turn)
        assert outcome == (FAILED if turned == axis else PASSED)


def test_sheared_bodies_and_disabled_joints_are_skipped(repo):
    sheared = robot(joint(), arm=[pose(scale=(1, 3, 1))], hand=[pose(rotate=(0, 0, 30))])
    for text, reason in [(sheared, "sheared"), (robot(joint(ARM, HAND, DISABLED_JOINT)), "disab")]:
        result = repo.check(text, "--usdphysics-rules=joint-frames")
        assert result.outcomes["joint-frames[/Robot/Wrist]"] == "skipped"
        assert reason in result.messages["joint-frames[/Robot/Wrist]"]


@pytest.mark.parametrize("side", "01")
def test_the_printed_values_close_the_gap(repo, side):
    def stage(seed, *values):
        rng = random.Random(seed)
        arm, hand, site = (
            pose(
                *([rng.uniform(-n, n) for _ in "xyz"] for n in (2, 180)), [rng.uniform(0.5, 2)] * 3
            )
            for _ in range(3)
        )
        wrist = joint(ARM, rng.choice([HAND, f"{HAND}/Site"]), *values)
        repo.write(f"{seed}.usda", robot(wrist, arm=[arm], hand=[hand, prim("Site", site)]))

    repo.ini(rules="joint-frames")
    for seed in range(20):
        stage(seed)
    result = repo.run()
    assert len(result.failed) == 20
    for name in result.failed:
        values = re.findall(rf"\w+ physics:local\w+{side} = .*", result.messages[name])
        stage(int(name.partition(".")[0]), *values)
    assert repo.run().failed == []


@pytest.mark.parametrize(
    ("kind", "values", "complaint"),
    [
        ("Revolute", "float lowerLimit = 10; float upperLimit = 10", ""),
        ("Revolute", "float lowerLimit = -inf; float upperLimit = 10", ""),
        ("Revolute", "float lowerLimit = 10", ""),
        ("Revolute", "float lowerLimit = -3.4028235e38; float upperLimit = 3.4028235e38", ""),
        ("Revolute", "double lowerLimit = -9; double upperLimit = 9", "as double, not float"),
        ("Revolute", 'string axis = "Z"', "as string, not token"),
        ("Revolute", 'string axis = "X"', ""),
        ("Fixed", "int jointEnabled = 0", "as int, not bool"),
        ("Distance", "float maxDistance = 3.4028235e38", "holds nothing"),
        ("Revolute", "float lowerLimit = 10; float upperLimit = -10", "above its upperLimit"),
        ("Prismatic", "float lowerLimit = 1; float upperLimit = 0", "above its upperLimit"),
        ("Prismatic", "float lowerLimit = nan", "not a number"),
        ("Spherical", "", ""),
        ("Spherical", "float coneAngle0Limit = 45; float coneAngle1Limit = 179", ""),
        ("Spherical", "float coneAngle0Limit = 45", "ignore both"),
        ("Spherical", "float coneAngle0Limit = 45; float coneAngle1Limit = 0", "no cone"),
        ("Spherical", "float coneAngle0Limit = 180; float coneAngle1Limit = 45", "no cone"),
        ("Distance", "float maxDistance = 1", ""),
        ("Distance", "float minDistance = 2; float maxDistance = 1", "above its maxDistance"),
        ("Distance", "float minDistance = 2", "holds nothing"),
        ("Fixed", "float breakForce = 1e-3", ""),
        ("Fixed", "float breakForce = 0", "breaks at once"),
        ("Fixed", "float breakTorque = -1", "which is no strength"),
        ("", "", "holds nothing"),
        ("", "float limit:transX:physics:high = 1", 'Add "PhysicsLimitAPI:transX"'),
    ],
)
def test_limits(judge, kind, values, complaint):
    outcome, message = judge("joint-limits", kind, values)
    assert outcome == (FAILED if complaint else PASSED)
    assert complaint in message


@pytest.mark.parametrize(
    ("values", "api", "hint"),
    [
        ("limit:transX:physics:high = 3.4028235e38", "PhysicsLimitAPI:transX", "beyond ±1e15"),
        ("drive:linear:physics:stiffness = 9", "PhysicsDriveAPI:linear", "drops a `linear` drive"),
    ],
)
def test_what_the_parser_drops_holds_nothing(values, api, hint):
    text = robot(joint(ARM, HAND, f"float {values}", kind="PhysicsJoint", apis=[api]))
    assert hint in failures(text, "joint-limits")["joint-limits[/Robot/Wrist]"]


@pytest.mark.parametrize(
    ("roots", "on_joint", "pins"),
    [(["Robot"], False, True), ([], True, True), (["A"], False, False), ([], False, False)],
)
def test_a_generic_joint_pins_the_base_when_the_root_is_on_it_or_above(roots, on_joint, pins):
    anchor = link("_A", kind="PhysicsJoint", apis=[ROOT_API] * on_joint)
    messages = list(failures(flat(anchor, *CHAIN, roots=roots), "joint-limits").values())
    assert len(messages) == (0 if pins else 1)
    assert all("PhysicsFixedJoint" in text and "remove" not in text for text in messages)


@pytest.mark.parametrize("units", [0, -1, "nan"])
@pytest.mark.parametrize("rule", ["joint-frames", "start-pose"])
def test_a_stage_without_a_valid_unit_passes_no_gap(judge, rule, units):
    outcome, message = judge(rule, "Prismatic", units=units)
    assert (outcome, "which is no length" in message) == (FAILED, True)


def test_a_frame_of_the_wrong_type_is_named_with_the_right_one(judge):
    _, message = judge(
        "joint-frames", "Fixed", "double3 localPos0 = (1, 0, 0)", translate=(1, 0, 0)
    )
    assert "physics:localPos0 as double3, not point3f" in message
    assert "point3f physics:localPos0 = (1, 0, 0)" in message
    assert (
        judge("joint-frames", "Fixed", "float3 localPos0 = (1, 0, 0)", translate=(1, 0, 0))[0]
        == PASSED
    )


def test_a_mistyped_transform_costs_no_verdict():
    scalar = 'float xformOp:scale = 2\nuniform token[] xformOpOrder = ["xformOp:scale"]'
    assert list(failures(robot(hand=[scalar]), "nested-body")) == [f"nested-body[{HAND}]"]
    message = failures(robot(joint(), arm=[scalar]), "all")["joint-frames[/Robot/Wrist]"]
    assert f"<{ARM}> has its xformOp:scale as float, not double3" in message


def test_start_pose_heeds_an_authored_state():
    limits = "float physics:lowerLimit = -10\nfloat physics:upperLimit = 10"
    for position, fails in ((5, False), (25, True)):
        state = f"float state:angular:physics:position = {position}"
        text = robot(joint(ARM, HAND, limits, state, kind="PhysicsRevoluteJoint"))
        assert ["15.0 degrees" in m for m in failures(text, "start-pose").values()] == [
            True
        ] * fails


def test_a_limit_on_an_unknown_axis(judge):
    _, message = judge("joint-limits", "", apis=["PhysicsLimitAPI:rotW"])
    assert "PhysicsLimitAPI:rotW, which engines ignore" in message


def test_start_pose_leaves_rejected_limits_to_joint_limits(judge):
    outcome, reason = judge("start-pose", "Revolute", "float lowerLimit = 9; float upperLimit = 1")
    assert outcome == SKIPPED
    assert "joint-limits" in reason


HINGE = "float lowerLimit = 90; float upperLimit = 270"
SLIDE = 'token axis = "Z"; float lowerLimit = 0; float upperLimit = 1'
CONE = "float coneAngle0Limit = 20; float coneAngle1Limit = 60"


@pytest.mark.parametrize(
    ("kind", "values", "hand", "excess"),
    [
        ("Revolute", HINGE, {"rotate": (200, 0, 0)}, ""),
        ("Revolute", HINGE, {"rotate": (89.5, 0, 0)}, ""),
        ("Revolute", HINGE, {"rotate": (60, 0, 0)}, "30.0 degrees"),
        ("Revolute", "float lowerLimit = -400; float upperLimit = 0", {"rotate": (5, 0, 0)}, "5.0"),
        ("Prismatic", SLIDE, {"translate": (0, 0, 1)}, ""),
        ("Prismatic", SLIDE, {"translate": (0, 0, -0.1)}, "100.0 mm"),
        ("Spherical", CONE, {"rotate": (0, 50, 0)}, ""),
        ("Spherical", CONE, {"rotate": (0, 0, 50)}, ""),
        ("Spherical", CONE, {"rotate": (120, 0, 0)}, ""),
        ("Spherical", CONE, {"rotate": (0, 70, 0)}, "10.0 degrees"),
        ("Distance", "float maxDistance = 1", {"translate": (3, 4, 0)}, "4000.0 mm"),
        ("Distance", "float minDistance = 1", {}, "1000.0 mm"),
    ],
)
def test_start_pose(judge, kind, values, hand, excess):
    outcome, message = judge("start-pose", kind, values, **hand)
    assert outcome == (FAILED if excess else PASSED)
    assert excess in message


def test_start_pose_of_a_generic_joint(judge):
    limit = "float limit:rotY:physics:low = -10; float limit:rotY:physics:high = 10"
    _, message = judge("start-pose", "", limit, apis=["PhysicsLimitAPI:rotY"], rotate=(0, 25, 0))
    assert "15.0 degrees" in message

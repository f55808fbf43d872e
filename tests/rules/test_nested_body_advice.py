"""A failure says where, why, and what to do."""

import math
import os
import random
import textwrap

import pytest
from pxr import Gf, Usd, UsdGeom

from stages import (
    ARM,
    DISABLED_BODY,
    DISABLED_JOINT,
    HAND,
    HINGE,
    LOOSE,
    PAIR,
    body,
    failures,
    joint,
    layer,
    parsed_joints,
    pose,
    prim,
    referring,
    robot,
    selecting,
    variant_set,
)

NEAR_MISSES = {
    "physics:jointEnabled": robot(joint(ARM, HAND, DISABLED_JOINT)),
    "It is inactive": robot(joint(meta="active = false")),
    "under an inactive prim": robot(prim("Joints", joint(), meta="active = false")),
    "only an `over`": robot(joint(specifier="over")),
    "Did you mean PhysicsFixedJoint?": robot(joint(kind="PhysicsFixdJoint")),
    "only couples": robot(joint(kind="PhysxPhysicsGearJoint")),
    f"does not exist. Did you mean <{HAND}>?": robot(joint(ARM, f"{ARM}/Hnad")),
    f"</Robot/Hand> as its body1, but that prim does not exist. Did you mean <{HAND}>?": robot(
        joint(ARM, "/Robot/Hand")
    ),
    "is a property": robot(joint(ARM, f"{HAND}.visibility")),
    "authored as an attribute": robot(joint(ARM, None, 'string physics:body1 = "Hand"')),
    "only the first target": robot(joint(ARM, ["/Robot", HAND])),
    f"has no body0, so it ties <{HAND}> to the world": robot(joint(None, HAND)),
    "</Robot> as its body0, but that is not a rigid body": robot(joint("/Robot", HAND)),
    "Both its ends are on the same body": robot(joint(ARM, f"{ARM}/Shape")),
    "the disabled body": robot(joint(f"{ARM}/Off", HAND), arm=[body("Off", DISABLED_BODY)]),
}


@pytest.mark.parametrize("why", NEAR_MISSES)
def test_the_joint_that_comes_close_is_named_with_its_fault(repo, why):
    message = repo.check(NEAR_MISSES[why]).messages[PAIR]
    assert f"/Wrist (robot.usda:{repo.line_of('robot.usda', 'Wrist')}) may be meant" in message
    assert why in message


def test_a_target_outside_its_reference(repo):
    repo.write("lib/arm.usda", robot(joint(ARM, "/Elsewhere/Hand")))
    result = repo.check(referring("./lib/arm.usda"), "robot.usda")
    assert "outside the reference" in result.messages["nested-body[/Robot/Use0/Arm/Hand]"]


def test_a_child_that_other_joints_hold_gets_no_new_joint(repo):
    joints = joint(ARM, "/Robot/Link", name="A"), joint("/Robot/Link", HAND, name="B")
    message = repo.check(robot(body("Link"), *joints)).messages[PAIR]
    assert "already hold the child through </Robot/Link>" in message
    assert f"close a loop. Move <{HAND}>" in message
    assert "add-joint" not in message


def test_a_grouping_prim_that_was_made_a_body(repo):
    message = repo.check(layer(prim("Robot", body("Arm", body("Hand"), solid=False)))).messages[
        PAIR
    ]
    assert f"<{ARM}> has no collider of its own and no joint" in message
    assert "has no collider" not in repo.check(LOOSE).messages[PAIR]


def test_two_bodies_that_are_both_tied_to_the_world_get_no_new_joint(repo):
    message = repo.check(robot(joint(None, ARM, name="Bolt"), joint(None, HAND))).messages[PAIR]
    assert "Both bodies are already tied to the world" in message
    assert "add-joint" not in message


def test_a_skeleton_nearby(repo):
    assert "skeleton </Robot/Rig>" in repo.check(robot(prim("Rig", kind="Skeleton"))).messages[PAIR]


def test_deep_paths_are_short_in_the_first_line_and_whole_below(repo):
    text, path = body("Arm", body("Hand")), "/Arm/Hand"
    for level in range(30):
        text, path = prim(f"assembly_{level}", text), f"/assembly_{level}{path}"
    message = repo.check(layer(text)).messages[f"nested-body[{path}]"]
    assert message.splitlines()[0].endswith("/.../Arm/Hand>")
    assert f"child   {path}\n" in message


def test_places_are_where_a_prim_is_made_a_body(repo):
    repo.write("lib/links.usdc", layer(prim("Robot", body("Arm", prim("Hand")))))
    hand = prim("Arm", body("Hand", specifier="over"), specifier="over")
    choices = variant_set("physics", on=hand)
    meta = f"references = @./links.usdc@\n{selecting(physics='on')}"
    repo.write("lib/physics.usda", layer(prim("Robot", choices, meta=meta)))
    tweak = prim("Arm", prim("Hand", pose(), specifier="over"), specifier="over")
    text = layer(prim("Robot", tweak, meta="payload = @./lib/physics.usda@"))
    result = repo.check(text, "robot.usda")
    line = repo.line_of("lib/physics.usda", '"Hand"')
    assert f"parent  {ARM}       lib/links.usdc <{ARM}>\n" in result.messages[PAIR]
    assert f"child   {HAND}  lib/physics.usda:{line}\n" in result.messages[PAIR]
    assert result.reports[PAIR].location[:2] == (os.path.join("lib", "physics.usda"), line - 1)


def test_github_annotations_point_at_the_child(repo, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.delenv("GITHUB_WORKSPACE", raising=False)
    repo.write("robot.usda", LOOSE)
    errors = repo.pytester.runpytest_subprocess().stderr.str()
    assert f"::error file=robot.usda,line={repo.line_of('robot.usda', 'Hand')}::" in errors
    assert "No joint connects body0" in errors


def suggested_joint(message):
    start = message.index("    def Physics")
    return textwrap.dedent(message[start : message.index("    }", start) + 5])


@pytest.mark.parametrize("kind", ["revolute", "prismatic", "spherical", "distance", "generic"])
def test_the_suggested_joint_is_of_a_type_that_counts_and_holds(repo, kind):
    repo.ini(joint_types=kind, rules="nested-body joint-limits joint-frames")
    mended = repo.check(robot(suggested_joint(repo.check(LOOSE).messages[PAIR])))
    assert (mended.code, mended.warnings) == (0, [])


def test_the_suggested_joint_for_a_placed_asset_goes_in_that_asset(repo):
    repo.write("arm.usda", LOOSE)
    (message,) = (
        m
        for m in repo.check(referring("./arm.usda"), "robot.usda").messages.values()
        if "add-joint" in m
    )
    assert f"In arm.usda:{repo.line_of('arm.usda', 'Hand')}, inside <{HAND}>:" in message
    repo.write("arm.usda", robot(hand=[suggested_joint(message)]))
    assert repo.run().code == 0


def test_a_binary_layer_is_named_with_its_own_paths(repo):
    repo.write("arm.usdc", LOOSE)
    result = repo.check(referring("./arm.usdc"), "robot.usda")
    message = result.messages["nested-body[/Robot/Use0/Arm/Hand]"]
    assert f"In arm.usdc, inside <{HAND}>:" in message
    assert f"rel physics:body0 = <{ARM}>" in message


def test_a_sheared_body_gets_no_numbers(repo):
    text = robot(arm=[pose(scale=(1, 3, 1))], hand=[pose(rotate=(0, 0, 30))])
    message = repo.check(text).messages[PAIR]
    assert "sheared" in message
    assert "localPos" not in message


def test_the_suggested_joint_keeps_any_pose(repo):
    poses = {}
    for seed in range(40):
        rng = random.Random(seed)
        size = rng.uniform(0.2, 3) * rng.choice([1, -1])
        scales = [size] * 3, [rng.uniform(0.2, 3) * rng.choice([1, -1]) for _ in "xyz"]
        arm, hand = (
            [pose(*([rng.uniform(-n, n) for _ in "xyz"] for n in (5, 180)), scale)]
            for scale in scales
        )
        poses[f"{seed}.usda"] = {"arm": arm, "hand": hand}
        repo.write(f"{seed}.usda", robot(arm=arm, hand=hand))
    messages = repo.run().messages
    for name, posed in poses.items():
        message = messages[f"{name}::{PAIR}"]
        assert f"In {name}:7, inside </Robot>:" in message
        path = repo.write(name, robot(suggested_joint(message), **posed))
        (parsed,) = parsed_joints(path)
        assert (str(parsed.body0), str(parsed.body1)) == (ARM, HAND)
        position0, rotation0 = world_frame(
            path, ARM, parsed.localPose0Position, parsed.localPose0Orientation
        )
        position1, rotation1 = world_frame(
            path, HAND, parsed.localPose1Position, parsed.localPose1Orientation
        )
        assert (position0 - position1).GetLength() < 1e-4
        assert abs(Gf.Dot(rotation0, rotation1)) > math.cos(math.radians(0.05))
    assert repo.run("--usdphysics-rules=nested-body,joint-frames").code == 0


def world_frame(file, body_path, position, rotation):
    """The parser's poses are in the body's frame with its scale already applied."""
    stage = Usd.Stage.Open(str(file))
    world = Gf.Transform(
        UsdGeom.XformCache().GetLocalToWorldTransform(stage.GetPrimAtPath(body_path))
    )
    turn = world.GetRotation().GetQuat()
    return world.GetTranslation() + turn.Transform(Gf.Vec3d(position)), (
        turn * Gf.Quatd(rotation)
    ).GetNormalized()


STRAY_HINGES = {
    "in the wrong case": robot(joint(ARM, f"{ARM}/hand", kind=HINGE)),
    "renamed": robot(joint(ARM, f"{ARM}/Gripper", kind=HINGE)),
    "with its parent renamed": robot(joint("/Robot/Limb", HAND, kind=HINGE)),
    "with both renamed": robot(joint("/Old/One", "/Old/Two", kind=HINGE)),
    "on a prim that is left over": robot(prim("Old"), joint(ARM, "/Robot/Old", kind=HINGE)),
    "to the world": robot(joint(None, HAND, kind=HINGE)),
}


@pytest.mark.parametrize("text", STRAY_HINGES.values(), ids=STRAY_HINGES)
def test_no_fix_welds_a_hinge_whose_target_is_mistyped_or_outdated(text):
    message = failures(text, "nested-body")[PAIR]
    assert "Mend /Robot/Wrist first" in message
    assert "add-joint" not in message
    assert "remove-body" not in message


def test_remove_body_is_not_offered_where_it_would_be_refused():
    assert "remove-body" in failures(LOOSE, "nested-body")[PAIR]
    geared = robot(joint(kind="PhysxPhysicsGearJoint"))
    assert "remove-body" not in failures(geared, "nested-body")[PAIR]
    below_disabled = layer(body("Robot", body("Off", DISABLED_BODY, body("Hand"))))
    (message,) = failures(below_disabled, "nested-body").values()
    assert ("add-joint" in message, "remove-body" in message) == (True, False)


def test_the_parents_own_hinge_to_the_world_is_not_taken_for_the_pairs():
    text = robot(prim("Wall"), joint("/Robot/Wall", ARM, kind=HINGE))
    assert "add-joint" in failures(text, "nested-body")[PAIR]

"""Slips in putting a robot together, and what only looks like one."""

import pytest
from small_arm import BODY, arm, hinge, link, shape, stage, tie

from stages import failures, judged, layer, pose, prim

SCENE = prim("Scene", kind="PhysicsScene")


def test_a_default_prim_without_bodies_fails_but_in_a_scene():
    prims = prim("Looks"), prim("Robot", link("Arm", shape()))
    message = failures(layer(*prims, default="Looks"), "strict")["default-prim"]
    assert "no rigid body in its defaultPrim </Looks>" in message
    assert 'defaultPrim = "Robot"' in message
    result = judged(layer(*prims, SCENE, default="Looks"), "default-prim")["default-prim"]
    assert (result.outcome, len(result.warnings)) == ("pass", 1)


def test_a_joint_outside_the_default_prim_fails_if_both_its_bodies_lie_inside():
    assert (
        "leaves out 1 joint" in failures(arm(joint="", outside=[hinge()]), "strict")["default-prim"]
    )
    assert failures(arm(anchor="", outside=[hinge(ends="_ Base")]), "default-prim") == {}


def test_the_prototype_of_a_joint_instancer_needs_no_bodies():
    joint = prim("Joint", kind="PhysicsSphericalJoint")
    targets = "rel physics:prototypes = </Robot/Rope/Joint>"
    rope = prim("Rope", targets, joint, kind="PhysxPhysicsJointInstancer")
    assert failures(arm(rope), "strict") == {}
    assert list(failures(arm(joint), "joint-ends")) == ["joint-ends[/Robot/Joint]"]


def moved_cart(base):
    links = (link(name, shape()) for name in ("Left", "Right"))
    frames = "point3f localPos0 = (0, {0}, 0); point3f localPos1 = (0, {0}, 0)".format
    axles = tie("One", "Base Left", frames(1)), tie("Two", "Base Right", frames(-1))
    return stage(prim("Base", base, shape(), apis=[BODY]), *links, *axles)


@pytest.mark.parametrize("turn", [0, 40])
def test_a_base_that_moved_without_its_links_is_blamed_and_gets_no_fix(turn):
    messages = failures(moved_cart(pose((4, 2, 0), (0, 0, turn))), "joint-frames").values()
    assert len(messages) == 2
    for message in messages:
        assert message.startswith("The base </Robot/Base> has moved without its links")
        assert "move-frame" not in message


def test_a_sensor_that_is_nested_in_the_base_moves_with_it():
    sensor = link("Lidar", shape()), tie("Mount", "Base Base/Lidar", kind="PhysicsFixedJoint")
    text = moved_cart("\n".join([pose((4, 2, 0)), *sensor]))
    messages = failures(text, "joint-frames").values()
    assert [message.startswith("The base") for message in messages] == [True, True]


def test_a_base_is_not_blamed_for_the_gaps_of_links_that_are_nested_in_it():
    links = (link(name, shape()) for name in ("Left", "Right"))
    axles = (
        tie(f"To{n}", f"Base Base/{n}", "point3f localPos0 = (0, 0, 1)") for n in ("Left", "Right")
    )
    messages = failures(stage(link("Base", *links), *axles), "joint-frames").values()
    assert ["move-frame0" in message for message in messages] == [True, True]


def test_joints_that_miss_in_different_ways_get_their_fixes():
    text = moved_cart("").replace("localPos0 = (0, 1, 0)", "localPos0 = (0, 2, 0)")
    (message,) = failures(text, "joint-frames").values()
    assert "move-frame0" in message


DELETED = {
    "PhysicsDriveAPI:angular": ("Hinge", "float drive:angular:physics:stiffness = 100"),
    "PhysicsMassAPI": ("Arm", "float physics:density = 100"),
    "NewtonMimicAPI": ("Hinge", "rel newton:mimicJoint = </Robot/Anchor>"),
}


@pytest.mark.parametrize("api", DELETED)
def test_a_schema_that_a_layer_deletes_is_no_fault(repo, api):
    name, value = DELETED[api]
    repo.write("lib/arm.usda", arm(moving=link("Arm", shape(), values="", apis=())))
    for meta, fails in (("", True), (f'delete apiSchemas = ["{api}"]', False)):
        tweak = prim(
            "Robot", prim(name, value, specifier="over", kind="", meta=meta), specifier="over"
        )
        text = layer(tweak, meta="subLayers = [@./lib/arm.usda@]")
        result = repo.check(
            text, "robot.usda", "--usdphysics-rules=strict", "--usdphysics-engine=both"
        )
        assert bool(result.failed) == fails


def test_each_of_two_roots_is_named_with_the_schema_that_makes_it_one():
    text = arm(moving=link("Arm", shape(), apis=["NewtonArticulationRootAPI"]))
    message = failures(text, "articulation")["articulation[/Robot]"]
    assert "is a root by NewtonArticulationRootAPI" in message

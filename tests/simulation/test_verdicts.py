"""`load`, `gravity` and `rest` on written-out motion, on both sides of each threshold."""

import math

import numpy as np
import pytest
from recorded import BUILT, RATE, at, hinge, moving, robot, said, specimen_of

from pytest_usdphysics.model.engines import NEWTON
from pytest_usdphysics.simulation import verdicts
from pytest_usdphysics.simulation.motion import Motion
from pytest_usdphysics.simulation.recorder import take_lines
from pytest_usdphysics.simulation.specimen import Setup
from pytest_usdphysics.simulation.verdicts import breakdown, judge_gravity, judge_load, judge_rest

from stages import DISABLED_BODY, KINEMATIC, ROOT_API, body, joint, pose, prim


def under_gravity(specimen, paths=None, **more):
    return said(judge_gravity(moving(specimen, paths, verdicts.floor_for(specimen), **more)))


def test_load_quotes_errors_with_their_prims_and_lets_warnings_pass():
    log = ["[Warning] [x] odd", "[Error] [x] bad, FILE a.cpp, LINE 3", "Error: no /R/Arm/Shape!"]
    found = judge_load(moving(robot(hinge()), loading_log=log))
    assert [(each.what, each.prims) for each in found] == [
        ("an error is logged: Error: no /R/Arm/Shape!", ["/R/Arm"]),
        ("an error is logged: bad", []),
    ]
    assert judge_load(moving(robot(hinge()), loading_log=log[:1])) == []


def test_load_wants_every_dynamic_body_but_no_prototype():
    copies = prim("Balls", "rel prototypes = </Balls/Ball>", body("Ball"), kind="PointInstancer")
    specimen = specimen_of(body("Crate"), body("Lift", KINEMATIC), copies)
    assert said(judge_load(Motion(specimen, Setup(), RATE))) == [
        "the body </Crate> is left out of the simulation"
    ]
    refused = Motion(specimen, Setup(), RATE, refusal="ValueError: no\nway")
    assert said(judge_load(refused)) == ["the asset is refused: ValueError: no way"]


def test_the_log_drops_driver_noise_and_repeats_but_nothing_unknown(tmp_path):
    path = tmp_path / "log"
    path.write_bytes(b"Warp CUDA warning: no NVIDIA CUDA driver\n" + b"[Error] /CUDA \xff\n" * 2)
    assert take_lines(str(path)) == ["[Error] /CUDA \ufffd"]
    assert take_lines(str(path)) == []


def test_any_run_fails_on_nan_an_error_or_too_much_speed():
    prop = specimen_of(body("A"))
    assert breakdown(moving(prop, {"/A": lambda t: at(x=99 * t)})) == []
    assert breakdown(moving(prop, {"/A": lambda t: at(x=5 * (t > 0))})) == []  # the first step
    assert said(breakdown(moving(prop, {"/A": lambda t: at(x=101 * t)}))) == [
        "</A> flies off after 2 steps, at up to 101 m/s"
    ]
    assert "at </A>: poses are NaN" in breakdown(moving(prop, not_finite=["/A"]))[0].what
    late = moving(prop, running_log=["[Error] late"])
    assert said(breakdown(late)) == ["an error is logged: late"]


def test_a_blow_up_names_the_drive_that_is_too_stiff_for_an_explicit_engine():
    stiff = hinge(stiffness=math.radians(2.799e6))  # it carries 0.7 kg m^2
    (found,) = breakdown(moving(robot(stiff, engine=NEWTON), not_finite=["/R/Arm"]))
    assert "too stiff for 240 steps a second" in found.advice[0]
    assert "needs at least 1,000" in found.advice[0]
    assert breakdown(moving(robot(stiff), not_finite=["/R/Arm"]))[0].advice == ()


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        (lambda t: at(degrees=700 * t), ""),
        (lambda t: at(z=-0.004 * (t > 0)), ""),
        (lambda t: at(z=-0.006 * (t > 0)), "opens by 6 mm"),
        (lambda t: at(z=-0.1 * (0 < t < 0.3)), ""),
        (lambda t: at(degrees=14 * (t > 0), about=0), ""),
        (lambda t: at(degrees=16 * (t > 0), about=0), "is bent by 16 degrees"),
    ],
)
def test_a_joint_that_gives_under_gravity(path, expected):
    wanted = [f"the joint </R/ArmHinge> {expected} under gravity"] if expected else []
    assert under_gravity(robot(hinge()), {"/R/Arm": path}) == wanted


def test_frames_that_miss_fail_at_rest_if_they_snap_and_never_under_gravity():
    arm = robot(hinge("Arm", "point3f physics:localPos0 = (0.02, 0, 0)"))
    snaps = {"/R/Arm": lambda t: at(x=0.02 * (t > 0))}
    assert under_gravity(arm, snaps) == under_gravity(arm) == judge_rest(moving(arm)) == []
    assert "snaps its bodies together by 20 mm" in judge_rest(moving(arm, snaps))[0].what


def test_stacked_joints_are_not_measured():
    arm = robot(hinge(), hinge(name="Second"))
    assert under_gravity(arm, {"/R/Arm": lambda t: at(z=-t)}) == []


def test_a_loose_part_of_a_robot_is_a_stray_and_a_prop_beside_it_is_none():
    links = body("Base"), body("Arm", body("Lidar")), body("Tool")
    flat = specimen_of(prim("R", *links, hinge(parent="Base"), apis=[ROOT_API]), body("Ball"))
    assert verdicts.strays(flat) == {"/R/Arm/Lidar": "/R/Arm", "/R/Tool": "/R/Base"}
    oven = body("Base", body("Door"), apis=[ROOT_API]), hinge("Base/Door", parent="Base", name="J")
    scene = specimen_of(prim("R", *oven, joint(None, "/R/Base"), body("Ball")))
    assert verdicts.strays(scene) == {}


@pytest.mark.parametrize(
    ("kind", "values", "holds"),
    [
        ("PhysicsJoint", "", False),
        ("PhysicsDistanceJoint", "", False),
        ("PhysicsDistanceJoint", "float physics:maxDistance = 1", True),
        ("PhysicsFixedJoint", "bool physics:jointEnabled = false", False),
        ("PhysicsSphericalJoint", "", True),
    ],
)
def test_a_joint_that_lets_its_bodies_drift_joins_nothing(kind, values, holds):
    car = specimen_of(body("A", body("B")), joint("/A", "/A/B", values, kind=kind))
    assert verdicts.strays(car) == ({} if holds else {"/A/B": "/A"})


def test_a_generic_joint_with_only_a_distance_limit_holds():
    rope = "float limit:distance:physics:high = 1"
    tie = joint("/A", "/A/B", rope, kind="PhysicsJoint", apis=["PhysicsLimitAPI:distance"])
    assert verdicts.strays(specimen_of(body("A", body("B")), tie)) == {}


def test_a_stray_fails_only_if_it_leaves_its_host():
    car = specimen_of(body("Car", body("Lidar")))
    falls = {"/Car/Lidar": lambda t: at(z=-2.4 * t)}
    assert under_gravity(car, falls) == ["</Car/Lidar> moves 1.2 m away from </Car> within 0.5 s"]
    assert under_gravity(car, dict.fromkeys(car.dynamic, lambda t: at(x=2.4 * t))) == []


@pytest.mark.parametrize("height", [0.1, 4])
def test_sinking_is_seen_however_tall_the_body_is(height):
    box = pose((0.5, 0.5, height / 2), scale=(0.5, 0.5, height / 2))
    shape = prim("Shape", box, kind="Cube", apis=["PhysicsCollisionAPI"])
    prop = specimen_of(body("A", shape, solid=False))
    assert verdicts.floor_for(prop) == pytest.approx(-0.01)
    assert under_gravity(prop, {"/A": lambda t: at(z=-0.18 * t)}) == []
    assert under_gravity(prop, {"/A": lambda t: at(degrees=-180 * t)}) == []  # it tips over
    assert under_gravity(prop, {"/A": lambda t: at(z=-2.02 * t)}) == [
        "</A> falls through the floor: its collider </A/Shape> ends 1 m below it"
    ]


def test_a_prop_that_is_drawn_needs_a_collider():
    prop = specimen_of(body("A", prim("Look", kind="Cube"), solid=False))
    assert under_gravity(prop) == ["</A> has no collider, so it falls through the floor"]


def test_an_anchored_link_needs_the_shapes_of_its_colliders():
    group = prim("Group", prim("Box", kind="Cube"), apis=["PhysicsCollisionAPI"])
    arm = robot(hinge(), body("Arm", group, solid=False), links=())
    (found,) = judge_gravity(moving(arm, bodies={"/R/Arm": BUILT._replace(shapes=0)}))
    assert found.what.endswith("makes no shape of </R/Arm/Group>")
    assert [(fix.name, fix.prims) for fix in found.fixes] == [("move-collider", ["/R/Arm/Group"])]


def test_a_collider_with_nothing_in_it_is_no_shape_either():
    prop = specimen_of(body("A", prim("Group", apis=["PhysicsCollisionAPI"]), solid=False))
    (what,) = under_gravity(prop, bodies={"/A": BUILT._replace(shapes=0)})
    assert what.endswith("makes no shape of </A/Group>")


def test_a_disabled_body_must_stay_with_the_body_above_it():
    cart = specimen_of(body("Cart", body("Sign", DISABLED_BODY)), body("Post", DISABLED_BODY))
    rolls = dict.fromkeys(["/Cart", "/Cart/Sign"], lambda t: at(x=t))
    assert under_gravity(cart, rolls) == []
    assert under_gravity(cart, {"/Post": lambda t: at(z=-0.02 * t)}) == [
        "the disabled body </Post> moves 10 mm"
    ]


def test_a_shape_that_the_engine_has_enlarged_fails_on_any_body_but_not_in_the_scenery():
    arm, enlarged = robot(hinge()), {"/R/Arm/Shape": 0.1, "/R/Arm/Same": 1e-7, "/Ground": 5}
    assert under_gravity(arm, enlarged=enlarged) == [
        "the collider </R/Arm/Shape> reaches 0.1 m further than it should"
    ]


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        (lambda t: at(x=0.098 * t, degrees=9.8 * t), ""),
        (lambda t: at(x=0.12 * t), "moves 60 mm"),
        (lambda t: at(degrees=12 * t), "turns 6 degrees"),
        (lambda t: at(degrees=round(t * RATE) % 2), "shakes at 240 degrees a second"),
        (lambda t: at(x=round(t * RATE) % 2 / 500), "shakes at 0.48 m a second"),
        (lambda t: at(degrees=round(t * RATE) % 2 * (t < 0.2)), ""),
    ],
)
def test_motion_at_rest(path, expected):
    wanted = [f"</A> {expected} by itself, with gravity off"] if expected else []
    assert said(judge_rest(moving(specimen_of(body("A")), {"/A": path}))) == wanted


def test_a_jump_to_the_joint_state_is_the_start_and_not_motion():
    state = "float state:angular:physics:position = 270"
    arm = robot(hinge("Arm", state, apis=["PhysicsJointStateAPI:angular"]))
    motion = moving(arm, {"/R/Arm": lambda t: at(degrees=270)}, knows_start=False)
    assert judge_rest(motion) == []
    assert np.degrees(motion.positions(arm.axes[0])) == pytest.approx(270)

"""Verdicts on motion that is written out here, so that each threshold is met from both sides."""

import math

import numpy as np
import pytest
from pxr import Gf

from pytest_usdphysics.model.rig import WORLD, Axis, Collider, Drive, Joint, Leader, Rig
from pytest_usdphysics.simulation import clues, commands
from pytest_usdphysics.simulation.drive_model import (
    carried_inertia,
    least_stable_rate,
    predicted_share,
)
from pytest_usdphysics.simulation.groups import sort_groups
from pytest_usdphysics.simulation.log import Log
from pytest_usdphysics.simulation.motion import Motion
from pytest_usdphysics.simulation.outcomes import Finding
from pytest_usdphysics.simulation.recording import Recording
from pytest_usdphysics.simulation.simulator import BuiltBody, Overlap
from pytest_usdphysics.simulation.verdicts import drives
from pytest_usdphysics.simulation.verdicts.breakdown import breakdown
from pytest_usdphysics.simulation.verdicts.gravity import judge_gravity
from pytest_usdphysics.simulation.verdicts.load import judge_load
from pytest_usdphysics.simulation.verdicts.rest import judge_rest, outside_limits

RATE, TIMES = 240, [step / 240 for step in range(121)]
BUILT = BuiltBody(2.0, np.array([0.5, 0, 0]), np.diag([0.1, 0.2, 0.3]), shapes=1)
TEN_DEGREES = math.radians(10)


def pose(x=0.0, z=0.0, degrees=0.0, about=(0, 1, 0)):
    return np.array(Gf.Matrix4d(Gf.Rotation(about, degrees), Gf.Vec3d(x, 0, z))).T


HERE = pose()


def hinge(child="/R/Arm", parent=WORLD, frame=HERE, **axis):
    path = f"{child}Hinge"
    axes = [Axis(path, "angular", 1, **axis)]
    return Joint(path, "PhysicsRevoluteJoint", (parent, child), (frame, HERE), axes)


def rig_of(*joints, bodies=(), **more):
    paths = [*(body for joint in joints for body in joint.bodies if body), *bodies]
    return Rig(dict.fromkeys(paths, HERE), joints=joints, **more)


def moving(rig, paths=None, knows_start=True, **recorded):
    """`paths` gives, for some bodies, their pose as a function of time. The others keep still."""
    poses = {
        body: np.array([(paths or {}).get(body, lambda _: HERE)(time) for time in TIMES])
        for body in rig.poses
    }
    built = dict.fromkeys(poses, BUILT)
    return Motion(rig, Recording(RATE, poses, knows_start, bodies=built, **recorded))


def said(findings):
    return [finding.what for finding in findings]


def under_gravity(rig, paths, floor=0.0):
    return said(judge_gravity(moving(rig, paths), sort_groups(rig), floor))


def test_load_quotes_errors_with_their_prims_and_lets_warnings_pass():
    rig = rig_of(hinge())
    log = ["[Warning] [x] odd", "[Error] [x] bad, FILE a.cpp, LINE 3", "Error: no /R/Arm/Shape!"]
    found = judge_load(rig, moving(rig, loading_log=log).recording)
    assert [(each.what, each.prims) for each in found] == [
        ("an error is logged: Error: no /R/Arm/Shape!", ["/R/Arm"]),
        ("an error is logged: bad", []),
    ]
    assert judge_load(rig, moving(rig, loading_log=log[:1]).recording) == []


def test_load_wants_every_dynamic_body():
    rig = rig_of(bodies=["/Crate", "/Lift"], kinematic=frozenset(["/Lift"]))
    assert said(judge_load(rig, Recording(RATE))) == [
        "the body </Crate> is left out of the simulation"
    ]
    refused = Recording(RATE, refusal="ValueError: no\nway")
    assert said(judge_load(rig, refused)) == ["the asset is refused: ValueError: no way"]


def test_the_log_drops_driver_noise_and_repeats_but_nothing_unknown(tmp_path):
    path = tmp_path / "log"
    path.write_bytes(b"Warp CUDA warning: no NVIDIA CUDA driver\n" + b"[Error] /CUDA \xff\n" * 2)
    assert Log(str(path)).take_lines() == ["[Error] /CUDA \ufffd"]
    assert Log(str(path)).take_lines() == []


def test_any_run_fails_on_nan_an_error_or_too_much_speed():
    rig = rig_of(bodies=["/A"])
    assert breakdown(moving(rig, {"/A": lambda t: pose(x=99 * t)})) == []
    assert breakdown(moving(rig, {"/A": lambda t: pose(x=5 * (t > 0))})) == []  # the first step
    assert said(breakdown(moving(rig, {"/A": lambda t: pose(x=101 * t)}))) == [
        "</A> flies off after 2 steps, at up to 101 m/s"
    ]
    assert "at </A>: poses are NaN" in breakdown(moving(rig, not_finite=["/A"]))[0].what
    assert said(breakdown(moving(rig, running_log=["[Error] late"]))) == [
        "an error is logged: late"
    ]


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        (lambda t: pose(degrees=700 * t), ""),
        (lambda t: pose(z=-0.004 * (t > 0)), ""),
        (lambda t: pose(z=-0.006 * (t > 0)), "opens by 6 mm"),
        (lambda t: pose(z=-0.1 * (0 < t < 0.3)), ""),
        (lambda t: pose(degrees=14 * (t > 0), about=(1, 0, 0)), ""),
        (lambda t: pose(degrees=16 * (t > 0), about=(1, 0, 0)), "is bent by 16 degrees"),
    ],
)
def test_a_joint_that_gives_under_gravity(path, expected):
    wanted = [f"the joint </R/ArmHinge> {expected} under gravity"] if expected else []
    assert under_gravity(rig_of(hinge()), {"/R/Arm": path}) == wanted


def test_frames_that_miss_fail_at_rest_if_they_snap_and_never_under_gravity():
    rig, snaps = rig_of(hinge(frame=pose(x=0.02))), {"/R/Arm": lambda t: pose(x=0.02 * (t > 0))}
    assert under_gravity(rig, snaps) == under_gravity(rig, {}) == judge_rest(moving(rig)) == []
    assert "snaps its bodies together by 20 mm" in judge_rest(moving(rig, snaps))[0].what


def test_stacked_joints_are_not_measured():
    rig = rig_of(hinge(), hinge()._replace(path="/R/Second"))
    assert under_gravity(rig, {"/R/Arm": lambda t: pose(z=-t)}) == []


def test_which_bodies_are_strays():
    bodies = ["/R/Arm/Lidar", "/R/Tool", "/Ball"]
    groups = sort_groups(rig_of(hinge(parent="/R/Base"), bodies=bodies, roots=["/R"]))
    assert groups.strays == {"/R/Arm/Lidar": "/R/Arm", "/R/Tool": "/R/Arm"}
    assert groups.standing == [["/R/Arm", "/R/Base"], ["/Ball"]]
    groups = sort_groups(rig_of(hinge(), bodies=["/R/Tool"]))  # no articulation claims the tool
    assert groups == ([["/R/Tool"]], {})


def test_a_stray_fails_only_if_it_leaves_its_host():
    rig = rig_of(bodies=["/Car", "/Car/Lidar"])
    falls = {"/Car/Lidar": lambda t: pose(z=-2.4 * t)}
    assert under_gravity(rig, falls) == ["</Car/Lidar> comes 1.2 m away from </Car> in 0.5 s"]
    assert under_gravity(rig, dict.fromkeys(rig.poses, falls["/Car/Lidar"])) == []


@pytest.mark.parametrize("height", [0.1, 4])
def test_sinking_is_seen_however_tall_the_body_is(height):
    corners = np.stack(np.meshgrid([0, 1], [0, 1], [0, height], indexing="ij"), axis=-1)
    rig = rig_of(bodies=["/A"], colliders=[Collider("/A/Shape", "/A", corners)])
    assert under_gravity(rig, {"/A": lambda t: pose(z=-0.18 * t)}) == []
    assert under_gravity(rig, {"/A": lambda t: pose(degrees=-180 * t)}) == []  # it tips over
    assert under_gravity(rig, {"/A": lambda t: pose(z=-2 * t)}) == [
        "</A> falls through the floor: its collider </A/Shape> ends 1 m below it"
    ]


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        (lambda t: pose(x=0.098 * t, degrees=9.8 * t), ""),
        (lambda t: pose(x=0.12 * t), "moves 60 mm"),
        (lambda t: pose(degrees=12 * t), "turns 6 degrees"),
        (lambda t: pose(degrees=round(t * RATE) % 2), "shakes at 240 degrees a second"),
        (lambda t: pose(x=round(t * RATE) % 2 / 500), "shakes at 0.48 m a second"),
        (lambda t: pose(degrees=round(t * RATE) % 2 * (t < 0.2)), ""),
    ],
)
def test_motion_at_rest(path, expected):
    wanted = [f"</A> {expected} by itself, with gravity off"] if expected else []
    assert said(judge_rest(moving(rig_of(bodies=["/A"]), {"/A": path}))) == wanted


def test_a_start_outside_the_limits_explains_motion_at_rest():
    motion = moving(rig_of(hinge(low=TEN_DEGREES)), {"/R/Arm": lambda t: pose(degrees=20 * t)})
    assert judge_rest(motion) == []
    assert outside_limits(motion) == "</R/ArmHinge> starts 10 degrees outside its limits"


def test_a_jump_to_the_joint_state_is_the_start_and_not_motion():
    rig = rig_of(hinge(state=math.radians(270)))
    motion = moving(rig, {"/R/Arm": lambda t: pose(degrees=270 * (t > 0))}, knows_start=False)
    assert judge_rest(motion) == []
    assert np.degrees(motion.positions(rig.axes[0])) == pytest.approx(270)


def test_steps_go_towards_the_further_limit_and_use_half_the_room():
    axis = Axis("/J", "linear", 0, low=-0.01, high=0.5)
    assert commands.step_for(axis, 0, commands.STEP) == 0.02
    assert commands.step_for(axis, 0, commands.STEP, backwards=True) == -0.005
    assert commands.step_for(axis, 9, commands.STEP) == -0.02


def test_a_chain_of_followers_is_aimed_along_and_a_circle_is_not():
    def follower(child, leader, ratio):
        return hinge(child, drive=Drive(1), leader=Leader(f"{leader}Hinge", ratio))

    chain = hinge("/A", drive=Drive(damping=1)), follower("/B", "/A", -2), follower("/C", "/B", 2)
    rig = rig_of(*chain, follower("/D", "/E", 1), follower("/E", "/D", 1))
    starts = dict.fromkeys(rig.axes, 0.0)
    aims = commands.targets(rig, starts, commands.steps_for_drives(rig, starts), with_speeds=True)
    expected = [[10, 20], [-20, 0], [-40, 0], [0, 0], [0, 0]]
    assert np.degrees(list(aims.values())) == pytest.approx(np.array(expected))


@pytest.mark.parametrize(("ratio", "fails"), [(-1, 0), (-0.6, 0), (-0.4, 1), (-2.1, 1), (1, 1)])
def test_a_follower_must_move_about_as_far_as_is_due(ratio, fails):
    rig = rig_of(hinge("/A", drive=Drive(1)), hinge("/B", leader=Leader("/AHinge", -1)))
    paths = {"/A": lambda t: pose(degrees=16 * t), "/B": lambda t: pose(degrees=16 * t * ratio)}
    motion = moving(rig, paths)
    assert drives.reached(motion, rig.axes[0], TEN_DEGREES) == pytest.approx(0.8)
    followers = drives.followed(motion, {rig.axes[0]: TEN_DEGREES})
    assert len(list(drives.judge_followers(followers))) == fails


def test_the_inertia_that_a_joint_carries():
    rig = rig_of(hinge("/A", armature=0.05), hinge("/B", parent="/A"))
    assert carried_inertia(moving(rig), rig.axes[0]) == pytest.approx(2 * (2 * 0.25 + 0.2) + 0.05)
    loop = rig_of(*rig.joints, hinge("/B")._replace(path="/Closer"))
    assert carried_inertia(moving(loop), rig.axes[0]) is None


@pytest.mark.parametrize(
    ("name", "axis", "share"),
    [
        ("angular", {"drive": Drive(1)}, 1 - math.cos(0.5)),  # a spring, after 0.5 s
        ("linear", {"drive": Drive(1e9, max_force=0.4)}, 0.4 * 0.5**2 / 2 / 0.1),
        ("linear", {"drive": Drive(math.inf, max_force=0)}, 1),
        ("linear", {"drive": Drive(1e6), "speed_limit": 0.05}, 0.25),
        ("linear", {"drive": Drive(10), "friction": 2}, 0),
        ("linear", {"drive": Drive(damping=1e6)}, 1),
    ],
)
def test_what_a_drive_is_expected_to_do(name, axis, share):
    predicted = predicted_share(Axis("/J", name, 0, **axis), 0.1, 1.0, 2000)
    assert predicted == pytest.approx(share, abs=0.01)


def test_clues_name_the_stiff_drive_and_the_overlaps_of_the_same_robot():
    rig = rig_of(hinge(parent="/R/Base", drive=Drive(stiffness=2.8e6)), bodies=["/X", "/Y"])
    assert least_stable_rate(rig.axes[0], 0.7) == pytest.approx(1000)
    assert clues.too_stiff(moving(rig), has_explicit_drives=False) == []
    (stiff,) = clues.too_stiff(moving(rig), has_explicit_drives=True)
    assert "</R/ArmHinge> is too stiff for 240 steps a second" in stiff.what
    overlaps = [Overlap(0.5, "/X", "/Y"), Overlap(0.002, "/R/Base/Shape", "/Table")]
    (clue,) = clues.overlapping(rig, overlaps, Finding("", ["/R/Arm"]))
    assert clue.what.splitlines()[1:] == ["  </R/Base/Shape> and </Table>, by 2 mm"]

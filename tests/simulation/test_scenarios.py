"""`drives`, `hold` and `range`, with joints that move as each test says, in place of an engine."""

import math

import numpy as np
import pytest
from recorded import at, follower, hinge, moving, recording, robot

from pytest_usdphysics.model.parts import Axis
from pytest_usdphysics.simulation.joint_verdicts import predicted_share
from pytest_usdphysics.simulation.outcomes import Contact
from pytest_usdphysics.simulation.scenarios import Scenarios
from pytest_usdphysics.simulation.specimen import NO_GRAVITY, STEP, step_for, wide_limits

from stages import joint

SERVO = {"stiffness": 10, "damping": 1, "maxForce": 100}
ON_BASE = joint(None, "/R/Base", name="Anchor")


def obeys(setup, axis, time):
    """Where a joint is, in degrees, that does just what it is asked."""
    if drive := setup.test_drives.get(axis):
        return math.degrees(drive.target_position + drive.target_velocity * min(time, 0.8))
    position, speed = setup.targets.get(axis, (0, 0))
    return math.degrees(position + speed * time) if time or setup.starts else 0


def run(specimen, scenario, degrees=obeys, contacts=(), setups=None):
    """Return the verdict and all that it says. Each link turns by itself, about the origin."""

    def record(setup, until=None):
        if setups is not None:
            setups.append(setup)
        paths = {
            specimen.child(axis): lambda t, axis=axis: at(degrees=degrees(setup, axis, t))
            for axis in specimen.axes
        }
        reported = contacts if setup.reports_contacts else ()
        return recording(specimen, setup, paths, rate=60, last_contacts=reported)

    outcome = Scenarios(specimen, record).run(scenario)
    words = [text for each in outcome.findings for text in (each.what, *each.advice)]
    words += [f"{each.number} {each.one}" for each in outcome.tallies if each.number]
    return "\n".join([outcome.verdict, *filter(None, [outcome.reason]), *words])


def test_steps_go_towards_the_further_limit_and_use_half_the_room():
    axis = Axis("/J", "linear", 0, low=-0.01, high=0.5)
    assert step_for(axis, 0, STEP) == 0.02
    assert step_for(axis, 0, STEP, backwards=True) == -0.005
    assert step_for(axis, 9, STEP) == -0.02
    assert step_for(axis._replace(low=-0.5), 1e-7, STEP) == 0.02  # rounding doesn't turn it round


def test_a_chain_of_followers_is_aimed_along_and_a_circle_is_not():
    ties = zip("BCDE", "ABED", (-2, 2, 1, 1), strict=True)
    hand = robot(
        hinge("A", damping=1), *(follower(*tie, stiffness=1) for tie in ties), links="ABCDE"
    )
    starts = dict.fromkeys(hand.axes, 0.0)
    aims = hand.targets(starts, hand.steps(starts))
    expected = [[10, 20], [-20, 0], [-40, 0], [0, 0], [0, 0]]
    assert np.degrees(list(aims.values())) == pytest.approx(np.array(expected))


def test_the_inertia_and_the_load_that_a_joint_carries():
    arm = robot(hinge("A"), hinge("B", parent="A"), links="AB")
    motion = moving(arm, dict.fromkeys(arm.dynamic, lambda t: at(degrees=120 * t)))
    assert motion.inertia(arm.axes[0]) == pytest.approx(2 * (2 * 0.25 + 0.2))
    assert [motion.load(arm.axes[0], step) for step in (0, -1)] == pytest.approx(
        [19.62, 9.81], 1e-3
    )


@pytest.mark.parametrize(
    ("values", "share"),
    [
        ({"stiffness": math.radians(1)}, 1 - math.cos(0.5)),  # a spring, after 0.5 s
        ({"stiffness": 1e9, "maxForce": 0.4}, 0.4 * 0.5**2 / 2 / 0.1),
        ({"stiffness": "inf", "maxForce": 0}, 1),
        ({"damping": 1e6}, 1),
    ],
)
def test_what_a_drive_is_expected_to_do(values, share):
    arm = robot(hinge(**values))
    assert predicted_share(arm, arm.axes[0], 0.1, 1.0, 2000) == pytest.approx(share, abs=0.01)


@pytest.mark.parametrize(("seconds", "verdict"), [(3.9, "pass"), (4.1, "fail")])
def test_a_drive_may_be_slow(seconds, verdict):
    said = run(robot(hinge(**SERVO)), "drives", lambda *now: obeys(*now) * now[2] / seconds)
    assert said.startswith(verdict)


@pytest.mark.parametrize(("ratio", "fails"), [(-1, 0), (-0.6, 0), (-0.4, 1), (-2.1, 1), (1, 1)])
def test_a_follower_must_move_about_as_far_as_is_due(ratio, fails):
    hand = robot(hinge("A", **SERVO), follower("B", "A", -1), links="AB")

    def degrees(setup, axis, time):
        return obeys(setup, hand.axes[0], time) * (1 if axis == hand.axes[0] else ratio)

    assert ("the follower </R/BHinge> moves" in run(hand, "drives", degrees)) == fails


def test_a_joint_outside_its_limits_gets_wider_ones_and_only_its_links_are_muted():
    setups, hand = [], robot(hinge("A", limits=(2, 40)), hinge("B", limits=(0, 40)), links="AB")
    counted = "1 joint starts outside its limits, so overlaps beyond that were not tested in PhysX"
    assert run(hand, "rest", setups=setups) == f"pass\n{counted}"
    _, widened, as_saved = setups
    assert (list(widened.limits), widened.muted) == ([hand.axes[0]], {"/R/A"})
    assert (as_saved.limits, as_saved.muted) == ({}, ())
    said = run(hand, "rest", lambda setup, axis, time: 20 * time * (axis == hand.axes[1]))
    assert "</R/B> turns 10 degrees by itself" in said


def test_wider_limits_are_never_narrower():
    axis = Axis("/J", "angular", low=-13, high=1)
    assert wide_limits([axis]) == {axis: (-13, math.radians(350))}


def sinking(by):
    return lambda setup, *now: obeys(setup, *now) + by(now[1]) * (setup.gravity != NO_GRAVITY)


@pytest.mark.parametrize(
    ("drive", "sag", "expected"),
    [
        ({"maxForce": 1}, lambda t: 14 * (t > 0), "pass"),
        ({"maxForce": 12}, lambda t: 16 * (t > 0), "9.81 N m. Its drive may give only 12 N m"),
        (
            {"maxForce": 12},
            lambda t: 16 * (t > 0),
            "raise its drive:angular:physics:maxForce to 19.6",
        ),
        ({"maxForce": 13}, lambda t: 16 * (t > 0), "skip\n</R/ArmHinge> sags 16 degrees, but the"),
        ({"maxForce": 12, "stiffness": 0.5}, lambda t: 16 * (t > 0), "stiffness to 3.92, and"),
        ({"stiffness": 0.5}, lambda t: 16 * (t > 0), "stiffness to 3.92, and"),
        ({"stiffness": 0.5}, lambda t: 2.4 * math.sin(20 * t), "pass"),
        ({"stiffness": 0.5}, lambda t: 2.6 * math.sin(20 * t), "keeps swinging by 5."),
        ({"stiffness": 0.5, "maxForce": 3e38}, lambda t: 40 * (t > 0), "meant as a spring"),
        ({"stiffness": 0}, lambda t: 0, "skip\nno joint has a drive with a stiffness"),
    ],
)
def test_a_sag_fails_if_the_load_explains_it(drive, sag, expected):
    assert expected in run(robot(hinge(**SERVO | drive)), "hold", sinking(sag))


@pytest.mark.parametrize(
    ("drive", "limit", "expected"),
    [
        ({"maxForce": 9}, 4, "falls 4 degrees to its limit"),
        ({"stiffness": 0.6}, 4, "falls 4 degrees to its limit"),
        ({"maxForce": 11, "stiffness": 0.7}, 8, "pass"),
        ({"maxForce": 9}, 2, "pass"),
    ],
)
def test_a_limit_does_not_hide_a_drive_that_would_fall_on(drive, limit, expected):
    arm = robot(hinge(limits=(-limit, limit), **SERVO | drive))

    def degrees(setup, axis, time):
        return limit if time and setup.gravity is None else obeys(setup, axis, time)

    assert expected in run(arm, "hold", degrees)


def test_a_doubtful_joint_is_told_once_and_counted():
    said = run(robot(hinge(stiffness=0.5, damping=1)), "hold", sinking(lambda t: 40 * (t > 0)))
    assert said.count("Give it a maxForce") == 1
    assert "1 joint looks wrong in PhysX, but may be meant so" in said


def test_what_happens_without_gravity_too_is_no_sag():
    arm = robot(hinge(**SERVO | {"maxForce": 1}))
    assert run(arm, "hold", lambda *now: obeys(*now) + 30 * (now[2] > 0)) == "pass"


def test_hold_starts_in_a_second_pose_with_the_base_pinned():
    joints = (
        hinge("A", parent="Base", limits=(-40, 0), **SERVO),
        follower("B", "A", 2, parent="Base"),
    )
    setups = []
    assert run(robot(*joints, links=["Base", "A", "B"]), "hold", setups=setups) == "pass"
    assert np.degrees(list(setups[-1].starts.values())) == pytest.approx([-20, -40])
    assert (setups[-1].pinned, setups[-1].has_contacts) == (["/R/Base"], False)


def stopped_at(low, high):
    return lambda *now: min(max(obeys(*now), low), high)


@pytest.mark.parametrize(
    ("limits", "stops", "verdict"),
    [
        ((-30, 30), (-90, 90), "pass"),
        ((-30, 30), (-16, 15), "pass"),
        ((-30, 30), (-14, 14), "fail"),
        ((-170, 170), (-31, 31), "pass"),
        ((-170, 170), (-29, 29), "fail"),
    ],
)
def test_a_joint_must_cover_half_its_range_or_60_degrees(limits, stops, verdict):
    arm = robot(hinge(limits=limits, **SERVO))
    assert run(arm, "range", stopped_at(*stops)).startswith(verdict)


@pytest.mark.parametrize(
    ("blocker", "expected"),
    [
        ("/R/Base/Shape", "fail\n</R/ArmHinge> moves only between 0 degrees and 20 degrees"),
        ("/R/Guard/Shape", "It is stopped where </R/Arm/Shape> touches </R/Guard/Shape>"),
        ("/Table", "but that may be meant, as </R/Arm/Shape> touches </Table>"),
        ("", "but it has no drive, and nothing touches it"),
    ],
)
def test_only_a_joints_own_links_count_as_blocking_it(blocker, expected):
    joints = ON_BASE, joint("/R/Base", "/R/Guard"), hinge(parent="Base", limits=(0, 80))
    arm = robot(*joints, links=["Base", "Guard", "Arm"])
    contacts = [Contact(0, "/R/Arm/Shape", blocker)] if blocker else []
    assert expected in run(arm, "range", stopped_at(0, 20), contacts)


@pytest.mark.parametrize(
    ("drive", "degrees", "expected"),
    [
        ({"maxForce": 0.001}, 1.1, "pass"),
        ({"maxForce": 0.001}, 0.9, "maxForce, it may give only 0.001 N m"),
        ({"stiffness": 1e-6, "damping": 0, "maxForce": "inf"}, 0, "meant as a soft spring"),
        ({"stiffness": 0, "damping": 1e-6}, 0, "pass"),  # only a joint's damping
    ],
)
def test_a_weak_drive_must_still_move_its_joint(drive, degrees, expected):
    assert expected in run(robot(hinge(**SERVO | drive)), "range", stopped_at(-degrees, degrees))


def test_a_wheel_whose_friction_exceeds_its_motors_force_is_frozen():
    wheel = hinge(
        "Arm", "float newton:friction = 9", apis=["NewtonJointAPI"], damping=0.1, maxForce=5
    )
    assert "the joint's friction of 9 N m" in run(robot(wheel), "range", stopped_at(0, 0))


def test_a_sound_robot_takes_six_runs():
    setups, arm = [], robot(hinge(limits=(-30, 30), **SERVO))

    def record(setup, until=None):
        setups.append(setup)
        path = {"/R/Arm": lambda t: at(degrees=obeys(setup, arm.axes[0], t))}
        return recording(arm, setup, path, rate=60)

    assert [outcome.verdict for outcome in Scenarios(arm, record).run_all()] == ["pass"] * 6
    assert len(setups) == 6

"""`agree` on written-out motion and masses, one set for each engine."""

import pytest
from recorded import BUILT, at, hinge, recording, robot, specimen_of

from pytest_usdphysics.model.codec import decode, encode
from pytest_usdphysics.model.engines import NEWTON
from pytest_usdphysics.simulation.agreement import RATE, Observation, Suspect, judge, observation

from stages import body

ARM, PROP = robot(hinge()), specimen_of(body("A"))


def seen(specimen, path=None, **built):
    (name,) = specimen.dynamic

    def move(setup):
        paths, bodies = path and {name: path}, {name: BUILT._replace(**built)}
        return recording(specimen, setup, paths, RATE, bodies=bodies)

    return decode(Observation, encode(observation(specimen, move)))


def compared(in_physx, in_newton, own_failure=""):
    """`in_newton` may be a function of the suspects that are taken out."""

    def observed(engine, without):
        found = in_newton if engine == NEWTON else in_physx
        return found(set(without)) if callable(found) else found

    outcome = judge(observed, own_failure)
    words = [text for each in outcome.findings for text in (each.what, *each.advice)]
    return "\n".join([outcome.verdict, *filter(None, [outcome.reason]), *words])


def at_angle(degrees):
    return seen(ARM, lambda t: at(degrees=degrees * (t > 0)))


@pytest.mark.parametrize(
    ("first", "second", "verdict"),
    [(1, 2.9, "pass"), (1, 3.1, "fail"), (46, 50, "pass"), (44, 50, "fail")],
)
def test_joints_may_differ_by_2_degrees_or_a_tenth_of_their_travel(first, second, verdict):
    assert compared(at_angle(first), at_angle(second)).startswith(verdict)


@pytest.mark.parametrize(
    ("built", "expected"),
    [
        ({"mass": 1.81}, "pass"),
        ({"mass": 1.79}, "</A> weighs 2 kg in PhysX, and 1.79 kg in Newton, since the file leaves"),
        ({"centre": (0.53, 0, 0)}, "pass"),
        ({"centre": (0.55, 0, 0)}, "centre of mass at (0.5, 0, 0) m in PhysX, and (0.55, 0, 0) m"),
        ({"inertia": [[0.1, 0, 0], [0, 0.2, 0], [0, 0, 0.25]]}, "pass"),
        ({"inertia": [[0.1, 0, 0], [0, 0.2, 0], [0, 0, 0.23]]}, "has the moments of inertia"),
        ({"shapes": 0}, "</A> has a collision shape in PhysX, and none in Newton"),
        ({"path": lambda t: at(z=-5 * t**2)}, "</A> falls 0 mm in PhysX, and 50 mm in Newton"),
    ],
)
def test_what_the_engines_build_of_a_prop(built, expected):
    assert expected in compared(seen(PROP), seen(PROP, **built))


def test_a_stated_mass_that_an_engine_changes_is_named_though_another_test_fails():
    values = "float physics:mass = 2", "float3 physics:diagonalInertia = (0.1, 0.2, 0.3)"
    prop = specimen_of(body("A", *values, apis=["PhysicsMassAPI"]))
    said = compared(seen(prop), seen(prop, mass=3), "simulate[newton-rest]")
    assert "</A> weighs 2 kg in PhysX, and 3 kg in Newton, so one of them does not take" in said


@pytest.mark.parametrize("guilty", [{"mjc:armature"}, {"mjc:armature", "MjcActuator"}])
def test_the_cause_is_the_least_that_must_go_for_the_engines_to_agree(guilty):
    names = "MjcActuator", "mjc:armature", "mjc:damping"
    suspects = dict.fromkeys(names, Suspect(["/R/ArmHinge"], ["newton"]))

    def in_newton(without):
        return at_angle(40 if guilty <= without else 10)._replace(suspects=suspects)

    said = compared(at_angle(40), in_newton)
    assert "</R/ArmHinge> goes to 40 degrees in PhysX, and 10 degrees in Newton" in said
    assert {name for name in names if name in said} == guilty
    assert "Both read newton:armature" in said


def test_a_difference_without_a_cause_is_left_to_a_test_that_already_fails():
    assert compared(at_angle(40), at_angle(10)).startswith("fail")
    said = compared(at_angle(40), at_angle(10), "simulate[newton-rest]")
    assert said == "skip\nthe engines differ, but that may be why simulate[newton-rest] fails"

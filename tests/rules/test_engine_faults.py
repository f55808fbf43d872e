"""A rule fails under the engines that a fault harms, and under no other."""

import pytest
from engine_faults import FAULTS, FULL_MASS
from small_arm import (
    COLLISION,
    FIXED,
    arm,
    generic,
    hand,
    hinge,
    lines,
    link,
    mesh,
    prop,
    shape,
    stage,
    tie,
)

from stages import ROOT_API, failures, judged, layer, prim

ENGINES = ["physx", "newton"]


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_fails_under_the_engines_that_it_harms(name):
    fault = FAULTS[name]
    failing = [engine for engine in ENGINES if failures(fault.faulty, fault.rule, engine=engine)]
    assert failing == fault.failing_engines
    fails_unnamed = bool(failures(fault.faulty, fault.rule))
    assert fails_unnamed == (failing == ENGINES)


@pytest.mark.parametrize("name", FAULTS)
def test_its_twin_passes_under_the_engines_that_run_it(name):
    fault = FAULTS[name]
    for engine in ENGINES:
        if getattr(fault, engine) != "?":
            assert failures(fault.sound, "strict", engine=engine) == {}


@pytest.mark.parametrize("name", FAULTS)
def test_a_message_speaks_only_of_the_engine_that_is_named(name):
    assert "Newton refuses" not in str(failures(FAULTS[name].faulty, "strict", engine="physx"))


def weighed(name):
    return link(name, values="mass = 1; float3 diagonalInertia = (1, 1, 1)")


OFF, BOUND = "bool physics:collisionEnabled = 0", "rel material:binding:physics = </Robot/Ice>"
ICE = prim("Ice", lines("dynamicFriction = 0.5"), kind="Material", apis=["PhysicsMaterialAPI"])
MOTOR = prim("Motor", "rel mjc:target = </Robot/Hinge>", kind="MjcActuator")


@pytest.mark.parametrize(
    ("text", "engine", "words"),
    [
        (arm(base=weighed("Base"), moving=weighed("Arm")), "none", "passes through everything"),
        (arm(MOTOR, joint=hinge(apis=["MjcJointAPI"])), "physx", "Only actuators of MuJoCo"),
        (arm(moving=link("Arm", shape("double size = 200"))), "none", "346 m across"),
        (arm().replace("metersPerUnit = 1", "metersPerUnit = 0.01"), "physx", "m across"),
        (arm(joint=hinge("lowerLimit = 5; upperLimit = 5")), "newton", "equal limits"),
        (arm(base=link("Base", values="")), "both", "has no mass"),
        (
            stage(link("Arm", shape()), tie("Bolt", "_ Arm", kind=FIXED), root=False),
            "none",
            "only body",
        ),
        (
            prop(shape(), values="vector3f velocity = (0, 3, 4)"),
            "none",
            "</Robot/Arm> starts at 5 m/s",
        ),
        (
            prop(shape(BOUND, apis=[COLLISION, "MaterialBindingAPI"]), floor=ICE),
            "physx",
            "no physics:staticFriction",
        ),
        (prop(shape(OFF), values=FULL_MASS), "none", "no enabled collider"),
        (
            prop(shape(apis=()), values=FULL_MASS, floor=link("Ball", shape())),
            "none",
            "falls through",
        ),
        (
            arm(hand(), base=link("Base", shape(OFF)), moving=link("Arm", shape(OFF))),
            "none",
            "2 of the 3",
        ),
        (prop(prim("In", shape(), apis=[ROOT_API])), "both", "does nothing"),
    ],
    ids=lambda value: value[:30].partition("\n")[0],
)
def test_what_is_suspicious_passes_with_a_warning(text, engine, words):
    results = judged(text, "strict,-openusd", engine=engine).values()
    assert "fail" not in {result.outcome for result in results}
    (warning,) = [warning for result in results for warning in result.warnings]
    assert words in warning


def test_a_sound_arm_has_no_warning():
    results = judged(arm(hand()), "strict", engine="both").values()
    assert [warning for result in results for warning in result.warnings] == []


def test_static_colliders_are_checked_without_any_body_but_not_in_a_library_of_meshes():
    room = prim("Robot", shape("double size = 0", name="Wall"))
    assert list(failures(layer(room), "strict,-openusd")) == ["colliders[/Robot/Wall]"]
    assert judged(layer(room, default=""), "colliders,default-prim") == {}


def test_a_default_prim_that_names_no_prim_fails_in_any_file():
    text = layer(prim("Scene", kind="PhysicsScene"))
    assert 'defaultPrim "Robot", but no such prim' in failures(text, "strict")["default-prim"]


def test_a_loose_gripper_is_not_advised_to_weld_itself_to_the_world():
    own_weld = tie("OwnWeld", "_ Hand", "bool jointEnabled = 0", kind=FIXED)
    mount = prim("Flange", tie("Mount", "Arm Flange", kind=FIXED), specifier="over", kind="")
    text = stage(
        link("Base", shape()), link("Arm", shape()), hinge(), link("Hand", shape()), own_weld, mount
    )
    (message,) = failures(text, "one-piece").values()
    assert "OwnWeld" not in message
    assert "/Robot/Flange/Mount" in message
    assert "only an `over`" in message
    assert "</Robot/Flange> as its body1, but that is not a rigid body" in message


def test_a_test_that_each_engine_fails_for_a_reason_of_its_own_fails_with_none_named():
    (message,) = failures(prop(mesh("none", scale=(1, -1, 1))), "colliders").values()
    assert "is a triangle mesh" in message
    assert "is mirrored" in message


@pytest.mark.parametrize("engine", ["none", "newton"])
def test_a_limit_that_harms_physx_does_not_hide_an_axis_that_newton_locks(engine):
    text = arm(joint=generic(rotY=(-30,), rotZ=None))
    (message,) = failures(text, "joint-limits", engine=engine).values()
    assert "no PhysicsLimitAPI on rotZ" in message


@pytest.mark.parametrize("kilograms", ["0", "nan", "-1", "inf"])
def test_a_unit_of_mass_that_is_none(kilograms):
    text = arm().replace("upAxis", f"kilogramsPerUnit = {kilograms}\nupAxis")
    assert f"kilogramsPerUnit of {kilograms}" in failures(text, "strict")["units"]

"""Props and shapes: what is drawn, what collides and what it weighs belong together."""

import pytest
from small_arm import (
    BODY,
    COLLISION,
    CORNERS,
    MASS,
    arm,
    hinge,
    lines,
    link,
    mesh,
    prop,
    shape,
    stage,
)

from stages import failures, layer, pose, prim, selecting, variant_set

INERTIA = "float3 diagonalInertia = ({0}, {0}, {0})".format
SCENE = prim("Scene", kind="PhysicsScene")


def drawn(*inside, **options):
    return shape(*inside, name="Look", apis=(), **options)


def solid(**options):
    return shape('uniform token purpose = "guide"', **options)


def weighed(values):
    return shape(lines(values), apis=[COLLISION, MASS])


def on_arm(*shapes, **options):
    return arm(moving=link("Arm", *shapes, **options))


def free_robot(*more, **options):
    return stage(link("Base", drawn(), **options), link("Arm", drawn(), **options), hinge(), *more)


WHEEL, FLAT_WHEEL = (2, 0.4, 2), (2, 2, 0.4)
FAULTS = {
    "lie 20 cm away from what is drawn": on_arm(drawn(), solid(at=(0.6, 0, 0))),
    "measure 20 by 20 by 4 cm, and what is drawn 20 by 4 by 20 cm": on_arm(
        drawn(scale=WHEEL), solid(scale=FLAT_WHEEL)
    ),
    "are 11 times too large": on_arm(drawn(), solid(scale=(11, 11, 11))),
    "are 100 times too small": prop(drawn(), solid(scale=(0.01, 0.01, 0.01))),
    "is drawn, but has no collider": stage(link("Arm", drawn()), root=False, outside=[SCENE]),
    "None of the 2 links of the free robot": free_robot(),
    "350 kg in a box of 7 by 7 by 10 cm, which is 714,286 kg/m³, 32 times": prop(
        shape(scale=(0.7, 0.7, 1)), values="mass = 350"
    ),
    "400 kg in a box of 10 by 10 by 10 cm": prop(weighed("mass = 400"), values=""),
    "an inertia of 1 kg m², but 0.1 kg": prop(weighed(f"mass = 0.1; {INERTIA(1)}"), values=""),
    "500 kg in a box": prop(shape(), values="mass = 500; quatf principalAxes = (2, 0, 0, 0)"),
    "times lighter than air": prop(shape(scale=(70, 70, 100)), values="mass = 0.35"),
    "2 kg in a box of 10 by 10 by 10 cm can have at most 0.015": prop(
        shape(), values=f"mass = 2; {INERTIA(0.14)}"
    ),
    "1.02 times the sum of the others": on_arm(
        shape(), values="mass = 2; float3 diagonalInertia = (0.01, 0.01, 0.0204)"
    ),
}
ROD = [(x * 6 + y / 5, x * 6 - y / 5, z / 5) for x, y, z in CORNERS]
SOUND = {
    "a collider that just misses": on_arm(drawn(), solid(at=(0.41, 0, 0))),
    "a collider of another shape": on_arm(drawn(scale=WHEEL), solid(scale=(2, 1.5, 0.4))),
    "a token collider on a link": on_arm(drawn(), solid(scale=(0.05, 0.05, 0.05))),
    "a hidden shape far away": on_arm(
        shape(), drawn('token visibility = "invisible"', at=(9, 0, 0))
    ),
    "a kinematic body": prop(drawn(), solid(at=(9, 0, 0)), values="bool kinematicEnabled = 1"),
    "a turned mesh that fits": prop(
        drawn(scale=(8.5, 0.3, 0.2)),
        prim(
            "Turn",
            pose((0.3, 0, 0), (0, 0, -45)),
            mesh("convexHull", 'uniform token purpose = "guide"', points=ROD, at=(0, 0, 0)),
        ),
    ),
    "a body without a collider in a scene": stage(link("Arm", drawn()), SCENE, root=False),
    "a robot that floats": free_robot(
        values="mass = 2; bool physxRigidBody:disableGravity = 1",
        apis=["PhysicsMassAPI", "PhysxRigidBodyAPI"],
    ),
    "an anchored robot without colliders": arm(
        base=link("Base", drawn()), moving=link("Arm", drawn())
    ),
    "a placeholder link": on_arm(shape(), values=f"mass = 350; {INERTIA(100)}"),
    "a prop whose mass is at its rim": prop(shape(), values=f"mass = 2; {INERTIA(0.13)}"),
    "a sheet of paper": prop(shape(scale=(3, 2, 0.001)), values="mass = 0.005"),
    "a thin plate": on_arm(
        shape(), values="mass = 2; float3 diagonalInertia = (0.01, 0.01, 0.0201)"
    ),
    "drawn in metres, said to be centimetres": prop(shape()).replace(
        "metersPerUnit = 1", "metersPerUnit = 0.01"
    ),
}


@pytest.mark.parametrize("words", FAULTS)
def test_a_fault_is_told_with_its_figures(words):
    (message,) = failures(FAULTS[words], "strict,-openusd").values()
    assert words in message


@pytest.mark.parametrize("text", SOUND.values(), ids=SOUND)
def test_what_is_sound_passes(text):
    assert failures(text, "mass,colliders") == {}


def test_the_figures_are_in_si_units_whatever_the_files_are():
    grams = "metersPerUnit = 0.01\nkilogramsPerUnit = 0.001"
    text = prop(shape("double size = 10"), values="mass = 2000").replace("metersPerUnit = 1", grams)
    assert failures(text, "mass") == {}
    (message,) = failures(text.replace("2000", "2e12"), "mass").values()
    assert "2e+09 kg in a box of 10 by 10 by 10 cm" in message


@pytest.mark.parametrize(("variant", "is_meant"), [("none", True), ("Off", True), ("fine", False)])
def test_a_variant_may_switch_the_colliders_off(repo, variant, is_meant):
    choices = variant_set("collision", box=shape(), **{variant: ""})
    values = drawn(), lines("mass = 1"), choices
    text = layer(prim("Robot", *values, apis=[BODY, MASS], meta=selecting(collision="box")))
    result = repo.check(text, "--usdphysics-rules=colliders")
    assert (bool(result.failed), bool(result.warnings)) == (not is_meant, is_meant)


def test_a_joint_without_bodies_does_not_hold_a_prop_that_has_no_collider():
    text = stage(link("Arm", drawn()), prim("Spare", kind="AcmeJoint"), root=False)
    assert list(failures(text, "colliders")) == ["colliders[/Robot/Arm]"]


def test_colliders_that_a_missing_layer_could_bring_are_not_missed(repo):
    gone = prim("Colliders", meta="references = @./gone.usda@")
    result = repo.check(
        stage(link("Arm", drawn(), gone), root=False), "--usdphysics-rules=colliders"
    )
    assert result.outcomes["colliders[/Robot/Arm]"] == "skipped"

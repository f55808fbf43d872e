"""What the rule `values` says of the engines: each faulty stage beside its sound twin."""

import numpy as np
import pytest
from value_stages import BINDS, BOTH, FAULTS, HARMLESS, NEWTON, PHYSX, workbench

CRATE, ARM = "/Crate", "/Robot/Arm"
WITHOUT_MATERIAL = workbench(collider=[f"-{BINDS}"])
_played = {}  # many of the cases share a stage


@pytest.fixture
def play(run_stage):
    def play(engine, text):
        if (engine, text) not in _played:
            _played[engine, text] = run_stage(engine, text, seconds=0.2, rate=100)
        return _played[engine, text]

    return play


def alike(one, other):
    """Tell whether two runs ended with the same bodies in the same places."""
    return (
        not (one.refusal or other.refusal)
        and one.poses.keys() == other.poses.keys()
        and all(np.allclose(one.poses[b][-1], other.poses[b][-1], atol=1e-4) for b in one.poses)
    )


def cases(*names, engines=None):
    """Each fault, under the engines given, or else those under which the rule fails it."""
    pairs = [(name, engine) for name in names for engine in engines or FAULTS[name].fails]
    return pytest.mark.parametrize(("name", "engine"), pairs)


@cases(
    "material without its API",
    "binding without its API",
    "missing material",
    "cube for a material",
    "scope for a material",
    "friction on the collider",
)
def test_the_collider_gets_the_default_friction(play, name, engine):
    faulty, sound = play(engine, FAULTS[name].faulty), play(engine, FAULTS[name].sound)
    assert alike(faulty, play(engine, WITHOUT_MATERIAL))
    assert faulty.moved(CRATE) < sound.moved(CRATE) - 0.02


@cases("negative friction", "restitution above 1", engines=PHYSX)
def test_physx_drops_the_whole_material(play, name, engine):
    test_the_collider_gets_the_default_friction(play, name, engine)


@cases(
    "body's values without their API",
    "PhysX's armature without its API",
    "leader without its API",
    "leader of a MuJoCo equality",
    "missing half of a filtered pair",
)
def test_the_value_is_ignored(play, name, engine):
    # The two hinges turn opposite ways until they are tied, and a thrown crate shows its weight.
    thrown = ("(2, 0, 0)", "(2, 0, 1)") if "body's" in name else ("", "")
    plain, faulty, sound = (
        play(engine, text.replace(*thrown))
        for text in (workbench(), FAULTS[name].faulty, FAULTS[name].sound)
    )
    assert alike(faulty, plain)
    assert not alike(sound, plain)


@pytest.mark.parametrize(
    ("name", "engine"),
    [
        ("friction as a double", "newton"),
        ("velocity as doubles", "newton"),
        ("token as a string", "physx"),
    ],
)
def test_a_value_of_the_wrong_type_is_ignored(play, name, engine):
    faulty = FAULTS[name].faulty
    mistyped = ("double physics:", "double3 physics:", "string physx")
    without = "\n".join(line for line in faulty.splitlines() if not line.startswith(mistyped))
    assert alike(play(engine, faulty), play(engine, without))
    assert not alike(play(engine, faulty), play(engine, FAULTS[name].sound))


@cases("axis in lower case")
def test_an_unknown_axis_is_taken_for_x(play, name, engine):
    faulty = FAULTS[name].faulty
    assert alike(play(engine, faulty), play(engine, faulty.replace('"y"', '"X"')))
    assert play(engine, faulty).turned(ARM) < 0.1 < play(engine, FAULTS[name].sound).turned(ARM)


@cases("speed limit of 0")
def test_a_speed_limit_of_0_holds_the_joint_still(play, name, engine):
    assert play(engine, FAULTS[name].faulty).turned(ARM) < 0.1
    assert play(engine, FAULTS[name].sound).turned(ARM) > 20


@pytest.mark.parametrize(
    ("name", "factor"), [("gravity as a vector", 4), ("gravity's default direction", 0)]
)
def test_physx_multiplies_gravity_by_the_length_of_its_direction(play, name, factor):
    scaled = workbench(scene=[f"float physics:gravityMagnitude = {9.81 * factor}"])
    assert alike(play("physx", FAULTS[name].faulty), play("physx", scaled))
    assert not alike(play("physx", FAULTS[name].faulty), play("physx", FAULTS[name].sound))


@cases("negative gravity")
def test_negative_gravity_lifts(play, name, engine):
    assert play(engine, FAULTS[name].faulty).position(CRATE)[2] > 0.25
    assert play(engine, FAULTS[name].sound).position(CRATE)[2] < 0.11


@cases("negative armature", "gravity's default magnitude", "actuator without its joint")
def test_the_run_breaks_down(play, name, engine):
    faulty, sound = play(engine, FAULTS[name].faulty), play(engine, FAULTS[name].sound)
    assert faulty.not_finite or faulty.refusal
    assert not sound.not_finite
    assert not sound.refusal


@cases("missing owner")
def test_a_body_without_its_owner_is_left_out(play, name, engine):
    assert CRATE not in play(engine, FAULTS[name].faulty).bodies
    assert CRATE in play(engine, FAULTS[name].sound).bodies


@pytest.mark.parametrize(
    ("name", "engine"),
    [
        *(
            (name, *NEWTON)
            for name in ("gravity as a vector", "missing owner", "leader of a MuJoCo equality")
        ),
        *(
            (name, *PHYSX)
            for name in ("binding without its API", "scope for a material", "negative armature")
        ),
    ],
)
def test_the_other_engine_is_not_harmed(play, name, engine):
    assert engine not in FAULTS[name].fails
    assert alike(play(engine, FAULTS[name].faulty), play(engine, FAULTS[name].sound))


@pytest.mark.parametrize("engine", BOTH)
def test_engines_take_a_vendors_number_in_any_type_and_newtons_without_its_api(play, engine):
    proper = play(engine, workbench(joint=["NewtonJointAPI", "float newton:armature = 2"]))
    assert not alike(proper, play(engine, workbench()))
    for name in ("a vendor's number as a double", "Newton's value without its API"):
        assert alike(play(engine, HARMLESS[name]), proper)

"""`usdphysics diff`."""

import re
from dataclasses import replace

import pytest
from pxr import Gf

from pytest_usdphysics.cli import diff as command
from pytest_usdphysics.cli import main
from pytest_usdphysics.cli.arguments import settings_from

from random_robots import as_mjcf, as_urdf, as_usd, random_parts
from stages import HINGE, body, joint, layer, pose, prim, selecting, variant_set

PARTS = random_parts(0)
USD = as_usd(PARTS)


@pytest.fixture
def diff(repo, capsys, monkeypatch):
    """It reads in this process, which saves starting a reader. The command has no flag for that."""
    monkeypatch.setattr(command, "settings_from", lambda a: replace(settings_from(a), workers=0))

    def run(old, new, names=("old.usdc", "new.usda")):
        for name, content in zip(names, (old, new), strict=True):
            repo.write(name, content)
        capsys.readouterr()
        return main(["diff", *names]), "".join(capsys.readouterr())

    return run


@pytest.mark.parametrize(
    ("new", "name"),
    [
        (as_usd(PARTS, "reframe", "move", "bend", "rescale", "swap"), "new.usda"),
        (as_urdf(PARTS), "new.urdf"),
        (as_mjcf(PARTS), "new.xml"),
    ],
    ids=["usd", "urdf", "mjcf"],
)
def test_the_same_robot_in_any_format_and_either_order(diff, new, name):
    for code, output in diff(USD, new, ("old.usdc", name)), diff(new, USD, (name, "old.usdc")):
        assert (code, "The same" in output) == (0, True)
        assert ("Not compared: colliders" in output) == (name != "new.usda")


def test_changes_of_behaviour_come_before_renames(diff):
    new = re.sub(r"(link_\d)", r"left_\1", USD).replace("maxForce = ", "maxForce = 1", 1)
    code, output = diff(USD, new)
    assert code == 1
    assert re.fullmatch(
        r"joint link_1_joint: effort\n.*\n.*\n(.*renamed to left_.*\n)+(?s:.*)", output
    )
    assert "1 change of behaviour" in output


def test_a_rename_alone_is_a_difference(diff):
    code, output = diff(USD, USD.replace("link_2_joint", "knee"))
    assert (code, output.splitlines()[0]) == (1, "joint link_2_joint: renamed to knee")


def test_a_new_name_can_change_the_order_of_the_joints(diff):
    parts = random_parts(0, count=3)
    parts[2].parent, parts[2].kind = parts[0], parts[1].kind
    old = as_usd(parts)
    code, output = diff(old, old.replace("link_1_joint", "wrist"))
    assert code == 1
    assert "joint order in PhysX\n  - link_1_joint link_2_joint\n  + link_2_joint wrist" in output


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("float drive:linear:physics:stiffness = 5", "drive stiffness"),
        ("float newton:friction = 0.2", "friction"),
        ("float physics:breakForce = 100", "physics:breakForce"),
    ],
)
def test_tuned_values(diff, line, words):
    code, output = diff(
        USD, USD.replace("float physics:lowerL", f"{line}\nfloat physics:lowerL", 1)
    )
    assert (code, f"link_1_joint: {words}" in output) == (1, True)


def test_materials_and_colliders(diff):
    extras = """def Material "Rubber" (apiSchemas = ["PhysicsMaterialAPI"]) {
float physics:staticFriction = 1
}
def Sphere "Ball" (apiSchemas = ["PhysicsCollisionAPI"]) {
double radius = 1
}"""
    code, output = diff(USD + extras, USD + extras.replace("= 1", "= 0.5"))
    assert (code, "/Rubber: physics:staticFriction" in output, "/Ball" in output) == (1, True, True)


def test_a_value_that_a_urdf_has_lost(diff):
    old = as_urdf(PARTS)
    code, output = diff(old, re.sub('effort="[^"]*"', "", old, count=1), ("a.urdf", "b.urdf"))
    assert (code, "effort" in output) == (1, True)


@pytest.mark.parametrize(
    ("new", "words"),
    [
        ("#usda 1.0\ndef {", "new.usda"),
        ("#usda 1.0\n", "no rigid bodies"),
        (USD.replace("(\n", "(\nsubLayers = [@absent.usda@]\n", 1), "absent.usda"),
    ],
    ids=["malformed", "empty", "incomplete"],
)
def test_what_cant_be_read_is_neither_the_same_nor_different(diff, new, words):
    code, output = diff(USD, new)
    assert (code, words in output) == (2, True)


BALL = 'def Sphere "Ball" (apiSchemas = ["PhysicsCollisionAPI"]) {}\n'
RUBBER = prim("Rubber", "float physics:restitution = 1", apis=["PhysicsMaterialAPI"])


@pytest.mark.parametrize("changes", [(), ("bend", "move"), ("reframe",), ("rescale",)])
def test_a_lost_collider_however_the_robot_is_laid_out(diff, changes):
    old = USD.replace("float physics:mass", f"{BALL}float physics:mass", 1)
    code, output = diff(old, as_usd(PARTS, *changes))
    assert (code, "collider /Robot/link_0/Ball: removed" in output) == (1, True)


def can(*inside, size=0.1, unit=1, apis=("PhysicsCollisionAPI",)):
    shape = prim("Tin", pose((size / 2, 0, 0)), f"double size = {size}", kind="Cube", apis=apis)
    top = body(
        "Robot", "float physics:mass = 1", shape, *inside, solid=False, apis=["PhysicsMassAPI"]
    )
    return layer(top).replace("metersPerUnit = 1", f"metersPerUnit = {unit}")


SPEED = "float physxRigidBody:maxLinearVelocity = "


@pytest.mark.parametrize(
    ("new", "words"),
    [
        (can(f"{SPEED}2", apis=()), "collider /Robot/Tin: removed"),
        (can(f"{SPEED}2", size=10), "/Robot/Tin: shape:size"),
        (can(f"{SPEED}2", pose(scale=(100,) * 3)), "pose:scale\n  - 1, 1, 1\n  + 100, 100, 100"),
        (can(f"{SPEED}0.02", unit=100), "size in metres\n  - (0.1, 0.1, 0.1)\n  + (10, 10, 10)"),
        (can(f"{SPEED}2", size=10, unit=0.01), "maxLinearVelocity"),
        (can(f"{SPEED}200", size=10, unit=0.01), "The same"),
    ],
    ids=["lost", "grown", "scaled", "grown by its unit", "slower by its unit", "other units"],
)
def test_a_props_collider_is_always_compared(diff, new, words):
    code, output = diff(can(f"{SPEED}2"), new)
    assert (code, words in output) == (words != "The same", True)
    assert "Not compared: " not in output


WEIGHT = "float physics:mass = 1\nfloat3 physics:diagonalInertia = (1, 1, 1)"
WEIGHED = ["PhysicsMassAPI"]


def arm(*inside, tip=0.3, turn=0, pad=0.3, radius=0.1, axis="X"):
    """The frame of the link Arm lies at `tip` and has a `turn`. Its pad lies at `pad`."""
    back = Gf.Rotation(Gf.Vec3d.XAxis(), -turn).GetQuat()
    shape = prim(
        "Pad",
        pose((pad - tip, 0, 0), (-turn, 0, 0)),
        f'double radius = {radius}\ntoken axis = "{axis}"',
        kind="Capsule",
        apis=["PhysicsCollisionAPI"],
    )
    mass = f"{WEIGHT}\npoint3f physics:centerOfMass = ({0.3 - tip}, 0, 0)"
    frame = (
        f"point3f physics:localPos1 = ({-tip}, 0, 0)\ntoken physics:axis = 'Z'\n"
        f"quatf physics:localRot1 = {(back.real, *back.imaginary)}"
    )
    link = body("Arm", pose((tip, 0, 0), (turn, 0, 0)), mass, shape, solid=False, apis=WEIGHED)
    hinge = joint("/Robot/Base", "/Robot/Arm", frame, kind=HINGE)
    return layer(prim("Robot", body("Base"), link, hinge, *inside))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({}, "The same"),
        ({"radius": 0.2}, "Pad: size in metres"),
        ({"pad": 0.4}, "Pad: centre in metres"),
        ({"axis": "Y"}, "Pad: reach along each axis"),
    ],
)
def test_a_collider_on_a_link_with_another_frame(diff, change, words):
    code, output = diff(arm(), arm(tip=0.1, turn=30, **change))
    assert (code, words in output, "Not compared" in output) == (bool(change), True, False)


@pytest.mark.parametrize(("x", "same"), [(2, True), (3, False)])
def test_a_collider_of_a_link_that_is_merged_into_another(diff, x, same):
    def lamp(x):
        return prim("Lamp", pose((x, 0, 0)), kind="Sphere", apis=["PhysicsCollisionAPI"])

    apart = body("Lid", "float physics:mass = 1e-6", lamp(2), solid=False, apis=WEIGHED)
    old = arm(apart, joint("/Robot/Base", "/Robot/Lid", name="Weld"))
    new = arm().replace(body("Base"), body("Base", lamp(x)))
    output = diff(old, new)[1]
    assert ("collider /Robot/Lid/Lamp: removed" not in output) == same


GEAR = joint("/Robot/Base", "/Robot/Arm", name="Gear", kind="PhysxPhysicsGearJoint")
CONE = "float physics:coneAngle0Limit = 20\nfloat physics:coneAngle1Limit = 20"
SOCKET = joint(None, "/Robot/Hand", CONE, name="Ball", kind="PhysicsSphericalJoint")
TURNED = "quatf physics:localRot1 = (0.8, 0, 0.6, 0)"
SCREW = body("Screw", "float physics:mass = 0.002", apis=WEIGHED)
FLOOR = prim("Floor", "double size = 7", kind="Cube", apis=["PhysicsCollisionAPI"])


@pytest.mark.parametrize(
    ("part", "old", "new", "words"),
    [
        (GEAR, GEAR, "", "joint /Robot/Gear: removed"),
        (GEAR, GEAR, GEAR.replace("Base", "Arm"), "/Robot/Gear: physics:body0"),
        (f"{body('Hand')}\n{SOCKET}", CONE, f"{CONE}\ntoken physics:axis = 'Y'", "physics:axis"),
        (f"{body('Hand')}\n{SOCKET}", CONE, f"{CONE}\n{TURNED}", "/Robot/Ball: physics:localRot1"),
        (SCREW, "0.002", "0.0029", "Screw: "),
        (FLOOR, "metersPerUnit = 1", "metersPerUnit = 2", "/Robot/Floor: size in metres"),
        (body("Ball", pose((5, 0, 0))), "(5, 0, 0)", "(6, 0, 0)", "Ball: "),
    ],
    ids=[
        "lost gear",
        "gear's end",
        "cone's axis",
        "cone",
        "light prop",
        "static size",
        "moved prop",
    ],
)
def test_what_lies_beside_the_tree_of_links(diff, part, old, new, words):
    code, output = diff(arm(part), arm(part).replace(old, new))
    assert (code, words in output) == (1, True)


def test_a_variant_tells_only_its_own_changes(diff):
    tools = variant_set("tool", none="", cup=body("Cup", "float physics:mass = 2", apis=WEIGHED))
    old = arm(prim("Tool", tools, meta=selecting(tool="none")))
    assert diff(old, old)[0] == 0
    code, output = diff(old, old.replace("mass = 2", "mass = 3").replace("mass = 1", "mass = 5"))
    assert (code, output.count("link Arm: mass")) == (1, 1)
    assert "link Cup: mass (with /Robot/Tool:tool:cup)" in output
    assert "variants in one file only" in diff(old, old.replace('"cup"', '"mug"'))[1]


def test_a_variant_that_has_lost_its_bodies(diff):
    def robot(spare):
        sets = variant_set("physics", on=body("Arm"), spare=spare, off="")
        return layer(prim("Robot", sets, meta=selecting(physics="on")))

    assert diff(robot(body("Hand")), robot(body("Hand")))[0] == 0
    code, output = diff(robot(body("Hand")), robot(""))
    assert (code, "link Hand: removed from the tree (with physics:spare)" in output) == (1, True)


@pytest.mark.parametrize("unit", ["0", "nan", "-1"])
@pytest.mark.parametrize("name", ["metersPerUnit", "kilogramsPerUnit"])
def test_a_unit_that_is_none_is_named(diff, name, unit):
    code, output = diff(can(), can().replace("metersPerUnit = 1", f"{name} = {unit}"))
    assert (code, f"{name} of {unit}" in output) == (2, True)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ([".", "a.usda"], ". is a folder"),
        (["a.usda", "b.usda"], "there is no file 'b.usda'"),
        (["a.usda"], "give two files"),
        (["a.usda", "a.usda", "--summary", "page.md"], "only with --git"),
    ],
)
def test_bad_usage(repo, capsys, words, said):
    repo.write("a.usda", can())
    assert (main(["diff", *words]), said in capsys.readouterr().err) == (2, True)


def test_a_renamed_top_prim_hides_nothing(diff):
    old = USD.replace('def Xform "link_0"', f'{RUBBER}\ndef Xform "link_0"')
    assert diff(old, old.replace("Robot", "Arm"))[0] == 0
    code, output = diff(old, old.replace("Robot", "Arm").replace("tion = 1", "tion = 0"))
    assert (code, "/Arm/Rubber: physics:restitution" in output) == (1, True)


@pytest.mark.parametrize(
    ("new", "note"),
    [
        (as_usd(PARTS, "bend"), "saved in another pose: link_1_joint"),
        (USD.replace('"Z"', '"Y"'), "turned by 90.0 degrees against gravity"),
        (as_usd(PARTS, "merge"), "merged or have no mass: link_2"),
        (as_usd(PARTS, "reframe"), "own frame lies elsewhere: link_0"),
    ],
    ids=["pose", "gravity", "merged", "frames"],
)
def test_what_is_no_change_of_the_mechanism_is_still_noted(diff, new, note):
    assert "Not co" not in diff(USD, USD)[1]
    code, output = diff(USD, new)
    assert note in output
    assert code == ("joint order in PhysX" in output)  # it counts welded links


HIP = """<mujoco><asset><mesh file="m.stl"/></asset>
<worldbody><body><geom type="mesh" mesh="m" mass="1"/><body name="body_1">
<geom size="0.1"/><joint name="a" axis="1 0 0"/><joint name="b"/></body></body>
</worldbody></mujoco>"""


def test_mjcf_with_meshes_is_like_itself_until_a_bodys_joints_change_places(diff):
    assert diff(HIP, HIP, ("a.xml", "b.xml"))[0] == 0
    swapped = re.sub("(<joint[^>]*>)(<joint[^>]*>)", r"\2\1", HIP)
    code, output = diff(HIP, swapped, ("a.xml", "b.xml"))
    assert (code, "joint order in MuJoCo" in output) == (1, True)


def test_a_mimic_of_a_floating_joint_is_refused(diff):
    urdf = as_urdf(PARTS).replace('link_1_joint" type="prismatic', 'link_1_joint" type="floating')
    code, output = diff(USD, urdf, ("a.usda", "b.urdf"))
    assert (code, "<mimic> of the floating joint" in output) == (2, True)


def hinged(arm_at):
    hinge = joint("/Robot/Base", "/Robot/Arm", kind=HINGE)
    return layer(prim("Robot", body("Base"), body("Arm", pose(arm_at)), hinge))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("x", "words"), [(1, "1,000.0 mm"), ("nan", "nan")])
def test_a_link_that_is_saved_off_its_joint_is_a_change(diff, x, words):
    code, output = diff(hinged((0, 0, 0)), hinged((x, 0, 0)))
    assert code == 1
    assert f"- its frames meet\n  + its frames are {words}" in output
    assert diff(hinged((1, 0, 0)), hinged((1, 0, 0)))[0] == 0


@pytest.mark.parametrize("bad", ["nan", "inf"])
@pytest.mark.parametrize(
    "name", ["diagonalInertia", "translate", "localPos0", "localRot1", "mimicCoef1"]
)
def test_a_file_with_nan_is_like_itself_and_hides_no_change(diff, name, bad):
    broken = re.sub(rf"({name} = \(?)[-\d.e]+", rf"\g<1>{bad}", USD, count=1)
    code, output = diff(broken, broken)
    assert (code, "Not a number in both" in output, "Not counted" in output) == (0, True, False)
    assert diff(USD, broken)[0] == 1
    assert diff(broken, broken.replace("centerOfMass = (-", "centerOfMass = ("))[0] == 1


def test_a_free_base_that_is_turned_against_gravity_is_noted(diff):
    old = hinged((0, 0, 0))
    code, output = diff(old, old.replace("metersPerUnit", 'upAxis = "Z"\nmetersPerUnit'))
    assert (code, "the base Base is turned by 90.0 degrees against gravity" in output) == (0, True)


def test_a_move_is_a_change_only_beside_something_else(diff):
    def scene(x, *others):
        return layer(prim("Robot", body("Cup", pose((x, 0, 0))), *others))

    assert diff(scene(1), scene(2))[0] == 0
    code, output = diff(scene(1, body("Plate")), scene(2, body("Plate")))
    assert code == 1
    assert "its place in the scene\n  It is moved by 1,000.0 mm" in output

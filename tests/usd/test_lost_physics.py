"""Slips that would take a file's bodies, and with them its tests, away in silence."""

import pytest
from pxr import Usd

from pytest_usdphysics import check

from stages import (
    PAIR,
    SOUND,
    as_layer,
    body,
    joint,
    layer,
    prim,
    referring,
    robot,
    selecting,
    variant_set,
)

FORMATS = ["robot.usda", "robot.usdc", "robot.usdz"]
OVER = robot(specifier="over")
BODY, CUBE = "PhysicsRigidBodyAPI", prim("Shape", kind="Cube")


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize(
    ("text", "state"),
    [
        (OVER, "only an `over`"),
        (robot(specifier="class"), "a `class`"),
        (robot(meta="active = false"), "inactive"),
        (layer(body("Robot", specifier="over")), "only an `over`"),
        (layer(prim("Robot", CUBE, kind="", apis=[BODY], specifier="over")), "only an `over`"),
    ],
)
def test_a_robot_that_is_off_the_stage_fails(repo, name, text, state):
    repo.write(name, text)
    (message,) = repo.run().messages.values()
    assert f"has no rigid body to check: its defaultPrim </Robot> is {state}" in message


@pytest.mark.parametrize("text", [OVER, robot(specifier="class"), robot(meta="active = false")])
def test_the_only_top_prim_stands_in_for_a_missing_default_prim(repo, text):
    result = repo.check(text.replace('defaultPrim = "Robot"', ""))
    assert "its only top prim </Robot> is" in result.messages["load"]


def test_a_layer_of_overrides_is_no_robot(repo):
    text = layer(prim("Robot", body("Arm", solid=False, specifier="over"), specifier="over"))
    result = repo.check(text)
    assert (result.code, result.warnings) == (0, [])


@pytest.mark.parametrize("user", ["scene.usda", "scenes/scene.usdc"])
def test_an_over_passes_for_as_long_as_a_file_uses_it(repo, user):
    path = "../robots/robot.usda" if "/" in user else "./robots/robot.usda"
    repo.write("robots/robot.usda", OVER)
    repo.write("other/namesake.usda", referring("./robot.usda") + f"# @{path}@\n")
    for text, code in [(layer(), 1), (referring(path), 0), (layer(), 1)]:
        repo.write(user, text)
        assert repo.run("robots").code == code


def test_a_robot_that_a_variant_switches_off_passes(repo):
    text = robot(joint(), 'variantSet "power" = {\n"off" (active = false) {}\n"on" {}\n}')
    for choice in ("on", "off"):
        chosen = text.replace('"Robot"\n{', f'"Robot" ({selecting(power=choice)})\n{{')
        result = repo.check(chosen)
        assert result.code == 0
        assert any(name.startswith(PAIR[:-1]) for name in result.outcomes)


@pytest.mark.parametrize(
    ("inside", "fails"),
    [
        (body("Arm"), True),
        (prim("Arm", meta="references = @./arm.usda@"), True),
        (prim("Arm", meta="inherits = </Kind>"), True),
        (prim("Base", "float physics:mass = 9", specifier="over"), True),
        (prim("Logo", kind="Cube"), False),
    ],
)
@pytest.mark.parametrize("slip", [('"full"\n}', '"Full"\n}'), ("string build", "string bild")])
def test_a_misspelt_selection_fails_where_physics_depends_on_it(repo, inside, fails, slip):
    repo.write("arm.usda", SOUND)
    top = prim(
        "Robot", body("Base"), variant_set("build", full=inside), meta=selecting(build="full")
    )
    text = layer(top, body("Kind", specifier="class"))
    assert repo.check(text).code == 0
    result = repo.check(text.replace(*slip))
    assert (result.failed, len(result.warnings)) == ((["load"], 0) if fails else ([], 1))
    said = result.messages["load"] if fails else result.warnings[0]
    assert f"robot.usda:{repo.line_of('robot.usda', 'string b')} selects" in said


def test_a_misspelt_selection_fails_where_its_variant_only_changes_a_value(repo):
    repo.write("light.usda", layer(body("Robot", "float physics:mass = 1")))
    sets = variant_set("build", full="float physics:mass = 5")
    meta = "references = @./light.usda@\n" + selecting(build="ful")
    assert repo.check(layer(prim("Robot", sets, meta=meta))).failed == ["load"]


def test_a_misspelt_selection_fails_in_the_scene_that_makes_it(repo):
    sets = variant_set("build", full=body("Arm"))
    repo.write("arm.usda", layer(prim("Robot", sets, meta=selecting(build="full"))))
    use = 'references = @./arm.usda@\ninstanceable = true\nvariants = {{\nstring build = "{}"\n}}'
    assert repo.check(layer(prim("Robot", meta=use.format("ful")))).failed == ["load"]
    assert repo.check(layer(prim("Robot", meta=use.format("None")))).failed == []


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize(
    ("schema", "meant"),
    [
        ("PhysicsRigidbodyAPI", "PhysicsRigidBodyAPI"),
        ("RigidBodyAPI", "PhysicsRigidBodyAPI"),
        ("UsdPhysicsRigidBodyAPI", "PhysicsRigidBodyAPI"),
        ("PhysicsColliderAPI", "PhysicsCollisionAPI"),
        ("CollisionAPI", "PhysicsCollisionAPI"),
        ("PhysicsArticulationRoot", "PhysicsArticulationRootAPI"),
        ("PhysicsDriveAPI: angular", "PhysicsDriveAPI:angular"),
        ("PhysicsLimitAPI_rotX", "PhysicsLimitAPI:rotX"),
        ("PhysicsColisionAPI", "PhysicsCollisionAPI"),
        ("PhyscisDriveAPI:angular", "PhysicsDriveAPI:angular"),
        ("PhysicsDriveAPI:rotY, PhysicsMassAPI", "PhysicsDriveAPI:rotY"),
        ("['PhysicsRigidbodyAPI'|'PhysicsMassAPI']", "PhysicsRigidBodyAPI"),
        ("PhysicsMassAPIPhysicsCollisionAPI", "PhysicsCollisionAPI"),
        ("PhysicsRigidBodyAPI:hand", "PhysicsRigidBodyAPI"),
        ("PhysicsRigidBodyAPI, PhysicsMassAPI", "PhysicsRigidBodyAPI"),
        ("PhysxCollisionAPI PhysicsCollisionAPI", "PhysicsCollisionAPI"),
    ],
)
def test_a_misspelt_schema_fails(repo, name, schema, meant):
    hand = prim("Hand", apis=[schema, "PhysxRigidBodyAPI", "PhysicsMassAPI"])
    repo.write(name, layer(body("Robot", hand)))
    result = repo.run()
    assert result.code == 1
    assert f"so there is no {meant} at </Robot/Hand>" in result.text
    stage = Usd.Stage.Open(str(repo.path / name))
    assert meant not in stage.GetPrimAtPath("/Robot/Hand").GetAppliedSchemas()


def test_a_misspelt_schema_beside_the_right_one_costs_nothing(repo):
    apis = ["PhysicsRigidbodyAPI", "PhysxCollisionAPI", "PhysicsJointStateAPI:angular"]
    assert repo.check(layer(body("Robot", apis=apis))).code == 0


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("DistancePhysicsJoint", "Distance"),
        ("DistanceJoint", "Distance"),
        ("PhysicsDistnceJont", "Distance"),
        ("PhysicsHingeJoint", "Revolute"),
        ("UsdPhysicsBallJoint", "Spherical"),
        ("PhysicsRevolute", "Revolute"),
    ],
)
def test_a_misspelt_joint_type_fails_in_a_flat_robot(repo, name, meant):
    wrist = joint("/Robot/A", "/Robot/B", kind=name)
    message = repo.check(layer(prim("Robot", body("A"), body("B"), wrist))).messages["load"]
    assert "so there is no joint at </Robot/Wrist>" in message
    assert f"Did you mean Physics{meant}Joint?" in message


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize(
    ("kind", "meant"),
    [(BODY, BODY), ("PhysicsRigidBody", BODY), ("PhysicsCollisionAPI", "PhysicsCollisionAPI")],
)
def test_a_schema_in_place_of_a_type_fails(repo, name, kind, meant):
    repo.write(name, layer(body("Robot", prim("Hand", CUBE, kind=kind))))
    (message,) = repo.run().messages.values()
    assert f"uses the unknown type {kind}, so there is no {meant} at </Robot/Hand>" in message
    stage = Usd.Stage.Open(str(repo.path / name))
    assert not stage.GetPrimAtPath("/Robot/Hand").GetAppliedSchemas()


def test_a_schema_in_place_of_a_type_is_found_in_an_instance(repo):
    prototype = prim("Parts", prim("Box", kind=BODY), specifier="class")
    copy = prim("Copy", meta="references = </Parts>\ninstanceable = true")
    result = repo.check(layer(prim("Robot", copy), prototype))
    assert f"there is no {BODY} at </Robot/Copy/Box>" in result.messages["load"]


@pytest.mark.parametrize(
    "harmless",
    [
        body("Crate", kind="PhysicsRigidBody"),
        prim("Spare", kind=BODY, meta="active = false"),
        prim("Rubber", kind="PhysicsMaterial"),
        prim("Rope", kind="AcmeSoftBody"),
    ],
)
def test_other_unknown_types_pass(repo, harmless):
    assert repo.check(layer(prim("Robot", harmless))).code == 0


CRATE = body("Crate", body("Lid"))
SPARE = body("Spare", body("Lid"))


def instancer(prototype, *inside):
    copies = f"rel prototypes = <{prototype}>\nint[] protoIndices = [0]"
    return prim("Copies", copies, *inside, kind="PointInstancer")


INSIDE = instancer("/Robot/Copies/Kinds/Crate", prim("Kinds", CRATE, SPARE, specifier="over"))


@pytest.mark.parametrize(
    ("prims", "crates"),
    [
        ([prim("Robot", INSIDE)], ["/Robot/Copies/Kinds"]),
        (
            [
                prim("Robot", instancer("/Kinds/Crate")),
                prim("Kinds", CRATE, SPARE, specifier="class"),
            ],
            ["/Kinds"],
        ),
        (
            [
                prim("Robot", INSIDE, specifier="class"),
                *(prim(name, meta="references = </Robot>\ninstanceable = true") for name in "AB"),
            ],
            ["/A/Copies/Kinds", "/B/Copies/Kinds"],
        ),
    ],
    ids=["below the instancer", "beside it", "in instances"],
)
def test_the_prototypes_of_an_instancer_are_checked(repo, prims, crates):
    text = layer(*prims, default="")
    expected = [f"nested-body[{crate}/Crate/Lid]" for crate in crates]
    assert repo.check(text).failed == expected

    stage = Usd.Stage.Open(as_layer(text))
    assert [result.name for result in check(stage) if result.outcome == "fail"] == expected
    assert stage.GetSessionLayer().empty


@pytest.mark.parametrize(
    ("inside", "lost"),
    [
        (INSIDE, []),
        (INSIDE.replace("Kinds/Crate>", "Kinds/Crat>"), ["lost-prims[/Robot/Copies/Kinds]"]),
        (body("Hand", specifier="over"), ["lost-prims[/Robot/Hand]"]),
        (prim("Hand", kind="", apis=[BODY], specifier="over"), []),
    ],
)
def test_what_is_lost_below_an_over(repo, inside, lost):
    text = layer(prim("Robot", body("Base"), inside))
    assert repo.check(text, "--usdphysics-rules=lost-prims").failed == lost

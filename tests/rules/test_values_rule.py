"""The rule `values`. tests/engines/test_values_in_engines.py shows what the engines do."""

import random

import pytest
from pxr import Sdf, Usd
from value_stages import BINDS, FAULTS, HARMLESS, PATHS, RUBBER, workbench

from pytest_usdphysics import check
from pytest_usdphysics.model.vendors import SCHEMAS

from stages import ROOT_API, as_layer, body, failures, joint, judged, layer, prim

ENGINES = ("physx", "newton")
BINDER = ["PhysicsCollisionAPI", "MaterialBindingAPI"]


def failing(text, **settings):
    return list(failures(text, "values", **settings))


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_fails_its_prim_where_it_does_harm(name):
    fault = FAULTS[name]
    test = f"values[{PATHS[fault.role]}]"
    for engine in ENGINES:
        assert failing(fault.faulty, engine=engine) == [test] * (engine in fault.fails)
    assert failing(fault.faulty) == [test] * (fault.fails == ENGINES)
    assert fault.says in failures(fault.faulty, "values", engine="both")[test]
    assert list(judged(fault.sound, "values", engine="both")) == ["values"]


@pytest.mark.parametrize("name", HARMLESS)
def test_a_harmless_leftover_passes(name):
    results = judged(HARMLESS[name], "values", engine="both")
    assert {name: result.outcome for name, result in results.items()} == {"values": "pass"}


@pytest.mark.parametrize(
    ("parts", "test"),
    [
        (
            {"joint": ["PhysicsDriveAPI:angular", "float drive:angular:physics:damping = -1"]},
            "drives[/Robot/Hinge]",
        ),
        ({"joint": ['string physics:axis = "Y"']}, "joint-limits[/Robot/Hinge]"),
        ({"joint": ["NewtonMimicAPI", "rel newton:mimicJoint = </No>"]}, "mimic[/Robot/Hinge]"),
        ({"root": ["bool physxArticulation:enabledSelfCollisions = 0"]}, "links[/Robot/Base]"),
        ({"body": ["float physics:mass = -1"]}, "mass[/Crate]"),
        ({"body": ["-PhysicsMassAPI"], "material": ["float physics:density = -1"]}, "mass[/Crate]"),
    ],
)
def test_a_value_that_another_rule_is_about_is_left_to_it(parts, test):
    failed = failures(workbench(**parts), "strict", engine="both")
    assert test in failed
    assert not [name for name in failed if name.startswith("values")]


def test_a_density_counts_where_a_body_takes_its_mass_from_it():
    mistyped = ["double physics:density = 500"]
    assert failing(workbench(material=mistyped)) == []
    by_volume = ["float physics:mass = 0"]
    assert failing(workbench(material=mistyped, body=by_volume)) == ["values[/Rubber]"]


def test_a_broken_binding_fails_the_prim_that_has_it_unless_all_colliders_have_their_own():
    broken = ["MaterialBindingAPI", "rel material:binding:physics = </Gone>"]
    assert failing(workbench(body=broken, collider=[f"-{BINDS}"])) == ["values[/Crate]"]
    assert failing(workbench(body=broken)) == []


def test_a_material_outside_the_referenced_prim_is_named():
    part = prim("Part", prim("Shape", BINDS, kind="Cube", apis=BINDER), specifier="class")
    library = as_layer(layer(part, RUBBER))
    text = layer(body("Robot", solid=False, meta=f"references = @{library.identifier}@</Part>"))
    (message,) = failures(text, "values").values()
    assert "names </Rubber> as its material:binding:physics, which lies outside" in message


def test_instances_are_named_once_for_each_material_that_they_inherit():
    shape = prim("Shape", "float newton:contactGap = -1", kind="Cube", apis=BINDER)
    instance = prim("Skin", meta="references = </Part>\ninstanceable = true")
    bindings = {"A": BINDS, "B": BINDS, "C": "rel material:binding:physics = </Gone>"}
    links = [body(name, binding, instance, solid=False) for name, binding in bindings.items()]
    text = layer(prim("Robot", *links), prim("Part", shape, specifier="class"), RUBBER)
    expected = ["/Robot/A/Skin/Shape", "/Robot/C", "/Robot/C/Skin/Shape"]
    assert failing(text) == [f"values[{path}]" for path in expected]


def test_a_missing_layer_may_be_why_a_target_is_missing(repo):
    looks = prim("Looks", meta="references = @gone.usda@")
    binding = "rel material:binding:physics = </Robot/Looks/Rubber>"
    text = layer(body("Robot", prim("Skin", binding, kind="Cube", apis=BINDER), looks))
    outcomes = repo.check(text, "--usdphysics-rules=values").outcomes
    assert outcomes == {"load": "failed", "values[/Robot/Skin]": "skipped"}


@pytest.mark.parametrize(
    ("name", "fix"),
    [
        ("velocity as doubles", "retype"),
        ("binding without its API", "apply-api"),
        ("PhysX's armature without its API", "apply-api"),
    ],
)
def test_a_fix_mends_the_value(repo, name, fix):
    options = "--usdphysics-rules=values", "--usdphysics-engine=both"
    repo.check(as_layer(FAULTS[name].faulty).ExportToString(), *options, f"--usdphysics-fix={fix}")
    assert repo.run(*options).outcomes == {"load": "passed", "values": "passed"}


def test_no_value_of_any_type_breaks_the_rule():
    rng = random.Random(0)
    values = {
        "bool": "1",
        "int": "-3",
        "uint64": "18446744073709551615",
        "half": "inf",
        "double": "nan",
        "string": '"\\x1b[31m"',
        "token": '""',
        "asset": "@a.png@",
        "float2": "(1, 2)",
        "int3": "(0, 0, 2)",
        "quatd": "(1, 0, 0, 0)",
        "matrix2d": "((1, 0), (0, 1))",
        "float[]": "[1, nan]",
        "double[]": "[]",
        "token[]": '["a"]',
        "rel": "</Robot.size>",
    }
    for _ in range(25):
        parts = {role: [] for role in PATHS}
        for schema in SCHEMAS:
            role = {"binder": "collider"}.get(schema.roles[0], schema.roles[0])
            for row in schema.attributes:
                is_read_anyway = row.name.endswith("Enabled") or schema.name == "PhysicsJoint"
                if role != "actuator" and not is_read_anyway and rng.random() < 0.3:
                    type_name, value = rng.choice(list(values.items()))
                    parts[role].append(f"{type_name} {row.named('angular')} = {value}")
        failed = failures(workbench(**parts), "values", engine="both")
        assert failed
        assert all(name.startswith("values[") for name in failed), failed
        assert not any("\x1b" in message or "Traceback" in message for message in failed.values())


def test_a_value_is_traced_to_the_layer_that_has_it(repo):
    hinge = joint(None, "/Robot/Arm", name="Hinge", kind="PhysicsRevoluteJoint")
    repo.write("parts/arm.usda", layer(prim("Robot", body("Arm"), hinge, apis=[ROOT_API])))
    tuning = prim("Hinge", "float newton:armature = -1", kind="", specifier="over")
    top = layer(prim("Robot", tuning, meta="references = @parts/arm.usda@"))
    repo.write("robot.usda", top)
    line = top.splitlines().index("float newton:armature = -1") + 1
    assert f"robot.usda:{line}" in repo.run("robot.usda", "--usdphysics-rules=values").text


def test_a_stage_in_memory_is_not_edited():
    stage = Usd.Stage.Open(as_layer(workbench()), Sdf.Layer.CreateAnonymous())
    assert [result.outcome for result in check(stage, rules="values")] == ["pass", "pass"]
    assert stage.GetSessionLayer().empty


@pytest.mark.parametrize(
    ("kind", "words"), [("Xform", "an Xform"), ("Scope", "a Scope"), ("", "a prim without a type")]
)
def test_a_target_of_the_wrong_type_is_named_with_its_article(kind, words):
    (message,) = failures(workbench(rubber=kind), "values", engine="newton").values()
    assert f"which is {words}" in message

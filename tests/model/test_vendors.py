"""The vendors' table. tests/engines holds it against PhysX's and Newton's schemas."""

import math
from pathlib import Path
from typing import get_args

import pytest
from pxr import Plug, Sdf
from schema_files import assert_agrees

from pytest_usdphysics.model import vendors
from pytest_usdphysics.model.attributes import Quantity
from pytest_usdphysics.model.vendors import attributes_for, attributes_named, with_included


def test_the_table_has_all_of_usd_physics_as_its_schema_defines_it():
    resources = Plug.Registry().GetPluginWithName("usdPhysics").resourcePath
    file = Path(resources, "generatedSchema.usda")
    assert_agrees(vendors.VENDORS["UsdPhysics"], file, more_tokens=["sdf", "sphereFill"])
    layer = Sdf.Layer.FindOrOpen(str(file))
    names = {each.name for schema in layer.rootPrims for each in schema.properties}
    physics = [name for name in names if name.startswith(vendors.NAMESPACES)]
    assert len(physics) > 40
    assert [name for name in physics if not attributes_named(name)] == []


def test_a_property_is_found_by_its_name_with_any_instance():
    (damping,) = attributes_named("drive:rotY:physics:damping")
    assert (damping.type_name, damping.api("rotY")) == ("float", "PhysicsDriveAPI:rotY")
    density = attributes_named("physics:density")
    assert [each.api("") for each in density] == ["PhysicsMassAPI", "PhysicsMaterialAPI"]
    assert attributes_named("physics:colour") == ()


def test_a_name_has_one_type_in_all_its_schemas():
    for schema in vendors.SCHEMAS:
        for row in schema.attributes:
            assert {each.type_name for each in attributes_named(row.name)} == {row.type_name}


def test_a_quantity_is_found_in_every_vendors_words():
    assert [each.named("angular") for each in attributes_for("armature")] == [
        "newton:armature",
        "physxJointAxis:angular:armature",
        "physxJoint:armature",
        "mjc:armature",
    ]
    assert all(map(attributes_for, get_args(Quantity)))


@pytest.mark.parametrize(
    ("name", "sliding", "turning"),
    [
        ("newton:damping", 2, 2 * 0.01**2 * 180 / math.pi),
        ("mjc:damping", 2, 2 * 0.01**2),
        ("newton:velocityLimit", 0.01, math.pi / 180),
        ("drive:any:physics:maxForce", 2 * 0.01, 2 * 0.01**2),
    ],
)
def test_a_unit_converts_from_a_stage_in_centimetres_and_double_kilograms(name, sliding, turning):
    (attribute,) = attributes_named(name)
    assert attribute.unit.in_si(0.01, 2, turns=False) == pytest.approx(sliding)
    assert attribute.unit.in_si(0.01, 2, turns=True) == pytest.approx(turning)


def test_a_schema_brings_those_that_it_includes():
    listed = ["NewtonMassAPI", "PhysicsMassAPI", "PhysicsDriveAPI:linear"]
    assert with_included(listed[:1]) == listed[:2]
    assert with_included(listed) == listed

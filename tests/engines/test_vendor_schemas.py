"""The vendors' table, against the packages that define PhysX's and Newton's schemas."""

import importlib.util
from pathlib import Path

import pytest
from pxr import Sdf
from schema_files import assert_agrees

from pytest_usdphysics.model.vendors import INCLUDED, SCHEMAS, VENDORS


def schema_file(package, *folders):
    """Importing the package would register its schemas for all the other tests."""
    found = importlib.util.find_spec(package) or pytest.skip(f"{package} is not installed")
    return Path(found.origin).parent.joinpath(*folders, "generatedSchema.usda")


def test_physx_rows_have_the_types_defaults_and_tokens_of_its_schemas():
    file = schema_file("physx_usd_schemas", "PhysxSchema", "resources")
    assert_agrees([each for each in VENDORS["PhysX"] if each.name != "PhysxJointAPI"], file)
    assert 'class "PhysxJointAPI"' not in file.read_text("utf-8")


def test_newton_rows_have_the_types_defaults_and_tokens_of_its_schemas():
    assert_agrees(VENDORS["Newton"], schema_file("newton_usd_schemas"))


def test_every_schema_that_includes_one_of_the_table_is_known():
    known = {schema.name for schema in SCHEMAS} | {"PhysicsArticulationRootAPI"}
    direct = {}
    for file in (
        schema_file("newton_usd_schemas"),
        schema_file("physx_usd_schemas", "PhysxSchema", "resources"),
    ):
        layer = Sdf.Layer.FindOrOpen(str(file))
        for spec in layer.rootPrims:
            direct[spec.name] = spec.GetInfo("apiSchemas").GetAddedOrExplicitItems()

    def included(name):
        return {each for child in direct.get(name, ()) for each in (child, *included(child))}

    theirs = {name: included(name) for name in direct if included(name) & known}
    assert {name: set(names) for name, names in INCLUDED.items()} == theirs

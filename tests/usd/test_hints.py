"""The hints that we take from a layer's bytes, against what Sdf wrote."""

import itertools

import pytest

from pytest_usdphysics.usd.loading.hints import Hints, read_hints

from stages import layer, prim, selecting, variant_set


@pytest.mark.parametrize("suffix", ["usda", "usdc"])
def test_the_hints_show_exactly_what_a_layer_has(repo, suffix):
    features = [
        prim("V", variant_set("tool", a=""), meta=selecting(tool="a")),
        prim("D", meta="payload = @./other.usda@"),
        prim("M", apis=["PhysicsMassAPI", "PhysicsRigidbodyAPI"]),
        prim("I", meta="active = false"),
        prim("N", apis=["NewtonCollisionAPI"]),
        prim("P", kind="PointInstancer"),
    ]
    for present in itertools.product([False, True], repeat=len(features)):
        text = layer(prim("Robot"), *itertools.compress(features, present))
        assert read_hints(str(repo.write(f"layer.{suffix}", text)))[:6] == present


@pytest.mark.parametrize("before", ["# in [0, 1]\n", "/* it's [a] */", "// ]\n", '"A]",', "'B\"',"])
def test_nothing_in_a_list_hides_the_schemas_after_it(repo, before):
    meta = f'apiSchemas = [{before} "PhysicsRigidbodyAPI", "NewtonCollisionAPI"]'
    hints = read_hints(str(repo.write("layer.usda", layer(prim("Robot", meta=meta)))))
    assert (hints.may_misspell_schemas, hints.may_include_schemas) == (True, True)


def test_a_damaged_table_of_names_rules_nothing_out(repo):
    data = repo.write("whole.usdc", layer(*(prim(f"Part{n}") for n in range(50)))).read_bytes()
    assert not any(read_hints(str(repo.path / "whole.usdc")))
    start = data.index(b"Part") - 8
    for number, damaged in enumerate([data[:10], data[:start] + b"\xff" * 40 + data[start + 40 :]]):
        assert read_hints(str(repo.write(f"{number}.usdc", damaged))) == Hints()

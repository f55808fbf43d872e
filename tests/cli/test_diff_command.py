"""`usdphysics diff`."""

import re

import pytest

from pytest_usdphysics.cli import main

from random_robots import as_mjcf, as_urdf, as_usd, random_parts

PARTS = random_parts(0)
USD = as_usd(PARTS)


@pytest.fixture
def diff(repo, capsys):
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
        assert (code, "The same" in output, "Not compared" in output) == (0, True, True)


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

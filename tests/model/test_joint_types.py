"""Choosing the joint types: the names, the hook, and what overrides what."""

import pytest
from pxr import UsdPhysics

from pytest_usdphysics.model.joint_types import parse

from stages import PAIR, SOUND, joint, robot

HINGED = robot(joint(kind="PhysicsRevoluteJoint"))


def conftest(answer, arguments=""):
    return f"def pytest_usdphysics_joint_types({arguments}):\n    return {answer}\n"


@pytest.mark.parametrize(
    ("value", "names"),
    [
        ("Revolute, FIXED\nprismatic", ("revolute", "fixed", "prismatic")),
        (["UsdPhysicsRevoluteJoint", "revolute_joint", "UsdPhysics.RevoluteJoint"], ("revolute",)),
        ("d6 D6Joint PhysicsJoint generic", ("generic",)),
        ([UsdPhysics.SphericalJoint, UsdPhysics.Joint], ("spherical", "generic")),
        (UsdPhysics.DistanceJoint, ("distance",)),
        ("AcmeFixedJoint any", ("AcmeFixedJoint", "any")),
    ],
)
def test_accepted_spellings(value, names):
    assert parse(value, "here").names == names


@pytest.mark.parametrize(
    ("value", "complaint"),
    [
        ("revolut", "Did you mean 'revolute'"),
        ("hinge", "Did you mean 'revolute'"),
        ("PhysicsFixdJoint", "Did you mean 'fixed'"),
        ("PhysicFixedJoint", "unknown joint type"),
        ([], "is empty"),
        (" , ", "is empty"),
        ([3], "expected names"),
    ],
)
def test_refused_spellings(value, complaint):
    with pytest.raises(ValueError, match=f"^here: .*{complaint}"):
        parse(value, "here")


def test_a_failure_names_the_types_their_origin_and_the_unselected_joint(repo):
    repo.write("conftest.py", conftest(["revolute", "prismatic"]))
    result = repo.check(SOUND, "-v")
    assert "joint types  revolute, prismatic (from conftest.py)" in result.messages[PAIR]
    assert "/Robot/Wrist" in result.messages[PAIR]
    assert "PhysicsFixedJoint, is not among the joint types" in result.messages[PAIR]
    assert "Joint types: revolute, prismatic (from conftest.py)" in result.text


def test_the_nearest_conftest_decides_and_never_a_siblings(repo, xdist):
    repo.ini(joint_types="fixed")
    repo.write("a/conftest.py", conftest(["revolute"]))
    repo.write("a/fixed/conftest.py", conftest("'fixed'"))
    repo.write("a/silent/conftest.py", conftest(None))
    for folder in ("a", "a/fixed", "a/silent", "b"):
        repo.write(f"{folder}/r.usda", HINGED)
    result = repo.run("-v", *xdist)
    assert result.failed == [f"a/fixed/r.usda::{PAIR}", f"b/r.usda::{PAIR}"]
    assert "revolute (from a/conftest.py) in 2 files" in result.text
    assert "fixed (from usdphysics_joint_types in pytest.ini) in 1 file" in result.text
    assert repo.run("--usdphysics-joint-types=revolute").failed == []


def test_the_hook_is_given_the_asset(repo):
    repo.write("conftest.py", conftest("['fixed'] if path.stem == 'welded' else None", "path"))
    repo.write("welded.usda", HINGED)
    assert repo.check(HINGED).failed == [f"welded.usda::{PAIR}"]


def test_generic_means_that_exact_type(repo):
    assert repo.check(SOUND, "--usdphysics-joint-types=PhysicsJoint").failed == [PAIR]


def test_a_vendors_type_counts_only_by_name(repo):
    assert repo.check(robot(joint(kind="AcmeCableJoint"))).failed == [PAIR]
    assert repo.run("--usdphysics-joint-types=acme_cable_joint").failed == []


def test_a_conftests_bad_answer_is_a_usage_error(repo, xdist):
    repo.write("doors/conftest.py", conftest(["revolut"]))
    repo.write("doors/door.usda", HINGED)
    result = repo.check(SOUND, *xdist)
    assert result.code == pytest.ExitCode.USAGE_ERROR
    assert "doors/conftest.py: unknown joint type 'revolut'" in result.errors


def test_a_misspelt_type_does_not_pass_for_a_vendors(repo):
    for name, failed in (("DistancePhysicsJoint", ["load"]), ("AcmeDistanceJoint", [])):
        result = repo.check(robot(joint(kind=name)), f"--usdphysics-joint-types={name}")
        assert result.failed == failed

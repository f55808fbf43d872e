"""The default run keeps only the counts of a stage that has no nested pair."""

import pytest

from stages import DISABLED_BODY, DISABLED_JOINT, body, joint, layer, prim, selecting, variant_set

A, B = "/Robot/A", "/Robot/B"
FLAT = layer(
    prim(
        "Robot",
        body("A"),
        body("B", DISABLED_BODY),
        body("Spare", meta="active = false"),
        joint(A, B),
        joint(A, B, DISABLED_JOINT, name="Off"),
        joint(A, B, name="Gone", meta="active = false"),
    )
)
OWN_TEST = """
import pytest

@pytest.mark.usd_assets("*.usda")
def test_it({0}):
    assert {0}.IsValid()
"""


@pytest.mark.parametrize("arguments", [[], ["--usdphysics-rules=nested-body,default-prim"]])
def test_the_counts_are_those_of_a_full_reading(repo, arguments):
    assert "1 file: 2 rigid bodies, 2 joints, 0 nested pairs" in repo.check(FLAT, *arguments).text


def test_a_variant_that_nests_a_body_is_read(repo):
    tools = variant_set("tool", bare="", gripper=prim("A", body("Finger"), specifier="over"))
    text = layer(prim("Robot", body("A"), tools, meta=selecting(tool="bare")))
    assert repo.check(text).failed == ["nested-body[/Robot/A/Finger+tool:gripper]"]


@pytest.mark.parametrize("argument", ["--usdphysics-rules=joint-ends", "--usdphysics-tree"])
def test_cached_counts_serve_nothing_that_needs_the_joints(repo, argument):
    repo.check(FLAT.replace(DISABLED_BODY, ""), workers=1)
    assert "Wrist" in repo.run(argument, "-v", workers=1).text


@pytest.mark.parametrize("fixture", ["usd_body", "usd_joint"])
def test_a_users_own_test_gets_the_parts(repo, fixture):
    repo.write("test_own.py", OWN_TEST.format(fixture))
    result = repo.check(FLAT)
    assert (result.code, sum("test_it" in name for name in result.outcomes)) == (0, 2)


def test_damage_to_a_joints_target_is_found(repo):
    data = repo.write("robot.usdc", FLAT).read_bytes()
    one_explicit_target = b"\x03\x01" + bytes(7)  # a list's flags, and the number of its items
    repo.write("robot.usdc", data.replace(one_explicit_target, b"\x03" + b"\x7f" * 8))
    assert "is damaged" in repo.run(workers=1).messages["robot.usdc::load"]

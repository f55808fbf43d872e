"""Part layers are checked through their owners, and otherwise on their own."""

import pytest

from stages import LOOSE, PAIR, joint, layer, prim, selecting, variant_set

PART = "arm/payloads/links.usda"


@pytest.fixture
def split(repo):
    """The links alone would fail; their owner adds the joint."""
    repo.write(PART, LOOSE)
    repo.write(
        "arm/arm.usda", layer(prim("Robot", joint(), meta="payload = @./payloads/links.usda@"))
    )
    return repo


def test_a_part_has_no_tests_of_its_own(split, xdist):
    result = split.run(*xdist)
    assert result.outcomes == {"arm/arm.usda::load": "passed", f"arm/arm.usda::{PAIR}": "passed"}
    assert "1 part layer checked through" in result.text


@pytest.mark.parametrize(
    "arguments",
    [
        ["arm/payloads"],
        ["arm", PART],
        ["arm/arm.usda::load", "arm/payloads"],
        ["--ignore=arm/arm.usda"],
        ["--ignore-glob=*/arm.usda"],
        ["-o", "usdphysics_parts="],
    ],
    ids=" ".join,
)
def test_a_part_that_is_named_or_has_no_owner_in_the_run_is_an_asset(split, arguments):
    assert split.run(*arguments).failed == [f"{PART}::{PAIR}"]


@pytest.mark.parametrize(
    "owner",
    [
        layer(prim("Robot")),
        layer(prim("Robot", meta="active = false\nreferences = @./payloads/links.usda@")),
        layer(prim("Robot", meta="references = @./payloads/links.usda@", specifier="class")),
        "damaged",
    ],
    ids=["unused", "inactive", "class", "damaged"],
)
def test_a_part_that_its_owner_does_not_compose_is_an_asset(split, owner):
    split.write("arm/arm.usda", owner)
    assert f"{PART}::{PAIR}" in split.run().failed


def test_a_part_that_only_an_untried_variant_uses_is_an_asset(split):
    links = prim("Links", meta="payload = @./payloads/links.usda@")
    choices = variant_set("physics", off="", on=links)
    split.write("arm/arm.usda", layer(prim("Robot", choices, meta=selecting(physics="off"))))
    assert split.run().failed == ["arm/arm.usda::nested-body[/Robot/Links/Arm/Hand+physics:on]"]
    assert split.run("--usdphysics-variants=none").failed == [f"{PART}::{PAIR}"]


def test_other_layouts(repo):
    repo.write("arm_LINKS.usda", LOOSE)
    text = layer(prim("Robot", joint()), meta="subLayers = [@./arm_LINKS.usda@]")
    assert repo.check(text).failed == [f"arm_LINKS.usda::{PAIR}"]
    repo.ini(parts="*_links.usda")
    assert repo.run().outcomes == {"load": "passed", PAIR: "passed"}

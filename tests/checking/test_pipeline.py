"""What the pipeline does around the rules: their errors, and variants without physics."""

import pytest

from pytest_usdphysics import check
from pytest_usdphysics.rules import default_prim

from stages import LOOSE, PAIR, SOUND, joint, layer, prim, robot, selecting, variant_set

HEADER = "# pytest-usdphysics known failures, format 1\n"


@pytest.fixture
def broken_rule(monkeypatch):
    def divide_by_zero(context):
        yield 1 / 0

    monkeypatch.setitem(vars(default_prim.RULE), "check", divide_by_zero)


@pytest.mark.usefixtures("broken_rule")
def test_an_exception_fails_its_rule_and_costs_no_other_verdict(repo):
    repo.ini(rules="default-prim nested-body", known="known.txt")
    result = repo.check(LOOSE, "--usdphysics-update-known")
    assert result.outcomes == {"load": "passed", PAIR: "xfailed", "default-prim": "failed"}
    assert "error in pytest-usdphysics: ZeroDivisionError" in result.messages["default-prim"]
    assert "default-prim" not in (repo.path / "known.txt").read_text()


def with_physics(authored, name="Physics", none="None"):
    choices = variant_set(name, PhysX=joint(), **{none: ""})
    return robot(choices, meta=selecting(**{name: authored}))


@pytest.mark.parametrize(("name", "none"), [("Physics", "None"), ("physics", "none")])
def test_the_variant_without_physics_only_has_to_load(repo, name, none):
    result = repo.check(with_physics("PhysX", name, none))
    assert result.code == 0
    assert result.outcomes[f"load[{name}:{none}]"] == "passed"
    assert result.outcomes[f"{PAIR[:-1]}+{name}:{none}]"] == "skipped"
    assert "1 variant has no physics on purpose" in result.text


@pytest.mark.parametrize(
    "text", [with_physics("None"), with_physics("PhysX", name="Gripper")], ids=["authored", "set"]
)
def test_any_other_choice_called_none_is_judged(repo, text):
    assert len(repo.check(text).failed) == 1


def test_known_failures_of_the_variant_without_physics_are_not_stale(repo):
    repo.ini(known="known.txt")
    tests = [f"{PAIR[:-1]}+Physics:None]", "nested-body[/Robot/Gone+Physics:None]"]
    repo.write("known.txt", HEADER + "".join(f"robot.usda::{test}\n" for test in tests))
    assert repo.check(with_physics("PhysX")).code == 0


def test_check_takes_the_limits_and_the_search_path(repo):
    repo.write("library/robot.usda", SOUND)
    repo.write("scene.usda", layer(prim("Robot", meta="references = @robot.usda@")))

    def load(**settings):
        return check("scene.usda", **settings)[0]

    assert "does not exist" in load().message
    assert load(search_path=["library"]).outcome == "pass"
    assert "max_objects" in load(search_path="library", max_objects=2).message

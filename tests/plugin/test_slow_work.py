"""Slow work is done only for the tests that run. A small rule stands for `simulate` here."""

import json

import pytest

from pytest_usdphysics import check
from pytest_usdphysics.checking import rule_loader
from pytest_usdphysics.cli import main

from stages import SOUND

# It replaces the `check` of the rule `source`, in pytest's process and in xdist's workers.
SLOW_RULE = """
import os
from pytest_usdphysics.model.checks import Cause, Check, CheckId, Later, Tally
from pytest_usdphysics.scanning.pool import Job

def later(asset, engine):
    ids = [CheckId("source", f"{engine}-{verdict}") for verdict in ("pass", "skip", "fail")]

    def compute():
        with open(os.path.join(asset.run.options.root, "log"), "a") as log:
            print(f"{asset.name}:{engine}", file=log)
        return b"it fell"

    def finish():
        said = asset.run.pool.result(job).decode()
        yield Check(ids[0], "pass", properties={"engine": engine})
        yield Check(ids[1], "skip", reason="can't tell")
        if "forgetful" not in asset.name:
            yield Check(ids[2], "fail", causes=[Cause(said)])
        yield Tally("run was odd", "runs were odd")

    job = Job((asset.name, engine), compute, "runs done")
    return Later(ids, lambda: asset.run.pool.start(job), finish, lambda: {ids[0]: 12.5})

def check(asset):
    return [later(asset, "physx"), later(asset, "newton")]
"""
CONFTEST = """
import slow_rule
from pytest_usdphysics.checking import rule_loader
vars(rule_loader.rule_named("source"))["check"] = slow_rule.check
"""


@pytest.fixture
def done(repo, monkeypatch):
    """Return a function that gives the work that has been done."""
    rule, names = rule_loader.rule_named("source"), {}
    exec(SLOW_RULE, names)
    monkeypatch.setitem(vars(rule), "check", names["check"])
    repo.write("slow_rule.py", SLOW_RULE)
    repo.write("conftest.py", CONFTEST)
    repo.ini(rules="source")
    for name in ("a.usda", "robot.usda"):
        repo.write(name, SOUND)
    log = repo.write("log", "")
    return lambda: sorted(log.read_text().split())


@pytest.mark.parametrize(
    "arguments", [["--collect-only"], ["--setup-plan"], ["-k", "load"], ["a.usda::load"]]
)
def test_nothing_is_done_for_tests_that_do_not_run(repo, done, arguments):
    assert repo.run(*arguments).code == 0
    assert done() == []


def test_only_the_work_of_the_selected_tests_is_done(repo, done):
    assert repo.run("-k", "robot and physx-pass").outcomes == {"source[physx-pass]": "passed"}
    assert done() == ["robot.usda:physx"]


def test_nothing_is_done_for_a_test_that_a_conftest_skips(repo, done):
    skip = "def pytest_itemcollected(item):\n    'newton' in item.name and item.add_marker('skip')"
    repo.write("conftest.py", CONFTEST + skip)
    repo.run()
    assert done() == ["a.usda:physx", "robot.usda:physx"]


def test_verdicts_times_and_tallies_arrive_and_each_job_is_done_once(repo, done, xdist):
    result = repo.run("--junitxml=junit.xml", "-rs", *xdist)
    outcomes = [result.outcomes[f"source[physx-{each}]"] for each in ("pass", "skip", "fail")]
    assert outcomes == ["passed", "skipped", "failed"]
    assert result.messages["source[newton-fail]"].startswith("it fell")
    assert "robot.usda:1: can't tell" in result.text
    assert "4 runs were odd" in result.text
    assert done() == ["a.usda:newton", "a.usda:physx", "robot.usda:newton", "robot.usda:physx"]
    case = repo.junit()["source[physx-pass]"]
    assert case.get("time").startswith("12.5")
    assert [each.get("name") for each in case.iter("property")] == ["asset", "rule", "engine"]


def test_its_failures_can_be_known_and_go_stale(repo, done):
    repo.ini(rules="source", known="known.txt")
    assert repo.run("--usdphysics-update-known").code == 0
    assert repo.run().outcomes["source[physx-fail]"] == "xfailed"
    assert repo.run("-k", "load", "--usdphysics-update-known").code == 0
    listed = (repo.path / "known.txt").read_text()
    assert listed.count("-fail]") == 4
    repo.write("known.txt", f"{listed}robot.usda::source[physx-pass]\n")
    result = repo.run()
    assert result.failed == ["source[physx-pass]"]
    assert "Stale known failure" in result.messages["source[physx-pass]"]


def test_a_rule_that_leaves_out_a_verdict_fails_its_tests(repo, done):
    repo.write("forgetful.usda", SOUND)
    result = repo.run("forgetful.usda")
    assert len(result.failed) == 6
    assert "error in pytest-usdphysics" in result.messages[result.failed[0]]


def test_check_and_the_command_do_all_the_work(repo, done, capsys):
    outcomes = [result.outcome for result in check("robot.usda", rules="source")]
    assert outcomes == ["pass", *["pass", "skip", "fail"] * 2]
    assert main(["check", "--workers=0", "--rules=source", "--json", "."]) == 1
    assert json.dumps(json.loads(capsys.readouterr().out)).count("it fell") == 4

"""Collection, selection, JUnit and the closing summary."""

import os
import subprocess
import sys

import pytest

from stages import (
    ARM,
    HAND,
    LOOSE,
    PAIR,
    SOUND,
    body,
    layer,
    prim,
    robot,
    selecting,
    variant_set,
)


def files_of(result):
    return {name.partition("::")[0] for name in result.outcomes}


def test_usd_files_are_collected_in_any_case_beside_python_tests(repo):
    names = {"a.usd", "b.USDA", "c.usdc", "deep/er/d.usdz", "Größe (v1.5) #2.usda"}
    for name in [*names, "._a.usda", "a.usda.bak", "build/e.usda"]:
        repo.write(name, SOUND)
    repo.write("test_plain.py", "def test_it(): assert True")
    result = repo.run()
    assert files_of(result) == {*names, "test_plain.py"}
    assert result.code == 0


def test_assets_that_pytest_passes_over_by_default_are_named(repo, xdist):
    for name in ("assets/a.usda", "assets/build/deep/b.usda", "assets/dist/readme.txt"):
        repo.write(name, SOUND)
    assert "Not checked: the USD files in assets/build, since" in repo.run(*xdist).text


@pytest.mark.parametrize(
    "arguments", [["a.usda"], ["a.usda", "build"], ["--ignore=build"], ["-onorecursedirs=build"]]
)
def test_a_build_folder_that_the_user_has_decided_on_is_not_named(repo, arguments):
    repo.write("a.usda", SOUND)
    repo.write("build/b.usda", SOUND)
    assert "Not checked" not in repo.run(*arguments).text


def test_ignoring_files(repo):
    for name in ("a.usda", "b.usdc", "old/c.usda"):
        repo.write(name, SOUND)
    assert files_of(repo.run("--ignore=old", "--ignore-glob=*.usdc")) == {"a.usda"}
    assert files_of(repo.run("-o", "norecursedirs=old")) == {"a.usda", "b.usdc"}
    assert files_of(repo.run("-o", "usdphysics_files=old/*.usda")) == {"old/c.usda"}
    assert repo.run("-o", "usdphysics_files=").code == pytest.ExitCode.NO_TESTS_COLLECTED


def test_nested_conftest_fixtures_survive_reading_ahead(repo):
    repo.write("a/b/conftest.py", "import pytest\n@pytest.fixture\ndef six(): return 6")
    repo.write("a/b/c/test_it.py", "def test_it(six): assert six == 6")
    repo.write("a/b/c/r.usda", SOUND)
    repo.write("a/d/r.usda", SOUND)
    assert list(repo.run().outcomes.values()) == ["passed"] * 5


def test_selecting_tests(repo):
    repo.write("z.usda", LOOSE)
    repo.write("test_plain.py", "def test_it(): assert True")
    repo.write("robot.usda", LOOSE)
    assert list(repo.run(f"robot.usda::{PAIR}").outcomes) == [PAIR]
    assert list(repo.run("-k", PAIR).outcomes) == [PAIR, f"z.usda::{PAIR}"]
    assert list(repo.run("-m", "not usdphysics").outcomes) == ["test_plain.py::test_it"]
    assert repo.run("--deselect", f"z.usda::{PAIR}").failed == [PAIR]
    assert list(repo.run("-x").outcomes) == ["load", PAIR]
    assert repo.run("robot.usda::nested-body[/No]").code == pytest.ExitCode.USAGE_ERROR


def test_collected_ids_survive_a_shell(repo):
    choices = variant_set("tool", none="", **{"a|b-1": body("Cup")})
    text = layer(body("Robot", choices, meta=selecting(tool="none")))
    listing = repo.check(text, "--collect-only", "-q").text
    ids = [line for line in listing.splitlines() if "::" in line]
    assert ids == [
        "robot.usda::load",
        "robot.usda::load[tool:a.7c.b-1]",
        "robot.usda::nested-body[/Robot/Cup+tool:a.7c.b-1]",
    ]
    pasted = f'"{sys.executable}" -m pytest {ids[2]}'
    assert (
        "1 failed in" in subprocess.run(pasted, shell=True, capture_output=True, text=True).stdout
    )
    assert len(repo.run("-k", ids[2].partition("::")[2]).outcomes) == 1


@pytest.mark.parametrize("name", ["robot.usda", "a b/r[1].usda", "a::b.usda", "tab\t.usda"])
def test_last_failed_stays_red_until_the_asset_is_mended(repo, name, xdist):
    if os.name == "nt" and {":", "\t"} & set(name):
        pytest.skip("Windows allows no such file name")
    repo.write("sound.usda", SOUND)
    repo.write("also.usda", LOOSE)
    repo.write(name, LOOSE)
    failed = repo.run().failed
    assert len(failed) == 2
    assert repo.run("--lf", *xdist).failed == failed
    repo.write(name, SOUND)
    assert repo.run("--lf", *xdist).failed == [f"also.usda::{PAIR}"]


@pytest.mark.parametrize(
    ("edited", "failure"),
    [("damaged", "load"), (LOOSE.replace("Hand", "Claw"), f"nested-body[{ARM}/Claw]")],
    ids=["damaged", "renamed"],
)
def test_last_failed_is_red_when_an_edit_trades_one_failure_for_another(
    repo, edited, failure, xdist
):
    repo.write("also.usda", LOOSE)
    assert len(repo.check(LOOSE).failed) == 2
    repo.write("also.usda", SOUND)
    result = repo.check(edited, "--lf", *xdist)
    assert result.outcomes == {f"also.usda::{PAIR}": "passed", failure: "failed"}


def test_junit_has_a_case_per_pair_with_properties(repo, xdist):
    choices = variant_set("tool", none="", cup=prim("Arm", body("Cup"), specifier="over"))
    text = SOUND.replace('"Robot"\n{', f'"Robot" (\n{selecting(tool="none")}\n)\n{{\n{choices}')
    repo.check(text, "--junitxml=junit.xml", *xdist)
    cases = repo.junit()
    properties = {
        name: {entry.get("name"): entry.get("value") for entry in case.iter("property")}
        for name, case in cases.items()
    }
    load = {"asset": "robot.usda", "rule": "load"}
    nested = {"asset": "robot.usda", "rule": "nested-body", "parent": ARM}
    cup = f"nested-body[{ARM}/Cup+tool:cup]"
    assert properties == {
        "load": load,
        "load[tool:cup]": {**load, "variant": "tool:cup"},
        PAIR: {**nested, "child": HAND, "joint": "/Robot/Wrist"},
        cup: {**nested, "child": f"{ARM}/Cup", "variant": "tool:cup"},
    }
    assert cases[cup].find("failure").get("message").startswith("No joint connects body0")


def test_the_summary_says_what_was_covered(repo, xdist):
    repo.write("empty.usda", "")
    repo.write("loose.usda", LOOSE)
    text = repo.check(SOUND, "-v", *xdist).text
    assert "3 files: 4 rigid bodies, 1 joint, 2 nested pairs\n1 file could not be checked" in text
    assert "Joint types: any (from the default)" in text


def test_the_summary_admits_what_was_not_covered(repo):
    assert "No nested rigid-body pairs were found" in repo.check(layer(body("Robot"))).text
    assert "Only 1 of these files' 2 tests ran" in repo.check(LOOSE, "-k", "load").text


def test_failures_only_keeps_the_failures_and_counts_the_rest(repo):
    text = SOUND.replace('def Xform "Hand"', body("Lamp") + '\ndef Xform "Hand"')
    result = repo.check(text, "--usdphysics-failures-only")
    assert result.outcomes == {"load": "passed", f"nested-body[{ARM}/Lamp]": "failed"}
    assert ("passed_checks", "1") in result.reports["load"].user_properties


def test_many_failures_keep_other_tests_output(repo):
    fixture = "import pytest\n@pytest.fixture\ndef noisy():\n    yield\n    print('so' + ' long')\n"
    repo.write("test_plain.py", fixture + "def test_it(noisy): assert False")
    result = repo.check(robot(arm=[body(f"B{number}") for number in range(30)]))
    assert len(result.failed) == 32
    assert "so long" in result.text


@pytest.mark.parametrize("plugin", ["xdist", "cacheprovider", "terminal", "junitxml", "setuponly"])
def test_other_plugins_may_be_absent(repo, plugin):
    assert repo.check(LOOSE, "-p", f"no:{plugin}").failed == [PAIR]


def test_verdicts_do_not_depend_on_the_working_directory(repo, monkeypatch):
    repo.write("elsewhere/part.usda", SOUND)
    path = repo.write("robot.usda", layer(prim("Robot", meta="references = @part.usda@")))
    monkeypatch.chdir(repo.path / "elsewhere")
    assert repo.run(path).failed == ["load"]
    assert os.getcwd() == str(repo.path / "elsewhere")


def test_a_project_without_usd_files_never_imports_pxr(repo):
    repo.write("test_plain.py", "import sys\ndef test_it(): assert 'pxr' not in sys.modules")
    result = repo.pytester.runpytest_subprocess()
    result.assert_outcomes(passed=1)
    assert "- usdphysics -" not in result.stdout.str()


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("--usdphysics-joint-types=hinge", "--usdphysics-joint-types: unknown joint type"),
        ("-o usdphysics_joint_types=", "usdphysics_joint_types in pytest.ini: the list"),
        ("--usdphysics-rules=joint-frame", "Did you mean 'joint-frames'?"),
        ("--usdphysics-rules=", "the list of rules is empty"),
        ("--usdphysics-variants=some", "--usdphysics-variants: expected each, none or all"),
        ("--usdphysics-engine=physics", "Did you mean 'physx'?"),
        ("--usdphysics-workers=-1", "--usdphysics-workers: expected auto or a number"),
        ("--usdphysics-shard=0/2", "--usdphysics-shard: expected I/N"),
        ("--usdphysics-shard=3/2", "--usdphysics-shard: expected I/N"),
        ("--usdphysics-update-known", "needs a file"),
        ("--usdphysics-known=absent.txt", "absent.txt does not exist"),
        ("--usdphysics-summary=.", "is a folder"),
        ("-o usdphysics_timeout=soon", "usdphysics_timeout"),
        ("-o usdphysics_timeout=nan", "usdphysics_timeout"),
        ("-o usdphysics_max_objects=0", "usdphysics_max_objects"),
        ("-o usdphysics_tree=perhaps", "usdphysics_tree"),
    ],
)
def test_a_bad_setting_is_a_usage_error_that_names_it(repo, arguments, complaint):
    result = repo.check(SOUND, *arguments.split())
    assert result.code == pytest.ExitCode.USAGE_ERROR
    assert complaint in result.errors


def test_the_interpreter_is_left_as_it_was(repo):
    repo.write("robot.usda", SOUND)
    script = """
import gc, os, sys, pytest
def state(): return gc.get_threshold(), gc.get_freeze_count(), sys.meta_path[:], os.getcwd()
before = state()
assert pytest.main(["--usdphysics-workers=0"]) == 0
assert state() == before
"""
    assert repo.pytester.run(sys.executable, "-c", script).ret == 0


@pytest.mark.parametrize("hook", ["pytest_sessionstart", "pytest_sessionfinish"])
def test_a_file_that_another_plugin_leaves_open_is_flushed(repo, hook):
    """Both gc.freeze() and gc.disable() would speed up Python's exit, and lose such a file."""
    repo.write("robot.usda", SOUND)
    conftest = f"def {hook}(session):\n    session.config.log = open('log', 'w')\n"
    repo.write("conftest.py", conftest + "    session.config.log.write('kept')\n")
    assert repo.pytester.runpytest_subprocess().ret == 0
    assert (repo.path / "log").read_text() == "kept"


def test_a_database_that_another_plugin_leaves_open_is_closed(repo):
    """It closes as it is freed, and has no __del__ by which we could tell that in advance."""
    repo.write("robot.usda", SOUND)
    conftest = "import sqlite3\ndef pytest_configure(config):\n"
    conftest += "    config.db = sqlite3.connect('db')\n"
    script = "pragma journal_mode = wal; create table results (name)"
    repo.write("conftest.py", f"{conftest}    config.db.executescript({script!r})\n")
    assert repo.pytester.runpytest_subprocess().ret == 0
    assert [file.name for file in repo.path.glob("db*")] == ["db"]


def test_python_tests_find_the_garbage_collector_as_a_conftest_set_it(repo):
    repo.write("robot.usda", SOUND)
    hook = "def pytest_collection_finish():\n    gc.set_threshold(1234)\n    gc.freeze()\n"
    repo.write("conftest.py", f"import gc\n{hook}")
    check = "assert gc.get_threshold()[0] == 1234 and gc.get_freeze_count() > 10_000"
    repo.write("test_own.py", f"import gc\ndef test_own():\n    {check}\n")
    assert repo.pytester.runpytest_subprocess().ret == 0

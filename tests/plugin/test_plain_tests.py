import re

import pytest

from stages import ARM, HAND, LOOSE, SOUND, joint, robot

ALONE = ["-p", "pytest_usdphysics.plugin", "--disable-plugin-autoload", "--usdphysics-workers=0"]
WATCHER = "def pytest_runtest_setup():\n    pass\n"
COUNTER = """
def pytest_unconfigure(config):
    passes = config.pluginmanager.get_plugin("terminalreporter").stats.get("passed", [])
    (config.rootpath / "short").write_text(str(sum(p.duration == 0 for p in passes)))
"""


@pytest.fixture
def run(repo, pytester):
    repo.ini(rules="strict")
    repo.write("a/loose.usda", LOOSE)
    repo.write("a/sound.usda", SOUND)
    repo.write("b/weak.usda", robot(joint(ARM, HAND, "float physics:breakForce = 0")))

    def run(*options, conftest=""):
        """Return the terminal and the JUnit XML without times, and the number of short passes."""
        repo.write("conftest.py", COUNTER + conftest)
        result = pytester.runpytest_subprocess(*ALONE, "--junitxml=out.xml", *options)
        said = result.stdout.str() + "\n" + (repo.path / "out.xml").read_text(encoding="utf-8")
        said = re.sub(r'time(stamp)?="[^"]*"|=+ (.*) in [\d.]+s.* =+', r"\2", said)
        return said, int((repo.path / "short").read_text())

    return run


def test_the_terminal_and_junit_are_the_same_either_way(run):
    short, short_passes = run("-v", "-rA")
    long, long_passes = run("-v", "-rA", conftest=WATCHER)
    assert short == long
    assert short_passes > 10
    assert long_passes == 0


def test_a_failure_stops_the_run_and_is_remembered_either_way(run):
    for conftest in ("", WATCHER):
        assert "stopping after 1 failures" in run("-x", "--cache-clear", conftest=conftest)[0]
        assert "rerun previous 1 failure" in run("--lf", "--co", "-v", conftest=conftest)[0]


def test_whoever_waits_for_a_failure_turns_it_off(run):
    assert run(conftest="def pytest_exception_interact():\n    pass\n")[1] == 0
    assert run("--pdb", "-k", "sound")[1] == 0


def test_a_python_test_in_the_run_turns_it_off(run, repo):
    repo.write("test_own.py", "def test_own():\n    assert __name__")
    assert run()[1] == 0


def test_a_marker_from_a_conftest_is_obeyed(run):
    conftest = """
import pytest
def pytest_collection_modifyitems(items):
    items[0].add_marker(pytest.mark.skip(reason="not today"))
"""
    said, short_passes = run(conftest=conftest)
    assert 'message="not today"' in said
    assert short_passes > 10

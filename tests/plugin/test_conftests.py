"""Settings for each folder, through pytest_usdphysics_settings."""

import pytest

from stages import HAND, PAIR, SOUND, joint, pose, referring, robot, selecting, variant_set

FRAMES = "joint-frames[/Robot/Wrist]"
OFF_BY_3_MM = robot(joint(), hand=[pose(translate=(0.003, 0, 0))])


def conftest(answer):
    return f"def pytest_usdphysics_settings():\n    return {answer!r}\n"


def test_each_key_is_decided_alone_cold_and_from_the_cache(repo, xdist):
    repo.ini(tolerance_mm=2)
    repo.write("a/conftest.py", conftest({"rules": "recommended,-openusd"}))
    repo.write("a/coarse/conftest.py", conftest({"tolerance_mm": 5}))
    repo.write("a/silent/conftest.py", conftest(None))
    for folder in ("a", "a/coarse", "a/silent", "ab"):
        repo.write(f"{folder}/r.usda", OFF_BY_3_MM)
    for _ in ("cold", "warm"):
        result = repo.run("-v", *xdist, workers=1)
        assert result.failed == [f"a/r.usda::{FRAMES}", f"a/silent/r.usda::{FRAMES}"]
        assert result.outcomes[f"a/coarse/r.usda::{FRAMES}"] == "passed"
        assert f"ab/r.usda::{FRAMES}" not in result.outcomes
        assert not any("openusd" in name for name in result.outcomes)
        assert "joint-limits, articulation (from a/conftest.py) in 3 files" in result.text
        assert "Rules: load, nested-body in 1 file" in result.text
        assert "Tolerance in mm: 5 (from a/coarse/conftest.py) in 1 file" in result.text
    assert repo.run("--usdphysics-rules=nested-body").failed == []


def test_waivers_and_skipped_variants(repo):
    settings = {"allow_missing": ["./gone file.usda"], "skip_variants": "tool:lo*"}
    repo.write("a/conftest.py", conftest(settings))
    tools = robot(variant_set("tool", held=joint(), loose=""), meta=selecting(tool="held"))
    for folder in "ab":
        repo.write(f"{folder}/uses.usda", referring("./gone file.usda"))
        repo.write(f"{folder}/tools.usda", tools)
    result = repo.run()
    assert result.failed == [f"b/tools.usda::nested-body[{HAND}+tool:loose]", "b/uses.usda::load"]
    assert "1 variant not tried, as skip_variants asks" in result.text


def test_a_known_failure_in_a_skipped_variant_is_not_stale(repo):
    repo.ini(known="known.txt")
    tools = robot(variant_set("tool", held=joint(), loose=""), meta=selecting(tool="held"))
    repo.check(tools, "--usdphysics-update-known")
    assert repo.run("-o", "usdphysics_skip_variants=tool:*").code == 0


@pytest.mark.parametrize(
    ("hook", "answer"), [("settings", "{'variants': 'none'}"), ("joint_types", "'fixed'")]
)
def test_a_hook_is_asked_once_about_each_asset(repo, hook, answer):
    code = f"def pytest_usdphysics_{hook}(path):\n    print('asked', __file__, path)\n"
    repo.write("conftest.py", f"{code}    return {answer}")
    repo.write("a/conftest.py", code)
    repo.write("a/one.usda", SOUND)
    repo.write("a/two.usda", SOUND)
    asked = [line for line in repo.run("-sq").text.splitlines() if line.startswith("asked")]
    assert len(asked) == len(set(asked)) == 4


def test_a_wrapper_may_change_the_answer(repo):
    wrapper = "import pytest\n@pytest.hookimpl(wrapper=True)\n"
    repo.write("conftest.py", "def pytest_usdphysics_joint_types(): return ['fixed']")
    code = "def pytest_usdphysics_joint_types():\n    yield\n    return ['revolute']"
    repo.write("a/conftest.py", wrapper + code)
    repo.write("a/r.usda", SOUND)
    assert repo.check(SOUND).failed == [f"a/r.usda::{PAIR}"]


@pytest.mark.parametrize(
    ("answer", "complaint"),
    [
        (
            {"tolerance": 2},
            "unknown setting 'tolerance'. Did you mean 'tolerance_mm'",
        ),
        ({"tolerance_mm": "wide"}, "tolerance_mm in a/conftest.py: expected a number above 0"),
        ({"rules": "-openusd"}, "name a set too"),
        ({"rules": "all,-load"}, "'load' always runs"),
        ({"rules": 3}, "expected a string or a list"),
        (["rules"], "expected a dict"),
    ],
)
def test_a_bad_answer_is_a_usage_error(repo, answer, complaint):
    repo.write("a/conftest.py", conftest(answer))
    repo.write("a/r.usda", SOUND)
    result = repo.run()
    assert result.code == pytest.ExitCode.USAGE_ERROR
    assert complaint in result.errors


def test_an_exception_in_the_hook_is_reported_with_its_line(repo):
    repo.write("conftest.py", "def pytest_usdphysics_settings():\n    raise KeyError('mine')")
    result = repo.check(SOUND)
    assert result.code == pytest.ExitCode.INTERRUPTED
    assert "conftest.py:2" in result.text


@pytest.mark.parametrize("can_load", [True, False])
def test_own_tests_heed_the_waivers_of_a_folder_that_is_not_collected(repo, can_load):
    repo.write("a/conftest.py", conftest({"allow_missing": "./gone.usda"}))
    repo.write("a/r.usda", referring("./gone.usda"))
    without = "del pytest.PytestPluginManager._loadconftestmodules\n"
    own = "@pytest.mark.usd_assets('a/*.usda')\ndef test_it(usd_stage): pass"
    repo.write("test_own.py", f"import pytest\n{'' if can_load else without}{own}")
    result = repo.pytester.runpytest_subprocess("test_own.py")
    assert (result.ret == 0) == can_load
    assert ("Upgrade pytest-usdphysics" in result.stdout.str()) != can_load


@pytest.mark.parametrize("start", [".", "a/b", "a/b/robot.usda"])
def test_for_each_key_the_nearest_conftest_beats_a_farther_one(repo, start):
    hook = "def pytest_usdphysics_settings():\n    return {}\n"
    repo.write("conftest.py", hook.format({"tolerance_mm": 3, "engine": "physx", "rate": 60}))
    repo.write("a/conftest.py", hook.format({"tolerance_mm": 4, "engine": "newton"}))
    repo.write("a/b/conftest.py", hook.format({"tolerance_mm": 5}))
    repo.write("a/b/robot.usda", SOUND)
    text = repo.run(start, "-v").text
    assert "Tolerance in mm: 5 (from a/b/conftest.py)" in text
    assert "Engine: newton (from a/conftest.py)" in text
    assert "Steps per second: 60 (from conftest.py)" in text

"""A default run imports only what it uses, in pytest's process and in the readers."""

from stages import SOUND

UNUSED = (
    *("numpy", "scipy", "mujoco", "filelock", "lz4", "newton", "ovphysx", "warp"),
    *(f"pytest_usdphysics.{name}" for name in ("fixes", "snapshots", "simulation", "sources")),
    *(f"pytest_usdphysics.reports.{name}" for name in ("html", "markdown", "tree")),
    *(f"pytest_usdphysics.{name}" for name in ("cli", "rules.mass", "model.robot")),
)
ITEMS = "pytest_usdphysics.plugin.items"
RECORD_IMPORTS = """
import sys

def record(event, arguments):
    if event == "import":
        with open({log!r}, "a") as log:
            print(arguments[0], file=log)

sys.addaudithook(record)
"""


def test_a_default_run_imports_no_other_feature(repo, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(RECORD_IMPORTS.format(log=str(tmp_path / "log")))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    repo.write("robot.usda", SOUND)
    repo.pytester.runpytest_subprocess().assert_outcomes(passed=2)
    imported = set((tmp_path / "log").read_text().split())
    assert "pxr" in imported  # so the reader was watched too
    assert [name for name in imported for un in UNUSED if f"{name}.".startswith(f"{un}.")] == []


def test_a_project_without_assets_imports_no_model_and_no_pool(repo):
    names = "model.stage", "model.parts", "scanning.pool", "checking.checker"
    loaded = f"[name for name in {names} if 'pytest_usdphysics.' + name in sys.modules]"
    repo.write("test_plain.py", f"import sys\ndef test_it(): assert {loaded} == []")
    repo.pytester.runpytest_subprocess().assert_outcomes(passed=1)


def test_pytest_does_not_compile_the_package_anew(repo):
    """It marks all modules of a plugin for that, unless it is installed as editable."""
    test = "def test_it(): assert 'Rewrit' not in repr(items.__loader__)"
    repo.write("conftest.py", f"import pytest\npytest.register_assert_rewrite({ITEMS!r})")
    repo.write("test_plain.py", f"import {ITEMS} as items\n{test}")
    repo.pytester.runpytest_subprocess().assert_outcomes(passed=1)

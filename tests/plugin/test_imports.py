"""A default run imports only what it uses, in pytest's process and in the readers."""

from stages import SOUND

UNUSED = (
    *("numpy", "lz4", "newton", "ovphysx", "warp"),
    *(f"pytest_usdphysics.{name}" for name in ("fixes", "snapshots", "simulation", "sources")),
    *(f"pytest_usdphysics.reports.{name}" for name in ("html", "markdown", "tree")),
    *(f"pytest_usdphysics.{name}" for name in ("cli", "rules.mass", "model.vendors")),
)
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

import importlib
import os
import pkgutil
import shutil
import zipfile
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import pytest
import scipy.spatial  # noqa: F401 - see below

import pytest_usdphysics

from stages import as_layer

# pytester forgets the modules that a run imports, and pxr's and scipy's can't be imported twice.
for module in pkgutil.walk_packages(pytest_usdphysics.__path__, "pytest_usdphysics."):
    if ".simulation.engines." not in module.name and not module.name.endswith("__main__"):
        importlib.import_module(module.name)


def pytest_itemcollected(item):
    """Starting xdist's workers is slow, so tox runs these cases on one interpreter only."""
    params = getattr(getattr(item, "callspec", None), "params", {})
    if any(isinstance(value, list) and "-n2" in value for value in params.values()):
        item.add_marker("two_workers")


class Result:
    """One pytest run. Tests are keyed by their ids, less the `robot.usda::` of most."""

    def __init__(self, run):
        self.code, self.text, self.errors = run.ret, run.stdout.str(), run.stderr.str()
        self.outcomes, self.messages, self.reports = {}, {}, {}
        getcalls = getattr(run.reprec, "getcalls", lambda _: [])
        for report in (call.report for call in getcalls("pytest_runtest_logreport")):
            if report.when == "call" or not report.passed:
                name = report.nodeid.removeprefix("robot.usda::")
                assert name not in self.outcomes, "test ids must be unique"
                self.outcomes[name] = "xfailed" if hasattr(report, "wasxfail") else report.outcome
                said = (
                    report.longrepr[2] if type(report.longrepr) is tuple else str(report.longrepr)
                )
                self.messages[name], self.reports[name] = said, report
        caught = (call.warning_message for call in getcalls("pytest_warning_recorded"))
        self.warnings = [
            str(warning.message)
            for warning in caught
            if warning.category is pytest_usdphysics.UsdPhysicsWarning
        ]

    @property
    def failed(self):
        return sorted(name for name, outcome in self.outcomes.items() if outcome == "failed")


class Repo:
    """An asset repository in a temporary folder."""

    def __init__(self, pytester):
        self.pytester, self.path = pytester, pytester.path
        self.workers = 0
        self.ini()

    def ini(self, **settings):
        lines = (f"usdphysics_{key} = {value}\n" for key, value in settings.items())
        self.write("pytest.ini", "[pytest]\n" + "".join(lines))

    def write(self, name, content):
        """USDA text is converted to the format that the name asks for."""
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str) and path.suffix.lower() == ".usdc":
            as_layer(content).Export(str(path))
        elif isinstance(content, str) and path.suffix.lower() == ".usdz":
            with zipfile.ZipFile(path, "w") as package:
                package.writestr("inner.usda", content)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def run(self, *arguments, workers=None):
        """Run pytest. Most tests read in-process, which saves starting a reader."""
        option = f"--usdphysics-workers={self.workers if workers is None else workers}"
        return Result(self.pytester.runpytest_inprocess(option, *arguments))

    def check(self, text, *arguments, **options):
        self.write("robot.usda", text)
        return self.run(*arguments, **options)

    def line_of(self, name, snippet):
        text = (self.path / name).read_text()
        return text.count("\n", 0, text.index(snippet)) + 1

    def junit(self, name="junit.xml"):
        cases = ElementTree.parse(self.path / name).iter("testcase")
        return {case.get("name"): case for case in cases}


@pytest.fixture
def repo(pytester, monkeypatch):
    for name in ("GITHUB_ACTIONS", "CI", "BUILD_NUMBER", "PYTEST_XDIST_WORKER"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("COLUMNS", "80")
    return Repo(pytester)


@pytest.fixture(params=[[], ["-n2"]], ids=["serial", "xdist"])
def xdist(request):
    """The arguments for a run without xdist, and then with it."""
    return request.param


@pytest.fixture
def posix():
    if os.name != "posix":
        pytest.skip("needs what Windows lacks")


# Python's audit events show what each process does, readers included.
RECORD_READS = """
import os, sys

def record(event, arguments):
    if event == "os.chdir" and os.path.basename(arguments[0]).startswith("asset"):
        with open({log!r}, "a") as log:
            print(os.path.basename(arguments[0]), file=log)

sys.addaudithook(record)
"""


class Reads:
    """Counts the scans in each folder named asset*, by a reader's move into it."""

    def __init__(self, log):
        self.log = log
        log.touch()

    def __call__(self):
        """Return the counts since the last call."""
        counts = Counter(self.log.read_text().split())
        self.log.write_text("")
        return counts


@pytest.fixture
def reads(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(RECORD_READS.format(log=str(tmp_path / "log")))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    return Reads(tmp_path / "log")


@pytest.fixture
def project():
    return Path(__file__).parents[1]


@pytest.fixture
def example(repo, project):
    """A copy of the example project."""
    skipped = shutil.ignore_patterns(".pytest_cache", "__pycache__")
    shutil.copytree(project / "example_project", repo.path, dirs_exist_ok=True, ignore=skipped)
    return repo

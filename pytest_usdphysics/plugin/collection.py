"""The hooks that decide which files are collected."""

from __future__ import annotations

import contextlib
import gc
import os
from collections.abc import Generator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from ..checking.targets import is_environment
from ..files import relative
from ..scanning.layout import Owners
from ..text import printable, some
from .run import PytestRun

if TYPE_CHECKING:
    from .items import UsdFile

_OBJECTS_BETWEEN_COLLECTIONS = 1_000_000
# By default pytest passes over these, but exporters do write assets to them.
_OUTPUT_FOLDERS = ("build", "dist")
_DEFAULT_NORECURSEDIRS = "*.egg .* _darcs build CVS dist node_modules venv {arch}"
_HINT = (
    "A Python file could not be imported. To check the assets without importing any, add "
    "--usdphysics-only"
)


class Collection:
    def __init__(self, run: PytestRun) -> None:
        self._run = run
        self._nodes: set[pytest.Collector] = set()
        self._files: set[str] = set()  # those that the command line takes in
        self._owners = Owners(run.layout, self._files, lambda path: run.checker.parts_of(path))
        self._parts_of: dict[str, set[str]] = {}
        self._look_ahead = _LookAhead(run)
        self._output_folders: set[str] = set()
        self._garbage = _Garbage(run.config)

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> UsdFile | None:
        """pytest calls this for the siblings of a named file too, so nothing is read here."""
        if not self._run.layout.is_usd(path := str(file_path)):
            return None
        if not self._nodes:
            self._garbage.stop_seeking()
        from .items import UsdFile

        if self._run.targets.takes_in(path):
            self._files.add(path)
        parts = self._parts_of.setdefault(path, set())
        node = UsdFile.from_parent(
            parent, path=file_path, run=self._run, is_asset=self._is_asset, parts=parts
        )
        self._nodes.add(node)
        return node

    @pytest.hookimpl(tryfirst=True, specname="pytest_make_collect_report")
    def pytest_collect_despite_lf(self, collector: pytest.Collector) -> pytest.CollectReport | None:
        """--lf skips a file whose id is no existing path, and would exit 0 while it fails."""
        is_at_risk = collector in self._nodes and collector.nodeid in self._run.files_to_rerun
        if is_at_risk and not (collector.config.rootpath / collector.nodeid).exists():
            return pytest.CollectReport(collector.nodeid, "passed", None, [*collector.collect()])
        return None

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        """pytest passes over dangling links and pipes, on which a simulator would fail."""
        report = yield
        if isinstance(collector, pytest.Directory) and report.passed:
            for entry in _entries_but_files(collector.path):
                if os.path.isdir(entry) and entry.name in _OUTPUT_FOLDERS:
                    self._output_folders.add(entry.path)
                elif not os.path.isdir(entry) and self._run.layout.is_usd(entry.path):
                    path, ignores = Path(entry), collector.ihook.pytest_ignore_collect
                    if not ignores(collection_path=path, config=collector.config):
                        report.result += filter(None, [self.pytest_collect_file(path, collector)])
        return report

    def pytest_collection_modifyitems(self, config: pytest.Config) -> None:
        """Name the folders whose assets pytest has left out, though the user never asked it to."""
        run, targets = self._run, self._run.targets
        # A project without assets is not made to search its build folders in every run.
        if not self._files or config.getini("norecursedirs") != _DEFAULT_NORECURSEDIRS.split():
            return
        left_out = [
            printable(relative(folder, run.root))
            for folder in sorted(self._output_folders)
            if targets.would_check(folder) and not is_environment(folder)
            if not any(f"{named}{os.sep}".startswith(folder + os.sep) for named in targets.paths)
            if any(map(run.layout.is_usd, targets.files_below(folder)))
        ]
        if left_out:
            run.findings["left_out"] = (
                f"Not checked: the USD files in {some(left_out, 3)}, since pytest passes over "
                "folders called build or dist. To check them, name the folder on the command "
                "line, or set norecursedirs = .* in pytest.ini."
            )

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        """Only now is it known which tests run, so the engines can work ahead on those."""
        option, has_slow_work = session.config.option, False
        stops_here = session.testsfailed and not option.continue_on_collection_errors
        if self._nodes and not (self._run.is_dry or stops_here):
            from .items import start_slow_work

            has_slow_work = start_slow_work(session.items)
        if not self._nodes.issuperset(item.parent for item in session.items):
            self._garbage.seek_again()  # Python tests run as they would without us
        if has_slow_work:
            self._run.checker.pool.processes.stop_idle()
        else:
            self._run.stop_checker()
        return (yield)

    def pytest_unconfigure(self) -> None:
        self._garbage.skip_last_searches()

    def _is_asset(self, path: str) -> bool:
        """Tell whether a file gets tests here, rather than in another shard or by its owner."""
        run = self._run
        if not run.is_in_shard(path):
            run.left_files_to_other_shards = True
            return False
        run.checker.scanner.before_waiting = self._look_ahead
        owner = not run.targets.names(path) and self._owners.owner_of(path)
        if owner:
            self._parts_of.setdefault(owner, set()).add(path)
        return not owner


class _Garbage:
    """Facts and tests are many objects and no garbage. Seeking it takes a tenth of a run."""

    def __init__(self, config: pytest.Config) -> None:
        self._usual_thresholds = gc.get_threshold()
        self._last_steps = contextlib.ExitStack()
        config.add_cleanup(self._last_steps.close)  # added this early, it runs after pytest's own

    def stop_seeking(self) -> None:
        self._usual_thresholds = gc.get_threshold()
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)

    def seek_again(self) -> None:
        if self._is_stopped():
            gc.set_threshold(*self._usual_thresholds)

    def skip_last_searches(self) -> None:
        """pytest searches all objects as it ends, for the errors that Python tests left behind.

        Python's own last search must stay: it closes the files that other plugins left open.
        """
        if self._is_stopped():
            gc.freeze()
            self._last_steps.callback(gc.unfreeze)
            self.seek_again()

    def _is_stopped(self) -> bool:
        """A conftest may have set thresholds of its own since, and those stay."""
        return gc.get_threshold()[0] == _OBJECTS_BETWEEN_COLLECTIONS


def _entries_but_files(folder: Path) -> list[os.DirEntry[str]]:
    # A folder may be gone by now, such as one in which another xdist worker made the cache.
    with contextlib.suppress(FileNotFoundError), os.scandir(folder) as entries:
        others = [entry for entry in entries if not entry.is_file(follow_symlinks=False)]
        return sorted((entry for entry in others if not os.path.isfile(entry)), key=os.fspath)
    return []


class _LookAhead:
    """Starts on files before pytest asks for each, so that the readers are never idle.

    A wrong guess costs only time: pytest alone decides what is checked.
    """

    def __init__(self, run: PytestRun) -> None:
        self._run = run
        self._waiting = run.targets.paths  # the files and folders not looked at yet

    def __call__(self) -> None:
        waiting, self._waiting = self._waiting, []
        for path in waiting:
            if not os.path.isdir(path):
                self._start(path)
            elif self._enters_now(path):
                for file in self._run.targets.files_below(path, self._enters_now):
                    self._start(file)

    def _enters_now(self, folder: str) -> bool:
        """The settings of a folder's assets are known only once its conftest is loaded."""
        if not (has_settings := self._run.conftests.are_loaded_in(folder)):
            self._waiting.append(folder)
        return has_settings

    def _start(self, path: str) -> None:
        run = self._run
        is_asset = run.targets.names(path) or not run.layout.may_be_part(path)
        if run.layout.is_usd(path) and is_asset and run.is_in_shard(path):
            # A conftest may raise. It does so again, and is reported, when its asset is checked.
            with contextlib.suppress(Exception):
                run.checker.start_reading(path)


class AssetsOnly:
    """--usdphysics-only, for repositories whose Python files can't be imported here."""

    def __init__(self, run: PytestRun) -> None:
        self._run = run

    @pytest.hookimpl(tryfirst=True)
    def pytest_collect_directory(self, path: Path, parent: pytest.Collector) -> pytest.Dir:
        """As a package, a folder would import its __init__.py before the tests in it."""
        return pytest.Dir.from_parent(parent, path=path)

    @pytest.hookimpl(wrapper=True)
    def pytest_collect_file(
        self, file_path: Path
    ) -> Generator[None, Sequence[pytest.Collector], Sequence[pytest.Collector]]:
        """Nothing is imported until a node is collected. Doctests in text files go too."""
        nodes = yield
        return nodes if self._run.layout.is_usd(str(file_path)) else []


class ImportHint:
    """Suggests --usdphysics-only."""

    def __init__(self, run: PytestRun) -> None:
        self._run = run
        self._import_failed = False

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self._import_failed |= report.failed and report.nodeid.endswith(".py")

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "setup" and report.failed and "usdphysics" in report.keywords:
            self._import_failed |= "__init__.py" in str(report.longrepr)

    def pytest_internalerror(self, excrepr: Any) -> None:
        """A script that calls sys.exit() as it is imported ends pytest itself."""
        self._import_failed |= "SystemExit" in str(excrepr)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if not self._import_failed or not self._has_assets():
            return
        terminal = session.config.pluginmanager.get_plugin("terminalreporter")
        if terminal and session.exitstatus == pytest.ExitCode.INTERNAL_ERROR:
            terminal.write_line(f"usdphysics: {_HINT}")  # there will be no summary
        else:
            self._run.closing_lines.append(_HINT)

    def _has_assets(self) -> bool:
        targets, is_usd = self._run.targets, self._run.layout.is_usd
        return any(map(is_usd, targets.paths)) or any(map(is_usd, targets.files_in_folders()))

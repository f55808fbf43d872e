"""--usdphysics-only, for repositories whose Python files can't be imported here."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from pathlib import Path
from typing import Any

import pytest

from .notes import note_of
from .run import PytestRun

_HINT = (
    "A Python file could not be imported. To check the assets without importing any, add "
    "--usdphysics-only"
)


class AssetsOnly:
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
    """Suggests the flag."""

    def __init__(self, run: PytestRun) -> None:
        self._run = run
        self._import_failed = False

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self._import_failed |= report.failed and report.nodeid.endswith(".py")

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "setup" and report.failed and note_of(report):
            self._import_failed |= "__init__.py" in str(report.longrepr)

    def pytest_internalerror(self, excrepr: Any) -> None:
        """A script that calls sys.exit() as it is imported ends pytest itself."""
        self._import_failed |= "SystemExit" in str(excrepr)

    @pytest.hookimpl(trylast=True)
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

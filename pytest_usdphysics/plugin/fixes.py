"""--usdphysics-fix: after the tests have run, mend those that failed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import pytest

from ..checking.line_finder import LineFinder
from ..fixes.fixer import Fixer
from ..fixes.plans import chosen_fixes
from ..model.checks import Check
from ..model.facts import Scan
from ..model.request import Request
from ..reports.fixes import describe_fixes
from ..text import count
from .items import UsdFile, UsdItem
from .run import PytestRun


class Fixes:
    def __init__(self, run: PytestRun) -> None:
        self._run, self._fixer = run, Fixer(run.settings.fix)
        self._may_fail: dict[str, tuple[str, Check]] = {}  # each with its asset, by node id
        self._failures: list[tuple[str, Check]] = []
        self._known_and_fixable = 0

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        if isinstance(item, UsdItem) and isinstance(item.parent, UsdFile) and item.parent.report:
            self._fixer.add(item.parent.report, self._run.root)
            if item.check.verdict == "fail":
                self._may_fail[item.nodeid] = item.asset, item.check

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """A known failure is reported as skipped, and so is left alone."""
        if report.when != "call" or report.nodeid not in self._may_fail:
            return
        asset, check = self._may_fail.pop(report.nodeid)
        if report.failed:
            self._failures.append((asset, check))
        elif chosen_fixes(check, self._run.settings.fix):
            self._known_and_fixable += 1

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if session.exitstatus == pytest.ExitCode.TESTS_FAILED:  # so not after an interruption
            mended = self._fixer.mend(self._failures, self._run.checker.run, self._scan_files)
            self._run.closing_lines += describe_fixes(*mended, LineFinder(self._run.root))
        if self._known_and_fixable:
            self._run.closing_lines.append(
                f"{count(self._known_and_fixable, 'known failure')} left alone. To fix one, "
                "first delete its line from the known failures."
            )

    def _scan_files(self, paths: Sequence[str]) -> Iterator[Scan]:
        scanner = self._run.checker.scanner
        for path in paths:
            scanner.start(path, Request())
        return (scanner.scan(path, Request()) for path in paths)

"""--usdphysics-fix: after the tests have run, mend those that failed."""

import functools

import pytest

from ..fixes.fixer import Fixer
from ..model.checks import Check
from ..reports.messages import describe_fixes
from ..text import count
from ..usda import LineFinder
from .items import UsdFile, UsdItem
from .run import PytestRun


class Fixes:
    def __init__(self, run: PytestRun) -> None:
        self._run = run
        self._items: dict[str, UsdItem] = {}  # by node id
        self._failures: list[tuple[str, Check]] = []
        self._known_and_fixable = 0

    @functools.cached_property
    def _fixer(self) -> Fixer:
        return Fixer(self._run.settings.fix, self._run.checker)

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        if isinstance(item, UsdItem) and isinstance(item.parent, UsdFile) and item.parent.report:
            self._fixer.add(item.parent.report)
            self._items[item.nodeid] = item

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """A known failure is reported as skipped, and so is left alone."""
        item = self._items.pop(report.nodeid, None) if report.when == "call" else None
        if not item or item.check.verdict != "fail":  # a simulated test has its check only now
            return
        if report.failed:
            self._failures.append((item.asset, item.check))
        elif self._fixer.can_mend(item.check):
            self._known_and_fixable += 1

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if session.exitstatus == pytest.ExitCode.TESTS_FAILED:  # so not after an interruption
            self._fixer.checker = self._run.checker  # that of the collection may have been closed
            mended = self._fixer.mend(self._failures)
            self._run.closing_lines += describe_fixes(mended, LineFinder(self._run.root))
        if self._known_and_fixable:
            self._run.closing_lines.append(
                f"{count(self._known_and_fixable, 'known failure')} left alone. To fix one, "
                "first delete its line from the known failures."
            )

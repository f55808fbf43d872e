"""Gathering what the summaries need. Under xdist, the main process sees nothing but reports."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Generator
from typing import TypedDict

import pytest

from ..text import printable
from .run import Run


class Note(TypedDict, total=False):
    """What a test tells the summaries. Plain values only, which xdist can carry on a report."""

    asset: str  # as test ids give it
    test: str
    details: list[str]  # further headlines of a failure
    changed_snapshot: bool  # given by every snapshot test
    record: bytes  # the file's FileRecord, with the first of its tests
    entry: tuple[str, str, bool]  # for the known failures: asset, name, and whether it fails


NOTE_MAKER = pytest.StashKey[Callable[[], Note]]()
_ATTRIBUTE = "usdphysics"


class Results:
    def __init__(self, run: Run) -> None:
        self._run = run
        self.notes: dict[str, Note] = {}  # by test id
        self.outcomes: Counter[str] = Counter()
        self.headlines: dict[str, str] = {}  # of the failures, by test id
        self.known_reasons: dict[str, str] = {}  # of the known failures, by test id

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if call.when == "call" or (call.when == "setup" and not report.passed):
            attach_note(item, report)
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if note := getattr(report, _ATTRIBUTE, None):
            self.notes[report.nodeid] = note
        if (report.when == "call" or not report.passed) and report.nodeid in self.notes:
            is_known = hasattr(report, "wasxfail") and report.skipped
            self.outcomes["known to fail" if is_known else report.outcome] += 1
            if is_known:
                self.known_reasons[report.nodeid] = report.wasxfail.removeprefix("known failure: ")
            if report.failed and self._run.options.summary:
                crash = getattr(report.longrepr, "reprcrash", None)
                said = crash.message if crash else str(report.longrepr)
                self.headlines[report.nodeid] = printable(said.partition("\n")[0])


def attach_note(item: pytest.Item, report: pytest.TestReport) -> None:
    if NOTE_MAKER in item.stash:
        setattr(report, _ATTRIBUTE, item.stash[NOTE_MAKER]())


def is_ours(report: pytest.TestReport) -> bool:
    return hasattr(report, _ATTRIBUTE)

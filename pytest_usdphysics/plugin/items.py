"""Which checks become tests, and pytest's nodes: a File for each asset, an Item for each test."""

from __future__ import annotations

import functools
import os
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import pytest

from .. import UsdPhysicsWarning
from ..checking import pipeline
from ..files import absolute, outer_file, relative
from ..model.checks import AssetReport, Check, FileChange, Later, Locator, SelectionReport
from ..model.codec import encode
from ..model.edits import names_on_offer
from ..model.settings import ROWS
from ..reports.messages import failure_message, location_of, waiver_warning
from ..reports.summary import AssetSummary
from ..rules.load import waivers_of
from ..text import as_list, printable, shell_word
from .conftests import BadSetting
from .pytest_internals import count_as_last_failed
from .run import PytestRun, id_text, label_of
from .summary import FINISH_REPORT, Note

if TYPE_CHECKING:
    from ..checking.known import KnownFailures


class PlannedTest(NamedTuple):
    name: str
    check: Check
    known_reason: str | None = None  # given if it is expected to fail
    # For an update of the known failures: its name there, and whether it is to be listed.
    entry: tuple[str, bool] | None = None
    later: Later | None = None  # given if `check` only stands in until this work is finished


def plan_tests(report: AssetReport, known: KnownFailures | None) -> list[PlannedTest]:
    def is_listed(check: Check) -> bool:
        return bool(known and known.entry_of(report.asset, check.id.name))

    checks = report.checks
    if report.settings.failures_only:
        checks = [check for each in report.selections for check in _without_passes(each, is_listed)]
    tests = [plan_test(report.asset, check, known) for check in checks]
    for later in report.later:
        stand_ins = (Check(each, "skip", reason="not run", undecided=True) for each in later.ids)
        tests += [PlannedTest(check.id.name, check, later=later) for check in stand_ins]
    gone = known.vanished(report) if known else ()
    return [*tests, *(PlannedTest(name, check, entry=(name, False)) for name, check in gone)]


def plan_test(asset: str, check: Check, known: KnownFailures | None) -> PlannedTest:
    name, fails = check.id.name, check.verdict == "fail"
    if not known or not known.can_list(check):
        return PlannedTest(name, check)
    said = check.causes[0].headline if fails else check.reason
    known_reason, stale = known.expectation(asset, name, check.verdict, said)
    if stale:
        check = check._replace(verdict="fail", causes=[stale])
    return PlannedTest(name, check, known_reason, entry=(name, fails))


def _without_passes(selection: SelectionReport, is_listed: Callable[[Check], bool]) -> list[Check]:
    """`load` takes over the warnings of the checks that get no test, and counts them."""
    kept: list[Check] = []
    load, warnings = selection.load, list(selection.load.warnings)
    for check in selection.checks_to_test:
        if check.verdict != "pass" or isinstance(check.detail, FileChange) or is_listed(check):
            kept.append(check)
        else:
            warnings += check.warnings
    passed = str(len(selection.checks_to_test) - len(kept))
    properties = {**load.properties, "passed_checks": passed}
    return [load._replace(warnings=warnings, properties=properties), *kept]


class CheckFailed(Exception):
    """A check's verdict, as opposed to a bug of ours."""


class UsdFile(pytest.File):
    def __init__(
        self,
        *,
        path: Path,
        run: PytestRun,
        is_asset: Callable[[str], bool],
        parts: Sized,
        **more: Any,
    ) -> None:
        """`parts` is going to hold the part layers that are checked through this asset."""
        self._run, self._is_asset, self._parts = run, is_asset, parts
        self._summary: AssetSummary | None = None
        self._tests: Sequence[PlannedTest] = ()
        self.report: AssetReport | None = None  # kept only for fixes, and for slow work
        label = label_of(relative(path, run.root))
        super().__init__(path=path, name=label.rpartition("/")[2], nodeid=label, **more)  # type: ignore[arg-type]

    def collect(self) -> list[UsdItem]:
        run, path = self._run, str(self.path)
        try:
            if not self._is_asset(path):
                return []
            settings = run.conftests.with_joint_types(path)
        except BadSetting as error:
            run.refuse(error)
            return []
        report = run.checker.begin(path, settings)
        self._tests = plan_tests(report, run.known)
        self._sum_up(report)
        return [
            (SlowItem if test.later else UsdItem).make(self, test, report.asset, run)
            for test in self._tests
        ]

    def finished(self, test_name: str, slow_work: Sequence[Later]) -> PlannedTest:
        """Wait for this slow work, and return what has become of one of its tests."""
        assert self.report
        if any(later in slow_work for later in self.report.later):
            report = pipeline.finish(self.report, slow_work, self._run.checker.run)
            checks = {check.id: check for check in report.checks}
            self._tests = [
                plan_test(report.asset, checks[test.check.id], self._run.known)
                if test.later in slow_work
                else test
                for test in self._tests
            ]
            self._sum_up(report)
        return next(test for test in self._tests if test.name == test_name)

    def add_summary(self, note: Note) -> None:
        """Send the summary with the first test that runs, and again when slow work has ended."""
        if summary := self._summary:
            note["summary"] = encode(summary._replace(parts=len(self._parts))).decode()
            note["finished"] = sum(not test.later for test in self._tests)
            self._summary = None

    def _sum_up(self, report: AssetReport) -> None:
        is_needed = self.report or report.later or self._run.settings.fix
        self.report, tests = report if is_needed else None, self._tests
        known = {test.name for test in tests if test.known_reason is not None}
        untested = max(0, len(report.checks) - sum(not test.later for test in tests))
        summary = self._run.summariser.summarise(report, known)
        self._summary = summary._replace(tests=len(tests), untested_passes=untested)


class UsdItem(pytest.Item):
    test: PlannedTest
    check: Check
    asset: str
    locator: Locator
    _run: PytestRun
    _message = ""
    _changed_file = False

    @classmethod
    def make(
        cls, parent: pytest.Collector, test: PlannedTest, asset: str, run: PytestRun
    ) -> UsdItem:
        # Without an id of its own, pytest 9.2 drops an item with brackets from --lf, and exits 0.
        name = id_text(test.name)
        item = cls.from_parent(parent, name=name, nodeid=f"{parent.nodeid}::{name}")
        item.asset, item.locator, item._run = asset, run.checker.run.locator, run
        item.stash[FINISH_REPORT] = item._finish_report
        item.add_marker(run.marker)
        item._become(test)
        # An edit may have broken the file, or renamed the prim of a failed test. --lf would then
        # find that test gone or skipped, leave out the new failure, and exit 0.
        is_failure = test.check.verdict == "fail" and test.known_reason is None
        if is_failure and parent.nodeid.partition("::")[0] in run.files_to_rerun:
            count_as_last_failed(item)
        return item

    def _become(self, test: PlannedTest) -> None:
        self.test, self.check, check = test, test.check, test.check
        properties = {"asset": self.asset, "rule": check.id.rule, **check.properties}
        if check.id.selection:
            properties["variant"] = check.id.tag
        named = ((key, printable(value)) for key, value in properties.items())
        self.user_properties += [each for each in named if each not in self.user_properties]
        if check.verdict == "skip" and not test.later:
            self.add_marker(pytest.mark.skip(reason=printable(check.reason)))
        elif test.known_reason is not None:
            reason = printable(f"known failure: {test.known_reason}")
            self.add_marker(pytest.mark.xfail(reason=reason, strict=True, raises=CheckFailed))

    def runtest(self) -> None:
        if isinstance(self.check.detail, FileChange):
            from ..snapshots.files import make_change

            try:
                make_change(self.check.detail)
            except OSError as error:
                raise CheckFailed(printable(f"The file can't be written: {error}")) from None
            self._changed_file = True
        try:
            for text in self.check.warnings:
                self._warn(text)
            if waived := waivers_of(self.check).waived:
                # The closing summary tells of waivers, but the user's filters may make this raise.
                with warnings.catch_warnings(record=True):
                    self._warn(waiver_warning(waived))
        finally:
            if self.check.verdict == "fail":  # outranks a warning that was made an error
                self._message = failure_message(self.check, self.locator)
                raise CheckFailed(self._message + _fix_commands(self._run, self.asset, self.check))

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        # A plain string is sixty times faster than a traceback, and survives in annotations.
        if isinstance(excinfo.value, CheckFailed):
            return str(excinfo.value)
        if isinstance(excinfo.value, UsdPhysicsWarning):
            return f"UsdPhysicsWarning: {excinfo.value}"
        return super().repr_failure(excinfo, style)

    @functools.cached_property
    def location(self) -> tuple[str, int, str]:
        """pytest would work this out from reportinfo(), with slow path arithmetic for each test."""
        file, line = location_of(self.check, self.locator) or (self.asset, 0)
        on_disk = outer_file(file)
        # Lines count from 0 here, and None would crash pytest on a skip.
        index = line - 1 if line and on_disk == file else 0
        title = f"{self.name} in {label_of(self.asset)}"
        return printable(on_disk).replace("/", os.sep), index, title

    def reportinfo(self) -> tuple[str, int, str]:
        file, index, title = self.location
        return os.path.join(self.config.rootpath, file), index, title

    def _warn(self, text: str) -> None:
        # Line 0, or the warnings summary would print a line of the asset as it is.
        warning = UsdPhysicsWarning(printable(text))
        warnings.warn_explicit(warning, UsdPhysicsWarning, label_of(self.asset), 0)

    def _finish_report(self, report: pytest.TestReport) -> Note:
        note, settings = Note(asset=self.asset, test=self.name), self._run.settings
        if self._message and (settings.summary or settings.html):
            from ..reports.faults import failure_of

            note["failure"] = failure_of(self.asset, self.check, self.locator, self._message)
        if self._changed_file:
            note["changed_file"] = True
        if self.test.entry:
            note["entry"] = self.test.entry
        if isinstance(self.parent, UsdFile):
            self.parent.add_summary(note)
        return note


class SlowItem(UsdItem):
    """A test whose verdict is worked out only when it runs, as in an engine."""

    parent: UsdFile
    also_finishes: Sequence[Later] = ()
    _seconds: float | None = None

    def runtest(self) -> None:
        if later := self.test.later:  # not so if a plugin runs it again
            self._become(self.parent.finished(self.test.name, [later, *self.also_finishes]))
            self._run.progress.clear()
            self._seconds = later.seconds().get(self.check.id)
            vars(self).pop("location", None)  # a failure has a line now
        if self.check.verdict == "skip":
            pytest.skip(printable(self.check.reason))
        super().runtest()

    def _finish_report(self, report: pytest.TestReport) -> Note:
        """Give it the time that the work took, and a skip its asset's name."""
        if self._seconds is not None:
            report.duration = self._seconds
        if isinstance(report.longrepr, tuple):
            file, index, _ = self.reportinfo()
            report.longrepr = file, index + 1, report.longrepr[2]
        return super()._finish_report(report)


def start_slow_work(items: Iterable[pytest.Item]) -> bool:
    """Start on what these tests are going to wait for. Tell whether any has such work."""
    slow_items = [item for item in items if isinstance(item, SlowItem)]
    by_asset: dict[UsdFile, list[SlowItem]] = {}
    for item in slow_items:
        # A conftest may have marked it. If it runs all the same, it starts its work itself.
        if not any(marker.name in ("skip", "skipif") for marker in item.iter_markers()):
            by_asset.setdefault(item.parent, []).append(item)
    for tests in by_asset.values():
        # Under xdist an asset's tests run in several processes, and one must sum it all up.
        tests[-1].also_finishes = [item.test.later for item in tests if item.test.later]
        pipeline.start(tests[-1].also_finishes)
    return bool(slow_items)


def _fix_commands(run: PytestRun, asset: str, check: Check) -> str:
    """Return a paragraph for the end of a failure's message, or ""."""
    path = relative(absolute(asset, run.root), str(run.config.invocation_params.dir))
    if not path.isprintable() or re.search(r"\[|::", path):  # pytest can't take those
        return ""
    if path.startswith(("-", "@")):  # pytest would take it for a flag, or for a file of arguments
        path = f"./{path}"
    words = ["pytest", f"{path}::{check.id.name}", *_same_flags(run)]
    command = printable(" ".join(map(shell_word, words)))
    # One command for each fix. It also names a fix for each fault that this one doesn't mend.
    lines: dict[frozenset[str], str] = {}
    for fix in (fix for cause in check.causes for fix in cause.fixes if not fix.obstacle):
        others = [cause for cause in check.causes if all(f.name != fix.name for f in cause.fixes)]
        names = [fix.name, *names_on_offer(others)]
        lines.setdefault(frozenset(names), f"\n    {command} --usdphysics-fix={','.join(names)}")
    return f"\n\n  To apply a fix to just this test:{''.join(lines.values())}" if lines else ""


def _same_flags(run: PytestRun) -> Iterator[str]:
    """Yield those of this run's flags that decide whether the test exists and fails."""
    option = run.config.option
    for key, given in run.conftests.flags.items():
        if ROWS[key].scope != "run" or key == "files":
            yield from (f"{given.origin}={value}" for value in as_list(given.value))
    for override in option.override_ini or ():
        if override.startswith("usdphysics_"):
            yield from ("-o", override)
    yield from ("-c", str(option.inifilename)) if option.inifilename else ()
    yield from [f"--rootdir={option.rootdir}"] if option.rootdir else ()
    yield from ["--noconftest"] if option.noconftest else ()
    yield from ["--usdphysics-only"] if option.usdphysics_only else ()
    yield from ["-n0"] if run.is_xdist_worker or getattr(option, "dist", "no") != "no" else ()

"""The pytest nodes: a File for each asset, and an Item for each check."""

from __future__ import annotations

import functools
import os
import warnings
from collections.abc import Callable, Sized
from pathlib import Path
from typing import Any

import pytest

from .. import UsdPhysicsWarning
from ..checking.checker import without_garbage_collection
from ..checking.planning import PlannedTest, plan_tests
from ..files import outer_file, relative
from ..model.checks import Check, FileChange, Locator
from ..model.codec import encode
from ..model.report import AssetReport
from ..reports.messages import failure_message, location_of, waiver_warning
from ..reports.summary import AssetSummary
from ..rules.load import waivers_of
from ..text import printable
from .conftests import BadSetting
from .notes import NOTE_MAKER, Note, id_text, label_of
from .run import PytestRun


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
        self.report: AssetReport | None = None  # kept only if fixes are asked for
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
        with without_garbage_collection():
            report = run.checker.check(path, settings)
            tests = plan_tests(report, run.known, run.named_tests)
            self.report = report if run.settings.fix else None
            known = {test.name for test in tests if test.known_reason is not None}
            untested = max(0, len(report.checks) - len(tests))
            summary = run.summariser.summarise(report, known)
            self._summary = summary._replace(tests=len(tests), untested_passes=untested)
            return [UsdItem.make(self, test, report.asset, run) for test in tests]

    def take_summary(self) -> AssetSummary | None:
        """Hand the summary to the first test that runs. Once for each process is enough."""
        summary, self._summary = self._summary, None
        return summary and summary._replace(parts=len(self._parts))


class UsdItem(pytest.Item):
    check: Check
    asset: str
    locator: Locator
    _run: PytestRun
    _entry: tuple[str, bool] | None
    _message = ""
    _changed_file = False

    @classmethod
    def make(
        cls, parent: pytest.Collector, test: PlannedTest, asset: str, run: PytestRun
    ) -> UsdItem:
        # Without an id of its own, pytest 9.2 drops an item with brackets from --lf, and exits 0.
        name, check = id_text(test.name), test.check
        item = cls.from_parent(parent, name=name, nodeid=f"{parent.nodeid}::{name}")
        item.check, item.asset, item.locator, item._run = check, asset, run.checker.run.locator, run
        item._entry, item.stash[NOTE_MAKER] = test.entry, item._note
        item.add_marker(_marker())
        properties = {"asset": asset, "rule": check.id.rule, **check.properties}
        if check.id.selection:
            properties["variant"] = check.id.tag
        item.user_properties += [(key, printable(value)) for key, value in properties.items()]
        if check.verdict == "skip":
            item.add_marker(pytest.mark.skip(reason=printable(check.reason)))
        elif test.known_reason is not None:
            reason = printable(f"known failure: {test.known_reason}")
            item.add_marker(pytest.mark.xfail(reason=reason, strict=True, raises=CheckFailed))
        return item

    def runtest(self) -> None:
        if isinstance(self.check.detail, FileChange):
            from ..checking.stored_files import make_change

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
                from .fix_commands import fix_commands

                self._message = failure_message(self.check, self.locator)
                raise CheckFailed(self._message + fix_commands(self._run, self.asset, self.check))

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

    def _note(self) -> Note:
        note, settings = Note(asset=self.asset, test=self.name), self._run.settings
        if self._message and (settings.summary or settings.html):
            from ..reports.faults import failure_of

            note["failure"] = failure_of(self.asset, self.check, self.locator, self._message)
        if self._changed_file:
            note["changed_file"] = True
        if self._entry:
            note["entry"] = self._entry
        if isinstance(self.parent, UsdFile) and (summary := self.parent.take_summary()):
            note["summary"] = encode(summary).decode()
        return note


@functools.cache
def _marker() -> pytest.MarkDecorator:
    return pytest.mark.usdphysics

"""The pytest nodes: a File for each asset, and an Item for each check."""

from __future__ import annotations

import contextlib
import functools
import gc
import os
import sys
import warnings
from collections.abc import Container, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from .. import UsdPhysicsWarning
from ..checking.failures_only import drop_passes
from ..checking.known import PlannedTest, apply_known, is_listable
from ..checking.known_file import key_of
from ..checking.rule_loader import module_of
from ..checking.selections import checks_to_test, judge_scan
from ..files import outer_file, relative
from ..model.checks import Check
from ..model.codec import encode
from ..model.report import SelectionReport
from ..model.settings import Settings
from ..reports.coverage import FileRecord, record_of
from ..reports.messages import failure_message, location_of
from ..reports.tree import Row, rows_of
from ..text import printable
from .fix_commands import fix_commands
from .policies import BadSetting
from .results import NOTE_MAKER, Note
from .run import Run

if TYPE_CHECKING:
    from ..snapshots.comparison import AssetSnapshot
    from .collection import Collection


_MOST_DETAILS = 25


class CheckFailed(Exception):
    """A check's verdict, as opposed to a bug of ours."""


class UsdFile(pytest.File):
    def __init__(self, *, collection: Collection, path: Path, **arguments: Any) -> None:
        self._collection, self._run = collection, collection.run
        self._asset = relative(path, self._run.root)
        self._record: FileRecord | None = None
        self.snapshot_to_update: AssetSnapshot | None = None
        self.layers: Sequence[str] = ()  # all that the asset composes
        label = label_of(self._asset)
        name = label.rpartition("/")[2]
        super().__init__(path=path, name=name, nodeid=label, **arguments)  # type: ignore[arg-type]

    def collect(self) -> list[UsdItem]:
        try:
            with _without_garbage_collection():
                tests = self._plan() if self._collection.claim(str(self.path)) else []
        except BadSetting as error:
            self._run.refusal.note(str(error))
            return []
        return [
            UsdItem.make(self, _id_text(test.check.id.name), test, self._asset, self._run)
            for test in tests
        ]

    def take_record(self) -> FileRecord | None:
        """Hand the record to the first test that runs. Once for each process is enough."""
        record, self._record = self._record, None
        parts = self._collection.parts_of.get(str(self.path), ())
        return record and record._replace(parts=len(parts))

    def _plan(self) -> list[PlannedTest]:
        run, options, path = self._run, self._run.options, str(self.path)
        policy, scan = run.policies.of(path), run.scans.scan(path)
        known, self.layers = run.known.get(self._asset, {}), scan.layers
        judgements = judge_scan(scan, self._asset, policy, run.scans.locator)
        if "snapshot" in policy.rules:
            judgements = self._with_snapshot(judgements, policy)
        checks = all_checks = checks_to_test(judgements)
        if options.failures_only:
            keep = {*known, "snapshot"} if options.update_snapshots else known
            checks = checks_to_test([drop_passes(each, keep) for each in judgements])
        tests = apply_known(checks, known, policy, updating=options.update_known)
        self._record = record_of(scan, judgements, policy)._replace(
            tests=len(tests),
            untested_passes=len(all_checks) - len(checks),
            trees=self._trees(judgements, policy),
            broken_structures=[j.load.id.tag for j in judgements if _is_worth_a_diagram(j, known)],
        )
        return tests

    def _with_snapshot(
        self, judgements: list[SelectionReport], policy: Settings
    ) -> list[SelectionReport]:
        from ..snapshots.comparison import AssetSnapshot, with_snapshot

        updating = self._run.options.update_snapshots
        snapshot = AssetSnapshot(str(self.path), self._asset, judgements, policy)
        self.snapshot_to_update = snapshot if updating else None
        return with_snapshot(judgements, snapshot.check(updating=updating))

    def _trees(
        self, judgements: Sequence[SelectionReport], policy: Settings
    ) -> dict[str, list[Row]]:
        options, trees = self._run.options, {}
        for judgement in judgements if options.tree or options.summary else ():
            fails = any(check.verdict == "fail" for check in judgement.checks_to_test)
            is_authored = not judgement.stage.choices
            if judgement.stage.bodies and (fails or (options.tree and is_authored)):
                trees[judgement.load.id.tag] = rows_of(judgement, policy.joint_types)
        return trees


class UsdItem(pytest.Item):
    check: Check
    asset: str
    _run: Run
    _changed_snapshot = False

    @classmethod
    def make(
        cls, parent: pytest.Collector, name: str, test: PlannedTest, asset: str, run: Run
    ) -> UsdItem:
        # Without an id of its own, pytest 9.2 drops an item with brackets from --lf, and exits 0.
        item = cls.from_parent(parent, name=name, nodeid=f"{parent.nodeid}::{name}")
        check = test.check
        item.check, item.asset, item._run = check, asset, run
        item.stash[NOTE_MAKER] = item._note
        item.add_marker(_marker())
        properties = {"asset": asset, "rule": check.id.rule, **check.properties}
        if check.id.selection:
            properties["variant"] = check.id.tag
        item.user_properties += [(key, printable(value)) for key, value in properties.items()]
        if check.verdict == "skip":
            item.add_marker(pytest.mark.skip(reason=printable(check.reason)))
        elif test.known_reason:
            reason = printable(test.known_reason)
            item.add_marker(pytest.mark.xfail(reason=reason, strict=True, raises=CheckFailed))
        return item

    def runtest(self) -> None:
        if self.check.id.rule == "snapshot" and self.check.verdict == "pass":
            self._update_snapshot()
        try:
            for text in self.check.warnings:
                # Line 0, or the warnings summary would print a line of the asset as it is.
                warning = UsdPhysicsWarning(printable(text))
                warnings.warn_explicit(warning, UsdPhysicsWarning, label_of(self.asset), 0)
        finally:
            if self.check.verdict == "fail":  # outranks a warning that was made an error
                raise CheckFailed(self._message())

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
        file, line = location_of(self.check, self._run.scans.locator) or (self.asset, 0)
        on_disk = outer_file(file)
        # Lines count from 0 here, and None would crash pytest on a skip.
        index = line - 1 if line and on_disk == file else 0
        title = f"{self.name} in {label_of(self.asset)}"
        return printable(on_disk).replace("/", os.sep), index, title

    def reportinfo(self) -> tuple[str, int, str]:
        file, index, title = self.location
        return os.path.join(self.config.rootpath, file), index, title

    def _update_snapshot(self) -> None:
        if isinstance(self.parent, UsdFile) and self.parent.snapshot_to_update:
            try:
                self._changed_snapshot = self.parent.snapshot_to_update.update()
            except OSError as error:
                raise CheckFailed(printable(f"The snapshot can't be written: {error}")) from None

    def _message(self) -> str:
        message = failure_message(self.check, self._run.scans.locator)
        if commands := fix_commands(self._run, self.asset, self.check):
            lines = ["To apply a fix to just this test:", *(f"  {line}" for line in commands)]
            message += "\n" + "".join(f"\n  {printable(line)}" for line in lines)
        return message

    def _note(self) -> Note:
        note = Note(asset=label_of(self.asset), test=self.name)
        if self.check.id.rule == "snapshot":
            note["changed_snapshot"] = self._changed_snapshot
            note["details"] = [cause.headline for cause in self.check.causes[1:_MOST_DETAILS]]
        if isinstance(self.parent, UsdFile):
            if record := self.parent.take_record():
                note["record"] = encode(record)
            if self._run.options.update_known and is_listable(self.check):
                note["entry"] = (
                    *key_of(self.asset, self.check.id.name),
                    self.check.verdict == "fail",
                )
        return note


@contextlib.contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """A large stage has many facts and no garbage. Looking for some took a tenth of its rerun."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _is_worth_a_diagram(judgement: SelectionReport, known: Container[str]) -> bool:
    failures = (check.id for check in judgement.checks_to_test if check.verdict == "fail")
    return any(module_of(f.rule).RULE.is_structural and f.name not in known for f in failures)


@functools.cache
def _marker() -> pytest.MarkDecorator:
    return pytest.mark.usdphysics


@functools.lru_cache(maxsize=256)
def label_of(asset: str) -> str:
    """Return the path as test ids give it.

    pytest splits an id at "::" and at "[", and pytest-html takes a "<" in one for markup.
    """
    return _id_text(asset).replace("::", r"\x3a\x3a").replace("[", r"\x5b").replace("<", r"\x3c")


def _id_text(text: str) -> str:
    """pytest puts each test's id in an environment variable, which the locale has to allow."""
    encoding = sys.getfilesystemencoding()
    return printable(text).encode(encoding, "backslashreplace").decode(encoding)

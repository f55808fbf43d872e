"""Trying fixes in memory, and writing those that hold."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from ..files import absolute, digest_of
from ..model.checks import Check, CheckId
from ..model.edits import FIX_NAMES, Edit, Fix, FixOutcome
from ..usd.editing.draft import Draft
from ..usd.editing.edits import CannotEdit
from ..usd.loading.opening import caught_diagnostics

Tests = Mapping[CheckId, Check]


class Repository(NamedTuple):
    """What the fixer needs from its caller. Files are given from the root."""

    root: str
    # Check a file afresh, with the edits in memory. The asset's settings apply if it has none.
    check: Callable[[str, str], Sequence[Check]]  # takes the file and that asset
    affected_by: Callable[[str], Iterable[str]]  # the assets that an edit to a layer could harm
    digests: Mapping[str, str]  # of the layers to edit, from when the run read them


def chosen_fixes(check: Check, names: Sequence[str]) -> list[Fix]:
    """For each cause, take the fix that the user names first."""
    chosen = []
    for cause in check.causes:
        if named := [fix for fix in cause.fixes if fix.name in names and fix.edits]:
            chosen.append(min(named, key=lambda fix: names.index(fix.name)))
    return chosen


class Fixer:
    def __init__(self, repository: Repository, names: Sequence[str]) -> None:
        self._repository, self._names = repository, names
        self._drafts: dict[str, Draft] = {}
        self._obstacles: dict[str, str] = {}  # why a file must stay as it is
        self._tests: dict[str, Tests] = {}  # by file, with the accepted edits
        self._outcomes: list[FixOutcome] = []

    def mend(self, failures: Mapping[str, Sequence[Check]]) -> tuple[list[FixOutcome], list[str]]:
        """Mend these checks, given by asset. Also return the files that were written."""
        with caught_diagnostics():
            try:
                for asset, checks in failures.items():
                    for name in FIX_NAMES:
                        self._try(asset, [c.id for c in checks if self._last_fix(c) == name])
                return self._write()
            finally:
                for draft in self._drafts.values():
                    draft.close()

    def _last_fix(self, check: Check) -> str:
        return max((fix.name for fix in chosen_fixes(check, self._names)), key=FIX_NAMES.index)

    def _try(self, asset: str, check_ids: Sequence[CheckId]) -> None:
        """Try many fixes at once, since each trial reads the asset. If that fails, try halves."""
        plans = {each: fixes for each in check_ids if (fixes := self._plan(asset, each))}
        if not plans:
            return
        refusal = self._trial(asset, plans)
        if refusal and len(plans) > 1:
            pending = list(plans)
            self._try(asset, pending[: len(pending) // 2])
            self._try(asset, pending[len(pending) // 2 :])
        else:
            self._outcomes += [FixOutcome(asset, c.name, f, refusal) for c, f in plans.items()]

    def _plan(self, asset: str, check_id: CheckId) -> list[Fix]:
        """Return a test's fixes as the asset is by now. If there are none to try, note why."""
        tests = self._tests_of(asset, asset)
        check = tests.get(check_id)
        fixes = chosen_fixes(check, self._names) if check else []
        loads = (tests.get(CheckId("load", selection=each)) for each in ((), check_id.selection))
        if any(load and load.verdict == "fail" for load in loads):
            refusal = "its load fails, and what is missing may be the cause: mend that first"
        elif not check or check.verdict != "fail":
            refusal = ""
        elif not fixes:
            refusal = f"it now fails in another way: {check.causes[0].headline}"
        else:
            files = (edit.at.file for fix in fixes for edit in fix.edits)
            if not (refusal := next(filter(None, map(self._open, files)), "")):
                return fixes
        self._outcomes.append(FixOutcome(asset, check_id.name, fixes, refusal))
        return []

    def _open(self, file: str) -> str:
        """Return why a layer can't be edited, or "" once it has a draft."""
        if file not in self._drafts and file not in self._obstacles:
            root = self._repository.root
            digest = self._repository.digests.get(file) or digest_of(absolute(file, root))
            try:
                self._drafts[file] = Draft(file, root, digest)
            except CannotEdit as error:
                self._obstacles[file] = str(error)
        return self._obstacles.get(file, "")

    def _trial(self, asset: str, plans: Mapping[CheckId, Sequence[Fix]]) -> str:
        """Apply the fixes in memory. Keep them, or undo them and return why."""
        edits: dict[str, dict[object, Edit]] = {}
        for edit in (edit for fixes in plans.values() for fix in fixes for edit in fix.edits):
            edits.setdefault(edit.at.file, {}).setdefault(edit.target, edit)
        affected = {other for file in edits for other in self._repository.affected_by(file)}
        before = {file: self._tests_of(file, asset) for file in [asset, *sorted(affected)]}
        try:
            for file, some in edits.items():
                self._drafts[file].apply(list(some.values()))
            after = {file: self._check(file, asset) for file in before}
            refusal = _still_failing(plans, after[asset]) or _newly_failing(before, after)
        except CannotEdit as error:
            refusal = str(error)
        for file, some in edits.items():
            if refusal:
                self._drafts[file].undo_unaccepted()
            else:
                self._drafts[file].edits += some.values()
        if not refusal:
            self._tests = after  # what else was known may be out of date now
        return refusal

    def _tests_of(self, file: str, asset: str) -> Tests:
        if file not in self._tests:
            self._tests[file] = self._check(file, asset)
        return self._tests[file]

    def _check(self, file: str, asset: str) -> Tests:
        return {check.id: check for check in self._repository.check(file, asset)}

    def _write(self) -> tuple[list[FixOutcome], list[str]]:
        written, failed = [], {}
        for file, draft in sorted(self._drafts.items()):
            try:
                if draft.edits:
                    draft.write()
                    written.append(file)
            except CannotEdit as error:
                failed[file] = str(error)
        outcomes = []
        for outcome in self._outcomes:
            # A test without fixes of its own may have rested on any of the edits.
            files = [edit.at.file for fix in outcome.fixes for edit in fix.edits] or failed
            refusal = outcome.refusal or next(filter(None, map(failed.get, files)), "")
            outcomes.append(outcome._replace(refusal=refusal))
        return outcomes, written


def _still_failing(check_ids: Iterable[CheckId], after: Tests) -> str:
    for check in filter(None, map(after.get, check_ids)):
        if check.verdict == "fail" or (check.verdict == "skip" and check.undecided):
            why = check.causes[0].headline if check.causes else check.reason
            return f"its test would still not pass: {why}"
    return ""


def _newly_failing(before: Mapping[str, Tests], after: Mapping[str, Tests]) -> str:
    for file, tests in after.items():
        for check in tests.values():
            was = before[file].get(check.id)
            if check.verdict == "fail" and not (was and was.verdict == "fail"):
                return f"{file}::{check.id.name} would then fail: {check.causes[0].headline}"
    return ""

"""Known failures: which tests are expected to fail, and which entries have gone stale."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ..files import absolute
from ..model.checks import Cause, Check, CheckId, Verdict
from ..model.report import AssetReport
from ..text import count, printable
from . import known_file, rule_loader
from .known_file import Entry
from .pipeline import is_no_physics
from .settings import request_for
from .targets import Targets


class Standing(NamedTuple):
    """What the list of known failures makes of one test's outcome."""

    known_reason: str | None = None  # given if it fails, and is expected to
    stale: Cause | None = None  # given if it is listed, but no longer fails


class KnownFailures:
    """While `updating`, every failure counts as known, and no entry fails for being stale."""

    def __init__(self, path: str, *, updating: bool) -> None:
        """A ValueError names what is wrong with the file."""
        self._path, self._updating = path, updating
        self._entries = known_file.read(path, missing_ok=updating).entries

    def of(self, asset: str) -> Mapping[str, Entry]:
        return self._entries.get(asset, {})

    def can_list(self, check: Check) -> bool:
        """Tell whether a check's outcome decides its entry."""
        return not check.undecided and not known_file.instead_of_listing(check.id.rule)

    def standing(self, asset: str, test: str, verdict: Verdict, said: str) -> Standing:
        """`said` is the headline of a failure, or the reason for a skip."""
        entry = self.of(asset).get(test)
        if verdict == "fail" and (entry or self._updating):
            return Standing(known_reason=(entry and entry.reason) or said)
        if entry and not self._updating:
            now = "passes" if verdict == "pass" else f"is skipped ({said})"
            return Standing(stale=_stale(test, f"now {now}"))
        return Standing()

    def stand_in(self, check_id: CheckId, test: str) -> Check:
        """Make the check that stands in for a listed test that no longer exists."""
        if self._updating:
            return Check(check_id, "skip", reason="gone, so taken off the known failures")
        return Check(check_id, "fail", causes=[_stale(test, "no longer exists")])

    def vanished(self, report: AssetReport) -> Iterator[tuple[str, Check]]:
        """Yield a name and a stand-in for each listed test that this run should have made."""
        if not (entries := self.of(report.asset)):
            return
        ids = [*(check.id for check in report.checks), *_still_failing(report)]
        ids += [each for later in report.later for each in later.ids]
        former_tags = report.former_tags()
        ids += [each._replace(selection=former_tags[each.selection]) for each in ids]
        alive = {each.name for each in ids}
        for test, entry in sorted(entries.items()):
            if entry.rule and test not in alive and _was_tried(entry, report):
                yield test, self.stand_in(CheckId(entry.rule, selection=entry.choices), test)

    def update(self, failing: Mapping[tuple[str, str], bool], root: str, targets: Targets) -> str:
        """Write the outcomes of the tests that ran, by asset and test. Say what has changed."""

        def is_gone(file: str) -> bool:
            path = absolute(file, root)
            return not os.path.lexists(path) and targets.would_check(path)

        added, removed = known_file.update(self._path, failing, is_gone)
        name = printable(os.path.basename(self._path))
        return f"{name}: {count(added, 'known failure')} added, {removed:,} removed"


def _stale(test: str, what: str) -> Cause:
    cure = "Delete its line from the known-failures file, or run with --usdphysics-update-known."
    return Cause(f"Stale known failure: {test} {what}", [cure])


def _still_failing(report: AssetReport) -> Iterator[CheckId]:
    """Find the variants' checks that fail for another engine, or as the authored selection does."""
    for each in report.selections[1:]:
        for check in each.checks:
            if check.verdict == "fail" or check.undecided:
                yield check.id._replace(selection=each.stage.selection)


def _was_tried(entry: Entry, report: AssetReport) -> bool:
    settings, choices = report.settings, entry.choices
    if entry.rule not in settings.rules or any(map(is_no_physics, choices)):
        return False
    if not all(r.is_tried(entry.subject, settings) for r in rule_loader.asset_rules([entry.rule])):
        return False
    for each in report.selections:
        if set(each.stage.selection) in (set(), set(choices)) and any(
            _may_hide_tests(check, entry.rule) for check in (each.load, *each.checks)
        ):
            return False
    tried = {each.stage.selection for each in report.selections}
    is_combination = len(choices) > 1 and all((choice,) in tried for choice in choices)
    if is_combination and settings.variants != "all" and choices not in tried:
        return False
    skips = request_for(settings).skips
    return not choices or (settings.variants != "none" and not any(map(skips, choices)))


def _may_hide_tests(check: Check, rule: str) -> bool:
    """After a failed `load`, or a rule's failure as a whole, tests may only be out of sight."""
    is_whole = check.id.rule in ("load", rule) and not check.id.subject
    return is_whole and (check.verdict == "fail" or check.undecided)

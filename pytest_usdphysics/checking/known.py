"""Known failures: which tests are expected to fail, and which entries have gone stale."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ..model.checks import Cause, Check, CheckId
from ..model.settings import Settings
from .known_file import UNLISTABLE, Entry
from .settings import request_for


class PlannedTest(NamedTuple):
    check: Check
    known_reason: str | None = None  # given if it is expected to fail


def apply_known(
    checks: Sequence[Check], known: Mapping[str, Entry], policy: Settings, *, updating: bool
) -> list[PlannedTest]:
    """While `updating`, every failure counts as known, and no entry fails for being stale."""
    if not known and not updating:
        return list(map(PlannedTest, checks))
    tests = [_expect(check, known.get(check.id.name), updating) for check in checks]
    vanished = _vanished(checks, known, policy)
    return [*tests, *(PlannedTest(gone(each, each.name, updating=updating)) for each in vanished)]


def gone(check_id: CheckId, name: str, *, updating: bool) -> Check:
    """Make the check that stands in for a listed test that no longer exists."""
    if updating:
        return Check(check_id, "skip", reason="gone, so taken off the known failures")
    return Check(check_id, "fail", causes=[stale(name, "no longer exists")])


def stale(name: str, what: str) -> Cause:
    cure = "Delete its line from the known-failures file, or run with --usdphysics-update-known."
    return Cause(f"Stale known failure: {name} {what}", [cure])


def is_listable(check: Check) -> bool:
    """Tell whether a check's outcome decides its entry.

    A listed `load` or `snapshot` would also hide the next thing that goes wrong.
    """
    return check.id.rule not in UNLISTABLE and not check.undecided


def _expect(check: Check, entry: Entry | None, updating: bool) -> PlannedTest:
    if not is_listable(check) or not (entry or updating):
        return PlannedTest(check)
    if check.verdict == "fail":
        reason = entry.reason if entry else ""
        return PlannedTest(check, f"known failure: {reason or check.causes[0].headline}")
    if updating:
        return PlannedTest(check)
    now = "passes" if check.verdict == "pass" else f"is skipped ({check.reason})"
    return PlannedTest(check._replace(verdict="fail", causes=[stale(check.id.name, f"now {now}")]))


def _vanished(
    checks: Sequence[Check], known: Mapping[str, Entry], policy: Settings
) -> Iterator[CheckId]:
    """Yield the entries whose test would have been made in this run, did it still exist."""
    existing = {check.id for check in checks}
    # What a stage with errors lacks may only be out of sight.
    broken = {c.id.selection for c in checks if c.id.rule == "load" and c.verdict == "fail"}
    request, tried = request_for(policy), {c.id.selection for c in checks if c.id.rule == "load"}

    def is_untried(selection: tuple[str, ...]) -> bool:
        is_combination = len(selection) > 1 and all((choice,) in tried for choice in selection)
        if is_combination and policy.variants != "all" and selection not in tried:
            return True
        return bool(selection) and (policy.variants == "none" or any(map(request.skips, selection)))

    for _, entry in sorted(known.items()):
        if not entry.id or entry.id in existing or entry.id.rule not in policy.rules:
            continue
        if not is_untried(entry.id.selection) and broken.isdisjoint({(), entry.id.selection}):
            yield entry.id

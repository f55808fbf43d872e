"""From a failed check to the changes that would mend it, and the ways to write those."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..model.checks import Check, CheckId
from ..model.edits import CannotFix, Change, Edit, Fix
from ..usd.editing.live_stage import LiveStage
from ..usd.editing.placing import edits_at_origin, overriding_edits
from .kinds import CHANGES_OF, EDITED_AS_SHOWN


class Plan(NamedTuple):
    """How to mend one check, in one selection of variants."""

    id: CheckId
    names: Sequence[str]  # of the fixes
    changes: Sequence[Change]
    # The first way edits the layers that hold the fault. The others are overrides.
    ways: Sequence[Sequence[Edit]]
    objections: Sequence[str] = ()  # one for each way that has been tried and given up

    @property
    def edits(self) -> Sequence[Edit]:
        """Those of the way to try next."""
        return self.ways[len(self.objections)]


def chosen_fixes(check: Check, names: Sequence[str]) -> list[Fix]:
    """For each cause, take the fix that the user names first."""
    chosen = []
    for cause in check.causes:
        if named := [fix for fix in cause.fixes if fix.name in names and (fix.edits or fix.prims)]:
            chosen.append(min(named, key=lambda fix: names.index(fix.name)))
    return chosen


def declared_changes(fix: Fix, stage: LiveStage) -> tuple[Change, ...]:
    with _refusing_on_errors():
        changes = tuple(CHANGES_OF[fix.name](fix, stage))
        for change in changes:
            stage.refuse_time_samples(change)
    return changes


def make_plan(check_id: CheckId, fixes: Sequence[Fix], stage: LiveStage) -> Plan:
    changes: list[Change] = []
    at_origin: list[Edit] = []
    for fix in fixes:
        declared = declared_changes(fix, stage)
        changes += declared
        if fix.name in EDITED_AS_SHOWN:
            at_origin += fix.edits
        else:
            at_origin += (edit for change in declared for edit in edits_at_origin(stage, change))
    if not changes:
        raise CannotFix("there is nothing that this fix could change")
    ways = {frozenset(edit.at for edit in at_origin): at_origin}
    for edits in overriding_edits(stage, changes):
        ways.setdefault(frozenset(edit.at for edit in edits), edits)
    return Plan(check_id, fix_names(fixes), changes, list(ways.values()))


def fix_names(fixes: Sequence[Fix]) -> list[str]:
    return list(dict.fromkeys(fix.name for fix in fixes))


@contextlib.contextmanager
def _refusing_on_errors() -> Iterator[None]:
    """An asset may give any value any type. That must cost no more than this one fix."""
    try:
        yield
    except (TypeError, ValueError, IndexError, ArithmeticError) as error:
        raise CannotFix(f"one of the values that it needs is unusable ({error})") from None

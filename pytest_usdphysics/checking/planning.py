"""Which of an asset's checks become tests, and what is expected of each."""

from __future__ import annotations

from collections.abc import Callable, Container
from typing import TYPE_CHECKING, NamedTuple

from ..model.checks import Check, FileChange
from ..model.report import AssetReport, Later, SelectionReport

if TYPE_CHECKING:
    from .known import KnownFailures


class PlannedTest(NamedTuple):
    name: str
    check: Check
    known_reason: str | None = None  # given if it is expected to fail
    # For an update of the known failures: its name there, and whether it is to be listed.
    entry: tuple[str, bool] | None = None
    later: Later | None = None  # given if `check` only stands in until this work is finished


def plan_tests(
    report: AssetReport, known: KnownFailures | None, asked_for: Container[str] = ()
) -> list[PlannedTest]:
    """`asked_for` holds the names of the tests that the command line gives."""
    listed: Container[str] = known.of(report.asset) if known else ()
    former_tags = report.former_tags()

    def name_of(check: Check) -> str:
        """A test that the user knows by its former name keeps that name."""
        name = check.id.name
        if len(check.id.selection) < 2 or name in listed or name in asked_for:
            return name
        former = check.id._replace(selection=former_tags[check.id.selection]).name
        return former if former in listed or former in asked_for else name

    def is_listed(check: Check) -> bool:
        return bool(listed) and name_of(check) in listed

    checks = report.checks
    if report.settings.failures_only:
        checks = [check for each in report.selections for check in _without_passes(each, is_listed)]
    tests = [plan_test(report.asset, name_of(check), check, known) for check in checks]
    for later in report.later:
        stand_ins = (Check(each, "skip", reason="not run", undecided=True) for each in later.ids)
        tests += [PlannedTest(check.id.name, check, later=later) for check in stand_ins]
    gone = known.vanished(report) if known else ()
    return [*tests, *(PlannedTest(name, check, entry=(name, False)) for name, check in gone)]


def plan_test(asset: str, name: str, check: Check, known: KnownFailures | None) -> PlannedTest:
    fails = check.verdict == "fail"
    if not known or not known.can_list(check):
        return PlannedTest(name, check)
    said = check.causes[0].headline if fails else check.reason
    standing = known.standing(asset, name, check.verdict, said)
    if standing.stale:
        check = check._replace(verdict="fail", causes=[standing.stale])
    return PlannedTest(name, check, standing.known_reason, entry=(name, fails))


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

"""Running the rules on each variant selection of an asset, and choosing what gets a test."""

from __future__ import annotations

from collections.abc import Sequence

from ..model.checks import Check, Locator
from ..model.facts import Scan, Stage
from ..model.report import SelectionReport
from ..model.settings import Settings
from ..rules.load import check_load
from ..rules.shared.context import Context
from .running import run_rules


def judge_scan(scan: Scan, asset: str, policy: Settings, locator: Locator) -> list[SelectionReport]:
    """Return one judgement for each selection, the authored one first."""
    authored = _judge(scan.authored, asset, policy, locator, [])
    judged = {frozenset[str](): authored}
    for stage in sorted(scan.variant_stages(), key=lambda stage: len(stage.choices)):
        choices = frozenset(stage.selection)
        smaller = [authored]
        if policy.variants == "all":
            smaller = [judgement for some, judgement in judged.items() if some < choices]
        judged[choices] = _judge(stage, asset, policy, locator, smaller)
    return [authored, *(judged[frozenset(stage.selection)] for stage in scan.variants)]


def checks_to_test(judgements: Sequence[SelectionReport]) -> list[Check]:
    return [
        check for judgement in judgements for check in (judgement.load, *judgement.checks_to_test)
    ]


def _judge(
    stage: Stage, asset: str, policy: Settings, locator: Locator, earlier: Sequence[SelectionReport]
) -> SelectionReport:
    """A check is news unless one of the `earlier` selections has it, with the same outcome."""
    context = Context(stage, policy, locator)
    load = check_load(stage, asset, policy.allow_missing, [other.stage for other in earlier])
    if stage.is_look:
        return earlier[0]._replace(stage=stage, load=load, checks_to_test=[])
    checks, unnamed = run_rules(context) if stage.readable else ([], [])
    judgement = SelectionReport(
        stage=stage,
        mechanism=context.mechanism,
        load=load,
        checks=checks,
        checks_to_test=checks,
        other_engines_faults=unnamed,
    )
    if not earlier:
        return judgement
    shown = {_outcome(check): check for other in earlier for check in other.checks}
    checks_to_test, warnings = [], list(load.warnings)
    for check in checks:
        if before := shown.get(_outcome(check)):
            warnings += [text for text in check.warnings if text not in before.warnings]
        else:
            checks_to_test.append(check._replace(id=check.id._replace(selection=stage.selection)))
    return judgement._replace(load=load._replace(warnings=warnings), checks_to_test=checks_to_test)


def _outcome(check: Check) -> tuple[object, ...]:
    """A pair with another parent, or a robot with another loose piece, is another matter."""
    name = check.id.rule, check.id.subject
    return *name, check.verdict, check.properties.get("parent"), *check.loose_bodies

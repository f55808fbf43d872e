"""The one pipeline, from an asset's facts to its report. Every front end calls it."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Sequence

from ..files import absolute
from ..model.checks import Check, LooseBodies, Remark
from ..model.report import AssetReport, Later, SelectionReport
from ..model.settings import Settings
from ..model.stage import Scan, Stage
from ..rules.load import check_load
from ..rules.shared.asset import Asset, Run
from ..rules.shared.context import Context
from .obstacles import with_obstacles
from .rule_loader import NAMES, asset_rules
from .running import guarded, our_error, run_stage_rules

_NO_PHYSICS = "this variant has no physics on purpose"


def check_asset(name: str, scan: Scan, settings: Settings, run: Run) -> AssetReport:
    """`name` is the asset's path from the run's root."""
    report = begin_asset(name, scan, settings, run)
    return finish(report, report.later, run)


def begin_asset(name: str, scan: Scan, settings: Settings, run: Run) -> AssetReport:
    """Check an asset, but leave the slow work for `start` and `finish`."""
    selections = _check_selections(name, scan, settings, run)
    asset = Asset(absolute(name, run.options.root), name, settings, scan, selections, run)
    said: list[Check | Remark | Later] = []
    for rule in asset_rules(settings.rules):
        said += guarded(rule.name, rule.check, asset)
    if bare := sum(any(map(is_no_physics, each.stage.selection)) for each in selections):
        what = "no physics on purpose (Physics:None), and only had to load"
        said.append(Remark(f"variant has {what}", f"variants have {what}", bare))
    said += _unused_settings(settings)
    return _adding(AssetReport(name, settings, scan, run.locator, selections), said, run)


def start(slow_work: Iterable[Later]) -> None:
    for later in slow_work:
        with contextlib.suppress(Exception):  # `finish` meets it again, and fails those tests
            later.start()


def finish(report: AssetReport, slow_work: Sequence[Later], run: Run) -> AssetReport:
    """Wait for some of a report's slow work, and add its checks. What is done is passed over."""
    wanted = [later for later in report.later if later in slow_work]
    if not wanted:
        return report
    start(wanted)
    report = report._replace(later=[later for later in report.later if later not in wanted])
    return _adding(report, [each for later in wanted for each in _finished(later)], run)


def _finished(later: Later) -> Sequence[Check | Remark]:
    """An exception fails these tests, and costs no other verdict."""
    try:
        later.start()
        said = list(later.finish())
        if sorted(each.id for each in said if isinstance(each, Check)) != sorted(later.ids):
            raise ValueError("its checks are not the ones that it has announced")
    except Exception as error:
        return [our_error(each.rule, error)._replace(id=each) for each in later.ids]
    return said


def _adding(report: AssetReport, said: Sequence[Check | Remark | Later], run: Run) -> AssetReport:
    """Add what the rules about a whole asset have said, and note which fixes would be refused."""
    authored, *variants = report.selections
    checks = [*authored.checks, *(each for each in said if isinstance(each, Check))]
    selections = [authored._replace(checks=checks, checks_to_test=checks), *variants]
    if any(check.causes for each in selections for check in each.checks_to_test):
        selections = with_obstacles(selections, report.scan.layers, run.options.root)
    return report._replace(
        selections=selections,
        remarks=[*report.remarks, *(each for each in said if isinstance(each, Remark))],
        later=[*report.later, *(each for each in said if isinstance(each, Later))],
    )


def is_no_physics(label: str) -> bool:
    """Tell whether a choice is the one that NVIDIA's exporters add to switch physics off."""
    return label.lower().split(":")[-2:] == ["physics", "none"]


def _unused_settings(settings: Settings) -> list[Remark]:
    """A setting that is named like a rule, as `source` is, does nothing without that rule."""
    unused = [rule for rule in NAMES if getattr(settings, rule, "") and rule not in settings.rules]
    said = [f"a {rule}, but not the rule {rule}, so that was not checked" for rule in unused]
    return [Remark(f"asset has {what}", f"assets have {what}") for what in said]


def _check_selections(name: str, scan: Scan, settings: Settings, run: Run) -> list[SelectionReport]:
    """Return one report for each selection of variants, the authored one first."""
    authored = _check_selection(name, Context(scan.authored, settings, run.locator), [])
    reports = {frozenset[str](): authored}
    for stage in sorted(scan.variant_stages(), key=lambda stage: len(stage.choices)):
        choices, earlier = frozenset(stage.selection), [authored]
        if settings.variants == "all":  # a fault that fewer choices show already has its test
            earlier = [report for fewer, report in reports.items() if fewer < choices]
        reports[choices] = _check_selection(name, Context(stage, settings, run.locator), earlier)
    return [authored, *(reports[frozenset(stage.selection)] for stage in scan.variants)]


def _check_selection(
    name: str, context: Context, earlier: Sequence[SelectionReport]
) -> SelectionReport:
    stage, waivers = context.stage, context.settings.allow_missing
    load = check_load(stage, name, waivers, [other.stage for other in earlier])
    if stage.is_cosmetic:
        return earlier[0]._replace(stage=stage, load=load, checks_to_test=[])
    checks, other_engines_faults = run_stage_rules(context) if stage.readable else ([], [])
    report = SelectionReport(stage, context.mechanism, load, checks, checks, other_engines_faults)
    if earlier:
        report = _testing_only_what_differs(report, earlier)
    if any(map(is_no_physics, stage.selection)):
        skips = list(map(_skipped_without_physics, report.checks_to_test))
        report = report._replace(
            load=load, checks=[], checks_to_test=skips, other_engines_faults=[]
        )
    return report


def _testing_only_what_differs(
    report: SelectionReport, earlier: Sequence[SelectionReport]
) -> SelectionReport:
    """A check gets no second test if an earlier selection has it, with the same outcome."""
    tested = {_outcome(check): check for other in earlier for check in other.checks}
    checks_to_test, warnings = [], list(report.load.warnings)
    for check in report.checks:
        if twin := tested.get(_outcome(check)):
            warnings += [text for text in check.warnings if text not in twin.warnings]
        else:
            checks_to_test.append(_in_selection(check, report.stage))
    load = report.load._replace(warnings=warnings)
    return report._replace(load=load, checks_to_test=checks_to_test)


def _in_selection(check: Check, stage: Stage) -> Check:
    return check._replace(id=check.id._replace(selection=stage.selection))


def _outcome(check: Check) -> tuple[object, ...]:
    """A pair with another parent, or a robot with another loose piece, is another outcome."""
    name = check.id.rule, check.id.subject
    loose = check.detail.paths if isinstance(check.detail, LooseBodies) else ()
    return *name, check.verdict, check.properties.get("parent"), *loose


def _skipped_without_physics(check: Check) -> Check:
    return Check(check.id, "skip", reason=_NO_PHYSICS, undecided=True, properties=check.properties)

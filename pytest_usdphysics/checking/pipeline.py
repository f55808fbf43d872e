"""The one pipeline, from an asset's facts to its report. Every front end calls it."""

import contextlib
import traceback
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from ..files import absolute
from ..model.checks import (
    AssetReport,
    Cause,
    Check,
    CheckId,
    Later,
    LooseBodies,
    MissingLayers,
    SelectionReport,
    Tally,
)
from ..model.engines import ENGINES, Engine
from ..model.settings import Settings
from ..model.stage import Scan
from ..rules.load import check_load
from ..rules.rule import Asset, Context, Run
from .obstacles import with_obstacles
from .rule_loader import NAMES, asset_rules, stage_rules

Subject = TypeVar("Subject")
Said = TypeVar("Said")
_NO_PHYSICS = "this variant has no physics on purpose"


def check_asset(name: str, scan: Scan, settings: Settings, run: Run) -> AssetReport:
    """`name` is the asset's path from the run's root."""
    report = begin_asset(name, scan, settings, run)
    return finish(report, report.later, run)


def begin_asset(name: str, scan: Scan, settings: Settings, run: Run) -> AssetReport:
    """Check an asset, but leave the slow work for `start` and `finish`."""
    selections = _check_selections(name, scan, settings, run)
    asset = Asset(absolute(name, run.options.root), name, settings, scan, selections, run)
    said: list[Check | Tally | Later] = []
    for rule in asset_rules(settings.rules):
        said += _guarded(rule.name, rule.check, asset)
    if bare := sum(any(map(is_no_physics, each.stage.selection)) for each in selections):
        what = "no physics on purpose (Physics:None), and only had to load"
        said.append(Tally(f"variant has {what}", f"variants have {what}", bare))
    # A setting that is named like a rule, as `source` is, does nothing without that rule.
    for name_of_rule in NAMES:
        if getattr(settings, name_of_rule, "") and name_of_rule not in settings.rules:
            what = f"a {name_of_rule}, but not the rule {name_of_rule}, so that was not checked"
            said.append(Tally(f"asset has {what}", f"assets have {what}"))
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


def _finished(later: Later) -> Sequence[Check | Tally]:
    """An exception fails these tests, and costs no other verdict."""
    try:
        later.start()
        said = list(later.finish())
        if sorted(each.id for each in said if isinstance(each, Check)) != sorted(later.ids):
            raise ValueError("its checks are not the ones that it has announced")
    except Exception as error:
        return [_our_error(each.rule, error)._replace(id=each) for each in later.ids]
    return said


def _adding(report: AssetReport, said: Sequence[Check | Tally | Later], run: Run) -> AssetReport:
    """Add what the rules about a whole asset have said, and note which fixes would be refused."""
    authored, *variants = report.selections
    checks = [*authored.checks, *(each for each in said if isinstance(each, Check))]
    selections = [authored._replace(checks=checks, checks_to_test=checks), *variants]
    if any(c.fixes for each in selections for check in each.checks_to_test for c in check.causes):
        selections = with_obstacles(selections, report.scan.layers, run.options.root)
    return report._replace(
        selections=selections,
        tallies=[*report.tallies, *(each for each in said if isinstance(each, Tally))],
        later=[*report.later, *(each for each in said if isinstance(each, Later))],
    )


def is_no_physics(label: str) -> bool:
    """Tell whether a choice is the one that NVIDIA's exporters add to switch physics off."""
    return label.lower().split(":")[-2:] == ["physics", "none"]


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
    checks, other_engines_faults = _run_stage_rules(context) if stage.readable else ([], [])
    report = SelectionReport(stage, load, checks, checks, other_engines_faults)
    if earlier:
        report = _testing_only_what_differs(report, earlier)
    if any(map(is_no_physics, stage.selection)):
        skips = [
            Check(each.id, "skip", reason=_NO_PHYSICS, undecided=True, properties=each.properties)
            for each in report.checks_to_test
        ]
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
            id_of_variant = check.id._replace(selection=report.stage.selection)
            checks_to_test.append(check._replace(id=id_of_variant))
    load = report.load._replace(warnings=warnings)
    return report._replace(load=load, checks_to_test=checks_to_test)


def _outcome(check: Check) -> tuple[object, ...]:
    """A pair with another parent, or a robot with another loose piece, is another outcome."""
    loose = check.detail.paths if isinstance(check.detail, LooseBodies) else ()
    return check.id.rule, check.id.subject, check.verdict, check.properties.get("parent"), *loose


def _run_stage_rules(context: Context) -> tuple[list[Check], list[tuple[Engine, CheckId]]]:
    """Return the checks, and the faults that harm only an engine that the settings don't name."""
    settings = context.settings
    checks: list[Check] = []
    other_engines_faults: list[tuple[Engine, CheckId]] = []
    for rule in stage_rules([*settings.rules, *settings.counted_rules]):
        if rule.needs_bodies and not context.mechanism.bodies:
            continue
        missing = MissingLayers(context.stage.problems if rule.skips_if_incomplete else ())
        is_tested = rule.name in settings.rules
        for check in _guarded(rule.name, rule.check, context):
            if check.verdict == "fail":
                if not is_tested and rule.strict_for_engine:
                    check = _harming(check, rule.strict_for_engine)
                check, spared = _for_engines(check, settings.engine, missing)
                other_engines_faults += [(engine, check.id) for engine in spared]
            if is_tested:
                checks.append(check)
    return checks, other_engines_faults


def _guarded(
    name: str, check: Callable[[Subject], Iterable[Said]], subject: Subject
) -> list[Said | Check]:
    """Run a rule. An exception fails this rule for this asset, and costs no other verdict."""
    said: list[Said | Check] = []
    try:
        said.extend(check(subject))
    except Exception as error:
        failure = _our_error(name, error)
        return [*(each for each in said if getattr(each, "id", None) != failure.id), failure]
    return said


def _our_error(name: str, error: Exception) -> Check:
    cause = Cause(
        f"The rule {name} could not finish, because of an error in pytest-usdphysics: {error!r}",
        [
            "The asset may be sound, but this rule has not checked all of it. Please report this, "
            "with the asset if you can.",
            "".join(traceback.format_tb(error.__traceback__, limit=-3)).rstrip(),
        ],
        rests_on="a value",
    )
    return Check(CheckId(name), "fail", causes=[cause], undecided=True)


def _harming(failure: Check, engine: Engine) -> Check:
    return failure._replace(causes=[cause._replace(harms=[engine]) for cause in failure.causes])


def _for_engines(
    failure: Check, named: Sequence[Engine], missing: MissingLayers
) -> tuple[Check, list[Engine]]:
    """Keep the causes that count. Also return the engines that the other causes harm."""
    certain = missing.excuse(failure).causes
    if not named and _harmed(certain) == set(ENGINES):
        named = ENGINES  # whichever the user runs, it does harm
    others = _harmed(cause for cause in certain if not _counts(cause, named))
    if causes := [cause for cause in failure.causes if _counts(cause, named)]:
        check = missing.excuse(failure._replace(causes=causes))
    elif not named and _harmed(failure.causes) == set(ENGINES):
        check = missing.excuse(
            failure._replace(causes=[c for c in failure.causes if c not in certain])
        )
    else:  # It would fail for another engine, so a known failure that lists it is still right.
        check = failure._replace(verdict="pass", causes=(), undecided=True, detail=None)
    return check, [engine for engine in ENGINES if engine in others]


def _counts(cause: Cause, named: Sequence[Engine]) -> bool:
    harms_all = not cause.harms or len(cause.harms) == len(ENGINES)
    return harms_all or any(engine in named for engine in cause.harms)


def _harmed(causes: Iterable[Cause]) -> set[Engine]:
    return {engine for cause in causes for engine in cause.harms}

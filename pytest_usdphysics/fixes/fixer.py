"""Mending the failures of a run: plan each, try it, and write what holds."""

import contextlib
from collections.abc import Iterator, Sequence

from ..checking.checker import Checker
from ..checking.obstacles import LOAD_FAILS
from ..checking.rule_loader import judges_whole_asset
from ..files import absolute, digest_of, outer_file
from ..model.checks import AssetReport, Check, CheckId
from ..model.edits import FIX_NAMES, CannotFix, Fix, FixOutcome, Mended
from ..usd.loading.opening import caught_diagnostics
from .kinds import declared_edits
from .layers import EditedLayers, LayerUsers
from .live_stage import LiveStage
from .plans import Plan, chosen_fixes, fix_names, make_plan
from .trial import Objected, Objection, StateReader, Trial


class Fixer:
    def __init__(self, names: Sequence[str], checker: Checker) -> None:
        self._names = names
        self.checker = checker  # it must be open while `mend` runs
        self._reports: dict[str, AssetReport] = {}
        self._digests: dict[str, str] = {}

    def add(self, report: AssetReport) -> None:
        """Take in an asset as soon as it has been read, to notice if its files change later."""
        if report.asset in self._reports:
            return
        self._reports[report.asset] = report
        if report.later or any(map(self.can_mend, report.checks)):
            root = self.checker.run.options.root
            for layer in set(report.scan.layers) - self._digests.keys():
                self._digests[layer] = digest_of(absolute(outer_file(layer), root))

    def can_mend(self, check: Check) -> bool:
        """Tell whether a check offers one of the fixes that are named."""
        return bool(chosen_fixes(check.causes, self._names))

    def mend(self, failures: Sequence[tuple[str, Check]]) -> Mended:
        """Mend these checks, each given with its asset."""
        fixable = [(asset, check) for asset, check in failures if self.can_mend(check)]
        if not fixable:
            return Mended(without_fix=len(failures))
        run, settings = self.checker.run, {a: r.settings for a, r in self._reports.items()}
        with caught_diagnostics() as _kept_from_the_terminal:
            users = LayerUsers(run.options, self.checker.scanner, self._reports)
            with contextlib.closing(EditedLayers(run.options.root, users, self._digests)) as layers:
                trial = Trial(StateReader(run, self._names, settings, fixable), users, layers)
                outcomes = self._in_two_rounds(fixable, trial)
        mended = {outcome.asset for outcome in outcomes if not outcome.refusal}
        relied_on = {layer for asset in mended for layer in self._reports[asset].scan.layers}
        try:
            written = layers.write(sorted(relied_on))
        except CannotFix as error:
            outcomes = [each._replace(refusal=each.refusal or str(error)) for each in outcomes]
            written = []
        return Mended(outcomes, written, len(failures) - len(fixable))

    def _in_two_rounds(
        self, failures: Sequence[tuple[str, Check]], trial: Trial
    ) -> list[FixOutcome]:
        """A later fix may mend a test whose own was refused, or may clear the way for that."""
        outcomes = self._round(failures, trial)
        again, mended_later = set(), set[str]()
        for (asset, test), outcome in reversed(outcomes.items()):
            if not outcome.refusal:
                mended_later.update(self._reports[asset].scan.layers)
            elif not mended_later.isdisjoint(self._reports[asset].scan.layers):
                again.add((asset, test))
        outcomes |= self._round([(a, c) for a, c in failures if (a, c.id.name) in again], trial)
        # A variant that has no test of its own is told of only if there is something new to say.
        tested = {(asset, check.id.name) for asset, check in failures}
        refusals = {outcomes[key].refusal for key in tested} - {""}
        return [
            outcome
            for key, outcome in outcomes.items()
            if key in tested or (outcome.names and outcome.refusal not in refusals)
        ]

    def _round(
        self, failures: Sequence[tuple[str, Check]], trial: Trial
    ) -> dict[tuple[str, str], FixOutcome]:
        by_asset: dict[str, list[Check]] = {}
        for asset, check in failures:
            by_asset.setdefault(asset, []).append(check)
        return {
            (asset, outcome.test): outcome
            for asset, checks in by_asset.items()
            for outcome in _AssetFixer(self._reports[asset], checks, trial).mend_all()
        }


class _AssetFixer:
    """Mends the failures of one asset in few trials, since each trial reads the asset again."""

    def __init__(self, report: AssetReport, checks: Sequence[Check], trial: Trial) -> None:
        self._report, self._asset, self._trial = report, report.asset, trial
        self._names = trial.reader.names
        self._first_fixes = {check.id: chosen_fixes(check.causes, self._names) for check in checks}

    def mend_all(self) -> Iterator[FixOutcome]:
        report = self._report
        try:
            self._trial.layers.refuse_if_changed(report.scan.layers)
            self._trial.state_of(self._asset)
        except CannotFix as error:
            yield from (self._untried(test, str(error)) for test in self._first_fixes)
            return
        unloaded = {each.stage.selection for each in report.selections if each.load.causes}
        by_fix: dict[str, list[CheckId]] = {name: [] for name in FIX_NAMES}
        for test, fixes in self._first_fixes.items():
            if unloaded & {(), test.selection}:
                yield self._untried(test, LOAD_FAILS)
            else:
                by_fix[max(fix_names(fixes), key=FIX_NAMES.index)].append(test)
        for tests in filter(None, by_fix.values()):
            yield from self._mend(tests)
            twins = [t for t in _untested_twins(report, tests) if t.selection not in unloaded]
            yield from self._mend(twins)

    def _mend(self, tests: Sequence[CheckId]) -> Iterator[FixOutcome]:
        """Plans that bear on each other take turns, so that each starts from the one before."""
        while tests:
            plans, taken, waiting = [], set[str](), list[CheckId]()
            with self._trial.reader.live_stage(self._asset) as stage:
                all_planned = list(self._plan(tests, stage))
            del stage  # or USD would compose it anew after each edit
            for planned in all_planned:
                if isinstance(planned, FixOutcome):
                    yield planned
                elif taken.isdisjoint(planned.prims):
                    plans.append(planned)
                    taken |= planned.prims
                else:
                    waiting += planned.ids
            yield from self._try(plans)
            tests = waiting

    def _mend_by_halves(self, tests: Sequence[CheckId]) -> Iterator[FixOutcome]:
        """Find those that are objected to. The second half is planned from what the first left."""
        yield from self._mend(tests[: len(tests) // 2])
        yield from self._mend(tests[len(tests) // 2 :])

    def _plan(self, tests: Sequence[CheckId], stage: LiveStage) -> Iterator[Plan | FixOutcome]:
        """Plan from the asset as it is by now. Give an outcome where there is nothing to try."""
        state = self._trial.state_of(self._asset)
        # All the bodies that join one parent are one plan, so that its mass is written once.
        groups: dict[object, dict[CheckId, list[Fix]]] = {}
        for test in tests:
            fixes = chosen_fixes(state.causes(test), self._names)
            if judges_whole_asset(test.rule):  # the trial doesn't run those rules
                fixes = self._first_fixes[test]
            stage.select(state.stage(test.selection))
            try:
                declared = [declared_edits(fix, stage) for fix in fixes]
            except CannotFix as error:
                yield FixOutcome(self._asset, test.name, fix_names(fixes), refusal=str(error))
                continue
            if any(declared):
                heirs = [path for f in fixes if f.name == "remove-body" for path in f.prims[1:]]
                groups.setdefault((test.selection, *heirs) if heirs else test, {})[test] = fixes
            elif faults := self._faults_of(test):
                why = f"after the other fixes, it doesn't suit what is left: {faults[0]}"
                names = fix_names(self._first_fixes.get(test, ()))
                yield FixOutcome(self._asset, test.name, names, refusal=why)
            else:
                yield FixOutcome(self._asset, test.name)
        for group in groups.values():
            stage.select(state.stage(next(iter(group)).selection))
            try:
                yield make_plan(
                    list(group), [fix for some in group.values() for fix in some], stage
                )
            except CannotFix as error:
                for test, fixes in group.items():
                    yield FixOutcome(self._asset, test.name, fix_names(fixes), refusal=str(error))

    def _try(self, plans: Sequence[Plan]) -> Iterator[FixOutcome]:
        """Try plans together. One that is objected to goes on to its next way, or is refused."""
        while plans:
            try:
                further = self._trial.run(self._asset, plans)
            except Objected as error:
                objections = {each.against: each for each in error.args}
            else:
                yield from (outcome for plan in plans for outcome in self._fixed(plan, further))
                return
            if not any(plan.id in objections for plan in plans):
                if len(plans) > 1:
                    yield from self._mend_by_halves([test for plan in plans for test in plan.ids])
                    return
                objections = {plans[0].id: next(iter(objections.values()))}
            remaining = []
            for plan in plans:
                if objection := objections.get(plan.id):
                    plan = plan._replace(objections=[*plan.objections, objection.reason])
                if objection and (objection.is_final or len(plan.objections) == len(plan.ways)):
                    yield from self._refused(plan, objection)
                else:
                    remaining.append(plan)
            plans = remaining

    def _fixed(self, plan: Plan, further: Sequence[Plan]) -> Iterator[FixOutcome]:
        own = [each for each in further if each.id in plan.ids or each.id not in self._first_fixes]
        names = list(dict.fromkeys(name for each in (plan, *own) for name in each.names))
        why = plan.objections[0] if plan.objections else ""
        for test in plan.ids:
            outcome = FixOutcome(self._asset, test.name, names, plan.edits, why_overridden=why)
            yield outcome._replace(other_faults=self._faults_of(test))

    def _refused(self, plan: Plan, last: Objection) -> Iterator[FixOutcome]:
        """Show the change to make by hand only if it is the file that stands in the way."""
        if len(plan.ids) > 1 and not last.is_about_the_file:  # it may be only some of the bodies
            yield from self._mend_by_halves(plan.ids)
            return
        edits = plan.ways[len(plan.objections) - 1] if last.is_about_the_file else ()
        why = last.reason if last.is_final else plan.objections[0]
        for test in plan.ids:
            yield FixOutcome(self._asset, test.name, plan.names, edits, why)
            edits = ()  # the first has shown them all

    def _untried(self, test: CheckId, why: str) -> FixOutcome:
        fixes = self._first_fixes[test]
        edits = [edit for fix in fixes for edit in fix.edits]
        return FixOutcome(self._asset, test.name, fix_names(fixes), edits, why)

    def _faults_of(self, test: CheckId) -> list[str]:
        return [cause.headline for cause in self._trial.state_of(self._asset).causes(test)]


def _untested_twins(report: AssetReport, tests: Sequence[CheckId]) -> Iterator[CheckId]:
    """Yield the same failures in other variants, where one of these tests stands for them.

    Left as they are, they would come up as new failures once that test passes.
    """
    selections: dict[tuple[str, str], list[set[str]]] = {}
    for test in tests:
        selections.setdefault((test.rule, test.subject), []).append(set(test.selection))
    for each in report.selections:
        tested = {check.id for check in each.checks_to_test}
        for check in each.checks:
            twin = check.id._replace(selection=each.stage.selection)
            fewer = selections.get((twin.rule, twin.subject), ())
            if check.causes and twin not in tested and any(s < set(twin.selection) for s in fewer):
                yield twin

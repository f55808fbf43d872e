"""Mending the failures of one asset in few trials, since each trial reads the asset again."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..model.checks import CheckId
from ..model.edits import CannotFix, FixOutcome
from .plans import Plan, chosen_fixes, fix_names, make_plan
from .states import StateReader
from .trial import Objection, Trial


class AssetFixer:
    def __init__(self, asset: str, names: Sequence[str], reader: StateReader, trial: Trial) -> None:
        self._asset, self._names, self._reader, self._trial = asset, names, reader, trial

    def mend(self, check_ids: Sequence[CheckId]) -> Iterator[FixOutcome]:
        """Plans that change the same prim take turns, so that each starts from the one before."""
        while check_ids:
            plans, taken, waiting = [], set[str](), []
            for planned in self._plan(check_ids):
                if isinstance(planned, FixOutcome):
                    yield planned
                elif taken.isdisjoint(prims := {change.prim for change in planned.changes}):
                    plans.append(planned)
                    taken |= prims
                else:
                    waiting.append(planned.id)
            yield from self._try(plans)
            check_ids = waiting

    def _plan(self, check_ids: Sequence[CheckId]) -> list[Plan | FixOutcome]:
        """Plan from the asset as it is by now. Give an outcome where there is nothing to try."""
        state = self._trial.state_of(self._asset)
        planned: list[Plan | FixOutcome] = []
        with self._reader.live_stage(self._asset) as stage:
            for check_id in check_ids:
                outcome = FixOutcome(self._asset, check_id.name)
                if not (causes := state.causes(check_id)):
                    planned.append(outcome)
                    continue
                fixes = chosen_fixes(state.checks[check_id]._replace(causes=causes), self._names)
                stage.select(state.selections[check_id.selection].stage.choices)
                try:
                    if not fixes:
                        raise CannotFix(f"it now fails in another way: {causes[0].headline}")
                    planned.append(make_plan(check_id, fixes, stage))
                except CannotFix as error:
                    planned.append(outcome._replace(names=fix_names(fixes), refusal=str(error)))
        return planned

    def _try(self, plans: Sequence[Plan]) -> Iterator[FixOutcome]:
        """Try plans together. One that is objected to goes on to its next way, or is refused."""
        while plans:
            objections = {each.against: each for each in self._trial.run(self._asset, plans)}
            if not objections:
                yield from map(self._fixed, plans)
                return
            if list(objections) == [None]:
                if len(plans) > 1:  # find the one at fault by halves
                    yield from self._try(plans[: len(plans) // 2])
                    yield from self._try(plans[len(plans) // 2 :])
                    return
                objections = {plans[0].id: objections[None]}
            remaining = []
            for plan in plans:
                if objection := objections.get(plan.id):
                    plan = plan._replace(objections=[*plan.objections, objection.reason])
                if objection and (objection.is_final or len(plan.objections) == len(plan.ways)):
                    yield self._refused(plan, objection)
                else:
                    remaining.append(plan)
            plans = remaining

    def _fixed(self, plan: Plan) -> FixOutcome:
        why = plan.objections[0] if plan.objections else ""
        return FixOutcome(self._asset, plan.id.name, plan.names, plan.edits, why_overridden=why)

    def _refused(self, plan: Plan, last: Objection) -> FixOutcome:
        """Show the change to make by hand only if it is the file that stands in the way."""
        if last.is_final:
            edits = plan.ways[len(plan.objections) - 1] if last.is_about_the_file else ()
            return FixOutcome(self._asset, plan.id.name, plan.names, edits, last.reason)
        return FixOutcome(self._asset, plan.id.name, plan.names, refusal=plan.objections[0])

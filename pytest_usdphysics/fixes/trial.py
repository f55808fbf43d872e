"""Trying edits in memory, on every asset and variant that composes their layers."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..model.checks import Cause, CheckId
from ..model.edits import CannotFix, names_on_offer
from ..model.mechanism import Mechanism
from ..snapshots.description import Difference
from ..text import shown
from .layer_users import LayerUsers
from .layers import EditedLayers
from .live_stage import LiveStage
from .plans import Plan, chosen_fixes, make_plan
from .states import State, StateReader, side_effects

_MOST_STEPS = 3  # one fix may bring another fault to light, and its fix a third


class Objection(NamedTuple):
    """Why edits are not kept."""

    reason: str
    against: CheckId | None = None  # the plan at fault, if that is known
    is_final: bool = False  # it would not help to make the same change in another layer
    is_about_the_file: bool = False  # the change is right, but we can't write it


class Objected(Exception):
    def __init__(self, *objections: Objection) -> None:
        self.objections = objections


class Trial:
    def __init__(self, reader: StateReader, users: LayerUsers, layers: EditedLayers) -> None:
        self.reader, self._users, self.layers = reader, users, layers
        self._states: dict[str, State] = {}  # with the edits that have been kept
        # An asset that one edit harmed is likely to be harmed by the next. Asking it first spares
        # reading all the users of a layer again for each of them.
        self._harmed: set[str] = set()

    def state_of(self, asset: str) -> State:
        if asset not in self._states:
            self._states[asset] = self.reader.read(asset)
        return self._states[asset]

    def run(self, asset: str, plans: Sequence[Plan]) -> list[Plan]:
        """Keep the edits of all the plans, or keep none and raise Objected.

        Return the further plans that were needed, for faults that these brought to light.
        """
        self._object_if_unwritable(plans)
        done: list[Plan] = []
        states: dict[str, State] = {}  # with the edits that are being tried
        try:
            step = plans
            for steps_left in reversed(range(_MOST_STEPS)):
                done += step
                if not (step := self._take_step(asset, step, states, may_go_on=steps_left > 0)):
                    break
            self.layers.keep()
        except CannotFix as error:
            self._object_if_unwritable(plans)
            raise Objected(Objection(str(error))) from None
        finally:
            self.layers.undo()
        for file in {edit.at.file for plan in done for edit in plan.edits}:
            for user in self._users.of(file, with_parts=True):
                self._states.pop(user, None)
        self._states.update(states)
        return done[len(plans) :]

    def _take_step(
        self, asset: str, plans: Sequence[Plan], states: dict[str, State], *, may_go_on: bool
    ) -> list[Plan]:
        """Make the plans' edits, bring `states` up to date, and return the next step's plans."""
        edits = [edit for plan in plans for edit in plan.edits]
        users = {user for file in {edit.at.file for edit in edits} for user in self._users.of(file)}
        others = sorted({*users, *states} - {asset}, key=lambda u: (u not in self._harmed, u))
        for user in (asset, *others):
            self.reader.add_offers(states.setdefault(user, self.state_of(user)))
        self.layers.try_edits(edits)
        further: list[Plan] = []
        for user in (asset, *others):
            before, after = states[user], self.reader.read(user)
            states[user] = after
            with self.reader.live_stage(user) as stage:
                if user == asset:
                    _object(*_without_effect(after, plans, stage))
                    further += self._further_plans(after, plans, stage) if may_go_on else ()
                    _object(*self._unmended(after, plans, further))
                objections = _side_effects(before, after, plans, stage)
            if not (objections or further):
                objections += _new_failures(self._states[user], after)[:1]
            if objections and user != asset:
                self._harmed.add(user)
            _object(*objections)
        return further

    def _further_plans(
        self, after: State, plans: Sequence[Plan], stage: LiveStage
    ) -> Iterator[Plan]:
        """Plan for each new fault that has one of the named fixes, as a mesh that now collides."""
        first, by_id = self._states[after.asset], {i: plan for plan in plans for i in plan.ids}
        selections = {plan.id.selection for plan in plans}
        for test in after.checks:
            is_ours = test.selection in selections and (test in by_id or not first.causes(test))
            causes = _new_causes(first, after, test) if is_ours else []
            fixes = chosen_fixes(causes, self.reader.names)
            if causes and len(fixes) == len(causes):
                stage.select(after.stages[test.selection])
                plan = make_plan([test], fixes, stage)
                yield plan._replace(objections=by_id.get(test, plans[0]).objections)

    def _unmended(
        self, after: State, plans: Sequence[Plan], further: Sequence[Plan]
    ) -> Iterator[Objection]:
        """A test may go on failing only for faults that it had, and that no named fix is for."""
        first, going_on = self._states[after.asset], {plan.id for plan in further}
        for plan, test in ((p, test) for p in plans for test in p.ids if test not in going_on):
            causes = [
                cause for cause in after.causes(test) if chosen_fixes([cause], self.reader.names)
            ]
            check = after.checks.get(test)
            if causes := causes or _new_causes(first, after, test):
                reason = f"its test would still not pass: {_with_its_fix(causes[0])}"
                yield Objection(reason, plan.id, not any(edit.new_name for edit in plan.changes))
            elif check and check.verdict == "skip" and check.undecided:
                yield Objection(f"its test would still not pass: {check.reason}", plan.id, True)

    def _object_if_unwritable(self, plans: Sequence[Plan]) -> None:
        known = self.layers.unwritable
        reasons = ((plan, known.get(edit.target)) for plan in plans for edit in plan.edits)
        _object(*(Objection(why, plan.id, True, True) for plan, why in reasons if why))


def _object(*objections: Objection) -> None:
    if objections:
        raise Objected(*objections)


def _without_effect(after: State, plans: Sequence[Plan], stage: LiveStage) -> Iterator[Objection]:
    """A test that is gone proves nothing. So the stage must also be as the fix declares."""
    for plan in plans:
        stage.select(after.stage(plan.id.selection))
        # A new joint has no fixed path. Its test and the search for side effects both look for it.
        if not all(edit.new_name or stage.has(edit) for edit in plan.changes):
            yield Objection("the edit would not have its effect on the stage", plan.id)


def _side_effects(
    before: State, after: State, plans: Sequence[Plan], stage: LiveStage
) -> list[Objection]:
    """Object to those of the first selection of variants that has any."""
    for selection, new in after.stages.items():
        old = before.stage(selection)
        if (old.is_cosmetic and new.is_cosmetic) or old.extras == new.extras:
            continue
        where = f"{after.asset} with {'+'.join(selection)}" if selection else after.asset
        has_new_joint = new.mechanism.joints.keys() - old.mechanism.joints.keys()
        if has_new_joint and _loops(new.mechanism) > _loops(old.mechanism):
            return [Objection(f"the new joint would close a loop of joints in {where}")]
        stage.select(new)
        if harms := side_effects(old, before.offers[old.selection], stage):
            plans_at = defaultdict(list)
            for plan in plans:
                for edit in plan.edits:
                    plans_at[edit.changed_spec].append(plan.id)
            objections: dict[CheckId | None, Objection] = {}
            for harm in harms:
                blamed = {each for at in stage.sources(harm.path) for each in plans_at[at]}
                culprit = blamed.pop() if len(blamed) == 1 else None
                objections.setdefault(culprit, Objection(_in_words(harm, where), culprit))
            return list(objections.values())
    return []


def _loops(mechanism: Mechanism) -> int:
    """Count the ties that are more than it takes to hold each piece together, and to the world."""
    ties = sum(map(len, mechanism.neighbours.values())) // 2 + len(mechanism.anchors)
    members = [piece.parents.keys() for piece in mechanism.pieces]
    return ties - sum(len(each) - each.isdisjoint(mechanism.anchors) for each in members)


def _in_words(harm: Difference, where: str) -> str:
    if harm.before is None or harm.after is None:
        change = f"{'gain' if harm.before is None else 'lose'} {harm.key}"
    else:
        change = f"have a {harm.key} of {harm.after} instead of {harm.before}"
    return f"{shown(harm.path)} would {change} in {where}, which mends no fault there"


def _new_failures(before: State, after: State) -> list[Objection]:
    return [
        Objection(f"{after.asset}::{test.name} would then fail: {_with_its_fix(causes[0])}")
        for test in after.checks
        if (causes := after.causes(test)) and not before.causes(test)
    ]


def _new_causes(before: State, after: State, test: CheckId) -> list[Cause]:
    known = {cause.headline for cause in before.causes(test)}
    return [cause for cause in after.causes(test) if cause.headline not in known]


def _with_its_fix(cause: Cause) -> str:
    names = names_on_offer([cause])
    return f"{cause.headline} (the fix {names[0]} is for that)" if names else cause.headline

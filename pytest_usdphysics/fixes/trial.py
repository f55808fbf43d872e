"""Trying edits in memory, on every asset and variant that composes their layers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..checking.layer_users import LayerUsers
from ..model.checks import CheckId
from ..model.edits import CannotFix
from ..model.paths import Source
from ..snapshots.description import DESCRIPTION, Difference
from ..text import shown
from ..usd.editing.live_stage import LiveStage
from .edited_layers import EditedLayers
from .plans import Plan
from .side_effects import undeclared, what_differs
from .states import Selection, State, StateReader


class Objection(NamedTuple):
    """Why edits are not kept."""

    reason: str
    against: CheckId | None = None  # the plan at fault, if that is known
    is_final: bool = False  # it would not help to make the same change in another layer
    is_about_the_file: bool = False  # the change is right, but we can't write it


class Trial:
    def __init__(self, reader: StateReader, users: LayerUsers, layers: EditedLayers) -> None:
        self._reader, self._users, self._layers = reader, users, layers
        self._states: dict[str, State] = {}  # with the edits that have been kept
        # An asset that one edit harmed is likely to be harmed by the next. Asking it first spares
        # reading all the users of a layer again for each of them.
        self._harmed: set[str] = set()

    def state_of(self, asset: str) -> State:
        if asset not in self._states:
            self._states[asset] = self._reader.read(asset)
        return self._states[asset]

    def run(self, asset: str, plans: Sequence[Plan]) -> list[Objection]:
        """Keep the edits of all the plans, or keep none and say why."""
        if objections := self._unwritable(plans):
            return objections
        edits = [edit for plan in plans for edit in plan.edits]
        files = sorted({edit.at.file for edit in edits})
        users = {user for file in files for user in self._users.of(file)} - {asset}
        order = [asset, *sorted(users, key=lambda user: (user not in self._harmed, user))]
        after: dict[str, State] = {}
        try:
            for user in order:
                self._reader.add_offers(self.state_of(user))
            self._layers.try_edits(edits)
            for user in order:
                after[user] = self._reader.read(user)
                if objections := self._objections(after[user], plans, is_mended=user == asset):
                    self._harmed |= {user} - {asset}
                    return objections
            if not self._layers.keep():
                return self._unwritable(plans)
        except CannotFix as error:
            return [Objection(str(error))]
        finally:
            self._layers.undo()
        for file in files:
            for user in self._users.of(file, with_parts=True):
                self._states.pop(user, None)
        self._states.update(after)
        return []

    def _unwritable(self, plans: Sequence[Plan]) -> list[Objection]:
        reasons = ((plan, self._layers.why_unwritable(plan.edits)) for plan in plans)
        return [
            Objection(reason, plan.id, is_final=True, is_about_the_file=True)
            for plan, reason in reasons
            if reason
        ]

    def _objections(self, after: State, plans: Sequence[Plan], is_mended: bool) -> list[Objection]:
        before = self._states[after.asset]
        with self._reader.live_stage(after.asset) as stage:
            if is_mended and (objections := list(_not_mended(after, plans, stage))):
                return objections
            for selection in after.selections:
                if objections := _side_effects(before, after, selection, plans, stage):
                    return objections
        return list(_new_failures(before, after))[:1]


def _not_mended(after: State, plans: Sequence[Plan], stage: LiveStage) -> Iterator[Objection]:
    """A test that is gone proves nothing. So the stage must also be as the fix declares."""
    for plan in plans:
        stage.select(after.selections[plan.id.selection].stage.choices)
        check = after.checks.get(plan.id)
        # A new joint has no fixed path. The checks below and for side effects both look for it.
        if not all(change.new_type or stage.has(change) for change in plan.changes):
            yield Objection("the edit would not have its effect on the stage", plan.id)
        elif causes := after.causes(plan.id):
            reason = f"its test would still not pass: {causes[0].headline}"
            yield Objection(reason, plan.id, is_final=not any(c.new_type for c in plan.changes))
        elif check and check.verdict == "skip" and check.undecided:
            yield Objection(f"its test would still not pass: {check.reason}", plan.id, True)


def _side_effects(
    before: State, after: State, selection: Selection, plans: Sequence[Plan], stage: LiveStage
) -> list[Objection]:
    earlier = before.nearest(selection)
    old, new = before.selections[earlier].stage, after.selections[selection].stage
    if (old.is_cosmetic and new.is_cosmetic) or DESCRIPTION.of(old) == DESCRIPTION.of(new):
        return []
    assert before.offers is not None
    stage.select(new.choices)
    harms = undeclared(
        what_differs(DESCRIPTION.of(old), DESCRIPTION.of(new)), before.offers[earlier], stage
    )
    where = f"{after.asset} with {'+'.join(selection)}" if selection else after.asset
    plans_at: dict[Source, list[Plan]] = {}
    for plan in plans:
        for edit in plan.edits:
            spec = f"{edit.at.spec}/{edit.new_name}" if edit.new_name else edit.at.spec
            plans_at.setdefault(Source(edit.at.file, spec.replace("}/", "}")), []).append(plan)
    objections: dict[CheckId | None, Objection] = {}
    for harm in harms:
        blamed = [plan.id for at in stage.sources(harm.path) for plan in plans_at.get(at, ())]
        culprit = blamed[0] if len(set(blamed)) == 1 else None
        objections.setdefault(culprit, Objection(_in_words(harm, where), culprit))
    return list(objections.values())


def _in_words(harm: Difference, where: str) -> str:
    if harm.before is None or harm.after is None:
        change = f"{'gain' if harm.before is None else 'lose'} {harm.key}"
    else:
        change = f"have a {harm.key} of {harm.after} instead of {harm.before}"
    return f"{shown(harm.path)} would {change} in {where}, which mends no fault there"


def _new_failures(before: State, after: State) -> Iterator[Objection]:
    for check_id in after.checks:
        causes = after.causes(check_id)
        earlier = check_id._replace(selection=before.nearest(check_id.selection))
        if causes and not before.causes(earlier):
            yield Objection(f"{after.asset}::{check_id.name} would then fail: {causes[0].headline}")

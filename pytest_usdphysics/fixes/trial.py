"""Trying edits in memory, on every asset and variant that composes their layers.

Each such asset is read before and after. All that differs must be what a named fix declares for a
fault that this very asset had, and no test may newly fail.
"""

import contextlib
import dataclasses
import functools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ..checking.pipeline import check_asset
from ..checking.rule_loader import judges_whole_asset
from ..checking.settings import request_for
from ..files import absolute
from ..model.checks import AssetReport, Cause, Check, CheckId, SelectionReport
from ..model.edits import CannotFix, Edit, names_on_offer
from ..model.engines import ENGINES
from ..model.mechanism import VOLUMES, Mechanism
from ..model.settings import Settings
from ..model.stage import Stage
from ..model.vendors import with_included
from ..rules.rule import Run
from ..scanning.layout import Layout
from ..scanning.reader import Job, read_file
from ..snapshots.description import (
    DESCRIPTION,
    NAMESPACES,
    DescribedPrim,
    Difference,
    prim_differences,
    topic_of,
)
from ..text import shown
from ..usd.loading.opening import in_folder_of, open_sound_stage
from .kinds import declared_edits
from .layers import EditedLayers, LayerUsers
from .live_stage import LiveStage
from .plans import Plan, chosen_fixes, make_plan
from .remove_body import MASS_NAMES, heirs_of

Selection = tuple[str, ...]
Offer = tuple[Edit, ...]  # what one fix declares

_MOST_STEPS = 3  # one fix may bring another fault to light, and its fix a third
_MOST_REMEMBERED = 12  # enough for an asset and a user of its layers, with each way of a plan


class State:
    """One asset, with the edits that were in memory when it was read."""

    def __init__(self, report: AssetReport) -> None:
        self.asset, self.report = report.asset, report
        self.stages = {each.stage.selection: each.stage for each in report.selections}
        self.checks = {
            check.id._replace(selection=each.stage.selection): check
            for each in report.selections
            for check in (each.load, *each.checks)
        }
        self.offers: dict[Selection, list[Offer]] = {}  # see `StateReader.add_offers`

    def causes(self, check_id: CheckId) -> Sequence[Cause]:
        """Return why a check fails. Its variant may be one that this state has no need of."""
        check = self.checks.get(
            check_id._replace(selection=self.stage(check_id.selection).selection)
        )
        return check.causes if check and check.verdict == "fail" else ()

    def causes_since(self, before: "State", check_id: CheckId) -> list[Cause]:
        """Return those of a check's causes that it didn't have before."""
        known = {cause.headline for cause in before.causes(check_id)}
        return [cause for cause in self.causes(check_id) if cause.headline not in known]

    def stage(self, selection: Selection) -> Stage:
        """Return that selection, or the one that stands for it if its choices changed nothing."""
        if selection not in self.stages:
            selection = max((s for s in self.stages if set(s) <= set(selection)), key=len)
        return self.stages[selection]


class StateReader:
    """Reads assets afresh, in this process, so that they show the edits in memory."""

    def __init__(
        self,
        run: Run,
        names: Sequence[str],
        settings: Mapping[str, Settings],
        failures: Sequence[tuple[str, Check]],
    ) -> None:
        """`settings` are those of the run's assets, and `failures` the checks to mend, by asset."""
        self._run, self.names, self._settings = run, names, settings
        self._options = run.options._replace(sees_unsaved_edits=True)
        self._layout = Layout(run.options)
        self._fallback = settings[failures[0][0]]  # for an asset that is not in the run
        # To tell whether another asset has the same fault, it is checked for that fault too.
        # And whatever rules are on, a fix must leave no joint dangling, and no `over` of nothing.
        self._rules = [*{check.id.rule: None for _, check in failures}, "joint-ends", "lost-prims"]
        if "add-joint" in names:  # it may give a robot a second root, or a kinematic link
            self._rules += ["articulation", "links"]
        if "move-collider" in names:  # `simulate` offers it too, but the trial runs no engine
            self._rules.append("colliders")
        self._facts = [DESCRIPTION.name, *(VOLUMES if "remove-body" in names else ())]

    def read(self, asset: str) -> State:
        own = self._settings.get(asset, self._fallback)
        rules = [n for n in dict.fromkeys([*own.rules, *self._rules]) if not judges_whole_asset(n)]
        settings = dataclasses.replace(own, rules=rules, counted_rules=())
        # Take in as many variants as the limit allows, also those that the run leaves out.
        for variants, skipped in (("all", ()), ("each", ()), ("each", own.skip_variants)):
            settings = dataclasses.replace(settings, variants=variants, skip_variants=skipped)
            job = Job(absolute(asset, self._options.root), request_for(settings, self._facts))
            scan, _ = read_file(job, self._options, self._layout, from_its_folder=True)
            if scan.layers:
                break
        report = check_asset(asset, scan, settings, self._run)
        for each in report.selections:
            if not (scan.layers and each.stage.readable):
                raise CannotFix(f"it can't be tried on {asset}: {each.load.causes[-1].headline}")
            if too_large := DESCRIPTION.of(each.stage).too_large:
                raise CannotFix(f"it can't be tried on {asset}, which {too_large}")
        return State(report)

    def add_offers(self, state: State) -> None:
        """Note what the named fixes would do about the asset's faults, for any engine.

        Call this while the layers are still as they were when the asset was read.
        """
        if state.offers:
            return
        report = state.report
        if set(report.settings.engine) != set(ENGINES):
            settings = dataclasses.replace(report.settings, engine=ENGINES)
            report = check_asset(state.asset, report.scan, settings, self._run)
        with self.live_stage(state.asset) as stage:
            for each in report.selections:
                state.offers[each.stage.selection] = (
                    state.offers[()] if each.stage.is_cosmetic else list(self._offers(each, stage))
                )

    @contextlib.contextmanager
    def live_stage(self, asset: str) -> Iterator[LiveStage]:
        path = absolute(asset, self._options.root)
        with in_folder_of(path):
            yield LiveStage(open_sound_stage(path, self._options), self._options.root)

    def _offers(self, report: SelectionReport, stage: LiveStage) -> Iterator[Offer]:
        causes = (cause for check in report.checks for cause in check.causes)
        fixes = (fix for cause in causes for fix in cause.fixes if fix.name in self.names)
        for fix in {(fix.name, *fix.edits, *fix.prims): fix for fix in fixes}.values():
            stage.select(report.stage)
            with contextlib.suppress(CannotFix):
                yield declared_edits(fix, stage)


class Objection(NamedTuple):
    """Why edits are not kept."""

    reason: str
    against: CheckId | None = None  # the plan at fault, if that is known
    is_final: bool = False  # it would not help to make the same change in another layer
    is_about_the_file: bool = False  # the change is right, but we can't write it


class Objected(Exception):
    """The arguments are Objections."""


class Trial:
    def __init__(self, reader: StateReader, users: LayerUsers, layers: EditedLayers) -> None:
        self.reader, self._users, self.layers = reader, users, layers
        self._states: dict[str, State] = {}  # with the edits that have been kept
        # An asset that one edit harmed is likely to be harmed by the next. Asking it first spares
        # reading all the users of a layer again for each of them.
        self._harmed: set[str] = set()
        # Edits that are turned down come again, for the same fault in each of the other variants.
        self._read = functools.lru_cache(_MOST_REMEMBERED)(lambda asset, _edits: reader.read(asset))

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
        for user in self._users.of(_edits_of(done), with_parts=True):
            self._states.pop(user, None)
        self._states.update(states)
        self._read.cache_clear()
        return done[len(plans) :]

    def _take_step(
        self, asset: str, plans: Sequence[Plan], states: dict[str, State], *, may_go_on: bool
    ) -> list[Plan]:
        """Make the plans' edits, bring `states` up to date, and return the next step's plans."""
        edits = _edits_of(plans)
        users = self._users.of(edits)
        others = sorted({*users, *states} - {asset}, key=lambda u: (u not in self._harmed, u))
        for user in (asset, *others):
            self.reader.add_offers(states.setdefault(user, self.state_of(user)))
        self.layers.try_edits(edits)
        on_trial = self.layers.on_trial
        further: list[Plan] = []
        for user in (asset, *others):
            before, after = states[user], self._read(user, on_trial)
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
            causes = after.causes_since(first, test) if is_ours else []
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
            if causes := causes or after.causes_since(first, test):
                reason = f"its test would still not pass: {_with_its_fix(causes[0])}"
                yield Objection(reason, plan.id, not any(edit.new_name for edit in plan.changes))
            elif check and check.verdict == "skip" and check.undecided:
                yield Objection(f"its test would still not pass: {check.reason}", plan.id, True)

    def _object_if_unwritable(self, plans: Sequence[Plan]) -> None:
        known = self.layers.unwritable
        reasons = ((plan, known.get(edit.target)) for plan in plans for edit in plan.edits)
        _object(*(Objection(why, plan.id, True, True) for plan, why in reasons if why))


def _edits_of(plans: Sequence[Plan]) -> list[Edit]:
    return [edit for plan in plans for edit in plan.edits]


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
        if harms := _unaccounted(old, before.offers[old.selection], stage):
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


def _unaccounted(before: Stage, offers: Sequence[Offer], stage: LiveStage) -> list[Difference]:
    """Return what differs on the stage by now, and what no fix accounts for.

    `offers` are the fixes that the stage's faults had before the edit. One accounts for its
    differences only if the stage now has all of it, with the values that it needs on this stage.
    """
    differences = list(_what_differs(before, stage.facts))
    touched = {difference.path for difference in differences}
    declared = {
        (edit.prim, name)
        for offer in offers
        if not touched.isdisjoint(edit.prim for edit in offer if not edit.new_name)
        if all(map(stage.has, offer))
        for edit in offer
        for name in with_included(edit.names)
    }
    # A body that took others in is held to its weight, however that is written.
    for heir, is_right in heirs_of(before.mechanism, stage.facts.mechanism):
        if is_right:
            declared |= {(heir, name) for name in MASS_NAMES}
        else:
            differences.append(Difference(heir, "the mass or inertia of its parts", "", None))
    new_joints = set(_declared_new_joints(differences, offers, stage))
    return [d for d in differences if (d.path, d.key) not in declared and d.path not in new_joints]


def _what_differs(before: Stage, after: Stage) -> Iterator[Difference]:
    """Yield each value and schema that is new, gone or changed.

    A pose or a shape is described only for a prim that matters to an engine. It comes and goes
    with a schema or a target, which is listed itself, so it counts only if it changes.
    """
    old, new = (DESCRIPTION.of(stage).in_world().prims for stage in (before, after))
    absent = DescribedPrim("", {})
    for path in sorted({*old, *new}):
        for each in prim_differences(path, old.get(path, absent), new.get(path, absent)):
            if None not in (each.before, each.after) or topic_of(each.key) in NAMESPACES:
                yield each


def _declared_new_joints(
    differences: Sequence[Difference], offers: Sequence[Offer], stage: LiveStage
) -> Iterator[str]:
    """A new joint is known by its bodies. Its path depends on the layer that it is added to."""
    wanted: dict[tuple[str, ...], list[Edit]] = defaultdict(list)
    for edit in (edit for offer in offers for edit in offer if edit.new_name):
        wanted[edit.prim,].append(edit)
    for path, key, before, _ in differences:
        if key == "physics:body1" and before is None:
            edits = wanted.pop(stage.value(path, key), ())  # one joint for each, and no more
            if any(stage.has(edit, path) for edit in edits):
                yield path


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


def _with_its_fix(cause: Cause) -> str:
    names = names_on_offer([cause])
    return f"{cause.headline} (the fix {names[0]} is for that)" if names else cause.headline

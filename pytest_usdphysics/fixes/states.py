"""What the trial knows of an asset in each of its variants, and what an edit has changed there."""

from __future__ import annotations

import contextlib
import dataclasses
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from ..checking.pipeline import check_asset
from ..checking.rule_loader import judges_whole_asset
from ..checking.settings import request_for
from ..files import absolute
from ..model.checks import Cause, Check, CheckId
from ..model.edits import CannotFix, Edit
from ..model.engines import ENGINES
from ..model.mechanism import VOLUMES
from ..model.report import AssetReport, SelectionReport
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
from .kinds import declared_edits
from .live_stage import LiveStage, open_live_stage
from .remove_body import MASS_NAMES, heirs_of

Selection = tuple[str, ...]
Offer = tuple[Edit, ...]  # what one fix declares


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

    def live_stage(self, asset: str) -> contextlib.AbstractContextManager[LiveStage]:
        return open_live_stage(asset, self._options)

    def _offers(self, report: SelectionReport, stage: LiveStage) -> Iterator[Offer]:
        causes = (cause for check in report.checks for cause in check.causes)
        fixes = (fix for cause in causes for fix in cause.fixes if fix.name in self.names)
        for fix in {(fix.name, *fix.edits, *fix.prims): fix for fix in fixes}.values():
            stage.select(report.stage)
            with contextlib.suppress(CannotFix):
                yield declared_edits(fix, stage)


def side_effects(before: Stage, offers: Sequence[Offer], stage: LiveStage) -> list[Difference]:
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

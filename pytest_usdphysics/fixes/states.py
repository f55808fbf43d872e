"""What the trial knows of an asset: its checks and its description, in each of its variants."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Iterator, Mapping, Sequence

from ..checking.pipeline import check_asset
from ..checking.rule_loader import judges_whole_asset
from ..checking.settings import request_for
from ..files import absolute
from ..model.checks import Cause, Check, CheckId
from ..model.edits import CannotFix, Change
from ..model.report import AssetReport, SelectionReport
from ..model.settings import Settings
from ..rules.shared.asset import Run
from ..scanning.layout import Layout
from ..scanning.reader import Job, read_file
from ..snapshots.description import DESCRIPTION
from ..usd.editing.live_stage import LiveStage, open_live_stage
from .plans import declared_changes

Selection = tuple[str, ...]


class State:
    """One asset, with the edits that were in memory when it was read."""

    def __init__(self, report: AssetReport, own_settings: Settings) -> None:
        self.asset, self._engines = report.asset, own_settings.engine
        self.selections = {each.stage.selection: each for each in report.selections}
        self.checks = {
            check.id._replace(selection=selection): check
            for selection, each in self.selections.items()
            for check in (each.load, *each.checks)
        }
        # What each fix that one of its failures offers would do. See `StateReader.add_offers`.
        self.offers: dict[Selection, list[tuple[Change, ...]]] | None = None

    def causes(self, check_id: CheckId) -> list[Cause]:
        """Return why a check fails, for the engines that are named for this asset."""
        check = self.checks.get(check_id)
        causes = check.causes if check and check.verdict == "fail" else ()
        return [c for c in causes if not c.harms or set(c.harms) & set(self._engines)]

    def nearest(self, selection: Selection) -> Selection:
        """Return that selection, or the one that stands for it if its choices changed nothing."""
        if selection in self.selections:
            return selection
        return max((each for each in self.selections if set(each) <= set(selection)), key=len)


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
        self._run, self._names, self._settings = run, names, settings
        self._options = run.options._replace(sees_unsaved_edits=True)
        self._layout = Layout(run.options)
        self._fallback = settings[failures[0][0]]  # for an asset that is not in the run
        # To tell whether another asset has the same fault, it is checked for that fault too.
        # And whatever rules are on, a fix must leave no joint dangling.
        self._rules = [*dict.fromkeys(check.id.rule for _, check in failures), "joint-ends"]
        self._engines = [engine for asset, _ in failures for engine in settings[asset].engine]

    def read(self, asset: str) -> State:
        own = self._settings.get(asset, self._fallback)
        rules = dict.fromkeys([*own.rules, *self._rules])
        settings = dataclasses.replace(
            own,
            rules=[name for name in rules if not judges_whole_asset(name)],
            counted_rules=(),
            engine=list(dict.fromkeys([*own.engine, *self._engines])),
        )
        # Take in as many variants as the limit allows, also those that the run leaves out.
        for variants, skipped in (("all", ()), ("each", ()), ("each", own.skip_variants)):
            settings = dataclasses.replace(settings, variants=variants, skip_variants=skipped)
            job = Job(
                absolute(asset, self._options.root), request_for(settings, [DESCRIPTION.name])
            )
            scan, _ = read_file(job, self._options, self._layout, from_its_folder=True)
            if scan.layers:
                break
        report = check_asset(asset, scan, settings, self._run)
        for each in report.selections:
            if not (scan.layers and each.stage.readable):
                raise CannotFix(f"it can't be tried on {asset}: {each.load.causes[-1].headline}")
            if too_large := DESCRIPTION.of(each.stage).too_large:
                raise CannotFix(f"it can't be tried on {asset}, which {too_large}")
        return State(report, own)

    def add_offers(self, state: State) -> None:
        """Call this while the layers are still as they were when the asset was read."""
        if state.offers is not None:
            return
        state.offers = {selection: [] for selection in state.selections}
        with self.live_stage(state.asset) as stage:
            for selection, report in state.selections.items():
                if report.stage.is_cosmetic:
                    state.offers[selection] = state.offers[()]
                else:
                    state.offers[selection] = list(dict.fromkeys(self._offers(report, stage)))

    def live_stage(self, asset: str) -> contextlib.AbstractContextManager[LiveStage]:
        return open_live_stage(asset, self._options)

    def _offers(self, report: SelectionReport, stage: LiveStage) -> Iterator[tuple[Change, ...]]:
        causes = (cause for check in report.checks for cause in check.causes)
        for fix in (fix for cause in causes for fix in cause.fixes if fix.name in self._names):
            stage.select(report.stage.choices)
            with contextlib.suppress(CannotFix):
                yield declared_changes(fix, stage)

"""Mending the failures of a run: plan each, try it, and write what holds."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from ..checking.layer_users import LayerUsers
from ..files import absolute, digest_of, outer_file
from ..model.checks import Check, CheckId
from ..model.edits import FIX_NAMES, CannotFix, FixOutcome
from ..model.facts import Scan
from ..model.report import AssetReport
from ..rules.shared.asset import Run
from ..usd.loading.opening import caught_diagnostics
from .asset_fixer import AssetFixer
from .edited_layers import EditedLayers
from .plans import chosen_fixes, fix_names
from .states import StateReader
from .trial import Trial


class Mended(NamedTuple):
    outcomes: Sequence[FixOutcome] = ()
    written: Sequence[str] = ()  # the files
    without_fix: int = 0  # how many failures have none of the fixes that were named


class Fixer:
    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._reports: dict[str, AssetReport] = {}
        self._digests: dict[str, str] = {}

    def add(self, report: AssetReport, root: str) -> None:
        """Take in an asset as soon as it has been read, to notice if its files change later."""
        if report.asset in self._reports:
            return
        self._reports[report.asset] = report
        if any(chosen_fixes(check, self._names) for check in report.checks):
            for layer in set(report.scan.layers) - self._digests.keys():
                self._digests[layer] = digest_of(absolute(outer_file(layer), root))

    def mend(
        self,
        failures: Sequence[tuple[str, Check]],
        run: Run,
        scan_files: Callable[[Sequence[str]], Iterable[Scan]],
    ) -> Mended:
        """Mend these checks, each given with its asset. `scan_files` reads any files below root."""
        fixable = [(asset, check) for asset, check in failures if chosen_fixes(check, self._names)]
        if not fixable:
            return Mended(without_fix=len(failures))
        options, settings = run.options, {a: r.settings for a, r in self._reports.items()}
        with caught_diagnostics() as _kept_from_the_terminal:
            users = LayerUsers(options, scan_files, self._reports)
            layers = EditedLayers(options.root, users, self._digests)
            reader = StateReader(run, self._names, settings, fixable)
            try:
                outcomes = list(
                    self._try_all(fixable, reader, Trial(reader, users, layers), layers)
                )
            finally:
                layers.close()
        mended = {outcome.asset for outcome in outcomes if not outcome.refusal}
        try:
            written = layers.write(
                sorted({f for a in mended for f in self._reports[a].scan.layers})
            )
        except CannotFix as error:
            outcomes = [each._replace(refusal=each.refusal or str(error)) for each in outcomes]
            written = []
        return Mended(outcomes, written, len(failures) - len(fixable))

    def _try_all(
        self,
        failures: Sequence[tuple[str, Check]],
        reader: StateReader,
        trial: Trial,
        layers: EditedLayers,
    ) -> Iterator[FixOutcome]:
        by_asset: dict[str, list[Check]] = {}
        for asset, check in failures:
            by_asset.setdefault(asset, []).append(check)
        for asset, checks in by_asset.items():
            report = self._reports[asset]
            try:
                layers.refuse_if_changed(report.scan.layers)
                trial.state_of(asset)
            except CannotFix as error:
                yield from (self._refused(asset, check, str(error)) for check in checks)
                continue
            unloaded = {each.stage.selection for each in report.selections if each.load.causes}
            by_fix: dict[str, list[CheckId]] = {name: [] for name in FIX_NAMES}
            for check in checks:
                if unloaded & {(), check.id.selection}:
                    why = "its load fails, and what is missing may be the cause: mend that first"
                    yield self._refused(asset, check, why)
                else:
                    names = fix_names(chosen_fixes(check, self._names))
                    by_fix[max(names, key=FIX_NAMES.index)].append(check.id)
            fixer = AssetFixer(asset, self._names, reader, trial)
            for tests in filter(None, by_fix.values()):
                yield from fixer.mend(tests)
                twins = [t for t in _untested_twins(report, tests) if t.selection not in unloaded]
                yield from (outcome for outcome in fixer.mend(twins) if outcome.names)

    def _refused(self, asset: str, check: Check, why: str) -> FixOutcome:
        fixes = chosen_fixes(check, self._names)
        edits = [edit for fix in fixes for edit in fix.edits]
        return FixOutcome(asset, check.id.name, fix_names(fixes), edits, why)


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

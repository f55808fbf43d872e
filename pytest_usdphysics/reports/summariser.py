"""From the report on an asset to its summary."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Sequence

from ..checking.rule_loader import rule_named
from ..model.engines import Engine
from ..model.report import AssetReport, SelectionReport
from ..model.settings import ROWS, Settings
from ..rules.load import waivers_of
from ..text import as_list, printable, some
from .asset_summary import AssetSummary


class Summariser:
    """Sums up the assets of one run. Only so many of them get pictures."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._assets = self._pictured = 0

    @property
    def facts(self) -> Sequence[str]:
        """The optional facts that the reports need, beside those of the rules."""
        if not self._settings.html:
            return ()
        from .html.pictures import FACTS

        return FACTS

    def summarise(self, report: AssetReport, known: Container[str] = ()) -> AssetSummary:
        """`known` names the tests that are expected to fail."""
        self._assets += 1
        summary = _counts(report)
        if self._settings.tree or self._settings.summary:
            summary = self._with_trees(summary, report, known)
        if self._settings.html:
            summary = self._with_pictures(summary, report, known)
        return summary

    def _with_trees(
        self, summary: AssetSummary, report: AssetReport, known: Container[str]
    ) -> AssetSummary:
        from .tree import rows_of

        trees, broken = {}, []
        for each in report.selections:
            failures = [check.id for check in each.checks_to_test if check.verdict == "fail"]
            if each.stage.bodies and (failures or (self._settings.tree and not each.stage.choices)):
                trees[each.load.id.tag] = rows_of(each, report.settings.joint_types)
            if any(rule_named(f.rule).is_structural and f.name not in known for f in failures):
                broken.append(each.load.id.tag)
        return summary._replace(trees=trees, broken_structures=broken)

    def _with_pictures(
        self, summary: AssetSummary, report: AssetReport, known: Container[str]
    ) -> AssetSummary:
        from .html.pictures import DRAW_ALL_UP_TO, MOST_ASSETS, pictures_of

        fails = any(c.verdict == "fail" and c.id.name not in known for c in report.checks)
        self._pictured += fails
        if self._assets <= DRAW_ALL_UP_TO or (fails and self._pictured <= MOST_ASSETS):
            return summary._replace(pictures=pictures_of(report, unmarked=known))
        return summary


def _counts(report: AssetReport) -> AssetSummary:
    authored, *variants = selections = report.selections
    loads, pairs = [each.load for each in selections], _pairs(authored)
    has_errors = any(load.verdict == "fail" for load in loads)
    faults = {fault for each in selections for fault in each.other_engines_faults}
    lacking = [waiver for load in loads for waiver in waivers_of(load).suggested]
    return AssetSummary(
        bodies=len(authored.stage.bodies),
        joints=sum(joint.on_stage for joint in authored.stage.joints),
        pairs=len(pairs),
        variant_pairs=sum(len(_pairs(variant) - pairs) for variant in variants),
        selections=len(variants),
        skipped_choices=len(report.scan.skipped_choices),
        load="none" if not authored.stage.readable else "partial" if has_errors else "whole",
        rules=report.settings.rules,
        has_other_checks=any(each.checks for each in selections),
        settings=_in_words(report.settings),
        other_engines_faults=Counter(engine.name for engine, _ in faults),
        waived=sorted({path for load in loads for path in waivers_of(load).waived}),
        waivers_to_pass=[*report.settings.allow_missing, *lacking] if lacking else [],
        excused=sum(
            check.undecided and check.verdict == "skip"
            for each in selections
            if each.stage.problems and each.checks
            for check in each.checks_to_test
        ),
        remarks=report.remarks,
    )


def _in_words(settings: Settings) -> dict[str, str]:
    def with_origin(key: str, text: str) -> str:
        origin = settings.origins.get(key)
        return printable(f"{text} (from {origin})" if origin else text)

    said = {
        "Rules": with_origin("rules", ", ".join(["load", *settings.rules])),
        "Joint types": str(settings.joint_types),
    }
    for key in settings.origins:
        if ROWS[key].label and (value := getattr(settings, key)):
            said[ROWS[key].label] = with_origin(key, some(list(map(_word, as_list(value))), 3))
    return said


def _word(value: object) -> str:
    if isinstance(value, Engine):
        return value.name
    return f"{value:g}" if isinstance(value, float) else str(value)


def _pairs(selection: SelectionReport) -> set[tuple[str, str]]:
    return {(parent.path, child.path) for parent, child in selection.mechanism.pairs}

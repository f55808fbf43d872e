"""What a run covered: a record for each file, and the closing summary of them all."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ..model.engines import ENGINES
from ..model.facts import Scan
from ..model.report import SelectionReport
from ..model.settings import Settings
from ..text import as_list, count, printable, some
from .tree import Row

_MOST_SETTINGS = 10
_LABELS = {
    "engine": "Engine",
    "tolerance_mm": "Tolerance in mm",
    "tolerance_degrees": "Tolerance in degrees",
    "variants": "Variants",
    "skip_variants": "Variants skipped",
    "allow_missing": "Waivers",
}


class FileRecord(NamedTuple):
    """Under xdist, it travels to the main process with a test's report."""

    bodies: int
    joints: int
    pairs: int
    variant_pairs: int  # those that the authored selection lacks
    selections: int
    skipped_choices: int
    load: str  # "whole", "partial" or "none"
    checks_pairs: bool
    settings: Mapping[str, str]  # in words, by their label in the summary
    is_default_run: bool
    has_snapshot_rule: bool
    other_engines_faults: Mapping[str, int]  # by the engine that they harm
    waived: Sequence[str]
    undecided: int  # checks that are skipped because a missing layer could explain their failure
    tests: int = 0
    untested_passes: int = 0
    parts: int = 0
    trees: Mapping[str, Sequence[Row]] = {}  # by variant tag
    broken_structures: Sequence[str] = ()  # the tags of those that have a fault to draw


def record_of(scan: Scan, judgements: Sequence[SelectionReport], policy: Settings) -> FileRecord:
    authored, *variants = judgements
    pairs = _pairs(authored)
    has_errors = any(judgement.load.verdict == "fail" for judgement in judgements)
    unnamed = {fault for judgement in judgements for fault in judgement.other_engines_faults}
    return FileRecord(
        bodies=len(authored.stage.bodies),
        joints=sum(joint.on_stage for joint in authored.stage.joints),
        pairs=len(pairs),
        variant_pairs=sum(len(_pairs(variant) - pairs) for variant in variants),
        selections=len(variants),
        skipped_choices=len(scan.skipped_choices),
        load="none" if not authored.stage.readable else "partial" if has_errors else "whole",
        checks_pairs="nested-body" in policy.rules,
        settings=_settings(policy),
        has_snapshot_rule="snapshot" in policy.rules,
        waived=sorted({path for judgement in judgements for path in judgement.load.waived}),
        undecided=sum(
            check.undecided for judgement in judgements for check in judgement.checks_to_test
        ),
        is_default_run=list(policy.rules) == ["nested-body"],
        other_engines_faults=Counter(engine.name for engine, _ in unnamed),
    )


def describe(files: Sequence[FileRecord], tests_run: int) -> Iterator[str]:
    def total(field: str) -> int:
        return sum(getattr(file, field) for file in files)

    loads = Counter(file.load for file in files)
    yield (
        f"{count(len(files), 'file')}: {count(total('bodies'), 'rigid body', 'rigid bodies')}, "
        f"{count(total('joints'), 'joint')}, {count(total('pairs'), 'nested pair')}"
    )
    if total("checks_pairs") and not total("pairs") and not total("variant_pairs"):
        where = "" if loads["whole"] == len(files) else " in what could be read"
        yield f"No nested rigid-body pairs were found{where}, so nested-body checked nothing."
        if total("is_default_run"):
            yield "To check flat robots too, add --usdphysics-rules=strict"
    for key, engine in ENGINES:
        if faults := sum(file.other_engines_faults.get(key, 0) for file in files):
            yield (
                f"{count(faults, 'fault')} that only {engine} minds: to see "
                f"{'it' if faults == 1 else 'them'}, add --usdphysics-engine={key}"
            )
    if loads["none"]:
        yield f"{count(loads['none'], 'file')} could not be checked"
    if loads["partial"]:
        yield f"{count(loads['partial'], 'file')} checked only as far as a failing load allowed"
    if waived := [path for file in files for path in file.waived]:
        assets = count(sum(bool(file.waived) for file in files), "asset")
        names = some(sorted(set(waived)), 3)
        yield f"{count(len(waived), 'missing path')} waived in {assets}, and not checked: {names}"
    if undecided := total("undecided"):
        yield f"{count(undecided, 'check')} skipped, as a missing layer could be why they fail"
    if selections := total("selections"):
        more = total("variant_pairs")
        added = f", with {count(more, 'more nested pair')}" if more else ""
        yield f"{count(selections, 'variant selection')} tried{added}"
    if skipped := total("skipped_choices"):
        yield f"{count(skipped, 'variant')} not tried, as skip_variants asks"
    if parts := total("parts"):
        owners = "its owner" if parts == 1 else "their owners"
        yield f"{count(parts, 'part layer')} checked through {owners}"
    if passes := total("untested_passes"):
        yield f"{count(passes, 'check')} passed without a test (failures only)"
    if tests_run < total("tests"):
        yield f"Only {tests_run:,} of these files' {total('tests'):,} tests ran"
    yield from _what_applied_where(files)


def _what_applied_where(files: Sequence[FileRecord]) -> Iterator[str]:
    for label in ("Rules", "Joint types", *_LABELS.values()):
        uses = Counter(file.settings[label] for file in files if label in file.settings)
        if list(uses.values()) == [len(files)]:
            yield f"{label}: {next(iter(uses))}"
            continue
        lines = [f"{label}: {text} in {count(n, 'file')}" for text, n in sorted(uses.items())]
        yield from lines[:_MOST_SETTINGS]
        if len(lines) > _MOST_SETTINGS:
            yield f"{label}: {count(len(lines) - _MOST_SETTINGS, 'other setting')} elsewhere"


def _settings(policy: Settings) -> dict[str, str]:
    def with_origin(key: str, text: str) -> str:
        return printable(f"{text} (from {policy.origins[key]})" if key in policy.origins else text)

    settings = {
        "Rules": with_origin("rules", ", ".join(["load", *policy.rules])),
        "Joint types": str(policy.joint_types),
    }
    for key, label in _LABELS.items():
        if key in policy.origins and (value := getattr(policy, key)):
            text = (
                f"{value:g}"
                if isinstance(value, float)
                else some([str(getattr(v, "name", v)) for v in as_list(value)])
            )
            settings[label] = with_origin(key, text)
    return settings


def _pairs(judgement: SelectionReport) -> set[tuple[str, str]]:
    return {(parent.path, child.path) for parent, child in judgement.mechanism.pairs}

"""The closing summary: what a run checked, and what it did not."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from ..model.engines import ENGINES
from ..model.settings import ROWS, Settings
from ..text import count, printable, some
from .asset_summary import AssetSummary
from .messages import ini_word

_MOST_SETTINGS = 10


def coverage_lines(assets: Sequence[AssetSummary], tests_run: int) -> list[str]:
    if not assets:
        return []
    lines = [*_what_was_found(assets), *_what_was_not_checked(assets), *_how_it_was_checked(assets)]
    if tests_run < (tests := _total(assets, "tests")):
        lines.append(f"Only {tests_run:,} of these files' {tests:,} tests ran")
    return [*lines, *_what_applied_where(assets)]


def waivers_to_pass(assets: Mapping[str, AssetSummary], run: Settings) -> list[str]:
    """Return one value of `allow_missing` for the whole run, if any waiver is lacking."""
    waivers = [waiver for name in sorted(assets) for waiver in assets[name].waivers_to_pass]
    return list(dict.fromkeys([*run.allow_missing, *waivers])) if waivers else []


def ini_block(waivers: Sequence[str]) -> list[str]:
    if not waivers:
        return []
    advice = "To waive all that is missing, if no body or joint depends on it, use in the ini file:"
    return [
        advice,
        "usdphysics_allow_missing =",
        *(printable(f"    {ini_word(w)}") for w in waivers),
    ]


def _total(assets: Sequence[AssetSummary], field: str) -> int:
    return sum(getattr(asset, field) for asset in assets)


def _what_was_found(assets: Sequence[AssetSummary]) -> Iterator[str]:
    bodies, joints, pairs = (_total(assets, field) for field in ("bodies", "joints", "pairs"))
    yield (
        f"{count(len(assets), 'file')}: {count(bodies, 'rigid body', 'rigid bodies')}, "
        f"{count(joints, 'joint')}, {count(pairs, 'nested pair')}"
    )
    if _total(assets, "has_other_checks"):
        return
    if any("nested-body" in asset.rules for asset in assets):
        where = "" if all(a.load == "whole" for a in assets) else " in what could be read"
        yield f"No nested rigid-body pairs were found{where}, so nested-body checked nothing."
    if any(list(asset.rules) == ["nested-body"] for asset in assets):
        yield "To check flat robots too, add --usdphysics-rules=strict"


def _what_was_not_checked(assets: Sequence[AssetSummary]) -> Iterator[str]:
    for engine in ENGINES:
        if faults := sum(asset.other_engines_faults.get(engine.name, 0) for asset in assets):
            advice = f"add --usdphysics-engine={engine.name}"
            if any("simulate" in asset.rules for asset in assets):
                advice += f" (and leave out simulate, unless {engine.title} is installed)"
            yield (
                f"{count(faults, 'fault')} that only {engine.title} minds: to see "
                f"{'it' if faults == 1 else 'them'}, {advice}"
            )
    loads = Counter(asset.load for asset in assets)
    if loads["none"]:
        yield f"{count(loads['none'], 'file')} could not be checked"
    if loads["partial"]:
        yield f"{count(loads['partial'], 'file')} checked only as far as a failing load allowed"
    if waived := [path for asset in assets for path in asset.waived]:
        where = count(sum(bool(asset.waived) for asset in assets), "asset")
        names = some(sorted(set(waived)), 3)
        yield f"{count(len(waived), 'missing path')} waived in {where}, and not checked: {names}"
    if excused := _total(assets, "excused"):
        yield f"{count(excused, 'check')} skipped, as a missing layer could be why they fail"
    if skipped := _total(assets, "skipped_choices"):
        yield f"{count(skipped, 'variant')} not tried, as skip_variants asks"
    remarks: Counter[tuple[str, str]] = Counter()
    for one, many, number in (remark for asset in assets for remark in asset.remarks):
        remarks[one, many] += number
    yield from (printable(count(number, *words)) for words, number in remarks.items() if number)


def _how_it_was_checked(assets: Sequence[AssetSummary]) -> Iterator[str]:
    if selections := _total(assets, "selections"):
        more = _total(assets, "variant_pairs")
        added = f", with {count(more, 'more nested pair')}" if more else ""
        yield f"{count(selections, 'variant selection')} tried{added}"
    if parts := _total(assets, "parts"):
        owners = "its owner" if parts == 1 else "their owners"
        yield f"{count(parts, 'part layer')} checked through {owners}"
    if passes := _total(assets, "untested_passes"):
        yield f"{count(passes, 'check')} passed without a test (failures only)"


def _what_applied_where(assets: Sequence[AssetSummary]) -> Iterator[str]:
    for label in ("Rules", "Joint types", *(row.label for row in ROWS.values() if row.label)):
        uses = Counter(asset.settings[label] for asset in assets if label in asset.settings)
        if list(uses.values()) == [len(assets)]:
            yield f"{label}: {next(iter(uses))}"
            continue
        lines = [f"{label}: {text} in {count(n, 'file')}" for text, n in sorted(uses.items())]
        yield from lines[:_MOST_SETTINGS]
        if len(lines) > _MOST_SETTINGS:
            yield f"{label}: {count(len(lines) - _MOST_SETTINGS, 'other setting')} elsewhere"

"""The closing summary: what a run checked, and what it did not.

An asset's report is large, so it is reduced at once to an `AssetSummary`. At the end those are
added up and worded, and with the faults they make the `RunSummary` that the reports show.
"""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ..files import write_atomically
from ..model.checks import AssetReport, CheckId, SelectionReport, Tally
from ..model.edits import FIX_NAMES, names_on_offer
from ..model.engines import ENGINES, Engine
from ..model.settings import ROWS, Settings
from ..rules.load import waivers_of
from ..text import as_list, count, option, printable, some
from .messages import MOST_WAIVERS, how_to_waive

if TYPE_CHECKING:
    from .faults import Fault

_MOST_SETTINGS = 10


class AssetSummary(NamedTuple):
    """Plain data, since under xdist it travels to the main process with a test's report."""

    bodies: int
    joints: int
    pairs: int
    variant_pairs: int  # those that the authored selection lacks
    selections: int
    is_whole: bool  # nothing of it failed to load
    rules: Sequence[str]
    has_other_checks: bool  # than those of `load`
    settings: Mapping[str, str]  # in words, by their label in the summary
    other_engines_faults: Mapping[str, int]  # by the name of the engine that they harm
    waivers: Sequence[str]  # those that it has
    waived: Sequence[str]  # the missing paths that they let pass
    lacking_waivers: Sequence[Sequence[str]]  # those that each failed `load` suggests
    tallies: Sequence[Tally]
    fixes: Sequence[str]  # the first that each new failure offers
    tests: int = 0
    untested_passes: int = 0
    parts: int = 0
    tree: Sequence[tuple[str, str]] = ()  # lines for the terminal, each with its style
    diagrams: Mapping[str, str] = {}  # in Mermaid, by their titles
    pictures: Sequence[tuple[str, Mapping[str, int]]] = ()  # each an `html.page.Picture`


class Summariser:
    """Sums up the assets of one run. Only so many of them get pictures."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._assets: set[str] = set()
        self._pictured: set[str] = set()

    @property
    def facts(self) -> Sequence[str]:
        """The optional facts that the reports need, beside those of the rules."""
        if not self._settings.html:
            return ()
        from .html.page import FACTS

        return FACTS

    def summarise(self, report: AssetReport, known: Container[str] = ()) -> AssetSummary:
        """`known` names the tests that are expected to fail. An asset may be summed up again."""
        settings, summary = self._settings, _counts(report, known)
        if settings.tree or settings.summary:
            from .tree import diagrams_of, tree_lines

            summary = summary._replace(
                tree=list(tree_lines(report)) if settings.tree else (),
                diagrams=diagrams_of(report, known) if settings.summary else {},
            )
        if settings.html:
            from .html.page import DRAW_ALL_UP_TO, MOST_ASSETS, pictures_of

            self._assets.add(report.asset)
            fails = any(c.verdict == "fail" and c.id.name not in known for c in report.checks)
            if fails and len(self._pictured) < MOST_ASSETS:
                self._pictured.add(report.asset)
            if len(self._assets) <= DRAW_ALL_UP_TO or report.asset in self._pictured:
                summary = summary._replace(pictures=pictures_of(report, unmarked=known))
        return summary


def _counts(report: AssetReport, known: Container[str]) -> AssetSummary:
    authored, *variants = selections = report.selections
    pairs, waivers = _pairs(authored), [waivers_of(each.load) for each in selections]
    is_whole = all(each.load.verdict != "fail" for each in selections)
    faults = {fault for each in selections for fault in each.other_engines_faults}
    failures = (c for c in report.checks if c.verdict == "fail" and c.id.name not in known)
    bodies, joints = authored.stage.count_bodies_and_joints()
    return AssetSummary(
        bodies=bodies,
        joints=joints,
        pairs=len(pairs),
        variant_pairs=sum(len(_pairs(variant) - pairs) for variant in variants),
        selections=len(variants),
        is_whole=is_whole,
        rules=report.settings.rules,
        has_other_checks=any(each.checks for each in selections),
        settings=_in_words(report.settings),
        other_engines_faults=Counter(engine.name for engine, _ in faults),
        waivers=report.settings.allow_missing,
        waived=sorted({path for each in waivers for path in each.waived}),
        lacking_waivers=[each.suggested for each in waivers if each.suggested],
        tallies=[*_unchecked(report, is_whole), *report.tallies],
        fixes=names_on_offer(cause for check in failures for cause in check.causes),
    )


def _unchecked(report: AssetReport, is_whole: bool) -> Iterator[Tally]:
    def tally(number: int, noun: str, what: str) -> Tally:
        return Tally(f"{noun} {what}", f"{noun}s {what}", number)

    if not report.scan.authored.readable:
        yield tally(1, "file", "could not be checked")
    elif not is_whole:
        yield tally(1, "file", "did not load whole, and could be checked only in part")
    if skips := len(excused(report)):
        yield tally(skips, "check", "skipped, since what did not load could explain a failure")
    if untried := len(report.scan.skipped_choices):
        yield tally(untried, "variant", "not tried, as skip_variants asks")


def excused(report: AssetReport) -> set[CheckId]:
    """Return the checks that are skipped because a missing layer could explain their failure."""
    incomplete = (each for each in report.selections if each.stage.problems and each.checks)
    checks = (check for each in incomplete for check in each.checks_to_test)
    return {check.id for check in checks if check.undecided and check.verdict == "skip"}


def _pairs(selection: SelectionReport) -> set[tuple[str, str]]:
    return {(parent.path, child.path) for parent, child in selection.stage.mechanism.pairs}


def _in_words(settings: Settings) -> dict[str, str]:
    def word(value: object) -> str:
        if isinstance(value, Engine):
            return value.name
        return f"{value:g}" if isinstance(value, float) else str(value)

    def with_origin(key: str, text: str) -> str:
        origin = settings.origins.get(key)
        return printable(f"{text} (from {origin})" if origin else text)

    said = {
        "Rules": with_origin("rules", ", ".join(["load", *settings.rules])),
        "Joint types": str(settings.joint_types),
    }
    for key in settings.origins:
        if ROWS[key].label and (value := getattr(settings, key)):
            said[ROWS[key].label] = with_origin(key, some(list(map(word, as_list(value))), 3))
    return said


class RunSummary(NamedTuple):
    settings: Settings
    assets: Mapping[str, AssetSummary]  # in the order of their names
    tests_run: int  # of those that the assets have
    # Only the command and the written reports need the rest.
    outcomes: Mapping[str, int] = {}  # the number of tests that "passed", "failed" and so on
    faults: Sequence[Fault] = ()
    known: Sequence[tuple[str, str, str]] = ()  # each known failure's asset, test and reason
    other_failure: str = ""  # why the run is red, if none of these tests is

    def closing_lines(self, *, verbose: bool) -> list[str]:
        lines = [*self.coverage(), self._waived(), *(self._settings_used() if verbose else ())]
        return [line for line in [*lines, *self._waivers_to_paste()] if line]

    def coverage(self) -> Iterator[str]:
        """Say what was checked, and then what was not, other than what is waived."""
        if self.other_failure:
            yield self.other_failure
        if self.assets:
            yield from self._checked()
            yield from self._not_checked()

    def _waived(self, most_named: int = 3) -> str:
        if not (paths := [path for asset in self.assets.values() for path in asset.waived]):
            return ""
        where = count(sum(bool(asset.waived) for asset in self.assets.values()), "asset")
        names = f": {some(sorted(set(paths)), most_named)}" if most_named else ""
        return f"{count(len(paths), 'missing path')} waived in {where}, and not checked{names}"

    def _settings_used(self) -> Iterator[str]:
        assets = self.assets.values()
        for label in ("Rules", "Joint types", *(row.label for row in ROWS.values() if row.label)):
            uses = Counter(asset.settings[label] for asset in assets if label in asset.settings)
            if list(uses.values()) == [len(assets)]:
                yield f"{label}: {next(iter(uses))}"
                continue
            lines = [f"{label}: {text} in {count(n, 'file')}" for text, n in sorted(uses.items())]
            yield from lines[:_MOST_SETTINGS]
            if len(lines) > _MOST_SETTINGS:
                yield f"{label}: {count(len(lines) - _MOST_SETTINGS, 'other setting')} elsewhere"

    def appendices(self) -> Iterator[tuple[str, Sequence[str], Sequence[Sequence[str]]]]:
        """Yield the title, the head and the rows of each table that a report folds away."""
        if self.known:
            yield count(len(self.known), "known failure"), ("Asset", "Test", "Reason"), self.known
        if waived := [(name, path) for name, each in self.assets.items() for path in each.waived]:
            yield self._waived(most_named=0), ("Asset", "Missing"), waived
        if settings := [[line] for line in self._settings_used()]:
            yield "Settings", ("What applied",), settings

    def fixes_on_offer(self, assets: Iterable[str]) -> str:
        """Return the value of the setting `fix` that mends all that it can of these assets."""
        names = {name for asset in assets for name in self.assets[asset].fixes}
        return ",".join(sorted(names, key=FIX_NAMES.index))

    def totals(self) -> str:
        return ", ".join(f"{n:,} {outcome}" for outcome, n in sorted(self.outcomes.items()))

    def write_reports(self, exit_code: int) -> None:
        """Write those that the settings ask for. It may raise an OSError."""
        run = self
        if exit_code and not self.faults:  # so that a report never looks greener than its run
            why = f"The run failed for another reason (exit code {exit_code:d}): see the log"
            run = self._replace(other_failure=why)
        if self.settings.summary:
            from . import markdown

            markdown.append(self.settings.summary, lambda room: markdown.render(run, room))
        if path := self.settings.html:
            from .html.page import render

            Path(path).parent.mkdir(parents=True, exist_ok=True)
            write_atomically(os.path.realpath(path), render(run).encode(errors="backslashreplace"))

    def _total(self, field: str) -> int:
        return sum(getattr(asset, field) for asset in self.assets.values())

    def _checked(self) -> Iterator[str]:
        bodies, joints, pairs = map(self._total, ("bodies", "joints", "pairs"))
        yield (
            f"{count(len(self.assets), 'file')}: {count(bodies, 'rigid body', 'rigid bodies')}, "
            f"{count(joints, 'joint')}, {count(pairs, 'nested pair')}"
        )
        also = []
        if selections := self._total("selections"):
            more = self._total("variant_pairs")
            added = f", with {count(more, 'more nested pair')}" if more else ""
            also.append(f"{count(selections, 'variant selection')} tried{added}")
        if parts := self._total("parts"):
            owners = "its owner" if parts == 1 else "their owners"
            also.append(f"{count(parts, 'part layer')} checked through {owners}")
        if passes := self._total("untested_passes"):
            also.append(f"{count(passes, 'check')} passed without a test (failures only)")
        if also:
            yield "; ".join(also)

    def _not_checked(self) -> Iterator[str]:
        assets, front_end = self.assets.values(), self.settings.front_end
        if not self._total("has_other_checks") and any("nested-body" in a.rules for a in assets):
            where = "" if all(asset.is_whole for asset in assets) else " in what could be read"
            yield f"No nested rigid-body pairs were found{where}, so nested-body checked nothing."
            if any(list(asset.rules) == ["nested-body"] for asset in assets):
                yield f"To check flat robots too, add {option(front_end, 'rules', 'strict')}"
        yield from filter(None, map(self._faults_only_in, ENGINES))
        tallies: Counter[tuple[str, str]] = Counter()
        for one, many, number in (tally for asset in assets for tally in asset.tallies):
            tallies[one, many] += number
        yield from (printable(count(n, *words)) for words, n in tallies.items() if n)
        if self.tests_run < (tests := self._total("tests")):
            yield f"Only {self.tests_run:,} of these files' {tests:,} tests ran"

    def _faults_only_in(self, engine: Engine) -> str:
        assets = self.assets.values()
        if not (faults := sum(asset.other_engines_faults.get(engine.name, 0) for asset in assets)):
            return ""
        advice = f"add {option(self.settings.front_end, 'engine', engine.name)}"
        if any("simulate" in asset.rules for asset in assets):
            advice += f" (and leave out simulate, unless {engine.title} is installed)"
        return (
            f"{count(faults, 'more fault affects', 'more faults affect')} only {engine.title}. "
            f"To see {'it' if faults == 1 else 'them'}, {advice}"
        )

    def _waivers_to_paste(self) -> list[str]:
        """Give one value of `allow_missing` for the whole run, unless a failure has given it."""
        lacking = [asset for asset in self.assets.values() if asset.lacking_waivers]
        suggestions = [each for asset in lacking for each in asset.lacking_waivers]
        waivers = [*self.settings.allow_missing]
        for asset in lacking:
            waivers += [*asset.waivers, *(w for each in asset.lacking_waivers for w in each)]
        waivers = list(dict.fromkeys(waivers))
        if not lacking or any(list(each[:MOST_WAIVERS]) == waivers for each in suggestions):
            return []
        how = how_to_waive(waivers, self.settings.front_end, is_block=True)
        return f"If no body or joint depends on what is missing, waive all of it {how}".split("\n")

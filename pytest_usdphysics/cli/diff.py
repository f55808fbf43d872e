"""`usdphysics diff`: the one comparison, of two files in any of the three formats."""

from __future__ import annotations

import contextlib
import dataclasses
import os
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ..checking.checker import Checker
from ..files import relative
from ..model.description import Description
from ..model.settings import Settings
from ..robots import reading
from ..text import count, indented, printable, printable_lines, some
from .terminal import Terminal, UsageError

if TYPE_CHECKING:
    from ..model.checks import Locator
    from ..robots.blueprint import Blueprint
    from ..robots.comparison import Comparison
    from ..robots.other_values import OtherValues


class _File(NamedTuple):
    blueprint: Blueprint
    description: Description | None = None  # only USD has one
    has_variants: bool = False


def diff(paths: Sequence[str], settings: Settings, out: Terminal) -> int:
    settings = dataclasses.replace(settings, rules=(), counted_rules=(), skip_variants=["*"])
    facts = [*reading.FACTS, "description"]
    checker = Checker(
        os.getcwd(), settings, lambda _: settings, show_progress=out.progress.show, more_facts=facts
    )
    with contextlib.closing(checker):
        for path in filter(reading.is_usd, paths):
            checker.start_reading(os.path.abspath(path))
        # These bring numpy, and are imported while the readers start.
        from ..robots.comparison import compare
        from ..robots.other_values import OtherValues
        from ..robots.renames import renames
        from ..robots.wording import noun

        old, new = (_read(os.path.abspath(path), checker, settings) for path in paths)
        comparison = compare(old.blueprint, new.blueprint, guesses_names=True)
        changes = list(_changes(comparison, checker.run.locator))
    others = None
    if old.description and new.description:
        others = OtherValues(old.description, new.description, comparison)
        changes += _other_changes(others)
    for headline, *details in changes:
        out.line(printable(headline), "bold")
        for text in filter(None, details):
            out.line(indented(printable_lines(text)))
    renamed = list(renames(comparison.pairing))
    for one, other in renamed:
        out.line(printable(f"{noun(one)} {one.name}: renamed to {other.name}"), "yellow")
    for sentence in _not_compared(old, new, comparison, others):
        out.line(printable(sentence), "yellow")
    if not changes and not renamed:
        parts = count(len(new.blueprint.bodies), "link"), count(len(new.blueprint.joints), "joint")
        out.line(f"The same: {parts[0]} and {parts[1]}", "green")
        return 0
    totals = [count(len(changes), "change") + " of behaviour", count(len(renamed), "new name")]
    out.line(", ".join(totals), "red")
    return 1


def _read(path: str, checker: Checker, settings: Settings) -> _File:
    """What can't be read whole is neither the same nor different."""
    from ..rules.load import check_load

    name = relative(path, os.getcwd())
    if not os.path.isfile(path):
        raise UsageError(f"there is no file {printable(name)!r}")
    if not reading.is_usd(path):
        try:
            return _File(reading.source_blueprint(path))
        except ValueError as error:
            raise UsageError(str(error)) from None
    scan = checker.scan(path)
    stage = scan.authored
    if (load := check_load(stage, name, settings.allow_missing)).verdict == "fail":
        waive = " See --allow-missing and --search-path." if load.suggested_waivers else ""
        raise UsageError(f"{some([cause.headline for cause in load.causes], most=3)}.{waive}")
    if not stage.bodies:
        raise UsageError(f"{name} has no rigid bodies, so there is no robot to compare")
    description = None if stage.description.too_large else stage.description
    blueprint = reading.usd_blueprint(stage)
    return _File(blueprint, description, bool(scan.skipped_choices))


def _changes(comparison: Comparison, locator: Locator) -> Iterator[list[str]]:
    """Each change is a headline, and then its details."""
    from ..robots.renames import reorderings
    from ..robots.wording import both_values, noun

    for difference in comparison.differences:
        kind, old, new, note = difference
        values = both_values(difference, locator)
        if old and new:
            headline = f"{noun(old.part)} {old.part.name}: {kind}"
            yield [headline, f"- {values[0]}", f"+ {values[1]}", note]
        elif old:
            yield [f"{noun(old.part)} {old.part.name}: removed from the tree", f"- {values[0]}"]
        elif new:
            yield [f"{noun(new.part)} {new.part.name}: added to the tree", f"+ {values[0]}"]
    for engine, *orders in reorderings(comparison.pairing):
        was, now = (" ".join(joint.name for joint in order) for order in orders)
        yield [f"joint order in {engine}", f"- {was}", f"+ {now}"]


def _other_changes(others: OtherValues) -> Iterator[list[str]]:
    for path, key, before, after in others.differences():
        if key:
            yield [f"{path}: {key}", f"- {before or 'none'}", f"+ {after or 'none'}"]
        else:
            yield [f"{before or after} {path}: {'removed' if before else 'added'}"]


def _not_compared(
    old: _File, new: _File, comparison: Comparison, others: OtherValues | None
) -> Iterator[str]:
    from ..robots.layout import layout_notes

    yield from (*old.blueprint.unread, *new.blueprint.unread)
    yield from (f"Not counted: {note}." for note in layout_notes(comparison))
    if not others:
        yield "Not compared: colliders, materials, how actuators are commanded, and settings."
    elif left_out := others.left_out:
        yield f"Not compared: {left_out}."
    if old.has_variants or new.has_variants:
        yield "Not compared: the variants that are not selected."
    if left := sorted({*comparison.open_in_old, *comparison.open_in_new}):
        yield f"Not compared where a file leaves it to the engine: {', '.join(left)}."

"""`usdphysics diff`: comparing the two robots, and saying what differs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..model.checks import Locator
from ..snapshots.description import Description
from ..sources.blueprint import Blueprint
from ..sources.comparison import Comparison, compare
from ..sources.layout import layout_notes
from ..sources.renames import renames, reorderings
from ..sources.saved_gaps import ChangedGap, changed_gaps
from ..sources.wording import both_values, noun
from ..text import count, indented, printable, printable_lines
from .diff_values import OtherValues
from .terminal import Terminal


class RobotFile(NamedTuple):
    blueprint: Blueprint
    description: Description | None = None  # only USD has one
    has_variants: bool = False


@np.errstate(all="ignore")  # NaN in a file is a difference, and no cause for a warning
def print_differences(old: RobotFile, new: RobotFile, locator: Locator, out: Terminal) -> int:
    """Return the exit code."""
    comparison = compare(old.blueprint, new.blueprint, guesses_names=True)
    gaps = list(changed_gaps(comparison))
    changes = list(_changes(comparison, gaps, locator))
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
    for sentence in _not_compared(old, new, comparison, gaps, others):
        out.line(printable(sentence), "yellow")
    if not changes and not renamed:
        parts = count(len(new.blueprint.bodies), "link"), count(len(new.blueprint.joints), "joint")
        out.line(f"The same: {parts[0]} and {parts[1]}", "green")
        return 0
    totals = [count(len(changes), "change") + " of behaviour", count(len(renamed), "new name")]
    out.line(", ".join(totals), "red")
    return 1


def _changes(
    comparison: Comparison, gaps: Sequence[ChangedGap], locator: Locator
) -> Iterator[list[str]]:
    """Each change is a headline, and then its details."""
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
    for joint, was, now in gaps:
        yield [f"joint {joint.name}: the saved pose of its links", f"- {was}", f"+ {now}"]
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
    old: RobotFile,
    new: RobotFile,
    comparison: Comparison,
    gaps: Sequence[ChangedGap],
    others: OtherValues | None,
) -> Iterator[str]:
    yield from (*old.blueprint.unread, *new.blueprint.unread)
    notes = layout_notes(comparison, {gap.joint.path for gap in gaps})
    yield from (f"Not counted: {note}." for note in notes)
    if not others:
        yield "Not compared: colliders, materials, how actuators are commanded, and settings."
    elif left_out := others.left_out:
        yield f"Not compared: {left_out}."
    if old.has_variants or new.has_variants:
        yield "Not compared: the variants that are not selected."
    if left := sorted({*comparison.open_in_old, *comparison.open_in_new}):
        yield f"Not compared where a file leaves it to the engine: {', '.join(left)}."

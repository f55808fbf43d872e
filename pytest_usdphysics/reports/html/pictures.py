"""An asset from the front, the side and above, with its faults marked and numbered."""

from __future__ import annotations

import itertools
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...model.checks import Check, EndPoses
from ...model.facts import Stage
from ...model.mechanism import Mechanism
from ...model.report import AssetReport
from ...text import count
from .framing import content_of, views_of
from .marks import Mark, Marker
from .markup import badge, escaped
from .scene import Scene

FACTS = ("outlines", "frames", "frames_on_bodies", "motions")
DRAW_ALL_UP_TO = 20  # assets in a run; a larger run draws only those that fail
MOST_ASSETS = 200  # that are drawn in one run
MOST_PICTURES = 4  # of one asset
MOST_MARKS = 9  # in one picture
_MOST_TRIES = 100  # failures for which a mark is sought; some lie in no one place


class Picture(NamedTuple):
    """Plain strings, which xdist can carry from a worker."""

    tag: str  # the selection of variants; "" for the authored one
    html: str  # a <figure>, which needs the page's styles and symbols
    # The names of the checks that it marks. Their numbers run on through an asset's pictures.
    tests: Sequence[str] = ()


def pictures_of(report: AssetReport, unmarked: Container[str] = ()) -> list[Picture]:
    """Draw the authored selection, and each other one that fails.

    `unmarked` names the failed checks that the page won't show as failures, such as known ones.
    """
    scan = report.scan
    stages = {s.selection: s for s in (scan.authored, *scan.variant_stages()) if s.readable}
    plans = [plan for plan in _plans(report, unmarked) if plan[0] in stages]
    pictures: list[Picture] = []
    for index, (selection, failures) in enumerate(plans[:MOST_PICTURES], start=1):
        notes = []
        if index == MOST_PICTURES < len(plans):
            notes.append(f"Left out: {count(len(plans) - index, 'more picture')} of this asset.")
        first_number = 1 + sum(len(picture.tests) for picture in pictures)
        with np.errstate(all="ignore"):  # what turns out not to be finite is left out
            pictures += _picture(stages[selection], failures, first_number, notes)
    return pictures


def _plans(
    report: AssetReport, unmarked: Container[str]
) -> Iterator[tuple[tuple[str, ...], list[Check]]]:
    """Yield what each picture shows. Two end poses in one picture could not be told apart."""
    for selection in report.selections:
        failures = [
            check
            for check in (selection.load, *selection.checks_to_test)
            if check.verdict == "fail" and check.id.name not in unmarked
        ]
        choices = selection.stage.selection
        static = [check for check in failures if not isinstance(check.detail, EndPoses)]
        if static or not (failures or choices):
            yield choices, static
        yield from ((choices, [check]) for check in failures if isinstance(check.detail, EndPoses))


def _picture(
    stage: Stage, failures: list[Check], first_number: int, notes: list[str]
) -> list[Picture]:
    scene, mechanism = Scene(stage), Mechanism(stage)
    if not (scene.poses or scene.solids):
        return []
    marker, tried = Marker(scene, mechanism), _each_rule_in_turn(failures)[:_MOST_TRIES]
    found = ((check, mark) for check in tried if (mark := marker.mark(check)))
    marked = dict(enumerate(itertools.islice(found, MOST_MARKS), start=first_number))
    if unmarked := len(failures) - len(marked):
        notes.append(f"{count(unmarked, 'failure has', 'failures have')} no mark here.")
    content = content_of(scene, {number: mark for number, (_, mark) in marked.items()}, notes)
    views = views_of(scene, mechanism, content, notes)
    if stage.outlines.is_partial:
        notes.append("The stage is too large to draw whole, so some of its shapes are left out.")
    if scene.has_unplaced:
        notes.append("Left out: bodies or joint frames whose place is not a finite number.")
    tag = "+".join(stage.selection)
    heading = f'<p class="variant">With the variants <code>{escaped(tag)}</code></p>' if tag else ""
    legend = "".join(_legend_entry(number, *pair) for number, pair in marked.items())
    moving = sum(placed.joint.kind != "fixed" for placed in scene.joints.values())
    totals = f"{count(len(scene.poses), 'body', 'bodies')}, {count(moving, 'moving joint')}."
    html = (
        f'<figure>{heading}<div class="views">{"".join(v.svg(scene, content) for v in views)}</div>'
        f'<figcaption><ul class="legend">{legend}</ul>'
        f'<p class="note">{" ".join([totals, *notes])}</p></figcaption></figure>'
    )
    return [Picture(tag, html, [check.id.name for check, _ in marked.values()])]


def _each_rule_in_turn(failures: Sequence[Check]) -> list[Check]:
    """Order failures so that one rule's many don't use up the marks."""
    by_rule: dict[str, list[Check]] = {}
    for check in failures:
        by_rule.setdefault(check.id.rule, []).append(check)
    return [check for turn in itertools.zip_longest(*by_rule.values()) for check in turn if check]


def _legend_entry(number: int, check: Check, mark: Mark) -> str:
    words = mark.words
    if mark.arrow and mark.arrow.is_shortened:
        words += " The dotted arrow is shortened to fit."
    return f"<li>{badge(number)}<p><code>{escaped(check.id.rule)}</code> {escaped(words)}</p></li>"

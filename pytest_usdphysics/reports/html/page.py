"""The HTML report: one page that needs no network and no JavaScript. `page.html` is its frame."""

from __future__ import annotations

import itertools
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from html import escape
from importlib.resources import files
from string import Template
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ...model.checks import AssetReport, Check
from ...model.mechanism import SHAPES
from ...text import at_most, count, printable, printable_lines
from ..faults import Fault, failure_of, faults_of, others
from .marks import Mark, Marker
from .scene import PIECES, Scene
from .views import MOST_NUMBERS, draw

if TYPE_CHECKING:
    from ..summary import RunSummary

FACTS = (*SHAPES, PIECES.name)
DRAW_ALL_UP_TO = 20  # assets in a run; a larger run draws only those that fail
MOST_ASSETS = 200  # that are drawn in one run
_MOST_PICTURES = 4  # of one asset
_MOST_FAULTS = 1000  # that are told in full
_MOST_ROWS = 1000  # of a table
_MOST_PICTURE_BYTES = 20_000_000
_MOST_IN_CONTENTS = 50
_MOST_NAMES = 100  # of the other tests that one fault fails
_LONGEST_MESSAGE = 6000
_OPEN_MESSAGES = 3  # of one asset; the others are folded


def render(run: RunSummary) -> str:
    by_asset: dict[str, list[Fault]] = {}
    for fault in run.faults[:_MOST_FAULTS]:
        by_asset.setdefault(fault.first.asset, []).append(fault)
    failing = {failure.asset for fault in run.faults for failure in fault.failures}
    is_small = len(run.assets) <= DRAW_ALL_UP_TO
    pictures = _pictures_that_fit(run, [*by_asset, *(run.assets if is_small else ())])
    sections = [
        _asset(number, name, by_asset.get(name, ()), pictures.get(name, ()), name in failing)
        for number, name in enumerate({**by_asset, **pictures})
    ]
    is_red = run.faults or run.other_failure or not run.outcomes
    here = files(__package__)
    return Template((here / "page.html").read_text("utf-8")).substitute(
        style=(here / "style.css").read_text("utf-8"),
        colour="failed" if is_red else "passed",
        sign="✗" if is_red else "✓",
        verdict=_verdict(run, len(failing)),
        totals=_items(f"<b>{n:,}</b> {word}" for word, n in sorted(run.outcomes.items())),
        # A tick must not be seen without its limits. Faults come before those.
        overview=_contents(by_asset) if by_asset else _coverage(run),
        sections="\n".join([*sections, _coverage(run) if by_asset else ""]),
        left_out=_left_out(run, [name for name in by_asset if name not in pictures]),
        limits=f"This page tells up to {_MOST_FAULTS:,} faults, and draws up to {MOST_ASSETS} "
        f"failing assets. Sound assets are drawn in a run of up to {DRAW_ALL_UP_TO}.",
    )


def _verdict(run: RunSummary, failing_assets: int) -> str:
    if run.faults:
        return f"{count(len(run.faults), 'fault')} in {count(failing_assets, 'asset')}"
    if run.other_failure:
        return "the run failed"
    if not run.outcomes:
        return "no tests ran"
    return "no new faults found" if run.known else "no faults found"


def _coverage(run: RunSummary) -> str:
    html = '<section class="card" id="coverage"><h2>What was checked, and what was not</h2>'
    html += f'<ul class="note">{_items(map(_escaped, run.coverage()))}</ul>'
    for title, _, rows in run.appendices():
        lines = at_most(_MOST_ROWS, ["  ".join(map(_escaped, row)) for row in rows])
        html += f"<details><summary>{title}</summary><pre>{'<br>'.join(lines)}</pre></details>"
    return f"{html}</section>"


def _contents(by_asset: Mapping[str, Sequence[Fault]]) -> str:
    html = '<p class="note"><a href="#coverage">What was checked, and what was not</a></p>'
    links = []
    for number, (name, faults) in enumerate(by_asset.items()):
        rules = ", ".join(dict.fromkeys(fault.first.test.partition("[")[0] for fault in faults))
        note = f'<span class="note">{_escaped(rules)}</span>'
        links.append(f'<a href="#asset{number}">{_escaped(name)}</a> {note}')
    if len(links) > 1:
        listed = _items(at_most(_MOST_IN_CONTENTS, links))
        html += f'<nav class="card"><h2>Where the faults are</h2><ol>{listed}</ol></nav>'
    return html


def _pictures_that_fit(run: RunSummary, names: Sequence[str]) -> dict[str, list[Picture]]:
    fitting: dict[str, list[Picture]] = {}
    room = _MOST_PICTURE_BYTES
    for name in filter(run.assets.__contains__, dict.fromkeys(names)):
        pictures = [Picture(*each) for each in run.assets[name].pictures]
        size = sum(len(picture.html) for picture in pictures)
        if pictures and size <= room and len(fitting) < MOST_ASSETS:
            fitting[name], room = pictures, room - size
    return fitting


def _asset(
    number: int, name: str, faults: Sequence[Fault], pictures: Sequence[Picture], fails: bool
) -> str:
    sign = '<span class="failed">✗</span> ' if fails else ""
    html = f'<section class="card" id="asset{number}"><h2>{sign}{_escaped(name)}</h2>'
    if not faults:
        note = "It fails for a fault that is told above." if fails else "None of its tests failed."
        html += f'<p class="note">{note}</p>'
    html += "".join(picture.html for picture in pictures)
    marks = {test: mark for picture in pictures for test, mark in picture.numbers.items()}
    in_order = sorted(faults, key=lambda fault: marks.get(fault.first.test, len(marks) + 1))
    for index, fault in enumerate(in_order):
        html += _fault(fault, marks.get(fault.first.test), is_open=index < _OPEN_MESSAGES)
    return f"{html}</section>"


def _fault(fault: Fault, mark: int | None, *, is_open: bool) -> str:
    first, details = fault.first, f"<details{' open' if is_open else ''}>"
    headline = first.headlines[0] if first.headlines else first.test
    message = first.message.removeprefix(headline).strip("\n")
    html = (
        f'<div class="cause"><h4>{_badge(mark) if mark else ""}{_escaped(headline)}</h4>'
        f"{details}<summary><code>{_escaped(first.test)}</code></summary>"
        f"<pre>{_escaped(message, _LONGEST_MESSAGE)}</pre></details>"
    )
    for heading, lines in others(fault, _MOST_NAMES):
        listed = "<br>".join(map(_escaped, lines))
        html += f"{details}<summary>{heading}</summary><pre>{listed}</pre></details>"
    return f"{html}</div>"


def _left_out(run: RunSummary, without_pictures: Sequence[str]) -> str:
    faults = len(run.faults) - _MOST_FAULTS
    parts = [count(faults, "fault")] if faults > 0 else []
    if undrawn := sum(bool(run.assets[n].bodies) for n in without_pictures if n in run.assets):
        parts.append(f"the pictures of {count(undrawn, 'failing asset')}")
    return f"<p><b>Left out: {' and '.join(parts)}.</b> See the log.</p>" if parts else ""


# The pictures. They are drawn as each asset is checked, long before the page is laid out.


class Picture(NamedTuple):
    """Plain values, which xdist can carry from a worker."""

    html: str  # a <figure>, which needs the page's styles and symbols
    numbers: Mapping[str, int]  # of its marks, by test. They run on through an asset's pictures.


class _Plan(NamedTuple):
    """What one picture shows."""

    scene: Scene
    marked: Sequence[tuple[Fault, Mark]]
    unmarked: int = 0  # faults that lie in no one place


@np.errstate(all="ignore")  # what turns out not to be finite is left out
def pictures_of(report: AssetReport, unmarked: Container[str] = ()) -> list[Picture]:
    """Draw the authored selection, and each other one that fails.

    `unmarked` names the failed checks that the page won't show as failures, such as known ones.
    """
    plans = list(itertools.islice(_plans(report, unmarked), _MOST_PICTURES + 1))
    pictures: list[Picture] = []
    for plan in plans[:_MOST_PICTURES]:
        is_cut_off = len(pictures) + 1 == _MOST_PICTURES < len(plans)
        notes = ["Further pictures of this asset are left out."] if is_cut_off else []
        last_number = max((n for each in pictures for n in each.numbers.values()), default=0)
        pictures.append(_picture(plan, last_number + 1, notes))
    return pictures


def _plans(report: AssetReport, unmarked: Container[str]) -> Iterator[_Plan]:
    for selection in report.selections:
        failed: dict[str, Check] = {
            printable(check.id.name): check
            for check in (selection.load, *selection.checks_to_test)
            if check.verdict == "fail" and check.id.name not in unmarked
        }
        stage = selection.stage
        if not stage.readable or (stage.selection and not failed):
            continue
        scene = Scene(stage)
        if not (scene.poses or scene.solids):
            continue
        marker = Marker(scene)
        faults = faults_of(failure_of(report.asset, c, report.locator, "") for c in failed.values())
        marks = [marker.mark([failed[each.test] for each in fault.failures]) for fault in faults]
        marked = [(fault, mark) for fault, mark in zip(faults, marks, strict=True) if mark]
        # Two end poses in one picture could not be told apart, so each gets its own.
        still = [(fault, mark) for fault, mark in marked if not mark.is_end_pose]
        if still or not marked:
            yield _Plan(scene, still, len(faults) - len(marked))
        yield from (_Plan(scene, [(fault, mark)]) for fault, mark in marked if mark.is_end_pose)


def _picture(plan: _Plan, first_number: int, notes: list[str]) -> Picture:
    scene, marked = plan.scene, dict(enumerate(plan.marked, start=first_number))
    numbered = dict(list(marked.items())[:MOST_NUMBERS])
    if more := len(marked) - len(numbered):
        notes.append(f"{count(more, 'more fault is', 'more faults are')} marked without a number.")
    if plan.unmarked:
        notes.append(f"{count(plan.unmarked, 'fault has', 'faults have')} no place to mark.")
    views = draw(scene, {number: mark for number, (_, mark) in marked.items()}, notes)
    if scene.is_partial:
        notes.append("The stage is too large to draw whole, so some of its shapes are left out.")
    if scene.has_unplaced:
        notes.append("Left out: bodies or joint frames whose place is not a finite number.")
    tag = _escaped(scene.tag)
    heading = f'<p class="variant">With the variants <code>{tag}</code></p>' if tag else ""
    legend = "".join(_legend_entry(number, *pair) for number, pair in numbered.items())
    moving = sum(placed.joint.kind != "fixed" for placed in scene.joints.values())
    totals = f"{count(len(scene.poses), 'body', 'bodies')}, {count(moving, 'moving joint')}."
    html = (
        f'<figure>{heading}<div class="views">{views}</div>'
        f'<figcaption><ul class="legend">{legend}</ul>'
        f'<p class="note">{" ".join([totals, *notes])}</p></figcaption></figure>'
    )
    return Picture(html, {f.test: n for n, (fault, _) in numbered.items() for f in fault.failures})


def _legend_entry(number: int, fault: Fault, mark: Mark) -> str:
    rule, words = _escaped(fault.first.rule), mark.words
    if mark.arrow and mark.arrow.is_shortened:
        words += " The dotted arrow is shortened to fit."
    return f"<li>{_badge(number)}<p><code>{rule}</code> {_escaped(words)}</p></li>"


def _escaped(text: str, most: int = 500) -> str:
    """Return inert text of at most `most` characters. A longer one loses its middle."""
    if len(text) > most:
        text = f"{text[: most // 2]} [... {len(text) - most:,} characters ...] {text[-most // 2 :]}"
    return escape(printable_lines(text))


def _badge(number: int) -> str:
    """Return a mark's number, as the pictures draw it."""
    return f'<span class="badge">{number}</span>'


def _items(contents: Iterable[str]) -> str:
    return "".join(f"<li>{content}</li>" for content in contents)

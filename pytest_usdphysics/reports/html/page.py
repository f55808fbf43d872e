"""The HTML report: one page that needs no network and no JavaScript. `page.html` is its frame."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from importlib.resources import files
from string import Template
from typing import TYPE_CHECKING

from ...text import at_most, count
from ..faults import Fault, others
from . import badge, escaped
from .pictures import DRAW_ALL_UP_TO, MOST_ASSETS, Picture

if TYPE_CHECKING:
    from ..summary import RunSummary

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
    html += f'<ul class="note">{_items(map(escaped, run.coverage()))}</ul>'
    for title, _, rows in run.appendices():
        lines = at_most(_MOST_ROWS, ["  ".join(map(escaped, row)) for row in rows])
        html += f"<details><summary>{title}</summary><pre>{'<br>'.join(lines)}</pre></details>"
    return f"{html}</section>"


def _contents(by_asset: Mapping[str, Sequence[Fault]]) -> str:
    html = '<p class="note"><a href="#coverage">What was checked, and what was not</a></p>'
    links = []
    for number, (name, faults) in enumerate(by_asset.items()):
        rules = ", ".join(dict.fromkeys(fault.first.test.partition("[")[0] for fault in faults))
        note = f'<span class="note">{escaped(rules)}</span>'
        links.append(f'<a href="#asset{number}">{escaped(name)}</a> {note}')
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
    html = f'<section class="card" id="asset{number}"><h2>{sign}{escaped(name)}</h2>'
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
        f'<div class="cause"><h4>{badge(mark) if mark else ""}{escaped(headline)}</h4>'
        f"{details}<summary><code>{escaped(first.test)}</code></summary>"
        f"<pre>{escaped(message, _LONGEST_MESSAGE)}</pre></details>"
    )
    for heading, lines in others(fault, _MOST_NAMES):
        listed = "<br>".join(map(escaped, lines))
        html += f"{details}<summary>{heading}</summary><pre>{listed}</pre></details>"
    return f"{html}</div>"


def _left_out(run: RunSummary, without_pictures: Sequence[str]) -> str:
    faults = len(run.faults) - _MOST_FAULTS
    parts = [count(faults, "fault")] if faults > 0 else []
    if undrawn := sum(bool(run.assets[n].bodies) for n in without_pictures if n in run.assets):
        parts.append(f"the pictures of {count(undrawn, 'failing asset')}")
    return f"<p><b>Left out: {' and '.join(parts)}.</b> See the log.</p>" if parts else ""


def _items(contents: Iterable[str]) -> str:
    return "".join(f"<li>{content}</li>" for content in contents)

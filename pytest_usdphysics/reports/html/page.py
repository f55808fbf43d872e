"""The HTML report: one page that needs no network and no JavaScript."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from importlib.resources import files
from typing import TYPE_CHECKING

from ...text import count
from ..faults import Fault, others
from . import badge, escaped
from .pictures import DRAW_ALL_UP_TO, MOST_ASSETS, Picture

if TYPE_CHECKING:
    from ..summary import RunSummary

MOST_FAULTS = 1000  # that are told in full
_MOST_ROWS = 1000  # of a table
MOST_PICTURE_BYTES = 20_000_000
_MOST_IN_CONTENTS = 50
_MOST_NAMES = 100  # of the other tests that one fault fails
_LONGEST_MESSAGE = 6000
_OPEN_MESSAGES = 3  # of one asset; the others are folded

_KEY = {
    "a link's colliders": '<path class="solid" d="M-20 -14h40v28h-40z"/>',
    "hinge or ball": '<use href="#joint" transform="scale(1.6)"/>',
    "slider": '<use href="#slider" transform="scale(1.4)"/>',
    "weld": '<use href="#weld" transform="scale(1.8)"/>',
    "at fault": '<path class="fault" d="M-20 -14h40v28h-40z"/>',
    "what is drawn": '<path class="missed" d="M-20 -14h40v28h-40z"/>',
    "where it ends up": '<path class="ghost" d="M-20 -14h40v28h-40z"/>',
}


def render(run: RunSummary) -> str:
    by_asset: dict[str, list[Fault]] = {}
    for fault in run.faults[:MOST_FAULTS]:
        by_asset.setdefault(fault.first.asset, []).append(fault)
    failing, is_small = _failing_assets(run), len(run.assets) <= DRAW_ALL_UP_TO
    rest = [name for name in run.assets if is_small and name not in by_asset]
    pictures = _pictures_that_fit(run, [*by_asset, *rest])
    with_bodies = {name for name, asset in run.assets.items() if asset.bodies}
    undrawn = len(with_bodies & (by_asset.keys() - pictures.keys()))
    sections = [
        *_head(run),
        *([] if by_asset else [_coverage(run)]),  # so that a tick is never seen without its limits
        *_contents(by_asset),
        *(_key() if pictures else ()),
        *(
            _failing_asset(number, name, faults, pictures.get(name, ()))
            for number, (name, faults) in enumerate(by_asset.items())
        ),
        *(_other_asset(name, pictures[name], name in failing) for name in rest if name in pictures),
        *([_coverage(run)] if by_asset else []),
        _limits(run, undrawn),
    ]
    here = files(__package__)
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        '<meta http-equiv="Content-Security-Policy" '
        "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
        f"<title>USD physics: {_verdict(run)}</title>\n"
        f"<style>\n{(here / 'style.css').read_text('utf-8')}</style></head>\n<body>\n"
        + "\n".join([(here / "symbols.svg").read_text("utf-8"), *sections])
        + "\n</body></html>\n"
    )


def _failing_assets(run: RunSummary) -> set[str]:
    return {failure.asset for fault in run.faults for failure in fault.failures}


def _verdict(run: RunSummary) -> str:
    if run.faults:
        return f"{count(len(run.faults), 'fault')} in {count(len(_failing_assets(run)), 'asset')}"
    if run.other_failure:
        return "the run failed"
    if not run.outcomes:
        return "no tests ran"
    return "no new faults found" if run.known else "no faults found"


def _head(run: RunSummary) -> Iterator[str]:
    is_red = run.faults or run.other_failure or not run.outcomes
    style, sign = ("failed", "✗") if is_red else ("passed", "✓")
    yield f'<h1>USD physics: <span class="{style}">{sign} {_verdict(run)}</span></h1>'
    totals = (
        f"<li><b>{number:,}</b> {outcome}</li>" for outcome, number in sorted(run.outcomes.items())
    )
    yield f'<ul class="totals">{"".join(totals)}</ul>'
    for line in list(run.coverage())[:1] if run.faults else ():
        yield f'<p class="note">{escaped(line)}. <a href="#coverage">What was checked</a></p>'


def _coverage(run: RunSummary) -> str:
    lines = "".join(f"<li>{escaped(line)}</li>" for line in run.coverage())
    tables = "".join(_table(title, rows) for title, _, rows in run.appendices())
    return (
        '<section class="card" id="coverage"><h2>What was checked, and what was not</h2>'
        f'<ul class="note">{lines}</ul>{tables}</section>'
    )


def _table(title: str, rows: Sequence[Sequence[str]]) -> str:
    cells = ("".join(f"<td>{escaped(cell)}</td>" for cell in row) for row in rows[:_MOST_ROWS])
    more = len(rows) - _MOST_ROWS
    left_out = f"<p>Left out: {count(more, 'row')}.</p>" if more > 0 else ""
    table = "".join(f"<tr>{row}</tr>" for row in cells)
    return f"<details><summary>{title}</summary><table>{table}</table>{left_out}</details>"


def _contents(by_asset: Mapping[str, Sequence[Fault]]) -> Iterator[str]:
    if len(by_asset) < 2:
        return
    yield '<nav class="card"><h2>Where the faults are</h2><ol>'
    for number, (name, faults) in enumerate(list(by_asset.items())[:_MOST_IN_CONTENTS]):
        rules = dict.fromkeys(fault.first.test.partition("[")[0] for fault in faults)
        link = f'<a href="#asset{number}">{escaped(name)}</a>'
        yield f'<li>{link} <span class="note">{escaped(", ".join(rules))}</span></li>'
    more = len(by_asset) - _MOST_IN_CONTENTS
    yield "</ol>" + (f"<p>{count(more, 'more asset')} below.</p>" if more > 0 else "") + "</nav>"


def _key() -> Iterator[str]:
    entries = (
        f'<li><svg viewBox="-28 -28 56 56" aria-hidden="true">{symbol}</svg>{meaning}</li>'
        for meaning, symbol in _KEY.items()
    )
    yield f'<ul class="key note">{"".join(entries)}</ul>'


def _pictures_that_fit(run: RunSummary, names: Sequence[str]) -> dict[str, list[Picture]]:
    fitting: dict[str, list[Picture]] = {}
    room = MOST_PICTURE_BYTES
    for name in filter(run.assets.__contains__, names):
        pictures = [Picture(*each) for each in run.assets[name].pictures]
        size = sum(len(picture.html) for picture in pictures)
        if pictures and size <= room and len(fitting) < MOST_ASSETS:
            fitting[name], room = pictures, room - size
    return fitting


def _failing_asset(
    number: int, name: str, faults: Sequence[Fault], pictures: Sequence[Picture]
) -> str:
    marks = {test: mark for picture in pictures for test, mark in picture.numbers.items()}
    in_order = sorted(faults, key=lambda fault: marks.get(fault.first.test, len(marks) + 1))
    told = (
        _fault(fault, marks.get(fault.first.test), is_open=index < _OPEN_MESSAGES)
        for index, fault in enumerate(in_order)
    )
    return (
        f'<section class="card" id="asset{number}"><h2><span class="failed">✗</span> '
        f"{escaped(name)}</h2>{''.join(p.html for p in pictures)}{''.join(told)}</section>"
    )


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


def _other_asset(name: str, pictures: Sequence[Picture], fails: bool) -> str:
    sign = '<span class="failed">✗</span> ' if fails else ""
    note = "It fails for a fault that is told above." if fails else "None of its tests failed."
    return (
        f'<section class="card"><h2>{sign}{escaped(name)}</h2><p class="note">{note}</p>'
        f"{''.join(picture.html for picture in pictures)}</section>"
    )


def _limits(run: RunSummary, undrawn: int) -> str:
    left_out = [f"the pictures of {count(undrawn, 'failing asset')}"] * bool(undrawn)
    if (faults := len(run.faults) - MOST_FAULTS) > 0:
        left_out.insert(0, count(faults, "fault"))
    said = f"<p><b>Left out: {' and '.join(left_out)}.</b> See the log.</p>" if left_out else ""
    return (
        f'<footer>{said}<p class="note">This page tells up to {MOST_FAULTS:,} faults, and draws up '
        f"to {MOST_ASSETS} failing assets. Sound assets are drawn in a run of up to "
        f"{DRAW_ALL_UP_TO}. A mesh is drawn as a few convex pieces.</p></footer>"
    )

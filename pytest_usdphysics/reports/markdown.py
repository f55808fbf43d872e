"""The Markdown summary for a CI job page, within GitHub's limits."""

from __future__ import annotations

import dataclasses
import os
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ..text import at_most, count
from .faults import Fault, others

if TYPE_CHECKING:
    from .summary import RunSummary

_PAGE_BYTES = 1024 * 1024  # GitHub drops a step's summary that is larger
_MOST_ROWS = 200
_MOST_DIAGRAMS = 20
_LONGEST_CELL = 400
_MOST_LINES = 30  # in one cell
_FRAME_BYTES = 400  # for a table's head, and the note on what it leaves out

Row = Sequence[Sequence[str]]  # the lines of each cell


def append(path: str, render: Callable[[int], str]) -> None:
    """`render` gets the number of bytes that the page still has room for."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with open(path, "ab") as file:
        file.write(render(_PAGE_BYTES - os.fstat(file.fileno()).st_size).encode())


def escaped(text: str) -> str:
    """Keep a line from being read as Markdown, HTML, a link, a mention or a formula."""
    text = text if len(text) <= _LONGEST_CELL else f"{text[:_LONGEST_CELL]}..."
    text = re.sub(r"[\\`*_\[\]|~#!$@]|:(?=//)|(?<=www)\.", r"\\\g<0>", text)
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def render(run: RunSummary, room: int) -> str:
    """Return at most `room` bytes, if the totals alone fit in that. The faults come first."""
    totals = run.totals() or "no tests ran"
    text = f"\n## USD physics: {f'the run failed ({totals})' if run.other_failure else totals}\n"
    coverage = "\n" + "".join(f"- {escaped(line)}\n" for line in run.coverage())

    def left() -> int:
        return room - len(text.encode()) - _FRAME_BYTES

    faults = list(map(_fault_row, run.faults))
    for_faults = left() - len(coverage.encode()) - _FRAME_BYTES
    text += _table(("Asset", "Test", "Failure"), faults, for_faults) + coverage
    for title, head, rows in run.appendices():
        if left() > _FRAME_BYTES:
            table = _table(head, [[[cell] for cell in row] for row in rows], left() - _FRAME_BYTES)
            text += f"\n<details><summary>{title}</summary>\n{table}\n</details>\n"
    # One diagram is enough for a fault, though it may fail many assets.
    telling = {fault.first.asset for fault in run.faults}
    assets = (asset for name, asset in run.assets.items() if name in telling)
    return text + _diagrams(dict(pair for a in assets for pair in a.diagrams.items()), left())


def _fault_row(fault: Fault) -> Row:
    lines = list(fault.first.headlines)
    # The assets that repeat it have a column of their own.
    for heading, listed in others(dataclasses.replace(fault, repeats=[]), most=20):
        lines += [heading, *listed]
    assets = list(dict.fromkeys(failure.asset for failure in fault.failures))
    return assets, [fault.first.test], lines


def _table(head: Sequence[str], rows: Sequence[Row], room: int) -> str:
    lines = _fitting([f"| {' | '.join(map(_cell, row))} |\n" for row in rows[:_MOST_ROWS]], room)
    text = f"\n| {' | '.join(head)} |\n|{'---|' * len(head)}\n{''.join(lines)}" if lines else ""
    if len(lines) < len(rows):
        text += f"\nLeft out: {count(len(rows) - len(lines), 'row')}. See the log.\n"
    return text


def _cell(lines: Sequence[str]) -> str:
    return "<br>".join(map(escaped, at_most(_MOST_LINES, lines)))


def _diagrams(diagrams: Mapping[str, str], room: int) -> str:
    sections = [
        f"\n### {escaped(title)}\n\n```mermaid\n{diagram}\n```\n"
        for title, diagram in list(diagrams.items())[:_MOST_DIAGRAMS]
    ]
    sections = _fitting(sections, room)
    if left_out := len(diagrams) - len(sections):
        sections.append(f"\nLeft out: {count(left_out, 'diagram')}.\n")
    return "".join(sections)


def _fitting(pieces: list[str], room: int) -> list[str]:
    for index, piece in enumerate(pieces):
        room -= len(piece.encode())
        if room < 0:
            return pieces[:index]
    return pieces

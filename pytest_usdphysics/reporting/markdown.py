"""The Markdown summary for a CI job page, within GitHub's limits."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ..text import count
from .tree import Row

PAGE_BYTES = 1024 * 1024  # GitHub drops a step's summary that is larger
_MOST_FAILURES = 200
_MOST_DIAGRAMS = 20
_MOST_NODES = 60  # Mermaid refuses 500 edges or 50,000 characters, and is unreadable far sooner
_LONGEST_LABEL = 60
_LONGEST_CELL = 400


class Failure(NamedTuple):
    asset: str
    test: str
    lines: Sequence[str]


def render(
    outcomes: Mapping[str, int],
    coverage: Sequence[str],
    failures: Sequence[Failure],
    trees: Mapping[str, Sequence[Row]],
    room: int,
) -> str:
    """Return at most `room` bytes, if the totals alone fit in that."""
    totals = ", ".join(f"{number:,} {outcome}" for outcome, number in outcomes.items() if number)
    page = f"\n## USD physics: {totals or 'no tests ran'}\n\n"
    page += "".join(f"- {_text(line)}\n" for line in coverage)
    room -= len(page.encode()) + 500  # for the table's head, and the notes on what was left out
    rows = list(map(_row, failures[:_MOST_FAILURES]))
    if rows := _fitting(rows, room):
        page += "\n| Asset | Test | Failure |\n|---|---|---|\n" + "".join(rows)
    if len(rows) < len(failures):
        page += f"\nLeft out: {count(len(failures) - len(rows), 'failure')}. See the log.\n"
    sections = [
        f"\n### {_text(title)}\n\n```mermaid\n" + "\n".join(_diagram(tree)) + "\n```\n"
        for title, tree in list(trees.items())[:_MOST_DIAGRAMS]
    ]
    sections = _fitting(sections, room - len("".join(rows).encode()))
    page += "".join(sections)
    if len(sections) < len(trees):
        page += f"\nLeft out: {count(len(trees) - len(sections), 'diagram')}.\n"
    return page


def _row(failure: Failure) -> str:
    lines = "<br>".join(map(_text, failure.lines))
    return f"| {_text(failure.asset)} | {_text(failure.test)} | {lines} |\n"


def _fitting(pieces: list[str], room: int) -> list[str]:
    for index, piece in enumerate(pieces):
        room -= len(piece.encode())
        if room < 0:
            return pieces[:index]
    return pieces


def _diagram(rows: Sequence[Row]) -> Iterator[str]:
    loose = [index for index, row in enumerate(rows) if row.loose]
    # The loose bodies and their parents come first, then as many others as fit.
    wanted = [index for child in loose for index in (rows[child].above, child) if index >= 0]
    shown = sorted(list(dict.fromkeys([*wanted, *range(len(rows))]))[:_MOST_NODES])
    yield "flowchart TD"
    for index in shown:
        row = rows[index]
        yield f'  n{index}["{_label(row.name)}"]{":::loose" * row.loose}'
        if row.above in shown:
            arrow = '-. "missing joint" .->' if row.loose else f'-- "{_label(row.holder)}" -->'
            yield f"  n{row.above} {arrow} n{index}"
    if len(shown) < len(rows):
        yield f'  more["and {count(len(rows) - len(shown), "more body", "more bodies")}"]'
    yield "  classDef loose fill:#fdd,stroke:#c00,stroke-width:2px,color:#000"


def _text(text: str) -> str:
    """Keep text from being read as Markdown, HTML, a link, a mention or a formula."""
    text = text if len(text) <= _LONGEST_CELL else f"{text[:_LONGEST_CELL]}..."
    text = re.sub(r"[\\`*_\[\]|~#!$@]|:(?=//)|(?<=www)\.", r"\\\g<0>", text)
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _label(text: str) -> str:
    text = text if len(text) <= _LONGEST_LABEL else f"...{text[-_LONGEST_LABEL:]}"
    return re.sub(r"[^\w /.]|(?<![^\W_])_|_(?![^\W_])", lambda char: f"#{ord(char[0])};", text)

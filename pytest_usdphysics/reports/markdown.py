"""The Markdown summary for a CI job page, within GitHub's limits."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ..text import count
from .summary import RunSummary, TestRecord
from .tree import tree_title
from .tree_row import TreeRow

PAGE_BYTES = 1024 * 1024  # GitHub drops a step's summary that is larger
_MOST_ROWS = 200
_MOST_DIAGRAMS = 20
_MOST_NODES = 60  # Mermaid refuses 500 edges or 50,000 characters, and is unreadable far sooner
_LONGEST_LABEL = 60
_LONGEST_CELL = 400
_MOST_LINES = 20  # in one cell
_FRAME_BYTES = 300  # for a table's head, and the note on what it leaves out


class Entry(NamedTuple):
    """A row of a table. Each cell may have several lines."""

    assets: Sequence[str]
    tests: Sequence[str]
    lines: Sequence[str]


def render(run: RunSummary, room: int) -> str:
    """Return at most `room` bytes, if the totals alone fit in that."""
    totals = [f"{number:,} {outcome}" for outcome, number in run.outcomes.items()]
    waived = [Entry([name], ["load"], a.waived) for name, a in run.assets.items() if a.waived]
    if paths := sum(len(entry.lines) for entry in waived):
        totals.append(f"{count(paths, 'missing path')} waived")
    text = f"\n## USD physics: {', '.join(totals) or 'no tests ran'}\n\n"
    text += "".join(f"- {_text(line)}\n" for line in run.coverage)

    def left() -> int:
        return room - len(text.encode()) - _FRAME_BYTES

    text += _table(list(map(_entry, run.failures)), "Failure", "failure", left() - _FRAME_BYTES)
    for entries, heading, noun in (
        ([_entry([test]) for test in run.known], "Reason", "known failure"),
        (waived, "Missing, and not checked", "waived asset"),
    ):
        if entries and left() > _FRAME_BYTES:
            table = _table(entries, heading, noun, left() - _FRAME_BYTES)
            text += (
                f"\n<details><summary>{count(len(entries), noun)}</summary>\n{table}\n</details>\n"
            )
    return text + _diagrams(_broken_trees(run), left())


def _entry(tests: Sequence[TestRecord]) -> Entry:
    assets, names = (dict.fromkeys(t.asset for t in tests), dict.fromkeys(t.test for t in tests))
    return Entry(list(assets), list(names), tests[0].headlines)


def _broken_trees(run: RunSummary) -> dict[str, Sequence[TreeRow]]:
    """One diagram is enough for a cause, though it may fail many assets."""
    telling = {tests[0].asset for tests in run.failures}
    return {
        tree_title(name, tag): asset.trees[tag]
        for name, asset in run.assets.items()
        for tag in asset.broken_structures
        if name in telling and tag in asset.trees
    }


def _table(entries: Sequence[Entry], heading: str, noun: str, room: int) -> str:
    rows = _fitting(list(map(_row, entries[:_MOST_ROWS])), room)
    text = f"\n| Asset | Test | {heading} |\n|---|---|---|\n{''.join(rows)}" if rows else ""
    if len(rows) < len(entries):
        text += f"\nLeft out: {count(len(entries) - len(rows), noun)}. See the log.\n"
    return text


def _row(entry: Entry) -> str:
    return f"| {' | '.join(map(_cell, entry))} |\n"


def _cell(lines: Sequence[str]) -> str:
    more = [f"... and {len(lines) - _MOST_LINES:,} more"] if lines[_MOST_LINES:] else []
    return "<br>".join(map(_text, [*lines[:_MOST_LINES], *more]))


def _diagrams(trees: Mapping[str, Sequence[TreeRow]], room: int) -> str:
    sections = [
        f"\n### {_text(title)}\n\n```mermaid\n" + "\n".join(_diagram(tree)) + "\n```\n"
        for title, tree in list(trees.items())[:_MOST_DIAGRAMS]
    ]
    sections = _fitting(sections, room)
    if left_out := len(trees) - len(sections):
        sections.append(f"\nLeft out: {count(left_out, 'diagram')}.\n")
    return "".join(sections)


def _fitting(pieces: list[str], room: int) -> list[str]:
    for index, piece in enumerate(pieces):
        room -= len(piece.encode())
        if room < 0:
            return pieces[:index]
    return pieces


def _diagram(rows: Sequence[TreeRow]) -> Iterator[str]:
    loose = [index for index, row in enumerate(rows) if row.loose or row.failing]
    # The bodies at fault and their parents come first, then as many others as fit.
    wanted = [index for child in loose for index in (rows[child].above, child) if index >= 0]
    shown = sorted(list(dict.fromkeys([*wanted, *range(len(rows))]))[:_MOST_NODES])
    yield "flowchart TD"
    for index in shown:
        row = rows[index]
        yield f'  n{index}["{_label(row.name)}"]{":::loose" if index in loose else ""}'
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

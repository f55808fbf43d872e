"""An asset's bodies as a tree, with the joint that holds each one: as text, or in Mermaid."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ..checking.rule_loader import rule_named
from ..model.checks import AssetReport, LooseBodies, SelectionReport
from ..model.joint_types import JointTypes
from ..model.mechanism import Mechanism, Pair
from ..model.parts import Joint
from ..model.paths import name_of, parent_of
from ..text import count, printable, short

if TYPE_CHECKING:
    from .summary import AssetSummary

_MOST_NODES = 60  # Mermaid refuses 500 edges or 50,000 characters, and is unreadable far sooner
_LONGEST_LABEL = 60
_ASCII = str.maketrans("├└│─", "|`|-")


class TreeRow(NamedTuple):
    """One body in the tree."""

    above: int  # the index of the row that it hangs under, or -1
    name: str
    holder: str  # what holds it there
    loose: bool
    failing: Sequence[str] = ()  # the rules that fail on the body, or on a joint that it hangs on


def tree_lines(report: AssetReport) -> Iterator[tuple[str, str]]:
    """Draw the authored selection, and each other that fails. Yield each line with its style."""
    for each in report.selections:
        fails = any(check.verdict == "fail" for check in each.checks_to_test)
        if each.stage.mechanism.bodies and (fails or not each.stage.choices):
            yield _title(report, each), "bold"
            yield from _drawn(_rows(each, report.settings.joint_types))


def for_terminal(assets: Mapping[str, AssetSummary], encoding: str) -> Iterator[tuple[str, str]]:
    for line, style in (row for asset in assets.values() for row in asset.tree):
        yield line if "utf" in encoding.lower() else line.translate(_ASCII), style


def diagrams_of(report: AssetReport, known: Container[str]) -> dict[str, str]:
    """Return a diagram, by its title, of each selection that has a new fault in its structure."""
    return {
        _title(report, each): "\n".join(_mermaid(_rows(each, report.settings.joint_types)))
        for each in report.selections
        if each.stage.mechanism.bodies
        and any(
            c.verdict == "fail" and rule_named(c.id.rule).is_structural and c.id.name not in known
            for c in each.checks_to_test
        )
    }


def _title(report: AssetReport, selection: SelectionReport) -> str:
    tag = selection.load.id.tag
    return printable(f"{report.asset} with {tag}" if tag else report.asset)


def _rows(selection: SelectionReport, types: JointTypes) -> list[TreeRow]:
    mechanism = selection.stage.mechanism
    pairs = {pair.child.path: pair for pair in mechanism.pairs}
    details = (check.detail for check in selection.checks)
    loose = {body for each in details if isinstance(each, LooseBodies) for body in each.paths}
    failing = _failing_rules(selection)
    rows: list[TreeRow] = []
    index_of = {"": -1}
    for path, parent in _depth_first(mechanism):
        pair = pairs.get(path)
        is_unheld = bool(pair and pair.needs_joint and not mechanism.holding(pair, types))
        start = parent if pair else parent_of(parent)
        index_of[path] = len(rows)
        rows.append(
            TreeRow(
                above=index_of[parent],
                name=printable(short(path.removeprefix(f"{start}/") if start else path)),
                holder=printable(_holder(mechanism, path, parent, pair, types)),
                loose=is_unheld or path in loose,
                failing=failing.get(path, ()),
            )
        )
    return rows


def _failing_rules(selection: SelectionReport) -> dict[str, list[str]]:
    """Map each body to the rules that fail on it, other than those that call it loose."""
    rules: dict[str, list[str]] = {}
    for check in selection.checks:
        if check.verdict == "fail" and not isinstance(check.detail, LooseBodies):
            joint = selection.stage.mechanism.joints.get(check.id.subject)
            body = (joint.end1.body or joint.end0.body) if joint else check.id.subject
            if check.id.rule not in rules.setdefault(body, []):
                rules[body].append(check.id.rule)
    return rules


def _depth_first(mechanism: Mechanism) -> Iterator[tuple[str, str]]:
    """Yield each body with the one that it hangs under: by nesting, or else along a joint."""
    nested_in = defaultdict(list)
    for parent, child in mechanism.pairs:
        nested_in[parent.path].append(child.path)
    placed = {pair.child.path for pair in mechanism.pairs}

    def rank(path: str) -> tuple[bool, bool]:
        return path not in mechanism.anchors, mechanism.piece_of(path).base != path

    for top in sorted(mechanism.bodies, key=rank):
        stack = [] if top in placed else [(top, "")]
        placed.add(top)
        while stack:
            path, above = stack.pop()
            yield path, above
            beside = [body for body in mechanism.neighbours.get(path, ()) if body not in placed]
            placed.update(beside)
            stack += [(below, path) for below in reversed(nested_in[path] + beside)]


def _holder(
    mechanism: Mechanism, path: str, parent: str, pair: Pair | None, types: JointTypes
) -> str:
    if pair and (joints := mechanism.holding(pair, types)):
        return _joint_name(joints[0])
    if pair and pair.needs_joint:
        return "no joint that counts" if mechanism.between(pair) else "no joint"
    if parent and not pair:
        return _joint_name(mechanism.neighbours[path][parent][0])
    if path in mechanism.anchors:
        return f"{_joint_name(mechanism.anchors[path])} to the world"
    body = mechanism.bodies[path]
    return "disabled" if not body.enabled else "kinematic" if body.kinematic else "free"


def _joint_name(joint: Joint) -> str:
    kind = joint.type_name if joint.kind in ("vendor", "unknown") else joint.kind
    return f"{kind} {name_of(joint.path)}"


def _drawn(rows: Sequence[TreeRow]) -> Iterator[tuple[str, str]]:
    last_below = {row.above: index for index, row in enumerate(rows)}
    indents = {-1: ""}
    for index, row in enumerate(rows):
        is_last = last_below[row.above] == index
        indents[index] = indents[row.above] + ("    " if is_last else "│   ")
        line = f"{indents[row.above]}{'└──' if is_last else '├──'} {row.name}  [{row.holder}]"
        if row.loose:
            line += "  LOOSE"
        if row.failing:
            line += f"  FAILS {', '.join(row.failing)}"
        yield line, "red" if row.loose or row.failing else ""


def _mermaid(rows: Sequence[TreeRow]) -> Iterator[str]:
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


def _label(text: str) -> str:
    """Shorten a name in its middle, and keep Mermaid from reading it as syntax."""
    if len(text) > _LONGEST_LABEL:
        text = f"{text[: _LONGEST_LABEL * 2 // 3]}...{text[-_LONGEST_LABEL // 3 :]}"
    return re.sub(r"[^\w /.]|(?<![^\W_])_|_(?![^\W_])", lambda char: f"#{ord(char[0])};", text)

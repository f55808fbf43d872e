"""An asset's bodies as a tree, with the joint that holds each one."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..model import Check, Joint
from ..rules import nested_body
from ..rules.context import Context
from ..text import printable, short


class Row(NamedTuple):
    above: int  # the index of the row that it hangs under, or -1
    name: str
    holder: str
    loose: bool


def rows_of(context: Context, checks: Sequence[Check]) -> list[Row]:
    """Hang nested bodies under their parents, and the others along their joints. Depth first."""
    graph = context.graph
    nested = [check for check in checks if check.rule == nested_body.NAME]
    pairs = {check.subject: check for check in nested or nested_body.check(context)}
    unheld = {c.subject for c in checks if c.rule == "loose-body" and c.verdict == "fail"}
    below = defaultdict(list)
    for child, check in pairs.items():
        below[check.properties["parent"]].append(child)
    hanging = {joint.end1.body for joint in graph.working if joint.end0.body}
    tops = [path for path in graph.bodies if path not in pairs]
    rows: list[Row] = []
    placed = set()
    for top in sorted(tops, key=lambda path: (path not in graph.anchors, path in hanging)):
        stack = [] if top in placed else [(top, "", -1)]
        placed.add(top)
        while stack:
            path, parent, above = stack.pop()
            body, pair = graph.bodies[path], pairs.get(path)
            loose = path in unheld or bool(pair and pair.verdict == "fail")
            if pair and pair.verdict == "pass":
                holder = _label(graph.joints[pair.properties["joint"]])
            elif loose:
                is_joined = (parent, path) in graph.between
                holder = "no joint that counts" if is_joined else "no joint"
            elif parent and not pair:
                holder = _label(graph.neighbours[path][parent][0])
            elif path in graph.anchors:
                holder = f"{_label(graph.anchors[path])} to the world"
            else:
                holder = (
                    "disabled" if not body.enabled else "kinematic" if body.kinematic else "free"
                )
            start = parent if pair else parent.rpartition("/")[0]
            name = short(path.removeprefix(f"{start}/") if start else path)
            rows.append(Row(above, printable(name), printable(holder), loose))
            beside = [
                b for b in graph.neighbours.get(path, ()) if b not in pairs and b not in placed
            ]
            placed.update(beside)
            stack += [(child, path, len(rows) - 1) for child in reversed(below[path] + beside)]
    return rows


def draw(rows: Sequence[Row], ascii_only: bool) -> Iterator[tuple[str, bool]]:
    """Yield each line, and whether its body is loose."""
    branch, corner, bar = ("|-- ", "`-- ", "|   ") if ascii_only else ("├── ", "└── ", "│   ")
    last_below = {row.above: index for index, row in enumerate(rows)}
    indents = {-1: ""}
    for index, row in enumerate(rows):
        is_last = last_below[row.above] == index
        indents[index] = indents[row.above] + ("    " if is_last else bar)
        line = f"{indents[row.above]}{corner if is_last else branch}{row.name}  [{row.holder}]"
        yield line + "  LOOSE" * row.loose, row.loose


def _label(joint: Joint) -> str:
    kind = joint.type_name if joint.kind in ("vendor", "unknown") else joint.kind
    return f"{kind} {joint.path.rpartition('/')[2]}"

"""An asset's bodies as a tree, with the joint that holds each one."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from ..model.checks import LooseBodies
from ..model.facts import Joint
from ..model.joint_types import JointTypes
from ..model.mechanism import Mechanism, Pair
from ..model.paths import name_of, parent_of
from ..model.report import SelectionReport
from ..text import printable, short
from .tree_row import TreeRow

if TYPE_CHECKING:
    from .asset_summary import AssetSummary


def rows_of(selection: SelectionReport, types: JointTypes) -> list[TreeRow]:
    mechanism = selection.mechanism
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
            joint = selection.mechanism.joints.get(check.id.subject)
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
        return _label(joints[0])
    if pair and pair.needs_joint:
        return "no joint that counts" if mechanism.between(pair) else "no joint"
    if parent and not pair:
        return _label(mechanism.neighbours[path][parent][0])
    if path in mechanism.anchors:
        return f"{_label(mechanism.anchors[path])} to the world"
    body = mechanism.bodies[path]
    return "disabled" if not body.enabled else "kinematic" if body.kinematic else "free"


def tree_title(asset: str, tag: str) -> str:
    return printable(f"{asset} with {tag}" if tag else asset)


def draw_trees(assets: Mapping[str, AssetSummary], encoding: str) -> Iterator[tuple[str, str]]:
    """Yield each line with its style: "bold" for a title, "red" for a body at fault, or ""."""
    for asset, summary in sorted(assets.items()):
        for tag, rows in summary.trees.items():
            yield tree_title(asset, tag), "bold"
            for line, is_at_fault in draw(rows, ascii_only="utf" not in encoding.lower()):
                yield line, "red" if is_at_fault else ""


def draw(rows: Sequence[TreeRow], ascii_only: bool) -> Iterator[tuple[str, bool]]:
    """Yield each line, and whether its body is at fault."""
    branch, corner, bar = ("|-- ", "`-- ", "|   ") if ascii_only else ("├── ", "└── ", "│   ")
    last_below = {row.above: index for index, row in enumerate(rows)}
    indents = {-1: ""}
    for index, row in enumerate(rows):
        is_last = last_below[row.above] == index
        indents[index] = indents[row.above] + ("    " if is_last else bar)
        line = f"{indents[row.above]}{corner if is_last else branch}{row.name}  [{row.holder}]"
        if row.loose:
            line += "  LOOSE"
        if row.failing:
            line += f"  FAILS {', '.join(row.failing)}"
        yield line, row.loose or bool(row.failing)


def _label(joint: Joint) -> str:
    kind = joint.type_name if joint.kind in ("vendor", "unknown") else joint.kind
    return f"{kind} {name_of(joint.path)}"

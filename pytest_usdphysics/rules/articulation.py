"""An articulation is a tree of jointed bodies with one root."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from ..model import Check, Joint, Root
from ..text import count, short, some
from .context import Context
from .graph import Graph

NAME = "articulation"


def check(context: Context) -> Iterator[Check]:
    graph = context.graph
    roots_of: dict[int, list[Root]] = defaultdict(list)
    for root, trees in graph.articulations.items():
        for tree in trees:
            if len(tree) > 1 or next(iter(tree)) in graph.anchors:
                roots_of[id(tree)].append(root)
    for root, trees in graph.articulations.items():
        rivals = sorted({other for tree in trees for other in roots_of[id(tree)]} - {root})
        closers = [joint for tree in trees for joint in _loop_closers(graph, tree)]
        faults, advice = [], []
        if rivals:
            faults.append(f"shares its jointed bodies with <{short(rivals[0].path)}>")
            advice.append(
                f"Also an articulation root of these bodies: {some([*map(context.named, rivals)])}."
                "\nKeep PhysicsArticulationRootAPI on one, or set physics:excludeFromArticulation "
                "on the joint between two mechanisms."
            )
        if closers:
            faults.append(f"has {count(len(closers), 'loop')} of joints")
            advice.append(
                "An articulation must be a tree. Set physics:excludeFromArticulation = true on "
                f"one joint of each loop, such as {some([*map(context.named, closers)])}."
            )
        if faults:
            headline = f"The articulation <{short(root.path)}> {' and '.join(faults)}"
            yield context.failure(NAME, root.path, root, headline, context.rows(root=root), *advice)
        else:
            yield Check(NAME, root.path, "pass")


def _loop_closers(graph: Graph, tree: dict[str, str]) -> Iterator[Joint]:
    """Several joints between the same two bodies are one edge, as MuJoCo writes them."""
    for body in tree:
        for other, joints in graph.links.get(body, {}).items():
            if body < other and tree[body] != other and tree[other] != body:
                yield joints[0]

"""A joint's body0 is the parent. USD allows either order, but Newton rejects the other."""

from __future__ import annotations

from collections.abc import Iterator

from ..model import Check, Pair
from ..text import short
from .context import Context, pair_properties

NAME = "joint-direction"


def check(context: Context) -> Iterator[Check]:
    graph = context.graph
    edges = [(pair.parent.path, pair.child.path) for pair in context.pairs]
    # Later edges win: an articulation's tree is what an engine builds, whatever the nesting.
    for trees in graph.articulations.values():
        edges += [(parent, child) for tree in trees for child, parent in tree.items() if parent]
    pairs = {frozenset(edge): Pair(*map(graph.bodies.__getitem__, edge)) for edge in edges}
    for joint in graph.working:
        pair = pairs.get(frozenset((joint.end0.body, joint.end1.body)))
        if not pair:
            continue
        if joint.end0.body == pair.parent.path:
            yield Check(NAME, joint.path, "pass", properties=pair_properties(pair, joint))
            continue
        yield context.failure(
            NAME,
            joint.path,
            joint,
            f"<{short(joint.path)}> has the child <{short(pair.child.path)}> as its body0",
            context.rows(joint=joint, parent=pair.parent, child=pair.child),
            "Newton rejects that. Swap body0 with body1, and localPos0 and localRot0 with "
            "localPos1 and localRot1.\nThat reverses the joint's sense: negate and swap its "
            "limits, and negate its drive targets.",
            properties=pair_properties(pair, joint),
        )

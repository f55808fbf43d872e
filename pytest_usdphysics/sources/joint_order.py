"""The order in which each engine numbers a robot's joints."""

from __future__ import annotations

from collections.abc import Sequence

from ..model.engines import NEWTON, PHYSX
from .blueprint import Blueprint, Joint
from .tree import Tree

_PHYSX_TYPES = ("fixed", "revolute", "prismatic", "spherical", "distance", "generic")


def joint_orders(blueprint: Blueprint, tree: Tree, bodies: Sequence[str]) -> dict[str, list[Joint]]:
    """`bodies` are those of one robot. The order of the file counts in neither engine."""
    bases = [body for body in bodies if not tree.parent(body)]
    is_free = not any(tree.joints_above[base] for base in bases)
    if is_free and blueprint.format == "USD" and not blueprint.articulation_roots & {*bodies}:
        middle = _middle(tree, bodies)
        physx = _breadth_first(Tree(blueprint, [middle]), [middle])
    else:
        physx = _breadth_first(tree, bases)
    return {PHYSX.name: physx, NEWTON.name: _depth_first(tree, bases)}


def _breadth_first(tree: Tree, bases: Sequence[str]) -> list[Joint]:
    """PhysX takes the joints on one link by their type, and then by their path."""

    def type_and_path(body: str) -> tuple[int, list[str]]:
        joint = tree.joints_above[body][0]
        return _PHYSX_TYPES.index("generic" if joint.is_generic else joint.type), _path(tree, body)

    order = list(bases)
    for body in order:
        order += sorted(tree.children[body], key=type_and_path)
    return _numbered(tree, order)


def _depth_first(tree: Tree, bases: Sequence[str]) -> list[Joint]:
    order, stack = [], list(reversed(bases))
    while stack:
        order.append(body := stack.pop())
        stack += sorted(tree.children[body], key=lambda child: _path(tree, child), reverse=True)
    return _numbered(tree, order)


def _middle(tree: Tree, bodies: Sequence[str]) -> str:
    """PhysX starts from here if nothing marks a free robot's base. Strip leaves to find it."""
    neighbours = {b: [*tree.children[b], *filter(None, [tree.parent(b)])] for b in bodies}
    degrees = {body: len(others) for body, others in neighbours.items()}
    leaves, left = [body for body in bodies if degrees[body] <= 1], len(bodies)
    while left > 2:
        left, stripped, leaves = left - len(leaves), leaves, []
        for body in (body for leaf in stripped for body in neighbours[leaf]):
            degrees[body] -= 1
            leaves += [body] * (degrees[body] == 1)
    return min(leaves, key=lambda body: (-len(neighbours[body]), body.split("/")))


def _path(tree: Tree, body: str) -> list[str]:
    return min(joint.path.split("/") for joint in tree.joints_above[body])


def _numbered(tree: Tree, bodies: Sequence[str]) -> list[Joint]:
    """Newton makes one joint of several on one pair, with the sliders first."""
    joints = (
        joint
        for body in bodies
        for joint in sorted(tree.joints_above[body], key=lambda j: (j.type != "prismatic", j.path))
    )
    return [joint for joint in joints if joint.moves and not joint.is_excluded]

"""The order in which each engine numbers a robot's joints."""

from __future__ import annotations

from collections.abc import Sequence

from ..model.engines import NEWTON, PHYSX
from .blueprint import Joint
from .tree import Tree

_PHYSX_TYPES = ("fixed", "revolute", "prismatic", "spherical", "distance", "generic")


def joint_orders(tree: Tree, bodies: Sequence[str]) -> dict[str, list[Joint]]:
    """`bodies` are those of one robot. The order of the file counts in neither engine."""

    def path(body: str) -> list[str]:
        return min(joint.path.split("/") for joint in tree.joints_above[body])

    def type_and_path(body: str) -> tuple[int, list[str]]:
        joint = tree.joints_above[body][0]
        return _PHYSX_TYPES.index("generic" if joint.is_generic else joint.type), path(body)

    def numbered(order: Sequence[str]) -> list[Joint]:
        joints = (joint for body in order for joint in tree.joints_above[body])
        return [joint for joint in joints if joint.moves and not joint.is_excluded]

    bases = [body for body in bodies if not tree.parent(body)]
    breadth_first, depth_first, stack = list(bases), [], bases[::-1]
    for body in breadth_first:
        breadth_first += sorted(tree.children[body], key=type_and_path)
    while stack:
        depth_first.append(body := stack.pop())
        stack += sorted(tree.children[body], key=path, reverse=True)
    return {PHYSX.name: numbered(breadth_first), NEWTON.name: numbered(depth_first)}

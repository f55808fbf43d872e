"""The order in which each engine numbers a robot's joints."""

from __future__ import annotations

from collections.abc import Sequence

from ..model.engines import NEWTON, PHYSX
from .blueprint import Joint
from .tree import Tree


def joint_orders(tree: Tree, bodies: Sequence[str]) -> dict[str, list[Joint]]:
    """`bodies` are those of one robot, depth first. Both engines take siblings in file order."""
    breadth_first = [body for body in bodies if not tree.parent(body)]
    for body in breadth_first:
        breadth_first += tree.children[body]

    def numbered(order: Sequence[str]) -> list[Joint]:
        joints = (joint for body in order for joint in tree.joints_above[body])
        return [joint for joint in joints if joint.moves and not joint.is_excluded]

    return {PHYSX.name: numbered(breadth_first), NEWTON.name: numbered(bodies)}

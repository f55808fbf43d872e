"""A blueprint put together with every joint at zero, as rigid pieces and the joints between them.

The saved pose may be any, and a converter may merge welded links. Neither shows here.
"""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from .blueprint import WORLD, Blueprint, Joint
from .geometry import IDENTITY, Array, inverse, moved, pose, turn
from .tree import Tree


class Line(NamedTuple):
    point: Array
    direction: Array

    def placed(self, matrix: Array) -> Line:
        return Line(moved(matrix, self.point), matrix[:3, :3] @ self.direction)

    def nearest(self, point: Array) -> Array:
        return self.point + (point - self.point) @ self.direction * self.direction


class Assembly:
    """A piece goes by the path of its top body. What is welded to the world is the piece WORLD."""

    def __init__(self, blueprint: Blueprint, tree: Tree, kept_apart: Collection[str]) -> None:
        """`kept_apart` are welds that count as joints, since they move in the other robot."""
        self.blueprint, self.tree = blueprint, tree
        self.poses = {WORLD: IDENTITY}
        self.piece_of = {WORLD: WORLD}
        self.pieces: dict[str, list[str]] = {WORLD: []}  # the bodies of each; parents come first
        for body in tree.bodies:
            above = tree.joints_above[body]
            self.poses[body] = self._zero_pose(above) if above else blueprint.bodies[body].pose
            is_welded = tree.is_welded(body) and all(j.path not in kept_apart for j in above)
            self.piece_of[body] = self.piece_of[above[0].parent] if is_welded else body
            self.pieces.setdefault(self.piece_of[body], []).append(body)
        self.joints = {joint.path: joint for joint in tree.joints if self._is_between(joint)}
        self.lines = {path: self._line(joint) for path, joint in self.joints.items()}

    def name_of(self, body: str) -> str:
        return "the world" if body == WORLD else self.blueprint.bodies[body].name

    def ends(self, joint: Joint) -> tuple[str, str]:
        return self.piece_of[joint.parent], self.piece_of[joint.child]

    def joints_above(self, piece: str) -> list[Joint]:
        return self.tree.joints_above[piece]

    def is_anchored(self, piece: str) -> bool:
        bodies = self.blueprint.bodies
        return piece == WORLD or any(bodies[body].is_kinematic for body in self.pieces[piece])

    def _is_between(self, joint: Joint) -> bool:
        return joint.moves or self.piece_of[joint.parent] != self.piece_of[joint.child]

    def _line(self, joint: Joint) -> Line:
        frame = self.poses[joint.parent] @ joint.on_parent
        return Line(frame[:3, 3], frame[:3, :3] @ joint.axis)

    def _zero_pose(self, joints: list[Joint]) -> Array:
        matrix = self.poses[joints[0].parent]
        for joint in (joint for joint in joints if joint.reference):
            back = pose(rotation=turn(joint.axis, -joint.reference))
            if joint.type == "prismatic":
                back = pose(-joint.reference * joint.axis)
            matrix = matrix @ joint.on_parent @ back @ inverse(joint.on_parent)
        return matrix @ joints[0].on_parent @ inverse(joints[0].on_child)

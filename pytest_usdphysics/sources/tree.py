"""A blueprint's bodies as trees that hang from the world, or from a free base."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from .blueprint import WORLD, Blueprint, Joint


class Groups:
    """Names that are sorted into groups by joining them two at a time."""

    def __init__(self) -> None:
        self._leaders: dict[str, str] = {}

    def of(self, name: str) -> str:
        """Return the name that stands for this one's group."""
        while name in self._leaders:
            leader = self._leaders[name]
            self._leaders[name] = name = self._leaders.get(leader, leader)
        return name

    def join(self, one: str, other: str) -> bool:
        """Tell whether they were apart."""
        one, other = self.of(one), self.of(other)
        if one != other:
            self._leaders[other] = one
        return one != other


class Tree:
    """Each joint here has the body that is nearer to the base as its parent."""

    def __init__(self, blueprint: Blueprint, bases: Sequence[str] = ()) -> None:
        """A robot that is not anchored hangs from one of `bases`, if it has any of them."""
        spanning, self.loops = _span(blueprint)
        self.bodies: list[str] = []  # depth first, with siblings in the order of their joints
        self.children: dict[str, list[str]] = {WORLD: []}
        # None for a free base. Several where a joint of several axes is written as one for each.
        self.joints_above: dict[str, list[Joint]] = {}
        neighbours: dict[str, dict[str, list[Joint]]] = {}
        for joint in spanning:
            neighbours.setdefault(joint.parent, {}).setdefault(joint.child, []).append(joint)
            neighbours.setdefault(joint.child, {}).setdefault(joint.parent, []).append(joint)
        for top in (WORLD, *bases, *blueprint.robots, *blueprint.bodies):
            if top not in self.joints_above:
                self._grow(top, neighbours)

    @property
    def joints(self) -> list[Joint]:
        return [*(joint for body in self.bodies for joint in self.joints_above[body]), *self.loops]

    def parent(self, body: str) -> str | None:
        joints = self.joints_above[body]
        return joints[0].parent if joints else None

    def is_welded(self, body: str) -> bool:
        """Tell whether a body is fixed to its parent."""
        joints = self.joints_above[body]
        return bool(joints) and not any(joint.moves for joint in joints)

    def _grow(self, top: str, neighbours: dict[str, dict[str, list[Joint]]]) -> None:
        self.joints_above[top] = []
        stack = [top]
        while stack:
            body = stack.pop()
            self.bodies += [body] if body != WORLD else []
            self.children[body] = []
            for child, joints in neighbours.get(body, {}).items():
                if child not in self.joints_above:
                    self.joints_above[child] = list(_hanging_from(body, joints))
                    self.children[body].append(child)
            stack += reversed(self.children[body])


def _hanging_from(parent: str, joints: Iterable[Joint]) -> Iterable[Joint]:
    return (joint if joint.parent == parent else joint.reversed() for joint in joints)


def _span(blueprint: Blueprint) -> tuple[list[Joint], list[Joint]]:
    """Return the joints that make up the trees, and those at which loops are cut."""

    def readiness_to_cut(joint: Joint) -> tuple[bool, bool, bool]:
        ends = {joint.parent, joint.child}
        return joint.is_excluded, WORLD in ends, WORLD in ends and ends.isdisjoint(bases)

    bases, groups = set(blueprint.robots), Groups()
    pairs: set[frozenset[str]] = set()
    kept: set[str] = set()
    for joint in sorted(blueprint.joints, key=readiness_to_cut):
        pair = frozenset((joint.parent, joint.child))
        if groups.join(joint.parent, joint.child) or (pair in pairs and not joint.is_excluded):
            pairs.add(pair)
            kept.add(joint.path)
    loops = [joint for joint in blueprint.joints if joint.path not in kept]
    return (
        [joint for joint in blueprint.joints if joint.path in kept],
        [joint.reversed() if joint.child == WORLD else joint for joint in loops],
    )

"""Bodies as the nodes of a graph, and the joints that hold them as its edges."""

from __future__ import annotations

import bisect
import functools
from collections import defaultdict
from collections.abc import Iterable, Iterator

from ..joint_types import is_mechanical
from ..model import End, Joint, Root, Stage, ancestors

Neighbours = dict[str, dict[str, list[Joint]]]


class Graph:
    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self.bodies = {body.path: body for body in stage.bodies}

    @functools.cached_property
    def between(self) -> dict[tuple[str, str], list[Joint]]:
        """All joints, whatever their state and type, by their two bodies in sorted order."""
        between: dict[tuple[str, str], list[Joint]] = {}
        for joint in self._stage.joints:
            one, other = joint.end0.body, joint.end1.body
            between.setdefault((one, other) if one < other else (other, one), []).append(joint)
        return between

    @functools.cached_property
    def working(self) -> list[Joint]:
        joints = self._stage.joints
        return [joint for joint in joints if joint.state == "enabled" and is_mechanical(joint)]

    @functools.cached_property
    def neighbours(self) -> Neighbours:
        return _neighbours(self.working)

    @functools.cached_property
    def links(self) -> Neighbours:
        """The neighbours by joints that an articulation takes in."""
        return _neighbours(joint for joint in self.working if not joint.excluded)

    @functools.cached_property
    def anchors(self) -> dict[str, Joint]:
        """The joints to the world, by their one body. One in an articulation is preferred."""
        return {
            end.body: joint
            for joint in sorted(self.working, key=lambda joint: not joint.excluded)
            for end, other in both_ways(joint)
            if end.body and other.fault in ("empty", "static", "disabled")
        }

    def is_jointed(self, body: str) -> bool:
        return body in self.neighbours or body in self.anchors

    def group(self, body: str, neighbours: Neighbours) -> dict[str, str]:
        """Map each body that is jointed to this one, itself first, to the one before it."""
        before = {body: ""}
        order = [body]
        for here in order:
            for there in neighbours.get(here, ()):
                if there not in before:
                    before[there] = here
                    order.append(there)
        return before

    @functools.cached_property
    def articulations(self) -> dict[Root, list[dict[str, str]]]:
        """For each root, the groups of jointed bodies that it governs, as trees from their base."""
        groups: dict[str, dict[str, str]] = {}
        governed = {}
        for root in self._stage.roots:
            own = {}
            starts, is_base = self._starts(root)
            for start in starts:
                if start not in groups:
                    tree = self.group(self._base(start, is_base), self.links)
                    groups.update(dict.fromkeys(tree, tree))
                own[id(groups[start])] = groups[start]
            governed[root] = list(own.values())
        return governed

    def _starts(self, root: Root) -> tuple[list[str], bool]:
        """Return the bodies that a root marks, and whether the first is named as the base."""
        body, joint = self.bodies.get(root.path), self.joints.get(root.path)
        if body and body.enabled:
            return [body.path], True
        if joint:
            return [end.body for end in (joint.end0, joint.end1) if end.body], True
        paths = self._enabled_paths  # sorted, and "0" is the character after "/"
        first, last = (bisect.bisect_left(paths, root.path + after) for after in "/0")
        return paths[first:last], False

    def _base(self, start: str, is_base: bool) -> str:
        """Choose a group's base: the one fixed to the world, the marked one, or the topmost."""
        members = self.group(start, self.links)

        def rank(body: str) -> tuple[bool, bool, int, int, str]:
            anchored = body in self.anchors and not self.anchors[body].excluded
            joints = (joint for some in self.links.get(body, {}).values() for joint in some)
            is_body1 = any(joint.end1.body == body for joint in joints)
            nested = any(above in members for above in ancestors(body))
            return not anchored, not (is_base and body == start), nested, is_body1, body

        return min(members, key=rank)

    @functools.cached_property
    def joints(self) -> dict[str, Joint]:
        return {joint.path: joint for joint in self._stage.joints}

    @functools.cached_property
    def _enabled_paths(self) -> list[str]:
        return [body.path for body in self._stage.bodies if body.enabled]


def both_ways(joint: Joint) -> Iterator[tuple[End, End]]:
    yield joint.end0, joint.end1
    yield joint.end1, joint.end0


def joins_two_bodies(joint: Joint) -> bool:
    return bool(joint.end0.body and joint.end1.body) and joint.end0.body != joint.end1.body


def _neighbours(joints: Iterable[Joint]) -> Neighbours:
    neighbours: Neighbours = defaultdict(dict)
    for joint in filter(joins_two_bodies, joints):
        for end, other in both_ways(joint):
            neighbours[end.body].setdefault(other.body, []).append(joint)
    return dict(neighbours)

"""Bodies as the nodes of a graph, and the joints that hold them as its edges."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from .facts import Body, End, Joint, Root, Stage
from .joint_types import JointTypes, is_mechanical
from .paths import ancestors, paths_below

# For each body, the bodies that are jointed to it, and by which joints.
Neighbours = dict[str, dict[str, list[Joint]]]


class Pair(NamedTuple):
    parent: Body  # disabled only if every body above the child is
    child: Body

    @property
    def needs_joint(self) -> bool:
        is_simulated = self.parent.enabled and self.child.enabled
        return is_simulated and not (self.parent.kinematic and self.child.kinematic)


class Group(NamedTuple):
    """Bodies that are jointed together, as a tree from their base."""

    base: str
    parents: Mapping[str, str]  # of every member, nearest to the base first; the base has ""


class Mechanism:
    """Everything here is worked out when it is first asked for."""

    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._trees: dict[str, Group] = {}
        self._pieces: dict[str, Group] = {}
        self._welded: dict[str, Group] = {}

    @functools.cached_property
    def bodies(self) -> dict[str, Body]:
        return {body.path: body for body in self._stage.bodies}

    @functools.cached_property
    def joints(self) -> dict[str, Joint]:
        return {joint.path: joint for joint in self._stage.joints}

    @functools.cached_property
    def pairs(self) -> list[Pair]:
        return nested_pairs(self._stage.bodies)

    @functools.cached_property
    def working_joints(self) -> list[Joint]:
        joints = self._stage.joints
        return [joint for joint in joints if joint.state == "enabled" and is_mechanical(joint)]

    @functools.cached_property
    def neighbours(self) -> Neighbours:
        return _neighbours(self.working_joints)

    @functools.cached_property
    def link_neighbours(self) -> Neighbours:
        """The neighbours by joints that an articulation takes in."""
        return _neighbours(joint for joint in self.working_joints if not joint.excluded)

    @functools.cached_property
    def anchors(self) -> dict[str, Joint]:
        """The joints to the world, by their one body. One in an articulation is preferred."""
        return {
            end.body: joint
            for joint in sorted(self.working_joints, key=lambda joint: not joint.excluded)
            for end, other in both_ways(joint)
            if end.body and other.is_world
        }

    @functools.cached_property
    def articulations(self) -> dict[Root, list[Group]]:
        """For each root, the trees that it governs."""
        return {
            root: list({tree.base: tree for tree in map(self.tree_of, self._marked(root))}.values())
            for root in self._stage.roots
        }

    @functools.cached_property
    def roots_of(self) -> dict[str, list[Root]]:
        """The roots that govern a tree, by its base."""
        roots: dict[str, list[Root]] = {}
        for root, trees in self.articulations.items():
            for tree in trees:
                roots.setdefault(tree.base, []).append(root)
        return roots

    def between(self, pair: Pair) -> list[Joint]:
        """Return the joints that join a pair, whatever their state and type."""
        return self._by_bodies.get((pair.parent.path, pair.child.path), [])

    def holding(self, pair: Pair, types: JointTypes) -> list[Joint]:
        """Return the joints that count for a pair."""
        return [j for j in self.between(pair) if j.state == "enabled" and types.counts(j)]

    def is_jointed(self, body: str) -> bool:
        return body in self.neighbours or body in self.anchors

    def is_articulated(self, joint: Joint) -> bool:
        """Tell whether an articulation takes a joint in."""
        bodies = [end.body for end in joint.ends if end.body]
        return not joint.excluded and any(self.tree_of(b).base in self.roots_of for b in bodies)

    def is_named_by(self, root: Root) -> bool:
        """Tell whether a root sits on a link or a joint, as opposed to a prim above them."""
        return bool(self._named_by(root))

    def roots_over(self, group: Group) -> set[Root]:
        """Return the roots that govern any of a group's bodies."""
        bases = {self.tree_of(body).base for body in group.parents}
        return {root for base in bases for root in self.roots_of.get(base, ())}

    def fixes_base(self, joint: Joint) -> bool:
        """Tell whether a joint to the world is what gives an articulation a fixed base.

        The root must be on that joint or above the base. Engines then ignore its frames, and
        take a generic joint without limits for a fixed one.
        """
        body = joint.end0.body or joint.end1.body
        if joint.excluded or self.anchors.get(body) is not joint:
            return False
        is_rigid = joint.kind == "fixed" or (joint.kind == "generic" and joint.lets_drift)
        roots = self.roots_of.get(self.tree_of(body).base, ())
        return is_rigid and any(root.path not in self.bodies for root in roots)

    def tree_of(self, body: str) -> Group:
        """Return the bodies that would share an articulation with this one."""
        return self._group(body, self.link_neighbours, self._trees)

    def piece_of(self, body: str) -> Group:
        """Return the bodies that hang together with this one, by excluded joints too."""
        return self._group(body, self.neighbours, self._pieces)

    def welded_to(self, body: str) -> Group:
        """Return the bodies that fixed joints make one with this one."""
        return self._group(body, self._weld_neighbours, self._welded)

    def enabled_below(self, path: str) -> Sequence[str]:
        return paths_below(self._enabled_paths, path)

    def _group(self, body: str, neighbours: Neighbours, known: dict[str, Group]) -> Group:
        if body not in known:
            base = self._base(_spread(body, neighbours), neighbours)
            group = Group(base, _spread(base, neighbours))
            known.update(dict.fromkeys(group.parents, group))
        return known[body]

    def _base(self, members: Mapping[str, str], neighbours: Neighbours) -> str:
        """Choose the body that is fixed to the world, else the marked one, else the topmost."""

        def rank(body: str) -> tuple[bool, bool, bool, bool, str]:
            is_anchored = body in self.anchors and not self.anchors[body].excluded
            is_nested = any(above in members for above in ancestors(body))
            joints = (joint for some in neighbours.get(body, {}).values() for joint in some)
            is_body1 = any(joint.end1.body == body for joint in joints)
            return not is_anchored, body not in self._named_bases, is_nested, is_body1, body

        return min(members, key=rank)

    def _marked(self, root: Root) -> Sequence[str]:
        """Return the bodies that a root marks: its own, its joint's, or all below it."""
        return self._named_by(root) or self.enabled_below(root.path)

    def _named_by(self, root: Root) -> list[str]:
        if (body := self.bodies.get(root.path)) and body.enabled:
            return [body.path]
        joint = self.joints.get(root.path)
        return [end.body for end in joint.ends if end.body] if joint else []

    @functools.cached_property
    def _weld_neighbours(self) -> Neighbours:
        return _neighbours(joint for joint in self.working_joints if joint.kind == "fixed")

    @functools.cached_property
    def _named_bases(self) -> set[str]:
        return {named[0] for named in map(self._named_by, self._stage.roots) if named}

    @functools.cached_property
    def _enabled_paths(self) -> list[str]:
        return [body.path for body in self._stage.bodies if body.enabled]

    @functools.cached_property
    def _by_bodies(self) -> dict[tuple[str, str], list[Joint]]:
        """The joints by their two bodies, sorted. A parent's path sorts before its child's."""
        joints: dict[tuple[str, str], list[Joint]] = {}
        for joint in self._stage.joints:
            one, other = joint.end0.body, joint.end1.body
            joints.setdefault((one, other) if one < other else (other, one), []).append(joint)
        return joints


def nested_pairs(bodies: Sequence[Body]) -> list[Pair]:
    by_path = {body.path: body for body in bodies}
    pairs = []
    for child in bodies:
        parent = None
        for path in ancestors(child.path):
            above = by_path.get(path)
            if above and above.enabled:
                parent = above
                break
            parent = parent or above
        if parent:
            pairs.append(Pair(parent, child))
    return pairs


def both_ways(joint: Joint) -> Iterator[tuple[End, End]]:
    yield joint.end0, joint.end1
    yield joint.end1, joint.end0


def joins_two_bodies(joint: Joint) -> bool:
    return bool(joint.end0.body and joint.end1.body) and joint.end0.body != joint.end1.body


def _neighbours(joints: Iterable[Joint]) -> Neighbours:
    neighbours: Neighbours = {}
    for joint in filter(joins_two_bodies, joints):
        for end, other in both_ways(joint):
            neighbours.setdefault(end.body, {}).setdefault(other.body, []).append(joint)
    return neighbours


def _spread(start: str, neighbours: Neighbours) -> dict[str, str]:
    """Map each body that can be reached from the start to the one before it on the way."""
    parents = {start: ""}
    queue = [start]
    for here in queue:
        for there in neighbours.get(here, ()):
            if there not in parents:
                parents[there] = here
                queue.append(there)
    return parents

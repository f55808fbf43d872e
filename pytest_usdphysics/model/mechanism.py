"""The one description of an asset's physics, and the graph that its bodies and joints make.

USD, URDF and MJCF all produce a Mechanism. Its fields are plain data, which the cache can carry.
The graph is worked out from them when it is first asked for.
"""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from .attributes import Unit
from .codec import UNREAD
from .engines import NEWTON, PHYSX, Engine
from .geometry import Box, Gap, Pose, Vector, box_around
from .parts import WORLD, Body, Collider, End, Joint, Mimic, Mistyped, Root
from .paths import Source, ancestors, nearest, parent_of, paths_below

if TYPE_CHECKING:
    from .checks import Located
    from .joint_types import JointTypes

# How deep to read a stage, as a rule's `needs` and a request's `facts` give it. Each depth costs
# more than the one before. A rule that names none gets the first.
TOPOLOGY = ("topology",)  # which joint joins which bodies
PHYSICS = (*TOPOLOGY, "physics")  # poses, axes, drives and stated masses
SHAPES = (*PHYSICS, "shapes")  # colliders and what is drawn, as boxes
VOLUMES = (*SHAPES, "volumes")  # the masses that engines compute from shapes; this takes numpy

# For each body, the bodies that are jointed to it, and by which joints.
Neighbours = dict[str, dict[str, list[Joint]]]


class Units(NamedTuple):
    """A file's own units, as it gives them."""

    meters: float = 1.0
    kilograms: float = 1.0
    up_axis: str = "Z"

    @property
    def faults(self) -> list[str]:
        """Say which can't be used. The mechanism is then read as if that one were 1."""
        units = ("meters", self.meters, "length"), ("kilograms", self.kilograms, "mass")
        return [
            f"a {name}PerUnit of {number:g}, which is no {what}"
            for name, number, what in units
            if not _is_unit(number)
        ]

    @property
    def usable(self) -> Units:
        meters, kilograms = (n if _is_unit(n) else 1.0 for n in (self.meters, self.kilograms))
        return Units(meters, kilograms, self.up_axis)

    def factor(self, unit: Unit, *, turns: bool = False) -> float:
        """Return what takes a value from these units to SI. `turns` is about a joint's axis."""
        meters, kilograms, _ = self.usable
        return unit.in_si(meters, kilograms, turns=turns)


def _is_unit(number: float) -> bool:
    """Beyond these, the powers that an inertia or a density takes would overflow."""
    return 1e-30 < number < 1e30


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


@dataclasses.dataclass(eq=False)
class Mechanism:
    """Don't change one: `dataclasses.replace` makes another, with a graph of its own."""

    bodies: Mapping[str, Body] = dataclasses.field(default_factory=dict)  # for USD, sorted by path
    joints: Mapping[str, Joint] = dataclasses.field(default_factory=dict)  # the same
    roots: Sequence[Root] = ()  # for URDF and MJCF, one on the base of each robot
    prototypes: Sequence[str] = ()  # the prims that instancers make copies of
    units: Units = Units()  # noqa: RUF009
    format: Literal["USD", "URDF", "MJCF"] = "USD"
    robot_names: Mapping[str, str] = dataclasses.field(default_factory=dict)  # by base, if given

    # These three go by a prim's path, and then by the name of a USD attribute that was read.
    # URDF and MJCF use those names too, as "physics:mass" for the place of a link's <mass>.
    values: Mapping[str, Mapping[str, Any]] = dataclasses.field(default_factory=dict)
    origins: Mapping[str, Mapping[str, Source]] = dataclasses.field(default_factory=dict)
    mistyped: Mapping[str, Sequence[Mistyped]] = dataclasses.field(default_factory=dict)

    # PHYSICS
    file_order: Sequence[str] = ()  # of the bodies and joints, unless they are listed in it above
    scenes: Sequence[str] = ()  # in the order of the stage; the first is the default one
    gravity: Vector = UNREAD  # that of the first scene, or the earth's if that switches it off
    has_gravity: bool = True  # false if it does
    hidden_joints: Sequence[Joint] = ()  # below inactive prims; also read if a pair has none

    # SHAPES
    static_colliders: Sequence[Collider] = UNREAD  # of instances that are alike, only the first
    static_prims: Sequence[str] = ()  # all of them, sorted; an instance stands for those in it

    def __post_init__(self) -> None:
        self._trees: dict[str, Group] = {}
        self._pieces: dict[str, Group] = {}
        self._welded: dict[str, Group] = {}

    # Where and how values are written

    def written(self, part: Located, attribute: str, default: Any = None) -> Any:
        """Return an authored value as the file has it, in the file's units, for a message."""
        return self.values.get(part.path, {}).get(attribute, default)

    def origin(self, part: Located, attribute: str) -> Source | None:
        """Return the place that gives a prim one of its values, or else the prim's own."""
        return self.origins.get(part.path, {}).get(attribute, part.source)

    def is_prototype(self, path: str) -> bool:
        """Tell whether a prim is only a pattern for an instancer's copies, or lies in one."""
        return bool(nearest(path, self._prototypes))

    # Geometry, as authored

    def pose_of(self, body: str) -> Pose:
        return Pose() if body == WORLD else self.bodies[body].pose

    def frames_in_world(self, joint: Joint) -> list[Pose]:
        pairs = zip(joint.ends, joint.frames, strict=True)
        return [self.pose_of(end.body) @ frame for end, frame in pairs]

    def can_measure(self, joint: Joint) -> bool:
        """Tell whether both ends are sound, and neither is on a sheared body."""
        return all(
            not self.bodies[end.body].is_sheared if end.body else end.is_world for end in joint.ends
        )

    def offset(self, joint: Joint) -> Pose:
        """Return a joint's second frame, as its first sees it."""
        first, second = self.frames_in_world(joint)
        return first.inverse() @ second

    def gap(self, joint: Joint) -> Gap:
        return joint.gap(self.offset(joint))

    def box_in_world(self, bodies: Iterable[str]) -> Box | None:
        """Return the box around the enabled colliders of some bodies."""
        colliders = (collider for body in bodies for collider in self.bodies[body].colliders)
        return box_around(collider.world_box for collider in colliders if collider.enabled)

    # The graph

    def in_engine(self, engine: Engine) -> Mechanism:
        """Return the articulations as an engine builds them. Most often that is this mechanism."""
        return self._in_engines.get(engine, self)

    @functools.cached_property
    def _in_engines(self) -> dict[Engine, Mechanism]:
        changed = {}
        if any(root.is_off_in_physx for root in self.roots):
            roots = [root for root in self.roots if not root.is_off_in_physx]
            changed[PHYSX] = dataclasses.replace(self, roots=roots)
        if equalities := [j for j in self.joints.values() if j.on_stage and j.is_equality]:
            excluded = {joint.path: joint._replace(excluded=True) for joint in equalities}
            changed[NEWTON] = dataclasses.replace(self, joints={**self.joints, **excluded})
        return changed

    def mimics_of(self, joint: Joint) -> list[Mimic]:
        """Return a joint's ties to enabled joints. Engines drop the others."""
        ties = ((mimic, self.joints.get(mimic.leader)) for mimic in joint.mimics)
        return [mimic for mimic, leader in ties if leader and leader.state == "enabled"]

    def mimic_of(self, joint: Joint) -> Mimic | None:
        return next(iter(self.mimics_of(joint)), None)

    @functools.cached_property
    def pieces(self) -> list[Group]:
        """The groups of jointed bodies, sorted by their bases. A loose prop is in none."""
        jointed = map(self.piece_of, filter(self.is_jointed, self.bodies))
        return sorted({piece.base: piece for piece in jointed}.values(), key=lambda p: p.base)

    @functools.cached_property
    def pairs(self) -> list[Pair]:
        return nested_pairs(self.bodies.values())

    @functools.cached_property
    def working_joints(self) -> list[Joint]:
        joints = self.joints.values()
        return [joint for joint in joints if joint.state == "enabled" and joint.is_mechanical]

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
        articulations = {}
        for root in self.roots:
            marked = self._named_by(root) or self.enabled_below(root.path)
            trees = {tree.base: tree for tree in map(self.tree_of, marked)}
            articulations[root] = list(trees.values())
        return articulations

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
        return self._all_neighbours.get(pair.parent.path, {}).get(pair.child.path, [])

    def holding(self, pair: Pair, types: JointTypes) -> list[Joint]:
        """Return the joints that count for a pair."""
        return [j for j in self.between(pair) if j.state == "enabled" and types.counts(j)]

    def is_jointed(self, body: str) -> bool:
        return body in self.neighbours or body in self.anchors

    def is_prop(self, body: str) -> bool:
        """Tell whether a body is dynamic and jointed to no other. It may be tied to the world."""
        return self.bodies[body].is_dynamic and body not in self.neighbours

    def is_articulated(self, joint: Joint) -> bool:
        """Tell whether an articulation takes a joint in."""
        trees = map(self.tree_of, joint.bodies)
        return not joint.excluded and any(tree.base in self.roots_of for tree in trees)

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

    def _named_by(self, root: Root) -> list[str]:
        """Return the body that a root sits on, or those of the joint that it sits on."""
        if (body := self.bodies.get(root.path)) and body.enabled:
            return [body.path]
        joint = self.joints.get(root.path)
        return joint.bodies if joint else []

    @functools.cached_property
    def _prototypes(self) -> set[str]:
        return set(self.prototypes)

    @functools.cached_property
    def _weld_neighbours(self) -> Neighbours:
        return _neighbours(joint for joint in self.working_joints if joint.kind == "fixed")

    @functools.cached_property
    def _named_bases(self) -> set[str]:
        return {named[0] for named in map(self._named_by, self.roots) if named}

    @functools.cached_property
    def _enabled_paths(self) -> list[str]:
        return sorted(body.path for body in self.bodies.values() if body.enabled)

    @functools.cached_property
    def _all_neighbours(self) -> Neighbours:
        return neighbours_by(self.joints.values())


def nested_pairs(bodies: Iterable[Body]) -> list[Pair]:
    by_path = {body.path: body for body in bodies}
    enabled = {path for path, body in by_path.items() if body.enabled}
    return [
        Pair(by_path[nearest(above, enabled) or above], child)
        for child in by_path.values()
        if (above := nearest(parent_of(child.path), by_path))
    ]


def both_ways(joint: Joint) -> Iterator[tuple[End, End]]:
    yield joint.end0, joint.end1
    yield joint.end1, joint.end0


def joins_two_bodies(joint: Joint) -> bool:
    return bool(joint.end0.body and joint.end1.body) and joint.end0.body != joint.end1.body


def _neighbours(joints: Iterable[Joint]) -> Neighbours:
    return neighbours_by(filter(joins_two_bodies, joints))


def neighbours_by(joints: Iterable[Joint]) -> Neighbours:
    neighbours: Neighbours = {}
    for joint in joints:
        one, other = joint.end0.body, joint.end1.body
        neighbours.setdefault(one, {}).setdefault(other, []).append(joint)
        neighbours.setdefault(other, {}).setdefault(one, []).append(joint)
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

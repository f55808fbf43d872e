"""A mechanism as one engine sees it, and the conditions under which a scenario has it run."""

import dataclasses
import functools
import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from ..model.engines import Engine
from ..model.geometry import ORIGIN, Vector
from ..model.mechanism import Mechanism
from ..model.parts import WORLD, Axis, Drive, Joint
from ..model.paths import nearest
from ..model.tree import DisjointSets, Tree
from ..model.vendors import attributes_named
from .outcomes import Amount

FLOOR = "/UsdPhysicsFloor"
NO_GRAVITY = ORIGIN
SECONDS = 0.5  # of a run, unless its scenario says otherwise
STEP = Amount(10, 0.02)  # what `drives` asks of each drive
LEAST_STEP = Amount(0.5, 0.0005)  # a smaller one is lost in the engine's noise
# Further than any run moves a joint. They are finite, as PhysX refuses a limit on one side only.
_WIDE_LIMITS = {"angular": Amount(350, 0), "any other": Amount(175, 10)}


class Setup(NamedTuple):
    """How one run differs from the asset as it is authored. In every run, nothing sleeps."""

    seconds: float = SECONDS
    gravity: Vector | None = None  # another one, in multiples of the scene's strength
    floor: float | None = None  # its height
    is_still: bool = False  # nothing has an initial velocity
    pinned: Collection[str] = ()  # free bases to weld to the world
    has_contacts: bool = True
    muted: Collection[str] = ()  # bodies that collide with nothing around them
    reports_contacts: bool = False
    starts: Mapping[Axis, float] = {}
    limits: Mapping[Axis, tuple[float, float]] = {}
    targets: Mapping[Axis, tuple[float, float]] = {}  # a position and a speed for each drive
    # These axes get a drive of ours, and lose their friction, damping, springs and actuators.
    test_drives: Mapping[Axis, Drive] = {}
    has_speed_limits: bool = True


class Specimen:
    def __init__(self, mechanism: Mechanism, engine: Engine, default_prim: str = "") -> None:
        self.engine, self.default_prim = engine, default_prim
        self.mechanism = _simulated_part(mechanism.in_engine(engine))
        self.up = 1 if mechanism.units.up_axis == "Y" else 2
        bodies = self.mechanism.bodies
        self.dynamic = [path for path, body in bodies.items() if body.is_dynamic]
        self.kinematic = [path for path, body in bodies.items() if body.enabled and body.kinematic]
        self.tree = Tree(self.mechanism, bases=self.kinematic)
        still = {WORLD, *self.kinematic}
        # As engines build them, but with their ends in the authored order, which gives the signs.
        self.joints = {
            joint.path: _as_authored(joint, self.mechanism.joints[joint.path])
            for joint in self.tree.joints
            if not {joint.parent, joint.child} <= still
        }
        self.axes = [axis for joint in self.joints.values() for axis in joint.axes]
        self._children = {joint.path: joint.child for joint in self.tree.joints}

    # The graph

    def child(self, axis: Axis) -> str:
        """Return the body of a joint that is further from the base."""
        return self._children[axis.joint]

    def side(self, axis: Axis) -> list[str]:
        """Return the bodies that an axis moves, with the base held and any loops cut."""
        return self.tree.hanging_from(self.child(axis))

    def body_of(self, collider: str) -> str:
        return nearest(collider, self.tree.joints_above) or WORLD

    def near(self, body: str) -> list[str]:
        """Return the other bodies that may touch one as it is authored, or after a small motion."""
        if not (own := self._extents.get(body)):
            return []
        return [
            other
            for other, (centre, size) in self._extents.items()
            if other != body and math.dist(own[0], centre) < own[1] + size
        ]

    @functools.cached_property
    def _extents(self) -> dict[str, tuple[Vector, float]]:
        """The centre and the diagonal of the box around each body's colliders."""
        boxes = {body: self.mechanism.box_in_world([body]) for body in self.tree.bodies}
        return {body: (box.centre, box.diagonal) for body, box in boxes.items() if box}

    @functools.cached_property
    def free_groups(self) -> list[list[str]]:
        """The loose props, and the groups of jointed bodies that nothing holds, base first."""
        bases = [body for body in self.dynamic if self.tree.parent(body) is None]
        return list(map(self.tree.hanging_from, bases))

    @property
    def free_bases(self) -> list[str]:
        """Those of the free groups that have a joint which can move."""
        moved = set(map(self.child, self.axes))
        return [group[0] for group in self.free_groups if moved.intersection(group)]

    @functools.cached_property
    def looped(self) -> set[str]:
        """The joints of closed loops. Those through the world or a kinematic body count too."""

        def up_from(body: str | None) -> set[str]:
            joints: set[str] = set()
            while body:
                joints.update(joint.path for joint in self.tree.joints_above[body])
                body = self.tree.parent(body)
            return joints

        looped = {joint.path for joint in self.tree.loops}
        for joint in self.tree.loops:
            looped |= up_from(joint.parent) ^ up_from(joint.child)
        return looped.union(*map(up_from, self.kinematic))

    @functools.cached_property
    def welds(self) -> DisjointSets:
        """The bodies, by what can't move apart in any run.

        Unlike `Mechanism.welded_to`, it joins by way of the world and of kinematic bodies.
        """
        groups = DisjointSets()
        for body in self.kinematic:
            groups.join(WORLD, body)
        for joint in self.joints.values():
            if not (joint.moves or _may_break(joint)):
                groups.join(joint.parent, joint.child)
        return groups

    def is_latched(self, axis: Axis) -> bool:
        """Tell whether a loop in an axis's robot has a joint that may be meant to break."""
        links = self.mechanism.piece_of(self.child(axis)).parents
        looped = (self.joints[path] for path in self.looped & self.joints.keys())
        return any(_may_break(joint) and self._children[joint.path] in links for joint in looped)

    @functools.cached_property
    def stacked(self) -> set[str]:
        """Joints that share their two bodies, as MuJoCo writes one joint of several axes."""
        ends = {path: frozenset((j.parent, j.child)) for path, j in self.joints.items()}
        between = Counter(ends.values())
        return {path for path, j in self.joints.items() if j.axes and between[ends[path]] > 1}

    @functools.cached_property
    def holding_joints(self) -> list[Joint]:
        """The joints whose two frames must stay together, but for their own axes."""
        return [
            joint
            for path, joint in self.joints.items()
            if self.mechanism.joints[path].kind not in ("distance", "vendor")
            and path not in self.stacked  # each of those allows what the others lock
        ]

    # Drives and followers

    def drive(self, axis: Axis) -> Drive:
        """Return the drive of an axis as this engine runs it, or else one without gains."""
        drive = axis.drive or Drive()
        (kind,) = attributes_named("drive:angular:physics:type")
        return drive._replace(
            max_force=min(drive.max_force, axis.value("effort", self.engine)),
            is_acceleration=drive.is_acceleration and self.engine in kind.read_by,
        )

    def friction(self, axis: Axis) -> float:
        return max(axis.value("friction", self.engine), axis.value("static friction", self.engine))

    @functools.cached_property
    def leaders(self) -> dict[Axis, tuple[Axis, float]]:
        """For each follower: its leader, and how many times as far as that it moves."""
        found = {}
        for joint in self.joints.values():
            # An engine that reads none of a joint's ties still ought to.
            own = [mimic for mimic in joint.mimics if self.engine.name in mimic.used_by]
            mimic = self.mechanism.mimic_of(joint._replace(mimics=own or joint.mimics))
            leader = self.joints.get(mimic.leader) if mimic else None
            if mimic and leader and len(joint.axes) == len(leader.axes) == 1:
                found[joint.axes[0]] = leader.axes[0], mimic.multiplier
        return found

    def first_leader(self, axis: Axis) -> tuple[Axis, float]:
        """Return the axis that moves this one, and their ratio, which is 0 if it is not known."""
        ratio, seen = 1.0, set()
        while axis in self.leaders and axis not in seen:
            seen.add(axis)
            leader, multiplier = self.leaders[axis]
            # The vendors don't agree on the unit of a ratio between a hinge and a slider.
            ratio, axis = ratio * multiplier * (leader.turns == axis.turns), leader
        return axis, 0.0 if axis in seen else ratio

    def followers(self, leader: Axis) -> dict[Axis, float]:
        """Return all that follow an axis, also by way of others, each with its ratio."""
        firsts = {axis: self.first_leader(axis) for axis in self.leaders if axis != leader}
        return {axis: ratio for axis, (first, ratio) in firsts.items() if first == leader}

    def due(self, axis: Axis, steps: Mapping[Axis, float]) -> float:
        """Return how far an axis should move, if the leaders take these steps."""
        leader, ratio = self.first_leader(axis)
        return ratio * steps.get(leader, 0.0)

    # Commands

    def authored_position(self, axis: Axis) -> float:
        """Return where the file puts an axis: by its joint's state, or else by its bodies."""
        joint = self.joints[axis.joint]
        by_bodies = joint.position(axis, self.mechanism.offset(joint))
        return by_bodies if axis.start is None else axis.start

    def steps(self, starts: Mapping[Axis, float], *, backwards: bool = False) -> dict[Axis, float]:
        """Return a small step for each axis that has gains and some room, and follows no other."""
        steps = {
            axis: step_for(axis, starts[axis], STEP, backwards=backwards)
            for axis in self.axes
            if axis.has_gains and axis not in self.leaders
        }
        return {axis: step for axis, step in steps.items() if abs(step) >= LEAST_STEP.on(axis)}

    def targets(
        self, starts: Mapping[Axis, float], steps: Mapping[Axis, float], *, with_speeds: bool = True
    ) -> dict[Axis, tuple[float, float]]:
        """Aim every drive, so that no follower's fights its leader's.

        A drive without stiffness can only be given a speed: the one that takes its step in time.
        """
        found = {}
        for axis in self.axes:
            if axis.drive:
                step = self.due(axis, steps)
                speed = step / SECONDS if with_speeds and axis.drive.stiffness <= 0 else 0.0
                found[axis] = starts[axis] + step, speed
        return found


def within_limits(axis: Axis, position: float) -> float:
    return min(max(position, axis.low), axis.high)


def room(axis: Axis, start: float, *, backwards: bool = False) -> float:
    """Return the way to the further limit, or to the nearer one, with its sign."""
    start = within_limits(axis, start)
    above, below = max(axis.high - start, 0), max(start - axis.low, 0)
    goes_up = above >= below * 0.999  # rounding must not decide for a joint that is in the middle
    return above if goes_up != backwards else -below


def step_for(axis: Axis, start: float, size: Amount, *, backwards: bool = False) -> float:
    """Return a step of this size into at most half of the room."""
    way = room(axis, start, backwards=backwards)
    return math.copysign(min(size.on(axis), abs(way) / 2), way)


def wide_limits(axes: Sequence[Axis]) -> dict[Axis, tuple[float, float]]:
    """Return limits that these axes won't reach, for those that have any, and room between them."""
    widened = {}
    for axis in axes:
        if axis.low < axis.high and (ends := [*filter(math.isfinite, (axis.low, axis.high))]):
            reach = _WIDE_LIMITS.get(axis.name, _WIDE_LIMITS["any other"]).on(axis)
            widened[axis] = min(-reach, *ends), max(reach, *ends)
    return widened


def _may_break(joint: Joint) -> bool:
    return not all(map(math.isinf, joint.breaks.values()))


def _simulated_part(mechanism: Mechanism) -> Mechanism:
    """Leave out an instancer's prototypes, and the joints that let two bodies drift apart."""
    bodies = {path: b for path, b in mechanism.bodies.items() if not mechanism.is_prototype(path)}
    joints = {}
    for path, joint in mechanism.joints.items():
        if joint.state != "enabled" or mechanism.is_prototype(path):
            continue
        ends = joint.bodies
        if all(body in bodies for body in ends) and not (joint.lets_drift and len(ends) == 2):
            joints[path] = joint
    return dataclasses.replace(mechanism, bodies=bodies, joints=joints)


def _as_authored(built: Joint, authored: Joint) -> Joint:
    joint = built if built.end0 == authored.end0 else built.reversed()
    # Equal limits lock an axis of a generic joint.
    axes = [a for a in joint.free_axes if a.low < a.high or a.name in ("angular", "linear")]
    # No engine is known to heed the drives of a ball joint, but whether it does is for it to show.
    drives = {name: drive for name, drive in joint.ignored_drives.items() if drive.is_applied}
    return joint._replace(axes=[a._replace(drive=drives.get(a.name, a.drive)) for a in axes])

"""The public view of a mechanism: in SI units and radians, in the world, at the authored pose.

docs/own-tests.md explains each attribute.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, cast

from . import parts
from .attributes import Quantity
from .engines import ENGINES
from .geometry import ORIGIN, combined
from .mechanism import Mechanism
from .parts import WORLD, Axis, Body
from .paths import ancestors, is_within, name_of
from .tree import Tree

Vector = tuple[float, float, float]
JointType = Literal["revolute", "prismatic", "spherical", "distance", "generic", "fixed"]


@dataclass(frozen=True, eq=False)
class Link:
    """A rigid body."""

    name: str
    path: str = field(repr=False)
    mass: float
    centre_of_mass: Vector = field(repr=False)
    inertia: tuple[Vector, Vector, Vector] = field(repr=False)
    size: Vector = field(repr=False)
    colliders: tuple[str, ...] = field(repr=False)
    is_mass_authored: bool = field(repr=False)


@dataclass(frozen=True, eq=False)
class Joint:
    """What holds a link to its parent, or to the world if `parent` is None."""

    name: str
    path: str = field(repr=False)
    type: JointType
    parent: Link | None = field(repr=False)
    child: Link = field(repr=False)
    anchor: Vector = field(repr=False)
    axis: Vector = field(repr=False)
    limits: tuple[float, float] = field(repr=False)
    effort: float = field(repr=False)
    velocity: float = field(repr=False)
    stiffness: float = field(repr=False)
    damping: float = field(repr=False)
    armature: float = field(repr=False)
    gravity_torque: float = field(repr=False)
    leader: Joint | None = field(repr=False)
    # A copy of the subtree in each joint would grow with the square of a long chain.
    _links: tuple[Link, ...] = field(repr=False)
    _carried: slice = field(repr=False)

    @property
    def subtree(self) -> tuple[Link, ...]:
        """The links that the joint carries, its child first."""
        return self._links[self._carried]


@dataclass(frozen=True, eq=False)
class Robot:
    """A group of jointed bodies."""

    name: str
    links: tuple[Link, ...] = field(repr=False)
    joints: tuple[Joint, ...] = field(repr=False)
    fixed_joints: tuple[Joint, ...] = field(repr=False)
    mass: float
    centre_of_mass: Vector = field(repr=False)
    is_anchored: bool = field(repr=False)
    _orders: Mapping[str, tuple[str, ...]] = field(repr=False)

    def joint_order(self, engine: str) -> list[str]:
        """Return the names of the moving joints, as "physx" or "newton" numbers them."""
        if engine not in self._orders:
            raise ValueError(f"unknown engine {engine!r}: use {' or '.join(self._orders)}")
        return list(self._orders[engine])


def robot_ids(mechanism: Mechanism) -> list[str]:
    """Return the path of each robot's base, in the order of `robots_of`. Any depth will do."""
    return [piece.base for piece in mechanism.pieces]


def link_ids(mechanism: Mechanism) -> list[str]:
    """Return the path of each enabled body, in the order of `links_of`. Any depth will do."""
    return [path for path, body in mechanism.bodies.items() if body.enabled]


def why_unmeasured(mechanism: Mechanism) -> str:
    """Return why the numbers of `robots_of` and `links_of` mean nothing, or "" if they do."""
    faults = " and ".join(mechanism.units.faults)
    return faults and f"The stage has {faults}, so nothing in it can be measured."


def links_of(mechanism: Mechanism) -> list[Link]:
    """Return the Link of every enabled body, loose props too. It takes the depth VOLUMES."""
    return [_link(mechanism.bodies[path]) for path in link_ids(mechanism)]


def robots_of(mechanism: Mechanism) -> list[Robot]:
    """It takes the depth VOLUMES. A broken asset gives what is there of it."""
    tree = Tree(mechanism)
    loops: dict[str, list[parts.Joint]] = {}
    for joint in tree.loops:
        loops.setdefault(mechanism.piece_of(joint.child).base, []).append(joint)
    return [_robot(tree, base, loops.get(base, [])) for base in tree.robots]


def robot_name(mechanism: Mechanism, base: str) -> str:
    """USD has no name for a robot. Take the nearest prim above it that is more than a folder."""
    if base in mechanism.robot_names:
        return mechanism.robot_names[base]
    bodies = mechanism.piece_of(base).parents
    above = [path for path in ancestors(base) if all(is_within(body, path) for body in bodies)]
    named = [path for path in above if name_of(path).lower() not in ("geometry", "world", "links")]
    return name_of([*named, base][0])


def _link(body: Body) -> Link:
    mass, box = body.mass_in().placed(body.pose), body.box
    x, y, z = map(_vector, mass.inertia)
    return Link(
        name=body.name,
        path=body.path,
        mass=mass.mass,
        centre_of_mass=_vector(mass.centre),
        inertia=(x, y, z),
        size=_vector(box.size if box else ORIGIN),
        colliders=tuple(collider.path for collider in body.colliders),
        is_mass_authored="mass" not in body.unstated,
    )


def _robot(tree: Tree, base: str, loops: Sequence[parts.Joint]) -> Robot:
    mechanism, paths = tree.mechanism, tree.robots[base]
    bodies = [mechanism.bodies[path] for path in paths]
    links = tuple(map(_link, bodies))
    index = {path: number for number, path in enumerate(paths)}
    links_below: Counter[str] = Counter()
    for path in reversed(paths):
        links_below[tree.parent(path) or WORLD] += 1 + links_below[path]

    def public(joint: parts.Joint, *, carries: bool) -> Joint:
        frame, first = mechanism.frames_in_world(joint)[0], index[joint.child]
        # Turning and sliding have other units, so a joint that does both is told by its turning.
        axes = [axis for axis in joint.free_axes if axis.turns] or joint.free_axes
        limits = joint.limits
        if joint.kind == "generic" and axes:
            limits = min(axis.low for axis in axes), max(axis.high for axis in axes)
        return Joint(
            name=joint.name,
            path=joint.path,
            type=cast("JointType", joint.kind),
            parent=None if joint.parent == WORLD else links[index[joint.parent]],
            child=links[first],
            anchor=_vector(frame.position),
            axis=_vector(frame.axis(joint.direction)),
            limits=limits,
            effort=min(_values(axes, "effort"), default=math.inf),
            velocity=min(_values(axes, "velocity limit"), default=math.inf),
            stiffness=max(_values(axes, "drive stiffness", "stiffness"), default=0.0),
            damping=max(_values(axes, "drive damping", "damping"), default=0.0),
            armature=max(_values(axes, "armature"), default=0.0),
            gravity_torque=tree.load(joint) + 0.0 if carries else 0.0,
            leader=None,
            _links=links,
            _carried=slice(first, first + 1 + links_below[joint.child] if carries else first),
        )

    in_tree = [joint for path in paths for joint in tree.joints_above[path]]
    joints = {joint.path: public(joint, carries=True) for joint in in_tree}
    joints |= {joint.path: public(joint, carries=False) for joint in loops}
    for joint in (*in_tree, *loops):
        if mimic := mechanism.mimic_of(joint):  # set last, as a leader may come after its follower
            object.__setattr__(joints[joint.path], "leader", joints.get(mimic.leader))
    whole = combined(body.mass_in().placed(body.pose) for body in bodies)
    return Robot(
        name=robot_name(mechanism, base),
        links=links,
        joints=tuple(joint for joint in joints.values() if joint.type != "fixed"),
        fixed_joints=tuple(joint for joint in joints.values() if joint.type == "fixed"),
        mass=whole.mass,
        centre_of_mass=_vector(whole.centre),
        is_anchored=any(joint.parent is None for joint in joints.values())
        or any(body.kinematic for body in bodies),
        _orders={
            engine.name: tuple(joint.name for joint in tree.joint_order(engine, base))
            for engine in ENGINES
        },
    )


def _values(axes: Sequence[Axis], *quantities: Quantity) -> list[float]:
    return [sum(map(axis.value, quantities)) for axis in axes]


def _vector(numbers: Sequence[float]) -> Vector:
    x, y, z = (number + 0.0 for number in numbers)  # adding 0 turns -0 into 0
    return x, y, z

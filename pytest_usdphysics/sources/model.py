"""The public model of a robot: in SI units and radians, in the world, at the authored pose.

docs/robots.md explains each attribute.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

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

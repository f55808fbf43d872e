"""All the bodies and joints of one file, free of its format, in SI units and radians.

Unlike the public model, a blueprint knows each joint's frames, where each value is written, and
what the file leaves unsaid. The comparison needs all three.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np

from .geometry import Array
from .masses import MassProperties
from .model import JointType

WORLD = ""  # in place of a body's path
Format = Literal["USD", "URDF", "MJCF"]


class Place(NamedTuple):
    """Where something is written. XML gives a line; a USD layer gives a spec and its attribute."""

    file: str = ""
    line: int = 0
    spec: str = ""
    attribute: str = ""


class Stated(NamedTuple):
    number: float
    place: Place


class Mimic(NamedTuple):
    """A joint's position is `multiplier` times that of the joint `leader`, plus `offset`."""

    leader: str
    multiplier: float
    offset: float
    place: Place


class Body(NamedTuple):
    path: str  # unique in the file
    name: str
    pose: Array  # in the world, as authored
    mass: MassProperties  # in the body's frame
    places: Mapping[str, Place]  # by the kind of value; "" for the body itself
    unstated: Collection[str] = ()  # those of "mass", "centre" and "inertia" left to the engine
    colliders: Sequence[str] = ()
    display_name: str = ""
    is_kinematic: bool = False
    second_inertia: Array | None = None  # USD may give Newton a tensor of its own


class Joint(NamedTuple):
    path: str
    name: str
    type: JointType
    parent: str
    child: str
    on_parent: Array  # the joint's frame, as each body sees it
    on_child: Array
    axis: Array  # a unit vector in that frame
    places: Mapping[str, Place]
    limits: tuple[float, float] = (-math.inf, math.inf)
    reference: float = 0.0  # the joint's position when its two frames coincide
    # By "effort", "velocity", "damping", "stiffness", "friction", "armature", "drive stiffness"
    # and "drive damping". USD may state one of them once for each engine, and so may its mimics.
    values: Mapping[str, Sequence[Stated]] = {}
    mimics: Sequence[Mimic] = ()
    unstated: Collection[str] = ()  # the kinds of value that are left to the engine
    is_excluded: bool = False  # from the articulation, as is a joint that closes a loop
    is_generic: bool = False  # written as USD's generic joint, whichever `type` it amounts to
    display_name: str = ""

    @property
    def moves(self) -> bool:
        return self.type != "fixed"

    def stated(self, kind: str) -> Sequence[Stated]:
        """Return each engine's value, or else the one that stands for none."""
        none = math.inf if kind in ("effort", "velocity") else 0.0
        return self.values.get(kind) or [Stated(none, self.places[""])]

    def reversed(self) -> Joint:
        """Return the same joint as seen from its other body. Its position keeps its sign."""
        return self._replace(
            parent=self.child,
            child=self.parent,
            on_parent=self.on_child,
            on_child=self.on_parent,
            axis=-self.axis,
        )


class Blueprint(NamedTuple):
    format: Format
    bodies: Mapping[str, Body]  # by path, in the order of the file
    joints: Sequence[Joint]  # in the order of the file
    robots: Mapping[str, str]  # the name of each robot, by the path of its base
    gravity: Array = np.array([0.0, 0.0, -9.81])
    is_anchoring_open: bool = False  # the file doesn't say whether its base is fixed
    articulation_roots: frozenset[str] = frozenset()  # the prims that USD marks as such
    unread: Sequence[str] = ()  # a sentence for each feature of the file that is not described

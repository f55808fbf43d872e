"""The facts that only opt-in rules need. Lengths are in stage units, and angles in degrees."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from .paths import Source

TRANSLATIONS = ("transX", "transY", "transZ")
ROTATIONS = ("rotX", "rotY", "rotZ")
GENERIC_AXES = (*TRANSLATIONS, *ROTATIONS, "distance")


class Limit(NamedTuple):
    """A range of motion. For a cone these are its two angles."""

    low: float = -math.inf
    high: float = math.inf


class Drive(NamedTuple):
    is_applied: bool = True  # with PhysicsDriveAPI; engines ignore the values otherwise
    stiffness: float = 0.0
    damping: float = 0.0
    max_force: float = math.inf
    target_position: float = 0.0
    target_velocity: float = 0.0
    is_acceleration: bool = False

    @property
    def has_gains(self) -> bool:
        return bool(self.stiffness or self.damping)


class Motion(NamedTuple):
    """How a joint may move, and what moves it."""

    axis: int = 0  # X, Y or Z
    limits: Mapping[str, Limit] = {}  # by "transX" to "rotZ", "distance" or "cone"
    unapplied_limits: Sequence[str] = ()  # axes with limit values, but without PhysicsLimitAPI
    has_both_limits: bool = False  # lowerLimit and upperLimit are authored, if only as infinite
    # These two go by the schema's instance name, such as "angular".
    drives: Mapping[str, Drive] = {}
    start_positions: Mapping[str, float] = {}  # from PhysicsJointStateAPI


class Pose(NamedTuple):
    position: Sequence[float]
    rotation: Sequence[float]  # a quaternion: w, x, y, z


class Turn(NamedTuple):
    """A rotation, split into a twist about one axis and a swing about the next two."""

    twist: float
    swing: Sequence[float]


class Frames(NamedTuple):
    """A joint's two frames, and the second as seen from the first."""

    authored: Sequence[Pose]  # localPos and localRot, for body0 and body1
    closing: Sequence[Pose]  # the values that would put each frame onto the other
    offset: Sequence[float]
    angle: float
    turns: Sequence[Turn]  # that angle, split for X, Y and Z


class Finding(NamedTuple):
    """One report from one of OpenUSD's validators."""

    is_error: bool
    path: str
    message: str
    source: Source | None = None
    name: str = ""  # of the kind of error
    inertia: Sequence[float] = ()  # the prim's, if the report is about that

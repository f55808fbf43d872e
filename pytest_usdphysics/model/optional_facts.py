"""The facts that only opt-in rules need. Lengths are in stage units, and angles in degrees."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from .paths import Correction, Source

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
    half_open: Sequence[str] = ()  # axes with one finite limit, and one absent or infinite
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


class BodyPose(NamedTuple):
    """A body as seen from the enabled body above it, or else from the world."""

    position: Sequence[float]
    rotation: Sequence[float]
    scale: Sequence[float]  # in the world; negative if the body is mirrored


class Mass(NamedTuple):
    """The values of PhysicsMassAPI. The defaults all mean "compute it"."""

    is_applied: bool = False
    mass: float = 0.0
    density: float = 0.0
    inertia: Sequence[float] = (0.0, 0.0, 0.0)
    axes: Sequence[float] = (0.0, 0.0, 0.0, 0.0)
    centre: Sequence[float] = ()


class Box(NamedTuple):
    low: Sequence[float]
    high: Sequence[float]

    @property
    def size(self) -> list[float]:
        return [high - low for low, high in zip(self.low, self.high, strict=True)]

    @property
    def centre(self) -> list[float]:
        return [(high + low) / 2 for low, high in zip(self.low, self.high, strict=True)]


class Material(NamedTuple):
    path: str
    density: float
    source: Source | None = None


class Collider(NamedTuple):
    """A prim with PhysicsCollisionAPI and what an engine can build of it."""

    path: str
    type_name: str
    source: Source | None = None
    enabled: bool = True
    is_gprim: bool = True
    box: Box | None = None  # along the body's axes, with all scales applied; None if it is empty
    world_box: Box | None = None
    bare_shapes: Sequence[str] = ()  # if it is no Gprim: those below it that are no colliders
    has_zero_scale: bool = False
    is_mirrored: bool = False
    is_flat: bool = False
    mass: Mass = Mass()
    centre_of_mass: Sequence[float] = ()  # that of `mass`, measured as the box is
    material: Material | None = None  # with a density, if nothing else gives the collider a mass
    # The rest is for meshes.
    approximation: str = ""  # as authored; it counts only with PhysicsMeshCollisionAPI
    has_mesh_api: bool = False
    has_sdf_api: bool = False
    points: int = 0
    has_only_samples: bool = False  # its points or faces have time samples, but no default value
    stray_index: int | None = None  # a face's index that names no point


class Mimic(NamedTuple):
    """A joint's tie to its leader, by PhysxMimicJointAPI or NewtonMimicAPI."""

    schema: str  # with its instance name
    relationship: str
    leader: str  # the first target, or ""
    leader_exists: bool
    correction: Correction | None
    gearing: float  # in the schema's own sense
    offset: float
    more_leaders: int = 0

    @property
    def slope_and_intercept(self) -> tuple[float, float]:
        """The follower's position is the leader's times the first, plus the second."""
        sign = 1 if self.schema == "NewtonMimicAPI" else -1
        return sign * self.gearing, sign * self.offset


class VendorFlags(NamedTuple):
    """What makes one engine build another mechanism than the other does. All are sorted paths."""

    switched_off_roots: Sequence[str] = ()  # by physxArticulation:articulationEnabled
    equalities: Sequence[str] = ()  # joints that Newton turns into MuJoCo's equality constraints


class PlacedFile(NamedTuple):
    """A referenced file with bodies, whose units or up axis are not the stage's."""

    path: str  # the prim that brings it in
    file: str
    meters_per_unit: float  # 0 where it is not authored, as is the next
    kilograms_per_unit: float
    up_axis: str
    scales: Sequence[float]  # in the world: of that prim, and of one of the bodies
    is_tilted: bool  # that prim is turned away from the stage's up axis
    is_upside_down: bool = False  # the file's up axis points down the stage's
    source: Source | None = None


class Units(NamedTuple):
    file: str  # the stage's root layer
    has_meters_per_unit: bool = True
    default_prim_name: str = ""  # as authored, whether or not there is such a prim
    kilograms_per_unit: float = 1.0
    up_axis: str = "Y"
    placed_files: Sequence[PlacedFile] = ()
    dampings: Mapping[str, Sequence[float]] = {}  # by joint: newton:damping and mjc:damping


def bounds_of(colliders: Iterable[Collider], *, in_world: bool = False) -> Box | None:
    boxes = [box for each in colliders if (box := each.world_box if in_world else each.box)]
    if not boxes:
        return None
    return Box(
        low=[min(box.low[axis] for box in boxes) for axis in range(3)],
        high=[max(box.high[axis] for box in boxes) for axis in range(3)],
    )


class Finding(NamedTuple):
    """One report from one of OpenUSD's validators."""

    is_error: bool
    path: str
    message: str
    source: Source | None = None
    name: str = ""  # of the kind of error
    inertia: Sequence[float] = ()  # the prim's, if the report is about that
    is_still_round: bool = False  # the prim is a cylinder or cone, scaled alike across its axis

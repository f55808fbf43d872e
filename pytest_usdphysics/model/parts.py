"""The parts of a Mechanism: bodies with their colliders, and joints with their axes.

Numbers are in SI units and radians, whatever the file's units are. They are not corrected, so a
NaN or a negative mass stays one. Parts go by their paths, and in URDF and MJCF by any unique name.

A field is filled in only if the mechanism was read to the depth that is named above it. The main
ones are UNREAD until then, which raises an error, so that no rule passes for having seen nothing.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from .attributes import Quantity
from .codec import UNREAD
from .engines import Engine
from .geometry import (
    AXES,
    ORIGIN,
    Box,
    Gap,
    MassProperties,
    Pose,
    Quaternion,
    Vector,
    box_around,
    rotation_about,
)
from .paths import Correction, Prim, Source

BODY_API = "PhysicsRigidBodyAPI"
ROOT_API = "PhysicsArticulationRootAPI"
MASS_API = "PhysicsMassAPI"
COLLISION_API = "PhysicsCollisionAPI"
MESH_COLLISION_API = "PhysicsMeshCollisionAPI"

WORLD = ""  # in place of a body's path
TRANSLATIONS = ("transX", "transY", "transZ")
ROTATIONS = ("rotX", "rotY", "rotZ")
GENERIC_AXES = (*TRANSLATIONS, *ROTATIONS, "distance")
BOUNDS = ("effort", "velocity limit")  # the quantities that are infinite unless they are stated
_UNLIMITED = 1e15

# "vendor" is an installed subtype of UsdPhysics.Joint; "unknown" has no schema here.
Kind = Literal[
    "fixed", "revolute", "prismatic", "spherical", "distance", "generic", "vendor", "unknown"
]
State = Literal["enabled", "disabled", "inactive", "over", "class"]
# Why an end stands for no body. "empty" and "static" are the two ways to mean the world.
EndFault = Literal[
    "", "empty", "static", "missing", "property", "outside", "attribute", "disabled", "dormant"
]


def as_bound(number: float) -> float:
    """Exporters write 1e15, 1e30 or the largest float for "no limit". Make those infinite."""
    return math.copysign(math.inf, number) if abs(number) >= _UNLIMITED * 0.999 else number


class Mass(NamedTuple):
    """What a body or a collider states with PhysicsMassAPI. The defaults all mean "compute it"."""

    is_applied: bool = False  # engines ignore the values otherwise
    mass: float = 0.0
    density: float = 0.0
    inertia: Vector = ORIGIN  # the three principal moments
    axes: Quaternion = (0.0, 0.0, 0.0, 0.0)  # of those, as authored, in the prim's own frame
    centre: Vector = ()  # in the body's frame, with all scales applied


class Material(NamedTuple):
    path: str
    density: float
    source: Source | None = None


class Mesh(NamedTuple):
    """What engines need of a collider that is a mesh."""

    points: int = 0
    has_only_samples: bool = False  # its points or faces have time samples, but no default value
    stray_index: int | None = None  # a face's index that names no point
    indices: int = 0  # the length of faceVertexIndices
    corners: int = 0  # the sum of faceVertexCounts, which should be the same


class Collider(NamedTuple):
    """A prim with PhysicsCollisionAPI, and what an engine can build of it."""

    path: str
    type_name: str = ""
    source: Source | None = None
    enabled: bool = True
    box: Box | None = None  # along its body's axes, or the world's if static; None if it is empty
    world_box: Box | None = None
    # For a body's collider, the box along its own axes: one corner in the body's frame, and the
    # three edges that start there.
    edges: Sequence[Vector] = ()
    is_gprim: bool = True
    bare_shapes: Sequence[str] = ()  # if it is no Gprim: the shapes below it that it stands for
    has_zero_scale: bool = False
    is_mirrored: bool = False
    is_flat: bool = False
    mass: Mass = Mass()  # empty if the collider is the body itself
    material: Material | None = None  # with a density, if nothing else gives the collider a mass
    approximation: str = ""  # as authored; it counts only with PhysicsMeshCollisionAPI
    has_mesh_api: bool = False
    is_meant_hollow: bool = False  # it has a vendor's schema for an SDF or a decomposition
    mesh: Mesh = Mesh()


class Drawn(NamedTuple):
    """A visible shape of a body. It may be a collider too."""

    path: str
    box: Box  # along the body's axes


class Body(NamedTuple):
    path: str
    enabled: bool = True
    kinematic: bool = False
    source: Source | None = None  # where it is made a body

    # PHYSICS
    name: str = ""
    display_name: str = ""  # converters keep a name here that is no valid name for a prim
    pose: Pose = UNREAD  # in the world, as authored. With no scale, this is "the body's frame".
    scale: Vector = (1.0, 1.0, 1.0)  # in the world; negative if the body is mirrored
    is_sheared: bool = False  # or has a zero scale. Engines then disagree on its joints' frames.
    resets_transform: bool = False  # it ignores the transform of the body that it is nested in
    mass: Mass = UNREAD
    velocity: Vector = ORIGIN  # that it starts with
    has_gravity: bool = True  # false if the body itself switches that off
    scene: str = ""  # its simulation owners; "" unless the stage has several scenes

    # SHAPES
    colliders: Sequence[Collider] = UNREAD  # disabled ones too
    drawn: Sequence[Drawn] = ()
    ignored_masses: Sequence[Prim] = ()  # on parts that don't collide, if it has no mass

    # VOLUMES
    masses: Mapping[str, MassProperties] = UNREAD  # see `mass_in`; by engine's name, or ""
    # Those of "mass", "centre" and "inertia" that are left to the engine. The base of a URDF that
    # has no link `world` also leaves its "anchoring" open.
    unstated: Sequence[str] = ()

    @property
    def is_dynamic(self) -> bool:
        return self.enabled and not self.kinematic

    @property
    def box(self) -> Box | None:
        """The box around its enabled colliders, along its own axes."""
        return box_around(collider.box for collider in self.colliders if collider.enabled)

    @property
    def drawn_box(self) -> Box | None:
        return box_around(shape.box for shape in self.drawn)

    def mass_in(self, engine: Engine | None = None) -> MassProperties:
        """Return the mass properties that an engine gives it, in the body's frame.

        With no engine, they are what the file says: a mesh weighs as the shape that it collides
        with, and a body with neither a mass nor a collider weighs nothing.
        """
        return self.masses.get(engine.name if engine else "", self.masses[""])


class Stated(NamedTuple):
    """One vendor's value for a quantity of an axis."""

    number: float
    attribute: str = ""  # "" if it is worked out from several, as an actuator's effort is
    source: Source | None = None
    used_by: Sequence[str] = ()  # the engines, by name, that read it and prefer no other


class Drive(NamedTuple):
    """The values of PhysicsDriveAPI."""

    is_applied: bool = True
    stiffness: float = 0.0
    damping: float = 0.0
    max_force: float = math.inf
    target_position: float = 0.0
    target_velocity: float = 0.0
    is_acceleration: bool = False  # its gains give an acceleration, whatever the load

    @property
    def has_gains(self) -> bool:
        return bool(self.stiffness or self.damping)


class Axis(NamedTuple):
    """One way in which a joint can move, and what limits, drives and resists that."""

    joint: str
    name: str  # as PhysicsDriveAPI has it: "angular", "linear", or one of GENERIC_AXES
    direction: int = 0  # X, Y or Z of the joint's frames
    low: float = -math.inf
    high: float = math.inf
    drive: Drive | None = None  # only one that engines heed
    start: float | None = None  # the position that PhysicsJointStateAPI gives it
    reference: float = 0.0  # MuJoCo's position for it when the joint's two frames coincide
    # By "effort", "velocity limit", "damping", "stiffness", "friction", "static friction",
    # "armature", "drive stiffness" and "drive damping": each vendor's value, if it is no default.
    values: Mapping[str, Sequence[Stated]] = {}
    # The gears, racks and tendons that tie it to other joints. A tendon goes by "PhysX:" and its
    # instance's name, or by "MuJoCo:" and its path.
    coupled_by: Sequence[str] = ()
    is_half_open: bool = False  # one limit is finite, and the other absent or written as infinite
    has_limit_api: bool = False  # on a generic joint

    def __hash__(self) -> int:
        return hash((self.joint, self.name))

    @property
    def turns(self) -> bool:
        return self.name == "angular" or self.name in ROTATIONS

    @property
    def is_coupled(self) -> bool:
        return bool(self.coupled_by)

    @property
    def is_endless(self) -> bool:
        """It has no limit in at least one direction."""
        return math.isinf(self.high - self.low)

    @property
    def is_locked(self) -> bool:
        """A generic joint locks an axis by a low limit above the high one."""
        return self.has_limit_api and self.low > self.high

    @property
    def has_gains(self) -> bool:
        return self.drive is not None and self.drive.has_gains

    def stated(self, quantity: Quantity, engine: Engine | None = None) -> list[Stated]:
        values = self.values.get(quantity, ())
        return [each for each in values if not engine or engine.name in each.used_by]

    def value(self, quantity: Quantity, engine: Engine | None = None) -> float:
        """Return what an engine uses. With none named, the most restrictive of all values."""
        numbers = [each.number for each in self.stated(quantity, engine)]
        return min(numbers, default=math.inf) if quantity in BOUNDS else max(numbers, default=0.0)


class Mimic(NamedTuple):
    """A joint's position is `multiplier` times that of the joint `leader`, plus `offset`."""

    leader: str  # the first target, or ""
    multiplier: float = 1.0
    offset: float = 0.0
    source: Source | None = None
    schema: str = ""  # with its instance name
    relationship: str = ""  # that names the leader
    leader_exists: bool = True  # as a prim of any kind
    correction: Correction | None = None
    more_leaders: int = 0
    used_by: Sequence[str] = ()  # the engines, by name, that read it and prefer no other


class End(NamedTuple):
    """One of a joint's two relationships."""

    target: str = ""  # the first target
    body: str = WORLD  # the enabled body that the target stands for
    fault: EndFault = ""
    idle_body: str = ""  # the target's body, if that is disabled, inactive or not defined
    correction: Correction | None = None
    likely_bodies: Sequence[str] = ()  # what a later or a corrected target would stand for
    is_collision_mesh: bool = False
    more_targets: int = 0
    former_body: str = ""  # a prim at or above a static target that still has PhysicsMassAPI

    @property
    def is_world(self) -> bool:
        return self.fault in ("empty", "static", "disabled")

    @property
    def is_sound(self) -> bool:
        """It stands for a body or for the world."""
        return bool(self.body) or self.is_world


def end_on(body: str) -> End:
    """Return a sound end, on a body or on WORLD."""
    return End(body, body) if body else End(fault="empty")


class Joint(NamedTuple):
    path: str
    type_name: str
    kind: Kind
    state: State
    end0: End
    end1: End
    excluded: bool = False  # from its articulation
    breaks: Mapping[str, float] = {}  # breakForce and breakTorque, where they are authored
    lets_drift: bool = False  # a generic or distance joint that bounds no translation
    source: Source | None = None

    # PHYSICS, for a joint that is `on_stage`
    name: str = ""
    display_name: str = ""
    frames: Sequence[Pose] = UNREAD  # two: each in the frame of its end's body, or in the world
    direction: int = 0  # X, Y or Z of those: the axis of a hinge, a slider or a cone
    # One for a hinge, a slider or a distance joint, three for a ball joint, and six for a generic
    # joint, locked ones too. That has a seventh if it limits or drives its distance.
    axes: Sequence[Axis] = UNREAD
    cone: Sequence[float] = ()  # a ball joint's two angles, negative for none; or else empty
    mimics: Sequence[Mimic] = UNREAD  # one for each vendor's schema
    actuators: Sequence[str] = ()  # MuJoCo's and Newton's that move it, also by way of a tendon
    # What a URDF or MJCF says nothing about: quantities of its axes, "mimic" or "drive".
    unstated: Sequence[str] = ()
    is_equality: bool = False  # Newton makes it one of MuJoCo's constraints, outside the tree
    ignored_drives: Mapping[str, Drive] = {}  # by name: not applied, or for none of its axes
    lists_drive_api: bool = False  # under any name, or none
    unapplied_limits: Sequence[str] = ()  # axes with limit values, but without PhysicsLimitAPI
    unknown_limits: Sequence[str] = ()  # instances of PhysicsLimitAPI that name no axis
    # For each end, the localPos and localRot that would put its frame onto the other, in the
    # file's units. It is empty if the frames meet already, or if an end is broken.
    closing_frames: Sequence[Pose] = ()

    @property
    def on_stage(self) -> bool:
        """Inactive and undefined joints are recorded too, but only to explain a failure."""
        return self.state in ("enabled", "disabled")

    @property
    def ends(self) -> tuple[End, End]:
        return self.end0, self.end1

    @property
    def parent(self) -> str:
        """The body of its first end. Only in a Tree is that sure to be nearer to the base."""
        return self.end0.body

    @property
    def child(self) -> str:
        return self.end1.body

    @property
    def bodies(self) -> list[str]:
        """Those of its ends: two, one or none."""
        return [end.body for end in self.ends if end.body]

    @property
    def only_couples(self) -> bool:
        """Gear and rack-and-pinion joints tie two other joints' motion, and hold no body."""
        return self.type_name.endswith(("GearJoint", "RackAndPinionJoint"))

    @property
    def is_mechanical(self) -> bool:
        return self.kind != "unknown" and not self.only_couples

    @property
    def moves(self) -> bool:
        return self.kind != "fixed"

    @property
    def free_axes(self) -> list[Axis]:
        """Those that it can slide along or turn about."""
        return [axis for axis in self.axes if not (axis.is_locked or axis.name == "distance")]

    @property
    def limits(self) -> tuple[float, float]:
        """Its one range, if it has one. A cone counts as its wider angle, either way."""
        if self.cone and min(self.cone) >= 0:
            return -max(self.cone), max(self.cone)
        if self.kind in ("revolute", "prismatic", "distance") and self.axes:
            return self.axes[0].low, self.axes[0].high
        return -math.inf, math.inf

    def limit_names(self, axis: Axis) -> tuple[str, str]:
        """Return the two attributes that limit one of its axes in USD."""
        if self.kind == "spherical":
            return "physics:coneAngle0Limit", "physics:coneAngle1Limit"
        if self.kind == "distance":
            return "physics:minDistance", "physics:maxDistance"
        if self.kind == "generic" or axis.name in GENERIC_AXES:
            return f"limit:{axis.name}:physics:low", f"limit:{axis.name}:physics:high"
        return "physics:lowerLimit", "physics:upperLimit"

    def gap(self, offset: Pose) -> Gap:
        """Measure its second frame, as the first sees it, on the locked axes."""
        if self.kind in ("distance", "vendor", "unknown"):
            return Gap(0.0, 0.0)
        sliding = [axis.direction for axis in self.free_axes if not axis.turns]
        turning = [axis.direction for axis in self.free_axes if axis.turns]
        distance = math.hypot(*(offset.position[n] for n in range(3) if n not in sliding))
        if not turning:
            return Gap(distance, offset.angle)
        if len(turning) == 1:  # a hinge, whose axis must not tilt
            return Gap(distance, math.hypot(*offset.turn(turning[0]).swing))
        twist, swing = offset.turn(0)  # that is how a generic joint measures its rotations
        locked = [abs(angle) for n, angle in enumerate((twist, *swing)) if n not in turning]
        return Gap(distance, sum(locked))

    def position(self, axis: Axis, offset: Pose) -> float:
        """Return where an axis is, given the second frame as the first sees it."""
        if axis.name == "distance":
            return math.hypot(*offset.position)
        if not axis.turns:
            return offset.position[axis.direction]
        if self.kind == "revolute":
            return offset.turn(axis.direction).twist
        twist, swing = offset.turn(0)
        return (twist, *swing)[axis.direction]

    def reversed(self) -> Joint:
        """Return the joint as seen from its other body.

        Its frames are turned over, so that a hinge's or a slider's position keeps its sign.
        """
        over = Pose(ORIGIN, rotation_about(AXES[self.direction - 1], math.pi))
        frames = [frame @ over for frame in reversed(self.frames)]
        return self._replace(end0=self.end1, end1=self.end0, frames=frames)


class Root(NamedTuple):
    """A prim with PhysicsArticulationRootAPI."""

    path: str
    source: Source | None = None

    # PHYSICS
    schemas: tuple[str, ...] = ()  # those that make it a root, such as Newton's
    is_off_in_physx: bool = False  # by physxArticulation:articulationEnabled
    unapplied_values: tuple[str, ...] = ()  # PhysX's, without PhysxArticulationAPI


class Mistyped(NamedTuple):
    """A value that USD ignores, because it is authored with another type than the schema's."""

    attribute: str
    authored_type: str
    right_type: str
    converted: Any = None  # the same value in the right type, if there is one


class Actuator(NamedTuple):
    """One of MuJoCo's, in MJCF or USD, on a joint. A bound that is not given is infinite."""

    gear: float
    force: float
    control: float
    gain: float
    bias: Sequence[float]  # the constant, and the factors of position and speed; or empty
    is_direct: bool  # its force is its gain times its control, and nothing else

    @property
    def effort(self) -> float:
        """A plain motor is also bounded by the range of its control."""
        by_control = self.control * abs(self.gain) if self.is_direct and self.gain else math.inf
        return min(self.force, by_control) * abs(self.gear) if self.gear else 0.0


def actuated(actuators: Sequence[Actuator]) -> dict[str, float]:
    """Return the effort and the gains of all a joint's actuators together, where they give any."""
    servos = [actuator for actuator in actuators if actuator.bias]
    values = {
        "effort": sum(actuator.effort for actuator in actuators),
        "drive stiffness": sum(-servo.bias[1] * servo.gear**2 for servo in servos),
        "drive damping": sum(-servo.bias[2] * servo.gear**2 for servo in servos),
    }
    return {quantity: number for quantity, number in values.items() if number not in (0, math.inf)}

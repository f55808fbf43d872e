"""What the model of a robot needs, beyond the rules' facts. Numbers are in the stage's units."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from .optional_facts import Mass, Pose
from .paths import Source


class Solid(NamedTuple):
    """A collider, as far as it gives its body a mass."""

    path: str
    shape: str  # "sphere", "box", "capsule", "cylinder", "cone" or "mesh"
    # The three half sizes, with the axis along Z. A mesh has the 16 numbers of its moments
    # instead: the integral of p times p over its volume, where p is (x, y, z, 1).
    size: Sequence[float]
    matrix: Sequence[float]  # from the shape into the body, with all scales; 16 numbers, as in Gf
    mass: Mass  # its own values
    material_density: float


class LinkFacts(NamedTuple):
    pose: Pose  # in the world
    scale: Sequence[float]
    display_name: str
    colliders: Sequence[str]
    solids: Sequence[Solid]  # left out if the body states all its mass properties
    newton_inertia: Sequence[float]  # xx, yy, zz, xy, xz, yz


class JointFacts(NamedTuple):
    display_name: str
    values: Mapping[str, float]  # by attribute: the authored bounds, gains and the like


class Actuator(NamedTuple):
    """A MjcActuator that moves a joint. A bound that is not given is infinite."""

    gear: float
    force: float
    control: float
    gain: float
    bias: Sequence[float]  # the constant, and the factors of position and speed; or empty
    is_direct: bool  # its force is its gain times its control, and nothing else
    source: Source | None


class RobotFacts(NamedTuple):
    gravity: Sequence[float] = ()  # in metres a second squared
    kilograms_per_unit: float = 1.0
    has_radian_references: bool = False  # the scene says that mjc:ref is not in degrees
    links: Mapping[str, LinkFacts] = {}  # in the order of the stage, as are the joints
    joints: Mapping[str, JointFacts] = {}
    actuators: Mapping[str, Sequence[Actuator]] = {}  # by joint

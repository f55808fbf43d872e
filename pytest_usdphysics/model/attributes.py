"""What a row of the vendors' tables holds."""

import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from .engines import Engine

# What a prim is to an engine. A root has PhysicsArticulationRootAPI. A binder is a collider, or a
# prim above it, that names the collider's physics material.
Role = Literal[
    "scene", "body", "collider", "binder", "material", "joint", "root", "group", "actuator"
]
Quantity = Literal[
    "armature",
    "damping",  # passive, as opposed to a drive's
    "drive damping",
    "drive stiffness",
    "effort",
    "friction",  # in a joint, as a force or torque
    "mimic gearing",
    "mimic leader",
    "mimic offset",
    "self collision",
    "static friction",  # the same, at rest
    "steps per second",
    "stiffness",  # passive
    "time step",
    "velocity limit",
]


class Range(NamedTuple):
    """The numbers that make physical sense. An attribute's default may lie outside."""

    words: str  # continues "It must be"
    low: float = -math.inf
    high: float = math.inf
    open_low: bool = False  # `low` itself is outside
    open_high: bool = False
    of_length: bool = False  # it is about a vector's length, and not about each of its numbers

    def holds(self, value: float | Sequence[float]) -> bool:
        if isinstance(value, int | float):
            return self._has(value)
        return self._has(math.hypot(*value)) if self.of_length else all(map(self._has, value))

    def _has(self, number: float) -> bool:
        above = number > self.low if self.open_low else number >= self.low
        return above and (number < self.high if self.open_high else number <= self.high)


NUMBER = Range("a number")
FINITE = Range("a finite number", open_low=True, open_high=True)
NOT_NEGATIVE = Range("a finite number of 0 or more", 0, open_high=True)
BOUND = Range("0 or more", 0)  # infinity means no bound
POSITIVE = Range("more than 0", 0, open_low=True)
FRACTION = Range("between 0 and 1", 0, 1)
DIRECTION = Range("a vector of length 1", 0.99, 1.01, of_length=True)


class Unit(NamedTuple):
    """Powers of the stage's units. A joint's differ between sliding and turning."""

    mass: int = 0
    length: int = 0
    length_if_turning: int = 0
    degrees_if_turning: int = 0

    def in_si(self, meters: float, kilograms: float, *, turns: bool) -> float:
        """Return the factor that gives SI units and radians, from the stage's units."""
        if not turns:
            return kilograms**self.mass * meters**self.length
        radians = math.radians(1) ** self.degrees_if_turning
        return kilograms**self.mass * meters**self.length_if_turning * radians


PLAIN = Unit()  # a ratio, a count or a time
MASS = Unit(1)
LENGTH = Unit(0, 1, 1)  # or a speed, or an acceleration
ANGLE = Unit(degrees_if_turning=1)
DENSITY = Unit(1, -3, -3)
FORCE = Unit(1, 1, 1)
INERTIA = TORQUE = Unit(1, 2, 2)
TRAVEL = Unit(0, 1, 0, 1)  # a joint's position or speed: a length, or degrees
EFFORT = Unit(1, 1, 2)  # a force, or a torque
GAIN = Unit(1, 0, 2, -1)  # effort for each unit of TRAVEL
GAIN_PER_RADIAN = ARMATURE = Unit(1, 0, 2)


class Attribute(NamedTuple):
    """An attribute or a relationship."""

    name: str  # "*" stands for the instance of a multiple-apply schema, such as "angular"
    type_name: str  # as USDA writes it; "rel" for a relationship
    default: Any = None
    range: Range = NUMBER
    unit: Unit = PLAIN
    quantity: Quantity | None = None
    tokens: Sequence[str] = ()  # the only values allowed
    target_type: str = ""  # the type of prim that a relationship must point at, if only one will do
    misread_by: Sequence[Engine] = ()  # these take the default literally, if it is written out
    read_by: Sequence[Engine] = ()  # in a table, left out if they are those of its schema
    # These two are filled in from the table.
    schema: str = ""
    required_by: Sequence[Engine] = ()

    def named(self, instance: str) -> str:
        return self.name.replace("*", instance)

    def api(self, instance: str) -> str:
        """Return its schema as apiSchemas lists it."""
        return f"{self.schema}:{instance}" if "*" in self.name else self.schema


class Schema(NamedTuple):
    """An API schema, or a prim type."""

    name: str
    roles: Sequence[Role]  # the prims on which engines look for it
    read_by: Sequence[Engine]
    required_by: Sequence[Engine]  # these ignore its values unless it is applied
    prefix: str  # of its attributes' names
    attributes: Sequence[Attribute]

    @property
    def is_api(self) -> bool:
        return self.name.endswith("API")


def number(name: str, default: float, *details: Any, **more: Any) -> Attribute:
    """The further arguments are the fields of Attribute, from `range` on."""
    return Attribute(name, "float", float(default), *details, **more)


def flag(name: str, default: bool, **more: Any) -> Attribute:
    return Attribute(name, "bool", default, **more)


def choice(name: str, default: str, *others: str, **more: Any) -> Attribute:
    return Attribute(name, "token", default, tokens=(default, *others), **more)


def targets(name: str, **more: Any) -> Attribute:
    return Attribute(name, "rel", **more)

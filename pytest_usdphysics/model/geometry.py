"""Poses, boxes and mass properties, in SI units and radians.

They are plain numbers, so the cache can carry them. With three or four numbers at a time, Python
is also faster than numpy. Nothing here raises an error for the NaN that a file may hold.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Vector = Sequence[float]  # x, y, z
Quaternion = Sequence[float]  # w, x, y, z
Tensor = Sequence[Vector]  # three rows

ORIGIN = (0.0, 0.0, 0.0)
NO_TURN = (1.0, 0.0, 0.0, 0.0)
AXES = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))


def plus(a: Vector, b: Vector) -> Vector:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


def minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


def times(a: Vector, factor: float) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


def normalised(numbers: Sequence[float]) -> Sequence[float]:
    """Give a vector or a quaternion the length 1. One of no length stays as it is."""
    length = math.hypot(*numbers) or 1.0
    return tuple(number / length for number in numbers)


def rotation_about(axis: Vector, angle: float) -> Quaternion:
    half = angle / 2 if math.isfinite(angle) else math.nan
    return math.cos(half), *times(normalised(axis), math.sin(half))


def angle_between(one: Vector, other: Vector) -> float:
    return math.atan2(math.hypot(*cross(one, other)), dot(one, other))


def rotation_between(start: Vector, end: Vector) -> Quaternion:
    """Return the shortest rotation that takes one direction to another."""
    axis = cross(start, end)
    if not any(axis):  # they are the same or opposite, so any axis across them will do
        axis = cross(start, min(AXES, key=lambda each: abs(dot(start, each))))
    return rotation_about(axis, angle_between(start, end))


class Turn(NamedTuple):
    """A rotation, split into a twist about one axis and a swing about the next two."""

    twist: float
    swing: Sequence[float]


class Pose(NamedTuple):
    """Where one frame is, as another sees it. It has no scale."""

    position: Vector = ORIGIN
    rotation: Quaternion = NO_TURN  # of length 1

    def __matmul__(self, inner: Pose) -> Pose:
        """Return where a pose is that is given in this frame, as in `body @ frame_on_body`."""
        (w, x, y, z), (a, b, c, d) = self.rotation, inner.rotation
        rotation = (
            w * a - x * b - y * c - z * d,
            w * b + x * a + y * d - z * c,
            w * c - x * d + y * a + z * b,
            w * d + x * c - y * b + z * a,
        )
        return Pose(self.moved(inner.position), rotation)

    def inverse(self) -> Pose:
        w, x, y, z = self.rotation
        back = Pose(ORIGIN, (w, -x, -y, -z))
        return Pose(back.turned(times(self.position, -1)), back.rotation)

    def turned(self, vector: Vector) -> Vector:
        w, *axis = self.rotation
        twice = times(cross(axis, vector), 2)
        return plus(plus(vector, times(twice, w)), cross(axis, twice))

    def moved(self, point: Vector) -> Vector:
        return plus(self.position, self.turned(point))

    def axis(self, direction: int) -> Vector:
        """Return where the frame's X, Y or Z points."""
        return self.turned(AXES[direction])

    @property
    def axes(self) -> list[Vector]:
        return list(map(self.turned, AXES))

    @property
    def angle(self) -> float:
        """By how much it is turned, from 0 to pi."""
        w, *axis = self.rotation
        return 2 * math.atan2(math.hypot(*axis), abs(w))

    def turn(self, direction: int) -> Turn:
        """Split the rotation into a twist about X, Y or Z, from -pi to pi, and a swing."""
        w, *vector = self.rotation if self.rotation[0] >= 0 else [-n for n in self.rotation]
        x, y, z = vector[direction:] + vector[:direction]  # renamed, so that x is the twist's axis
        twist = 2 * math.atan2(x, w)
        swing = 2 * math.atan2(math.hypot(y, z), math.hypot(w, x))
        heading = math.atan2(z, y) + twist / 2
        return Turn(twist, (swing * math.cos(heading), swing * math.sin(heading)))

    def matrix(self) -> NDArray[np.float64]:
        """Return it as 4 by 4 numbers that act on columns, for work on many points at once."""
        import numpy as np

        matrix = np.eye(4)
        matrix[:3] = np.transpose([*self.axes, self.position])
        return matrix


class Gap(NamedTuple):
    """How far a joint's two frames are apart, in the ways that the joint doesn't allow."""

    distance: float
    angle: float


class Box(NamedTuple):
    low: Vector
    high: Vector

    @property
    def size(self) -> Vector:
        return minus(self.high, self.low)

    @property
    def centre(self) -> Vector:
        return times(plus(self.low, self.high), 0.5)

    @property
    def diagonal(self) -> float:
        return math.hypot(*self.size)

    @property
    def corners(self) -> list[Vector]:
        xs, ys, zs = zip(self.low, self.high, strict=True)
        return [(x, y, z) for x in xs for y in ys for z in zs]

    def touches(self, other: Box, within: float = 0.005) -> bool:
        gaps = *minus(self.low, other.high), *minus(other.low, self.high)
        return all(gap <= within for gap in gaps)

    def placed(self, pose: Pose) -> Box:
        """Return the box around this one, in the frame in which `pose` is given."""
        xs, ys, zs = zip(*map(pose.moved, self.corners), strict=True)
        return Box((min(xs), min(ys), min(zs)), (max(xs), max(ys), max(zs)))


def box_around(boxes: Iterable[Box | None]) -> Box | None:
    if not (present := [box for box in boxes if box]):
        return None
    if unknown := [box for box in present if math.isnan(box.diagonal)]:
        return unknown[0]  # `min` and `max` would pass over it, or not, by its place
    lows, highs = zip(*present, strict=True)
    return Box([*map(min, zip(*lows, strict=True))], [*map(max, zip(*highs, strict=True))])


def simple_box(shape: str, half_sizes: Vector, centre: Vector, axes: Sequence[Vector]) -> Box:
    """Return the tight box around a "box" or a "sphere", or a "cylinder", "capsule" or "cone".

    The last three lie along Z, and a capsule's half size there is without its cap. `axes` say
    where the shape's own X, Y and Z point. Their lengths stretch it.
    """

    def reach(x: float, y: float, z: float) -> float:
        a, b, c = x * half_sizes[0], y * half_sizes[1], z * half_sizes[2]
        if shape == "box":
            return abs(a) + abs(b) + abs(c)
        if shape == "cylinder":
            return math.hypot(a, b) + abs(c)
        if shape == "capsule":
            return half_sizes[0] * math.hypot(x, y, z) + abs(c)
        if shape == "cone":
            return max(math.hypot(a, b) - c, c)  # the rim of its base, or its tip
        return math.hypot(a, b, c)

    directions = list(zip(*axes, strict=True))  # the outer frame's axes, as the shape sees them
    below = [reach(-x, -y, -z) for x, y, z in directions]
    return Box(minus(centre, below), plus(centre, [reach(*each) for each in directions]))


def tensor(xx: float, yy: float, zz: float, xy: float = 0, xz: float = 0, yz: float = 0) -> Tensor:
    return (xx, xy, xz), (xy, yy, yz), (xz, yz, zz)


def six_of(inertia: Tensor) -> list[float]:
    """Return a tensor's numbers in the order of `tensor`, which is also that of newton:inertia."""
    (xx, xy, xz), (_, yy, yz), (_, _, zz) = inertia
    return [xx, yy, zz, xy, xz, yz]


def principal(inertia: Tensor) -> tuple[Vector, Quaternion]:
    """Return the principal moments, and the least rotation that gives their axes."""
    import numpy as np

    if not np.isfinite(numbers := np.array(inertia, float)).all():
        return (math.nan,) * 3, NO_TURN
    numbers[abs(numbers) < 1e-9 * abs(numbers).max()] = 0  # rounding must not turn a round body
    moments, columns = np.linalg.eigh(numbers)
    orders = map(list, itertools.permutations(range(3)))
    order = max(orders, key=lambda each: abs(columns[:, each].diagonal()).sum())
    turn = columns[:, order] * np.sign(columns[:, order].diagonal())
    skew = turn - turn.T
    rotation = np.array([1 + turn.trace(), skew[2, 1], skew[0, 2], skew[1, 0]])
    return moments[order].tolist(), normalised(rotation.tolist())


class MassProperties(NamedTuple):
    mass: float = 0.0
    centre: Vector = ORIGIN
    inertia: Tensor = tensor(0.0, 0.0, 0.0)  # about the centre

    def placed(self, pose: Pose) -> MassProperties:
        """Return them in the frame in which `pose` is given."""
        columns = zip(*map(pose.turned, self.inertia), strict=True)
        return MassProperties(self.mass, pose.moved(self.centre), tuple(map(pose.turned, columns)))

    def scaled(self, factor: float) -> MassProperties:
        """Return the same shape with another density."""
        inertia = tuple(times(row, factor) for row in self.inertia)
        return MassProperties(self.mass * factor, self.centre, inertia)

    def weighing(self, mass: float) -> MassProperties:
        return self.scaled(mass / self.mass if self.mass else 0.0)._replace(mass=mass)

    def inertia_about(self, point: Vector) -> Tensor:
        arm = minus(self.centre, point)
        return tuple(
            plus(row, times(minus(times(axis, dot(arm, arm)), times(arm, along)), self.mass))
            for row, axis, along in zip(self.inertia, AXES, arm, strict=True)
        )

    def load(self, gravity: Vector, point: Vector, direction: Vector, *, turns: bool) -> float:
        """Return gravity's torque about a line through a point, or else its force along it."""
        weight = times(gravity, self.mass)
        return dot(cross(minus(self.centre, point), weight) if turns else weight, direction)


def combined(parts: Iterable[MassProperties]) -> MassProperties:
    """Return the properties of one body that is made of these. All are in the same frame."""
    parts = list(parts)
    mass = sum(part.mass for part in parts)
    if len(parts) == 1 or not mass:
        return parts[0] if parts else MassProperties()
    centre = _total(times(part.centre, part.mass / mass) for part in parts)
    rows = zip(*(part.inertia_about(centre) for part in parts), strict=True)
    return MassProperties(mass, centre, tuple(map(_total, rows)))


def _total(vectors: Iterable[Vector]) -> Vector:
    return tuple(map(sum, zip(*vectors, strict=True)))

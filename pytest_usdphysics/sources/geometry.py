"""Poses as 4 by 4 matrices that act on columns. numpy has no rotations, so they start here."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[np.float64]
Numbers: TypeAlias = Sequence[float] | Array

AXES = np.eye(3)
ORIGIN = np.zeros(3)
IDENTITY = np.eye(4)


def length(vector: Array) -> float:
    return math.hypot(*vector.ravel().tolist())  # numpy's norm is slow for so few numbers


def unit(vector: Numbers) -> Array:
    """A vector of no length stays as it is."""
    array = np.asarray(vector, dtype=float)
    return np.asarray(array / (length(array) or 1.0))


def turn(axis: Numbers, angle: float) -> Array:
    """Return the rotation about an axis, by Rodrigues' formula."""
    x, y, z = unit(axis)
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    return np.asarray(AXES + math.sin(angle) * cross + (1 - math.cos(angle)) * cross @ cross)


def from_quaternion(quaternion: Sequence[float]) -> Array:
    """It is w, x, y, z, of any length."""
    real, *axis = quaternion
    return turn(axis, 2 * math.atan2(math.hypot(*axis), real))


def turn_onto(direction: Numbers) -> Array:
    """Return the shortest rotation that takes Z to a direction."""
    axis = np.cross(AXES[2], direction)
    return turn(axis if axis.any() else AXES[0], angle_between(AXES[2], unit(direction)))


def pose(position: Numbers = ORIGIN, rotation: Array = AXES) -> Array:
    matrix = IDENTITY.copy()
    matrix[:3, :3], matrix[:3, 3] = rotation, position
    return matrix


def inverse(matrix: Array) -> Array:
    """Unlike numpy's, this raises nothing for the NaN that a file may hold."""
    back = matrix[:3, :3].T
    return pose(-back @ matrix[:3, 3], back)


def moved(matrix: Array, point: Array) -> Array:
    return matrix[:3, :3] @ point + matrix[:3, 3]


def angle_between(one: Array, other: Array) -> float:
    """Both are unit vectors. The arc cosine would lose small angles."""
    return 2 * math.atan2(length(one - other), length(one + other))


def angle_of(matrix: Array) -> float:
    """Return by how much a pose is turned."""
    return 2 * math.asin(min(length(matrix[:3, :3] - AXES) / math.sqrt(8), 1.0))

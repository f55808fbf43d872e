"""Mass properties: moving them, adding them up, and those of simple solids."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from .geometry import AXES, ORIGIN, Array, moved

WATER = 1000.0  # the density that engines assume, in kilograms a cubic metre


class MassProperties(NamedTuple):
    mass: float = 0.0
    centre: Array = ORIGIN
    inertia: Array = np.zeros((3, 3))  # about the centre

    def placed(self, pose: Array) -> MassProperties:
        rotation = pose[:3, :3]
        inertia = rotation @ self.inertia @ rotation.T
        return MassProperties(self.mass, moved(pose, self.centre), inertia)

    def scaled(self, factor: float) -> MassProperties:
        """Return the same shape with another density."""
        return MassProperties(self.mass * factor, self.centre, self.inertia * factor)

    def weighing(self, mass: float) -> MassProperties:
        return self.scaled(mass / self.mass if self.mass else 0.0)._replace(mass=mass)

    def inertia_about(self, point: Array) -> Array:
        arm = self.centre - point
        return self.inertia + self.mass * (arm @ arm * AXES - np.outer(arm, arm))


UNKNOWN = MassProperties(math.nan, ORIGIN * math.nan, AXES * math.nan)


def lumped(parts: Iterable[MassProperties]) -> MassProperties:
    """Return the properties of one body that is made of these."""
    parts = list(parts)
    mass = sum(part.mass for part in parts)
    if len(parts) == 1 or not mass:
        return parts[0] if parts else MassProperties()
    centre = np.sum([part.mass * part.centre for part in parts], axis=0) / mass
    return MassProperties(mass, centre, np.sum([p.inertia_about(centre) for p in parts], axis=0))


def tensor(xx: float, yy: float, zz: float, xy: float, xz: float, yz: float) -> Array:
    return np.array([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]])


def solid(shape: str, size: Sequence[float], matrix: Array) -> MassProperties:
    """Return the properties of a shape of density 1, placed by a matrix that may also scale it.

    `size` is as in `model.robot_facts.Solid`.
    """
    moments = np.reshape(size, (4, 4)) if shape == "mesh" else _moments(shape, *size)
    moments = matrix @ moments @ matrix.T * abs(np.linalg.det(matrix))
    if not (volume := float(moments[3, 3])):
        return MassProperties()
    centre = moments[:3, 3] / volume
    spread = moments[:3, :3] - volume * np.outer(centre, centre)
    return MassProperties(volume, centre, np.trace(spread) * AXES - spread)


def _moments(shape: str, x: float, y: float, z: float) -> Array:
    """Return the integral of p times p over a shape, where p is (x, y, z, 1)."""
    if shape == "box":
        return 8 * x * y * z * np.diag([x * x / 3, y * y / 3, z * z / 3, 1])
    if shape == "sphere":  # or an ellipsoid
        return 4 / 3 * math.pi * x * y * z * np.diag([x * x / 5, y * y / 5, z * z / 5, 1])
    if shape == "cone":
        moments = np.diag([0.15 * x * x, 0.15 * y * y, 0.4 * z * z, 1])
        moments[2, 3] = moments[3, 2] = -z / 2
        return 2 / 3 * math.pi * x * y * z * moments
    cylinder = 2 * math.pi * x * y * z * np.diag([x * x / 4, y * y / 4, z * z / 3, 1])
    if shape == "cylinder":
        return cylinder
    caps = _moments("sphere", x, x, x)
    caps[2, 2] += caps[3, 3] * (z * z + 0.75 * z * x)  # each half is moved to its end
    return cylinder + caps

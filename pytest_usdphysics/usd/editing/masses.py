"""The mass properties of two bodies that become one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pxr import Gf, UsdGeom

from .live_stage import LiveStage


class Lump(NamedTuple):
    """A mass, in the frame of a prim."""

    prim: str
    mass: float
    centre: Sequence[float]
    inertia: Sequence[float] = ()  # its diagonal, if it is authored
    axes: Sequence[float] = (1.0, 0.0, 0.0, 0.0)


def combined(stage: LiveStage, body: str, lumps: Sequence[Lump]) -> Lump:
    """Add lumps up in a body's frame. The sum has an inertia only if each of them has one."""
    cache = UsdGeom.XformCache()

    def to_world(path: str) -> Gf.Matrix4d:
        return cache.GetLocalToWorldTransform(stage.usd.GetPrimAtPath(path))

    def rotation_of(path: str) -> Gf.Rotation:
        return Gf.Transform(to_world(path)).GetRotation()

    masses = [lump.mass for lump in lumps]
    centres = np.array([to_world(lump.prim).Transform(Gf.Vec3d(*lump.centre)) for lump in lumps])
    centre = np.average(centres, axis=0, weights=masses)
    total = Lump(body, sum(masses), tuple(to_world(body).GetInverse().Transform(Gf.Vec3d(*centre))))
    if not all(lump.inertia for lump in lumps):
        return total
    tensor: NDArray[np.float64] = np.zeros((3, 3))
    for lump, offset in zip(lumps, centres - centre, strict=True):
        turn = Gf.Rotation(Gf.Quatd(*lump.axes).GetNormalized()) * rotation_of(lump.prim)
        axes = np.array(Gf.Matrix3d(turn))  # one in each row
        tensor += axes.T @ np.diag(lump.inertia) @ axes
        tensor += lump.mass * (offset @ offset * np.eye(3) - np.outer(offset, offset))
    moments, columns = np.linalg.eigh(tensor)
    columns *= np.sign(np.linalg.det(columns))  # a rotation, and not a mirror image
    turn = Gf.Matrix3d(*columns.T.flatten()).ExtractRotation() * rotation_of(body).GetInverse()
    quaternion = turn.GetQuat()
    return total._replace(inertia=tuple(moments), axes=(quaternion.real, *quaternion.imaginary))

"""Where prims are in the world."""

from __future__ import annotations

from typing import NamedTuple

from pxr import Gf, Usd, UsdGeom

from .values import Notes

_MOST_SHEAR = 1e-3  # the cosine between two axes; rounding leaves far less


class Placement(NamedTuple):
    matrix: Gf.Matrix4d
    rotation: Gf.Quatd
    is_sheared: bool  # a zero scale counts too: it leaves no rotation to speak of


class Transforms:
    def __init__(self, stage: Usd.Stage, notes: Notes) -> None:
        self._stage, self._notes = stage, notes
        self._cache = UsdGeom.XformCache()
        self._placements = {"": Placement(Gf.Matrix4d(1), Gf.Quatd(1), is_sheared=False)}

    def placement(self, path: str) -> Placement:
        """The path "" stands for the world."""
        if path not in self._placements:
            matrix = self.matrix(self._stage.GetPrimAtPath(path))
            rotation = Gf.Transform(matrix).GetRotation().GetQuat()
            self._placements[path] = Placement(matrix, rotation, _is_sheared(matrix))
        return self._placements[path]

    def matrix(self, prim: Usd.Prim) -> Gf.Matrix4d:
        return self._cache.GetLocalToWorldTransform(prim)


def axes_of(matrix: Gf.Matrix4d) -> list[Gf.Vec3d]:
    return [matrix.GetRow3(row) for row in range(3)]


def numbers(vector: Gf.Vec3d) -> tuple[float, float, float]:
    """Iterating over a Gf vector ends in a C++ exception, which is slow."""
    return vector[0], vector[1], vector[2]


def quaternion(rotation: Gf.Quatd) -> list[float]:
    """Return w, x, y, z, for the shorter way round."""
    rotation = rotation.GetNormalized()
    sign = -1 if rotation.real < 0 else 1
    return [sign * number for number in (rotation.real, *numbers(rotation.imaginary))]


def _is_sheared(matrix: Gf.Matrix4d) -> bool:
    x, y, z = axes_of(matrix)
    return any(
        abs(Gf.Dot(one, other)) >= _MOST_SHEAR * one.GetLength() * other.GetLength()
        for one, other in ((x, y), (y, z), (z, x))
    )

"""Joint frames in world space, by the formulas that PhysX and Newton were measured to use."""

from __future__ import annotations

import math
from typing import Any

from pxr import Gf, Usd, UsdGeom

from ..model import Offset

_MOST_SHEAR = 1e-3  # the cosine between two axes; rounding leaves far less


class Poses:
    def __init__(self, stage: Usd.Stage) -> None:
        self._stage = stage
        self._transforms = UsdGeom.XformCache()

    def mount(self, parent: str, child: str) -> tuple[list[float], list[float]]:
        """Return the localPos0 and localRot0 of a joint at the child's origin, if unsheared."""
        above, below = self._world(parent), self._world(child)
        if _is_sheared(above) or _is_sheared(below):
            return [], []
        position = above.GetInverse().Transform(below.ExtractTranslation())
        return list(position), _numbers(_rotation(above).GetInverse() * _rotation(below))

    def offset(self, joint: Usd.Prim, targets: list[str], bodies: list[str]) -> Offset | None:
        """Measure the second frame from the first; engines disagree when a body is sheared."""
        if any(_is_sheared(self._world(body)) for body in bodies):
            return None
        spaces = list(map(self._space, targets, bodies))
        positions, rotations = [], []
        for index, (matrix, rotation) in enumerate(spaces):
            local_position = _value(joint, f"physics:localPos{index}", Gf.Vec3d, Gf.Vec3d())
            local_rotation = _value(joint, f"physics:localRot{index}", Gf.Quatd, Gf.Quatd(1))
            positions.append(matrix.Transform(local_position))
            rotations.append(rotation * local_rotation.GetNormalized())
        back = rotations[0].GetInverse()
        turn = _numbers(back * rotations[1])
        return Offset(
            position=list(back.Transform(positions[1] - positions[0])),
            angle=math.degrees(2 * math.atan2(math.hypot(*turn[1:]), turn[0])),
            turns=[_twist_and_swing(turn, axis) for axis in range(3)],
            closing_positions=[
                list(matrix.GetInverse().Transform(goal))
                for (matrix, _), goal in zip(spaces, reversed(positions), strict=True)
            ],
            closing_rotations=[
                _numbers(rotation.GetInverse() * goal)
                for (_, rotation), goal in zip(spaces, reversed(rotations), strict=True)
            ],
        )

    def _space(self, target: str, body: str) -> tuple[Gf.Matrix4d, Gf.Quatd]:
        """Return the matrix that places a local position, and the turn of a local rotation."""
        matrix, of_body = self._world(target), self._world(body)
        rotation = _rotation(of_body)
        if target != body:
            inside = (matrix * of_body.GetInverse()).RemoveScaleShear()
            rotation *= inside.ExtractRotationQuat()
        return matrix, rotation.GetNormalized()

    def _world(self, path: str) -> Gf.Matrix4d:
        return self._transforms.GetLocalToWorldTransform(self._stage.GetPrimAtPath(path))


def _value(prim: Usd.Prim, name: str, convert: Any, fallback: Any) -> Any:
    value = prim.GetAttribute(name).Get()
    try:
        return fallback if value is None else convert(value)
    except TypeError:  # authored with another type, which USD's parser ignores too
        return fallback


def _rotation(matrix: Gf.Matrix4d) -> Gf.Quatd:
    return Gf.Transform(matrix).GetRotation().GetQuat()


def _is_sheared(matrix: Gf.Matrix4d) -> bool:
    """A zero scale counts too: it leaves no rotation to speak of."""
    axes = [matrix.GetRow3(row) for row in range(3)]
    return any(
        abs(Gf.Dot(one, other)) >= _MOST_SHEAR * one.GetLength() * other.GetLength()
        for one, other in zip(axes, axes[1:] + axes[:1], strict=True)
    )


def _numbers(rotation: Gf.Quatd) -> list[float]:
    """Return w, x, y, z, for the shorter way round."""
    rotation = rotation.GetNormalized()
    sign = -1 if rotation.real < 0 else 1
    return [sign * number for number in (rotation.real, *rotation.imaginary)]


def _twist_and_swing(rotation: list[float], axis: int) -> list[float]:
    """Split a rotation into a twist about the axis, then a swing about the other two."""
    w, x, y, z = rotation[0], *(rotation[1 + (axis + step) % 3] for step in range(3))
    twist = 2 * math.atan2(x, w)
    swing = 2 * math.atan2(math.hypot(y, z), math.hypot(w, x))
    heading = math.atan2(z, y) + twist / 2
    return [math.degrees(a) for a in (twist, swing * math.cos(heading), swing * math.sin(heading))]

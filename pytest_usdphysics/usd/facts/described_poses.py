"""Where a prim is, as a description gives it."""

from __future__ import annotations

import math

from pxr import Gf, Usd, UsdGeom

from ...model.description import DEFAULTS, DescribedPrim
from ...model.facts import Stage
from ...model.paths import nearest, parent_of
from .transforms import axes_of
from .value_text import (
    animation_texts,
    default_text,
    numbers_text,
    rotation_text,
    rounded_text,
    value_text,
)
from .view import StageView

_FINEST_LENGTH = 1e-4  # in metres
_LEAST_SHEAR = 1e-4  # the cosine between two axes; rounding leaves less


class PoseDescriber:
    def __init__(self, view: StageView, stage: Stage) -> None:
        self._view, self._unit = view, stage.meters_per_unit
        self._bodies = {body.path for body in stage.bodies}
        self._decimals = _decimals_for(self._unit)

    def decimals_in(self, path: str) -> int:
        """Return the decimals that a length needs in a prim's own space, which may be scaled."""
        if not path or "." in path or not (prim := self._view.prim(path)):
            return self._decimals
        scale = max(axis.GetLength() for axis in axes_of(self._view.transforms.matrix(prim)))
        return max(self._decimals, _decimals_for(self._unit * scale))

    def add_to(self, described: DescribedPrim, path: str) -> DescribedPrim:
        prim = self._view.prim(path)
        matrix = self._view.transforms.matrix(prim)
        pose, world_pose = self._pose(matrix), None
        if body := nearest(parent_of(path), self._bodies):
            frame = _without_scale(self._view.transforms.matrix(self._view.prim(body)))
            pose, world_pose = self._pose(matrix * frame.GetInverse()), pose
        (key, type_name), *others = described.values.items()
        return described._replace(
            values={key: type_name, **pose, **dict(others)},
            tolerances={**described.tolerances, "pose:position": 1.5 * 10**-self._decimals},
            world_pose=world_pose,
        )

    def _pose(self, matrix: Gf.Matrix4d) -> dict[str, str]:
        position, axes = matrix.ExtractTranslation(), axes_of(matrix)
        pose = {"pose:position": rounded_text([position[i] for i in range(3)], self._decimals)}
        if _is_turn_and_scale(axes):
            sign = math.copysign(1, matrix.GetDeterminant3())
            pose["pose:rotation"] = rotation_text(_without_scale(matrix).ExtractRotationQuat())
            pose["pose:scale"] = numbers_text(sign * axis.GetLength() for axis in axes)
        else:
            size = max(axis.GetLength() for axis in axes)
            decimals = 4 - math.floor(math.log10(size)) if 0 < size < math.inf else 4
            pose["pose:axes"] = rounded_text((a[i] for a in axes for i in range(3)), decimals)
        return {key: text for key, text in pose.items() if text != DEFAULTS.get(key)}


def animated_transform(prim: Usd.Prim) -> dict[str, str]:
    """Describe all the operations of a prim's transform if any has time samples, and else none."""
    order = prim.GetAttribute("xformOpOrder").Get() if prim.IsA(UsdGeom.Xformable) else None
    names = [name.removeprefix("!invert!") for name in order or () if isinstance(name, str)]
    operations = list(filter(None, map(prim.GetAttribute, names)))
    samples = {
        operation.GetName() + ending: text
        for operation in operations
        for ending, text in animation_texts(operation)
    }
    if not samples:
        return {}
    still = {each.GetName(): text for each in operations if (text := default_text(each))}
    return {"xformOp:order": value_text(order), **still, **samples}


def _decimals_for(meters_per_unit: float) -> int:
    if not 1e-12 < meters_per_unit < 1e12:  # no real unit, so treat it as a metre
        meters_per_unit = 1
    return round(-math.log10(_FINEST_LENGTH / meters_per_unit))


def _is_turn_and_scale(axes: list[Gf.Vec3d]) -> bool:
    """It is not if it is sheared or flattened, or holds a NaN."""
    x, y, z = axes
    return all(
        abs(one * other) < _LEAST_SHEAR * one.GetLength() * other.GetLength() < math.inf
        for one, other in ((x, y), (y, z), (z, x))
    )


def _without_scale(matrix: Gf.Matrix4d) -> Gf.Matrix4d:
    """A mirror counts as a negative scale of all three axes. Without a rotation, keep the place."""
    rigid, axes = Gf.Matrix4d(1).SetTranslateOnly(matrix.ExtractTranslation()), axes_of(matrix)
    if _is_turn_and_scale(axes):
        sign = math.copysign(1, matrix.GetDeterminant3())
        for row, axis in enumerate(axes):
            rigid.SetRow3(row, axis * (sign / axis.GetLength()))
    return rigid

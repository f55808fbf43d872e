"""Where prims are in the world."""

import re
from typing import NamedTuple

from pxr import Gf, Tf, Usd, UsdGeom

from ..model.geometry import Pose, Vector
from ..model.parts import Mistyped
from .values import ValueLog

_MOST_SHEAR = 1e-3  # the cosine between two axes; rounding leaves far less


class Placement(NamedTuple):
    matrix: Gf.Matrix4d
    rotation: Gf.Quatd
    scale: Gf.Vec3d
    is_sheared: bool  # a zero scale counts too: it leaves no rotation to speak of

    def without_scale(self) -> Gf.Matrix4d:
        return Gf.Matrix4d(1).SetRotateOnly(self.rotation).SetTranslateOnly(self.position)

    def pose(self, meters: float) -> Pose:
        return Pose(numbers(self.position * meters), quaternion(self.rotation))

    @property
    def position(self) -> Gf.Vec3d:
        return self.matrix.ExtractTranslation()


class Transforms:
    def __init__(self, stage: Usd.Stage, log: ValueLog) -> None:
        self._stage, self._log = stage, log
        self._cache = UsdGeom.XformCache()
        self._placements: dict[str, Placement] = {}

    def placement(self, path: str) -> Placement:
        """The path "" stands for the world."""
        if path not in self._placements:
            matrix = self.matrix(self._stage.GetPrimAtPath(path)) if path else Gf.Matrix4d(1)
            self._placements[path] = _placement(matrix)
        return self._placements[path]

    def matrix(self, prim: Usd.Prim) -> Gf.Matrix4d:
        """An op that USD can't apply counts for nothing, and is noted."""
        try:
            return self._cache.GetLocalToWorldTransform(prim)
        except Tf.ErrorException as error:
            if "UsdGeomXform" not in str(error):
                raise
        above = prim
        while not above.IsPseudoRoot():
            self._note_invalid_ops(above)
            above = above.GetParent()
        return self._cache.GetLocalToWorldTransform(prim)  # the first call has cached it

    def _note_invalid_ops(self, prim: Usd.Prim) -> None:
        path, order = str(prim.GetPath()), prim.GetAttribute("xformOpOrder")
        for name in (order.Get() if order else None) or ():
            attribute = prim.GetAttribute(name.removeprefix("!invert!"))
            if not (attribute and attribute.HasAuthoredValue() and _fails(attribute)):
                continue
            spec, name = attribute.GetPropertyStack()[0], attribute.GetName()
            mistyped = Mistyped(name, str(spec.typeName), _op_type(name))
            self._log.add_mistyped(path, mistyped)
            self._log.origins.setdefault(path, {})[name] = self._log.layers.source(spec.owner)


def axes_of(matrix: Gf.Matrix4d) -> list[Gf.Vec3d]:
    return [matrix.GetRow3(row) for row in range(3)]


def numbers(vector: Gf.Vec3d) -> Vector:
    """Iterating over a Gf vector ends in a C++ exception, which is slow."""
    return vector[0], vector[1], vector[2]


def quaternion(rotation: Gf.Quatd) -> list[float]:
    """Return w, x, y, z, for the shorter way round."""
    rotation = rotation.GetNormalized()
    sign = -1 if rotation.real < 0 else 1
    return [sign * number for number in (rotation.real, *numbers(rotation.imaginary))]


def _placement(matrix: Gf.Matrix4d) -> Placement:
    parts = Gf.Transform(matrix)
    rotation, scale = parts.GetRotation().GetQuat(), Gf.Vec3d(parts.GetScale())
    return Placement(matrix, rotation, scale, _is_sheared(matrix))


def _fails(attribute: Usd.Attribute) -> bool:
    try:
        UsdGeom.XformOp(attribute).GetOpTransform(Usd.TimeCode.Default())
    except (Tf.ErrorException, RuntimeError):
        return True
    return False


def _op_type(name: str) -> str:
    operation = name.partition(":")[2].partition(":")[0]
    if re.fullmatch("(translate|rotate|scale)[XYZ]", operation):
        return "double"
    return {"orient": "quatd", "transform": "matrix4d"}.get(operation, "double3")


def _is_sheared(matrix: Gf.Matrix4d) -> bool:
    x, y, z = axes_of(matrix)
    return any(  # `*` is the dot product, and many times faster than Gf.Dot
        abs(one * other) >= _MOST_SHEAR * one.GetLength() * other.GetLength()
        for one, other in ((x, y), (y, z), (z, x))
    )

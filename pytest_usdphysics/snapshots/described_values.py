"""Values, poses and shapes as the text of a description, which is the same however a file is saved.

A mesh is given by figures that change when it is reshaped. The order of its points and faces
doesn't count, nor whether faces share their points.
"""

import functools
import hashlib
import json
import math
from collections.abc import Container, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pxr import Gf, Sdf, Usd, UsdGeom, Vt

from ..model.paths import nearest, parent_of
from ..usd.shapes import START, mesh_arrays, triangles_of, where_authored
from ..usd.transforms import axes_of
from ..usd.values import plain, targets_of
from ..usd.view import StageView
from .description import (
    NEUTRAL_POSE,
    DescribedPrim,
    numbers_text,
    paths_text,
    rotation_text,
    rounded_text,
)

_MOST_NUMBERS = 128  # a longer value is given by a digest
_MOST_CHARACTERS = 100  # and so is a longer string
_USUAL_TYPES = ("float", "float3", "quatf", "bool", "token")  # the others are named
_QUATERNIONS = (Gf.Quatf, Gf.Quatd, Gf.Quath)
_FINEST_LENGTH = 1e-4  # in metres
_LEAST_SHEAR = 1e-4  # the cosine between two axes; rounding leaves less
# What gives a shape its form, for all of UsdGeom's types. A prim has only a few of these.
_DIMENSIONS = frozenset(
    (
        *("size", "radius", "radiusTop", "radiusBottom", "height", "width", "length", "axis"),
        *("holeIndices", "tetVertexIndices", "curveVertexCounts", "widths", "indices"),
        *("protoIndices", "positions", "orientations", "orientationsf", "scales"),
        *("velocities", "angularVelocities"),
    )
)
_SAME_SHARE_OF_SIZE = 2e-5
_TRIANGLES_AT_ONCE = 100_000  # this bounds the memory that a huge mesh takes
_MOST_REMEMBERED = 5000  # meshes
_MEASURED: dict[object, DescribedPrim] = {}
# The spread along these six tells any turn or stretch of a surface.
_DIRECTIONS = np.array([(1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, 0), (0, 1, 1), (1, 0, 1)])
# Radians for each size of the mesh, in three directions that no grid of points follows.
_WAVES = np.sqrt([(2, 3, 5), (3, 5, 2), (5, 2, 3)]) * [(9, 9, 9), (-9, 9, -9), (9, -9, -9)]


# Poses


class PoseDescriber:
    def __init__(self, view: StageView) -> None:
        self._view, self._unit = view, view.units.meters
        self._decimals = decimals_for(self._unit)

    def decimals_in(self, path: str) -> int:
        """Return the decimals that a length needs in a prim's own space, which may be scaled."""
        if not path or "." in path or not (prim := self._view.prim(path)):
            return self._decimals
        scale = max(axis.GetLength() for axis in axes_of(self._view.transforms.matrix(prim)))
        return max(self._decimals, decimals_for(self._unit * scale))

    def add_to(self, described: DescribedPrim, path: str, bodies: Container[str]) -> DescribedPrim:
        prim = self._view.prim(path)
        matrix = self._view.transforms.matrix(prim)
        pose = world_pose = self._pose(matrix)
        if body := nearest(parent_of(path), bodies):
            frame = _without_scale(self._view.transforms.matrix(self._view.prim(body)))
            pose = self._pose(matrix * frame.GetInverse())
        (key, type_name), *others = described.values.items()
        return described._replace(
            values={key: type_name, **pose, **dict(others)},
            tolerances={**described.tolerances, "pose:position": 1.5 * 10**-self._decimals},
            world_pose=world_pose,
        )

    def _pose(self, matrix: Gf.Matrix4d) -> dict[str, str]:
        position, axes = matrix.ExtractTranslation(), axes_of(matrix)
        pose = {"pose:position": rounded_text(plain(position), self._decimals)}
        if _is_turn_and_scale(axes):
            sign = math.copysign(1, matrix.GetDeterminant3())
            rotation = _without_scale(matrix).ExtractRotationQuat()
            pose["pose:rotation"] = rotation_text(plain(rotation))
            pose["pose:scale"] = numbers_text(sign * axis.GetLength() for axis in axes)
        else:
            size = max(axis.GetLength() for axis in axes)
            decimals = 4 - math.floor(math.log10(size)) if 0 < size < math.inf else 4
            pose["pose:axes"] = rounded_text((a[i] for a in axes for i in range(3)), decimals)
        return {key: text for key, text in pose.items() if text != NEUTRAL_POSE.get(key)}


def animated_transform(prim: Usd.Prim) -> dict[str, str]:
    """Describe all the operations of a prim's transform if any has time samples, and else none."""
    order = prim.GetAttribute("xformOpOrder").Get() if prim.IsA(UsdGeom.Xformable) else None
    names = [name.removeprefix("!invert!") for name in order or () if isinstance(name, str)]
    operations = list(filter(None, map(prim.GetAttribute, names)))
    samples: dict[str, str] = {}
    for operation in operations:
        samples |= animation_texts(operation, operation.GetName())
    if not samples:
        return {}
    still = {each.GetName(): text for each in operations if (text := default_text(each))}
    return {"xformOp:order": value_text(order), **still, **samples}


def decimals_for(meters_per_unit: float) -> int:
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


# Shapes


class ShapeDescriber:
    """Measures a mesh once, however many instances or references share it."""

    def __init__(self) -> None:
        self._meshes: dict[object, DescribedPrim] = {}

    def describe(self, prim: Usd.Prim) -> DescribedPrim:
        values = {}
        for name in _dimensions_of(prim.GetTypeName()):
            attribute = prim.GetAttribute(name)
            value = attribute.Get()
            if value is not None and (text := value_text(value)) != "empty":
                values[f"shape:{name}"] = text
            values |= animation_texts(attribute, f"shape:{name}")
            for spec in attribute.GetPropertyStack()[:1]:
                is_attribute = isinstance(spec, Sdf.AttributeSpec)
                if is_attribute and spec.typeName.type != attribute.GetTypeName().type:
                    values[f"ignored:{name}"] = f"its type is {spec.typeName}"
        if prim.IsA(UsdGeom.PointInstancer):
            values["shape:prototypes"] = paths_text(targets_of(prim, "prototypes"))
            if inactive := prim.GetMetadata("inactiveIds"):
                values["shape:inactiveIds"] = value_text(inactive.GetAddedOrExplicitItems())
        if not prim.IsA(UsdGeom.PointBased):
            return DescribedPrim("shape", values)
        mesh = self._mesh(prim)
        return mesh._replace(values={**values, **mesh.values})

    def _mesh(self, prim: Usd.Prim) -> DescribedPrim:
        points, *_ = arrays = mesh_arrays(prim)
        is_left_handed = UsdGeom.Gprim(prim).GetOrientationAttr().Get() == "leftHanded"
        key = is_left_handed, where_authored(arrays)
        if key not in self._meshes:
            kinds = Vt.Vec3fArray, Vt.IntArray, Vt.IntArray
            mesh = _measured([*map(_array, arrays, kinds)], is_left_handed)
            values = dict(mesh.values)
            if points.GetNumTimeSamples() > 1:
                values |= animation_texts(points, "mesh:points")
            if any(each and each.GetNumTimeSamples() and each.Get() is None for each in arrays):
                values["ignored:mesh"] = "it has only time samples"
            self._meshes[key] = mesh._replace(values=values)
        return self._meshes[key]


@functools.lru_cache(maxsize=256)
def _dimensions_of(type_name: str) -> list[str]:
    definition = Usd.SchemaRegistry().FindConcretePrimDefinition(type_name)
    names = _DIMENSIONS.intersection(definition.GetPropertyNames() if definition else ())
    # A mesh's velocities only blur its picture.
    return sorted(names - {"velocities"} if type_name == "Mesh" else names)


def _array(attribute: Usd.Attribute, kind: type) -> Any:
    """An engine reads the default value, if there is one. One of another type is of no use."""
    value = attribute.Get() if attribute else None
    if attribute and value is None:
        value = attribute.Get(START)
    return value if isinstance(value, kind) and len(value) else []  # type: ignore[arg-type]


def _measured(arrays: Sequence[Any], is_left_handed: bool) -> DescribedPrim:
    """Remember figures by content: each variant, and each trial of a fix, meets the same meshes."""
    key = is_left_handed, *(hashlib.sha256(np.asarray(a).data).digest() for a in arrays)
    if len(_MEASURED) > _MOST_REMEMBERED:
        _MEASURED.clear()
    if not (figures := _MEASURED.get(key)):
        figures = _MEASURED[key] = _mesh_figures(arrays[0], arrays[1], arrays[2], is_left_handed)
    return figures


def _mesh_figures(points: Any, indices: Any, counts: Any, is_left_handed: bool) -> DescribedPrim:
    """The three arrays are a mesh's points, faceVertexIndices and faceVertexCounts."""
    points = np.asarray(points, dtype=np.float64).reshape(-1, 3)
    if not (len(points) and np.isfinite(points).all()):
        return DescribedPrim("mesh", {"mesh:points": "not finite" if len(points) else "empty"})
    low, high = points.min(axis=0), points.max(axis=0)
    middle, size = (low + high) / 2, math.dist(low, high) or 1
    lengths = {"mesh:low": low, "mesh:high": high}
    triangles = triangles_of(indices, counts, len(points))
    values = {"mesh:triangles": "damaged" if triangles is None else f"{len(triangles)} (int)"}
    tolerances = {}

    # A convex hull takes in the points that belong to no face too.
    is_unused = np.ones(len(points), dtype=bool)
    if triangles is not None:
        is_unused[triangles.ravel()] = False
        area, volume, first, second = _integrals(points - middle, triangles)
        if area:
            variance = np.maximum(second / area - (_DIRECTIONS @ first / area) ** 2, 0)
            lengths |= {"mesh:centre": middle + first / area, "mesh:spread": np.sqrt(variance)}
            tolerances["mesh:volume"] = tolerance = _SAME_SHARE_OF_SIZE * size * area / 3
            values["mesh:area"] = numbers_text([area])
            signed = -volume if is_left_handed else volume
            values["mesh:volume"] = rounded_text([signed], _decimals(tolerance))
    if len(unused := points[is_unused]):
        lengths["mesh:unusedPoints"] = np.concatenate([unused.mean(axis=0), unused.std(axis=0)])

    # Far from the origin, the points themselves have fewer digits to spare.
    tolerance = _SAME_SHARE_OF_SIZE * size + 1e-6 * float(np.abs(middle).max())
    for key, vector in lengths.items():
        values[key] = rounded_text(vector.tolist(), _decimals(tolerance))
        tolerances[key] = tolerance
    if triangles is not None:
        # The rounding of the points adds up as chance does, by the root of their number.
        noise = 3e-6 * math.sqrt(len(triangles)) * (size + float(np.abs(middle).max()))
        tolerances["points:checksum"] = tolerance = max(tolerance, noise)
        checksum = _checksum((points - middle) / size, triangles) * size
        values["points:checksum"] = rounded_text(checksum.tolist(), _decimals(tolerance))
    return DescribedPrim("mesh", values, tolerances)


def _checksum(points: NDArray[Any], triangles: NDArray[Any]) -> NDArray[Any]:
    """Sum waves over the points of a mesh of size 1.

    The other figures are means, in which a small feature of a large terrain is lost. This one
    changes by about as much as any one point moves. Unlike a hash, it bears rounding. A point
    counts by the angles of its faces, which add up the same whether or not they share it.
    """
    turns = np.zeros(len(points))
    for start in range(0, len(triangles), _TRIANGLES_AT_ONCE):
        corners = triangles[start : start + _TRIANGLES_AT_ONCE].T
        edges = points[np.roll(corners, -1, axis=0)] - points[corners]  # each leaves its corner
        double_areas = np.linalg.norm(np.cross(edges[0], edges[1]), axis=1)
        dots = -np.einsum("cti,cti->ct", edges, np.roll(edges, 1, axis=0))
        angles = np.arctan2(double_areas, dots + 0.0)
        # Corners that coincide have no angles of their own, so they get what is left.
        angles[dots.argmin(axis=0), np.arange(len(double_areas))] += math.pi - angles.sum(axis=0)
        turns += np.bincount(corners.ravel(), angles.ravel() / math.tau, len(points))
    phases = _WAVES @ points.T
    weights = turns / math.hypot(*_WAVES[0])  # so that the sums are lengths
    return np.concatenate([np.sin(phases) @ weights, np.cos(phases) @ weights])


def _decimals(tolerance: float) -> int:
    """Return enough decimals for rounding to use up at most half the tolerance."""
    return math.ceil(-math.log10(tolerance / 2))


def _integrals(
    points: NDArray[Any], triangles: NDArray[Any]
) -> tuple[float, float, NDArray[Any], NDArray[Any]]:
    """Return the area, the volume inside, and the surface's first and second moments."""
    area, volume, first, second = 0.0, 0.0, np.zeros(3), np.zeros((3, 3))
    for start in range(0, len(triangles), _TRIANGLES_AT_ONCE):
        a, b, c = points[triangles[start : start + _TRIANGLES_AT_ONCE].T]
        normals = np.cross(b - a, c - a)
        areas = np.linalg.norm(normals, axis=1) / 2
        corner_sum = a + b + c
        area += float(areas.sum())
        volume += float(np.vdot(a, normals)) / 6
        first += areas @ corner_sum / 3
        for term in (a, b, c, corner_sum):
            second += (term.T * areas) @ term / 12
    return area, volume, first, np.einsum("di,ij,dj->d", _DIRECTIONS, second, _DIRECTIONS)


# Any value


def value_text(value: Any) -> str:
    if isinstance(value, float):
        return numbers_text([value])
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int):
        return str(value)
    if isinstance(value, _QUATERNIONS):
        return rotation_text(plain(value))
    if isinstance(value, Sdf.AssetPath):
        return value_text(value.path)
    if isinstance(value, str) or not hasattr(value, "__len__"):
        text = json.dumps(str(value))
        return text if len(text) <= _MOST_CHARACTERS else _digest(text, "a long text")
    items = [value[index] for index in range(len(value))]  # iterating over Gf's types is slow
    if all(isinstance(item, float) for item in items):
        return _shortened(numbers_text(items), len(items)) or "empty"
    return _shortened(", ".join(map(value_text, items)), len(items))


def default_text(attribute: Usd.Attribute, decimals: int | None = None) -> str:
    """Return the authored value, or "". With `decimals`, a position is rounded to them.

    USD's parser passes over a value of the wrong type, on to the weaker layers. So the strongest
    value of each type is given, as in "3 (double) over 2".
    """
    texts: dict[str, str] = {}
    for spec in attribute.GetPropertyStack():
        if not isinstance(spec, Sdf.AttributeSpec):
            continue
        try:
            value = spec.default
        except UnicodeDecodeError as error:
            value = error.object.decode("latin-1")
        if isinstance(value, Sdf.ValueBlock):
            break
        if value is not None and (note := _type_note(str(spec.typeName))) not in texts:
            if decimals is not None and isinstance(value, Gf.Vec3f | Gf.Vec3d):
                texts[note] = rounded_text(plain(value), decimals) + note
            else:
                texts[note] = value_text(value) + note
    return " over ".join(texts.values())


def animation_texts(attribute: Usd.Attribute, key: str) -> dict[str, str]:
    """Describe how a value changes over time, if it does."""
    if times := attribute.GetTimeSamples():
        samples = (f"{time:.9g}: {value_text(attribute.Get(time))}" for time in times)
        return {f"{key}.timeSamples": _shortened("; ".join(samples), len(times))}
    if attribute.HasSpline():
        knots = attribute.GetSpline().GetKnots().values()
        samples = (f"{knot.GetTime():.9g}: {value_text(knot.GetValue())}" for knot in knots)
        return {f"{key}.spline": "; ".join(samples) or "empty"}
    return {}


@functools.lru_cache(maxsize=256)
def _type_note(type_name: str) -> str:
    """A point3f and a vector3f are both a float3 to whoever reads them."""
    found = Sdf.ValueTypeNames.Find(type_name)
    name = str(Sdf.GetValueTypeNameForValue(found.defaultValue)) if found.role else type_name
    return "" if name in _USUAL_TYPES else f" ({name})"


def _shortened(text: str, items: int) -> str:
    is_long = text.count(",") + text.count(";") >= _MOST_NUMBERS
    return _digest(text, f"{items} items") if is_long else text


def _digest(text: str, what: str) -> str:
    return f'{what} with the digest "{hashlib.sha256(text.encode()).hexdigest()[:12]}"'

"""The prims of a body, and the geometry of each: its bounds, and for a mesh its arrays."""

from __future__ import annotations

from collections.abc import Container, Hashable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from pxr import Gf, Sdf, Tf, Usd, UsdGeom, Vt

from ..model.geometry import ORIGIN, Box, plus, simple_box
from ..model.mechanism import Mechanism
from ..model.parts import Mesh
from .transforms import axes_of, numbers
from .walking import walk

if TYPE_CHECKING:
    from numpy.typing import NDArray

START = Usd.TimeCode.EarliestTime()  # exporters often write one time sample, and no default
ROUND = ("Sphere", "Capsule", "Cylinder", "Cone")
_FLAT = 1e-6  # thickness, as a share of the diagonal
_SAMPLE = 32  # points that are tried before all are


def parts_of(
    mechanism: Mechanism, top: Usd.Prim, repeat: Container[Sdf.Path] = ()
) -> Iterator[Usd.Prim]:
    """Yield a prim and those below it, less the bodies that are nested there."""

    def is_another_body(prim: Usd.Prim) -> bool:
        other = mechanism.bodies.get(prim.GetPath().pathString)
        return other is not None and other.enabled and prim != top

    return walk(top, is_another_body, repeat=repeat)


def mesh_arrays(prim: Usd.Prim) -> list[Usd.Attribute]:
    return list(map(prim.GetAttribute, ("points", "faceVertexIndices", "faceVertexCounts")))


def where_authored(arrays: Iterable[Usd.Attribute]) -> Hashable:
    """Return a key that is the same for every instance of a mesh, and every reference to it."""
    stacks = (array.GetPropertyStack() for array in arrays)
    return tuple(tuple((spec.layer.identifier, spec.path) for spec in stack) for stack in stacks)


def triangles_of(indices: Any, counts: Any, points: int) -> NDArray[Any] | None:
    """Cut each face into a fan. Return None if the arrays don't fit together."""
    import numpy as np

    indices, counts = np.asarray(indices, np.int64), np.asarray(counts, np.int64)
    has_stray_index = ((indices < 0) | (indices >= points)).any()
    if has_stray_index or (counts < 0).any() or counts.sum() != len(indices):
        return None
    if (counts == 3).all():
        return np.reshape(indices, (-1, 3))
    starts = np.repeat(np.cumsum(counts) - counts, counts)  # of the face that each index is in
    last = np.flatnonzero(np.arange(len(indices)) - starts >= 2)  # each ends one triangle
    return np.stack([indices[starts[last]], indices[last - 1], indices[last]], axis=1)


class Shape(NamedTuple):
    bounds: Gf.Range3d | None = None  # None if it is empty
    is_flat: bool = False
    mesh: Mesh = Mesh()
    key: Hashable = None  # the same for all the meshes that share their points


class Shapes:
    """Reads a mesh once, however many instances, references or variant selections share it."""

    def __init__(self) -> None:
        self._meshes: dict[Hashable, Shape] = {}
        self._ranges: dict[Hashable, Gf.Range3d | None] = {}

    def of(self, prim: Usd.Prim) -> Shape:
        if prim.IsA(UsdGeom.Mesh):
            arrays = mesh_arrays(prim)
            key = where_authored(arrays)
            if key not in self._meshes:
                shape = _mesh(prim, *(array.Get(START) for array in arrays))
                is_sampled = any(a.GetNumTimeSamples() and a.Get() is None for a in arrays)
                self._meshes[key] = shape._replace(
                    mesh=shape.mesh._replace(has_only_samples=is_sampled), key=key
                )
            return self._meshes[key]
        if prim.IsA(UsdGeom.Gprim):
            bounds = _extent(prim, Gf.Matrix4d(1))
            return Shape(bounds, is_flat=bool(bounds is not None and not min(bounds.GetSize()) > 0))
        return _group(prim, UsdGeom.Imageable.GetOrderedPurposeTokens(), with_invisible=True)

    def drawn(self, prim: Usd.Prim) -> Shape:
        """Return only the bounds, which are quicker to find."""
        if not prim.IsA(UsdGeom.Gprim):
            return _group(prim, ["default", "render"], with_invisible=False)
        if not prim.IsA(UsdGeom.Mesh):
            return Shape(_extent(prim, Gf.Matrix4d(1)))
        key = where_authored([prim.GetAttribute("points")])
        if key not in self._ranges:
            self._ranges[key] = _extent(prim, Gf.Matrix4d(1))
        return Shape(self._ranges[key], key=key)

    def box(self, prim: Usd.Prim, shape: Shape, matrix: Gf.Matrix4d) -> Box | None:
        """Return the box around a shape that a matrix has placed.

        If that turns the shape, the box around the corners of its bounds would be too large.
        """
        if shape.bounds is None:
            return None
        rows, kind = [numbers(row) for row in axes_of(matrix)], prim.GetTypeName()
        is_aligned = all(sum(map(abs, row)) <= max(map(abs, row)) * (1 + _FLAT) for row in rows)
        if is_aligned or not (shape.key or kind in ROUND):
            placed = Gf.BBox3d(shape.bounds, matrix).ComputeAlignedRange()
            return Box(numbers(placed.min), numbers(placed.max))
        middle = numbers(matrix.ExtractTranslation())
        if kind in ROUND:
            order = along_z(prim)
            x, y, z = (shape.bounds.max[index] for index in order)
            half_sizes = x, y, z - x if kind == "Capsule" else z
            return simple_box(kind.lower(), half_sizes, middle, [rows[index] for index in order])
        if (key := (shape.key, *rows)) not in self._ranges:
            self._ranges[key] = _extent(prim, Gf.Matrix4d(matrix).SetTranslateOnly(ORIGIN))
        turned = self._ranges[key] or shape.bounds
        return Box(plus(middle, numbers(turned.min)), plus(middle, numbers(turned.max)))


def along_z(prim: Usd.Prim) -> list[int]:
    """Return the order of X, Y and Z that puts the axis of a capsule, cylinder or cone last."""
    axis = prim.GetAttribute("axis").Get() if prim.GetTypeName().startswith(ROUND[1:]) else "Z"
    return [1, 2, 0] if axis == "X" else [2, 0, 1] if axis == "Y" else [0, 1, 2]


def _group(prim: Usd.Prim, purposes: Sequence[str], *, with_invisible: bool) -> Shape:
    cache = UsdGeom.BBoxCache(START, purposes, False, with_invisible)  # False: it takes no hints
    try:
        bounds = cache.ComputeUntransformedBound(prim).ComputeAlignedRange()
    except Tf.ErrorException as error:
        if "UsdGeomXform" not in str(error):
            raise
        # USD has passed over an op that it can't apply, and has cached the result.
        bounds = cache.ComputeUntransformedBound(prim).ComputeAlignedRange()
    return Shape(None if bounds.IsEmpty() else bounds)


def _extent(prim: Usd.Prim, matrix: Gf.Matrix4d) -> Gf.Range3d | None:
    """Compute it: the authored one is often out of date."""
    extent = UsdGeom.Boundable.ComputeExtentFromPlugins(UsdGeom.Boundable(prim), START, matrix)
    return Gf.Range3d(Gf.Vec3d(extent[0]), Gf.Vec3d(extent[1])) if extent else None


def _mesh(prim: Usd.Prim, points: Any, indices: Any, counts: Any) -> Shape:
    is_typed = isinstance(points, Vt.Vec3fArray) and isinstance(indices, Vt.IntArray)
    if not (is_typed and len(points) and len(indices) and counts):
        return Shape()
    extent = UsdGeom.PointBased.ComputeExtent(points)
    bounds = Gf.Range3d(Gf.Vec3d(extent[0]), Gf.Vec3d(extent[1]))
    # Read as unsigned, a negative index is a huge one. So one pass finds both kinds.
    highest = max(memoryview(indices).cast("B").cast("I"))
    mesh = Mesh(
        points=len(points),
        stray_index=highest if highest >= len(points) else None,
        indices=len(indices),
        corners=sum(memoryview(counts)) if isinstance(counts, Vt.IntArray) else len(indices),
    )
    return Shape(bounds, _is_flat(prim, points, bounds), mesh)


def _is_flat(prim: Usd.Prim, points: Vt.Vec3fArray, bounds: Gf.Range3d) -> bool:
    """Find the plane of a few points, and measure the mesh across it."""
    thinnest = _FLAT * bounds.GetSize().GetLength()
    if min(bounds.GetSize()) <= thinnest:
        return True
    first = Gf.Vec3d(points[0])
    step = max(1, len(points) // _SAMPLE)
    spokes = [Gf.Vec3d(points[index]) - first for index in range(0, len(points), step)]
    longest = max(spokes, key=Gf.Vec3d.GetLength)
    normal = max((Gf.Cross(longest, spoke) for spoke in spokes), key=Gf.Vec3d.GetLength)
    normal.Normalize(1e-30)
    if not normal.GetLength() > 0.5 or any(abs(Gf.Dot(normal, s)) > thinnest for s in spokes):
        return False
    across = _extent(prim, Gf.Matrix4d(1).SetRotate(Gf.Rotation(normal, Gf.Vec3d.ZAxis())))
    return across is not None and bool(across.GetSize()[2] <= thinnest)

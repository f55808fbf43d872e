"""The geometry of a collider, in its own space."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any, NamedTuple

from pxr import Gf, Usd, UsdGeom, Vt

from .meshes import START, mesh_arrays, where_authored

_FLAT = 1e-6  # thickness, as a share of the diagonal
_SAMPLE = 32  # points that are tried before all are


class Shape(NamedTuple):
    bounds: Gf.Range3d | None = None  # None if it is empty
    is_flat: bool = False
    points: int = 0
    stray_index: int | None = None
    has_only_samples: bool = False


class Shapes:
    """Reads a mesh once, however many instances, references or variant selections share it."""

    def __init__(self) -> None:
        self._meshes: dict[Hashable, Shape] = {}

    def of(self, prim: Usd.Prim) -> Shape:
        if prim.IsA(UsdGeom.Mesh):
            arrays = mesh_arrays(prim)
            key = where_authored(arrays)
            if key not in self._meshes:
                shape = _mesh(prim, *(array.Get(START) for array in arrays))
                is_sampled = any(a.GetNumTimeSamples() and a.Get() is None for a in arrays)
                self._meshes[key] = shape._replace(has_only_samples=is_sampled)
            return self._meshes[key]
        if prim.IsA(UsdGeom.Gprim):
            bounds = _extent(prim, Gf.Matrix4d(1))
            return Shape(bounds, is_flat=bool(bounds is not None and not min(bounds.GetSize()) > 0))
        # PhysX makes a collider of each shape below such a prim.
        purposes = UsdGeom.Imageable.GetOrderedPurposeTokens()
        cache = UsdGeom.BBoxCache(START, purposes, False, True)  # no hints; invisible too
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
    return Shape(
        bounds=bounds,
        is_flat=_is_flat(prim, points, bounds),
        points=len(points),
        stray_index=highest if highest >= len(points) else None,
    )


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

"""Figures that change when a mesh is reshaped, and not when it is saved again.

They measure the surface, so the order of points and faces doesn't count, nor whether faces share
their points.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...model.description import DescribedPrim
from .value_text import numbers_text, rounded_text

_SAME_SHARE_OF_SIZE = 2e-5
_TRIANGLES_AT_ONCE = 100_000  # this bounds the memory that a huge mesh takes
# The spread along these six tells any turn or stretch of a surface.
_DIRECTIONS = np.array([(1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, 0), (0, 1, 1), (1, 0, 1)])


def mesh_figures(points: Any, indices: Any, counts: Any, is_left_handed: bool) -> DescribedPrim:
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
    return DescribedPrim("mesh", values, tolerances)


def _decimals(tolerance: float) -> int:
    """Return enough decimals for rounding to use up at most half the tolerance."""
    return math.ceil(-math.log10(tolerance / 2))


def triangles_of(indices: Any, counts: Any, points: int) -> NDArray[Any] | None:
    """Cut each face into a fan. Return None if the arrays don't fit together."""
    indices, counts = np.asarray(indices, np.int64), np.asarray(counts, np.int64)
    has_stray_index = ((indices < 0) | (indices >= points)).any()
    if has_stray_index or (counts < 0).any() or counts.sum() != len(indices):
        return None
    if (counts == 3).all():
        return np.reshape(indices, (-1, 3))
    starts = np.repeat(np.cumsum(counts) - counts, counts)  # of the face that each index is in
    last = np.flatnonzero(np.arange(len(indices)) - starts >= 2)  # each ends one triangle
    return np.stack([indices[starts[last]], indices[last - 1], indices[last]], axis=1)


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

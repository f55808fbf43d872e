"""The arrays of a mesh, and how to tell that two prims share them."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING, Any

from pxr import Usd

if TYPE_CHECKING:
    from numpy.typing import NDArray

START = Usd.TimeCode.EarliestTime()  # exporters often write one time sample, and no default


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

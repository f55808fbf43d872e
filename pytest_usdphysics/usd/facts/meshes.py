"""The arrays of a mesh, and how to tell that two prims share them."""

from __future__ import annotations

from collections.abc import Hashable, Iterable

from pxr import Usd

START = Usd.TimeCode.EarliestTime()  # exporters often write one time sample, and no default


def mesh_arrays(prim: Usd.Prim) -> list[Usd.Attribute]:
    return list(map(prim.GetAttribute, ("points", "faceVertexIndices", "faceVertexCounts")))


def where_authored(arrays: Iterable[Usd.Attribute]) -> Hashable:
    """Return a key that is the same for every instance of a mesh, and every reference to it."""
    stacks = (array.GetPropertyStack() if array else () for array in arrays)
    return tuple(tuple((spec.layer.identifier, spec.path) for spec in stack) for stack in stacks)

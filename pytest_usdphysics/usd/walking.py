"""Visiting prims, and the arcs that compose them. Instances are visited sparingly."""

from __future__ import annotations

import functools
from collections.abc import Callable, Container, Iterable, Iterator
from typing import Any

from pxr import Sdf, Usd

_EVERY_CHILD = Usd.TraverseInstanceProxies(Usd.PrimAllPrimsPredicate)


def walk(
    start: Usd.Prim,
    skip: Callable[[Usd.Prim], bool] | None = None,
    *,
    predicate: object = Usd.PrimDefaultPredicate,
    repeat: Container[Sdf.Path] = (),
) -> Iterator[Usd.Prim]:
    """Visit the prims from one down, entering only the first instance of each prototype.

    The prototypes in `repeat`, which may grow meanwhile, are entered every time.
    """
    entered = set()
    prims = iter(Usd.PrimRange(start, Usd.TraverseInstanceProxies(predicate)))
    for prim in prims:
        if skip and skip(prim):
            prims.PruneChildren()
            continue
        yield prim
        if prim.IsInstance():
            prototype = prim.GetPrototype().GetPath()
            if prototype in entered and prototype not in repeat:
                prims.PruneChildren()
            entered.add(prototype)


def in_stage_order(stage: Usd.Stage, paths: Iterable[str]) -> list[str]:
    """Sort prims as a walk of the whole stage would meet them."""

    @functools.cache
    def ranks_in(parent: Sdf.Path) -> dict[str, int]:
        names = stage.GetPrimAtPath(parent).GetFilteredChildrenNames(_EVERY_CHILD)
        return {name: rank for rank, name in enumerate(names)}

    def position(path: str) -> list[int]:
        return [ranks_in(step.GetParentPath())[step.name] for step in Sdf.Path(path).GetPrefixes()]

    return sorted(paths, key=position)


def instances_above(prim: Usd.Prim) -> list[Usd.Prim]:
    """Return the instances that a prim lies in, the nearest first."""
    instances = []
    while prim.IsInstanceProxy():
        prim = prim.GetParent()
        if prim.IsInstance():
            instances.append(prim)
    return instances


def composition_nodes(prim: Usd.Prim) -> list[Any]:
    """Return the nodes of a prim's index: one for each reference, variant or other arc."""
    nodes = [prim.GetPrimIndex().rootNode]
    for node in nodes:
        nodes += node.children
    return nodes


def node_of(prim: Usd.Prim, spec: Sdf.PrimSpec) -> Any:
    """Return the node of the arc that brings a spec to the prim, or None."""
    for node in composition_nodes(prim):
        if node.path == spec.path and spec.layer in node.layerStack.layers:
            return node
    return None


def path_in_layer(prim: Usd.Prim, spec: Sdf.PrimSpec, path: str) -> str:
    """Return a stage path as one of the prim's specs would write it, or "" if it can't."""
    node = node_of(prim, spec)
    if not node:
        return ""
    # USD composes only one instance of each prototype, so translate the path into that one.
    relative = Sdf.Path(path).MakeRelativePath(prim.GetPath())
    indexed = relative.MakeAbsolutePath(node.GetRootNode().path)
    return str(node.mapToRoot.MapTargetToSource(indexed).StripAllVariantSelections())

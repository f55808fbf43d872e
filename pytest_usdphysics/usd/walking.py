"""Visiting prims, and finding the few that matter in a large stage. Instances cost little."""

import functools
from collections.abc import Callable, Container, Iterable, Iterator
from typing import Any, NamedTuple

from pxr import Sdf, Usd

from ..model.parts import State

_EVERY_CHILD = Usd.TraverseInstanceProxies(Usd.PrimAllPrimsPredicate)
_QUERY_PRIM = "/__usdphysics_query"
is_on_stage = Usd.TraverseInstanceProxies(
    Usd.PrimIsActive & Usd.PrimIsDefined & ~Usd.PrimIsAbstract
)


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


class TooMany(Exception):
    """A stage has more of something than allowed."""

    def __init__(self, number: int, what: str) -> None:
        self.number, self.what = number, what


class _Contents(NamedTuple):
    """What a prototype holds of the prims that are sought."""

    prims: list[Usd.Prim]
    instances: list[Usd.Prim]  # the nested instances that hold more of them
    weight: int  # of all these together


class Search:
    """Finds the prims of one kind. It examines a prototype once, however many its instances.

    `weigh` returns what a prim counts towards a limit, or None if it is not of the kind.
    `expression` is a path expression with which USD rules out most other prims, far faster than
    Python could. Running it edits the session layer, so pass "" for a stage that we may not edit.
    """

    def __init__(
        self, stage: Usd.Stage, expression: str, weigh: Callable[[Usd.Prim], int | None]
    ) -> None:
        self._stage, self._weigh = stage, weigh
        self._prototypes: dict[Usd.Prim, _Contents] = {}
        # The prims outside instances that may be of the kind. The caller has to filter them.
        self.candidates = _query(stage, expression) if expression else list(stage.TraverseAll())
        # The instances that hold prims of the kind.
        self.instances = [
            instance
            for prototype in stage.GetPrototypes()
            if self._contents(prototype).weight
            for instance in prototype.GetInstances()
            if not instance.IsInPrototype() and state_of(instance) == "enabled"
        ]

    def weight_in(self, instance: Usd.Prim) -> int:
        return self._contents(instance.GetPrototype()).weight

    def prims_in(self, instance: Usd.Prim) -> Iterator[Usd.Prim]:
        prototype = instance.GetPrototype()
        contents, old, new = self._contents(prototype), prototype.GetPath(), instance.GetPath()

        def in_instance(prim: Usd.Prim) -> Usd.Prim:
            return self._stage.GetPrimAtPath(prim.GetPath().ReplacePrefix(old, new))

        yield from map(in_instance, contents.prims)
        for nested in contents.instances:
            yield from self.prims_in(in_instance(nested))

    def _contents(self, prototype: Usd.Prim) -> _Contents:
        if prototype not in self._prototypes:
            _, *prims = Usd.PrimRange.AllPrims(prototype)
            weights = {prim: w for prim in prims if (w := self._weigh(prim)) is not None}
            instances = [
                prim
                for prim in prims
                if prim.IsInstance() and state_of(prim) == "enabled" and self.weight_in(prim)
            ]
            weight = sum(weights.values()) + sum(map(self.weight_in, instances))
            self._prototypes[prototype] = _Contents(list(weights), instances, weight)
        return self._prototypes[prototype]


def state_of(prim: Usd.Prim) -> State:
    """Return "enabled" if the prim is part of the stage, or why it is not."""
    if is_on_stage(prim):
        return "enabled"
    if not prim.IsActive():
        return "inactive"
    return "class" if prim.IsAbstract() else "over"


def _query(stage: Usd.Stage, expression: str) -> list[Usd.Prim]:
    """Python can run a path expression only as a collection, which has to be on the stage."""
    Sdf.CopySpec(_collection_of(expression), _QUERY_PRIM, stage.GetSessionLayer(), _QUERY_PRIM)
    query = Usd.CollectionAPI(stage.GetPrimAtPath(_QUERY_PRIM), "physics").ComputeMembershipQuery()
    return list(Usd.CollectionAPI.ComputeIncludedObjects(query, stage, Usd.PrimAllPrimsPredicate))


@functools.cache
def _collection_of(expression: str) -> Sdf.Layer:
    layer = Sdf.Layer.CreateAnonymous()
    prim = Sdf.CreatePrimInLayer(layer, _QUERY_PRIM)
    prim.SetInfo("apiSchemas", Sdf.TokenListOp.CreateExplicit(["CollectionAPI:physics"]))
    name, kind = "collection:physics:membershipExpression", Sdf.ValueTypeNames.PathExpression
    Sdf.AttributeSpec(prim, name, kind).default = Sdf.PathExpression(expression)
    return layer

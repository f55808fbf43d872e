"""Finding the prims that matter, without visiting the rest from Python."""

from __future__ import annotations

import functools
from collections.abc import Callable, Container, Iterator
from typing import NamedTuple

from pxr import Sdf, Usd, UsdPhysics

from ..model import Kind, State

_QUERY_PRIM = "/__usdphysics_query"
# Prims of no known type may be vendors' or misspelt joints.
_EXPRESSION = (
    "//{hasAPI:PhysicsRigidBodyAPI or isa:PhysicsJoint or hasAPI:PhysicsArticulationRootAPI"
    " or not isa:Typed or isa:Skeleton}"
)
_KINDS: dict[Kind, type] = {
    "fixed": UsdPhysics.FixedJoint,
    "revolute": UsdPhysics.RevoluteJoint,
    "prismatic": UsdPhysics.PrismaticJoint,
    "spherical": UsdPhysics.SphericalJoint,
    "distance": UsdPhysics.DistanceJoint,
    "vendor": UsdPhysics.Joint,
}


class TooMany(Exception):
    """The stage has more bodies and joints than allowed; the argument is their number."""


class Found(NamedTuple):
    """A prim that bears on the physics. Its state is "enabled" if it is part of the stage."""

    path: str
    prim: Usd.Prim
    state: State
    type_name: str
    is_body: bool
    joint_kind: Kind | None
    is_root: bool


def find_physics(stage: Usd.Stage, limit: int) -> list[Found]:
    """Return what bears on the physics, sorted by path, in every instance that has any."""
    found = list(filter(None, map(_classify, _query(stage))))
    total = _objects(found)
    prototypes = _Prototypes()
    instances = [
        instance
        for prototype in stage.GetPrototypes()
        if prototypes.objects(prototype)
        for instance in prototype.GetInstances()
        if not instance.IsInPrototype() and _state(instance) == "enabled"
    ]
    total += sum(prototypes.objects(instance.GetPrototype()) for instance in instances)
    if total > limit:
        raise TooMany(total)
    for instance in instances:
        found += prototypes.expand(stage, instance.GetPrototype(), str(instance.GetPath()))
    return sorted(found, key=lambda entry: entry.path)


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


class _Prototypes:
    """Counts each prototype once, so that millions of instances cost nothing to count."""

    def __init__(self) -> None:
        self._contents: dict[Usd.Prim, tuple[int, list[Found], list[Usd.Prim]]] = {}

    def objects(self, prototype: Usd.Prim) -> int:
        if prototype not in self._contents:
            prims = list(Usd.PrimRange.AllPrims(prototype))[1:]
            found = list(filter(None, map(_classify, prims)))
            nested = [
                prim
                for prim in prims
                if prim.IsInstance()
                and _state(prim) == "enabled"
                and self.objects(prim.GetPrototype())
            ]
            total = _objects(found) + sum(self.objects(prim.GetPrototype()) for prim in nested)
            self._contents[prototype] = total, found, nested
        return self._contents[prototype][0]

    def expand(self, stage: Usd.Stage, prototype: Usd.Prim, instance: str) -> Iterator[Found]:
        _, found, nested = self._contents[prototype]
        start = len(str(prototype.GetPath()))
        for entry in found:
            path = instance + entry.path[start:]
            yield entry._replace(path=path, prim=stage.GetPrimAtPath(path))
        for prim in nested:
            path = instance + str(prim.GetPath())[start:]
            yield from self.expand(stage, prim.GetPrototype(), path)


def _query(stage: Usd.Stage) -> list[Usd.Prim]:
    """Let C++ run the path expression, through a collection in the session layer."""
    if not stage.GetPrimAtPath(_QUERY_PRIM):
        with Sdf.ChangeBlock():
            spec = Sdf.CreatePrimInLayer(stage.GetSessionLayer(), _QUERY_PRIM)
            spec.SetInfo("apiSchemas", Sdf.TokenListOp.CreateExplicit(["CollectionAPI:physics"]))
            name = "collection:physics:membershipExpression"
            attribute = Sdf.AttributeSpec(spec, name, Sdf.ValueTypeNames.PathExpression)
            attribute.default = _expression()
    query = Usd.CollectionAPI(stage.GetPrimAtPath(_QUERY_PRIM), "physics").ComputeMembershipQuery()
    return list(Usd.CollectionAPI.ComputeIncludedObjects(query, stage, Usd.PrimAllPrimsPredicate))


@functools.cache
def _expression() -> Sdf.PathExpression:
    return Sdf.PathExpression(_EXPRESSION)


def _classify(prim: Usd.Prim) -> Found | None:
    type_name = prim.GetTypeName()
    kind = _kind_of_type(type_name)
    if kind == "unknown" and not (
        type_name.endswith("Joint")
        or prim.HasProperty("physics:body0")
        or prim.HasProperty("physics:body1")
    ):
        kind = None
    schemas = prim.GetAppliedSchemas()
    is_body, is_root = "PhysicsRigidBodyAPI" in schemas, "PhysicsArticulationRootAPI" in schemas
    if kind or is_body or is_root or type_name == "Skeleton":
        return Found(str(prim.GetPath()), prim, _state(prim), type_name, is_body, kind, is_root)
    return None


@functools.lru_cache(maxsize=1024)
def _kind_of_type(type_name: str) -> Kind | None:
    """Return None for a type that USD knows to be no joint."""
    schema = Usd.SchemaRegistry.GetConcreteTypeFromSchemaTypeName(type_name)
    if not schema:
        return "unknown"
    if type_name == "PhysicsJoint":
        return "generic"
    return next((kind for kind, base in _KINDS.items() if schema.IsA(base)), None)


def _state(prim: Usd.Prim) -> State:
    if not prim.IsActive():
        return "inactive"
    if prim.IsAbstract():
        return "class"
    return "enabled" if prim.IsDefined() else "over"


def _objects(found: list[Found]) -> int:
    return sum(
        entry.is_body + bool(entry.joint_kind) for entry in found if entry.state == "enabled"
    )

"""Which prims an engine could notice, and in what role."""

from __future__ import annotations

import functools

from pxr import Usd, UsdGeom

from ...model.description import NAMESPACES, topic_of
from ...model.facts import BODY_API, COLLISION_API, ROOT_API
from ...model.included_schemas import with_included
from ..targets import targets_of
from ..walking import walk
from .search import Search, TooMany, state_of

PHYSICS_BINDING = "material:binding:physics"
_ROLES_BY_SCHEMA = {BODY_API: "body", COLLISION_API: "collider"}
_ROLES_BY_TYPE = {
    "Material": "material",
    "PhysicsScene": "scene",
    "PhysicsCollisionGroup": "group",
    "PointInstancer": "instancer",
    "MjcActuator": "actuator",
    "MjcTendon": "tendon",
}


def find_described(stage: Usd.Stage, limit: int) -> dict[str, Usd.Prim]:
    """Return the prims that have physics of their own, and the shapes of colliders, by path."""
    search = Search(stage, "", lambda prim: 1 if _has_physics(prim) else None)
    prims = list(filter(_has_physics, search.candidates))
    if (total := sum(map(search.weight_in, search.instances))) > limit:
        raise TooMany(total, "prims with physics in instances")
    prims += (prim for instance in search.instances for prim in search.prims_in(instance))
    found = {str(prim.GetPath()): prim for prim in prims}

    # PhysX makes a collider of each shape below a collider that is no shape itself.
    visited = 0
    for prim in prims:
        if not prim.IsA(UsdGeom.Gprim) and COLLISION_API in with_included(schemas_of(prim)):
            for below in Usd.PrimRange(prim, Usd.TraverseInstanceProxies()):
                if (visited := visited + 1) > limit:
                    raise TooMany(visited, "or more prims inside colliders")
                if below.IsA(UsdGeom.Gprim):
                    found.setdefault(str(below.GetPath()), below)

    for prim in search.candidates:
        if prim.GetTypeName() == "PointInstancer" and _copies_physics(prim):
            found[str(prim.GetPath())] = prim
    return found


def schemas_of(prim: Usd.Prim) -> list[str]:
    """Return the physics schemas that are authored, whether they are installed or not."""
    return sorted(filter(is_physics_schema, prim.GetPrimTypeInfo().GetAppliedAPISchemas()))


def role_of(prim: Usd.Prim, schemas: list[str]) -> str:
    type_name, schemas = prim.GetTypeName(), with_included(schemas)
    if type_name.endswith("Joint"):
        return "joint"
    for schema, role in _ROLES_BY_SCHEMA.items():
        if schema in schemas:
            return role
    if type_name in _ROLES_BY_TYPE:
        return _ROLES_BY_TYPE[type_name]
    if ROOT_API in schemas:
        return "root"
    return "shape" if prim.IsA(UsdGeom.Gprim) else "prim"


@functools.lru_cache(maxsize=4096)
def is_physics_property(name: str) -> bool:
    is_in_namespace = ":" in name and name[0].islower() and topic_of(name) in NAMESPACES
    return is_in_namespace or name == PHYSICS_BINDING


def is_physics_schema(name: str) -> bool:
    """Tell whether a prim type or an API schema belongs to UsdPhysics or to an engine."""
    return name.startswith(("Physics", "Physx", "OmniPhysics", "Newton", "Mjc"))


def _has_physics(prim: Usd.Prim) -> bool:
    return (
        is_physics_schema(prim.GetTypeName())
        or any(map(is_physics_schema, prim.GetPrimTypeInfo().GetAppliedAPISchemas()))
        or any(map(is_physics_property, prim.GetAuthoredPropertyNames()))
    ) and state_of(prim) == "enabled"


def _copies_physics(instancer: Usd.Prim) -> bool:
    targets = targets_of(instancer, "prototypes")
    prototypes = filter(None, map(instancer.GetStage().GetPrimAtPath, targets))
    return state_of(instancer) == "enabled" and any(
        _has_physics(prim) for prototype in prototypes for prim in walk(prototype)
    )

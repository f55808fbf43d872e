"""Which prims are bodies, joints and articulation roots."""

from __future__ import annotations

import functools
from typing import NamedTuple

from pxr import Usd, UsdPhysics

from ...model.facts import BODY_API, COLLISION_API, ROOT_API, Kind, State
from .search import Search, TooMany, state_of

# Prims of no known type may be vendors' or misspelt joints.
_EXPRESSION = (
    f"//{{hasAPI:{BODY_API} or isa:PhysicsJoint or hasAPI:{ROOT_API}"
    " or not isa:Typed or isa:Skeleton or isa:PhysicsScene}"
)
_KINDS: dict[Kind, type] = {
    "fixed": UsdPhysics.FixedJoint,
    "revolute": UsdPhysics.RevoluteJoint,
    "prismatic": UsdPhysics.PrismaticJoint,
    "spherical": UsdPhysics.SphericalJoint,
    "distance": UsdPhysics.DistanceJoint,
    "vendor": UsdPhysics.Joint,
}


class PhysicsPrim(NamedTuple):
    path: str
    prim: Usd.Prim
    state: State
    type_name: str
    is_body: bool
    joint_kind: Kind | None
    is_root: bool

    @property
    def objects(self) -> int:
        """What it counts towards usdphysics_max_objects."""
        return self.is_body + bool(self.joint_kind) if self.state == "enabled" else 0


def find_physics(stage: Usd.Stage, limit: int, may_edit: bool) -> list[PhysicsPrim]:
    """Return what bears on the physics, sorted by path, in every instance that has any."""
    search = Search(stage, _EXPRESSION if may_edit else "", _weigh)
    physics = list(filter(None, map(_classify, search.candidates)))
    total = sum(entry.objects for entry in physics) + sum(map(search.weight_in, search.instances))
    if total > limit:
        raise TooMany(total, "bodies and joints")
    for instance in search.instances:
        physics += filter(None, map(_classify, search.prims_in(instance)))
    return sorted(physics, key=lambda entry: entry.path)


def is_collider(prim: Usd.Prim) -> bool:
    return COLLISION_API in prim.GetAppliedSchemas() and state_of(prim) == "enabled"


def _weigh(prim: Usd.Prim) -> int | None:
    entry = _classify(prim)
    return entry.objects if entry else None


def _classify(prim: Usd.Prim) -> PhysicsPrim | None:
    type_name = prim.GetTypeName()
    kind = _kind_of_type(type_name)
    if kind == "unknown" and not (
        type_name.endswith("Joint")
        or prim.HasProperty("physics:body0")
        or prim.HasProperty("physics:body1")
    ):
        kind = None
    schemas = prim.GetAppliedSchemas()
    is_body, is_root = BODY_API in schemas, ROOT_API in schemas
    if not (kind or is_body or is_root or type_name in ("Skeleton", "PhysicsScene")):
        return None
    return PhysicsPrim(
        path=str(prim.GetPath()),
        prim=prim,
        state=state_of(prim),
        type_name=type_name,
        is_body=is_body,
        joint_kind=kind,
        is_root=is_root,
    )


@functools.lru_cache(maxsize=1024)
def _kind_of_type(type_name: str) -> Kind | None:
    """Return None for a type that USD knows to be no joint."""
    schema = Usd.SchemaRegistry.GetConcreteTypeFromSchemaTypeName(type_name)
    if not schema:
        return "unknown"
    if type_name == "PhysicsJoint":
        return "generic"
    return next((kind for kind, base in _KINDS.items() if schema.IsA(base)), None)

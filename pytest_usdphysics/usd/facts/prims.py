"""Which prims are bodies, joints and articulation roots."""

from __future__ import annotations

import functools
from typing import NamedTuple

from pxr import Usd, UsdGeom, UsdPhysics

from ...model.parts import BODY_API, COLLISION_API, ROOT_API, Kind, State
from ...model.included_schemas import with_included
from .search import Search, TooMany, state_of

# A prim of no known type may be a vendor's joint, or a misspelt one.
_PHYSICS = f"hasAPI:{BODY_API} or isa:PhysicsJoint or hasAPI:{ROOT_API} or not isa:Typed"
# These bear on the physics too, or on the advice about a missing joint.
OTHER_TYPES = (
    "PhysicsScene",
    "Skeleton",
    "PointInstancer",
    "PhysxPhysicsJointInstancer",
    "MjcActuator",
    "MjcTendon",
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


def find_physics(
    stage: Usd.Stage, limit: int, *, may_edit: bool, may_include_schemas: bool
) -> list[PhysicsPrim]:
    """Return what bears on the physics, sorted by path, in every instance that has any."""
    # `hasAPI` misses a root that comes with a vendor's schema, unless that schema is installed.
    expression = f"{_PHYSICS} or not isa:Gprim" if may_include_schemas else _PHYSICS
    expression += "".join(f" or isa:{name}" for name in OTHER_TYPES if not _kind_of_type(name))
    classifier = _Classifier()
    search = Search(stage, f"//{{{expression}}}" if may_edit else "", classifier.weigh)
    physics = list(filter(None, map(classifier.classify, search.candidates)))
    total = sum(entry.objects for entry in physics) + sum(map(search.weight_in, search.instances))
    if total > limit:
        raise TooMany(total, "bodies and joints")
    for instance in search.instances:
        physics += filter(None, map(classifier.classify, search.prims_in(instance)))
    return sorted(physics, key=lambda entry: entry.path)


def is_collider(prim: Usd.Prim) -> bool:
    return COLLISION_API in _all_schemas(prim) and state_of(prim) == "enabled"


def is_hidden(prim: Usd.Prim) -> bool:
    """Tell whether a prim hides itself, and all below it, from a picture."""
    imageable = UsdGeom.Imageable(prim)
    return bool(imageable) and (
        imageable.GetVisibilityAttr().Get() == "invisible"
        or imageable.GetPurposeAttr().Get() == "guide"
    )


class _Classifier:
    def __init__(self) -> None:
        # USD is slow to list a prim's schemas, which follow from its type and those it applies.
        self._schemas: dict[tuple[str, ...], list[str]] = {}

    def weigh(self, prim: Usd.Prim) -> int | None:
        entry = self.classify(prim)
        return entry.objects if entry else None

    def classify(self, prim: Usd.Prim) -> PhysicsPrim | None:
        type_info = prim.GetPrimTypeInfo()
        type_name = type_info.GetTypeName()
        kind = _kind_of_type(type_name)
        if kind == "unknown" and not (
            type_name.endswith("Joint")
            or prim.HasProperty("physics:body0")
            or prim.HasProperty("physics:body1")
        ):
            kind = None
        key = type_name, *type_info.GetAppliedAPISchemas()
        if key not in self._schemas:
            self._schemas[key] = _all_schemas(prim)
        is_body, is_root = BODY_API in self._schemas[key], ROOT_API in self._schemas[key]
        if not (kind or is_body or is_root or type_name in OTHER_TYPES):
            return None
        path = prim.GetPath().pathString
        return PhysicsPrim(path, prim, state_of(prim), type_name, is_body, kind, is_root)


def _all_schemas(prim: Usd.Prim) -> list[str]:
    """Return the schemas that USD finds on a prim, and those that uninstalled ones would bring."""
    listed = prim.GetPrimTypeInfo().GetAppliedAPISchemas()
    return [*prim.GetAppliedSchemas(), *with_included(listed)]


@functools.lru_cache(maxsize=1024)
def _kind_of_type(type_name: str) -> Kind | None:
    """Return None for a type that USD knows to be no joint."""
    schema = Usd.SchemaRegistry.GetConcreteTypeFromSchemaTypeName(type_name)
    if not schema:
        return "unknown"
    if type_name == "PhysicsJoint":
        return "generic"
    return next((kind for kind, base in _KINDS.items() if schema.IsA(base)), None)

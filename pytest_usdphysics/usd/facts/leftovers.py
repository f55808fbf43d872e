"""Odd values that harm nothing, because of what else the stage says."""

from __future__ import annotations

from pxr import Usd

from ...model.odd_values import OddValue
from .roles import Roles
from .value_faults import value_of
from .values import applied_schemas

# The only approximation with which a schema has any effect.
_APPROXIMATIONS = {
    "PhysxConvexHullCollisionAPI": "convexHull",
    "PhysxConvexDecompositionCollisionAPI": "convexDecomposition",
    "PhysxSDFMeshCollisionAPI": "sdf",
}


def is_leftover(prim: Usd.Prim, odd: OddValue, roles: Roles) -> bool:
    if odd.schema in _APPROXIMATIONS:
        return bool(value_of(prim, "physics:approximation") != _APPROXIMATIONS[odd.schema])
    if odd.schema == "NewtonMimicAPI":
        return bool(value_of(prim, "newton:mimicEnabled") == 0)
    if odd.schema == "PhysxRigidBodyAPI":
        return value_of(prim, "physics:kinematicEnabled") is True
    if odd.attribute == "physics:gravityDirection":
        return bool(value_of(prim, "physics:gravityMagnitude") == 0)
    if odd.attribute == "physics:filteredGroups":  # with no other group to be kept apart from
        return not odd.meant and roles.number_of("group") == 1
    if odd.attribute == "physics:density":
        # A density that gives no body its mass is idle, and fails only if it is out of range. If it
        # does give one, the rule `mass` judges its range.
        gives_mass = any(_needs_density(collider, roles) for collider in roles.users[prim])
        return gives_mass if odd.fault == "range" else not gives_mass
    if odd.fault == "unbound":
        return prim.GetPath() in roles.paths_with_physics_material
    return False


def _needs_density(prim: Usd.Prim, roles: Roles) -> bool:
    """Tell whether a collider is on a dynamic body, and neither has a mass or density."""
    collider = prim
    while prim and "body" not in roles.of.get(prim, ()):
        prim = prim.GetParent()
    if not prim or value_of(prim, "physics:kinematicEnabled"):
        return False
    return not any(
        value_of(each, name)
        for each in (collider, prim)
        if "PhysicsMassAPI" in applied_schemas(each)
        for name in ("physics:mass", "physics:density")
    )

"""The prims that an engine simulates, and what each is to it."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Iterator

from pxr import Sdf, Tf, Usd, UsdShade

from ...model.facts import Stage
from ...model.vendors import SCHEMAS, Role
from ..targets import targets_of
from .prims import is_collider
from .search import Search, state_of
from .values import applied_schemas
from .view import StageView

BINDING = "material:binding:physics"
_ROLES_OF_TYPES = {s.name: s.roles[0] for s in SCHEMAS if s.roles[0] in ("group", "actuator")}
# A vendor's type is unknown to USD, unless the vendor's package is installed.
_EXPRESSION = "//{" + " or ".join(["not isa:Typed", *(f"isa:{t}" for t in _ROLES_OF_TYPES)]) + "}"


class Roles:
    def __init__(self, view: StageView, stage: Stage) -> None:
        self._view = view
        self._binders: dict[Usd.Prim, Usd.Prim | None] = {}
        self.of: dict[Usd.Prim, tuple[Role, ...]] = {}
        self.users: dict[Usd.Prim, list[Usd.Prim]] = {}  # the colliders, by their material

        for body in stage.bodies:
            if body.enabled:
                self._add(view.prim(body.path), "body")
        for joint in stage.joints:
            # A fixed joint has only the values that the rules about joints judge.
            if joint.state == "enabled" and joint.kind not in ("fixed", "vendor", "unknown"):
                self._add(view.prim(joint.path), "joint")
        for root in stage.roots:
            self._add(view.prim(root.path), "root")
        for entry in view.physics:
            if entry.type_name == "PhysicsScene" and entry.state == "enabled":
                self._add(entry.prim, "scene")
        search = Search(view.stage, _EXPRESSION if view.may_edit else "", _weigh)
        for prim in (*filter(_weigh, search.candidates), *self._in_instances(search)):
            self._add(prim, _ROLES_OF_TYPES[prim.GetTypeName()])
        self._add_colliders(view.collider_search)

    def number_of(self, role: Role) -> int:
        return self._numbers[role]

    @functools.cached_property
    def _numbers(self) -> Counter[Role]:
        return Counter(role for roles in self.of.values() for role in roles)

    @functools.cached_property
    def paths_with_physics_material(self) -> set[Sdf.Path]:
        """The colliders that have one, and the prims above them."""
        return {
            path
            for material, colliders in self.users.items()
            if "PhysicsMaterialAPI" in applied_schemas(material)
            for collider in colliders
            for path in collider.GetPath().GetPrefixes()
        }

    def _add(self, prim: Usd.Prim, role: Role) -> None:
        roles = self.of.get(prim, ())
        if role not in roles:
            self.of[prim] = (*roles, role)

    def _add_colliders(self, search: Search) -> None:
        colliders = [*filter(is_collider, search.candidates), *self._in_instances(search)]
        for collider in filter(_is_rigid_and_enabled, colliders):
            self._add(collider, "collider")
            binder, material = self._binding_of(collider)
            if binder:
                self._add(binder, "binder")
            if material:
                self._add(material, "material")
                self.users.setdefault(material, []).append(collider)

    def _binding_of(self, collider: Usd.Prim) -> tuple[Usd.Prim | None, Usd.Prim | None]:
        """Return the prim that names a collider's physics material, and that material."""
        try:
            material, binding = UsdShade.MaterialBindingAPI(collider).ComputeBoundMaterial(
                "physics"
            )
        except Tf.ErrorException:  # a binding is authored as an attribute
            material = None
        if material and "physics" in binding.SplitName():
            return binding.GetPrim(), material.GetPrim()
        # USD passes over a broken binding, but the engines don't.
        if binder := self._nearest_binder(collider):
            for path in targets_of(binder, BINDING)[:1]:
                return binder, self._view.stage.GetPrimAtPath(path)
        return binder, material.GetPrim() if material else None

    def _in_instances(self, search: Search) -> Iterator[Usd.Prim]:
        """The first instance of a prototype stands for all that inherit the same material."""
        seen = set()
        for instance in sorted(search.instances, key=Usd.Prim.GetPath):
            key = instance.GetPrototype(), self._binding_above(instance)
            if key not in seen:
                seen.add(key)
                yield from search.prims_in(instance)

    def _binding_above(self, instance: Usd.Prim) -> object:
        """A broken binding is an instance's own fault, so only one that holds can be shared."""
        binder = self._nearest_binder(instance)
        paths = targets_of(binder, BINDING) if binder else ()
        return paths[0] if paths and self._view.stage.GetPrimAtPath(paths[0]) else binder

    def _nearest_binder(self, prim: Usd.Prim) -> Usd.Prim | None:
        unknown = []
        while prim and prim not in self._binders:
            if prim.HasProperty(BINDING):
                self._binders[prim] = prim
            else:
                unknown.append(prim)
                prim = prim.GetParent()
        binder = self._binders.get(prim)
        self._binders.update(dict.fromkeys(unknown, binder))
        return binder


def _weigh(prim: Usd.Prim) -> int | None:
    return 1 if prim.GetTypeName() in _ROLES_OF_TYPES and state_of(prim) == "enabled" else None


def _is_rigid_and_enabled(collider: Usd.Prim) -> bool:
    """Cloth, cables and soft bodies have schemas and materials of their own."""
    if any("Deformable" in schema for schema in applied_schemas(collider)):
        return False
    attribute = collider.GetAttribute("physics:collisionEnabled")
    return not attribute or attribute.Get() is not False

"""The values on simulated prims that an engine ignores or rejects, for the rule `values`."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator, Sequence
from typing import Any

from pxr import Sdf, Tf, Usd, UsdShade

from ..model.attributes import Attribute, Role, Schema
from ..model.engines import ENGINES, NEWTON, PHYSX, Engine
from ..model.paths import Prim
from ..model.stage import Stage
from ..model.vendors import SCHEMAS, STANDARD_SCHEMAS, attributes_named, instance_in
from ..usd.corrections import Corrector
from ..usd.search import Search, state_of
from ..usd.values import (
    applied_schemas,
    convert,
    defining_spec,
    dropped_target,
    is_deleted,
    plain,
    targets_of,
    value_type,
)
from ..usd.view import StageView, is_collider
from .values import BadValue, FaultyPrim, Findings

# Other rules judge these schemas, all but the spelling of a joint's tokens; and these attributes.
_LEFT_TO_OTHERS = {
    *(f"Physics{kind}Joint" for kind in ("", "Revolute", "Prismatic", "Spherical", "Distance")),
    *(f"Physics{name}API" for name in ("Limit", "Drive", "Mass", "MeshCollision")),
    *(f"physics:{name}Enabled" for name in ("rigidBody", "kinematic", "collision")),
}
# The instances that engines look for on a joint, if not any. Others are leftovers.
_INSTANCES = {"PhysicsRevoluteJoint": "angular", "PhysicsPrismaticJoint": "linear"}
_FRICTION = ("physics:staticFriction", "physics:dynamicFriction", "physics:restitution")
_MIMIC_APIS = ("NewtonMimicAPI", "PhysxMimicJointAPI")
_SAME = 1e-6  # relative; a float has about seven digits
# The only approximation with which a schema has any effect.
_APPROXIMATIONS = {
    "PhysxConvexHullCollisionAPI": "convexHull",
    "PhysxConvexDecompositionCollisionAPI": "convexDecomposition",
    "PhysxSDFMeshCollisionAPI": "sdf",
}
_BINDING, _BINDING_API = "material:binding:physics", "MaterialBindingAPI"
_ROLES_OF_TYPES = {s.name: s.roles[0] for s in SCHEMAS if s.roles[0] in ("group", "actuator")}
# A vendor's type is unknown to USD, unless the vendor's package is installed.
_EXPRESSION = "//{" + " or ".join(["not isa:Typed", *(f"isa:{t}" for t in _ROLES_OF_TYPES)]) + "}"


def read_findings(view: StageView, stage: Stage) -> Findings:
    roles, corrector = _Roles(view, stage), Corrector(view.stage, [])
    found: dict[Usd.Prim, list[BadValue]] = {}
    for prim, bad in (*_bad_values(roles), *_unused_materials(roles)):
        if bad.harms and not _is_harmless(prim, bad := _located(view, prim, bad, corrector), roles):
            found.setdefault(prim, []).append(bad)
    prims = [FaultyPrim(*_place(view, prim), bad) for prim, bad in found.items()]
    slippery = [_place(view, material) for material in roles.users if _never_sticks(material)]
    return Findings(sorted(prims, key=lambda prim: prim.path), sorted(slippery))


def _never_sticks(material: Usd.Prim) -> bool:
    static, dynamic = (_value_of(material, name) for name in _FRICTION[:2])
    is_applied = "PhysicsMaterialAPI" in applied_schemas(material)
    return is_applied and not static and isinstance(dynamic, float) and dynamic > 0


def _bad_values(roles: _Roles) -> Iterator[tuple[Usd.Prim, BadValue]]:
    for prim, its in roles.of.items():
        type_name = prim.GetTypeName()
        for name in prim.GetAuthoredPropertyNames():
            if found := _row_to_check(name, its, type_name):
                yield from ((prim, bad) for bad in _faults(prim, name, *found))
            elif name in _FRICTION and {"body", "collider"} & {*its} and _value_of(prim, name):
                yield prim, BadValue(name, "PhysicsMaterialAPI", "unbound", ENGINES)


def _unused_materials(roles: _Roles) -> Iterator[tuple[Usd.Prim, BadValue]]:
    """Newton asks a collider for its material only through the API, whoever binds it."""
    for collider in roles.with_physics_material:
        if _BINDING_API not in applied_schemas(collider) and not is_deleted(collider, _BINDING_API):
            yield collider, BadValue(_BINDING, _BINDING_API, "api", [NEWTON])


@functools.lru_cache(maxsize=4096)
def _row_to_check(
    name: str, roles: tuple[Role, ...], type_name: str
) -> tuple[Schema, Attribute] | None:
    for row in attributes_named(name):
        schema = next(schema for schema in SCHEMAS if row in schema.attributes)
        is_for_prim = set(schema.roles) & set(roles) and (schema.is_api or schema.name == type_name)
        is_others = {name, schema.name} & _LEFT_TO_OTHERS and not (row.tokens and "joint" in roles)
        is_for_axis = (
            "*" not in row.name
            or schema.name in _MIMIC_APIS
            or _INSTANCES.get(type_name) in (None, instance_in(name))
        )
        if is_for_prim and is_for_axis and row.read_by and not is_others:
            return schema, row
    return None


def _faults(prim: Usd.Prim, name: str, schema: Schema, row: Attribute) -> Iterator[BadValue]:
    if row.type_name == "rel":
        says_something = bool(targets_of(prim, name))
        if schema.name not in _MIMIC_APIS:  # the rule `mimic` judges the leader
            yield from _faults_of_targets(prim, name, row)
    elif (value := _value_of(prim, name)) is None:
        return
    elif schema.name in _LEFT_TO_OTHERS:
        if not schema.is_api or row.api(instance_in(name)) in applied_schemas(prim):
            yield from _faults_of_token(name, row, value)
        return
    else:
        says_something = not _is_default(row, value)
        yield from _faults_of_value(prim, name, row, value)
    if says_something and (harms := _ignored_by(prim, name, schema, row)):
        yield BadValue(name, schema.name, "api", harms)


def _ignored_by(prim: Usd.Prim, name: str, schema: Schema, row: Attribute) -> Sequence[Engine]:
    """Return the engines that would read a value, if only its schema were applied."""
    # `links` judges the first. The second counts on the collider, wherever the binding is.
    if not schema.is_api or schema.name in ("PhysxArticulationAPI", _BINDING_API):
        return ()
    harms = [engine for engine in schema.required_by if engine in row.read_by]
    api = row.api(instance_in(name))
    if not harms or api in (applied := applied_schemas(prim)) or is_deleted(prim, api):
        return ()
    if schema.name in _MIMIC_APIS:
        if row.quantity != "mimic leader" or any(api.startswith(_MIMIC_APIS) for api in applied):
            return ()  # no tie is lost
        if "MjcEqualityJointAPI" in applied:  # Newton makes the tie from that
            return [PHYSX]
    return harms


def _located(view: StageView, prim: Usd.Prim, bad: BadValue, corrector: Corrector) -> BadValue:
    """Add where the value is authored, and what a missing target most likely means."""
    authored = prim.GetProperty(bad.attribute)
    specs = authored.GetPropertyStack() if authored else ()
    guess = corrector.guess(bad.value) if bad.fault == "missing target" else None
    return bad._replace(
        at=view.layers.source(specs[0].owner) if specs else _place(view, prim).source,
        meant=guess.path if guess and guess.path != bad.value else bad.meant,
    )


def _place(view: StageView, prim: Usd.Prim) -> Prim:
    return Prim(str(prim.GetPath()), view.layers.source(defining_spec(prim.GetPrimStack())))


def _value_of(prim: Usd.Prim, name: str) -> Any:
    """Return a plain value, or USD's own for an array. Return None if there is none."""
    attribute = prim.GetAttribute(name)
    value = attribute.Get() if attribute else None
    return plain(value) or value


def _is_default(row: Attribute, value: Any) -> bool:
    if isinstance(value, float) and isinstance(row.default, float):
        # Exporters write the largest float for an infinite bound.
        return math.isclose(min(value, 1e38), min(row.default, 1e38), rel_tol=_SAME)
    return bool(value == row.default or (row.default == () and not value))


def _faults_of_value(prim: Usd.Prim, name: str, row: Attribute, value: Any) -> Iterator[BadValue]:
    if _is_default(row, value):
        if row.misread_by and prim.GetAttribute(name).HasAuthoredValue():
            yield BadValue(name, row.schema, "default", row.misread_by, value)
    elif wrong_type := _wrong_type(prim, name, row, value):
        meant = convert(value, row.type_name) if _is_plain(value) else None
        # Newton reads the vendors' values by itself, and takes a string for a token.
        readers = [engine for engine in row.read_by if engine != NEWTON or meant is None]
        harms = ENGINES if row.schema in STANDARD_SCHEMAS else readers
        yield BadValue(name, row.schema, "type", harms, type_name=wrong_type, meant=meant)
    elif row.tokens:
        yield from _faults_of_token(name, row, value)
    elif not isinstance(value, str) and not row.range.holds(value):
        yield BadValue(
            name, row.schema, "range", row.read_by, value if _is_plain(value) else tuple(value)
        )


def _faults_of_token(name: str, row: Attribute, value: Any) -> Iterator[BadValue]:
    if isinstance(value, str) and value not in row.tokens:
        yield BadValue(
            name,
            row.schema,
            "token",
            ENGINES if row.schema in STANDARD_SCHEMAS else row.read_by,
            value,
        )


def _faults_of_targets(prim: Usd.Prim, name: str, row: Attribute) -> Iterator[BadValue]:
    paths = targets_of(prim, name)
    if not paths:
        specs = prim.GetProperty(name).GetPropertyStack()
        if spec := next((s for s in specs if isinstance(s, Sdf.AttributeSpec)), None):
            yield BadValue(name, row.schema, "type", row.read_by, type_name=str(spec.typeName))
        elif dropped := dropped_target(prim, name):
            yield BadValue(name, row.schema, "dropped target", row.read_by, dropped)
    faults = [bad for path in paths if (bad := _fault_of_target(prim, name, row, path))]
    if len(faults) == len(paths) or not row.target_type:  # one scene or material is enough
        yield from faults


def _fault_of_target(prim: Usd.Prim, name: str, row: Attribute, path: str) -> BadValue | None:
    target = prim.GetStage().GetPrimAtPath(path) if Sdf.Path(path).IsPrimPath() else None
    # A prim that is switched off needs no filter and no motor, but it is no scene or material.
    if not target or (row.target_type and state_of(target) != "enabled"):
        return BadValue(name, row.schema, "missing target", row.read_by, path)
    if row.target_type in ("", target.GetTypeName()):
        return None
    # PhysX takes a prim of any type for a material, if it has the API.
    suits_physx = row.target_type == "Material" and "PhysicsMaterialAPI" in applied_schemas(target)
    harms = [NEWTON] if suits_physx else row.read_by
    return BadValue(name, row.schema, "wrong target", harms, path, type_name=target.GetTypeName())


def _wrong_type(prim: Usd.Prim, name: str, row: Attribute, value: Any) -> str:
    """Return the authored type if it is a wrong one. Only its specs know it."""
    is_number, wants_number = (isinstance(each, int | float) for each in (value, row.default))
    if is_number and wants_number and row.schema not in STANDARD_SCHEMAS:
        return ""  # both engines convert a vendor's numbers
    specs = prim.GetAttribute(name).GetPropertyStack()
    types = [s.typeName for s in specs if isinstance(s, Sdf.AttributeSpec) and s.HasInfo("default")]
    if not types or types[0].type == value_type(row.type_name):
        return ""
    is_array_of_numbers = types[0] in (Sdf.ValueTypeNames.FloatArray, Sdf.ValueTypeNames.IntArray)
    return "" if is_array_of_numbers and row.type_name == "double[]" else str(types[0])


def _is_plain(value: Any) -> bool:
    return isinstance(value, int | float | str | tuple)


def _is_harmless(prim: Usd.Prim, bad: BadValue, roles: _Roles) -> bool:
    """Tell whether a value harms nothing, because of what else the stage says."""
    if bad.schema in _APPROXIMATIONS:
        return bool(_value_of(prim, "physics:approximation") != _APPROXIMATIONS[bad.schema])
    if bad.schema == "NewtonMimicAPI":
        return bool(_value_of(prim, "newton:mimicEnabled") == 0)
    if bad.schema == "PhysxRigidBodyAPI":
        return _value_of(prim, "physics:kinematicEnabled") is True
    if bad.attribute == "physics:gravityDirection":
        return bool(_value_of(prim, "physics:gravityMagnitude") == 0)
    if bad.attribute == "physics:filteredGroups":  # with no other group to be kept apart from
        return not bad.meant and roles.groups == 1
    if bad.attribute == "physics:density":
        # A density that gives no body its mass is idle, and fails only if it is out of range. If it
        # does give one, the rule `mass` judges its range.
        gives_mass = any(_needs_density(collider, roles) for collider in roles.users[prim])
        return gives_mass if bad.fault == "range" else not gives_mass
    return bad.fault == "unbound" and prim.GetPath() in roles.paths_with_physics_material


def _needs_density(prim: Usd.Prim, roles: _Roles) -> bool:
    """Tell whether a collider is on a dynamic body, and neither has a mass or density."""
    collider = prim
    while prim and "body" not in roles.of.get(prim, ()):
        prim = prim.GetParent()
    if not prim or _value_of(prim, "physics:kinematicEnabled"):
        return False
    return not any(
        _value_of(each, name)
        for each in (collider, prim)
        if "PhysicsMassAPI" in applied_schemas(each)
        for name in ("physics:mass", "physics:density")
    )


class _Roles:
    """The prims that an engine simulates, and what each is to it."""

    def __init__(self, view: StageView, stage: Stage) -> None:
        self._view = view
        self._binders: dict[Usd.Prim, Usd.Prim | None] = {}
        self.of: dict[Usd.Prim, tuple[Role, ...]] = {}
        self.users: dict[Usd.Prim, list[Usd.Prim]] = {}  # the colliders, by their material

        for body in stage.mechanism.bodies.values():
            if body.enabled:
                self._add(view.prim(body.path), "body")
        for joint in stage.mechanism.joints.values():
            # A fixed joint has only the values that the rules about joints judge.
            if joint.state == "enabled" and joint.kind not in ("fixed", "vendor", "unknown"):
                self._add(view.prim(joint.path), "joint")
        for root in stage.mechanism.roots:
            self._add(view.prim(root.path), "root")
        for entry in view.physics:
            if entry.type_name == "PhysicsScene" and entry.state == "enabled":
                self._add(entry.prim, "scene")
        search = Search(view.stage, _EXPRESSION if view.may_edit else "", _weigh)
        for prim in (*filter(_weigh, search.candidates), *self._in_instances(search)):
            self._add(prim, _ROLES_OF_TYPES[prim.GetTypeName()])
        self._add_colliders(view.collider_search)
        self.groups = sum("group" in roles for roles in self.of.values())
        physical = (m for m in self.users if "PhysicsMaterialAPI" in applied_schemas(m))
        self.with_physics_material = [c for material in physical for c in self.users[material]]

    @functools.cached_property
    def paths_with_physics_material(self) -> set[Sdf.Path]:
        """The colliders that have one, and the prims above them."""
        return {path for c in self.with_physics_material for path in c.GetPath().GetPrefixes()}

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
        api = UsdShade.MaterialBindingAPI(collider)
        try:
            material, binding = api.ComputeBoundMaterial("physics")
        except Tf.ErrorException:  # a binding is authored as an attribute
            material = None
        if material and "physics" in binding.SplitName():
            return binding.GetPrim(), material.GetPrim()
        # USD passes over a broken binding, but the engines don't.
        if binder := self._nearest_binder(collider):
            for path in targets_of(binder, _BINDING)[:1]:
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
        paths = targets_of(binder, _BINDING) if binder else ()
        return paths[0] if paths and self._view.stage.GetPrimAtPath(paths[0]) else binder

    def _nearest_binder(self, prim: Usd.Prim) -> Usd.Prim | None:
        unknown = []
        while prim and prim not in self._binders:
            if prim.HasProperty(_BINDING):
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

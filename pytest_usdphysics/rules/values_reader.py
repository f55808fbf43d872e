"""The values on simulated prims that an engine ignores or rejects, for the rule `values`."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator, Sequence
from typing import Any

from pxr import Sdf, Tf, Usd, UsdShade

from ..model.attributes import FINITE, Attribute, Role
from ..model.engines import ENGINES, NEWTON, PHYSX, Engine
from ..model.parts import Mistyped
from ..model.paths import Prim, Source
from ..model.stage import Stage
from ..model.vendors import SCHEMAS, STANDARD_SCHEMAS, attributes_named, instance_in
from ..text import closest, printable, shown
from ..usd.corrections import Corrector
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
from ..usd.walking import Search, state_of
from .rule import type_in_words
from .values import BadValue, Findings, engines_that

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
_MATERIAL_API = "PhysicsMaterialAPI"
_ROLES_OF_TYPES = {s.name: s.roles[0] for s in SCHEMAS if s.roles[0] in ("group", "actuator")}
# A vendor's type is unknown to USD, unless the vendor's package is installed.
_EXPRESSION = "//{" + " or ".join(["not isa:Typed", *(f"isa:{t}" for t in _ROLES_OF_TYPES)]) + "}"


# What comes of a fault, where that is more than the loss of the one value. The keys are attributes,
# quantities and schemas.
_EFFECTS = {
    "physics:density": "",
    "physics:axis": "Both engines take it for X. ",
    "physics:gravityDirection": "PhysX multiplies gravity by its length. ",
    "physics:simulationOwner": "PhysX leaves the prim out of the simulation. ",
    "physics:filteredPairs": "The two prims then still collide. ",
    "velocity limit": "In an articulation, PhysX holds the joint still. ",
    _MATERIAL_API: "PhysX drops the whole material, and uses its default friction. ",
    _BINDING_API: "The colliders get the engine's default friction. ",
}
_UNBOUND = (
    "Both engines take that value only from a material. Move it to a Material with "
    f"{_MATERIAL_API}, and name that in the collider's {_BINDING}."
)


def read_findings(view: StageView, stage: Stage) -> Findings:
    roles = _Roles(view, stage)
    found = ((prim, [bad for bad in _bad_values(roles, prim) if bad.harms]) for prim in roles.of)
    faulty = [(roles.place(prim), values) for prim, values in found if values]
    slippery = [roles.place(material) for material in roles.users if _never_sticks(material)]
    return Findings(sorted(faulty, key=lambda each: each[0].path), sorted(slippery))


def _never_sticks(material: Usd.Prim) -> bool:
    static, dynamic = (_value_of(material, name) for name in _FRICTION[:2])
    is_applied = _MATERIAL_API in applied_schemas(material)
    return is_applied and not static and isinstance(dynamic, float) and dynamic > 0


def _bad_values(roles: _Roles, prim: Usd.Prim) -> Iterator[BadValue]:
    type_name, its_roles = prim.GetTypeName(), roles.of[prim]
    for name in prim.GetAuthoredPropertyNames():
        if row := _row_to_check(name, its_roles, type_name):
            yield from () if _is_idle(prim, row) else _Value(roles, prim, name, row).faults()
        elif name in _FRICTION and {"body", "collider"} & {*its_roles} and _value_of(prim, name):
            harms = () if prim.GetPath() in roles.paths_with_material else ENGINES
            at, fault = roles.origin(prim, name), f"has {name}, but no physics material"
            yield BadValue(name, at, harms, fault, _UNBOUND, rests_on="subtrees")
    # Newton asks a collider for its material only through the API, whoever binds it.
    if prim in roles.with_material and _lacks(prim, _BINDING_API):
        yield BadValue(_BINDING, roles.origin(prim, _BINDING), [NEWTON], missing_api=_BINDING_API)


@functools.lru_cache(maxsize=4096)
def _row_to_check(name: str, roles: tuple[Role, ...], type_name: str) -> Attribute | None:
    for row in attributes_named(name):
        schema = next(schema for schema in SCHEMAS if row in schema.attributes)
        is_for_prim = set(schema.roles) & set(roles) and (schema.is_api or schema.name == type_name)
        is_others = {name, schema.name} & _LEFT_TO_OTHERS and not (row.tokens and "joint" in roles)
        is_per_axis = "*" in row.name and schema.name not in _MIMIC_APIS
        is_leftover = is_per_axis and _INSTANCES.get(type_name) not in (None, instance_in(name))
        if is_for_prim and row.read_by and not (is_others or is_leftover):
            return row
    return None


def _is_idle(prim: Usd.Prim, row: Attribute) -> bool:
    """Tell whether a value has no effect, because of what else its prim says."""
    if row.schema in _APPROXIMATIONS:
        return bool(_value_of(prim, "physics:approximation") != _APPROXIMATIONS[row.schema])
    if row.schema == "NewtonMimicAPI":
        return bool(_value_of(prim, "newton:mimicEnabled") == 0)
    if row.schema == "PhysxRigidBodyAPI":
        return _value_of(prim, "physics:kinematicEnabled") is True
    is_direction = row.name == "physics:gravityDirection"
    return is_direction and bool(_value_of(prim, "physics:gravityMagnitude") == 0)


class _Value:
    """An authored attribute or relationship, with its row of the vendors' table."""

    def __init__(self, roles: _Roles, prim: Usd.Prim, name: str, row: Attribute) -> None:
        self._roles, self._prim, self._name, self._row = roles, prim, name, row
        self._api = row.api(instance_in(name)) if row.schema.endswith("API") else ""
        self._is_standard = row.schema in STANDARD_SCHEMAS

    def faults(self) -> Iterator[BadValue]:
        prim, row = self._prim, self._row
        if row.type_name == "rel":
            if row.schema not in _MIMIC_APIS:  # the rule `mimic` judges the leader
                yield from self._bad_targets()
            yield from self._missing_api() if targets_of(prim, self._name) else ()
        elif (value := _value_of(prim, self._name)) is None:
            return
        elif row.schema in _LEFT_TO_OTHERS:
            if not self._api or self._api in applied_schemas(prim):
                yield from self._bad_token(value)
        elif _is_default(row, value):
            if row.misread_by and prim.GetAttribute(self._name).HasAuthoredValue():
                effect = f"That is USD's default, but {engines_that(row.misread_by, 'take')} it"
                advice = f"{effect} literally. Remove it, and the engine uses its own default."
                yield self._has(value, advice, row.misread_by)
        elif row.name == "physics:density":
            # Where it gives a body its mass, `mass` judges its range. Elsewhere only that counts.
            if any(map(self._roles.needs_density, self._roles.users[prim])):
                yield from (*self._wrong_type(value), *self._missing_api())
            elif not any(self._wrong_type(value)):
                yield from self._out_of_range(value)
        else:
            judge = self._bad_token if row.tokens else self._out_of_range
            yield from list(self._wrong_type(value)) or judge(value)
            yield from self._missing_api()

    def _bad(self, harms: Sequence[Engine], fault: str = "", **more: Any) -> BadValue:
        at = self._roles.origin(self._prim, self._name)
        return BadValue(self._name, at, harms, fault, **more)

    def _has(self, value: Any, advice: str, harms: Sequence[Engine]) -> BadValue:
        return self._bad(harms, f"has a {self._name} of {_written(value)}", advice=advice)

    @property
    def _effect(self) -> str:
        keys = (self._name, self._row.quantity, self._row.schema)
        return next((_EFFECTS[key] for key in keys if key in _EFFECTS), "")

    def _missing_api(self) -> Iterator[BadValue]:
        prim, row = self._prim, self._row
        harms = [engine for engine in row.required_by if engine in row.read_by]
        # `links` judges the first. The second counts on the collider, wherever the binding is.
        is_ours = self._api not in ("", "PhysxArticulationAPI", _BINDING_API)
        if not (harms and is_ours and _lacks(prim, self._api)):
            return
        if row.schema in _MIMIC_APIS:
            applied = applied_schemas(prim)
            if row.quantity != "mimic leader" or any(s.startswith(_MIMIC_APIS) for s in applied):
                return  # no tie is lost
            if "MjcEqualityJointAPI" in applied:  # Newton makes the tie from that
                harms = [PHYSX]
        yield self._bad(harms, missing_api=self._api)

    def _wrong_type(self, value: Any) -> Iterator[BadValue]:
        row, right = self._row, self._row.type_name
        if not self._is_standard and all(isinstance(n, int | float) for n in (value, row.default)):
            return  # both engines convert a vendor's numbers
        # Only an attribute's specs know the type that it is authored with.
        specs = self._prim.GetAttribute(self._name).GetPropertyStack()
        types = [s.typeName for s in specs if _is_attribute(s) and s.HasInfo("default")]
        alike = [right, "float[]", "int[]"] if right == "double[]" else [right]
        if not types or types[0].type in map(value_type, alike):
            return
        meant = convert(value, right) if isinstance(value, int | float | str | tuple) else None
        # Newton reads the vendors' values by itself, and takes a string for a token.
        readers = [engine for engine in row.read_by if engine != NEWTON or meant is None]
        harms = ENGINES if self._is_standard else readers
        who = engines_that(harms, "ignore") if len(harms) == 1 else "Newton, like USD, ignores"
        effect = "" if meant is None else f"{who} a value of the wrong type."
        mistyped = Mistyped(self._name, str(types[0]), right, meant)
        yield self._bad(harms, advice=effect, mistyped=mistyped)

    def _bad_token(self, value: Any) -> Iterator[BadValue]:
        tokens = self._row.tokens
        if isinstance(value, str) and value not in tokens:
            guess = f' Did you mean "{near}"?' if (near := closest(value, tokens, 0.6)) else ""
            advice = f"{self._effect}It must be one of {', '.join(tokens)}.{guess}"
            yield self._has(value, advice, ENGINES if self._is_standard else self._row.read_by)

    def _out_of_range(self, value: Any) -> Iterator[BadValue]:
        row = self._row
        if not isinstance(value, str) and not row.range.holds(value):
            effect = self._effect if FINITE.holds(value) else ""
            yield self._has(value, f"{effect}It must be {row.range.words}.", row.read_by)

    def _bad_targets(self) -> Iterator[BadValue]:
        prim, name, row = self._prim, self._name, self._row
        if paths := targets_of(prim, name):
            faults = [bad for path in paths for bad in self._bad_target(path)]
            if len(faults) == len(paths) or not row.target_type:  # one scene or material is enough
                yield from faults
        elif self._has_no_rival:
            return
        elif specs := [s for s in prim.GetProperty(name).GetPropertyStack() if _is_attribute(s)]:
            yield self._bad(row.read_by, mistyped=Mistyped(name, str(specs[0].typeName), "rel"))
        elif dropped := dropped_target(prim, name):
            cure = "USD drops such a target. Move that prim below the one that is referenced."
            what = "which lies outside what the reference brings in"
            yield self._names(dropped, what, cure)._replace(rests_on="a value")

    def _bad_target(self, path: str) -> Iterator[BadValue]:
        wanted, stage = self._row.target_type, self._prim.GetStage()
        target = stage.GetPrimAtPath(path) if Sdf.Path(path).IsPrimPath() else None
        # A prim that is switched off needs no filter and no motor, but it is no scene or material.
        if not target or (wanted and state_of(target) != "enabled"):
            guess, what = self._roles.corrector.guess(path), "but the stage has no such prim"
            if guess and guess.path != path:
                yield self._names(path, what, f"Did you mean {shown(guess.path)}?")
            elif not self._has_no_rival:
                yield self._names(path, what, "Correct the target, or remove it.")
        elif wanted not in ("", target.GetTypeName()):
            found = type_in_words(target.GetTypeName())
            bad = self._names(path, f"which is {found}", f"It must be a {wanted}.")
            # PhysX takes a prim of any type for a material, if it has the API.
            suits_physx = wanted == "Material" and _MATERIAL_API in applied_schemas(target)
            yield bad._replace(harms=[NEWTON]) if suits_physx else bad

    @property
    def _has_no_rival(self) -> bool:
        """The only collision group has no other to be kept apart from."""
        return self._name == "physics:filteredGroups" and self._roles.groups == 1

    def _names(self, path: str, what: str, cure: str) -> BadValue:
        fault, advice = f"names {shown(path)} as its {self._name}, {what}", self._effect + cure
        return self._bad(self._row.read_by, fault, advice=advice, rests_on="prims", target=path)


def _lacks(prim: Usd.Prim, api: str) -> bool:
    return api not in applied_schemas(prim) and not is_deleted(prim, api)


def _is_attribute(spec: Sdf.PropertySpec) -> bool:
    return isinstance(spec, Sdf.AttributeSpec)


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


def _written(value: Any) -> str:
    if isinstance(value, str):
        return f'"{printable(value)}"'
    is_number = isinstance(value, int | float)
    return f"{value:g}" if is_number else f"({', '.join(f'{number:g}' for number in value)})"


class _Roles:
    """The prims that an engine simulates, and what each is to it."""

    def __init__(self, view: StageView, stage: Stage) -> None:
        self._view, self.corrector = view, Corrector(view.stage, [])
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
        for scene in view.of_type("PhysicsScene"):
            self._add(scene.prim, "scene")
        search = Search(view.stage, _EXPRESSION if view.may_edit else "", _weigh)
        for prim in (*filter(_weigh, search.candidates), *self._in_instances(search)):
            self._add(prim, _ROLES_OF_TYPES[prim.GetTypeName()])
        self._add_colliders(view.collider_search)
        self.groups = sum("group" in roles for roles in self.of.values())
        physical = (each for each in self.users if _MATERIAL_API in applied_schemas(each))
        self.with_material = {collider for each in physical for collider in self.users[each]}

    @functools.cached_property
    def paths_with_material(self) -> set[Sdf.Path]:
        """The colliders that have a physics material, and the prims above them."""
        return {path for prim in self.with_material for path in prim.GetPath().GetPrefixes()}

    def place(self, prim: Usd.Prim) -> Prim:
        spec = defining_spec(prim.GetPrimStack())
        return Prim(str(prim.GetPath()), self._view.layers.source(spec))

    def origin(self, prim: Usd.Prim, name: str) -> Source | None:
        specs = prim.GetProperty(name).GetPropertyStack() if prim.HasProperty(name) else ()
        return self._view.layers.source(specs[0].owner) if specs else self.place(prim).source

    def needs_density(self, collider: Usd.Prim) -> bool:
        """Tell whether a collider is on a dynamic body, and neither has a mass or density."""
        body = collider
        while body and "body" not in self.of.get(body, ()):
            body = body.GetParent()
        if not body or _value_of(body, "physics:kinematicEnabled"):
            return False
        weighed = [prim for prim in (collider, body) if "PhysicsMassAPI" in applied_schemas(prim)]
        names = ("physics:mass", "physics:density")
        return not any(_value_of(prim, name) for prim in weighed for name in names)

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
    is_rigid = not any("Deformable" in schema for schema in applied_schemas(collider))
    return is_rigid and _value_of(collider, "physics:collisionEnabled") is not False

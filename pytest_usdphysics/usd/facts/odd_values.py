"""The values on simulated prims that an engine ignores or rejects, less the harmless leftovers."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence

from pxr import Usd

from ...model.engines import ENGINES, NEWTON, PHYSX, Engine
from ...model.facts import Stage
from ...model.odd_values import OddPrim, OddValue, OddValues
from ...model.paths import Source
from ...model.vendors import SCHEMAS, Attribute, Role, Schema, attributes_named, instance_in
from ..targets import targets_of
from .corrections import Corrector
from .leftovers import is_leftover
from .roles import BINDING, Roles
from .value_faults import faults_of_targets, faults_of_token, faults_of_value, is_default, value_of
from .values import applied_schemas, defining_spec
from .view import StageView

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


def read_odd_values(view: StageView, stage: Stage) -> OddValues:
    roles, corrector = Roles(view, stage), Corrector(view.stage, [])
    found: dict[Usd.Prim, list[OddValue]] = {}
    for prim, odd in (*_odd_values(roles), *_unused_materials(roles)):
        if odd.harms and not is_leftover(prim, odd := _located(view, prim, odd, corrector), roles):
            found.setdefault(prim, []).append(odd)
    prims = [OddPrim(str(prim.GetPath()), _source(view, prim), odd) for prim, odd in found.items()]
    return sorted(prims, key=lambda prim: prim.path)


def _odd_values(roles: Roles) -> Iterator[tuple[Usd.Prim, OddValue]]:
    for prim, its_roles in roles.of.items():
        type_name = prim.GetTypeName()
        for name in prim.GetAuthoredPropertyNames():
            if found := _row_to_check(name, its_roles, type_name):
                yield from ((prim, odd) for odd in _faults(prim, name, *found))
            elif name in _FRICTION and value_of(prim, name) and {"body", "collider"} & {*its_roles}:
                yield prim, OddValue(name, "PhysicsMaterialAPI", "unbound", ENGINES)


def _unused_materials(roles: Roles) -> Iterator[tuple[Usd.Prim, OddValue]]:
    """Newton asks a collider for its material only through the API, whoever binds it."""
    for material, colliders in roles.users.items():
        if "PhysicsMaterialAPI" in applied_schemas(material):
            for collider in colliders:
                if "MaterialBindingAPI" not in applied_schemas(collider):
                    yield collider, OddValue(BINDING, "MaterialBindingAPI", "api", [NEWTON])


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


def _faults(prim: Usd.Prim, name: str, schema: Schema, row: Attribute) -> Iterator[OddValue]:
    if row.type_name == "rel":
        says_something = bool(targets_of(prim, name))
        if schema.name not in _MIMIC_APIS:  # the rule `mimic` judges the leader
            yield from faults_of_targets(prim, name, row)
    elif (value := value_of(prim, name)) is None:
        return
    elif schema.name in _LEFT_TO_OTHERS:
        if not schema.is_api or row.api(instance_in(name)) in applied_schemas(prim):
            yield from faults_of_token(name, row, value)
        return
    else:
        says_something = not is_default(row, value)
        yield from faults_of_value(prim, name, row, value)
    if says_something and (harms := _ignored_by(prim, name, schema, row)):
        yield OddValue(name, schema.name, "api", harms)


def _ignored_by(prim: Usd.Prim, name: str, schema: Schema, row: Attribute) -> Sequence[Engine]:
    """Return the engines that would read a value, if only its schema were applied."""
    # `links` judges the first. The second counts on the collider, wherever the binding is.
    if not schema.is_api or schema.name in ("PhysxArticulationAPI", "MaterialBindingAPI"):
        return ()
    harms = [engine for engine in schema.required_by if engine in row.read_by]
    if not harms or row.api(instance_in(name)) in (applied := applied_schemas(prim)):
        return ()
    if schema.name in _MIMIC_APIS:
        if row.quantity != "mimic leader" or any(api.startswith(_MIMIC_APIS) for api in applied):
            return ()  # no tie is lost
        if "MjcEqualityJointAPI" in applied:  # Newton makes the tie from that
            return [PHYSX]
    return harms


def _located(view: StageView, prim: Usd.Prim, odd: OddValue, corrector: Corrector) -> OddValue:
    """Add where the value is authored, and what a missing target most likely means."""
    authored = prim.GetProperty(odd.attribute)
    specs = authored.GetPropertyStack() if authored else ()
    guess = corrector.guess(odd.value) if odd.fault == "missing target" else None
    return odd._replace(
        at=view.layers.source(specs[0].owner) if specs else _source(view, prim),
        meant=guess.path if guess and guess.path != odd.value else odd.meant,
    )


def _source(view: StageView, prim: Usd.Prim) -> Source:
    return view.layers.source(defining_spec(prim.GetPrimStack()))

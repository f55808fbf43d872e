"""What each vendor calls a quantity, with its type, unit, range and schema: one table a vendor.

A table lists schemas, as `Schema(name, roles, read_by, required_by, prefix, attributes)`. `rows.py`
explains the fields. "Newton" as a reader means Newton with its MuJoCo solver.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence

from ..engines import PHYSX, Engine
from . import mujoco, newton, physx, usd_physics
from .rows import Attribute, Quantity, Role, Schema

__all__ = [
    "NAMESPACES",
    "SCHEMAS",
    "STANDARD_SCHEMAS",
    "VENDORS",
    "Attribute",
    "Quantity",
    "Role",
    "Schema",
    "attributes_for",
    "attributes_named",
    "instance_in",
    "preferred_by",
]

# How the names of physics properties, and of physics schemas, start. The tables have only some.
NAMESPACES = ("physics:", "drive:", "limit:", "state:", "physx", "newton:", "mjc:")


def _completed(schema: Schema) -> Schema:
    """Give each attribute its full name, its schema and its readers."""
    attributes = [
        row._replace(
            name=schema.prefix + row.name,
            schema=schema.name,
            read_by=row.read_by or schema.read_by,
            required_by=schema.required_by,
        )
        for row in schema.attributes
    ]
    return schema._replace(attributes=attributes)


# In the order in which Newton looks for a quantity, as Isaac Lab sets it up.
VENDORS = {
    "UsdPhysics": list(map(_completed, usd_physics.SCHEMAS)),
    "UsdShade": list(map(_completed, usd_physics.SHADE_SCHEMAS)),
    "Newton": list(map(_completed, newton.SCHEMAS)),
    "PhysX": list(map(_completed, physx.SCHEMAS)),
    "MuJoCo": list(map(_completed, mujoco.SCHEMAS)),
}
SCHEMAS = [schema for schemas in VENDORS.values() for schema in schemas]
STANDARD_SCHEMAS = frozenset(schema.name for schema in VENDORS["UsdPhysics"])
_RANKS = {schema.name: rank for rank, schema in enumerate(SCHEMAS)}
_ATTRIBUTES = [attribute for schema in SCHEMAS for attribute in schema.attributes]


@functools.lru_cache(maxsize=4096)
def attributes_named(name: str) -> Sequence[Attribute]:
    """Look up a property such as "drive:angular:physics:damping". An unknown one gives nothing.

    A few names are in several schemas, as `physics:density` is. They have the same type in all.
    """
    instance = instance_in(name)
    return tuple(attribute for attribute in _ATTRIBUTES if attribute.named(instance) == name)


@functools.cache
def attributes_for(quantity: Quantity) -> Sequence[Attribute]:
    """Return what each vendor calls a quantity, in the order of VENDORS."""
    by_name = {each.name: each for each in _ATTRIBUTES if each.quantity == quantity}
    return tuple(by_name.values())


def preferred_by(
    engine: Engine, authored: Sequence[Attribute], instance: str, applied: Sequence[str]
) -> Attribute | None:
    """Return the one that an engine takes, of the attributes that a prim has for one quantity.

    `applied` are the prim's API schemas. PhysX prefers its own value to Newton's.
    """
    read = [
        row
        for row in authored
        if engine in row.read_by and (engine not in row.required_by or row.api(instance) in applied)
    ]
    return min(
        read,
        key=lambda row: (engine == PHYSX and "Physx" not in row.schema, _RANKS[row.schema]),
        default=None,
    )


def instance_in(name: str) -> str:
    """Return the part of a property's name in which a multiple-apply schema has its instance."""
    return name.partition(":")[2].partition(":")[0]

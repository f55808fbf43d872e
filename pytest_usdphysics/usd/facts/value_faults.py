"""What is wrong with one authored value, by its row in the vendors' table."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any

from pxr import Sdf, Usd

from ...model.engines import ENGINES, NEWTON, Engine
from ...model.odd_values import Fault, OddValue
from ...model.vendors import VENDORS, Attribute
from ..targets import dropped_target, targets_of
from .search import state_of
from .values import applied_schemas, convert, plain, value_type

_STANDARD = {schema.name for schema in VENDORS["UsdPhysics"]}
_SAME = 1e-6  # relative; a float has about seven digits


def value_of(prim: Usd.Prim, name: str) -> Any:
    """Return a plain value, or USD's own for an array. Return None if there is none."""
    attribute = prim.GetAttribute(name)
    value = attribute.Get() if attribute else None
    if value is None or isinstance(value, int | float | str):
        return value
    return plain(value) or value


def is_default(row: Attribute, value: Any) -> bool:
    if isinstance(value, float) and isinstance(row.default, float):
        # Exporters write the largest float for an infinite bound.
        return math.isclose(min(value, 1e38), min(row.default, 1e38), rel_tol=_SAME)
    return bool(value == row.default or (row.default == () and not value))


def faults_of_value(prim: Usd.Prim, name: str, row: Attribute, value: Any) -> Iterator[OddValue]:
    if is_default(row, value):
        if row.misread_by and prim.GetAttribute(name).HasAuthoredValue():
            yield _odd(name, row, "default", row.misread_by, value)
    elif wrong_type := _wrong_type(prim, name, row, value):
        meant = convert(value, row.type_name) if _is_plain(value) else None
        if row.schema in _STANDARD:
            yield _odd(name, row, "type", ENGINES, type_name=wrong_type, meant=meant)
        else:  # Newton reads the vendors' values by itself, and takes a string for a token
            harms = [engine for engine in row.read_by if engine != NEWTON or meant is None]
            yield _odd(name, row, "type", harms, type_name=wrong_type, meant=meant)
    elif row.tokens:
        yield from faults_of_token(name, row, value)
    elif not isinstance(value, str) and not row.range.holds(value):
        yield _odd(name, row, "range", row.read_by, value if _is_plain(value) else tuple(value))


def faults_of_token(name: str, row: Attribute, value: Any) -> Iterator[OddValue]:
    if isinstance(value, str) and value not in row.tokens:
        yield _odd(name, row, "token", ENGINES if row.schema in _STANDARD else row.read_by, value)


def faults_of_targets(prim: Usd.Prim, name: str, row: Attribute) -> Iterator[OddValue]:
    paths = targets_of(prim, name)
    if not paths:
        specs = prim.GetProperty(name).GetPropertyStack()
        if spec := next((s for s in specs if isinstance(s, Sdf.AttributeSpec)), None):
            yield _odd(name, row, "type", row.read_by, type_name=str(spec.typeName))
        elif dropped := dropped_target(prim, name):
            yield _odd(name, row, "dropped target", row.read_by, dropped)
    faults = [odd for path in paths if (odd := _fault_of_target(prim, name, row, path))]
    if len(faults) == len(paths) or not row.target_type:  # one scene or material is enough
        yield from faults


def _fault_of_target(prim: Usd.Prim, name: str, row: Attribute, path: str) -> OddValue | None:
    target = prim.GetStage().GetPrimAtPath(path) if Sdf.Path(path).IsPrimPath() else None
    # A prim that is switched off needs no filter and no motor, but it is no scene or material.
    if not target or (row.target_type and state_of(target) != "enabled"):
        return _odd(name, row, "missing target", row.read_by, path)
    if row.target_type in ("", target.GetTypeName()):
        return None
    # PhysX takes a prim of any type for a material, if it has the API.
    suits_physx = row.target_type == "Material" and "PhysicsMaterialAPI" in applied_schemas(target)
    harms = [NEWTON] if suits_physx else row.read_by
    return _odd(name, row, "wrong target", harms, path, type_name=target.GetTypeName())


def _wrong_type(prim: Usd.Prim, name: str, row: Attribute, value: Any) -> str:
    """Return the authored type if it is a wrong one. Only its specs know it."""
    is_number, wants_number = (isinstance(each, int | float) for each in (value, row.default))
    if is_number and wants_number and row.schema not in _STANDARD:
        return ""  # both engines convert a vendor's numbers
    specs = prim.GetAttribute(name).GetPropertyStack()
    types = [s.typeName for s in specs if isinstance(s, Sdf.AttributeSpec) and s.HasInfo("default")]
    if not types or types[0].type == value_type(row.type_name):
        return ""
    is_array_of_numbers = types[0] in (Sdf.ValueTypeNames.FloatArray, Sdf.ValueTypeNames.IntArray)
    return "" if is_array_of_numbers and row.type_name == "double[]" else str(types[0])


def _is_plain(value: Any) -> bool:
    return isinstance(value, int | float | str | tuple)


def _odd(
    name: str, row: Attribute, fault: Fault, harms: Sequence[Engine], value: Any = None, **more: Any
) -> OddValue:
    return OddValue(name, row.schema, fault, harms, value, **more)

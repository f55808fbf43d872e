"""Applying an edit to a layer in memory."""

from __future__ import annotations

from pxr import Gf, Sdf

from ...model.edits import Assignment, Edit

_UNIFORM = ("physics:approximation", "physics:axis", "physics:excludeFromArticulation")
_LISTS = ("addedItems", "prependedItems", "appendedItems")


class CannotEdit(Exception):
    """The argument says why."""


def apply_edit(layer: Sdf.Layer, edit: Edit) -> None:
    if edit.new_name:
        parent = Sdf.CreatePrimInLayer(layer, edit.at.spec)  # the layer may have no `over` yet
        if edit.new_name in parent.nameChildren:
            raise CannotEdit(f"{edit.at.file} already has a prim {edit.new_name} there")
        spec = Sdf.PrimSpec(parent, edit.new_name, Sdf.SpecifierDef, edit.new_type)
    elif not (spec := layer.GetPrimAtPath(edit.at.spec)):
        raise CannotEdit(f"{edit.at.file} has no prim <{edit.at.spec}>")
    if edit.add_apis:
        _add_apis(spec, edit.add_apis)
    if edit.remove_api:
        _remove_api(spec, edit.remove_api)
    for assignment in edit.assignments:
        if assignment.type_name == "rel":
            _set_target(spec, assignment)
        else:
            _set_value(spec, assignment)


def _add_apis(spec: Sdf.PrimSpec, apis: tuple[str, ...]) -> None:
    schemas = spec.GetInfo("apiSchemas")
    new = [api for api in apis if api not in schemas.GetAddedOrExplicitItems()]
    if schemas.isExplicit:
        schemas.explicitItems = [*schemas.explicitItems, *new]
    else:
        schemas.prependedItems = [*schemas.prependedItems, *new]
        schemas.deletedItems = [api for api in schemas.deletedItems if api not in apis]
    spec.SetInfo("apiSchemas", schemas)


def _remove_api(spec: Sdf.PrimSpec, api: str) -> None:
    schemas = spec.GetInfo("apiSchemas")
    for name in ("explicitItems",) if schemas.isExplicit else _LISTS:
        setattr(schemas, name, [other for other in getattr(schemas, name) if other != api])
    if schemas == Sdf.TokenListOp():
        spec.ClearInfo("apiSchemas")
    else:
        spec.SetInfo("apiSchemas", schemas)


def _set_target(spec: Sdf.PrimSpec, assignment: Assignment) -> None:
    relationship = spec.relationships.get(assignment.name)
    if not relationship:
        relationship = Sdf.RelationshipSpec(spec, assignment.name, custom=False)
    relationship.targetPathList.ClearEditsAndMakeExplicit()
    relationship.targetPathList.explicitItems = [Sdf.Path(assignment.value)]


def _set_value(spec: Sdf.PrimSpec, assignment: Assignment) -> None:
    name, type_name, value = assignment
    value_type = Sdf.ValueTypeNames.Find(type_name)
    attribute = spec.attributes.get(name)
    if not attribute:
        variability = Sdf.VariabilityUniform if name in _UNIFORM else Sdf.VariabilityVarying
        attribute = Sdf.AttributeSpec(spec, name, value_type, variability)
    elif attribute.HasInfo("timeSamples"):
        raise CannotEdit(f"{name} has time samples too, which would stay as they are")
    elif attribute.typeName.type != value_type.type:
        attribute.ClearDefaultValue()
        attribute.SetInfo("typeName", type_name)
    if isinstance(value, tuple):
        value = Gf.Quatf(*value) if type_name == "quatf" else Gf.Vec3f(*value)
    attribute.default = value

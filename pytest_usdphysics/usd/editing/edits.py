"""Applying an edit to a layer in memory."""

from __future__ import annotations

from pxr import Sdf

from ...model.edits import Assignment, CannotFix, Edit

_UNIFORM = ("physics:approximation", "physics:axis", "physics:excludeFromArticulation")
_LISTS = ("addedItems", "prependedItems", "appendedItems")


def apply_edit(layer: Sdf.Layer, edit: Edit) -> None:
    spec = Sdf.CreatePrimInLayer(layer, edit.at.spec)  # the layer may have no `over` yet
    if edit.new_name:
        if edit.new_name in spec.nameChildren:
            raise CannotFix(f"{edit.at.file} already has a prim {edit.new_name} there")
        spec = Sdf.PrimSpec(spec, edit.new_name, Sdf.SpecifierDef, edit.new_type)
    if edit.add_apis or edit.remove_apis:
        _change_schemas(spec, edit)
    for name in edit.removals:
        if name in spec.properties:
            spec.RemoveProperty(spec.properties[name])
    for assignment in edit.assignments:
        if assignment.type_name == "rel":
            _set_targets(spec, assignment)
        else:
            _set_value(spec, assignment)


def _change_schemas(spec: Sdf.PrimSpec, edit: Edit) -> None:
    schemas = spec.GetInfo("apiSchemas")
    for name in ("explicitItems",) if schemas.isExplicit else _LISTS:
        setattr(schemas, name, [a for a in getattr(schemas, name) if a not in edit.remove_apis])
    new = [api for api in edit.add_apis if api not in schemas.GetAddedOrExplicitItems()]
    if schemas.isExplicit:
        schemas.explicitItems = [*schemas.explicitItems, *new]
    else:
        schemas.prependedItems = [*schemas.prependedItems, *new]
        deleted = [*schemas.deletedItems, *(edit.remove_apis if edit.is_override else ())]
        schemas.deletedItems = [a for a in dict.fromkeys(deleted) if a not in edit.add_apis]
    if schemas == Sdf.TokenListOp():
        spec.ClearInfo("apiSchemas")
    else:
        spec.SetInfo("apiSchemas", schemas)


def _set_targets(spec: Sdf.PrimSpec, assignment: Assignment) -> None:
    relationship = spec.relationships.get(assignment.name)
    if not relationship:
        relationship = Sdf.RelationshipSpec(spec, assignment.name, custom=False)
    relationship.targetPathList.ClearEditsAndMakeExplicit()
    relationship.targetPathList.explicitItems = list(map(Sdf.Path, assignment.targets))


def _set_value(spec: Sdf.PrimSpec, assignment: Assignment) -> None:
    name, type_name, value, is_uniform = assignment
    value_type = Sdf.ValueTypeNames.Find(type_name)
    attribute = spec.attributes.get(name)
    if not attribute:
        is_uniform = is_uniform or name in _UNIFORM
        variability = Sdf.VariabilityUniform if is_uniform else Sdf.VariabilityVarying
        attribute = Sdf.AttributeSpec(spec, name, value_type, variability)
    elif attribute.typeName.type != value_type.type:
        attribute.ClearDefaultValue()
        attribute.SetInfo("typeName", type_name)
    if value is None:
        value = Sdf.ValueBlock()
    elif value_type.isArray:
        value = value_type.type.pythonClass(value)
    elif isinstance(value, tuple):
        value = value_type.type.pythonClass(*value)
    attribute.default = value

"""`convex-hull` and `move-collider`."""

from __future__ import annotations

from collections.abc import Sequence

from ...model.edits import Assignment, CannotFix, Change, Fix
from ...model.facts import BODY_API, COLLISION_API, MASS_API, MESH_COLLISION_API
from ...model.included_schemas import with_included
from ...model.paths import ancestors
from ...model.vendors import attributes_named
from ...usd.editing.live_stage import LiveStage

_APPROXIMATION = Assignment("physics:approximation", "token", "convexHull", is_uniform=True)
_ONLY_FOR_MESHES = ("Mesh", "Convex", "SDF", "SphereFill")  # in the name of a schema


def use_convex_hull(fix: Fix, stage: LiveStage) -> list[Change]:
    """The mesh collides as its convex hull."""
    (mesh,) = fix.prims
    apis = () if stage.has_api(mesh, MESH_COLLISION_API) else (MESH_COLLISION_API,)
    return [Change(mesh, (_APPROXIMATION,), add_apis=apis, beside=(mesh, COLLISION_API))]


def move_collider(fix: Fix, stage: LiveStage) -> list[Change]:
    """The shapes below a prim are colliders in its place, with its schemas and values."""
    (group,) = fix.prims
    shapes = [shape for shape in stage.shapes_below(group) if _is_left_to(stage, shape, group)]
    if not stage.shapes_below(group):
        raise CannotFix(f"there is no shape below <{group}>")
    schemas = [schema for schema in stage.schemas(group) if "Collision" in schema]
    if len(shapes) > 1 and any("Merge" in schema for schema in schemas):
        raise CannotFix(f"<{group}> merges its meshes into one shape, which they can't do singly")
    if not stage.has_api(group, BODY_API):  # on a body, these are the body's
        _refuse_to_share_mass(stage, group, shapes)
        schemas += [s for s in stage.schemas(group) if s.endswith(("MassAPI", "FilteredPairsAPI"))]
    values = _values_of(stage, group, schemas)
    changes = [Change(group, removals=tuple(v.name for v in values), remove_apis=tuple(schemas))]
    for shape in shapes:
        fitting = [schema for schema in schemas if "Merge" not in schema]
        if stage.type_of(shape) != "Mesh":
            fitting = [s for s in fitting if not any(word in s for word in _ONLY_FOR_MESHES)]
        if COLLISION_API not in with_included(fitting):
            fitting.insert(0, COLLISION_API)
        new = tuple(schema for schema in fitting if schema not in stage.schemas(shape))
        values = _values_of(stage, group, fitting)
        for value in values:
            if stage.value(shape, value.name, value.value) != value.value:
                raise CannotFix(f"<{shape}> has a {value.name} of its own, unlike <{group}>")
        changes.append(Change(shape, values, add_apis=new, beside=(group, schemas[0])))
    return changes


def _is_left_to(stage: LiveStage, shape: str, group: str) -> bool:
    """Tell whether no collider is nearer to a shape than the group. It may be one itself."""
    return next(p for p in (shape, *ancestors(shape)) if stage.has_api(p, COLLISION_API)) == group


def _refuse_to_share_mass(stage: LiveStage, group: str, shapes: Sequence[str]) -> None:
    """A density suits any shapes, and a mass one shape. The rest is tied to the group's frame."""
    if not stage.has_api(group, MASS_API):
        return
    movable = ["physics:density", *["physics:mass"] * (len(shapes) == 1)] if shapes else []
    for value in _values_of(stage, group, [MASS_API]):
        if value.name not in movable and value.value not in (0, (0, 0, 0), (0, 0, 0, 0)):
            raise CannotFix(f"the {value.name} of <{group}> can't be given to the shapes below it")


def _values_of(stage: LiveStage, prim: str, schemas: Sequence[str]) -> tuple[Assignment, ...]:
    """Return those of a prim's values that belong to one of the schemas."""
    wanted = set(with_included(schemas))
    return tuple(
        value
        for value in stage.authored(prim, "physics:", "physx", "newton:", "mjc:")
        if any(row.schema in wanted for row in attributes_named(value.name))
    )

"""Colliders: those of each body, the static ones, and the bodies that have none."""

from __future__ import annotations

import functools

from pxr import Gf, Usd, UsdGeom, UsdPhysics

from ...model.facts import COLLISION_API, MESH_COLLISION_API, Stage
from ...model.optional_facts import Box, Collider, Mass
from ...model.paths import ancestors
from ..walking import walk
from .masses import dense_material, mass_of
from .ownership import Ownership
from .prims import is_collider, is_hidden
from .transforms import axes_of, numbers
from .values import applied_schemas
from .view import StageView

_ZERO_SCALE = 1e-12
_DIMENSIONS = ("size", "radius", "height")


def read_colliders(view: StageView, stage: Stage) -> dict[str, list[Collider]]:
    paths = Ownership(view, stage).colliders_by_body()
    return {
        body.path: [_collider(view, path, body.path) for path in paths.get(body.path, ())]
        for body in stage.bodies
    }


def read_static_colliders(view: StageView, stage: Stage) -> list[str]:
    colliders = Ownership(view, stage).colliders() if stage.bodies else ()
    return sorted(path for path, body in colliders if not body)


def read_static_shapes(view: StageView, stage: Stage) -> list[Collider]:
    """Of the instances of a prototype, read one for each way of scaling it that can do harm."""
    paths, seen = [], set()
    for path, body in Ownership(view, stage).colliders():
        if body:
            continue
        prim = view.prim(path)
        if not prim.IsInstance():
            paths.append(path)
            continue
        volume = view.transforms.matrix(prim).GetDeterminant3()
        kind = prim.GetPrototype(), volume > 0, volume < 0
        inside = [prim] if kind in seen else walk(prim)
        paths += (str(each.GetPath()) for each in inside if is_collider(each))
        seen.add(kind)

    @functools.cache
    def is_soft(path: str) -> bool:
        """Cloth, cables and particles have colliders too, with other needs than a rigid body's."""
        schemas = " ".join(applied_schemas(view.prim(path)))
        return "Deformable" in schemas or "Particle" in schemas

    rigid = (p for p in sorted(set(paths)) if not any(map(is_soft, (p, *ancestors(p)))))
    return [_collider(view, path, "") for path in rigid]


def read_ghost_bodies(view: StageView, stage: Stage) -> list[str]:
    ownership = Ownership(view, stage)
    solid = {body for _, body in ownership.colliders()}

    def shows_geometry(body: str) -> bool:
        def is_hidden_or_anothers(prim: Usd.Prim) -> bool:
            return is_hidden(prim) or ownership.body_of(str(prim.GetPath())) != body

        prims = walk(view.prim(body), is_hidden_or_anothers)
        return any(prim.IsA(UsdGeom.Gprim) for prim in prims)

    bare = (body.path for body in stage.bodies if body.enabled and body.path not in solid)
    return list(filter(shows_geometry, bare))


def _collider(view: StageView, path: str, body: str) -> Collider:
    values = view.values(path, COLLISION_API)
    prim, mass = values.prim, Mass() if path == body else mass_of(values)
    shape, matrix = view.shapes.of(prim), view.transforms.matrix(prim)
    into_body = matrix * view.transforms.placement(body).without_scale().GetInverse()
    masses = (mass, mass_of(view.values(body))) if body else ()
    needs_material = body and not any(m.is_applied and (m.mass or m.density) for m in masses)
    is_gprim = prim.IsA(UsdGeom.Gprim)
    for name in _DIMENSIONS:  # reading a value notes it, if it is of the wrong type
        if name in values.names and is_gprim:
            default = prim.GetPrimDefinition().GetAttributeFallbackValue(name)
            if default is not None:
                values.get(name, "double", default)
    return Collider(
        path=path,
        type_name=prim.GetTypeName(),
        source=values.source,
        enabled=values.get("physics:collisionEnabled", "bool", True),
        is_gprim=is_gprim,
        box=_box(shape.bounds, into_body),
        world_box=_box(shape.bounds, matrix),
        bare_shapes=[] if is_gprim else _bare_shapes(prim),
        has_zero_scale=not all(axis.GetLength() > _ZERO_SCALE for axis in axes_of(matrix)),
        is_mirrored=matrix.GetDeterminant3() < 0,
        is_flat=shape.is_flat,
        mass=mass,
        centre_of_mass=numbers(into_body.Transform(Gf.Vec3d(*mass.centre))) if mass.centre else (),
        material=dense_material(view, prim) if needs_material else None,
        approximation=values.get("physics:approximation", "token", ""),
        has_mesh_api=MESH_COLLISION_API in values.schemas,
        has_sdf_api="PhysxSDFMeshCollisionAPI" in values.schemas,
        points=shape.mesh.points,
        has_only_samples=shape.mesh.has_only_samples,
        stray_index=shape.mesh.stray_index,
    )


def _box(bounds: Gf.Range3d | None, matrix: Gf.Matrix4d) -> Box | None:
    if bounds is None:
        return None
    aligned = Gf.BBox3d(bounds, matrix).ComputeAlignedRange()
    return Box(numbers(aligned.min), numbers(aligned.max))


def _bare_shapes(group: Usd.Prim) -> list[str]:
    prims = walk(group, lambda prim: prim != group and prim.HasAPI(UsdPhysics.RigidBodyAPI))
    return [str(p.GetPath()) for p in prims if p.IsA(UsdGeom.Gprim) and not is_collider(p)]

"""Colliders: those of each body, the static ones, and the bodies that have none."""

from __future__ import annotations

import functools
from collections.abc import Iterator

from pxr import Gf, Usd, UsdGeom, UsdPhysics, UsdShade

from ...model.facts import COLLISION_API, MESH_COLLISION_API, Stage
from ...model.optional_facts import Box, Collider, Mass, Material
from ...model.paths import ancestors, paths_below
from ..walking import walk
from .masses import mass_of
from .prims import is_collider
from .search import TooMany
from .transforms import axes_of, numbers
from .values import applied_schemas
from .view import StageView

_ZERO_SCALE = 1e-12
_DIMENSIONS = ("size", "radius", "height")


class _Ownership:
    """A collider belongs to the nearest enabled body at or above it."""

    def __init__(self, view: StageView, stage: Stage) -> None:
        self._view = view
        self._sorted_bodies = [body.path for body in stage.bodies if body.enabled]
        self._bodies = set(self._sorted_bodies)

    def body_of(self, path: str) -> str:
        return next((each for each in (path, *ancestors(path)) if each in self._bodies), "")

    def colliders(self) -> Iterator[tuple[str, str]]:
        """Yield each collider with its body. An instance without bodies stands for all in it."""
        search, limit = self._view.collider_search, self._view.limit
        prims = list(filter(is_collider, search.candidates))
        with_bodies, without_bodies = [], []
        for instance in search.instances:
            path = str(instance.GetPath())
            if self.body_of(path) or paths_below(self._sorted_bodies, path):
                with_bodies.append(instance)
            else:
                without_bodies.append(path)
        yield from ((path, "") for path in sorted(without_bodies))
        if (total := sum(map(search.weight_in, with_bodies))) > limit:
            raise TooMany(total, "colliders in instances")
        prims += (prim for instance in with_bodies for prim in search.prims_in(instance))
        for path in sorted(str(prim.GetPath()) for prim in prims):
            yield path, self.body_of(path)


def read_colliders(view: StageView, stage: Stage) -> dict[str, list[Collider]]:
    colliders: dict[str, list[Collider]] = {body.path: [] for body in stage.bodies}
    for path, body in _Ownership(view, stage).colliders() if colliders else ():
        if body:
            colliders[body].append(_collider(view, path, body))
    return colliders


def read_static_colliders(view: StageView, stage: Stage) -> list[str]:
    colliders = _Ownership(view, stage).colliders() if stage.bodies else ()
    return sorted(path for path, body in colliders if not body)


def read_static_shapes(view: StageView, stage: Stage) -> list[Collider]:
    """Of the instances of a prototype, read one for each way of scaling it that can do harm."""
    paths, seen = [], set()
    for path, body in _Ownership(view, stage).colliders():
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
    ownership = _Ownership(view, stage)
    solid = {body for _, body in ownership.colliders()}

    def shows_geometry(body: str) -> bool:
        def is_hidden_or_anothers(prim: Usd.Prim) -> bool:
            imageable = UsdGeom.Imageable(prim)
            is_hidden = imageable and (
                imageable.GetVisibilityAttr().Get() == "invisible"
                or imageable.GetPurposeAttr().Get() == "guide"
            )
            return bool(is_hidden) or ownership.body_of(str(prim.GetPath())) != body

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
        material=_dense_material(view, prim) if needs_material else None,
        approximation=values.get("physics:approximation", "token", ""),
        has_mesh_api=MESH_COLLISION_API in values.schemas,
        has_sdf_api="PhysxSDFMeshCollisionAPI" in values.schemas,
        points=shape.points,
        has_only_samples=shape.has_only_samples,
        stray_index=shape.stray_index,
    )


def _box(bounds: Gf.Range3d | None, matrix: Gf.Matrix4d) -> Box | None:
    if bounds is None:
        return None
    aligned = Gf.BBox3d(bounds, matrix).ComputeAlignedRange()
    return Box(numbers(aligned.min), numbers(aligned.max))


def _bare_shapes(group: Usd.Prim) -> list[str]:
    prims = walk(group, lambda prim: prim != group and prim.HasAPI(UsdPhysics.RigidBodyAPI))
    return [str(p.GetPath()) for p in prims if p.IsA(UsdGeom.Gprim) and not is_collider(p)]


def _dense_material(view: StageView, collider: Usd.Prim) -> Material | None:
    material, _ = UsdShade.MaterialBindingAPI(collider).ComputeBoundMaterial("physics")
    if not (material and "PhysicsMaterialAPI" in applied_schemas(material.GetPrim())):
        return None
    path = str(material.GetPath())
    values = view.values(path, "PhysicsMaterialAPI")
    density = values.get("physics:density", "float", 0.0)
    return Material(path=path, density=density, source=values.source) if density else None

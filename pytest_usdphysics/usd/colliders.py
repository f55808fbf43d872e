"""A mechanism's shapes: each body's colliders and what is drawn of it, and static colliders."""

import dataclasses
import functools
import itertools
from collections.abc import Iterator

from pxr import Gf, Tf, Usd, UsdGeom, UsdShade

from ..model.geometry import Box, Vector, box_around
from ..model.mechanism import Mechanism
from ..model.parts import (
    BODY_API,
    COLLISION_API,
    MASS_API,
    MESH_COLLISION_API,
    WORLD,
    Body,
    Collider,
    Drawn,
    Mass,
    Material,
)
from ..model.paths import Prim, ancestors, nearest
from .shapes import Shape, parts_of
from .transforms import axes_of, numbers
from .values import applied_schemas
from .view import StageView, is_collider
from .walking import TooMany, walk

_ZERO_SCALE = 1e-12
_DIMENSIONS = ("size", "radius", "height")


def with_shapes(view: StageView, mechanism: Mechanism) -> Mechanism:
    owned = _colliders_by_body(view, mechanism)
    bodies = {}
    for path, body in mechanism.bodies.items():
        colliders = [_collider(view, mechanism, each, body) for each in owned.get(path, ())]
        parts = list(parts_of(mechanism, view.prim(path))) if body.enabled else []
        bodies[path] = body._replace(
            colliders=colliders,
            drawn=list(_drawn(view, body, parts, colliders)),
            ignored_masses=[] if body.mass.mass else list(_ignored_masses(view, parts[1:])),
        )
    static = owned.get(WORLD, [])
    return dataclasses.replace(
        mechanism,
        bodies=bodies,
        static_colliders=[
            _collider(view, mechanism, p, None) for p in _distinct_shapes(view, static)
        ],
        static_prims=static if bodies else (),
    )


def _colliders_by_body(view: StageView, mechanism: Mechanism) -> dict[str, list[str]]:
    """A collider belongs to the nearest enabled body at or above it, or else to WORLD.

    An instance that has no body in or above it stands for all the colliders in it.
    """
    search = view.collider_search
    bodies = {path for path, body in mechanism.bodies.items() if body.enabled}
    prims = list(filter(is_collider, search.candidates))
    with_bodies: list[Usd.Prim] = []
    for instance in search.instances:
        path = str(instance.GetPath())
        has_bodies = nearest(path, bodies) or mechanism.enabled_below(path)
        (with_bodies if has_bodies else prims).append(instance)
    if (total := sum(map(search.weight_in, with_bodies))) > view.limit:
        raise TooMany(total, "colliders in instances")
    prims += (prim for instance in with_bodies for prim in search.prims_in(instance))
    colliders: dict[str, list[str]] = {}
    for path in sorted({prim.GetPath().pathString for prim in prims}):
        colliders.setdefault(nearest(path, bodies), []).append(path)
    return colliders


def _distinct_shapes(view: StageView, static: list[str]) -> list[str]:
    """Of the instances of a prototype, take one for each way of scaling it that can do harm."""
    paths, seen = set(), set()
    for path in static:
        prim = view.prim(path)
        if not prim.IsInstance():
            paths.add(path)
            continue
        volume = view.transforms.matrix(prim).GetDeterminant3()
        kind = prim.GetPrototype(), volume > 0, volume < 0
        inside = [prim] if kind in seen else walk(prim)
        paths.update(str(each.GetPath()) for each in inside if is_collider(each))
        seen.add(kind)

    @functools.cache
    def is_soft(path: str) -> bool:
        """Cloth, cables and particles have colliders too, with other needs than a rigid body's."""
        schemas = " ".join(applied_schemas(view.prim(path)))
        return "Deformable" in schemas or "Particle" in schemas

    return [path for path in sorted(paths) if not any(map(is_soft, (path, *ancestors(path))))]


def _collider(view: StageView, mechanism: Mechanism, path: str, body: Body | None) -> Collider:
    values, owner = view.values(path, COLLISION_API), body.path if body else WORLD
    prim, is_gprim = values.prim, values.prim.IsA(UsdGeom.Gprim)
    below = [] if is_gprim else _shapes_below(view, mechanism, prim, is_static=not body)
    matrix, into_body = view.transforms.matrix(prim), view.into_body(prim, owner)
    shape = view.shapes.of(prim) if is_gprim or not body else Shape()

    def box_in(frame: Gf.Matrix4d) -> Box | None:
        """A static group may hold a whole building, so USD's rough box has to do for it."""
        if is_gprim or not body:
            return view.shapes.box(prim, shape, frame)
        from_world = matrix.GetInverse() * frame
        return box_around(
            view.shapes.box(each, view.shapes.of(each), view.transforms.matrix(each) * from_world)
            for each in below
        )

    box, own_box = box_in(into_body), box_in(Gf.Matrix4d(1)) if body else None
    mass = Mass() if path == owner else view.placed_mass(values, owner)
    needs_material = body and not any(
        each.is_applied and (each.mass or each.density) for each in (mass, body.mass)
    )
    for name in _DIMENSIONS:  # reading a value notes it, if it is of the wrong type
        if name in values.names and is_gprim:
            default = prim.GetPrimDefinition().GetAttributeFallbackValue(name)
            if default is not None:
                values.get(name, "double", default)
    lost_mesh_api = values.lost(MESH_COLLISION_API)
    return Collider(
        path=path,
        type_name=prim.GetTypeName(),
        source=values.source,
        enabled=values.read("physics:collisionEnabled"),
        box=box,
        world_box=box_in(view.into_body(prim, WORLD)) if body else box,
        edges=_edges(own_box, into_body) if own_box else (),
        is_gprim=is_gprim,
        bare_shapes=[str(each.GetPath()) for each in below if _is_bare(each, prim)],
        has_zero_scale=not all(axis.GetLength() > _ZERO_SCALE for axis in axes_of(matrix)),
        is_mirrored=matrix.GetDeterminant3() < 0,
        is_flat=shape.is_flat,
        mass=mass,
        material=dense_material(view, prim) if needs_material else None,
        approximation="" if lost_mesh_api else values.read("physics:approximation", ""),
        has_mesh_api=MESH_COLLISION_API in values.schemas,
        is_meant_hollow=any("SDF" in s or "ConvexDecomposition" in s for s in values.schemas),
        mesh=shape.mesh,
    )


def _edges(box: Box, matrix: Gf.Matrix4d) -> list[Vector]:
    edges = (axis * side for axis, side in zip(axes_of(matrix), box.size, strict=True))
    return [numbers(matrix.Transform(Gf.Vec3d(*box.low))), *map(numbers, edges)]


def _shapes_below(
    view: StageView, mechanism: Mechanism, group: Usd.Prim, *, is_static: bool
) -> list[Usd.Prim]:
    """A body weighs the shapes of every instance. For a static group, one of each kind will do."""
    if is_static:
        return [prim for prim in parts_of(mechanism, group) if prim.IsA(UsdGeom.Gprim)]
    prototypes = {prototype.GetPath() for prototype in view.stage.GetPrototypes()}
    prims = parts_of(mechanism, group, repeat=prototypes)
    first = list(itertools.islice(prims, view.limit))
    if next(prims, None):
        raise TooMany(view.limit + 1, f"or more prims in the collider <{group.GetPath()}>")
    return [prim for prim in first if prim.IsA(UsdGeom.Gprim)]


def _is_bare(shape: Usd.Prim, group: Usd.Prim) -> bool:
    """Tell whether the group is a shape's nearest collider. PhysX then builds the shape for it."""
    while shape != group and not is_collider(shape):
        shape = shape.GetParent()
    return bool(shape == group)


def dense_material(view: StageView, collider: Usd.Prim) -> Material | None:
    """Return a collider's physics material, if that gives a density."""
    try:
        material, _ = UsdShade.MaterialBindingAPI(collider).ComputeBoundMaterial("physics")
    except Tf.ErrorException:  # a binding is authored as an attribute
        return None
    if not (material and "PhysicsMaterialAPI" in applied_schemas(material.GetPrim())):
        return None
    values = view.values(str(material.GetPath()), "PhysicsMaterialAPI")
    density = values.in_si("physics:density")
    return Material(values.path, density, values.source) if density else None


def _drawn(
    view: StageView, body: Body, parts: list[Usd.Prim], colliders: list[Collider]
) -> Iterator[Drawn]:
    """`parts` come parents first. They enter only the first instance of each prototype."""
    entered: set[Usd.Prim] = set()
    measured = {collider.path: collider.box for collider in colliders if collider.is_gprim}
    for prim in parts:
        is_repeated = prim.IsInstance() and prim.GetPrototype() in entered
        if prim.IsInstance():
            entered.add(prim.GetPrototype())
        if not (is_repeated or prim.IsA(UsdGeom.Gprim)) or not _is_shown(prim):
            continue
        if not (box := measured.get(path := prim.GetPath().pathString)):
            box = view.shapes.box(prim, view.shapes.drawn(prim), view.into_body(prim, body.path))
        if box:
            yield Drawn(path, box)


def _is_shown(prim: Usd.Prim) -> bool:
    image = UsdGeom.Imageable(prim)
    is_rendered = image.ComputePurpose() in ("default", "render")
    return is_rendered and image.ComputeVisibility() != "invisible"


def _ignored_masses(view: StageView, parts: list[Usd.Prim]) -> Iterator[Prim]:
    """Engines pass over a mass on a part that is no collider."""
    for prim in parts:
        schemas = applied_schemas(prim)
        if MASS_API in schemas and COLLISION_API not in schemas and BODY_API not in schemas:
            values = view.values(str(prim.GetPath()), MASS_API)
            if (mass := values.mass()).mass or mass.density:
                yield Prim(values.path, values.source)

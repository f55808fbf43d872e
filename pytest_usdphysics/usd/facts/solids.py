"""The shapes from which an engine computes the mass properties that a body leaves out."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from pxr import Gf, Usd, UsdGeom

from ...model.facts import COLLISION_API
from ...model.optional_facts import Mass
from ...model.robot_facts import Solid
from ..walking import walk
from .masses import dense_material, mass_of
from .meshes import START, mesh_arrays, triangles_of
from .prims import is_collider
from .view import StageView

_ROUND = {"Capsule": "capsule", "Cylinder": "cylinder", "Cone": "cone"}


def read_solids(view: StageView, body: str, colliders: Sequence[str]) -> Iterator[Solid]:
    into_body = view.transforms.placement(body).without_scale().GetInverse()
    for path in colliders:
        values = view.values(path, COLLISION_API)
        mass = Mass() if path == body else mass_of(values)
        material = dense_material(view, values.prim)
        density = material.density if material else 0.0
        for prim in _shapes_of(values.prim):
            if found := _shape(prim):
                shape, size, upright = found
                matrix = upright * view.transforms.matrix(prim) * into_body
                entries = [matrix[row, column] for row in range(4) for column in range(4)]
                yield Solid(path, shape, size, entries, mass, density)


def _shapes_of(collider: Usd.Prim) -> Iterator[Usd.Prim]:
    """PhysX makes a collider of each shape below a collider that is no shape itself."""
    if collider.IsA(UsdGeom.Gprim):
        return iter([collider])
    return walk(collider, lambda prim: prim != collider and is_collider(prim))


def _shape(prim: Usd.Prim) -> tuple[str, list[float], Gf.Matrix4d] | None:
    """Return the shape, its size, and the turn that takes Z to its axis."""

    def value(name: str) -> float:
        number = prim.GetAttribute(name).Get(START)
        return float(number) if isinstance(number, int | float) else 0.0

    kind, upright = prim.GetTypeName(), Gf.Matrix4d(1)
    if kind == "Sphere":
        return "sphere", [value("radius")] * 3, upright
    if kind == "Cube":
        return "box", [value("size") / 2] * 3, upright
    if shape := _ROUND.get(kind.removesuffix("_1")):
        radius = value("radiusTop" if kind.endswith("_1") else "radius")
        axis = Gf.Vec3d.Axis({"X": 0, "Y": 1}.get(prim.GetAttribute("axis").Get(), 2))
        upright.SetRotate(Gf.Rotation(Gf.Vec3d.ZAxis(), axis))
        return shape, [radius, radius, value("height") / 2], upright
    if kind == "Mesh" and (moments := _mesh_moments(prim)):
        return "mesh", moments, upright
    return None


def _mesh_moments(mesh: Usd.Prim) -> list[float]:
    """Add up the tetrahedra between each triangle and the mesh's middle."""
    import numpy as np

    points, indices, counts = (np.array(each.Get(START) or ()) for each in mesh_arrays(mesh))
    triangles = triangles_of(indices, counts, len(points)) if points.ndim == 2 else None
    if triangles is None or not len(triangles):
        return []
    points = np.column_stack([points.astype(float), np.ones(len(points))])
    corners = points[triangles.T]
    tetrahedra = np.stack([*corners, np.broadcast_to(points.mean(0), corners[0].shape)], axis=1)
    volumes, sums = np.linalg.det(tetrahedra) / 6, tetrahedra.sum(1)
    moments = np.einsum("t,tci,tcj->ij", volumes, tetrahedra, tetrahedra, optimize=True)
    moments += (sums.T * volumes) @ sums
    entries: list[float] = (moments / 20 * np.sign(volumes.sum())).ravel().tolist()
    return entries

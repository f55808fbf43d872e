"""The shapes from which an engine computes the mass properties that a body leaves out."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from pxr import Gf, Usd, UsdGeom, UsdShade

from ...model.facts import COLLISION_API
from ...model.optional_facts import Mass
from ...model.robot_facts import Solid
from ..walking import walk
from .masses import mass_of
from .prims import is_collider
from .view import StageView

_START = Usd.TimeCode.EarliestTime()  # exporters often write a mesh as one time sample
_ROUND = {"Capsule": "capsule", "Cylinder": "cylinder", "Cone": "cone"}


def read_solids(view: StageView, body: str, colliders: Sequence[str]) -> Iterator[Solid]:
    into_body = view.transforms.placement(body).without_scale().GetInverse()
    for path in colliders:
        values = view.values(path, COLLISION_API)
        mass = Mass() if path == body else mass_of(values)
        density = _material_density(view, values.prim)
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
        number = prim.GetAttribute(name).Get(_START)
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
    if kind == "Mesh" and (moments := _mesh_moments(UsdGeom.Mesh(prim))):
        return "mesh", moments, upright
    return None


def _mesh_moments(mesh: UsdGeom.Mesh) -> list[float]:
    """Add up the tetrahedra between each triangle and the mesh's middle."""
    import numpy as np

    arrays = mesh.GetPointsAttr(), mesh.GetFaceVertexIndicesAttr(), mesh.GetFaceVertexCountsAttr()
    points, indices, counts = (np.array(each.Get(_START) or ()) for each in arrays)
    if points.ndim != 2 or not len(indices) or not len(counts) or counts.min() < 0:
        return []
    if counts.sum() != len(indices) or not 0 <= indices.min() <= indices.max() < len(points):
        return []
    first = np.repeat(np.cumsum(counts) - counts, counts)  # for each corner, its face's first
    third = np.flatnonzero(np.arange(len(indices)) - first >= 2)
    points = np.column_stack([points.astype(float), np.ones(len(points))])
    corners = [points[indices[each]] for each in (first[third], third - 1, third)]
    tetrahedra = np.stack([*corners, np.broadcast_to(points.mean(0), corners[0].shape)], axis=1)
    volumes, sums = np.linalg.det(tetrahedra) / 6, tetrahedra.sum(1)
    moments = np.einsum("t,tci,tcj->ij", volumes, tetrahedra, tetrahedra, optimize=True)
    moments += (sums.T * volumes) @ sums
    entries: list[float] = (moments / 20 * np.sign(volumes.sum())).ravel().tolist()
    return entries


def _material_density(view: StageView, collider: Usd.Prim) -> float:
    material, _ = UsdShade.MaterialBindingAPI(collider).ComputeBoundMaterial("physics")
    if not material:
        return 0.0
    values = view.values(str(material.GetPath()), "PhysicsMaterialAPI")
    is_physical = "PhysicsMaterialAPI" in values.schemas
    return values.get("physics:density", "float", 0.0) if is_physical else 0.0

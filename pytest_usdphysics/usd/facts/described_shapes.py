"""The geometry of a prim, as a description gives it."""

from __future__ import annotations

from typing import Any

from pxr import Usd, UsdGeom, Vt

from ...model.description import DescribedPrim
from ..targets import targets_of
from .meshes import START, mesh_arrays, where_authored
from .value_text import animation_texts, paths_text, value_text

# What gives a shape its form, for all of UsdGeom's types. A prim has only a few of these.
_DIMENSIONS = frozenset(
    (
        *("size", "radius", "radiusTop", "radiusBottom", "height", "width", "length", "axis"),
        *("holeIndices", "tetVertexIndices", "curveVertexCounts", "widths", "indices"),
        *("protoIndices", "positions", "orientations", "orientationsf", "scales"),
        *("velocities", "angularVelocities"),
    )
)


class ShapeDescriber:
    """Measures a mesh once, however many instances or references share it."""

    def __init__(self) -> None:
        self._meshes: dict[object, DescribedPrim] = {}
        self._dimensions: dict[str, list[str]] = {}

    def describe(self, prim: Usd.Prim) -> DescribedPrim:
        values = {}
        for name in self._dimensions_of(prim):
            attribute = prim.GetAttribute(name)
            value = attribute.Get()
            if value is not None and (text := value_text(value)) != "empty":
                values[f"shape:{name}"] = text
            values |= {f"shape:{name}{end}": text for end, text in animation_texts(attribute)}
        if prim.IsA(UsdGeom.PointInstancer):
            values["shape:prototypes"] = paths_text(targets_of(prim, "prototypes"))
            if inactive := prim.GetMetadata("inactiveIds"):
                values["shape:inactiveIds"] = value_text(inactive.GetAddedOrExplicitItems())
        if not prim.IsA(UsdGeom.PointBased):
            return DescribedPrim("shape", values)
        mesh = self._mesh(prim)
        return mesh._replace(values={**values, **mesh.values})

    def _dimensions_of(self, prim: Usd.Prim) -> list[str]:
        type_name = prim.GetTypeName()
        if type_name not in self._dimensions:
            definition = Usd.SchemaRegistry().FindConcretePrimDefinition(type_name)
            names = _DIMENSIONS.intersection(definition.GetPropertyNames() if definition else ())
            # A mesh's velocities only blur its picture.
            self._dimensions[type_name] = sorted(
                names - {"velocities"} if type_name == "Mesh" else names
            )
        return self._dimensions[type_name]

    def _mesh(self, prim: Usd.Prim) -> DescribedPrim:
        from .mesh_figures import mesh_figures  # it imports numpy, which most runs don't need

        points, indices, counts = arrays = mesh_arrays(prim)
        is_left_handed = UsdGeom.Gprim(prim).GetOrientationAttr().Get() == "leftHanded"
        key = is_left_handed, where_authored(arrays)
        if key not in self._meshes:
            mesh = mesh_figures(
                _array(points, Vt.Vec3fArray),
                _array(indices, Vt.IntArray),
                _array(counts, Vt.IntArray),
                is_left_handed,
            )
            if points.GetNumTimeSamples() > 1:
                samples = {f"mesh:points{end}": text for end, text in animation_texts(points)}
                mesh = mesh._replace(values={**mesh.values, **samples})
            self._meshes[key] = mesh
        return self._meshes[key]


def _array(attribute: Usd.Attribute, kind: type) -> Any:
    """An engine reads the default value, if there is one. One of another type is of no use."""
    value = attribute.Get() if attribute else None
    if attribute and value is None:
        value = attribute.Get(START)
    return value if isinstance(value, kind) and len(value) else []  # type: ignore[arg-type]

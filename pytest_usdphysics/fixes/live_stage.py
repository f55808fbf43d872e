"""An asset as it composes now, with the edits in memory: what a fix plans from and is held to."""

import functools
import math
from collections.abc import Iterable, Sequence
from typing import Any

from pxr import Sdf, Usd, UsdGeom

from ..files import relative
from ..model.edits import Assignment, CannotFix, Edit
from ..model.parts import BODY_API
from ..model.paths import Source, ancestors
from ..model.stage import Stage
from ..model.vendors import NAMESPACES, attributes_named, with_included
from ..usd.loading import variants
from ..usd.loading.opening import with_prototypes
from ..usd.values import listed_schemas, plain, value_type

_WITHOUT_SURFACE = (UsdGeom.Curves, UsdGeom.Points)  # no engine collides with these


class LiveStage:
    def __init__(self, stage: Usd.Stage, root: str) -> None:
        self._opened, self._root = stage, root
        self.facts = Stage()  # of the selection of variants, as the trial last read them

    def select(self, facts: Stage) -> None:
        if facts is not self.facts:
            variants.select(self._opened, self.facts.choices, facts.choices)
            self.facts = facts
            for cached in ("usd", "_pointers"):
                vars(self).pop(cached, None)

    @functools.cached_property
    def usd(self) -> Usd.Stage:
        return with_prototypes(self._opened)

    def type_of(self, path: str) -> str:
        prim = self.usd.GetPrimAtPath(path)
        return str(prim.GetTypeName()) if prim else ""

    def schemas(self, path: str) -> list[str]:
        """Return the API schemas that are authored on a prim, installed or not."""
        return listed_schemas(self.usd.GetPrimAtPath(path))

    def has_api(self, path: str, api: str) -> bool:
        """It may be applied itself, or come with another that includes it."""
        return api in with_included(self.schemas(path))

    def physics_names(self, path: str) -> list[str]:
        """Return the names of those of a prim's properties that are meant for an engine."""
        names = self.usd.GetPrimAtPath(path).GetAuthoredPropertyNames()
        return [name for name in names if name.startswith(NAMESPACES)]

    def values_of(self, path: str, schemas: Sequence[str]) -> tuple[Assignment, ...]:
        """Return those of a prim's values that belong to one of these schemas."""
        wanted = with_included(schemas)
        # The vendors' tables lack the rarer values. Those are known by how their names start.
        starts = [f"{schema.removesuffix('API').lower()}:" for schema in wanted]
        for vendor in ("Newton", "Mjc"):  # these give all of a shape's values the same start
            if any(name.startswith(vendor) and not name.endswith("MassAPI") for name in wanted):
                starts.append(f"{vendor.lower()}:")

        def belongs(name: str) -> bool:
            if rows := attributes_named(name):
                return any(row.schema in wanted for row in rows)
            is_a_bodys = ":body:" in name or "gravcomp" in name
            return name.lower().startswith(tuple(starts)) and not is_a_bodys

        return self.read_all(path, filter(belongs, self.physics_names(path)))

    def read_all(self, path: str, names: Iterable[str]) -> tuple[Assignment, ...]:
        return tuple(filter(None, (self.read(path, name) for name in names)))

    def value(self, path: str, name: str, fallback: Any = None) -> Any:
        assignment = self.read(path, name)
        return assignment.value if assignment else fallback

    def read(self, path: str, name: str) -> Assignment | None:
        """Return a property as it is authored; None if it has no value, or no target.

        No fix rests on a value that is animated, or changes one.
        """
        if not (prim := self.usd.GetPrimAtPath(path)):
            raise CannotFix(f"<{path}> is not on the stage")
        found = prim.GetProperty(name)
        if isinstance(found, Usd.Relationship):
            targets = tuple(map(str, found.GetTargets()))
            return Assignment(name, "rel", targets) if targets else None
        if found and (found.GetNumTimeSamples() or found.ValueMightBeTimeVarying()):
            raise CannotFix(f"the {name} of <{path}> has time samples, so no one value is right")
        specs = found.GetPropertyStack() if found else ()
        spec = next((spec for spec in specs if spec.HasInfo("default")), None)
        if not spec or isinstance(spec.default, Sdf.ValueBlock):
            return None
        is_uniform = spec.variability == Sdf.VariabilityUniform
        if (value := plain(spec.default)) is None:  # an array, or a rare type such as a matrix
            value = tuple(spec.default) if spec.typeName.isArray else spec.default
        return Assignment(name, str(spec.typeName), value, is_uniform)

    def pointing_at(self, path: str) -> list[tuple[str, str]]:
        """Return each prim and relationship that has this prim as a target, also inactive ones."""
        return self._pointers.get(path, [])

    def filters_naming(self, path: str) -> list[str]:
        """Return the prims that decide on contacts by naming this prim, and not what is in it."""
        return [
            owner
            for owner, name in self.pointing_at(path)
            if name == "physics:filteredPairs"
            or (
                name.startswith("collection:colliders:")
                and self.value(owner, "collection:colliders:expansionRule") == "explicitOnly"
            )
        ]

    @functools.cached_property
    def _pointers(self) -> dict[str, list[tuple[str, str]]]:
        pointers: dict[str, list[tuple[str, str]]] = {}
        for prim in self.usd.Traverse(Usd.TraverseInstanceProxies(Usd.PrimAllPrimsPredicate)):
            for relationship in prim.GetAuthoredRelationships():
                pointer = str(prim.GetPath()), relationship.GetName()
                for target in relationship.GetTargets():
                    pointers.setdefault(str(target), []).append(pointer)
        return pointers

    def refuse_to_overrule(self, edit: Edit) -> None:
        """No fix sets a value that is animated, or puts back a schema that a layer takes off."""
        if edit.new_name or not (prim := self.usd.GetPrimAtPath(edit.prim)):
            return
        self.read_all(edit.prim, edit.names)
        added = set(with_included(edit.add_apis)) - set(with_included(self.schemas(edit.prim)))
        emptied_by = None  # a layer with `apiSchemas = []`, which hides all the weaker layers'
        for spec in prim.GetPrimStack() if added else ():
            schemas = spec.GetInfo("apiSchemas")
            hidden = schemas.GetAddedOrExplicitItems() if emptied_by else ()
            if gone := added.intersection(with_included([*schemas.deletedItems, *hidden])):
                layer = self.name_of(emptied_by or spec.layer)
                raise CannotFix(f"{layer} deletes {min(gone)} from <{edit.prim}> on purpose")
            if schemas.isExplicit and not schemas.explicitItems:
                emptied_by = spec.layer

    def refuse_animated_poses(self, paths: Sequence[str]) -> None:
        """Poses are read without a time, so one that has time samples may not be what we saw."""
        for path in sorted({above for each in paths for above in (each, *ancestors(each))}):
            xformable = UsdGeom.Xformable(self.usd.GetPrimAtPath(path))
            if xformable and (
                xformable.GetTimeSamples() or xformable.TransformMightBeTimeVarying()
            ):
                raise CannotFix(f"the pose of <{path}> has time samples, so no one pose is right")

    def shapes_below(self, path: str) -> list[str]:
        """Return the geometry at and below a prim, but not that of other bodies or instancers."""
        top, shapes = self.usd.GetPrimAtPath(path), []
        prims = iter(Usd.PrimRange(top, Usd.TraverseInstanceProxies()))
        for prim in prims:
            is_body = prim != top and self._is_body(str(prim.GetPath()))
            if is_body or prim.IsA(UsdGeom.PointInstancer):
                prims.PruneChildren()
            elif prim.IsA(UsdGeom.Gprim) and not any(map(prim.IsA, _WITHOUT_SURFACE)):
                shapes.append(str(prim.GetPath()))
        return shapes

    def _is_body(self, path: str) -> bool:
        return BODY_API in self.schemas(path) and self.value(path, "physics:rigidBodyEnabled", True)

    def has(self, edit: Edit, path: str = "") -> bool:
        """Tell whether the stage is as an edit declares, or would be if that were at `path`."""
        if not self.usd.GetPrimAtPath(path := path or edit.changed_prim):
            return False
        schemas = set(self.schemas(path))
        return (
            edit.new_type in ("", self.type_of(path))
            and schemas.issuperset(edit.add_apis)
            and schemas.isdisjoint(edit.remove_apis)
            and not self.read_all(path, edit.removals)
            and all(is_same(each, self.read(path, each.name)) for each in edit.assignments)
        )

    def source(self, spec: Sdf.PrimSpec) -> Source:
        return Source(self.name_of(spec.layer), str(spec.path))

    def name_of(self, layer: Sdf.Layer) -> str:
        return relative(layer.realPath or layer.identifier, self._root)

    def sources(self, path: str) -> list[Source]:
        """Return every spec that has a say in a prim."""
        prim = self.usd.GetPrimAtPath(path)
        specs = prim.GetPrimStack() if prim else ()
        return [self.source(spec) for spec in specs if not spec.layer.anonymous]


def is_same(wanted: Assignment, found: Assignment | None) -> bool:
    """Numbers may differ by rounding: each placement of an asset computes them anew."""
    if not found or wanted.type_name == "rel":
        return bool(found and found.type_name == "rel" and found.targets == wanted.targets)
    if value_type(wanted.type_name) != value_type(found.type_name):
        return False
    if wanted.type_name.endswith("[]"):
        return bool(wanted.value == found.value)
    if wanted.type_name.startswith("quat"):  # a quaternion and its negative are one rotation
        negative = [-number for number in found.value]
        return min(math.dist(wanted.value, each) for each in (found.value, negative)) <= 1e-5
    if wanted.type_name == "point3f" and all(map(math.isfinite, wanted.value)):
        return math.dist(wanted.value, found.value) <= 1e-5 * math.hypot(*wanted.value) + 1e-6
    if isinstance(wanted.value, float):
        return math.isclose(wanted.value, found.value, rel_tol=1e-5)
    if isinstance(wanted.value, tuple):
        return all(map(functools.partial(math.isclose, rel_tol=1e-5), wanted.value, found.value))
    return bool(wanted.value == found.value)

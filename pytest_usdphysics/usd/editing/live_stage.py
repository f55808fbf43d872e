"""An asset as it composes now, with the edits in memory: what a fix plans from and is held to."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator, Sequence
from typing import Any

from pxr import Gf, Sdf, Usd, UsdGeom, UsdShade

from ...files import absolute, path_text, relative
from ...model.edits import Assignment, CannotFix, Change
from ...model.facts import BODY_API, Choice
from ...model.included_schemas import with_included
from ...model.mimic_schemas import MimicSchema, mimic_schemas
from ...model.paths import Source, ancestors
from ...model.request import ScanOptions
from ..loading import variants
from ..loading.opening import in_folder_of, resolver_context


@contextlib.contextmanager
def open_live_stage(asset: str, options: ScanOptions) -> Iterator[LiveStage]:
    path = absolute(asset, options.root)
    with in_folder_of(path):
        context = resolver_context(path_text(path), options)
        yield LiveStage(Usd.Stage.Open(path_text(path), context, Usd.Stage.LoadAll), options.root)


class LiveStage:
    def __init__(self, stage: Usd.Stage, root: str) -> None:
        self.usd, self._root = stage, root
        self._choices: Sequence[Choice] = ()

    def select(self, choices: Sequence[Choice]) -> None:
        if choices != self._choices:
            variants.select(self.usd, self._choices, choices)
            self._choices = choices

    def type_of(self, path: str) -> str:
        return str(self.usd.GetPrimAtPath(path).GetTypeName())

    def schemas(self, path: str) -> list[str]:
        """Return the API schemas that are authored on a prim, installed or not."""
        return list(self.usd.GetPrimAtPath(path).GetPrimTypeInfo().GetAppliedAPISchemas())

    def has_api(self, path: str, api: str) -> bool:
        """It may be applied itself, or come with another that includes it."""
        return api in with_included(self.schemas(path))

    def mimic_ties(self, joint: str) -> list[MimicSchema]:
        """Return the schemas by which a joint follows a leader."""
        return [
            names
            for names in mimic_schemas(self.schemas(joint))
            if self.value(joint, names.leader)
            and (not names.switch or self.value(joint, names.switch, True))
        ]

    def authored(self, path: str, *prefixes: str) -> list[Assignment]:
        """Return the values and targets of a prim whose names start so."""
        names = self.usd.GetPrimAtPath(path).GetAuthoredPropertyNames()
        found = (self.read(path, name) for name in names if name.startswith(prefixes))
        return [assignment for assignment in found if assignment]

    def value(self, path: str, name: str, fallback: Any = None) -> Any:
        assignment = self.read(path, name)
        return assignment.value if assignment else fallback

    def read(self, path: str, name: str) -> Assignment | None:
        """Return a property as it is authored; None if it has no value, or no target."""
        found = self.usd.GetPrimAtPath(path).GetProperty(name)
        if isinstance(found, Usd.Relationship):
            targets = tuple(map(str, found.GetTargets()))
            return Assignment(name, "rel", targets) if targets else None
        specs = found.GetPropertyStack() if found else ()
        spec = next((spec for spec in specs if spec.HasInfo("default")), None)
        if not spec or isinstance(spec.default, Sdf.ValueBlock):
            return None
        is_uniform = spec.variability == Sdf.VariabilityUniform
        return Assignment(name, str(spec.typeName), _plain(spec.default), is_uniform)

    def refuse_time_samples(self, change: Change) -> None:
        """A fix sets a property's default, which its time samples would override."""
        prim = self.usd.GetPrimAtPath(change.prim)
        for name in change.names if prim else ():
            if (attribute := prim.GetAttribute(name)) and attribute.GetNumTimeSamples():
                raise CannotFix(f"{name} has time samples too, which would stay as they are")

    def refuse_animated_poses(self, paths: Sequence[str]) -> None:
        """Poses are read without a time, so one that has time samples may not be what we saw."""
        for path in sorted({above for each in paths for above in (each, *ancestors(each))}):
            xformable = UsdGeom.Xformable(self.usd.GetPrimAtPath(path))
            if xformable and xformable.GetTimeSamples():
                raise CannotFix(f"the pose of <{path}> has time samples, so no one pose is right")

    def shapes_below(self, path: str) -> list[str]:
        """Return the geometry at and below a prim, but for that of the bodies nested in it."""
        top, shapes = self.usd.GetPrimAtPath(path), []
        prims = iter(Usd.PrimRange(top, Usd.TraverseInstanceProxies()))
        for prim in prims:
            if prim != top and self.is_body(str(prim.GetPath())):
                prims.PruneChildren()
            elif prim.IsA(UsdGeom.Gprim):
                shapes.append(str(prim.GetPath()))
        return shapes

    def material_density(self, path: str) -> float:
        binding = UsdShade.MaterialBindingAPI(self.usd.GetPrimAtPath(path))
        material, _ = binding.ComputeBoundMaterial("physics")
        return float(self.value(str(material.GetPath()), "physics:density", 0)) if material else 0

    def is_body(self, path: str) -> bool:
        return BODY_API in self.schemas(path) and self.value(path, "physics:rigidBodyEnabled", True)

    def has(self, change: Change) -> bool:
        """Tell whether the stage is as a change declares."""
        if not self.usd.GetPrimAtPath(change.prim):
            return False
        schemas = set(self.schemas(change.prim))
        return (
            change.new_type in ("", self.type_of(change.prim))
            and schemas.issuperset(change.add_apis)
            and schemas.isdisjoint(change.remove_apis)
            and not any(self.read(change.prim, name) for name in change.removals)
            and all(_is_same(a, self.read(change.prim, a.name)) for a in change.assignments)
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


def _plain(value: Any) -> Any:
    if isinstance(value, Gf.Quatf | Gf.Quatd | Gf.Quath):
        return value.real, *value.imaginary
    is_vector_or_array = hasattr(value, "__len__") and not isinstance(value, str)
    return tuple(value) if is_vector_or_array else value


def _is_same(wanted: Assignment, found: Assignment | None) -> bool:
    """Numbers may differ by rounding: each placement of an asset computes them anew."""
    if not found or wanted.type_name == "rel":
        return bool(found and found.type_name == "rel" and found.targets == wanted.targets)
    if len({Sdf.ValueTypeNames.Find(each.type_name).type for each in (wanted, found)}) > 1:
        return False
    if wanted.type_name.startswith("quat"):  # a quaternion and its negative are one rotation
        negative = tuple(-number for number in found.value)
        return _are_close(wanted.value, found.value) or _are_close(wanted.value, negative)
    if isinstance(wanted.value, tuple) and not wanted.type_name.endswith("[]"):
        return _are_close(wanted.value, found.value)
    if isinstance(wanted.value, float):
        return math.isclose(wanted.value, found.value, rel_tol=1e-5, abs_tol=1e-9)
    return bool(wanted.value == found.value)


def _are_close(one: Sequence[float], other: Sequence[float]) -> bool:
    return one == other or math.dist(one, other) <= 1e-5 * math.hypot(*one) + 1e-6

"""A prim's values as USD's physics parser reads them, and where they are authored."""

import functools
import math
from collections.abc import Sequence
from typing import Any

from pxr import Gf, Sdf, Usd, Vt

from ..model.attributes import INERTIA, LENGTH, Unit
from ..model.geometry import times
from ..model.mechanism import Units
from ..model.parts import MASS_API, Mass, Mistyped
from ..model.paths import Source
from ..model.vendors import STANDARD_SCHEMAS, attributes_named, with_included
from .loading.layers import Layers


class ValueLog:
    """Collects the `values`, `origins` and `mistyped` of a Mechanism, while it is read."""

    def __init__(self, layers: Layers, units: Units, *, converts: bool) -> None:
        """With `converts`, a value of the wrong type is read all the same, as PhysX reads it."""
        self.layers, self.units, self.converts = layers, units.usable, converts
        self.values: dict[str, dict[str, Any]] = {}
        self.origins: dict[str, dict[str, Source]] = {}
        self.mistyped: dict[str, list[Mistyped]] = {}

    def add_mistyped(self, path: str, mistyped: Mistyped) -> None:
        others = self.mistyped.setdefault(path, [])
        if all(other.attribute != mistyped.attribute for other in others):
            others.append(mistyped)


class Values:
    """A value of another type than the schema's counts as not authored, and is logged."""

    def __init__(self, prim: Usd.Prim, path: str, api: str, log: ValueLog) -> None:
        """`api` is the schema that makes the prim what it is; without one, its type does."""
        self.prim, self.path, self._log = prim, path, log
        # Asking USD for an absent property is slow, and so is asking whether one is valid.
        self.names = dict.fromkeys(prim.GetAuthoredPropertyNames())
        specs = prim.GetPrimStack()
        self._spec = defining_spec(specs, api) if specs else None
        self.source = log.layers.source(self._spec) if specs else None

    @functools.cached_property
    def schemas(self) -> list[str]:
        """The applied schemas, those that are not installed too."""
        return applied_schemas(self.prim)

    def lost(self, api: str) -> bool:
        """Tell whether a schema is taken off on purpose. Its values are then no fault."""
        return api not in self.schemas and is_deleted(self.prim, api)

    def instances_of(self, api: str) -> list[str]:
        """Return the names under which a multiple-apply schema is applied."""
        prefix = f"{api}:"
        return [name.removeprefix(prefix) for name in self.schemas if name.startswith(prefix)]

    def read(self, name: str, default: Any = None) -> Any:
        """Return a value of the vendors' table as the file has it, or else its default."""
        row = attributes_named(name)[0]
        default = row.default if default is None else default
        if name not in self.names:
            return default
        if (known := self._log.values.get(self.path, {}).get(name)) is not None:
            return known
        if row.schema in STANDARD_SCHEMAS or row.tokens:
            return self.get(name, row.type_name, default)
        return self.number(name, default)

    def in_si(self, name: str, *, turns: bool = False) -> float:
        """`turns` tells whether it is about an axis that turns, or one that slides."""
        number: float = self.read(name)
        return number * self.factor(attributes_named(name)[0].unit, turns=turns)

    def factor(self, unit: Unit, *, turns: bool = False) -> float:
        return unit.in_si(self._log.units.meters, self._log.units.kilograms, turns=turns)

    def mass(self) -> Mass:
        """Its centre is in the prim's own frame, and has no scale applied."""
        if self.lost(MASS_API):
            return Mass()
        centre = self.read("physics:centerOfMass")
        return Mass(
            is_applied=MASS_API in self.schemas,
            mass=self.in_si("physics:mass"),
            density=self.in_si("physics:density"),
            inertia=times(self.read("physics:diagonalInertia"), self.factor(INERTIA)),
            axes=self.read("physics:principalAxes"),
            centre=times(centre, self.factor(LENGTH)) if all(map(math.isfinite, centre)) else (),
        )

    def get(self, name: str, type_name: str, fallback: Any) -> Any:
        """Return a bool, a number, a string or a tuple of numbers, by the USDA type named."""
        if not (opinions := self._opinions(name)):
            return fallback
        strongest, value = opinions[0]
        wanted = value_type(type_name)
        if strongest.typeName.type == wanted:
            return self._noted(name, plain(value))
        # The parser passes over a value of the wrong type, on to the weaker layers.
        weaker = (plain(each) for spec, each in opinions if spec.typeName.type == wanted)
        read = next(weaker, fallback)
        converted = convert(plain(value), type_name)
        if converted is None or converted != read:  # or else ignoring it changes nothing
            mistyped = Mistyped(name, str(strongest.typeName), type_name, converted)
            self._log.add_mistyped(self.path, mistyped)
        if self._log.converts and converted is not None:
            return self._noted(name, converted)
        return read

    def number(self, name: str, fallback: float) -> float:
        """Read a vendor's value. Its schema may not be installed, so any type of number will do."""
        opinions = self._opinions(name)
        if not (opinions and isinstance(opinions[0][1], int | float)):
            return fallback
        number: float = self._noted(name, float(opinions[0][1]))
        return number

    def array(self, name: str) -> list[float]:
        opinions = self._opinions(name)
        if not (opinions and isinstance(opinions[0][1], Vt.DoubleArray | Vt.FloatArray)):
            return []
        return list(self._noted(name, tuple(opinions[0][1])))

    def targets(self, name: str) -> list[str]:
        return targets_of(self.prim, name) if name in self.names else []

    def origin(self, name: str) -> Source | None:
        """Return where a value that has been read is authored."""
        return self._log.origins.get(self.path, {}).get(name, self.source)

    def _opinions(self, name: str) -> list[tuple[Sdf.AttributeSpec, Any]]:
        """Return the authored values down to a block, strongest first, and note where that is.

        An attribute reports its schema's type. Only its specs have the authored ones.
        """
        if name not in self.names:
            return []
        opinions: list[tuple[Sdf.AttributeSpec, Any]] = []
        for spec in self.prim.GetAttribute(name).GetPropertyStack():
            if not isinstance(spec, Sdf.AttributeSpec) or (value := spec.default) is None:
                continue
            if not opinions:
                self.note_origin(name, spec)
            if isinstance(value, Sdf.ValueBlock):
                break
            opinions.append((spec, value))
        return opinions

    def _noted(self, name: str, value: Any) -> Any:
        self._log.values.setdefault(self.path, {})[name] = value
        return value

    def note_origin(self, name: str, spec: Sdf.PropertySpec) -> None:
        if (owner := spec.owner) != self._spec:
            self._log.origins.setdefault(self.path, {})[name] = self._log.layers.source(owner)


def listed_schemas(prim: Usd.Prim) -> list[str]:
    """Return a prim's apiSchemas. GetAppliedSchemas would leave out those not installed."""
    return list(prim.GetPrimTypeInfo().GetAppliedAPISchemas())


def applied_schemas(prim: Usd.Prim) -> list[str]:
    """Return a prim's API schemas and those that they include, whether installed or not."""
    return with_included(listed_schemas(prim))


def is_deleted(prim: Usd.Prim, api: str) -> bool:
    """Tell whether a layer takes a schema off, with `delete apiSchemas`."""
    deleted = (spec.GetInfo("apiSchemas").deletedItems for spec in prim.GetPrimStack())
    return any(api in with_included(schemas) for schemas in deleted)


def stage_number(stage: Usd.Stage, name: str, fallback: float) -> float:
    """Read a stage's metadata. USD's own getters raise on the floats that Blender 2.9 wrote."""
    value = stage.GetMetadata(name)
    return float(value) if isinstance(value, int | float) else fallback


def defining_spec(specs: Sequence[Sdf.PrimSpec], api: str = "") -> Sdf.PrimSpec:
    """Find the strongest spec that applies the API, or without one, gives the prim's type."""
    if len(specs) == 1:
        return specs[0]
    for spec in specs:
        listed = spec.GetInfo("apiSchemas").GetAddedOrExplicitItems()
        if api in with_included(listed) if api else spec.typeName:
            return spec
    return next((spec for spec in specs if not spec.layer.anonymous), specs[0])


@functools.cache
def value_type(type_name: str) -> Any:
    """Return the C++ type. A float3 has that of a point3f, and the parser takes it for one."""
    return Sdf.ValueTypeNames.Find(type_name).type


def plain(value: Any) -> Any:
    """Return a bool, a number, a string or a tuple of numbers; None for any other value."""
    if isinstance(value, float | bool | str | int):
        return value
    if isinstance(value, Gf.Vec3f | Gf.Vec3d | Gf.Vec3h | Gf.Vec3i):
        return value[0], value[1], value[2]
    if isinstance(value, Gf.Quatf | Gf.Quatd | Gf.Quath):
        imaginary = value.imaginary
        return value.real, imaginary[0], imaginary[1], imaginary[2]
    return None


def convert(value: Any, type_name: str) -> Any:
    """Return a plain value as one of the named type, or None if it is of another nature."""
    if isinstance(value, tuple):
        length = {"point3f": 3, "float3": 3, "vector3f": 3, "quatf": 4}.get(type_name)
        return tuple(map(float, value)) if len(value) == length else None
    if isinstance(value, str):
        return value if type_name in ("token", "string") else None
    if value is not None and type_name == "bool":
        return bool(value)
    return float(value) if value is not None and type_name in ("float", "double") else None


def targets_of(prim: Usd.Prim, name: str) -> list[str]:
    """Return none if a layer has it as an attribute: USD would raise an error."""
    relationship = prim.GetRelationship(name)
    specs = relationship.GetPropertyStack()
    if not specs or not all(isinstance(spec, Sdf.RelationshipSpec) for spec in specs):
        return []
    return list(map(str, relationship.GetTargets()))


def dropped_target(prim: Usd.Prim, name: str) -> str:
    """Return a target as its layer writes it, if USD drops it with no more than a warning."""
    specs = [s for s in prim.GetProperty(name).GetPropertyStack() if s.HasInfo("targetPaths")]
    written = specs[0].targetPathList.GetAddedOrExplicitItems() if specs else ()
    return str(written[0]) if written and not targets_of(prim, name) else ""

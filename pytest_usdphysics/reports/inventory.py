"""What is in an asset, as figures. `tables` lays them out for the terminal."""

from __future__ import annotations

import dataclasses
import functools
import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from ..model.checks import AssetReport
from ..model.engines import ENGINES, Engine
from ..model.geometry import Vector, box_around
from ..model.mechanism import SHAPES, VOLUMES, Mechanism
from ..model.parts import WORLD, Body, Collider
from ..model.robot import Joint, Link, links_of, robots_of, why_unmeasured
from ..model.stage import Extra, Stage
from ..model.tree import Tree
from ..text import printable, some

if TYPE_CHECKING:
    from ..usd.view import StageView

COLUMNS = (
    *("asset", "bodies", "joints", "mass", "size_x", "size_y", "size_z", "density"),
    *("colliders", "anchored", "faults"),
)
_MOST_VARIANT_SETS = 100


class VariantSet(NamedTuple):
    prim: str
    name: str
    selected: str
    choices: Sequence[str]


_VARIANT_SETS = Extra("reports.inventory:read_variant_sets", list[VariantSet])
_HAS_COPIES = Extra("reports.inventory:has_copied_colliders", bool)
_MASSES = Extra("reports.inventory:read_masses", dict[str, float])
# What has to be read for `Inventory.row`, for `Inventory.as_json`, and for `tables.describe`.
ROW_FACTS = (*SHAPES, _HAS_COPIES.name, _MASSES.name)
JSON_FACTS = (*VOLUMES, _HAS_COPIES.name)
ALL_FACTS = (*JSON_FACTS, _VARIANT_SETS.name)


def read_masses(view: StageView, stage: Stage) -> dict[str, float]:
    """Weigh only the bodies that state no mass: a mesh's volume costs more than all the rules."""
    bodies = stage.mechanism.bodies
    masses = {path: b.mass.mass for path, b in bodies.items() if b.mass.is_applied}
    if unstated := {path: b for path, b in bodies.items() if not masses.get(path, 0) > 0}:
        from ..usd.volumes import with_masses

        weighed = with_masses(view, Mechanism(bodies=unstated)).bodies
        masses |= {path: body.mass_in().mass for path, body in weighed.items()}
    return masses


def read_variant_sets(view: StageView, _stage: Stage) -> list[VariantSet]:
    from ..usd.loading.variants import find_sets

    if not view.layers.hints.may_have_variants:
        return []
    _, prims = find_sets(view.stage, lambda _: True, enough=_MOST_VARIANT_SETS)
    return [
        VariantSet(str(prim.GetPath()), name, each.GetVariantSelection(), each.GetVariantNames())
        for prim in prims[:_MOST_VARIANT_SETS]
        for name in prim.GetVariantSets().GetNames()
        if (each := prim.GetVariantSet(name))
    ]


def has_copied_colliders(view: StageView, _stage: Stage) -> bool:
    """Of static colliders in instances that are alike, a Mechanism has only the first."""
    prototypes = view.stage.GetPrototypes() if view.collider_search.instances else ()
    copied = (instances for each in prototypes if len(instances := each.GetInstances()) > 1)
    return any(view.collider_search.weight_in(instances[0]) for instances in copied)


@dataclasses.dataclass
class Inventory:
    """The figures are in SI units, and those of the variants that the file selects."""

    asset: str
    mechanism: Mechanism | None  # None if nothing could be read
    masses: Mapping[str, float] | None = None  # of its bodies, if it isn't read to VOLUMES
    problem: str = ""  # why it could not be read whole
    faults: Sequence[str] = ()  # the rules that it fails
    more_faults_in: Sequence[Engine] = ()  # engines that are not named, and that other faults harm
    variant_sets: Sequence[VariantSet] = ()
    notes: Sequence[str] = ()
    has_copies: bool = False  # of static colliders, which can then be neither counted nor measured

    @functools.cached_property
    def tree(self) -> Tree:
        return Tree(self.mechanism or Mechanism(static_colliders=()))

    @functools.cached_property
    def bodies(self) -> list[Body]:
        return [self.tree.mechanism.bodies[path] for path in self.tree.bodies]

    @property
    def mass(self) -> float | None:
        return sum(map(self._mass_of, self.bodies)) if self.bodies else None

    def _mass_of(self, body: Body) -> float:
        return self.masses[body.path] if self.masses else body.mass_in().mass

    def density_of(self, bodies: Sequence[Body]) -> float | None:
        """Divide the mass of the bodies that have colliders by the volume of their boxes."""
        solid = [(self._mass_of(b), math.prod(box.size)) for b in bodies if (box := b.box)]
        volume = sum(volume for _, volume in solid)
        return sum(mass for mass, _ in solid) / volume if volume > 0 else None

    @functools.cached_property
    def colliders(self) -> list[Collider] | None:
        """The bodies' enabled ones, or without bodies the static ones."""
        if self.bodies:
            return [each for body in self.bodies for each in body.colliders if each.enabled]
        static = self.tree.mechanism.static_colliders
        return None if self.has_copies else [each for each in static if each.enabled]

    @property
    def size(self) -> Vector | None:
        box = box_around(collider.world_box for collider in self.colliders or ())
        return box.size if box else None

    @property
    def anchored(self) -> list[Body] | None:
        """The bodies that are jointed to the world, or kinematic. A URDF may leave that open."""
        if any("anchoring" in body.unstated for body in self.bodies):
            return None
        return [b for b in self.bodies if b.kinematic or self.tree.parent(b.path) == WORLD]

    def row(self) -> dict[str, Any]:
        """Return the COLUMNS. What is unknown or infinite is None."""
        row: dict[str, Any] = {"asset": printable(self.asset), "faults": " ".join(self.faults)}
        if self.mechanism:
            row["bodies"], row["joints"] = len(self.bodies), len(self.tree.joints)
            row["mass"], row["density"] = self.mass, self.density_of(self.bodies)
            row["size_x"], row["size_y"], row["size_z"] = self.size or (None, None, None)
            row["colliders"] = None if self.colliders is None else len(self.colliders)
        if self.bodies and self.anchored is not None:
            row["anchored"] = bool(self.anchored)
        return {column: _plain(row.get(column)) for column in COLUMNS}

    def as_json(self) -> dict[str, Any]:
        links = {link.path: link for link in links_of(self.tree.mechanism)}
        robots = robots_of(self.tree.mechanism)
        joints = [joint for robot in robots for joint in (*robot.joints, *robot.fixed_joints)]
        return {
            "asset": self.asset,
            "size": _plain(self.size),
            "mass": _plain(self.mass),
            "faults": list(self.faults),
            "links": [_fields(links[path]) for path in self.tree.bodies],
            "joints": list(map(_fields, joints)),
        }


def inventory_of(report: AssetReport) -> Inventory:
    stage, load = report.scan.authored, report.selections[0].load
    failed = (check.id.rule for check in report.checks if check.verdict == "fail")
    harmed = {engine for each in report.selections for engine, _ in each.other_engines_faults}
    problems = [cause.headline for cause in load.causes]
    if unmeasured := why_unmeasured(stage.mechanism):
        problems.append(f"{report.asset}: {unmeasured}")
    return Inventory(
        report.asset,
        stage.mechanism if stage.readable and not unmeasured else None,
        _MASSES.of(stage) if _MASSES.name in stage.extras else None,
        problem=printable(some(problems, 3, "; ")),
        faults=list(dict.fromkeys(failed)),
        more_faults_in=[engine for engine in ENGINES if engine in harmed],
        variant_sets=_VARIANT_SETS.of(stage) if _VARIANT_SETS.name in stage.extras else (),
        has_copies=stage.readable and _HAS_COPIES.of(stage),
    )


def _fields(part: Link | Joint) -> dict[str, Any]:
    names = (field.name for field in dataclasses.fields(part) if not field.name.startswith("_"))
    return {name: _plain(getattr(part, name)) for name in names}


def _plain(value: object) -> Any:
    """Make a value fit for JSON. Another link or joint is given by its name."""
    if isinstance(value, Link | Joint):
        return value.name
    if isinstance(value, tuple | list):
        return list(map(_plain, value))
    if isinstance(value, float):
        return value + 0.0 if math.isfinite(value) else None  # adding 0 turns -0 into 0
    return value

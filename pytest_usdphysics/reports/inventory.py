"""What is in an asset, as figures. `tables` lays them out for the terminal."""

from __future__ import annotations

import dataclasses
import functools
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from ..model.engines import ENGINES
from ..model.geometry import Vector, box_around
from ..model.mechanism import Mechanism
from ..model.parts import WORLD, Body
from ..model.report import AssetReport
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


VARIANT_SETS = Extra("reports.inventory:read_variant_sets", list[VariantSet])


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


@dataclasses.dataclass
class Inventory:
    """The figures are in SI units, and those of the variants that the file selects."""

    asset: str
    mechanism: Mechanism | None  # None if nothing could be read
    problem: str = ""  # why it could not be read whole
    faults: Sequence[str] = ()  # the rules that it fails
    variant_sets: Sequence[VariantSet] = ()
    notes: Sequence[str] = ()

    @functools.cached_property
    def tree(self) -> Tree:
        return Tree(self.mechanism or Mechanism(static_colliders=()))

    @functools.cached_property
    def bodies(self) -> list[Body]:
        return [self.tree.mechanism.bodies[path] for path in self.tree.bodies]

    @property
    def mass(self) -> float:
        return sum(body.mass_in().mass for body in self.bodies)

    @property
    def size(self) -> Vector | None:
        """The box around the bodies' colliders in the world. Without bodies, the static ones'."""
        mechanism = self.tree.mechanism
        if self.bodies:
            box = mechanism.box_in_world(self.tree.bodies)
        else:
            box = box_around(each.world_box for each in mechanism.static_colliders if each.enabled)
        return box.size if box else None

    @property
    def anchored(self) -> list[Body]:
        """The bodies that are jointed to the world, or kinematic."""
        return [b for b in self.bodies if b.kinematic or self.tree.parent(b.path) == WORLD]

    @functools.cached_property
    def indices(self) -> dict[str, dict[str, int]]:
        """For each engine, the number that each moving joint has within its robot."""
        return {
            engine.name: {
                joint.path: index
                for robot in self.tree.robots
                for index, joint in enumerate(self.tree.joint_order(engine, robot))
            }
            for engine in ENGINES
        }

    def row(self) -> dict[str, Any]:
        """Return the COLUMNS. What is unknown or infinite is None."""
        row = dict.fromkeys(COLUMNS) | {
            "asset": printable(self.asset),
            "faults": " ".join(self.faults),
        }
        if not self.mechanism:
            return row
        own = [collider for body in self.bodies for collider in body.colliders]
        colliders = own if self.bodies else self.mechanism.static_colliders
        figures = {
            "bodies": len(self.bodies),
            "joints": len(self.tree.joints),
            "mass": self.mass if self.bodies else None,
            **dict(zip(("size_x", "size_y", "size_z"), self.size or (), strict=False)),
            "density": density_of(self.bodies),
            "colliders": sum(each.enabled for each in colliders),
            "anchored": bool(self.anchored),
        }
        return row | {column: _plain(value) for column, value in figures.items()}

    def as_json(self) -> dict[str, Any]:
        def with_indices(joint: Joint) -> dict[str, Any]:
            index = {engine: indices.get(joint.path) for engine, indices in self.indices.items()}
            return {**_fields(joint), "index": index}

        robots = robots_of(self.tree.mechanism)
        joints = [joint for robot in robots for joint in (*robot.joints, *robot.fixed_joints)]
        return {
            "asset": self.asset,
            "size": _plain(self.size),
            "mass": _plain(self.mass) if self.bodies else None,
            "faults": list(self.faults),
            "links": list(map(_fields, links_of(self.tree.mechanism))),
            "joints": list(map(with_indices, joints)),
        }


def inventory_of(report: AssetReport) -> Inventory:
    stage, load = report.scan.authored, report.selections[0].load
    failed = (check.id.rule for check in report.checks if check.verdict == "fail")
    unmeasured = why_unmeasured(stage.mechanism)
    return Inventory(
        report.asset,
        stage.mechanism if stage.readable and not unmeasured else None,
        problem=printable(unmeasured or some([cause.headline for cause in load.causes], 3, "; ")),
        faults=list(dict.fromkeys(failed)),
        variant_sets=VARIANT_SETS.of(stage) if VARIANT_SETS.name in stage.extras else (),
    )


def density_of(bodies: Sequence[Body]) -> float | None:
    """Divide the mass of the bodies that have colliders by the volume of their boxes."""
    solid = [(body.mass_in().mass, math.prod(box.size)) for body in bodies if (box := body.box)]
    volume = sum(volume for _, volume in solid)
    return sum(mass for mass, _ in solid) / volume if volume > 0 else None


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
        return value + 0.0 if math.isfinite(value) else None  # and no -0
    return value

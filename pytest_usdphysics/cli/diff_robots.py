"""`usdphysics diff OLD NEW`: comparing two robots, each in USD, URDF or MJCF."""

from __future__ import annotations

import math
import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ..checking.checker import Checker
from ..files import relative
from ..model import vendors
from ..model.checks import Locator
from ..model.mechanism import Mechanism
from ..model.parts import Collider
from ..model.paths import after_moves, nearest
from ..model.robot import why_unmeasured
from ..model.settings import Settings
from ..rules.load import check_load, waivers_of
from ..snapshots.description import (
    DESCRIPTION,
    NEUTRAL_POSE,
    STAGE,
    DescribedPrim,
    Difference,
    Prims,
    numbers_in,
    prim_differences,
    scaled,
    topic_of,
)
from ..sources import reading
from ..sources.changes import RobotChanges
from ..sources.differences import figures, is_close
from ..sources.joint_differences import QUANTITIES
from ..text import count, indented, printable, printable_lines, some
from .terminal import Terminal, UsageError

# What the comparison of two robots has covered, in whichever frames the files give it.
_COVERED = re.compile(
    r"physics:(body[01]|local(Pos|Rot)[01]|axis|(lower|upper)Limit|mass|density|centerOfMass"
    r"|diagonalInertia|principalAxes)|newton:(inertia|mimic.*)|physxMimicJoint:\w+:"
    r"(gearing|offset|referenceJoint)|\w+(Joint|Mimic|Mass)API(:\w+)?"
)
_GEOMETRY = ("pose", "shape", "mesh", "points", "xformOp")  # topics that depend on frames and units


class _UsdFile(NamedTuple):
    prims: Prims
    mechanism: Mechanism


class RobotFile(NamedTuple):
    mechanism: Mechanism
    unread: Sequence[str] = ()  # of a URDF or MJCF
    usd: _UsdFile | None = None
    has_variants: bool = False


def read_robot(path: str, checker: Checker, settings: Settings) -> RobotFile:
    """What can't be read whole is neither the same nor different."""
    name = relative(path, os.getcwd())
    if not reading.is_usd(path):
        try:
            return RobotFile(*reading.read_source(path, checker.run))
        except ValueError as error:
            raise UsageError(str(error)) from None
    scan = checker.scan(path)
    stage, mechanism = scan.authored, scan.authored.mechanism
    if (load := check_load(stage, name, settings.allow_missing)).verdict == "fail":
        waive = " See --allow-missing and --search-path." if waivers_of(load).suggested else ""
        raise UsageError(f"{some([cause.headline for cause in load.causes], most=3)}.{waive}")
    if not mechanism.bodies:
        raise UsageError(f"{name} has no rigid bodies, so there is no robot to compare")
    if why := why_unmeasured(mechanism):
        raise UsageError(f"{name}: {why}")
    if (description := DESCRIPTION.of(stage)).too_large:
        raise UsageError(f"{name} {description.too_large}. Raise --max-objects.")
    usd = _UsdFile(description.prims, mechanism)
    return RobotFile(mechanism, (), usd, bool(scan.skipped_choices))


def print_differences(old: RobotFile, new: RobotFile, locator: Locator, out: Terminal) -> int:
    """Return the exit code."""
    robot = RobotChanges(old.mechanism, new.mechanism)
    changes, renamed = list(robot.changes(locator)), list(robot.renames())
    others = None
    if old.usd and new.usd:
        others = _OtherValues(old.usd, new.usd, robot)
        changes += _other_changes(others)
    for headline, *details in changes:
        out.line(printable(headline), "bold")
        for text in filter(None, details):
            out.line(indented(printable_lines(text)))
    notes = (*old.unread, *new.unread, *robot.notes(), *_not_compared(old, new, others))
    for sentence in (*renamed, *notes):
        out.line(printable(sentence), "yellow")
    if not changes and not renamed:
        tree = robot.pairing.new.tree
        parts = count(len(tree.bodies), "link"), count(len(tree.joints), "joint")
        out.line(f"The same: {parts[0]} and {parts[1]}", "green")
        return 0
    totals = [count(len(changes), "change") + " of behaviour", count(len(renamed), "new name")]
    out.line(", ".join(totals), "red")
    return 1


def _other_changes(others: _OtherValues) -> Iterator[list[str]]:
    for path, key, before, after in others.differences():
        if key:
            absent = NEUTRAL_POSE.get(key, "none")
            yield [f"{path}: {key}", f"- {before or absent}", f"+ {after or absent}"]
        else:
            yield [f"{before or after} {path}: {'removed' if before else 'added'}"]


def _not_compared(old: RobotFile, new: RobotFile, others: _OtherValues | None) -> Iterator[str]:
    if not others:
        yield "Not compared: colliders, materials, how actuators are commanded, and settings."
    else:
        yield from (f"Not compared: {left_out}." for left_out in others.left_out())
    if old.has_variants or new.has_variants:
        yield "Not compared: the variants that are not selected."


class _OtherValues:
    """What differs between two USD files beyond links and joints: colliders, materials, tuning."""

    def __init__(self, old: _UsdFile, new: _UsdFile, robot: RobotChanges) -> None:
        pairing = robot.pairing
        tops = [f.prims[STAGE].values.get("stage:defaultPrim", "").strip("<>") for f in (old, new)]
        moved = ({tops[0]: tops[1]} if all(tops) else {}) | {**pairing.bodies, **pairing.joints}

        def follow(path: str) -> str:
            """An old prim moves with the link or the top prim above it."""
            return after_moves(path, moved)

        # From here on, the prims of both files go by their paths in the new one.
        self._old = {follow(path): prim.with_targets(follow) for path, prim in old.prims.items()}
        self._new, self._mechanism = new.prims, new.mechanism
        self._old_colliders = {follow(path): c for path, c in _colliders(old.mechanism).items()}
        self._new_colliders = _colliders(new.mechanism)
        self._old_units, self._new_units = old.mechanism.units, new.mechanism.units
        self._has_same_units = all(
            is_close(was, now, share=1e-5)
            for was, now in zip(self._old_units[:2], self._new_units[:2], strict=True)
        )
        # Only a joint can show that a link has another frame. Without one, its shapes have moved.
        jointed = {end.body for joint in old.mechanism.joints.values() for end in joint.ends}
        self._reframed = {follow(path) for path in robot.reframed() if path in jointed}
        self._are_links_merged = {len(f.mechanism.bodies) for f in (old, new)} != {
            len(pairing.bodies)
        }

    def differences(self) -> Iterator[Difference]:
        old, new = self._old, self._new
        for path in (path for path in old if path in new and path != STAGE):
            yield from self._of_prim(path)
        gone = [
            Difference(path, "", prim.role, None) for path, prim in old.items() if path not in new
        ]
        added = [
            Difference(path, "", None, prim.role) for path, prim in new.items() if path not in old
        ]
        excess = Counter(each.before for each in gone)
        excess.subtract(each.after for each in added)
        for difference in (*gone, *added):
            role = difference.before or difference.after
            # A merged link's prims are only elsewhere, unless one file has fewer of their role.
            if role not in ("body", "joint") and (excess[role] or not self._are_links_merged):
                yield difference

    def left_out(self) -> Iterator[str]:
        if any(map(self._is_reframed, self._new_colliders)):
            yield "where the colliders lie on the links that have another frame"
        if self._are_links_merged and self._old_colliders.keys() - self._new.keys():
            yield "the shapes of colliders that have moved to another link"

    def _is_reframed(self, path: str) -> bool:
        return nearest(path, self._mechanism.bodies) in self._reframed

    def _of_prim(self, path: str) -> Iterator[Difference]:
        old, new = self._old[path], self._new[path]
        joint = self._mechanism.joints.get(path)
        has_one_axis = bool(joint and joint.kind in ("revolute", "prismatic"))
        is_alike = self._has_same_units and not self._is_reframed(path)
        if not self._has_same_units:
            turns = not joint or joint.kind != "prismatic"
            values = {key: self._in_new_units(key, text, turns) for key, text in old.values.items()}
            old = DescribedPrim(old.role, values)
        for difference in prim_differences(path, old, new):
            key = difference.key
            is_covered = old.role in ("body", "joint") and _is_covered(key, has_one_axis)
            if not is_covered and (is_alike or topic_of(key) not in _GEOMETRY):
                yield difference._replace(before=self._old[path].values.get(key))
        if not is_alike and path in self._old_colliders and path in self._new_colliders:
            yield from self._of_geometry(path)

    def _in_new_units(self, key: str, text: str, turns: bool) -> str:
        rows = vendors.attributes_named(key)
        turns = turns and not vendors.instance_in(key).startswith(("trans", "linear", "distance"))
        was, now = (
            rows[0].unit.in_si(units.meters, units.kilograms, turns=turns) if rows else 1
            for units in (self._old_units, self._new_units)
        )
        return scaled(text, was / now)

    def _of_geometry(self, path: str) -> Iterator[Difference]:
        """Compare a collider by figures that hold in any units, and its size in any frame."""
        old, new = self._old_colliders[path], self._new_colliders[path]
        measures = {
            "size in metres": [sorted(math.hypot(*e) for e in c.edges[1:]) for c in (old, new)]
        }
        if not self._is_reframed(path):
            measures["centre in metres"] = [list(c.box.centre) if c.box else [] for c in (old, new)]
        elif "mesh:area" in self._old[path].values:  # its points may be saved in the new frame
            sides = (self._old, self._old_units.meters), (self._new, self._new_units.meters)
            measures = {
                "area in square metres": [_area(prims[path], unit) for prims, unit in sides]
            }
        for name, (was, now) in measures.items():
            least = 0 if name.startswith("area") else 1e-4
            if len(was) != len(now) or not all(
                is_close(a, b, least) for a, b in zip(was, now, strict=True)
            ):
                yield Difference(path, name, figures(was), figures(now))


def _colliders(mechanism: Mechanism) -> Mapping[str, Collider]:
    on_bodies = (collider for body in mechanism.bodies.values() for collider in body.colliders)
    return {collider.path: collider for collider in (*on_bodies, *mechanism.static_colliders)}


def _area(mesh: DescribedPrim, meters_per_unit: float) -> list[float]:
    scale = abs(math.prod(numbers_in(mesh.values.get("pose:scale", "1")))) ** (1 / 3)
    return [
        area * (scale * meters_per_unit) ** 2
        for area in numbers_in(mesh.values.get("mesh:area", ""))
    ]


def _is_covered(key: str, has_one_axis: bool) -> bool:
    rows = vendors.attributes_named(key)
    is_compared = any(row.quantity in QUANTITIES for row in rows)
    is_covered = key in ("type", "pose:position", "pose:rotation") or bool(_COVERED.fullmatch(key))
    return is_covered or (has_one_axis and (is_compared or key.startswith("limit:")))

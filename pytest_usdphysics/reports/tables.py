"""The text of `usdphysics info`, for a terminal of 100 columns."""

from __future__ import annotations

import math
import shutil
import textwrap
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ..model.engines import ENGINES, NEWTON, PHYSX
from ..model.geometry import Vector, box_around
from ..model.mechanism import Mechanism
from ..model.parts import Axis, Body, Joint
from ..text import count, printable, short, some
from .inventory import COLUMNS, Inventory, density_of

_LEAST_WIDTH = 100
_LENGTHS = {1.0: "metres", 0.01: "centimetres", 0.001: "millimetres"}
_MASSES = {1.0: "kilograms", 0.001: "grams"}
_MOST_VARIANT_SETS = 10


def describe(inventory: Inventory) -> Iterator[str]:
    """Yield the lines about one asset."""
    yield printable(inventory.asset)
    for label, text in _overview(inventory):
        yield from _wrapped(text, f"  {label:<11}")
    if inventory.bodies:
        yield from ("", *_links(inventory))
        if inventory.tree.joints:
            yield from ("", *_joints(inventory))
    for note in (*_engines_notes(inventory), *inventory.notes):
        yield from ("", *_wrapped(note))


def list_assets(rows: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    """Yield the lines about many assets."""
    figures = [[_cell(row[column]) for column in COLUMNS[1:-1]] for row in rows]
    widths = (max(map(len, column)) for column in zip(COLUMNS[1:-1], *figures, strict=True))
    room = _width() - sum(width + 1 for width in widths)
    names = _cut_to(room, _distinct_ends([row["asset"] for row in rows], room))
    cells = zip(names, figures, (row["faults"] for row in rows), strict=True)
    yield from _table([COLUMNS, *([name, *each, faults] for name, each, faults in cells)], gap=1)
    yield "Masses are in kg, sizes in m and densities in kg/m3. `usdphysics check` explains faults."


def _overview(inventory: Inventory) -> Iterator[tuple[str, str]]:
    if inventory.problem:
        yield "Incomplete" if inventory.mechanism else "Unreadable", inventory.problem
    if mechanism := inventory.mechanism:
        yield "Units", _units(mechanism)
        yield "Size", _overall_size(inventory)
        bodies = count(len(inventory.bodies), "rigid body", "rigid bodies")
        yield "Mass", f"{_number(inventory.mass)} kg in {bodies}" if inventory.bodies else bodies
        if inventory.bodies:
            yield "Anchored", _anchors(inventory)
    for index, each in enumerate(inventory.variant_sets[:_MOST_VARIANT_SETS]):
        choices = [f"[{name}]" if name == each.selected else name for name in each.choices]
        yield "" if index else "Variants", f"{each.name} on {short(each.prim)}: {some(choices, 20)}"
    if len(inventory.variant_sets) > _MOST_VARIANT_SETS:
        yield "", "and more sets"
    if inventory.faults and (not mechanism or mechanism.format == "USD"):
        yield "Faults", f"{', '.join(inventory.faults)}. `usdphysics check` explains them."
    elif mechanism and mechanism.format == "USD":
        yield "Faults", "none under the strict rules"


def _units(mechanism: Mechanism) -> str:
    meters, kilograms, up_axis = mechanism.units
    length = _LENGTHS.get(float(f"{meters:.6g}"), f"{meters:g} m a unit")
    mass = _MASSES.get(float(f"{kilograms:.6g}"), f"{kilograms:g} kg a unit")
    converted = "" if (meters, kilograms) == (1, 1) else " (the figures below are in m and kg)"
    return f"{length}, {mass}, {up_axis} up{converted}"


def _overall_size(inventory: Inventory) -> str:
    if size := inventory.size:
        return f"{_size(size)} m around the colliders"
    drawn = (box.placed(body.pose) for body in inventory.bodies if (box := body.drawn_box))
    if around := box_around(drawn):
        return f"no colliders; {_size(around.size)} m around what is drawn"
    return "no colliders of a known size"


def _anchors(inventory: Inventory) -> str:
    def how(body: Body) -> str:
        above = [j for j in inventory.tree.joints_above[body.path] if not j.parent]
        if not above:
            return f"{body.name} is kinematic"
        at = ", ".join(map(_number, body.pose.position))
        return f"{body.name} at ({at}), by the {above[0].kind} joint {above[0].name}"

    return some(list(map(how, inventory.anchored)), 5, "; ") or "no, it is free to move"


def _links(inventory: Inventory) -> Iterator[str]:
    rows = [["link", "mass", "size", "density", "colliders"]]
    for name, body in zip(_names(inventory.bodies), inventory.bodies, strict=True):
        shapes = Counter(
            (each.type_name == "Mesh" and each.approximation) or each.type_name or "group"
            for each in body.colliders
            if each.enabled
        )
        colliders = [shape if n == 1 else f"{n} {shape}" for shape, n in shapes.most_common()]
        mass = ("*" if "mass" in body.unstated else "") + _number(body.mass_in().mass)
        size = _size(body.box.size) if body.box else "-"
        rows.append([name, mass, size, _cell(density_of([body])), some(colliders, 3) or "none"])
    yield from _table(rows)
    yield "Masses are in kg, sizes in m, and densities in kg/m3 of the box around the colliders."
    if any("mass" in body.unstated for body in inventory.bodies):
        yield "* The file states no mass. This one follows from the colliders and their density."


def _joints(inventory: Inventory) -> Iterator[str]:
    tree, fixed, remarks = inventory.tree, [], []
    mechanism, joints, loops = tree.mechanism, tree.joints, {joint.path for joint in tree.loops}
    head = ["joint", "type", "low", "high", "stiffness", "damping", "effort", "load"]
    rows = [[*head, *(engine.title for engine in ENGINES), ""]]
    for name, joint in zip(_names(joints), joints, strict=True):
        if not joint.moves:
            fixed.append(name)
            continue
        indices = [_cell(inventory.indices[engine.name].get(joint.path)) for engine in ENGINES]
        if mimic := mechanism.mimic_of(joint):
            remarks.append(f"{name} mimics {mechanism.joints[mimic.leader].name}")
        if joint.path in loops:
            remarks.append(f"{name} closes a loop")
        has_load = joint.kind in ("revolute", "prismatic") and joint.path not in loops
        load = _cell(round(abs(tree.load(joint)), 6) if has_load else None)  # not 1e-17
        for axis in joint.axes or [Axis(joint.path, "")]:
            label = f"{name}:{axis.name}" if len(joint.axes) > 1 else name
            rows.append([label, joint.kind, *_figures(joint, axis), load, *indices, ""])
    if len(rows) > 1:
        yield from _table(rows, gap=1)
        yield from _wrapped(
            "Limits are in degrees or m, and gains per radian or m. Effort and load are in N m or "
            "N; the load is gravity's, in the saved pose. The last columns are each engine's index."
        )
    yield from _wrapped(some(remarks, 20, "; "))
    if fixed:
        yield from _wrapped(f"{count(len(fixed), 'fixed joint')}: {some(fixed, 20)}")


def _figures(joint: Joint, axis: Axis) -> Iterator[str]:
    limits = [axis.low, axis.high]
    if joint.cone and min(joint.cone) >= 0 and axis.direction != joint.direction:
        limits = [-max(joint.cone), max(joint.cone)]
    yield from (_number(math.degrees(limit) if axis.turns else limit) for limit in limits)
    yield _number(axis.value("drive stiffness") + axis.value("stiffness"))
    yield _number(axis.value("drive damping") + axis.value("damping"))
    yield _number(axis.value("effort"))


def _engines_notes(inventory: Inventory) -> Iterator[str]:
    if inventory.indices[PHYSX.name] != inventory.indices[NEWTON.name]:
        yield (
            "PhysX and Newton number the joints differently. Code or a policy that goes by index "
            "has to be reordered for the other engine."
        )
    tree, bodies = inventory.tree, inventory.tree.mechanism.bodies
    for robot in list(tree.robots)[:5]:
        physx, newton = (bodies[tree.base_in(engine, robot)].name for engine in (PHYSX, NEWTON))
        if tree.base_in(PHYSX, robot) != tree.base_in(NEWTON, robot):
            yield (
                f"PhysX takes {physx} as the base, and Newton {newton}. No link of this free "
                "robot has PhysicsArticulationRootAPI, so PhysX picks the one in the middle. To "
                f"choose, move that schema to {newton}."
            )
        elif len(tree.robots[robot]) > 1:
            yield f"PhysX and Newton take {physx} as the base."


def _table(rows: Sequence[Sequence[str]], gap: int = 2) -> Iterator[str]:
    """Lay out a head and its rows. Each has a name, figures, and a last column of text.

    Nothing is cut. A name or a text for which there is no room gets a line of its own.
    """
    rows, width = [list(map(printable, row)) for row in rows], _width()
    widest, *widths, _ = (max(map(len, column)) for column in zip(*rows, strict=True))
    room = width - sum(each + gap for each in widths)
    first, label = min(widest, room), rows[0][-1]
    for index, (name, *figures, text) in enumerate(rows):
        if len(name) > first:
            yield from _wrapped(name)
        line = f"{name if len(name) <= first else '':<{first}}"
        line += "".join(f"{cell:>{w + gap}}" for cell, w in zip(figures, widths, strict=True))
        if len(line) + 2 + max(len(text), len(label)) <= width:
            yield f"{line}  {text}".rstrip()
        else:
            yield line
            yield from _wrapped(text, f"    {label}: " if label else "    ") if index else ()


def _names(parts: Sequence[Body | Joint]) -> list[str]:
    """Parts go by their names. Those that share one get as much of their path as it takes."""
    uses = Counter(part.name for part in parts)
    ends = _distinct_ends([part.path for part in parts], room=0)
    pairs = zip(parts, ends, strict=True)
    return [part.name if uses[part.name] == 1 else end for part, end in pairs]


def _distinct_ends(paths: Sequence[str], room: int) -> list[str]:
    """Drop the first folders of each path that is too long, but none that tells it from another."""

    def ends(path: str) -> Iterator[str]:
        names = path.split("/")
        return ("/".join(names[first:]) for first in range(1, len(names)))

    uses = Counter(end for path in paths for end in (path, *ends(path)))
    shortened = []
    for path in paths:
        distinct = [end for end in ends(path) if uses[end] == 1]
        choices = [path, *(f".../{end}" for end in distinct), *distinct[-1:]]
        shortened.append(next((each for each in choices if len(each) <= room), choices[-1]))
    return shortened


def _cut_to(room: int, names: Sequence[str]) -> list[str]:
    """Drop the middle of each name that is too long, unless it would then look like another."""
    start, end = room // 3, room - room // 3 - len("...")
    cut = [name if len(name) <= room else f"{name[:start]}...{name[-end:]}" for name in names]
    uses = Counter(cut)
    return [new if uses[new] == 1 else old for new, old in zip(cut, names, strict=True)]


def _wrapped(text: str, start: str = "") -> list[str]:
    lines = textwrap.wrap(printable(text), _width() - len(start), break_on_hyphens=False)
    # A line of its own may start with what was harmless in the middle of one.
    return [printable(f"{' ' * len(start) if n else start}{line}") for n, line in enumerate(lines)]


def _width() -> int:
    return max(_LEAST_WIDTH, shutil.get_terminal_size().columns)


def _size(size: Vector) -> str:
    return " x ".join(map(_number, size))


def _cell(value: float | bool | None) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "-" if value is None else str(value) if isinstance(value, int) else _number(value)


def _number(value: float) -> str:
    """Write three digits or so. What is unlimited is a dash."""
    if math.isinf(value):
        return "-"
    if 999.5 <= abs(value) < 999_999.5:
        return f"{value:.0f}"
    digits = 2 if abs(value) < 0.1 else 3  # to keep the columns narrow
    return f"{value + 0.0:.{digits}g}".replace("e+0", "e").replace("e+", "e").replace("e-0", "e-")

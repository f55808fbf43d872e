"""The text of `usdphysics info`, for a terminal of 100 columns."""

import math
import os
import shutil
import textwrap
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ..model.engines import ENGINES, NEWTON, PHYSX, Engine
from ..model.geometry import Vector, box_around
from ..model.mechanism import Units
from ..model.parts import WORLD, Axis, Body, Joint
from ..model.tree import Tree
from ..text import at_most, count, printable, short, some
from .inventory import COLUMNS, Inventory

_LEAST_WIDTH = 100
_LENGTHS = {1.0: "metres", 0.01: "centimetres", 0.001: "millimetres"}
_MASSES = {1.0: "kilograms", 0.001: "grams"}


def describe(inventory: Inventory) -> Iterator[str]:
    """Yield the lines about one asset."""
    yield from _wrapped(inventory.asset)
    for label, text in _overview(inventory):
        yield from _wrapped(text, f"  {label:<11}")
    if inventory.bodies:
        yield from ("", *_links(inventory))
    if joints := list(_joints(inventory.tree)):
        yield from ("", *joints)
    if notes := [*at_most(5, list(dict.fromkeys(_in_engines(inventory.tree)))), *inventory.notes]:
        yield from ("", *(line for note in notes for line in _wrapped(note)))


def list_assets(rows: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    """Yield a row for each asset. Where paths are too long, their folder gets a line above them."""
    figures = [[_cell(row[column]) for column in COLUMNS[1:-1]] for row in rows]
    widths = (max(map(len, column)) for column in zip(COLUMNS[1:-1], *figures, strict=True))
    room = _width() - sum(width + 1 for width in widths)
    table, folder = [list(COLUMNS)], ""

    def name_in(folder: str, path: str) -> str:
        return f"  {path.removeprefix(folder)}" if folder else path

    for row, cells in zip(rows, figures, strict=True):
        path, last_folder = row["asset"], folder
        if not path.startswith(folder) or len(name_in(folder, path)) > room:
            # Assets often have a folder each, so try the one above that before their own.
            above = ["", *[path[: at + 1] for at, char in enumerate(path) if char == "/"][-2:]]
            folder = next((each for each in above if len(name_in(each, path)) <= room), above[-1])
        if folder not in (last_folder, ""):
            table.append([folder, *[""] * len(COLUMNS[1:])])
        table.append([name_in(folder, path), *cells, row["faults"]])
    yield from _table(table, gap=1)
    yield "Masses are in kg, sizes in m and densities in kg/m3. A dash is unknown."
    if any(row["faults"] for row in rows):
        yield "To have the faults explained, run `usdphysics check` on the same files."


def _overview(inventory: Inventory) -> Iterator[tuple[str, str]]:
    mechanism = inventory.mechanism
    if inventory.problem:
        yield "Incomplete" if mechanism else "Unreadable", inventory.problem
    if not mechanism:
        return
    yield "Units", _units(mechanism.units)
    yield "Size", _overall_size(inventory)
    yield "Mass", _mass(inventory)
    if inventory.bodies:
        yield "Anchored", _anchors(inventory)
    sets = []
    for prim, name, selected, choices in inventory.variant_sets:
        marked = [f"[{choice}]" if choice == selected else choice for choice in choices]
        sets.append(f"{name} on {short(prim)}: {some(marked, 20)}")
    yield from (("" if n else "Variants", text) for n, text in enumerate(at_most(10, sets)))
    if inventory.faults:
        yield "Faults", f"{', '.join(inventory.faults)}. For details, run `usdphysics check` on it."
    elif mechanism.format == "USD":
        yield "Faults", "none under the strict rules"
    for engine in inventory.more_faults_in:
        yield "", f"Some faults affect only {engine.title}. To see them, add --engine={engine.name}"


def _units(units: Units) -> str:
    meters, kilograms, up_axis = units
    length = _LENGTHS.get(float(f"{meters:.6g}"), f"{meters:g} m a unit")
    mass = _MASSES.get(float(f"{kilograms:.6g}"), f"{kilograms:g} kg a unit")
    converted = "" if (meters, kilograms) == (1, 1) else " (the figures below are in m and kg)"
    return f"{length}, {mass}, {up_axis} up{converted}"


def _overall_size(inventory: Inventory) -> str:
    if inventory.colliders is None:
        return "not measured, since its static colliders are copies in instances"
    if (size := inventory.size) and all(map(math.isfinite, size)):
        return f"{_size(size)} m around the colliders"
    if inventory.colliders:
        is_usd = inventory.tree.mechanism.format == "USD"
        why = "empty or not finite" if is_usd else "a mesh whose file was not read"
        return f"unknown, since a collider is {why}"
    drawn = (box.placed(body.pose) for body in inventory.bodies if (box := body.drawn_box))
    around = box_around(drawn)
    return "no colliders" + (f"; {_size(around.size)} m around what is drawn" if around else "")


def _mass(inventory: Inventory) -> str:
    bodies = count(len(inventory.bodies), "rigid body", "rigid bodies")
    if (mass := inventory.mass) is None:
        return bodies
    # Engines differ in how they weigh a mesh, or a link that has nothing to weigh.
    built = {e.title: sum(body.mass_in(e).mass for body in inventory.bodies) for e in ENGINES}
    differing = {name: n for name, n in built.items() if abs(n - mass) > abs(mass) / 100}
    others = [f"{_number(n)} kg in {name}" for name, n in differing.items()]
    return f"{_number(mass)} kg in {bodies}" + (f" ({', '.join(others)})" if others else "")


def _anchors(inventory: Inventory) -> str:
    def how(body: Body) -> str:
        joints = [j for j in inventory.tree.joints_above[body.path] if j.parent == WORLD]
        if not joints:
            return f"{body.name} is kinematic"
        at = ", ".join(_number(round(number, 6)) for number in body.pose.position)
        by = " and ".join(f"the {joint.kind} joint {joint.name}" for joint in joints)
        return f"{body.name} at ({at}), by {by}"

    if inventory.anchored is None:
        return "left to the importer, since the URDF has no link named world"
    return some(list(map(how, inventory.anchored)), 5, "; ") or "no, it is free to move"


def _links(inventory: Inventory) -> Iterator[str]:
    bodies, rows = inventory.bodies, [["link", "mass", "size", "density", "colliders"]]
    for name, body in zip(_names(bodies), bodies, strict=True):
        shapes = Counter(
            (each.type_name == "Mesh" and each.approximation) or each.type_name or "shape"
            for each in body.colliders
            if each.enabled
        )
        kinds = [f"{n} {'Mesh' if shape == 'none' else shape}" for shape, n in shapes.most_common()]
        mass = ("*" if "mass" in body.unstated else "") + _number(body.mass_in().mass)
        size = _size(body.box.size) if body.box else "-"
        density = _cell(inventory.density_of([body]))
        rows.append([name, mass, size, density, some(kinds, 3) or "none"])
    yield from _table(rows, gap=2)
    yield "Masses are in kg, sizes in m, and densities in kg/m3 of the box around the colliders."
    if any("mass" in body.unstated for body in bodies):
        yield "* The link states no mass of its own, so this is what its colliders give it."


def _joints(tree: Tree) -> Iterator[str]:
    mechanism, joints, loops = tree.mechanism, tree.joints, {joint.path for joint in tree.loops}
    names = dict(zip((joint.path for joint in joints), _names(joints), strict=True))
    indices = [
        {path: n for robot in tree.robots for n, path in enumerate(_order(tree, engine, robot))}
        for engine in ENGINES
    ]
    head = ["joint", "type", "low", "high", "stiffness", "damping", "effort", "load"]
    rows, remarks = [[*head, *(engine.title for engine in ENGINES), ""]], []
    for joint in (joint for joint in joints if joint.moves):
        name, numbers = names[joint.path], [_cell(each.get(joint.path)) for each in indices]
        if mimic := mechanism.mimic_of(joint):
            remarks.append(f"{name} mimics {names.get(mimic.leader, mimic.leader)}")
        has_load = joint.kind in ("revolute", "prismatic") and joint.path not in loops
        load = _cell(round(abs(tree.load(joint)), 6) if has_load else None)  # not 1e-17
        for axis in joint.axes or [Axis(joint.path, "")]:
            label = f"{name}:{axis.name}" if len(joint.axes) > 1 else name
            rows.append([label, joint.kind, *_figures(joint, axis), load, *numbers, ""])
    if len(rows) > 1:
        yield from _table(rows, gap=1)
        yield from _wrapped(
            "Limits are in degrees or m, gains per radian or m, and effort and load in N m or N. "
            "A dash is none. The load is what gravity puts on the joint in the saved pose. The "
            "last two columns are the joint's index in each engine."
        )
    yield from _wrapped(some(remarks, 20, "; "))
    idle = [j.name for j in mechanism.joints.values() if j.on_stage and j.path not in names]
    for title, listed in (
        ("Fixed joints", [names[joint.path] for joint in joints if not joint.moves]),
        ("Joints that close a loop", [names[joint.path] for joint in tree.loops]),
        ("Joints that hold no link (disabled, broken, or only coupling others)", idle),
    ):
        yield from _wrapped(f"{title}: {some(listed, 20)}") if listed else ()


def _figures(joint: Joint, axis: Axis) -> Iterator[str]:
    is_swing = joint.cone and axis.direction != joint.direction
    limits = joint.limits if is_swing else (axis.low, axis.high)
    low, high = (math.degrees(limit) if axis.turns else limit for limit in limits)
    stiffness = axis.value("drive stiffness") + axis.value("stiffness")
    damping = axis.value("drive damping") + axis.value("damping")
    for number in (low, high, stiffness, damping, axis.value("effort")):
        yield "-" if math.isinf(number) else _number(number)


def _order(tree: Tree, engine: Engine, robot: str) -> list[str]:
    """An engine numbers only the joints of an articulation."""
    mechanism = tree.mechanism.in_engine(engine)
    is_articulation = mechanism.roots_over(mechanism.piece_of(robot))
    return [joint.path for joint in tree.joint_order(engine, robot)] if is_articulation else []


def _in_engines(tree: Tree) -> Iterator[str]:
    """Say what the user's code has to know of each robot: its joints' order, and its base."""
    mechanism = tree.mechanism
    robots = [robot for robot, bodies in tree.robots.items() if len(bodies) > 1]
    orders = ([_order(tree, engine, robot) for engine in (PHYSX, NEWTON)] for robot in robots)
    if any(one and other and one != other for one, other in orders):
        yield (
            "PhysX and Newton number the joints differently. Code or a policy that goes by index "
            "has to be reordered for the other engine."
        )
    for robot in robots:
        bases = [tree.base_in(engine, robot) for engine in (PHYSX, NEWTON)]
        physx, newton = (mechanism.bodies[base].name for base in bases)
        if not mechanism.roots_over(mechanism.piece_of(robot)):
            yield (
                f"The joints at {newton} are in no articulation, so they have no index. To make "
                f"one, apply PhysicsArticulationRootAPI to {newton}."
            )
        elif bases[0] == bases[1]:
            yield f"PhysX and Newton take {physx} as the base."
        else:
            yield (
                f"PhysX takes {physx} as the base, and Newton {newton}. PhysicsArticulationRootAPI "
                "is on none of this free robot's links, so PhysX picks the one in the middle. To "
                f"make them agree, move that schema to {newton}."
            )


def _table(rows: Sequence[Sequence[str]], gap: int) -> Iterator[str]:
    """Lay out a head and its rows. Each has a name, figures, and a last column of text.

    Nothing is cut. A name or a text for which there is no room gets a line of its own.
    """
    rows, width = [list(map(printable, row)) for row in rows], _width()
    _, *widths, _ = (max(map(len, column)) for column in zip(*rows, strict=True))
    room, label = width - sum(each + gap for each in widths), rows[0][-1]
    first = max((len(name) for name, cell, *_ in rows if cell and len(name) <= room), default=0)
    for index, (name, *figures, text) in enumerate(rows):
        if len(name) > first or not any(figures):
            yield from _wrapped(name)
            name = ""
        line = name.ljust(first)
        line += "".join(cell.rjust(each + gap) for cell, each in zip(figures, widths, strict=True))
        fits = len(line) + 2 + len(text) <= width
        if line := (f"{line}  {text}" if fits else line).rstrip():
            yield line
        if index and not fits:
            yield from _wrapped(text, f"      {label}: ")


def _names(parts: Sequence[Body | Joint]) -> list[str]:
    """Parts go by their names. Those that share one get their paths from where these part."""
    folders: dict[str, list[list[str]]] = {}
    for part in parts:
        folders.setdefault(part.name, []).append(part.path.split("/")[:-1])
    shared = {
        name: len(os.path.commonprefix(each))  # noqa: RUF071 (these are lists of whole names)
        for name, each in folders.items()
        if len(each) > 1
    }
    return [
        part.path.split("/", shared[part.name])[-1] if part.name in shared else part.name
        for part in parts
    ]


def _wrapped(text: str, start: str = "") -> list[str]:
    lines = textwrap.wrap(printable(text), _width() - len(start), break_on_hyphens=False)
    # A line of its own may start with what was harmless in the middle of one.
    return [printable(f"{' ' * len(start) if n else start}{line}") for n, line in enumerate(lines)]


def _width() -> int:
    return max(_LEAST_WIDTH, shutil.get_terminal_size().columns)


def _size(size: Vector) -> str:
    return "?" if all(map(math.isnan, size)) else " x ".join(map(_number, size))


def _cell(value: float | bool | None) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "-" if value is None else str(value) if isinstance(value, int) else _number(value)


def _number(value: float) -> str:
    """Write three digits or so, in few characters."""
    if 999.5 <= abs(value) < 999_999.5:
        return f"{value:.0f}"
    digits = 2 if abs(value) < 0.01 else 3
    return f"{value + 0.0:.{digits}g}".replace("e+0", "e").replace("e+", "e").replace("e-0", "e-")

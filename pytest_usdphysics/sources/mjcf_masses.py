"""The mass properties of an MJCF body, from its <inertial> or from its geoms."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from .geometry import Array, length, pose, turn_onto
from .masses import UNKNOWN, WATER, MassProperties, lumped, solid, tensor
from .mjcf_file import MjcfFile
from .xml_file import Element

Placed = tuple[Element, Array]  # an element, and the frame in its body that it is given in
_ALL = ("mass", "centre", "inertia")


def body_mass(
    file: MjcfFile, inertial: Placed | None, geoms: Sequence[Placed]
) -> tuple[MassProperties, Sequence[str]]:
    """Return the properties, and those of them that the file leaves to MuJoCo."""
    from_geoms = file.compiler.get("inertiafromgeom", "auto")
    low, high = file.compiler.numbers("inertiagrouprange", (0, 5))
    geoms = [(geom, frame) for geom, frame in geoms if low <= geom.number("group", 0) <= high]
    if geoms and (from_geoms == "true" or (from_geoms == "auto" and not inertial)):
        mass = lumped(_geom_mass(file, geom, frame) for geom, frame in geoms)
        return _bounded(file, mass), _ALL
    stated = _inertial(file, *inertial) if inertial else MassProperties()
    mass = _bounded(file, stated)
    unstated = [] if mass.mass == stated.mass else ["mass"]
    return mass, unstated if mass.inertia is stated.inertia else [*unstated, "inertia"]


def _inertial(file: MjcfFile, inertial: Element, frame: Array) -> MassProperties:
    if inertial.get("fullinertia"):
        inertia = tensor(*inertial.numbers("fullinertia", [0] * 6))
    else:
        inertia = np.diag(inertial.numbers("diaginertia", (0.0, 0.0, 0.0)))
    mass = MassProperties(inertial.number("mass", 0), inertia=inertia)
    return mass.placed(frame @ file.placement(inertial))


def _bounded(file: MjcfFile, mass: MassProperties) -> MassProperties:
    """Apply the compiler's corrections. An inertia that needs none stays the same object."""
    least_mass, least = (file.compiler.number(name, 0) for name in ("boundmass", "boundinertia"))
    balances = file.compiler.get("balanceinertia") == "true"
    if mass.mass < least_mass:
        mass = mass._replace(mass=least_mass)
    if (least or balances) and np.isfinite(mass.inertia).all():
        moments, axes = np.linalg.eigh(mass.inertia)
        corrected = np.maximum(moments, least)
        if balances and corrected[0] + corrected[1] < corrected[2]:
            corrected[:] = corrected.mean()
        if (corrected != moments).any():
            mass = mass._replace(inertia=axes @ np.diag(corrected) @ axes.T)
    return mass


def _geom_mass(file: MjcfFile, geom: Element, frame: Array) -> MassProperties:
    shape, density = geom.get("type", "sphere"), geom.number("density", WATER)
    given = geom.number("mass", 0) if geom.get("mass") else None
    if shape == "plane" or (density if given is None else given) == 0:
        return MassProperties()
    is_simple = shape in ("sphere", "ellipsoid", "box", "capsule", "cylinder")
    if not is_simple or geom.get("mesh") or geom.get("shellinertia") == "true":
        return UNKNOWN if given is None else UNKNOWN._replace(mass=given)  # we read no mesh files
    x, y, z = geom.numbers("size", (0, 0, 0), least=1)
    size = {"sphere": [x, x, x], "capsule": [x, x, y], "cylinder": [x, x, y]}.get(shape, [x, y, z])
    placement = file.placement(geom)
    if geom.get("fromto"):
        start, end = np.reshape(geom.numbers("fromto", [0] * 6), (2, 3))
        size = [x, x, length(end - start) / 2]
        placement = pose((start + end) / 2, turn_onto(start - end))
    volume = solid("sphere" if shape == "ellipsoid" else shape, size, frame @ placement)
    return volume.scaled(density) if given is None else volume.weighing(given)

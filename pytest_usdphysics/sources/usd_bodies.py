"""The bodies of a stage, with the mass properties that an engine would give them."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence

import numpy as np

from ..model import facts
from ..model.optional_facts import Mass, Pose
from ..model.paths import name_of
from ..model.robot_facts import LinkFacts, Solid
from .blueprint import Body, Place
from .geometry import AXES, ORIGIN, Array, from_quaternion, moved, pose, unit
from .masses import WATER, MassProperties, lumped, solid, tensor

_ATTRIBUTES = {
    "": "",
    "mass": "physics:mass",
    "centre": "physics:centerOfMass",
    "inertia": "physics:diagonalInertia",
    "second inertia": "newton:inertia",
}


def place_of(stage: facts.Stage, prim: facts.Body | facts.Joint, attribute: str = "") -> Place:
    source = stage.origins.get(prim.path, {}).get(attribute, prim.source)
    return Place(source.file, spec=source.spec, attribute=attribute) if source else Place()


def matrix_of(stage: facts.Stage, frame: Pose) -> Array:
    position = np.multiply(frame.position, stage.meters_per_unit)
    return pose(position, from_quaternion(frame.rotation))


def read_body(stage: facts.Stage, body: facts.Body) -> Body:
    link, given = stage.robot_facts.links[body.path], _applied(stage.masses[body.path])
    meters, kilograms = stage.meters_per_unit, stage.robot_facts.kilograms_per_unit
    newtons = tensor(*link.newton_inertia) if len(link.newton_inertia) == 6 else None
    inertia = _inertia(given) if any(given.inertia) else newtons
    is_stated = {"mass": given.mass > 0, "centre": given.centre, "inertia": inertia is not None}

    mass = _estimate(link, given.density, WATER * meters**3 / kilograms)
    if is_stated["mass"]:
        mass = mass.weighing(given.mass)
    if is_stated["centre"]:
        centre = np.multiply(given.centre, link.scale)
        mass = MassProperties(mass.mass, centre, mass.inertia_about(centre))
    if inertia is not None:
        mass = mass._replace(inertia=inertia)

    to_si = kilograms * meters**2
    return Body(
        path=body.path,
        name=name_of(body.path),
        pose=matrix_of(stage, link.pose),
        mass=MassProperties(mass.mass * kilograms, mass.centre * meters, mass.inertia * to_si),
        places={kind: place_of(stage, body, name) for kind, name in _ATTRIBUTES.items()},
        unstated=[kind for kind, stated in is_stated.items() if not stated],
        colliders=link.colliders,
        display_name=link.display_name,
        is_kinematic=body.kinematic,
        second_inertia=None if newtons is None or newtons is inertia else newtons * to_si,
    )


def _applied(mass: Mass) -> Mass:
    return mass if mass.is_applied else Mass()


def _inertia(mass: Mass) -> Array:
    axes = from_quaternion(mass.axes) if math.isfinite(sum(mass.axes)) else AXES * math.nan
    return axes @ np.diag(mass.inertia) @ axes.T


def _estimate(link: LinkFacts, density: float, water: float) -> MassProperties:
    by_collider = itertools.groupby(link.solids, key=lambda each: each.path)
    return lumped(_collider(list(shapes), density, water) for _, shapes in by_collider)


def _collider(shapes: Sequence[Solid], body_density: float, water: float) -> MassProperties:
    """A collider's own values come before its body's density, and that before its material's."""
    own = _applied(shapes[0].mass)
    densities = (own.density, body_density, shapes[0].material_density, water)
    mass = lumped(map(_volume, shapes)).scaled(next(each for each in densities if each > 0))
    if own.mass > 0:
        mass = mass.weighing(own.mass)
    matrix = np.reshape(shapes[0].matrix, (4, 4)).T
    if own.centre:
        mass = mass._replace(centre=moved(matrix, np.array(own.centre)))
    if any(own.inertia):
        axes = np.column_stack([unit(column) for column in matrix[:3, :3].T])
        mass = mass._replace(inertia=axes @ _inertia(own) @ axes.T)
    return mass


def _volume(shape: Solid) -> MassProperties:
    matrix = np.reshape(shape.matrix, (4, 4)).T
    if shape.shape in ("box", "mesh"):
        return solid(shape.shape, shape.size, matrix)
    # Engines keep a round shape round, by taking the largest of its scales.
    x, y, z = np.linalg.norm(matrix[:3, :3], axis=0)
    scales = [max(x, y, z)] * 3 if shape.shape == "sphere" else [max(x, y), max(x, y), z]
    axes = np.column_stack([unit(column) for column in matrix[:3, :3].T])
    size = np.multiply(shape.size, scales).tolist()
    return solid(shape.shape, size, pose(moved(matrix, ORIGIN), axes))

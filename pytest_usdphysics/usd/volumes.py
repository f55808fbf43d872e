"""The mass properties that each engine gives a body, from what it states and from its colliders.

Both engines add colliders up as OpenUSD's ComputeMassProperties does. They differ in what they
weigh: Newton takes a mesh as it is, and PhysX the shape that it collides with in its place.

PhysX's are estimates where it fits a shape by a method of its own: a bounding sphere, a convex
decomposition, or a hull of more corners than it allows.
"""

import dataclasses
import functools
import math
from collections.abc import Hashable, Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pxr import Usd, UsdGeom, Vt

from ..model.attributes import INERTIA
from ..model.engines import ENGINES, NEWTON, PHYSX, Engine
from ..model.geometry import (
    AXES,
    NO_TURN,
    ORIGIN,
    MassProperties,
    Pose,
    Tensor,
    Vector,
    combined,
    minus,
    normalised,
    principal,
    rotation_between,
    tensor,
)
from ..model.mechanism import Mechanism
from ..model.parts import Body, Collider, Mass
from .colliders import dense_material
from .shapes import ROUND, START, along_z, mesh_arrays, triangles_of, where_authored
from .values import ValueLog, Values
from .view import StageView

Array = NDArray[np.float64]
MeshForm = Literal["mesh", "closed mesh", "hull", "box", "sphere"]

_WATER = 1000.0  # the density that engines assume, in kilograms a cubic metre
_STAND_IN_RADIUS = 0.1  # in metres: a mass without a shape gets the inertia of such a ball
_FORMS: dict[str, MeshForm] = {
    "convexHull": "hull",
    "boundingCube": "box",
    "boundingSphere": "sphere",
    # These follow the mesh closely enough.
    "convexDecomposition": "closed mesh",
    "sdf": "closed mesh",
    "sphereFill": "closed mesh",
}


@np.errstate(all="ignore")  # NaN in a file is kept, and is no cause for a warning
def with_masses(view: StageView, mechanism: Mechanism) -> Mechanism:
    weigher = _Weigher(view)
    bodies = {path: weigher.weighed(body) for path, body in mechanism.bodies.items()}
    return dataclasses.replace(mechanism, bodies=bodies)


class _Weigher:
    """Weighs the bodies of one stage. An engine of None stands for "what the file says"."""

    def __init__(self, view: StageView) -> None:
        self._view = view
        # Each collider is weighed for each engine, and most often as the same shape.
        self._shape = functools.cache(_Shapes(view).weigh)
        self._material = functools.cache(lambda path: dense_material(view, view.prim(path)))

    def weighed(self, body: Body) -> Body:
        stated = self._stated(body.path, body.mass, body.path)
        masses = {engine.name: self._body(body, stated, engine) for engine in ENGINES}
        own = self._body(body, stated, None)
        is_stated = {
            "mass": stated.mass > 0,
            "centre": stated.centre,
            "inertia": any(stated.inertia) or self._newtons_inertia(body),
        }
        return body._replace(
            masses={"": own, **{name: mass for name, mass in masses.items() if mass != own}},
            unstated=[kind for kind, is_there in is_stated.items() if not is_there],
        )

    def _stated(self, path: str, mass: Mass, body: str) -> Mass:
        """Unlike USD's parser, both engines convert a mass of the wrong type, such as a double."""
        view = self._view
        if mass.is_applied and path in view.value_log.mistyped:
            log = ValueLog(view.layers, view.units, converts=True)
            mass = view.placed_mass(Values(view.prim(path), path, "", log), body)
        return mass if mass.is_applied else Mass()

    def _body(self, body: Body, stated: Mass, engine: Engine | None) -> MassProperties:
        standard = _inertia(stated) if any(stated.inertia) else None
        newtons = None if engine == PHYSX else self._newtons_inertia(body)
        inertia = (newtons or standard) if engine == NEWTON else (standard or newtons)
        if stated.mass > 0 and stated.centre and inertia:
            return MassProperties(stated.mass, stated.centre, inertia)
        mass = self._from_colliders(body, stated, engine)
        if engine == PHYSX and standard and not any(stated.axes):
            inertia = _inertia(stated._replace(axes=principal(mass.inertia)[1]))
        return mass._replace(inertia=inertia) if inertia else mass

    def _newtons_inertia(self, body: Body) -> Tensor | None:
        values = self._view.values(body.path)
        numbers = values.array("newton:inertia") if "NewtonMassAPI" in values.schemas else ()
        if len(numbers) != 6 or not all(map(math.isfinite, numbers)):
            return None
        return tensor(*(number * values.factor(INERTIA) for number in numbers))

    def _from_colliders(self, body: Body, stated: Mass, engine: Engine | None) -> MassProperties:
        """Add the colliders up, and give the sum the mass and the centre that the body states."""
        colliders = body.colliders
        if engine == NEWTON:
            colliders = [each for each in colliders if each.enabled and each.is_gprim]
        shapes = combined(self._collider(c, body, stated, engine) for c in colliders)
        if not shapes.mass:
            return _without_shapes(stated, engine)
        if engine == NEWTON and stated.mass > 0:
            # It spreads a body's mass evenly, whatever the colliders and the centre say.
            massless = (collider._replace(mass=Mass()) for collider in colliders)
            even = combined(self._collider(c, body, Mass(), engine) for c in massless)
            return even.weighing(stated.mass)._replace(centre=stated.centre or shapes.centre)
        mass = shapes.weighing(stated.mass) if stated.mass > 0 else shapes
        return _centred(mass, stated.centre) if stated.centre else mass

    def _collider(
        self, collider: Collider, body: Body, of_body: Mass, engine: Engine | None
    ) -> MassProperties:
        """A collider's own values come first, then its body's density, then its material's."""
        prim, units = self._view.prim(collider.path), self._view.units.usable
        own = self._stated(collider.path, collider.mass, body.path)
        material = self._material(collider.path)
        # Newton takes that number for one in the stage's units.
        water = _WATER * units.kilograms / units.meters**3 if engine == NEWTON else _WATER
        densities = (own.density, of_body.density, material.density if material else 0, water)
        wall = self._wall(collider) if engine == NEWTON else None
        form = _form(collider, body, engine)
        shapes = [collider.path] if collider.is_gprim else collider.bare_shapes
        if engine and collider.type_name.endswith("_1"):  # no engine builds a tapered shape
            shapes = []
        mass = combined(self._shape(shape, body.path, form, wall) for shape in shapes)
        mass = mass.scaled(next(each for each in densities if each > 0))
        if own.mass > 0:
            mass = mass.weighing(own.mass)
        if not (own.centre or any(own.inertia)):
            return mass
        frame = _unscaled(_matrix(self._view, prim, body.path))
        origin, axes = frame[:3, 3], frame[:3, :3]
        turned = axes @ _shapes_turn(prim, engine)
        if own.centre:
            mass = _centred(mass, (origin + turned @ axes.T @ (own.centre - origin)).tolist())
        if any(own.inertia):
            mass = mass._replace(inertia=(turned @ _inertia(own) @ turned.T).tolist())
        return mass

    def _wall(self, collider: Collider) -> float | None:
        """Return the thickness of a shape that Newton takes for hollow."""
        values = self._view.values(collider.path)
        is_mujocos = "newton:massModel" not in values.names and values.number("mjc:shellinertia", 0)
        if not (is_mujocos or values.read("newton:massModel") == "shell"):
            return None
        thickness = values.in_si("newton:shellThickness")
        return thickness if 0 <= thickness < math.inf else values.in_si("newton:contactMargin")


class _Shapes:
    """Works a mesh out once, however many instances or references share it."""

    def __init__(self, view: StageView) -> None:
        self._view = view
        self._meshes: dict[Hashable, Array] = {}

    def weigh(self, path: str, body: str, form: MeshForm, wall: float | None) -> MassProperties:
        """Return the properties of one shape with a density of 1, in the body's frame."""
        prim = self._view.prim(path)
        matrix = _matrix(self._view, prim, body)
        if not prim.IsA(UsdGeom.Mesh):
            kind, half_sizes, placement = _primitive(prim, matrix)
            moments = _moments(kind, *half_sizes)
            if wall is not None:
                x, y, z = half_sizes
                inner = x - wall, y - wall, z if kind == "Capsule" else z - wall
                moments = moments - _moments(kind, *inner) * (min(inner) > 0)
            return _properties(moments, placement)
        key = where_authored(mesh_arrays(prim)), form
        if wall is None and key in self._meshes:
            return _properties(self._meshes[key], matrix)
        points, triangles = _mesh(prim)
        if not len(points):
            return MassProperties()
        if wall is not None:  # it has that thickness on either side of the faces
            placed = points @ matrix[:3, :3].T + matrix[:3, 3]
            return _properties(_surface_moments(placed[triangles]) * 2 * wall, np.eye(4))
        if form == "sphere":
            low, high = points.min(axis=0), points.max(axis=0)
            radius = math.hypot(*(high - low) * np.linalg.norm(matrix[:3, :3], axis=0)) / 2
            placement = np.eye(4)
            placement[:, 3] = matrix @ [*(low + high) / 2, 1]
            return _properties(_moments("Sphere", radius, radius, radius), placement)
        self._meshes[key] = _mesh_moments(points, triangles, form)
        return _properties(self._meshes[key], matrix)


def _matrix(view: StageView, prim: Usd.Prim, body: str) -> Array:
    return np.array(view.into_body(prim, body)).T


def _form(collider: Collider, body: Body, engine: Engine | None) -> MeshForm:
    if engine == NEWTON or collider.type_name in ("Cube", *ROUND):  # those have only one form
        return "mesh"
    # PhysX can't move a triangle mesh, and takes its hull.
    triangles: MeshForm = "hull" if engine and body.is_dynamic else "closed mesh"
    return _FORMS.get(collider.approximation if collider.has_mesh_api else "", triangles)


def _shapes_turn(prim: Usd.Prim, engine: Engine | None) -> Array:
    """An engine's capsules and cylinders lie along one axis, so it turns them to the one wanted.

    It turns the centre of mass and the inertia that such a collider states along with it.
    """
    kind = prim.GetTypeName()
    axis = prim.GetAttribute("axis").Get() if kind in ("Capsule", "Cylinder") else None
    native = {PHYSX: "X", NEWTON: "Z"}.get(engine) if engine else None
    if not native or axis == native or axis not in ("X", "Y", "Z"):
        return np.eye(3)
    start, end = AXES["XYZ".index(native)], AXES["XYZ".index(axis)]
    turn = rotation_between(start, end)
    if engine == PHYSX and kind == "Capsule":  # it gets there by half a turn, and ends up reversed
        turn = (0.0, *normalised(minus(start, end)))
    return Pose(rotation=turn).matrix()[:3, :3]


def _without_shapes(stated: Mass, engine: Engine | None) -> MassProperties:
    mass = stated.mass if stated.mass > 0 else 1.0 if engine == PHYSX else 0.0
    moment = 0.4 * mass * _STAND_IN_RADIUS**2 if engine else 0.0
    return MassProperties(mass, stated.centre or ORIGIN, tensor(moment, moment, moment))


def _centred(mass: MassProperties, centre: Vector) -> MassProperties:
    return MassProperties(mass.mass, centre, mass.inertia_about(centre))


def _inertia(mass: Mass) -> Tensor:
    axes = Pose(rotation=normalised(mass.axes) if any(mass.axes) else NO_TURN)
    return MassProperties(inertia=tensor(*mass.inertia)).placed(axes).inertia


def _unscaled(matrix: Array) -> Array:
    lengths = np.linalg.norm(matrix[:3, :3], axis=0)
    return np.asarray(matrix / [*np.where(lengths > 0, lengths, 1), 1])


def _properties(moments: Array, matrix: Array) -> MassProperties:
    moments = matrix @ moments @ matrix.T * abs(np.linalg.det(matrix))
    if not (volume := float(moments[3, 3])):
        return MassProperties()
    centre = moments[:3, 3] / volume
    spread = moments[:3, :3] - volume * np.outer(centre, centre)
    return MassProperties(volume, centre.tolist(), (np.trace(spread) * np.eye(3) - spread).tolist())


def _primitive(prim: Usd.Prim, matrix: Array) -> tuple[str, Sequence[float], Array]:
    """Return a shape's kind, its half sizes in metres, and its pose, with its axis along Z."""

    def value(name: str) -> float:
        number = prim.GetAttribute(name).Get(START)
        return max(float(number), 0.0) if isinstance(number, int | float) else 0.0

    # Capsule_1 and Cylinder_1 have a radius at each end. Their mean stands for both.
    kind, matrix = prim.GetTypeName().removesuffix("_1"), matrix[:, [*along_z(prim), 3]]
    radius = value("radius") or (value("radiusTop") + value("radiusBottom")) / 2
    x, y, z = np.linalg.norm(matrix[:3, :3], axis=0).tolist()
    # Engines keep a round shape round, by taking the largest of its scales.
    if kind == "Cube":
        half_sizes = [value("size") / 2 * scale for scale in (x, y, z)]
    elif kind == "Sphere":
        half_sizes = [radius * max(x, y, z)] * 3
    elif kind in ROUND:
        half_sizes = [*[radius * max(x, y)] * 2, value("height") / 2 * z]
    else:  # no engine builds it
        half_sizes = [0.0] * 3
    return kind, half_sizes, _unscaled(matrix)


def _moments(kind: str, x: float, y: float, z: float) -> Array:
    """Return the integral of p times p over a shape of these half sizes, where p is (x, y, z, 1).

    These 4 by 4 numbers hold its volume, centre and inertia, and any matrix can stretch them.
    """
    if kind == "Cube":
        return 8 * x * y * z * np.diag([x * x / 3, y * y / 3, z * z / 3, 1])
    if kind == "Sphere":
        return 4 / 3 * math.pi * x * y * z * np.diag([x * x / 5, y * y / 5, z * z / 5, 1])
    if kind == "Cone":
        moments = np.diag([0.15 * x * x, 0.15 * y * y, 0.4 * z * z, 1])
        moments[2, 3] = moments[3, 2] = -z / 2
        return 2 / 3 * math.pi * x * y * z * moments
    cylinder = 2 * math.pi * x * y * z * np.diag([x * x / 4, y * y / 4, z * z / 3, 1])
    if kind != "Capsule":
        return cylinder
    caps = _moments("Sphere", x, x, x)
    caps[2, 2] += caps[3, 3] * (z * z + 0.75 * z * x)  # each half is moved to its end
    return cylinder + caps


def _mesh(prim: Usd.Prim) -> tuple[Array, NDArray[np.intp]]:
    """Return the points and the triangles. A damaged mesh has no triangles, or no points either."""
    points, indices, counts = (each.Get(START) for each in mesh_arrays(prim))
    positions = np.asarray(points if isinstance(points, Vt.Vec3fArray) else (), float)
    has_faces = isinstance(indices, Vt.IntArray) and isinstance(counts, Vt.IntArray)
    triangles = triangles_of(indices, counts, len(positions)) if has_faces else None
    return positions, np.zeros((0, 3), np.intp) if triangles is None else triangles


def _mesh_moments(points: Array, triangles: NDArray[np.intp], form: MeshForm) -> Array:
    if form == "box":
        low, high = points.min(axis=0), points.max(axis=0)
        shift = np.eye(4)
        shift[:3, 3] = (low + high) / 2
        return np.asarray(shift @ _moments("Cube", *(high - low) / 2) @ shift.T)
    corners = points[triangles]
    if form == "hull" or (form == "closed mesh" and not _is_closed(corners)):
        return _hull_moments(points)
    moments = _solid_moments(corners, np.zeros(3), is_convex=False)
    return np.asarray(moments * np.sign(moments[3, 3]))  # its faces may all point inwards


def _is_closed(corners: Array) -> bool:
    """A hole, or a face that is turned over, leaves the faces' normals out of balance."""
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    return bool(np.abs(normals.sum(axis=0)).sum() < 1e-4 * np.abs(normals).sum())


def _hull_moments(points: Array) -> Array:
    from scipy.spatial import ConvexHull, QhullError

    if not np.isfinite(points).all():
        return np.full((4, 4), math.nan)
    try:
        hull = ConvexHull(points)
    except QhullError:  # the points are flat
        return np.zeros((4, 4))
    inside = points[hull.vertices].mean(axis=0)
    return _solid_moments(points[hull.simplices], inside, is_convex=True)


def _solid_moments(corners: Array, apex: Array, *, is_convex: bool) -> Array:
    """Add up the tetrahedra between each triangle and one point."""
    a, b, c = (corners - apex).transpose(1, 0, 2)
    volumes = np.einsum("ti,ti->t", a, np.cross(b, c)) / 6
    tetrahedra = np.concatenate([corners, np.broadcast_to(apex, (len(corners), 1, 3))], axis=1)
    return _simplex_moments(tetrahedra, np.abs(volumes) if is_convex else volumes)


def _surface_moments(corners: Array) -> Array:
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    return _simplex_moments(corners, np.linalg.norm(normals, axis=1) / 2)


def _simplex_moments(simplices: Array, sizes: Array) -> Array:
    """Add up triangles or tetrahedra, which are given by their corners and their sizes."""
    count = simplices.shape[1]
    corners = np.concatenate([simplices, np.ones((len(simplices), count, 1))], axis=2)
    terms = [*corners.transpose(1, 0, 2), corners.sum(axis=1)]
    return np.asarray(sum((term.T * sizes) @ term for term in terms) / (count * (count + 1)))

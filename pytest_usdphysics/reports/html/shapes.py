"""Reading the shapes that a picture draws, within limits that a huge stage keeps.

The model has only a box for each shape. Here it becomes a few convex pieces, each reduced to the
points that make its silhouette.
"""

import itertools
import math
from collections.abc import Hashable, Iterable, Iterator

import numpy as np
from numpy.typing import NDArray
from pxr import Gf, Usd, UsdGeom, Vt

from ...model.mechanism import Mechanism
from ...model.parts import WORLD
from ...model.stage import Stage
from ...rules.colliders import misses_what_is_drawn
from ...usd.shapes import START, mesh_arrays, triangles_of, where_authored
from ...usd.view import StageView, is_collider
from .scene import Array, Role, Shape, Shapes, is_finite, moved, size_of

Indices = NDArray[np.intp]

MOST_SHAPES = 2_000
MOST_PRIMS = 50_000  # that are looked at in the search for shapes
MOST_MESH_POINTS = 10_000_000  # that are read from one stage
_MOST_FACES = 6_000  # of one mesh; a larger one is sampled
_CORNERS = np.array(list(itertools.product((-1.0, 1.0), repeat=3)))


def _circle(steps: int) -> Array:
    angles = np.linspace(0, 2 * np.pi, steps, endpoint=False)
    return np.column_stack([np.cos(angles), np.sin(angles), np.zeros(steps)])


def _around_each_axis(steps: int) -> Array:
    """Return the directions in which a silhouette lies, when seen along X, Y or Z."""
    return np.vstack([*(np.roll(_circle(steps), axis, axis=1) for axis in range(3)), _CORNERS])


_RIM = _circle(24)
_BALL = np.vstack(
    [(0, 0, 1), (0, 0, -1)]
    + [_RIM * np.cos(tilt) + (0, 0, np.sin(tilt)) for tilt in np.radians(range(-75, 90, 15))]
)


def read(view: StageView, stage: Stage) -> Shapes:
    finder = _Finder(view, stage.mechanism)
    found = list(itertools.islice(finder.shapes(), MOST_SHAPES + 1))
    pieces = _ConvexPieces(number_of_shapes=len(found))
    shapes = [
        Shape(str(prim.GetPath()), body, role, points)
        for prim, body, role in found[:MOST_SHAPES]
        if (points := pieces.of(prim, view.into_body(prim, WORLD), role == "collider"))
    ]
    is_crowded = len(found) > MOST_SHAPES or finder.prims_left < 0
    return Shapes(shapes, is_partial=is_crowded or pieces.skipped_a_mesh)


class _Finder:
    def __init__(self, view: StageView, mechanism: Mechanism) -> None:
        self._view, self._mechanism = view, mechanism
        self.prims_left = MOST_PRIMS

    def shapes(self) -> Iterator[tuple[Usd.Prim, str, Role]]:
        """Yield each shape with its body. Static ones matter least, so they come last."""
        mechanism = self._mechanism
        for path, body in mechanism.bodies.items():
            if not body.enabled:
                continue
            colliders = self._below([c.path for c in body.colliders if c.enabled])
            yield from ((shape, path, "collider") for shape in colliders)
            if not colliders or misses_what_is_drawn(mechanism, body):
                drawn = self._below([shape.path for shape in body.drawn], only_visible=True)
                role: Role = "missed" if colliders else "visual"
                yield from ((shape, path, role) for shape in drawn if shape not in colliders)
        static = mechanism.static_prims or [each.path for each in mechanism.static_colliders]
        yield from ((shape, WORLD, "collider") for shape in self._below(static))

    def _below(self, paths: Iterable[str], *, only_visible: bool = False) -> dict[Usd.Prim, None]:
        """A prim that is no shape itself, such as an instance, stands for the shapes below it."""
        shapes: dict[Usd.Prim, None] = {}
        for top in map(self._view.prim, paths):
            takes_all = only_visible or is_collider(top)
            prims = iter(Usd.PrimRange(top, Usd.TraverseInstanceProxies()))
            for prim in prims:
                self.prims_left -= 1
                if self.prims_left < 0:
                    return shapes
                body = self._mechanism.bodies.get(str(prim.GetPath()))
                is_left_out = prim.IsA(UsdGeom.PointInstancer) or (only_visible and _hides(prim))
                if is_left_out or (prim != top and body and body.enabled):
                    prims.PruneChildren()
                elif prim.IsA(UsdGeom.Gprim) and (takes_all or is_collider(prim)):
                    shapes[prim] = None
                    prims.PruneChildren()
        return shapes


def _hides(prim: Usd.Prim) -> bool:
    names = "visibility", "purpose"
    return any(prim.GetAttribute(name).Get() in ("invisible", "guide") for name in names)


class _ConvexPieces:
    """Reads the shapes of one stage. The more there are, the less detail each gets."""

    def __init__(self, number_of_shapes: int) -> None:
        self._splits = 4 if number_of_shapes <= 30 else 2 if number_of_shapes <= 120 else 0
        self._directions = _around_each_axis(24 if number_of_shapes <= 300 else 8)
        self._meshes: dict[Hashable, list[Array]] = {}
        self._points_left = MOST_MESH_POINTS
        self.skipped_a_mesh = False

    def of(self, prim: Usd.Prim, to_world: Gf.Matrix4d, collides: bool) -> list[list[float]]:
        """Return the pieces in the world, or none if the shape is empty or not finite."""
        with np.errstate(all="ignore"):
            matrix = np.array(to_world).T  # USD's act on rows
            local = self._mesh(prim, collides) if prim.IsA(UsdGeom.Mesh) else _primitive(prim)
            pieces = [moved(piece, matrix) for piece in local]
        if not pieces or not is_finite(whole := np.vstack(pieces)):
            return []
        digits = 3 - math.floor(math.log10(max(size_of(whole), 1e-9)))
        outermost = (_outermost(piece, self._directions) for piece in pieces)
        return [piece.round(digits).ravel().tolist() for piece in outermost]

    def _mesh(self, prim: Usd.Prim, collides: bool) -> list[Array]:
        """Read a mesh once, however many instances or references share it."""
        approximation = prim.GetAttribute("physics:approximation")
        is_hull = collides and approximation and approximation.Get() == "convexHull"
        splits = 0 if is_hull else self._splits
        arrays = mesh_arrays(prim)
        key = splits, where_authored(arrays)
        if key not in self._meshes:
            if self._points_left <= 0:
                self.skipped_a_mesh = True
                return []
            points, indices, counts = (array.Get(START) for array in arrays)
            if not (isinstance(points, Vt.Vec3fArray) and len(points)):
                return []
            self._points_left -= len(points)
            self._meshes[key] = _mesh_pieces(np.asarray(points, float), indices, counts, splits)
        return self._meshes[key]


def _mesh_pieces(points: Array, indices: object, counts: object, splits: int) -> list[Array]:
    has_faces = isinstance(indices, Vt.IntArray) and isinstance(counts, Vt.IntArray)
    faces = triangles_of(indices, counts, len(points)) if has_faces else None
    if faces is None or not len(faces):  # the mesh is damaged, but its points still show its place
        return [_outermost(points, _BALL)]
    if len(faces) > _MOST_FACES:  # keep the largest, and others from all over
        half, sides = _MOST_FACES // 2, points[faces[:, 0]] - points[faces[:, 2]]
        largest = np.abs(sides).sum(axis=1).argpartition(-half)[-half:]
        faces = faces[[*largest, *np.random.default_rng(0).integers(len(faces), size=half)]]
    parts = [faces]
    for _ in range(splits):
        parts = [half for part in parts for half in _halves(part, points)]
    return [_outermost(points[np.unique(part)], _BALL) for part in parts]


def _halves(faces: Indices, points: Array) -> list[Indices]:
    """Part faces across their longest side. Whole faces are kept, so the halves leave no gap."""
    middles = np.ascontiguousarray(points[faces].sum(axis=1).T)
    along = middles[np.ptp(middles, axis=1).argmax()]
    is_low = along < (along.min() + along.max()) / 2
    return [half for half in (faces[is_low], faces[~is_low]) if len(half)]


def _outermost(points: Array, directions: Array) -> Array:
    if len(points) <= len(_CORNERS):
        return points
    # One large product would be slower: it leaves the CPU's cache, and starts threads.
    step, columns = max(1, 50_000 // len(points)), np.ascontiguousarray(points.T)
    batches = (directions[first : first + step] for first in range(0, len(directions), step))
    farthest: Indices = np.concatenate([(few @ columns).argmax(axis=1) for few in batches])
    return points[np.unique(farthest)]


def _primitive(prim: Usd.Prim) -> list[Array]:
    """Return one piece; for a shape of an unusual type, its box. A plane has no bounds to draw."""

    def number(*names: str) -> float:
        attribute = next(filter(None, map(prim.GetAttribute, names)), None)
        value = attribute.Get(START) if attribute else None
        return float(value) if isinstance(value, int | float) else math.nan

    kind = prim.GetTypeName().removesuffix("_1")
    if kind == "Cube":
        return [_CORNERS * number("size") / 2]
    if kind == "Sphere":
        return [_BALL * number("radius")]
    if kind in ("Capsule", "Cylinder", "Cone"):
        end, half = _BALL if kind == "Capsule" else _RIM, np.array([0, 0, number("height") / 2])
        top = 0.0 if kind == "Cone" else number("radiusTop", "radius")
        points = np.vstack([end * top + half, end * number("radiusBottom", "radius") - half])
        axis = str(prim.GetAttribute("axis").Get(START))
        return [np.roll(points, {"X": 1, "Y": 2}.get(axis, 0), axis=1)]
    extent = UsdGeom.Boundable.ComputeExtentFromPlugins(UsdGeom.Boundable(prim), START)
    return [np.where(_CORNERS < 0, *np.array(extent, float))] if extent and kind != "Plane" else []

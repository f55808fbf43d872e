"""Choosing the shapes that the report's pictures draw, within limits that a huge stage keeps."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from pxr import Gf, Usd, UsdGeom

from ...model.facts import Stage
from ...model.optional_facts import Pose
from ...model.outlines import Outline, Outlines
from ...model.paths import nearest
from .convex_pieces import ConvexPieces
from .prims import is_collider, is_hidden
from .transforms import Transforms, numbers, quaternion
from .values import ValueLog
from .view import StageView

MOST_BODIES = 10_000
MOST_SHAPES = 2_000
MOST_PRIMS = 50_000  # that are looked at in the search for shapes


def read_outlines(view: StageView, stage: Stage) -> Outlines:
    # These have notes of their own: what a picture comes across must not change a verdict.
    transforms = Transforms(view.stage, view.layers, ValueLog())
    bodies = [body.path for body in stage.bodies if body.enabled]
    finder = _ShapeFinder(view, bodies)
    found = list(itertools.islice(finder.shapes(), MOST_SHAPES + 1))
    pieces = ConvexPieces(number_of_shapes=len(found))
    shapes = [
        Outline(str(prim.GetPath()), body, collides, points)
        for prim, body, collides in found[:MOST_SHAPES]
        if (points := pieces.of(prim, transforms.matrix(prim), collides))
    ]
    placements = {path: transforms.placement(path) for path in bodies[:MOST_BODIES]}
    centres = {}
    for path in (*placements, *(shape.path for shape in shapes if shape.is_collider)):
        prim = view.prim(path)
        attribute = prim.GetAttribute("physics:centerOfMass")
        centre = attribute.Get() if attribute and attribute.HasAuthoredValue() else None
        if isinstance(centre, Gf.Vec3f | Gf.Vec3d):
            centres[path] = numbers(transforms.matrix(prim).Transform(Gf.Vec3d(centre)))
    is_crowded = len(bodies) > MOST_BODIES or len(found) > MOST_SHAPES
    return Outlines(
        up_axis="Z" if view.stage.GetMetadata("upAxis") == "Z" else "Y",
        poses={
            path: Pose(numbers(placement.position), quaternion(placement.rotation))
            for path, placement in placements.items()
        },
        shapes=shapes,
        centres_of_mass=centres,
        is_partial=is_crowded or finder.prims_left < 0 or pieces.skipped_a_mesh,
    )


class _ShapeFinder:
    def __init__(self, view: StageView, bodies: list[str]) -> None:
        self._view, self._bodies = view, dict.fromkeys(bodies)
        self.prims_left = MOST_PRIMS

    def shapes(self) -> Iterator[tuple[Usd.Prim, str, bool]]:
        """Yield each shape, its body, and whether it collides. Static ones matter least."""
        colliders = self._colliders_by_body()
        for body in (*itertools.islice(self._bodies, MOST_BODIES), ""):
            if shapes := self._collision_shapes(colliders.get(body, [])):
                yield from ((shape, body, True) for shape in shapes)
            elif body:
                visible = self._shapes_in(self._view.prim(body), only_visible=True)
                yield from ((shape, body, False) for shape in visible)

    def _colliders_by_body(self) -> dict[str, list[Usd.Prim]]:
        search = self._view.collider_search

        def by_path(prims: list[Usd.Prim]) -> list[Usd.Prim]:
            return sorted(prims, key=lambda prim: prim.GetPath().pathString)

        candidates = itertools.chain(
            filter(is_collider, by_path(search.candidates)),
            *map(search.prims_in, by_path(search.instances)),
        )
        colliders: dict[str, list[Usd.Prim]] = {}
        for prim in candidates:
            if not self._may_look():
                break
            if prim.GetAttribute("physics:collisionEnabled").Get() is not False:
                colliders.setdefault(nearest(str(prim.GetPath()), self._bodies), []).append(prim)
        return colliders

    def _collision_shapes(self, colliders: list[Usd.Prim]) -> list[Usd.Prim]:
        """A collider that is no shape itself stands for the shapes below it."""
        shapes: list[Usd.Prim] = []
        for prim in colliders:
            is_shape = prim.IsA(UsdGeom.Gprim)
            shapes += [prim] if is_shape else self._shapes_in(prim, only_visible=False)
        return list(dict.fromkeys(shapes))

    def _shapes_in(self, top: Usd.Prim, only_visible: bool) -> Iterator[Usd.Prim]:
        prims = iter(Usd.PrimRange(top, Usd.TraverseInstanceProxies()))
        for prim in prims:
            if not self._may_look():
                return
            is_another_body = prim != top and str(prim.GetPath()) in self._bodies
            is_left_out = prim.IsA(UsdGeom.PointInstancer) or (only_visible and is_hidden(prim))
            if is_another_body or is_left_out:
                prims.PruneChildren()
            elif prim.IsA(UsdGeom.Gprim):
                yield prim

    def _may_look(self) -> bool:
        self.prims_left -= 1
        return self.prims_left >= 0

"""What a picture shows of a stage, placed in the world. Lengths are in metres."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...model.parts import Joint
from ...model.stage import Extra, Stage

Array = NDArray[np.float64]  # a point, rows of points, or a 4 by 4 matrix
_FARTHEST = 1e15  # a coordinate beyond this is as useless as an infinite one

# A body shows its colliders, or else its visuals. Visuals that its colliders miss are shown too.
Role = Literal["collider", "visual", "missed"]


class Shape(NamedTuple):
    path: str
    body: str  # WORLD for a static collider
    role: Role
    # The shape is the union of a few convex pieces. Each is given by its outermost points in the
    # world, as one flat list of x, y and z.
    pieces: Sequence[Sequence[float]]


class Shapes(NamedTuple):
    shapes: Sequence[Shape]
    is_partial: bool  # the stage has more than the limits allow, and the rest is left out


PIECES = Extra("reports.html.shapes:read", Shapes)


class Solid(NamedTuple):
    shape: Shape
    pieces: Sequence[Array]
    points: Array  # of all the pieces

    @classmethod
    def of(cls, shape: Shape, pieces: Sequence[Array]) -> Solid:
        return cls(shape, pieces, np.vstack(pieces))

    def moved(self, motion: Array) -> Solid:
        return self.of(self.shape, [moved(piece, motion) for piece in self.pieces])


class PlacedJoint(NamedTuple):
    joint: Joint
    frames: Sequence[Array | None]  # on body0 and body1; None where it can't be placed
    position: Array
    axis: Array | None  # of a hinge or a slider


class Scene:
    """Anything that is not finite is left out, and noted in `has_unplaced`."""

    def __init__(self, stage: Stage) -> None:
        self.mechanism, self.tag = stage.mechanism, "+".join(stage.selection)
        shapes, self.is_partial = PIECES.of(stage)
        self.has_unplaced = False
        self.poses: dict[str, Array] = {
            path: pose
            for path, body in self.mechanism.bodies.items()
            if body.enabled and self._can_place(pose := body.pose.matrix())
        }
        solids = [Solid.of(s, [np.reshape(piece, (-1, 3)) for piece in s.pieces]) for s in shapes]
        self.solids = [solid for solid in solids if solid.shape.role != "missed"]
        self.missed = [solid for solid in solids if solid.shape.role == "missed"]
        self._solids_by_body: dict[str, list[Solid]] = {}
        for solid in self.solids:
            self._solids_by_body.setdefault(solid.shape.body, []).append(solid)
        placed = (self._place(joint) for joint in self.mechanism.joints.values() if joint.on_stage)
        self.joints = {each.joint.path: each for each in placed if each}

    def solids_of(self, bodies: Iterable[str]) -> list[Solid]:
        return [solid for body in bodies for solid in self._solids_by_body.get(body, ())]

    def points_of(self, bodies: Iterable[str]) -> Array:
        """Return the points of the bodies' shapes. A body without any stands for itself."""
        points: list[Array] = [np.empty((0, 3))]
        for body in bodies:
            if body in self._solids_by_body:
                points += (solid.points for solid in self._solids_by_body[body])
            elif body in self.poses:
                points.append(self.poses[body][:3, 3])
        return np.vstack(points)

    def _place(self, joint: Joint) -> PlacedJoint | None:
        frames: list[Array | None] = []
        for end, pose in zip(joint.ends, self.mechanism.frames_in_world(joint), strict=True):
            is_sound = end.is_world or end.body in self.poses
            frames.append(matrix if is_sound and self._can_place(matrix := pose.matrix()) else None)
        # Engines often ignore the frame on the world, so the one on a body is preferred.
        order = frames[::-1] if joint.end1.body else frames
        if (frame := next((each for each in order if each is not None), None)) is None:
            return None
        axis = frame[:3, joint.direction] if joint.kind in ("revolute", "prismatic") else None
        return PlacedJoint(joint, frames, frame[:3, 3], axis)

    def _can_place(self, values: Array) -> bool:
        self.has_unplaced |= not (answer := is_finite(values))
        return answer


def length(meters: float) -> str:
    if 0 < meters < 0.9995:
        return f"{meters * 1000:.3g} mm"
    return f"{meters:,.0f} m" if 999 < meters < 1e9 else f"{meters:.3g} m"


def is_finite(values: Array) -> bool:
    return bool((np.abs(values) < _FARTHEST).all())


def moved(points: Array, motion: Array) -> Array:
    return points @ motion[:3, :3].T + motion[:3, 3]


def centre_of(points: Array) -> Array:
    centre: Array = (points.min(axis=0) + points.max(axis=0)) / 2
    return centre


def size_of(points: Array) -> float:
    return float(np.ptp(points, axis=0).max()) if len(points) else 0.0

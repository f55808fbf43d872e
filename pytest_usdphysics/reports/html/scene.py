"""What a picture shows of a stage, placed in the world. Lengths are in stage units."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...model.facts import Joint, Stage
from ...model.mechanism import Mechanism
from ...model.outlines import Outline

Array = NDArray[np.float64]  # a point, rows of points, or a 4 by 4 matrix
_FARTHEST = 1e15  # a coordinate beyond this is as useless as an infinite one


class Solid(NamedTuple):
    outline: Outline
    pieces: Sequence[Array]
    points: Array  # of all the pieces

    @classmethod
    def of(cls, outline: Outline, pieces: Sequence[Array]) -> Solid:
        return cls(outline, pieces, np.vstack(pieces))

    def moved(self, motion: Array) -> Solid:
        return self.of(self.outline, [p @ motion[:3, :3].T + motion[:3, 3] for p in self.pieces])


class PlacedJoint(NamedTuple):
    joint: Joint
    frames: Sequence[Array | None]  # on body0 and body1; None where it can't be placed
    position: Array
    axis: Array | None  # of a hinge or a slider


class Scene:
    """Anything that is not finite is left out, and noted in `has_unplaced`."""

    def __init__(self, stage: Stage) -> None:
        self.stage, self.mechanism, self.has_unplaced = stage, Mechanism(stage), False
        self.poses: dict[str, Array] = {}
        for body, (position, rotation) in stage.outlines.poses.items():
            if self._can_place(pose := matrix_of(position, rotation)):
                self.poses[body] = pose
        solids = (
            Solid.of(shape, [np.reshape(piece, (-1, 3)) for piece in shape.pieces])
            for shape in stage.outlines.shapes
            if shape.pieces
        )
        self.solids = [solid for solid in solids if self._can_place(solid.points)]
        self._solids_by_body: dict[str, list[Solid]] = {}
        for solid in self.solids:
            self._solids_by_body.setdefault(solid.outline.body, []).append(solid)
        placed = (self._place(joint) for joint in stage.joints if joint.on_stage)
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

    def length(self, units: float) -> str:
        """Write a length for a reader, in stage units if the stage's unit is no length."""
        meters = units * self.meters_per_unit
        if self.meters_per_unit != self.stage.meters_per_unit:
            return f"{units:.3g} units"
        if 0 < meters < 0.9995:
            return f"{meters * 1000:.3g} mm"
        return f"{meters:,.0f} m" if 999 < meters < 1e9 else f"{meters:.3g} m"

    @property
    def meters_per_unit(self) -> float:
        meters = self.stage.meters_per_unit
        return meters if 1 / _FARTHEST < meters < _FARTHEST else 1.0

    def _place(self, joint: Joint) -> PlacedJoint | None:
        frames: list[Array | None] = []
        for end, on_body in zip(joint.ends, self.stage.frames_on_bodies[joint.path], strict=True):
            body = np.eye(4) if end.is_world else self.poses.get(end.body)
            frame = None if body is None else body @ matrix_of(*on_body)
            frames.append(frame if frame is not None and self._can_place(frame) else None)
        # Engines often ignore the frame on the world, so the one on a body is preferred.
        order = frames[::-1] if joint.end1.body else frames
        if (frame := next((each for each in order if each is not None), None)) is None:
            return None
        motion = self.stage.motions.get(joint.path)
        axis = (
            frame[:3, motion.axis] if motion and joint.kind in ("revolute", "prismatic") else None
        )
        return PlacedJoint(joint, frames, frame[:3, 3], axis)

    def _can_place(self, values: Array) -> bool:
        self.has_unplaced |= not (answer := is_finite(values))
        return answer


def is_finite(values: Array) -> bool:
    return bool((np.abs(values) < _FARTHEST).all())


def matrix_of(position: Sequence[float], rotation: Sequence[float]) -> Array:
    """Turn a pose into a matrix. numpy has no quaternions, and only usd/ may use Gf."""
    w, x, y, z = np.divide(rotation, np.linalg.norm(rotation)) if any(rotation) else (1, 0, 0, 0)
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    matrix = np.eye(4)
    matrix[:3, :3] += 2 * (w * cross + cross @ cross)
    matrix[:3, 3] = position
    return matrix


def centre_of(points: Array) -> Array:
    centre: Array = (points.min(axis=0) + points.max(axis=0)) / 2
    return centre


def size_of(points: Array) -> float:
    return float(np.ptp(points, axis=0).max()) if len(points) else 0.0

"""What a picture takes in, and at which scale. What it leaves out is added to the `notes`."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from ...model.mechanism import Mechanism
from ...text import count
from .marks import Mark
from .scene import Array, PlacedJoint, Scene, centre_of, size_of
from .views import CAMERAS, MARGIN, WIDTH, Content, View

MOST_BODIES = 300  # in one picture, as is the next
MOST_SHAPES = 500
_LOWEST, _TALLEST = 520, 900  # a view's height, in SVG units


def content_of(scene: Scene, marks: Mapping[int, Mark], notes: list[str]) -> Content:
    """Choose what to draw. Of a crowded stage, that is what lies nearest to the first fault."""
    bodies, solids = list(scene.poses), scene.solids
    if len(bodies) > MOST_BODIES or len(solids) > MOST_SHAPES:
        near = next((mark.target for mark in marks.values()), np.zeros(3))
        bodies.sort(key=lambda body: math.dist(scene.poses[body][:3, 3], near))
        bodies = bodies[:MOST_BODIES]
        solids = scene.solids_of([*bodies, ""])
        solids = sorted(solids, key=lambda s: math.dist(centre_of(s.points), near))[:MOST_SHAPES]
        notes.append(
            f"Drawn: the {count(len(bodies), 'body', 'bodies')} and {count(len(solids), 'shape')} "
            f"nearest to {'the first mark' if marks else 'the origin'}."
        )
    drawn = set(bodies)
    joints = [p for p in scene.joints.values() if any(end.body in drawn for end in p.joint.ends)]
    joints = joints[: 2 * MOST_BODIES]
    bare = [scene.poses[body][:3, 3] for body in bodies if not scene.solids_of([body])]
    few = {
        number: mark._replace(hatched=mark.hatched[:MOST_SHAPES], ghosts=mark.ghosts[:MOST_SHAPES])
        for number, mark in marks.items()
    }
    return Content(solids, joints, list(_bones(scene, joints)), bare, few)


def _bones(scene: Scene, joints: Sequence[PlacedJoint]) -> Iterator[Array]:
    """Yield a line to each joint: from the joint that holds its body0, or that body's middle."""
    holders = {placed.joint.end1.body: placed.position for placed in joints}
    for placed in joints:
        body, frame = placed.joint.end0.body, placed.frames[0]
        if body and frame is not None:
            if body not in holders:
                holders[body] = centre_of(scene.points_of([body]))
            yield np.array([holders[body], frame[:3, 3]])


def views_of(scene: Scene, mechanism: Mechanism, content: Content, notes: list[str]) -> list[View]:
    """Return three views at one scale, and a close-up if the first mark is small in them."""
    points, cameras = (
        _framed(scene, mechanism, content, notes),
        CAMERAS[scene.stage.outlines.up_axis],
    )
    spans = (
        np.ptp(points, axis=0) if size_of(points) > 1e-12 else np.ones(3) / scene.meters_per_unit
    )
    wide, tall = np.max([np.abs(camera.axes[:2]) @ spans for camera in cameras], axis=0)
    scale = float(1 / max(wide / (WIDTH - 2 * MARGIN), tall / (_TALLEST - 2 * MARGIN)))
    height = max(round(tall * scale) + 2 * MARGIN, _LOWEST)
    views = [View(camera, centre_of(points), scale, height) for camera in cameras]
    for mark in list(content.marks.values())[:1]:
        detail = mark.points
        if mark.frames and mark.arrow and math.dist(*mark.arrow[:2]) * scale > 0.1:
            detail = np.array(mark.arrow[:2])
        elif mark.rings:  # a joint has no size, but its bodies have
            detail = np.vstack([detail, scene.points_of(mark.bodies)])
        if 1e-3 < (size := size_of(detail) * scale) < 45:
            camera = max(cameras, key=lambda c: np.ptp(detail @ c.axes[:2].T, axis=0).sum())
            camera = camera._replace(title=f"{camera.title}, close up")
            views.append(View(camera, centre_of(detail), scale * 130 / size, height))
    return views


def _framed(scene: Scene, mechanism: Mechanism, content: Content, notes: list[str]) -> Array:
    """Return the points that must be in view: the bodies, the marks, and small static shapes."""
    marks = content.marks.values()
    moving = [solid.points for solid in content.solids if solid.outline.body]
    points = np.vstack(
        [np.empty((0, 3)), *moving, *content.bare_bodies, *(m.points for m in marks)]
    )
    bases = {mechanism.piece_of(body).base for mark in marks for body in mark.bodies if body}
    robots = scene.points_of(body for base in bases for body in mechanism.piece_of(base).parents)
    at_fault = np.vstack([robots, *(mark.points for mark in marks)])
    if len(scene.poses) > 50 and 0 < size_of(at_fault) < size_of(points) / 6:
        notes.append("The views show the part of the stage where the faults are.")
        with_surroundings: Array = 2 * at_fault - centre_of(at_fault)
        return with_surroundings
    static = [solid.points for solid in content.solids if not solid.outline.body]
    if len(points):  # a floor or a far wall would shrink the robot to a dot
        most, corners = 3 * size_of(points), np.array([points.min(0), points.max(0)])
        static = [each for each in static if size_of(np.vstack([each, corners])) <= most]
    return np.vstack([points, *static]) if len(points) or static else np.zeros((1, 3))

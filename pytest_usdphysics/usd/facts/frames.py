"""Joint frames in world space, by the formulas that PhysX and Newton were measured to use."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from pxr import Gf

from ...model.facts import End, Joint, Stage
from ...model.optional_facts import Frames, Pose, Turn
from .transforms import numbers, quaternion
from .view import StageView


class _Frame(NamedTuple):
    """One of a joint's frames."""

    authored: Pose
    matrix: Gf.Matrix4d  # what places a localPos in the world
    turn: Gf.Quatd  # what turns a localRot into the world
    position: Gf.Vec3d  # in the world
    rotation: Gf.Quatd

    def onto(self, other: _Frame) -> Pose:
        return Pose(
            position=numbers(self.matrix.GetInverse().Transform(other.position)),
            rotation=quaternion(self.turn.GetInverse() * other.rotation),
        )


def read_frames(view: StageView, stage: Stage) -> dict[str, Frames]:
    """Leave out the joints on sheared bodies, on whose frames the engines disagree."""
    return {
        joint.path: _measure(view, joint)
        for joint in stage.joints
        if joint.on_stage and joint.kind != "unknown"
        if all(end.body or end.is_world for end in joint.ends)
        if not any(view.transforms.placement(end.body).is_sheared for end in joint.ends)
    }


def read_frames_on_bodies(view: StageView, stage: Stage) -> dict[str, list[Pose]]:
    """Give each frame as its body sees it, whichever prim in the body the joint targets."""

    def on_body(joint: Joint, side: int) -> Pose:
        end, authored = joint.ends[side], _authored_pose(view, joint, side)
        if not (end.body or end.is_world):
            return authored
        frame, body = _frame(view, end, authored), view.transforms.placement(end.body)
        into_body = body.rotation.GetInverse()
        return Pose(
            position=numbers(into_body.Transform(frame.position - body.position)),
            rotation=quaternion(into_body * frame.rotation),
        )

    return {j.path: [on_body(j, 0), on_body(j, 1)] for j in stage.joints if j.on_stage}


def _authored_pose(view: StageView, joint: Joint, side: int) -> Pose:
    values = view.values(joint.path)
    return Pose(
        position=values.get(f"physics:localPos{side}", "point3f", (0.0, 0.0, 0.0)),
        rotation=values.get(f"physics:localRot{side}", "quatf", (1.0, 0.0, 0.0, 0.0)),
    )


def _measure(view: StageView, joint: Joint) -> Frames:
    first = _frame(view, joint.end0, _authored_pose(view, joint, 0))
    second = _frame(view, joint.end1, _authored_pose(view, joint, 1))
    into_first = first.rotation.GetInverse()
    w, *vector = turn = quaternion(into_first * second.rotation)
    return Frames(
        authored=[first.authored, second.authored],
        closing=[first.onto(second), second.onto(first)],
        offset=numbers(into_first.Transform(second.position - first.position)),
        angle=math.degrees(2 * math.atan2(math.hypot(*vector), w)),
        turns=[_twist_and_swing(turn, axis) for axis in range(3)],
    )


def _frame(view: StageView, end: End, authored: Pose) -> _Frame:
    target = view.transforms.placement(end.target)
    turn = target.rotation
    if end.body and end.body != end.target:
        body = view.transforms.placement(end.body)
        inside = (target.matrix * body.matrix.GetInverse()).RemoveScaleShear()
        turn = (body.rotation * inside.ExtractRotationQuat()).GetNormalized()
    return _Frame(
        authored=authored,
        matrix=target.matrix,
        turn=turn,
        position=target.matrix.Transform(Gf.Vec3d(*authored.position)),
        rotation=turn * Gf.Quatd(*authored.rotation).GetNormalized(),
    )


def _twist_and_swing(rotation: Sequence[float], axis: int) -> Turn:
    w, *vector = rotation
    x, y, z = vector[axis:] + vector[:axis]  # renamed, so that x is the twist's axis
    twist = 2 * math.atan2(x, w)
    swing = math.degrees(2 * math.atan2(math.hypot(y, z), math.hypot(w, x)))
    heading = math.atan2(z, y) + twist / 2
    return Turn(math.degrees(twist), [swing * math.cos(heading), swing * math.sin(heading)])

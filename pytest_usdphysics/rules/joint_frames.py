"""A joint's two frames meet on every locked axis, or the bodies snap at the first step."""

from __future__ import annotations

import math
from collections.abc import Iterator

from ..model import Check, Offset
from ..text import short, vector
from .context import Context, joint_check
from .graph import joins_two_bodies
from .holding import DEGREES, MILLIMETRES, locked_axes, why_unmeasured

NAME = "joint-frames"


def check(context: Context) -> Iterator[Check]:
    for joint in context.stage.joints:
        if joint.state not in ("enabled", "disabled") or not joins_two_bodies(joint):
            continue
        offset = joint.offset
        if (reason := why_unmeasured(joint)) or not offset:
            yield joint_check(NAME, joint, "skip", reason)
            continue
        along, about = locked_axes(joint)
        distance = math.hypot(*(offset.position[axis] for axis in along))
        millimetres, degrees = (
            distance * context.stage.meters_per_unit * 1000,
            _angle(offset, about),
        )
        fixes = []
        if not millimetres <= MILLIMETRES:  # so written that NaN fails
            fixes.append(f"  point3f physics:localPos1 = {vector(offset.closing_position)}")
        if not degrees <= DEGREES:
            fixes.append(f"  quatf physics:localRot1 = {vector(offset.closing_rotation)}")
        if not fixes:
            yield joint_check(NAME, joint, "pass")
            continue
        bodies = context.graph.bodies
        yield context.failure(
            NAME,
            joint.path,
            joint,
            f"The frames of <{short(joint.path)}> are {millimetres:.1f} mm and {degrees:.1f} "
            "degrees apart on its locked axes",
            context.rows(joint=joint, body0=bodies[joint.end0.body], body1=bodies[joint.end1.body]),
            "The bodies will snap together at the first step. To keep the authored pose, with the "
            "joint where its first frame is, set:",
            fixes,
            properties={"joint": joint.path},
        )


def _angle(offset: Offset, locked: list[int]) -> float:
    if len(locked) == 2:  # the tilt of the free axis
        return math.hypot(*offset.turns[3 - sum(locked)][1:])
    if len(locked) == 1:
        return abs(offset.turns[0][locked[0]])
    return offset.angle if locked else 0.0

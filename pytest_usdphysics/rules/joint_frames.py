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
        if not joint.on_stage or not joins_two_bodies(joint):
            continue
        offset = joint.offset
        if (reason := why_unmeasured(joint)) or not offset:
            yield joint_check(NAME, joint, "skip", reason)
            continue
        along, about = locked_axes(joint)
        distance = math.hypot(*(offset.position[axis] for axis in along))
        millimetres = distance * context.stage.meters_per_unit * 1000
        degrees = _angle(offset, about)
        closing = {}
        if not millimetres <= MILLIMETRES:  # so written that NaN fails
            closing["point3f physics:localPos"] = offset.closing_positions
        if not degrees <= DEGREES:
            closing["quatf physics:localRot"] = offset.closing_rotations
        if not closing:
            yield joint_check(NAME, joint, "pass")
            continue
        bodies = context.graph.bodies
        first, second = (
            [f"  {name}{side} = {vector(values[side])}" for name, values in closing.items()]
            for side in (0, 1)
        )
        yield context.failure(
            NAME,
            joint.path,
            joint,
            f"The frames of <{short(joint.path)}> are {millimetres:.1f} mm and {degrees:.1f} "
            "degrees apart on its locked axes",
            context.rows(joint=joint, body0=bodies[joint.end0.body], body1=bodies[joint.end1.body]),
            "The bodies will snap together at the first step. To keep the authored pose:",
            ["if the joint belongs where its frame on body1 is, set", *first],
            ["if it belongs where its frame on body0 is, set", *second],
            properties={"joint": joint.path},
        )


def _angle(offset: Offset, locked: list[int]) -> float:
    if len(locked) == 2:  # the tilt of the free axis
        return math.hypot(*offset.turns[3 - sum(locked)][1:])
    if len(locked) == 1:
        return abs(offset.turns[0][locked[0]])
    return offset.angle if locked else 0.0

"""What a joint's type and limits constrain."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from .facts import Joint
from .optional_facts import ROTATIONS, TRANSLATIONS, Frames, Limit, Motion

_AXES = (0, 1, 2)


class LockedAxes(NamedTuple):
    """Where a joint's two frames can't differ."""

    along: Sequence[int] = ()
    about: Sequence[int] = ()

    def distance(self, frames: Frames) -> float:
        return math.hypot(*(frames.offset[axis] for axis in self.along))

    def degrees(self, frames: Frames) -> float:
        free = [axis for axis in _AXES if axis not in self.about]
        if not free:
            return frames.angle
        if len(free) == 1:  # a hinge, whose axis must not tilt
            return math.hypot(*frames.turns[free[0]].swing)
        if len(free) == 2:  # a generic joint measures its rotations as twist and swing about X
            turn = frames.turns[0]
            return abs([turn.twist, *turn.swing][self.about[0]])
        return 0.0


def locked_axes(joint: Joint, motion: Motion) -> LockedAxes:
    if joint.kind == "generic":
        locked = {name for name, limit in motion.limits.items() if is_lock(joint, limit)}
        return LockedAxes(
            along=[axis for axis in _AXES if TRANSLATIONS[axis] in locked],
            about=[axis for axis in _AXES if ROTATIONS[axis] in locked],
        )
    off_axis = [axis for axis in _AXES if axis != motion.axis]
    return {
        "fixed": LockedAxes(along=_AXES, about=_AXES),
        "revolute": LockedAxes(along=_AXES, about=off_axis),
        "prismatic": LockedAxes(along=off_axis, about=_AXES),
        "spherical": LockedAxes(along=_AXES),
    }.get(joint.kind, LockedAxes())


def instance_for(joint: Joint, axis: str) -> str:
    """Return the name under which a drive or a state is given for one of a joint's limits."""
    return {"revolute": "angular", "prismatic": "linear"}.get(joint.kind, axis)


def is_lock(joint: Joint, limit: Limit) -> bool:
    """A generic joint locks an axis by a low limit above the high one."""
    return joint.kind == "generic" and limit.low > limit.high

"""What the scenarios ask of the drives."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import NamedTuple

from ..model.rig import Axis, Rig

SECONDS = 0.5  # of every run


class Amount(NamedTuple):
    """A size for any axis."""

    radians: float
    metres: float

    def on(self, axis: Axis) -> float:
        return self.radians if axis.turns else self.metres


NUDGE = Amount(math.radians(0.1), 0.0001)  # wakes up a drive that is unstable
STEP = Amount(math.radians(10), 0.02)
LEAST_STEP = Amount(math.radians(0.5), 0.0005)  # a smaller one is lost in the engine's noise


def within_limits(axis: Axis, position: float) -> float:
    return min(max(position, axis.low), axis.high)


def step_for(axis: Axis, start: float, size: Amount, *, backwards: bool = False) -> float:
    """Return a step towards the further limit, or the nearer, over at most half of the room."""
    start = within_limits(axis, start)
    room_above, room_below = axis.high - start, start - axis.low
    goes_up = (room_above >= room_below) != backwards
    length = min(size.on(axis), max(room_above if goes_up else room_below, 0) / 2)
    return length if goes_up else -length


def leader_of(rig: Rig, axis: Axis) -> Axis | None:
    joint = rig.joint_at.get(axis.leader.joint) if axis.leader else None
    return joint.axes[0] if joint and len(joint.axes) == 1 else None


def due(rig: Rig, axis: Axis, steps: Mapping[Axis, float]) -> float:
    """Return how far an axis should move. For a follower, that depends on its first leader."""
    ratio, followers = 1.0, set()
    while axis.leader and (leader := leader_of(rig, axis)):
        # The vendors don't agree on the unit of a ratio between a hinge and a slider.
        if axis in followers or leader.turns != axis.turns:
            return 0.0
        followers.add(axis)
        ratio, axis = ratio * axis.leader.ratio, leader
    return ratio * steps.get(axis, 0.0)


def steps_for_drives(
    rig: Rig, starts: Mapping[Axis, float], *, backwards: bool = False
) -> dict[Axis, float]:
    """Return a step for each axis that has gains and some room, and follows no other."""
    steps = {
        axis: step_for(axis, starts[axis], STEP, backwards=backwards)
        for axis in rig.axes
        if axis.has_gains and not leader_of(rig, axis)
    }
    return {axis: step for axis, step in steps.items() if abs(step) >= LEAST_STEP.on(axis)}


def targets(
    rig: Rig, starts: Mapping[Axis, float], steps: Mapping[Axis, float], *, with_speeds: bool
) -> dict[Axis, tuple[float, float]]:
    """Return a position and a speed for each drive, so that no follower's fights its leader's."""
    found = {}
    for axis in rig.axes:
        if axis.drive:
            step = due(rig, axis, steps)
            speed = step / SECONDS if with_speeds and axis.drive.stiffness <= 0 else 0.0
            found[axis] = within_limits(axis, starts[axis]) + step, speed
    return found

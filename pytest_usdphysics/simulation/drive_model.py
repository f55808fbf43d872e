"""What a drive could do if its axis were the only one to move."""

from __future__ import annotations

import math

import numpy as np

from ..model.rig import WORLD, Axis
from .commands import SECONDS
from .motion import Motion

_HUGE = 1e20  # stands for an infinite gain, with which nothing can be computed
_TINY = 1e-12  # stands for no inertia


def carried_inertia(motion: Motion, axis: Axis) -> float | None:
    """Return the inertia, or for a slider the mass, of the joint's lighter side. None in a loop."""
    rig = motion.rig
    joint = rig.joint_at[axis.joint]
    sides = [rig.joined_to(end, without=joint.path) for end in rig.ends(joint)]
    if sides[0] == sides[1]:
        return None
    frame = motion.carried(joint.bodies[1])[0] @ joint.frames[1]
    origin, direction = frame[:3, 3], frame[:3, axis.direction]

    def inertia_of(path: str) -> float:
        body, pose = motion.recording.bodies[path], motion.tracks[path][0]
        if not axis.turns:
            return body.mass
        lever = np.linalg.norm(np.cross(pose[:3] @ [*body.centre, 1] - origin, direction))
        in_body = pose[:3, :3].T @ direction
        return float(body.mass * lever**2 + in_body @ body.inertia @ in_body)

    loads = [sum(map(inertia_of, s & motion.tracks.keys())) for s in sides if WORLD not in s]
    return min(loads) + axis.armature


def predicted_share(axis: Axis, step: float, inertia: float, rate: float) -> float:
    """Return the share of a step that a drive's gains and force should cover in one run."""
    assert axis.drive
    goal, dt, inertia = abs(step), 1 / rate, max(inertia, _TINY)
    per_gain = inertia if axis.drive.is_acceleration else 1
    stiffness = min(max(axis.drive.stiffness, 0), _HUGE) * per_gain
    damping = min(max(axis.drive.damping, 0), _HUGE) * per_gain
    wanted_speed = 0 if stiffness else goal / SECONDS
    # A limit of 0 is a mistake to catch, and so is that of a hinge that can't turn 10 degrees in
    # a run: it was meant in radians. A slow slider is common.
    max_force = axis.drive.max_force if axis.drive.max_force > 0 else math.inf
    max_speed = axis.speed_limit if axis.speed_limit > 0 and not axis.turns else math.inf
    resistance = inertia + dt * max(axis.drag, 0)
    position = speed = 0.0
    for _ in range(math.ceil(SECONDS * rate)):
        # An implicit step: the drive's force depends on the speed at the step's end.
        momentum = inertia * speed - dt * (axis.friction + axis.spring * position)
        pull = stiffness * (goal - position) + damping * wanted_speed
        unlimited = (momentum + dt * pull) / (resistance + dt * damping + dt**2 * stiffness)
        at_max_force = (momentum + dt * max_force) / resistance
        speed = max(min(unlimited, at_max_force, max_speed), 0)
        position += dt * speed
        if position >= goal:
            return 1.0
    return position / goal


def least_stable_rate(axis: Axis, inertia: float) -> float:
    """Return the rate that an explicit drive needs, from k dt^2 < 4 I + 2 c dt."""
    if not axis.drive or axis.drive.stiffness <= 0:
        return 0.0
    stiffness, damping = axis.drive.stiffness, max(axis.drive.damping + axis.drag, 0)
    if math.isinf(stiffness):
        return math.inf
    damping = min(damping, _HUGE)
    return stiffness / (damping + math.sqrt(damping**2 + 4 * max(inertia, _TINY) * stiffness))

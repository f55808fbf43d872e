"""With no gravity, and the drives holding the starting pose, does everything stay still?"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator

import numpy as np

from ...model.rig import Array
from ...text import shown
from ..commands import Amount, within_limits
from ..figures import angle, length, named, travel
from ..motion import Motion, angle_between, distance_between
from ..outcomes import Finding

MOST_SNAP = Amount(math.radians(5), 0.005)
MOST_MOVEMENT = Amount(math.radians(5), 0.05)
MOST_LATE_SPEED = Amount(math.radians(100), 0.25)  # in the second half of the run
MOST_OUTSIDE = Amount(math.radians(1), 0.001)
_ADVICE = (
    "Something pushes it: colliders that overlap, a drive that is too stiff, a spring, or a loop "
    "or a mimic joint that the starting pose doesn't satisfy."
)


def judge_rest(motion: Motion) -> list[Finding]:
    """An asset that starts outside its limits is pushed into them, which explains any motion."""
    snaps = list(_snaps(motion))
    return snaps if snaps or outside_limits(motion) else _unrest(motion)


def outside_limits(motion: Motion) -> str:
    """Say which joint starts outside its limits, if one does."""
    for axis in motion.rig.axes:
        start = motion.start(axis)
        if (beyond := abs(start - within_limits(axis, start))) > MOST_OUTSIDE.on(axis):
            return f"{named(axis)} starts {travel(axis, beyond)} outside its limits"
    return ""


def _snaps(motion: Motion) -> Iterator[Finding]:
    for joint in motion.rig.holding_joints:
        gaps, twists = np.linalg.norm(motion.gaps(joint), axis=1), motion.twists(joint)
        if gaps[0] - gaps[-1] > MOST_SNAP.metres:
            amount = length(gaps[0] - gaps[-1])
        elif twists[0] - twists[-1] > MOST_SNAP.radians:
            amount = angle(twists[0] - twists[-1])
        else:
            continue
        yield Finding(
            f"the joint {shown(joint.path)} snaps its bodies together by {amount} at the start",
            [joint.path, *filter(None, joint.bodies)],
            [
                "Its two frames don't meet in the authored pose. Correct its localPos and "
                "localRot, or the bodies' transforms. The rule joint-frames gives the values."
            ],
        )


def _unrest(motion: Motion) -> list[Finding]:
    """Return one finding, on the body that is furthest over a limit: the others move with it."""
    late = slice(motion.steps // 2, None)
    found = []
    for body, track in motion.tracks.items():
        measures: list[tuple[str, Array, float, Callable[[float], str]]] = [
            ("moves {}", distance_between(track, track[0]), MOST_MOVEMENT.metres, length),
            ("turns {}", angle_between(track, track[0]), MOST_MOVEMENT.radians, angle),
            ("shakes at {} a second", motion.speeds(body)[late], MOST_LATE_SPEED.metres, length),
            ("shakes at {} a second", motion.spins(body)[late], MOST_LATE_SPEED.radians, angle),
        ]
        for words, amounts, limit, written in measures:
            if (most := float(amounts.max(initial=0))) > limit:
                found.append((most / limit, body, words.format(written(most))))
                break
    if not found:
        return []
    _, body, does = max(found)
    what = f"{shown(body)} {does} by itself, with gravity off"
    return [Finding(what, [body], [_ADVICE], wants_clues=True)]

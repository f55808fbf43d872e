"""Likely causes of a failure that can be measured: overlaps, and drives that are too stiff."""

from __future__ import annotations

import math
from collections.abc import Sequence

from ..model.paths import nearest
from ..model.rig import Rig
from ..text import count, shown
from .drive_model import carried_inertia, least_stable_rate
from .figures import figure, length, named
from .motion import Motion
from .outcomes import Finding
from .simulator import Overlap

_LEAST_DEPTH = 0.0001
_MOST_NAMED = 3


def with_clues(finding: Finding, clues: Sequence[Finding]) -> Finding:
    """Put what was measured before the general advice."""
    prims = [*finding.prims, *(prim for clue in clues for prim in clue.prims)]
    advice = [*(text for clue in clues for text in (clue.what, *clue.advice)), *finding.advice]
    return finding._replace(prims=list(dict.fromkeys(prims)), advice=advice)


def overlapping(rig: Rig, overlaps: Sequence[Overlap], finding: Finding) -> list[Finding]:
    """Name the deepest overlaps that could have pushed the prim of a finding."""
    joint = rig.joint_at.get(finding.prims[0])
    moved = max(rig.ends(joint)) if joint else finding.prims[0]
    group = rig.joined_to(moved)

    def bodies(overlap: Overlap) -> list[str]:
        colliders = overlap.first, overlap.second
        return [body for collider in colliders if (body := nearest(collider, rig.poses))]

    near = [o for o in overlaps if o.depth > _LEAST_DEPTH and group.intersection(bodies(o))]
    if not near:
        return []
    lines = [
        f"  {shown(each.first)} and {shown(each.second)}, by {length(each.depth)}"
        for each in near[:_MOST_NAMED]
    ]
    if len(near) > _MOST_NAMED:
        lines.append(f"  and {count(len(near) - _MOST_NAMED, 'more pair')}")
    cure = (
        "Shrink or move them, list one body in the other's physics:filteredPairs, or switch off "
        "the robot's self-collision."
    )
    text = "\n".join(["These colliders overlap at the start:", *lines])
    return [Finding(text, bodies(near[0]), [cure])]


def too_stiff(motion: Motion, *, has_explicit_drives: bool) -> list[Finding]:
    """Name the drive that needs the highest rate, if the run's rate is below that."""
    needs = []
    for axis in motion.rig.axes:
        if axis.drive and axis.drive.stiffness > 1e30:
            what = f"The drive of {named(axis)} has an infinite stiffness, or nearly."
            return [Finding(what, [axis.joint], ["Give it the actuator's real stiffness."])]
        if has_explicit_drives and axis.has_gains:
            inertia = carried_inertia(motion, axis)
            if inertia is not None and (rate := least_stable_rate(axis, inertia)) > motion.rate:
                needs.append((rate, axis))
    if not needs:
        return []
    rate, axis = max(needs, key=lambda need: need[0])
    others = f" So {_are(len(needs) - 1)}." if len(needs) > 1 else ""
    what = (
        f"The drive of {named(axis)} is too stiff for {figure(motion.rate)} steps a second: with "
        f"the inertia that it carries, it needs at least {figure(math.ceil(rate))}, and more to "
        f"stop shaking.{others}"
    )
    cure = (
        "Lower its stiffness, add damping or armature, or set usdphysics_rate to the rate that "
        "you really simulate at."
    )
    return [Finding(what, [axis.joint], [cure])]


def _are(number: int) -> str:
    return "is 1 other drive" if number == 1 else f"are {number:,} other drives"

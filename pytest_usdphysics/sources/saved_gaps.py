"""Links that one file saves off their joint. An engine snaps such a link back at the start."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

from .assembly import Assembly
from .blueprint import WORLD, Joint
from .comparison import Comparison
from .differences import degrees, millimetres
from .geometry import IDENTITY, angle_between, angle_of, inverse, length

_LEAST_METRES, _LEAST_RADIANS = 1e-3, math.radians(1)


class ChangedGap(NamedTuple):
    """An old joint whose ends are now apart in another way, with both ways in words."""

    joint: Joint
    was: str
    now: str


def changed_gaps(comparison: Comparison) -> Iterator[ChangedGap]:
    pairing = comparison.pairing
    told = {each.old.part.path for each in comparison.differences if each.old}
    new_joints = {joint.path: joint for joint in pairing.new.tree.joints}
    for old in pairing.old.tree.joints:
        new = new_joints.get(pairing.joints.get(old.path, ""))
        if new and old.path not in told:
            was, now = _gap(pairing.old, old), _gap(pairing.new, new)
            shift, twist = abs(was[0] - now[0]), abs(was[1] - now[1])
            if not (shift <= _LEAST_METRES and twist <= _LEAST_RADIANS):  # NaN is a change too
                yield ChangedGap(old, _in_words(*was), _in_words(*now))


def _gap(assembly: Assembly, joint: Joint) -> tuple[float, float]:
    """Return the distance and the angle between a joint's frames that its motion can't explain."""
    bodies = assembly.blueprint.bodies
    is_alone = len(assembly.tree.joints_above.get(joint.child, ())) <= 1
    if joint.type not in ("fixed", "revolute", "prismatic", "spherical") or not is_alone:
        return 0.0, 0.0
    parent = IDENTITY if joint.parent == WORLD else bodies[joint.parent].pose
    child = IDENTITY if joint.child == WORLD else bodies[joint.child].pose
    between = inverse(parent @ joint.on_parent) @ child @ joint.on_child
    offset, angle = between[:3, 3], angle_of(between)
    if joint.type == "prismatic":
        offset = offset - (offset @ joint.axis) * joint.axis
    elif joint.type == "revolute":
        angle = angle_between(joint.axis, between[:3, :3] @ joint.axis)
    return length(offset), 0.0 if joint.type == "spherical" else angle


def _in_words(distance: float, angle: float) -> str:
    if distance <= _LEAST_METRES and angle <= _LEAST_RADIANS:
        return "its frames meet"
    return f"its frames are {millimetres(distance)} and {degrees(angle)} apart"

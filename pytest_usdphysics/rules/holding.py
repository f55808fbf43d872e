"""What a joint's type and limits constrain."""

from __future__ import annotations

import math

from ..joint_types import only_couples
from ..model import Joint

MILLIMETRES, DEGREES = 1.0, 1.0  # real robots are either well within these, or far off
TRANSLATIONS = ("transX", "transY", "transZ")
ROTATIONS = ("rotX", "rotY", "rotZ")


def why_it_wont_hold(joint: Joint) -> str:
    if only_couples(joint):
        return f"a {joint.type_name} only couples the motion of other joints"
    for name, limit in joint.breaks.items():
        if limit == 0:
            return f"its physics:{name} is 0, so it breaks at once in PhysX"
    if joint.kind == "distance" and not 0 <= joint.limits["distance"][1] < math.inf:
        return "it is a distance joint with no maximum (physics:maxDistance)"
    if joint.kind == "generic" and not joint.driven:
        limits = (joint.limits.get(axis, ()) for axis in (*TRANSLATIONS, "distance"))
        if not any(math.isfinite(bound) for limit in limits for bound in limit):
            return "it is a generic joint with no limit or drive on translation"
    return ""


def locked_axes(joint: Joint) -> tuple[list[int], list[int]]:
    """Return the axes along which, and those about which, the two frames can't differ."""
    every, others = [0, 1, 2], [axis for axis in range(3) if axis != joint.axis]
    if joint.kind == "generic":
        along, about = (
            [axis for axis, name in enumerate(names) if is_lock(joint, name)]
            for names in (TRANSLATIONS, ROTATIONS)
        )
        return along, about
    return {
        "fixed": (every, every),
        "revolute": (every, others),
        "prismatic": (others, every),
        "spherical": (every, []),
    }.get(joint.kind, ([], []))


def is_lock(joint: Joint, name: str) -> bool:
    """A generic joint locks an axis by a low limit above the high one."""
    low, high = joint.limits.get(name, (0, 0))
    return joint.kind == "generic" and low > high


def why_unjudged(joint: Joint) -> str:
    if joint.state == "disabled":
        return "the joint is disabled (physics:jointEnabled is false)"
    if joint.kind in ("vendor", "unknown"):
        return f"what a {joint.type_name or 'prim without a type'} constrains is not known"
    return ""


def why_unmeasured(joint: Joint) -> str:
    sheared = "one of its bodies is sheared or has a zero scale, so engines disagree on its frames"
    return why_unjudged(joint) or ("" if joint.offset else sheared)

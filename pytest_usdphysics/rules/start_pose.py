"""The authored pose is within each joint's limits, or the joint jumps at the first step."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from ..model import Check, Joint, Offset
from ..text import short
from .context import Context, joint_check
from .graph import joins_two_bodies
from .holding import DEGREES, MILLIMETRES, ROTATIONS, TRANSLATIONS, is_lock, why_unmeasured
from .joint_limits import limit_faults

NAME = "start-pose"


def check(context: Context) -> Iterator[Check]:
    for joint in context.stage.joints:
        ranges = [name for name in joint.limits if not is_lock(joint, name)]
        if not joint.on_stage or not ranges or not joins_two_bodies(joint):
            continue
        reason = why_unmeasured(joint)
        if not reason and any(limit_faults(joint)):
            reason = "engines reject or ignore its limits: see the rule joint-limits"
        if reason or not joint.offset:
            yield joint_check(NAME, joint, "skip", reason)
            continue
        millimetres = context.stage.meters_per_unit * 1000
        found = (_excess(joint, joint.offset, name, millimetres) for name in ranges)
        if not (faults := list(filter(None, found))):
            yield joint_check(NAME, joint, "pass")
            continue
        yield context.failure(
            NAME,
            joint.path,
            joint,
            f"<{short(joint.path)}> starts {faults[0][0]} outside its limits",
            context.rows(joint=joint),
            [detail for _, detail in faults],
            "It will jump at the first step. Pose the bodies within the limits, or widen those.",
            properties={"joint": joint.path},
        )


def _excess(joint: Joint, offset: Offset, name: str, millimetres: float) -> tuple[str, str] | None:
    """Return how far the pose is outside one limit, and a sentence with the values."""
    low, high = joint.limits[name]
    if name == "cone":
        return _cone_excess(offset.turns[joint.axis][1:], low, high)
    if name == "distance":
        value, high = math.hypot(*offset.position), high if high >= 0 else math.inf
    elif name in TRANSLATIONS:
        value = offset.position[TRANSLATIONS.index(name)]
    elif joint.kind == "generic":
        value = offset.turns[0][ROTATIONS.index(name)]
    else:
        value = offset.turns[joint.axis][0]
    low, high = low if math.isfinite(low) else -math.inf, high if math.isfinite(high) else math.inf
    # In a range such as 90 to 270, -160 is 200. PhysX doesn't wrap into a full turn or more.
    if name in ROTATIONS and high - low < 360:
        value += 360 * round(((low + high) / 2 - value) / 360) if math.isfinite(value) else 0
    scale, unit, tolerance = (
        (1, "degrees", DEGREES) if name in ROTATIONS else (millimetres, "mm", MILLIMETRES)
    )
    excess = max(low - value, value - high) * scale
    if excess <= tolerance:
        return None
    what = {"r": f"angle about {name[-1]}", "t": f"travel along {name[-1]}"}.get(name[0], name)
    return (
        f"{excess:.1f} {unit}",
        f"Its {what} is {round(value, 4) + 0.0:g} in the authored pose, "
        f"and its limits are {low:g} and {high:g}.",
    )


def _cone_excess(swing: Sequence[float], *angles: float) -> tuple[str, str] | None:
    if min(angles) < 0:
        return None
    # PhysX swaps the two angles against the schema's text, so take the kinder reading.
    reach = min(
        math.hypot(swing[0] / one, swing[1] / other) for one, other in (angles, angles[::-1])
    )
    angle = math.hypot(*swing)
    excess = angle - angle / reach if reach else 0.0
    if excess <= DEGREES:
        return None
    return (
        f"{excess:.1f} degrees",
        f"Its axis is swung by {angle:.1f} degrees in the authored pose, and its cone angles "
        f"are {angles[0]:g} and {angles[1]:g}.",
    )

"""A joint's limits and break forces are ones that engines accept, and it holds something."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from ..model import Check, Joint
from ..text import short
from .context import Context, joint_check
from .holding import ROTATIONS, TRANSLATIONS, why_it_wont_hold, why_unjudged

NAME = "joint-limits"
_GENERIC_AXES = (*TRANSLATIONS, *ROTATIONS, "distance")
_STRENGTHEN = "Give it a positive value, or remove it for a joint that never breaks."


def check(context: Context) -> Iterator[Check]:
    for joint in context.stage.joints:
        if not joint.on_stage:
            continue
        if reason := why_unjudged(joint):
            yield joint_check(NAME, joint, "skip", reason)
            continue
        faults = [*limit_faults(joint), *_holding_faults(joint)]
        if not faults:
            yield joint_check(NAME, joint, "pass")
            continue
        (first, cure), *others = faults
        yield context.failure(
            NAME,
            joint.path,
            joint,
            f"<{short(joint.path)}> {first}",
            context.rows(joint=joint),
            cure,
            *(f"It also {fault}.\n{cure}" for fault, cure in others),
            properties={"joint": joint.path},
        )


def limit_faults(joint: Joint) -> Iterator[tuple[str, str]]:
    """Yield each limit that an engine rejects or ignores, with the cure."""
    for name, (low, high) in joint.limits.items():
        if math.isnan(low) or math.isnan(high):
            yield f"has a {name} limit that is not a number", "Give it a number, or remove it."
        elif joint.kind == "spherical":
            yield from _cone_faults([low, high])
        elif joint.kind == "generic":
            if name not in _GENERIC_AXES:
                cure = f"Name one of {', '.join(_GENERIC_AXES)}."
                yield f"has a PhysicsLimitAPI:{name}, which engines ignore", cure
        elif joint.kind == "distance":
            if low > high >= 0:
                yield (
                    f"has a minDistance of {low:g}, above its maxDistance of {high:g}",
                    "Swap them.",
                )
        elif low > high and math.isfinite(low) and math.isfinite(high):
            cure = "Swap them. To lock the joint, make them equal."
            yield f"has a lowerLimit of {low:g}, above its upperLimit of {high:g}", cure


def _cone_faults(angles: Sequence[float]) -> Iterator[tuple[str, str]]:
    cone = f"has cone angles of {angles[0]:g} and {angles[1]:g} degrees"
    cure = "Set both above 0 and below 180, or both to -1 for no cone."
    if min(angles) < 0 <= max(angles):
        yield f"{cone}: one negative angle makes the engine ignore both", cure
    elif min(angles) == 0 or max(angles) >= 180:
        yield f"{cone}, which PhysX rejects", cure


def _holding_faults(joint: Joint) -> Iterator[tuple[str, str]]:
    if joint.unapplied:
        schemas = ", ".join(f'"PhysicsLimitAPI:{axis}"' for axis in joint.unapplied)
        cure = f"Add {schemas} to its apiSchemas."
        yield f"has limits on {', '.join(joint.unapplied)} that engines ignore", cure
    for name, limit in joint.breaks.items():
        if not limit >= 0:
            yield f"has a physics:{name} of {limit:g}, which is no valid strength", _STRENGTHEN
    if reason := why_it_wont_hold(joint):
        cure = {
            "distance": "Set physics:maxDistance.",
            "generic": "Lock or limit its translations with PhysicsLimitAPI, or remove the joint.",
        }.get(joint.kind, "")
        yield f"holds nothing: {reason}", _STRENGTHEN if 0 in joint.breaks.values() else cure

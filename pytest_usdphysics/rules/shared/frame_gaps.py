"""How far apart a joint's frames are, for the rules that measure them."""

from __future__ import annotations

import math
from collections.abc import Iterator

from ...model.checks import Cause
from ...model.constraints import locked_axes
from ...model.edits import Fix
from ...model.facts import Joint
from ...text import shown
from .context import Context, prims_of, why_unjudged


def why_unmeasured(context: Context, joint: Joint) -> str:
    sheared = "one of its bodies is sheared or has a zero scale, so engines disagree on its frames"
    return why_unjudged(joint) or ("" if joint.path in context.stage.frames else sheared)


def invalid_units(context: Context) -> list[Cause]:
    """Without a length for the stage's unit, no gap can be measured, and each would pass."""
    meters = context.stage.meters_per_unit
    if 0 < meters < math.inf:
        return []
    cure = "Set it to the length of one unit in metres, such as 1 or 0.01, at the top of the file."
    headline = f"The stage has a metersPerUnit of {meters:g}, which is no length"
    return [Cause(headline, [cure], rests_on="a value")]


def frame_causes(context: Context, joint: Joint, effect: str) -> list[Cause]:
    """Return what is wrong with a joint's frames. `effect` is what an engine makes of a gap."""
    obstacles = [
        *invalid_units(context),
        *context.mistyped(joint, "physics:localPos", "physics:localRot"),
        *(cause for end in joint.ends for cause in context.ignored_transforms(end.target)),
    ]
    if obstacles:  # a gap would be that of the fallback values, and the advice wrong
        return obstacles
    frames, settings = context.stage.frames[joint.path], context.settings
    locked = locked_axes(joint, context.stage.motions[joint.path])
    millimetres = locked.distance(frames) * context.stage.meters_per_unit * 1000
    degrees = locked.degrees(frames)
    is_shifted = not millimetres <= settings.tolerance_mm  # so written that NaN fails
    is_turned = not degrees <= settings.tolerance_degrees
    if not (is_shifted or is_turned):
        return []
    advice = (
        f"{effect} at the first step. Moving either frame keeps the authored pose, and so "
        "changes what is simulated today, which is the pose after that jump."
    )
    fixes = list(_fixes(context, joint, is_shifted, is_turned))
    if travel := _travel_lost(context, joint, is_shifted, is_turned):
        advice += f" It also moves the joint's zero by {travel}, with its limits and targets."
        if any(context.stage.motions[joint.path].start_positions.values()):
            fixes = []  # its start state would then lead to another pose
    cause = context.bad_value(
        joint,
        "physics:localPos0" if is_shifted else "physics:localRot0",
        f"The frames of {shown(joint.path)} are {millimetres:.1f} mm and {degrees:.1f} degrees "
        "apart on its locked axes",
        advice,
        fixes=fixes,
    )
    return [cause._replace(involves=prims_of(joint))]


def _travel_lost(context: Context, joint: Joint, is_shifted: bool, is_turned: bool) -> str:
    """Frames that are made to meet also meet on the free axes. Say how far apart they were."""
    frames, settings = context.stage.frames[joint.path], context.settings
    locked = locked_axes(joint, context.stage.motions[joint.path])
    along = [frames.offset[axis] for axis in range(3) if axis not in locked.along]
    millimetres = math.hypot(*along) * context.stage.meters_per_unit * 1000
    twists = [frames.turns[axis].twist for axis in range(3) if axis not in locked.about]
    degrees = max((abs((twist + 180) % 360 - 180) for twist in twists), default=0)
    amounts = [f"{millimetres:.1f} mm"] * (is_shifted and millimetres > settings.tolerance_mm)
    amounts += [f"{degrees:.1f} degrees"] * (is_turned and degrees > settings.tolerance_degrees)
    return " and ".join(amounts)


def _fixes(context: Context, joint: Joint, is_shifted: bool, is_turned: bool) -> Iterator[Fix]:
    for side, other_side in ((0, 1), (1, 0)):
        position, rotation = context.stage.frames[joint.path].closing[side]
        edits = []
        if is_shifted:
            edits += context.setting(joint, f"physics:localPos{side}", "point3f", position)
        if is_turned:
            edits += context.setting(joint, f"physics:localRot{side}", "quatf", rotation)
        if all(map(math.isfinite, (*position, *rotation))):
            purpose = f"if the joint belongs where its frame on body{other_side} is"
            yield Fix(f"move-frame{side}", purpose, edits, prims_of(joint))

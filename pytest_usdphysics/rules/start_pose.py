"""A joint jumps at the first step if its authored pose, or its `state:...:physics:position`, is
outside its limits by more than the tolerance. Many sound robots are authored so and posed by their
controller, which is why this rule is in no set but `all`.

```diff
 def Xform "Arm" (prepend apiSchemas = ["PhysicsRigidBodyAPI"]) {}
 def Xform "Hand" (prepend apiSchemas = ["PhysicsRigidBodyAPI"]) {}
 def PhysicsRevoluteJoint "Wrist" {
     rel physics:body0 = </Robot/Arm>
     rel physics:body1 = </Robot/Hand>
-    float physics:lowerLimit = 10
+    float physics:lowerLimit = 0
     float physics:upperLimit = 90
 }
```

PhysX and the schema disagree on which cone angle goes with which axis, so a cone fails only when
the pose is outside on both readings. An angle may differ by a full turn from a range that is
narrower than that; against a wider range it is read between -180 and 180 degrees.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from ..model.checks import Cause, Check
from ..model.constraints import instance_for, is_lock
from ..model.facts import Joint
from ..model.mechanism import joins_two_bodies
from ..model.optional_facts import ROTATIONS, TRANSLATIONS, Frames, Limit, Motion
from ..text import shown
from .joint_limits import rejected_limits
from .shared.context import Context
from .shared.frame_gaps import invalid_units, why_unmeasured
from .shared.rule import OPTIONAL, StageRule

_CURE = "It will jump at the first step. Pose the bodies within the limits, or widen those."


def check(context: Context) -> Iterator[Check]:
    for joint in context.stage.joints:
        if not joint.on_stage or not joins_two_bodies(joint):
            continue
        limits = context.stage.motions[joint.path].limits
        ranges = {axis: limit for axis, limit in limits.items() if not is_lock(joint, limit)}
        if not ranges:
            continue
        properties = {"joint": joint.path}
        reason = why_unmeasured(context, joint)
        if not reason and any(rejected_limits(context, joint)):
            reason = "engines reject or ignore its limits: see the rule joint-limits"
        if reason:
            yield RULE.skipped(joint.path, reason, properties)
        else:
            causes = invalid_units(context) or _causes(context, joint, ranges)
            yield RULE.judge(joint.path, causes, context.joint_places(joint), properties)


def _causes(context: Context, joint: Joint, ranges: dict[str, Limit]) -> Iterator[Cause]:
    motion, frames = context.stage.motions[joint.path], context.stage.frames[joint.path]
    for axis, limit in ranges.items():
        if axis == "cone":
            yield from _outside_cone(context, joint, frames.turns[motion.axis].swing, limit)
            continue
        if axis == "distance" and limit.high < 0:  # a negative maximum is none
            limit = Limit(limit.low, math.inf)
        instance = instance_for(joint, axis)
        state = f"state:{instance}:physics:position"
        starts = {"": _posed_at(joint, motion, frames, axis, limit)}
        if instance in motion.start_positions:
            starts[state] = motion.start_positions[instance]
        for attribute, value in starts.items():
            if excess := context.beyond(limit, value, is_angle=axis in ROTATIONS):
                yield context.bad_value(
                    joint,
                    attribute,
                    f"{shown(joint.path)} starts {excess} outside its limits",
                    f"On {axis}, {attribute or 'the authored pose'} puts it at "
                    f"{round(value, 4) + 0.0:g}, and its limits are {limit.low:g} and "
                    f"{limit.high:g}.",
                    _CURE,
                )
                break


def _posed_at(joint: Joint, motion: Motion, frames: Frames, axis: str, limit: Limit) -> float:
    if axis == "distance":
        return math.hypot(*frames.offset)
    if axis in TRANSLATIONS:
        return frames.offset[TRANSLATIONS.index(axis)]
    turn = frames.turns[motion.axis]
    is_generic = joint.kind == "generic"
    angle = [turn.twist, *turn.swing][ROTATIONS.index(axis)] if is_generic else turn.twist
    # In a range such as 90 to 270, -160 is 200. PhysX doesn't wrap into a full turn or more.
    if 0 <= limit.high - limit.low < 360 and math.isfinite(angle):
        angle += 360 * round(((limit.low + limit.high) / 2 - angle) / 360)
    return angle


def _outside_cone(
    context: Context, joint: Joint, swing: Sequence[float], cone: Limit
) -> Iterator[Cause]:
    if min(cone) < 0:
        return
    # PhysX swaps the two angles against the schema's text, so take the kinder reading.
    reach = min(math.hypot(swing[0] / a, swing[1] / b) for a, b in (cone, reversed(cone)))
    angle = math.hypot(*swing)
    excess = angle - angle / reach if reach else 0.0
    if not excess <= context.settings.tolerance_degrees:
        yield Cause(
            f"{shown(joint.path)} starts {excess:.1f} degrees outside its limits",
            [
                f"Its axis is swung by {angle:.1f} degrees in the authored pose, and its cone "
                f"angles are {cone.low:g} and {cone.high:g}.",
                _CURE,
            ],
        )


RULE = StageRule(
    name="start-pose",
    one_test_per="joint between two bodies, of a type with limits",
    sets=OPTIONAL,
    needs=("motions", "frames"),
    check=check,
)

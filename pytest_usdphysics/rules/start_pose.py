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

import math
from collections.abc import Iterator, Sequence

from ..model.checks import Cause, Check
from ..model.geometry import Pose
from ..model.mechanism import PHYSICS, joins_two_bodies
from ..model.parts import Axis, Joint
from ..text import shown
from .joint_frames import unit_is_no_length, why_unmeasured
from .joint_limits import rejected_limits
from .rule import OPTIONAL, Context, StageRule

_CURE = "It will jump at the first step. Pose the bodies within the limits, or widen the limits."


def check(context: Context) -> Iterator[Check]:
    for joint in context.mechanism.joints.values():
        if not joint.on_stage or not joins_two_bodies(joint):
            continue
        axes = [a for a in joint.axes if joint.kind != "generic" or a.has_limit_api]
        if axes := [axis for axis in axes if not axis.is_locked]:
            reason = why_unmeasured(context, joint)
            if not reason and any(rejected_limits(context, joint)):
                reason = "engines reject or ignore its limits: see the rule joint-limits"
            causes = unit_is_no_length(context) or _causes(context, joint, axes)
            yield RULE.judge_joint(joint, causes, reason, context.bodies_of(joint))


def _causes(context: Context, joint: Joint, axes: Sequence[Axis]) -> Iterator[Cause]:
    offset = context.mechanism.offset(joint)
    if joint.kind == "spherical":
        yield from _outside_cone(context, joint, offset.turn(joint.direction).swing)
        return
    for axis in axes:
        starts = {"": _posed_at(joint, axis, offset)}
        if axis.start is not None:
            starts[f"state:{axis.name}:physics:position"] = axis.start
        for attribute, position in starts.items():
            if excess := context.beyond_limits(axis, position):
                at, low, high = context.in_file_units(axis, position, axis.low, axis.high)
                figures = (
                    f"{attribute or 'The authored pose'} puts its {axis.name} axis at "
                    f"{round(at, 4) + 0.0:g}, and its limits are {low:g} and {high:g}."
                )
                yield _outside(context, joint, attribute, excess, figures)
                break


def _outside(context: Context, joint: Joint, attribute: str, excess: str, figures: str) -> Cause:
    headline = f"{shown(joint.path)} starts {excess} outside its limits"
    return context.bad_value(joint, attribute, headline, figures, _CURE, kind="outside")


def _posed_at(joint: Joint, axis: Axis, offset: Pose) -> float:
    position = joint.position(axis, offset)
    # In a range such as 90 to 270, -160 is 200. PhysX doesn't wrap into a full turn or more.
    is_narrow = 0 <= axis.high - axis.low < math.tau - 1e-9
    if axis.turns and is_narrow and math.isfinite(position):
        position += math.tau * round(((axis.low + axis.high) / 2 - position) / math.tau)
    return position


def _outside_cone(context: Context, joint: Joint, swing: Sequence[float]) -> Iterator[Cause]:
    cone = joint.cone
    if min(cone) < 0:
        return
    # PhysX swaps the two angles against the schema's text, so take the kinder reading.
    reach = min(math.hypot(swing[0] / a, swing[1] / b) for a, b in (cone, cone[::-1]))
    angle = math.hypot(*swing)
    if excess := context.beyond_tolerance(radians=angle - angle / reach if reach else 0):
        figures = (
            f"Its axis is swung by {math.degrees(angle):.1f} degrees in the authored pose, and its "
            f"cone angles are {math.degrees(cone[0]):g} and {math.degrees(cone[1]):g}."
        )
        yield _outside(context, joint, "", excess, figures)


RULE = StageRule(name="start-pose", sets=OPTIONAL, needs=PHYSICS, check=check)

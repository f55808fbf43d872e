"""A joint has a frame on each body. If they don't meet, the bodies snap together at the first
step. The rule fails when they are further apart on a locked axis than the
[tolerances](settings.md#options) allow, and gives the values that close the gap.

```diff
 def Xform "Arm" (prepend apiSchemas = ["PhysicsRigidBodyAPI"]) {}
 def Xform "Hand" (prepend apiSchemas = ["PhysicsRigidBodyAPI"]) {
     double3 xformOp:translate = (0.3, 0, 0)
     uniform token[] xformOpOrder = ["xformOp:translate"]
 }
 def PhysicsRevoluteJoint "Wrist" {
     rel physics:body0 = </Robot/Arm>
     rel physics:body1 = </Robot/Hand>
+    point3f physics:localPos0 = (0.3, 0, 0)
 }
```

| Joint | Locked |
|---|---|
| Fixed | Everything |
| Revolute | Position, and the tilt of the axis |
| Prismatic | Rotation, and position off the axis |
| Spherical | Position |
| Generic | Each axis whose `PhysicsLimitAPI` has `low` above `high` |

It skips a joint on a sheared body, on whose frames the engines disagree. Where all the joints of a
base miss alike, the base was moved without its links, and no fix is offered.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator

from ..model.checks import Cause, Check
from ..model.edits import Fix
from ..model.geometry import Pose, minus
from ..model.mechanism import PHYSICS, joins_two_bodies
from ..model.parts import Joint
from ..text import count, shown
from .rule import RECOMMENDED, Context, StageRule, prims_of, why_unjudged


def check(context: Context) -> Iterator[Check]:
    mechanism = context.mechanism
    moved_alone = functools.cache(functools.partial(_moved_alone, context))
    for joint in mechanism.joints.values():
        if not joint.on_stage or not joins_two_bodies(joint):
            continue
        properties = {"joint": joint.path}
        if reason := why_unmeasured(context, joint):
            yield RULE.skipped(joint.path, reason, properties)
            continue
        causes = unreadable_frames(context, joint)
        if not causes and (gap := frames_apart(context, joint, "The bodies will snap together")):
            base = mechanism.piece_of(joint.end0.body).base
            causes = [(base in (joint.parent, joint.child) and moved_alone(base)) or gap]
        yield RULE.judge(joint.path, causes, context.joint_places(joint), properties)


def why_unmeasured(context: Context, joint: Joint) -> str:
    sheared = "one of its bodies is sheared or has a zero scale, so engines disagree on its frames"
    return why_unjudged(joint) or ("" if context.mechanism.can_measure(joint) else sheared)


def unit_is_no_length(context: Context) -> list[Cause]:
    """Without a length for the stage's unit, no gap can be measured."""
    meters = context.mechanism.units.meters
    if 0 < meters < math.inf:
        return []
    cure = "Set it to the length of one unit in metres, such as 1 or 0.01, at the top of the file."
    headline = f"The stage has a metersPerUnit of {meters:g}, which is no length"
    return [Cause(headline, [cure], rests_on="a value")]


def unreadable_frames(context: Context, joint: Joint) -> list[Cause]:
    """With one of these faults, a gap would be that of fallback values, and the advice wrong."""
    return [
        *unit_is_no_length(context),
        *context.mistyped(joint, "physics:localPos", "physics:localRot"),
        *(cause for end in joint.ends for cause in context.ignored_transforms(end.target)),
    ]


def frames_apart(context: Context, joint: Joint, effect: str) -> Cause | None:
    """`effect` is what an engine makes of a gap."""
    gap, settings = context.mechanism.gap(joint), context.settings
    millimetres, degrees = gap.distance * 1000, math.degrees(gap.angle)
    is_shifted = not millimetres <= settings.tolerance_mm  # so written that NaN fails
    is_turned = not degrees <= settings.tolerance_degrees
    if not (is_shifted or is_turned):
        return None
    advice = (
        f"{effect} at the first step. To keep the pose that is authored, move one frame onto the "
        "other. The simulated pose then changes, as today it is the one after that jump."
    )
    fixes = list(_fixes(context, joint, is_shifted, is_turned))
    if travel := _travel_lost(context, joint, is_shifted, is_turned):
        advice += f" That also moves the joint's zero by {travel}, with its limits and targets."
        if any(axis.start for axis in joint.axes):
            fixes = []  # its start state would then lead to another pose
    return context.bad_value(
        joint,
        "physics:localPos0" if is_shifted else "physics:localRot0",
        f"The frames of {shown(joint.path)} are {millimetres:.1f} mm and {degrees:.1f} degrees "
        "apart on its locked axes",
        advice,
        fixes=fixes,
        involves=prims_of(joint),
    )


def _travel_lost(context: Context, joint: Joint, is_shifted: bool, is_turned: bool) -> str:
    """Frames that are made to meet also meet on the free axes. Say how far apart they were."""
    offset, settings = context.mechanism.offset(joint), context.settings
    along = [offset.position[axis.direction] for axis in joint.free_axes if not axis.turns]
    twists = [abs(offset.turn(axis.direction).twist) for axis in joint.free_axes if axis.turns]
    millimetres, degrees = math.hypot(*along) * 1000, math.degrees(max(twists, default=0))
    amounts = [f"{millimetres:.1f} mm"] * (is_shifted and millimetres > settings.tolerance_mm)
    amounts += [f"{degrees:.1f} degrees"] * (is_turned and degrees > settings.tolerance_degrees)
    return " and ".join(amounts)


def _fixes(context: Context, joint: Joint, is_shifted: bool, is_turned: bool) -> Iterator[Fix]:
    for side, (position, rotation) in enumerate(joint.closing_frames):
        edits = []
        if is_shifted:
            edits += context.setting(joint, f"physics:localPos{side}", "point3f", position)
        if is_turned:
            edits += context.setting(joint, f"physics:localRot{side}", "quatf", rotation)
        if all(map(math.isfinite, (*position, *rotation))):
            purpose = f"if the joint belongs where its frame on body{1 - side} is"
            yield Fix(f"move-frame{side}", purpose, edits, prims_of(joint))


def _moved_alone(context: Context, base: str) -> Cause | None:
    """Blame a base if one move of it would close the gaps of all its joints, to several links."""
    mechanism, tolerance = context.mechanism, context.settings.tolerance_mm / 1000
    links = mechanism.neighbours.get(base, {})
    joints = [joint for some in links.values() for joint in some]
    if len(links) < 2 or not all(map(mechanism.can_measure, joints)):
        return None
    # For each joint, its frame on the base and its frame on the link.
    frames = [mechanism.frames_in_world(j)[:: 1 if j.parent == base else -1] for j in joints]
    here, there = frames[0]
    distance = max(math.dist(ours.position, theirs.position) for ours, theirs in frames)
    moves = Pose(minus(there.position, here.position)), there @ here.inverse()
    if not distance > tolerance or not any(
        all(
            math.dist(move.moved(ours.position), theirs.position) <= tolerance
            for ours, theirs in frames
        )
        for move in moves
    ):
        return None
    return Cause(
        f"The base {shown(base)} has moved without its links: its {count(len(joints), 'joint')} "
        f"all miss alike, by up to {distance:.3g} m",
        [
            "The bodies will snap together at the first step. Move the base back, and place the "
            "robot by the transform of a prim above all its links. Moving the joints' frames "
            "instead would leave the links that far from the base."
        ],
        at=mechanism.bodies[base].source,
        involves=[base, *links],
    )


RULE = StageRule(
    name="joint-frames",
    one_test_per="joint between two bodies",
    sets=RECOMMENDED,
    needs=PHYSICS,
    check=check,
)

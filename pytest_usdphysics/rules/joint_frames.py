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

import functools
import math
from collections.abc import Callable, Iterator

from ..model.checks import Cause, Check
from ..model.edits import Fix, rounded
from ..model.geometry import Pose, minus
from ..model.mechanism import PHYSICS, joins_two_bodies
from ..model.parts import Joint
from ..model.paths import is_within
from ..text import count, shown
from .rule import RECOMMENDED, Context, StageRule, prims_of, why_unjudged

_SNAP = "The bodies will snap together"


def check(context: Context) -> Iterator[Check]:
    moved_alone = functools.cache(functools.partial(_moved_alone, context))
    for joint in context.mechanism.joints.values():
        if joint.on_stage and joins_two_bodies(joint):
            causes, bodies = _causes(context, joint, moved_alone), context.bodies_of(joint)
            yield RULE.judge_joint(joint, causes, why_unmeasured(context, joint), bodies)


def _causes(
    context: Context, joint: Joint, moved_alone: Callable[[str], Cause | None]
) -> Iterator[Cause]:
    for cause in frames_apart(context, joint, _SNAP):
        base = context.mechanism.piece_of(joint.parent).base
        is_gap_at_base = base in joint.bodies and cause.rests_on != "a value"
        moved = moved_alone(base) if is_gap_at_base else None
        yield moved if moved and all(body in moved.involves for body in joint.bodies) else cause


def why_unmeasured(context: Context, joint: Joint) -> str:
    sheared = "one of its bodies is sheared or has a zero scale, so engines disagree on its frames"
    return why_unjudged(joint) or ("" if context.mechanism.can_measure(joint) else sheared)


def unit_is_no_length(context: Context) -> list[Cause]:
    """Without a length for the stage's unit, no gap can be measured."""
    cure = "Set it to the length of one unit in metres, such as 1 or 0.01, at the top of the file."
    faults = context.mechanism.units._replace(kilograms=1).faults
    return [Cause(f"The stage has {fault}", [cure], rests_on="a value") for fault in faults]


def frames_apart(context: Context, joint: Joint, effect: str) -> list[Cause]:
    """`effect` is what an engine makes of a gap."""
    # With one of these faults, a gap would be that of fallback values, and the advice wrong.
    if unreadable := [
        *unit_is_no_length(context),
        *context.mistyped(joint, "physics:localPos", "physics:localRot"),
        *(cause for end in joint.ends for cause in context.ignored_transforms(end.target)),
    ]:
        return unreadable
    gap = context.mechanism.gap(joint)
    if not (amount := context.beyond_tolerance(*gap)):
        return []
    is_shifted = bool(context.beyond_tolerance(meters=gap.distance))
    is_turned = bool(context.beyond_tolerance(radians=gap.angle))
    headline = f"The frames of {shown(joint.path)} are {amount} apart, where they should meet"
    advice = (
        f"{effect} at the first step. If a body was moved by mistake, move it back. Or move one "
        "frame onto the other. That changes the simulated pose: the bodies no longer jump, and "
        "stay where the file puts them."
    )
    fixes = list(_fixes(context, joint, is_shifted, is_turned))
    if math.isnan(sum(gap)):
        headline = f"A frame of {shown(joint.path)} is not a number"
        advice = "Correct its physics:localPos and physics:localRot, or its bodies' transforms."
    elif travel := _travel_lost(context, joint, is_shifted, is_turned):
        advice += f" It also moves the joint's zero by {travel}, with its limits and targets."
        if any(axis.start for axis in joint.axes):
            fixes = []  # its start state would then lead to another pose
    name = "physics:localPos0" if is_shifted else "physics:localRot0"
    return [context.bad_value(joint, name, headline, advice, fixes=fixes, involves=prims_of(joint))]


def _travel_lost(context: Context, joint: Joint, is_shifted: bool, is_turned: bool) -> str:
    """Frames that are made to meet also meet on the free axes. Say how far apart they were."""
    offset, axes = context.mechanism.offset(joint), joint.free_axes
    along = [offset.position[axis.direction] for axis in axes if is_shifted and not axis.turns]
    twists = [abs(offset.turn(axis.direction).twist) for axis in axes if is_turned and axis.turns]
    return context.beyond_tolerance(math.hypot(*along), max(twists, default=0))


def _fixes(context: Context, joint: Joint, is_shifted: bool, is_turned: bool) -> Iterator[Fix]:
    for side, (position, rotation) in enumerate(joint.closing_frames):
        edits = []
        if is_shifted:
            edits += context.setting(joint, f"physics:localPos{side}", "point3f", rounded(position))
        if is_turned:
            edits += context.setting(joint, f"physics:localRot{side}", "quatf", rounded(rotation))
        if all(map(math.isfinite, (*position, *rotation))):
            purpose = f"move the frame on body{side}, if the one on body{1 - side} is right"
            yield Fix(f"move-frame{side}", purpose, edits, prims_of(joint))


def _moved_alone(context: Context, base: str) -> Cause | None:
    """Blame a base if one move of it would close the gaps of all its joints, to several links."""
    mechanism, tolerance = context.mechanism, context.settings.tolerance_mm / 1000
    neighbours = mechanism.neighbours.get(base, {})
    # A link that is nested in the base goes wherever that goes.
    links = [
        b for b in neighbours if mechanism.bodies[b].resets_transform or not is_within(b, base)
    ]
    joints = [joint for link in links for joint in neighbours[link]]
    if len(links) < 2 or not all(map(mechanism.can_measure, joints)):
        return None
    # For each joint, its frame on the base and its frame on the link.
    frames = [mechanism.frames_in_world(j)[:: 1 if j.parent == base else -1] for j in joints]

    def widest_gap(move: Pose) -> float:
        return max(math.dist(move.moved(ours.position), theirs.position) for ours, theirs in frames)

    here, there = frames[0]
    moves = Pose(minus(there.position, here.position)), there @ here.inverse()
    if not min(map(widest_gap, moves)) <= tolerance < widest_gap(Pose()):
        return None
    headline = (
        f"The base {shown(base)} has moved without its links: {count(len(joints), 'joint')} on it "
        f"all miss alike, by up to {widest_gap(Pose()):.3g} m"
    )
    advice = (
        f"{_SNAP} at the first step. Move the base back, and place the robot by the transform of a "
        "prim above all its links. Moving the joints' frames instead would leave the links that "
        "far from the base."
    )
    return Cause(headline, [advice], at=mechanism.bodies[base].source, involves=[base, *links])


RULE = StageRule(name="joint-frames", sets=RECOMMENDED, needs=PHYSICS, check=check)

"""Each end of a joint is one body or the world, and they are not the same.

```diff
 def Xform "Arm" (prepend apiSchemas = ["PhysicsRigidBodyAPI"]) {}
 def Xform "Hand" (prepend apiSchemas = ["PhysicsRigidBodyAPI"]) {}
 def PhysicsFixedJoint "Wrist" {
     rel physics:body0 = </Robot/Arm>
-    rel physics:body1 = </Robot/Hnad>
+    rel physics:body1 = </Robot/Hand>
 }
```

| Engine | Fails on |
|---|---|
| Any | A target that is missing, a property, dropped by USD, or one of several |
| Any | Both ends on one body, or on none; a disabled `body1` |
| Any | A target outside any body that has `PhysicsMassAPI`, and so has lost its body API |
| Any | The same for a `body1` with colliders, where `body0` is a link that hangs on another joint |
| PhysX | A `localRot` of all zeros; bodies with different `simulationOwner`s |
| PhysX | A joint to the world whose frames miss, unless fixed and with the root on it or above |

It skips the prototype of a joint instancer, which gets its bodies from that.
"""

from __future__ import annotations

from collections.abc import Iterator

from ..model.checks import Cause, Check
from ..model.engines import PHYSX
from ..model.geometry import NO_TURN
from ..model.mechanism import SHAPES, joins_two_bodies
from ..model.parts import BODY_API, Joint
from ..model.paths import paths_below
from ..text import shown
from .joint_frames import frames_apart, unreadable_frames
from .near_misses import BROKEN_ENDS, end_fault, retarget
from .rule import STRICT, Context, StageRule, is_instancers_pattern, prims_of, why_unjudged

_HOLDS_NOTHING = "So the joint doesn't hold its link, which comes loose or is tied to the world."


def check(context: Context) -> Iterator[Check]:
    for joint in context.mechanism.joints.values():
        if not joint.on_stage:
            continue
        properties = {"joint": joint.path}
        if joint.kind != "vendor" and (reason := why_unjudged(joint)):
            yield RULE.skipped(joint.path, reason, properties)
            continue
        if is_instancers_pattern(context.mechanism, joint):
            yield RULE.skipped(joint.path, "its instancer gives it its bodies", properties)
            continue
        causes = [*_bad_ends(context, joint)] or [*_lost_body(context, joint)]
        causes = causes or [*_no_pair(joint), *_physx(context, joint)]
        causes = [cause._replace(involves=cause.involves or prims_of(joint)) for cause in causes]
        yield RULE.judge(joint.path, causes, context.joint_places(joint), properties)


def _bad_ends(context: Context, joint: Joint) -> Iterator[Cause]:
    for side, end in enumerate(joint.ends):
        attribute, subject = f"physics:body{side}", f"The joint {shown(joint.path)}"
        if end.fault in BROKEN_ENDS or end.former_body or (side, end.fault) == (1, "disabled"):
            yield context.bad_value(
                joint,
                attribute,
                f"{subject} {end_fault(joint, side)}",
                _HOLDS_NOTHING,
                fixes=retarget(context, joint) if end.correction else (),
                involves=[joint.path, *filter(None, [end.target])],
            )
        elif end.more_targets:
            yield context.bad_value(
                joint,
                attribute,
                f"{subject} has {end.more_targets + 1} targets as its body{side}",
                f"USD uses only the first, {shown(end.target)}. Keep one. A `prepend` or "
                "`append` adds to the targets of weaker layers.",
                rests_on="a value",
            )


def _lost_body(context: Context, joint: Joint) -> Iterator[Cause]:
    """A link that hangs on one joint is not meant to be tied to a static prim by the next."""
    mechanism, link, target = context.mechanism, joint.end0.body, joint.end1.target
    if not link or joint.end1.fault != "static" or mechanism.enabled_below(target):
        return
    solids = paths_below(mechanism.static_prims, target) or target in mechanism.static_prims
    if not (solids and mechanism.roots_over(mechanism.piece_of(link))):
        return
    others = (other for other in mechanism.working_joints if other.path != joint.path)
    if any(
        other.child == link or (other.parent == link and other.end1.fault == "empty")
        for other in others
    ):
        yield context.bad_value(
            joint,
            "physics:body1",
            f"The joint {shown(joint.path)} names {shown(target)} as its body1, which has "
            "colliders but is no rigid body",
            "So the joint ties its other link to the world. Most likely that prim has lost its "
            f"{BODY_API}: apply it again.",
        )


def _no_pair(joint: Joint) -> Iterator[Cause]:
    name, body = shown(joint.path), joint.end0.body
    if not any(end.body for end in joint.ends):
        faults = [f"It {end_fault(joint, side)}" for side in (0, 1)]
        cure = "It holds nothing. Point it at a rigid body, or remove it."
        yield Cause(f"{name} has a rigid body at neither end", ["\n".join(faults), cure])
    elif body == joint.end1.body:
        cure = f"{_HOLDS_NOTHING} Point one end at the other link."
        yield Cause(f"Both ends of {name} are on the same body, {shown(body)}", [cure])


def _physx(context: Context, joint: Joint) -> Iterator[Cause]:
    name, mechanism = shown(joint.path), context.mechanism
    for side in (0, 1):
        if not any(mechanism.written(joint, f"physics:localRot{side}", NO_TURN)):
            yield context.bad_value(
                joint,
                f"physics:localRot{side}",
                f"{name} has a physics:localRot{side} of (0, 0, 0, 0), which is no rotation",
                "PhysX rejects the frame. For no rotation, write (1, 0, 0, 0).",
                harms=(PHYSX,),
                rests_on="a value",
            )
    if joins_two_bodies(joint):
        first, second = (mechanism.bodies[end.body].scene for end in joint.ends)
        if first != second:
            yield Cause(
                f"{name} joins bodies of different physics scenes, <{first}> and <{second}>",
                ["PhysX tears the robot apart there. Give both the same physics:simulationOwner."],
                harms=(PHYSX,),
            )
    elif (
        (joint.parent or joint.child)
        and mechanism.can_measure(joint)
        and not mechanism.fixes_base(joint)
    ):
        gap = frames_apart(context, joint, "PhysX will pull the body to the world's frame")
        for cause in unreadable_frames(context, joint) or filter(None, [gap]):
            yield cause._replace(harms=(PHYSX,))


RULE = StageRule(
    name="joint-ends",
    one_test_per="joint",
    sets=STRICT,
    needs=SHAPES,
    needs_bodies=True,
    is_structural=True,
    simready="JT.002, JT.003",
    check=check,
)

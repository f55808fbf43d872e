"""A joint with `PhysxMimicJointAPI` or `NewtonMimicAPI` has a leader that it can follow. Otherwise
the engine drops the tie, and a gripper's fingers don't move together.

```diff
 def Xform "Palm" (prepend apiSchemas = ["PhysicsRigidBodyAPI"]) {}
 def Xform "Left" (prepend apiSchemas = ["PhysicsRigidBodyAPI"]) {}
 def Xform "Right" (prepend apiSchemas = ["PhysicsRigidBodyAPI"]) {}
 def PhysicsPrismaticJoint "SlideLeft" {
     rel physics:body0 = </Robot/Palm>
     rel physics:body1 = </Robot/Left>
 }
 def PhysicsPrismaticJoint "SlideRight" (prepend apiSchemas = ["NewtonMimicAPI"]) {
     rel physics:body0 = </Robot/Palm>
     rel physics:body1 = </Robot/Right>
-    rel newton:mimicJoint = </Robot/SlideL>
+    rel newton:mimicJoint = </Robot/SlideLeft>
 }
```

| Engine | Fails on |
|---|---|
| Any | A leader that is absent, missing, no moving joint, itself, or not in its articulation |
| Any | A PhysX instance other than `rotX`, `rotY` and `rotZ` |
| PhysX | A revolute follower without finite limits |
| Newton | A leader that is a follower |
"""

from __future__ import annotations

import math
from collections.abc import Iterator

from ..model.checks import Cause, Check
from ..model.edits import Fix
from ..model.engines import NEWTON, PHYSX
from ..model.facts import Joint
from ..model.optional_facts import ROTATIONS, Mimic
from ..text import shown
from .shared.context import Context, prims_of, why_unjudged
from .shared.rule import STRICT, Rule

RULE = Rule(
    name="mimic",
    one_test_per="follower joint",
    sets=STRICT,
    needs=("mimics", "motions"),
    needs_bodies=True,
    simready="DJ.007",
)
_DROPPED = "Engines drop the tie or refuse the robot, so the joint doesn't follow."


def check(context: Context) -> Iterator[Check]:
    for path, mimics in context.stage.mimics.items():
        joint, properties = context.mechanism.joints[path], {"joint": path}
        if reason := why_unjudged(joint):
            yield RULE.skipped(path, reason, properties)
            continue
        causes = [cause for mimic in mimics for cause in _causes(context, joint, mimic)]
        yield RULE.judge(path, [*causes, *_unlimited(context, joint)], {"joint": joint}, properties)


def _causes(context: Context, joint: Joint, mimic: Mimic) -> Iterator[Cause]:
    name, (schema, _, instance) = shown(joint.path), mimic.schema.partition(":")
    if schema == "PhysxMimicJointAPI" and instance not in ROTATIONS:
        cure = "Name it rotX, rotY or rotZ, on a prismatic joint too, and rename its values."
        yield Cause(f"{name} has {mimic.schema}, which PhysX ignores", [cure], rests_on="a value")
        return
    leader = context.mechanism.joints.get(mimic.leader)
    involves = [*prims_of(joint), *(prims_of(leader) if leader else filter(None, [mimic.leader]))]
    if fault := _leader_fault(context, joint, mimic):
        fixes, correction = [], mimic.correction
        if correction and correction.in_layer and correction.path in context.mechanism.joints:
            edits = context.setting(joint, mimic.relationship, "rel", correction.in_layer)
            fixes.append(
                Fix("retarget", "point it at the one clear candidate", edits, [correction.path])
            )
        cure = f"{_DROPPED} Point {mimic.relationship} at another joint of the same articulation."
        headline = f"{name} mimics {fault}"
        yield context.bad_value(
            joint, mimic.relationship, headline, cure, fixes=fixes, involves=involves
        )
    elif mimic.leader in context.stage.mimics:
        yield context.bad_value(
            joint,
            mimic.relationship,
            f"{name} mimics {shown(mimic.leader)}, which is a follower itself",
            "Newton can't chain them. Mimic the first leader, with the gearings multiplied.",
            fixes=[Fix("flatten-mimic", "follow the first leader instead", prims=[joint.path])],
            harms=(NEWTON,),
            involves=involves,
        )


def _leader_fault(context: Context, joint: Joint, mimic: Mimic) -> str:
    mechanism, target = context.mechanism, shown(mimic.leader)
    leader = mechanism.joints.get(mimic.leader)
    if not mimic.leader:
        return "no joint: its leader is not given, or lies outside the reference that brings it in"
    if not mimic.leader_exists:
        guess = f". Did you mean {shown(mimic.correction.path)}?" if mimic.correction else ""
        return f"{target}, which does not exist{guess}"
    if not leader:
        return f"{target}, which is no joint"
    if leader.path == joint.path:
        return "itself"
    if leader.state != "enabled":
        return f"{target}, which is {'disabled' if leader.on_stage else 'not part of the stage'}"
    if leader.kind == "fixed":
        return f"{target}, a fixed joint, which has no motion to follow"
    if leader.excluded:
        return f"{target}, which is excluded from the articulation"
    if any(each.leader == joint.path for each in context.stage.mimics.get(leader.path, ())):
        return f"{target}, which mimics it in turn"
    ours, theirs = (
        {mechanism.tree_of(end.body).base for end in each.ends if end.body}
        for each in (joint, leader)
    )
    if ours and theirs and ours.isdisjoint(theirs):
        return f"{target}, which is in another articulation"
    return ""


def _unlimited(context: Context, joint: Joint) -> Iterator[Cause]:
    limits = context.stage.motions[joint.path].limits.values()
    if joint.kind == "revolute" and not all(
        math.isfinite(end) for limit in limits for end in limit
    ):
        yield Cause(
            f"{shown(joint.path)} mimics another joint, but has no finite limits",
            ["PhysX drops the tie then. Give it a physics:lowerLimit and a physics:upperLimit."],
            harms=(PHYSX,),
        )

"""A joint with `PhysxMimicJointAPI` or `NewtonMimicAPI` has a leader that it can follow. Otherwise
the engine drops the tie, and a gripper's fingers don't move together.

```diff
 def Xform "Palm" (prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsArticulationRootAPI"]) {}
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
| PhysX | A follower outside any articulation; several leaders; ties that contradict each other |
| PhysX | A hinge without finite limits, as follower or leader; an instance not named `rotX/Y/Z` |
| Newton | A leader that is a follower |
"""

from __future__ import annotations

import math
from collections.abc import Iterator

from ..model.checks import Cause, Check
from ..model.edits import Fix
from ..model.engines import NEWTON, PHYSX
from ..model.facts import ROOT_API, Joint
from ..model.optional_facts import ROTATIONS, Mimic
from ..text import shown
from .shared.context import Context, prims_of, why_unjudged
from .shared.rule import STRICT, StageRule

_DROPPED = "Engines drop the tie or refuse the robot, so the joint doesn't follow."
_SAME = 1e-3


def check(context: Context) -> Iterator[Check]:
    for path, mimics in context.stage.mimics.items():
        joint, properties = context.mechanism.joints[path], {"joint": path}
        if reason := why_unjudged(joint):
            yield RULE.skipped(path, reason, properties)
            continue
        causes = [cause for mimic in mimics for cause in _causes(context, joint, mimic)]
        unique = {cause.headline: cause for cause in causes}  # a joint may have both vendors' ties
        yield RULE.judge(path, unique.values(), {"joint": joint}, properties)


def _causes(context: Context, joint: Joint, mimic: Mimic) -> Iterator[Cause]:
    name = shown(joint.path)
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
        return
    for fault, cure in _physx_faults(context, joint, mimic):
        yield context.bad_value(
            joint, mimic.relationship, f"{name} {fault}", cure, harms=(PHYSX,), involves=involves
        )
    if ties := context.stage.mimics.get(mimic.leader):
        fixes = [Fix("flatten-mimic", "follow the first leader instead", prims=[joint.path])]
        fault, cure = (
            "is a follower itself",
            "Mimic the first leader, with the gearings multiplied.",
        )
        if any(tie.leader == joint.path for tie in ties):
            fault, cure, fixes = "mimics it in turn", "Remove one of the two ties.", []
        yield context.bad_value(
            joint,
            mimic.relationship,
            f"{name} mimics {shown(mimic.leader)}, which {fault}",
            f"Newton refuses a leader that follows. {cure}",
            fixes=fixes,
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
    if leader.kind in ("fixed", "spherical", "distance"):
        return f"{target}, a {leader.kind} joint, which has no one motion to follow"
    if leader.excluded:
        return f"{target}, which is excluded from the articulation"
    ours, theirs = (
        {mechanism.tree_of(end.body).base for end in each.ends if end.body}
        for each in (joint, leader)
    )
    if ours and theirs and ours.isdisjoint(theirs):
        return f"{target}, which is in another articulation"
    return ""


def _physx_faults(context: Context, joint: Joint, mimic: Mimic) -> Iterator[tuple[str, str]]:
    """Yield each fault, in words that follow the joint's name, with its effect and cure."""
    schema, _, instance = mimic.schema.partition(":")
    if schema == "PhysxMimicJointAPI" and instance not in ROTATIONS:
        cure = "Name it rotX, rotY or rotZ, on a prismatic joint too, and rename its values."
        yield f"has {mimic.schema}, which PhysX ignores", cure
        return
    drops, leader = "PhysX drops the tie then.", context.mechanism.joints[mimic.leader]
    if mimic.more_leaders:
        yield f"has {mimic.more_leaders + 1} leaders", f"{drops} Keep one."
    if not context.in_physx.is_articulated(joint):
        cure = f"Apply {ROOT_API} to the robot, and neither switch it off nor exclude this joint."
        yield "mimics another joint, but is in no articulation", f"{drops} {cure}"
    limit_it = f"{drops} Give that joint a physics:lowerLimit and a physics:upperLimit."
    if _is_unlimited_hinge(context, joint):
        yield "mimics another joint, but has no finite limits", limit_it
    if _is_unlimited_hinge(context, leader):
        yield f"mimics {shown(leader.path)}, which has no finite limits", limit_it
    if not _ties_agree(context, joint, leader):
        yield (
            f"has ties to {shown(leader.path)} that contradict each other",
            "PhysX enforces them all, so both joints jam. Keep one. The gearing and offset of "
            "PhysxMimicJointAPI have the opposite sign to the coefficients of NewtonMimicAPI.",
        )


def _is_unlimited_hinge(context: Context, joint: Joint) -> bool:
    ends = (end for limit in context.stage.motions[joint.path].limits.values() for end in limit)
    return joint.kind == "revolute" and not all(map(math.isfinite, ends))


def _ties_agree(context: Context, joint: Joint, leader: Joint) -> bool:
    """Tell whether all the ties between two joints, either way, describe the same line."""
    mimics = context.stage.mimics
    lines = [tie.slope_and_intercept for tie in mimics[joint.path] if tie.leader == leader.path]
    for tie in mimics.get(leader.path, ()):
        slope, intercept = tie.slope_and_intercept
        if tie.leader == joint.path and slope:
            lines.append((1 / slope, -intercept / slope))
    return all(
        math.isclose(one, other, rel_tol=_SAME, abs_tol=_SAME)
        for line in lines[1:]
        for one, other in zip(line, lines[0], strict=True)
    )


RULE = StageRule(
    name="mimic",
    one_test_per="follower joint",
    sets=STRICT,
    needs=("mimics", "motions", "vendor_flags"),
    needs_bodies=True,
    simready="DJ.007",
    check=check,
)

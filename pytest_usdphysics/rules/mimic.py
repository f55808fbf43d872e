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
| Any | Limits that let the follower go along for under 10% of its leader's travel |
| PhysX | Any fault of a `PhysxMimicJointAPI` beside a `NewtonMimicAPI`, which Newton prefers |
| PhysX | A follower outside any articulation; several leaders; ties that contradict each other |
| PhysX | A hinge without finite limits, as follower or leader; an instance not named `rotX/Y/Z` |
| Newton | A leader that is a follower |
"""

from __future__ import annotations

import math
from collections.abc import Iterator

from ..model.checks import Cause, Check
from ..model.edits import Fix
from ..model.engines import ENGINES, NEWTON, PHYSX
from ..model.mechanism import PHYSICS
from ..model.parts import ROOT_API, ROTATIONS, Joint, Mimic
from ..text import shown
from .rule import STRICT, Context, StageRule, prims_of, why_unjudged

_DROPPED = "Engines drop the tie or refuse the robot, so the joint doesn't follow."
_SAME = 1e-3
_LEAST_ROOM = 0.1  # as a share of the leader's travel


def check(context: Context) -> Iterator[Check]:
    for path, joint in context.mechanism.joints.items():
        mimics = _ties(joint)
        if not mimics:
            continue
        properties = {"joint": path}
        if reason := why_unjudged(joint):
            yield RULE.skipped(path, reason, properties)
            continue
        causes: dict[str, Cause] = {}  # by headline, as both vendors' ties may have the same fault
        for mimic in sorted(mimics, key=lambda mimic: -len(mimic.used_by)):
            for cause in _causes(context, joint, mimic):
                harms = [e for e in cause.harms or ENGINES if e.name in mimic.used_by]
                if harms:
                    causes.setdefault(cause.headline, cause._replace(harms=harms))
        yield RULE.judge(path, causes.values(), {"joint": joint}, properties)


def _ties(joint: Joint) -> list[Mimic]:
    """MuJoCo's equalities are no mimics to an engine, and have none of their limitations."""
    return [m for m in joint.mimics if not m.schema.startswith("Mjc")] if joint.on_stage else []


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
        effect = _DROPPED
        if NEWTON.name not in mimic.used_by:
            effect = f"PhysX logs an error. If the other tie is enough, remove {mimic.schema}."
        cure = f"{effect} Point {mimic.relationship} at another joint of the same articulation."
        headline = f"{name} mimics {fault}"
        yield context.bad_value(
            joint, mimic.relationship, headline, cure, fixes=fixes, involves=involves
        )
        return
    leader = context.mechanism.joints[mimic.leader]
    yield from (
        cause._replace(involves=involves) for cause in _no_room(context, joint, leader, mimic)
    )
    for fault, cure in _physx_faults(context, joint, mimic):
        yield context.bad_value(
            joint, mimic.relationship, f"{name} {fault}", cure, harms=(PHYSX,), involves=involves
        )
    if _ties(leader):
        fixes = [Fix("flatten-mimic", "follow the first leader instead", prims=[joint.path])]
        fault, cure = (
            "is a follower itself",
            "Mimic the first leader, with the gearings multiplied.",
        )
        if _leads_in_a_circle(context, leader):
            fault, cure, fixes = (
                "leads round in a circle of followers",
                "Remove one of the ties.",
                [],
            )
        yield context.bad_value(
            joint,
            mimic.relationship,
            f"{name} mimics {shown(mimic.leader)}, which {fault}",
            f"Newton refuses a leader that follows. {cure}",
            fixes=fixes,
            harms=(NEWTON,),
            involves=involves,
        )


def _leads_in_a_circle(context: Context, start: Joint) -> bool:
    seen, joint = set[str](), start
    while joint.path not in seen and (tie := context.mechanism.mimic_of(joint)):
        seen.add(joint.path)
        joint = context.mechanism.joints[tie.leader]
    return joint.path in seen


def _no_room(context: Context, joint: Joint, leader: Joint, mimic: Mimic) -> Iterator[Cause]:
    if not (len(joint.free_axes) == len(leader.free_axes) == 1 and mimic.multiplier):
        return
    (ours,), (theirs,) = joint.free_axes, leader.free_axes
    first, last = sorted(mimic.multiplier * end + mimic.offset for end in (theirs.low, theirs.high))
    if not (0 < last - first < math.inf and theirs.low < theirs.high and ours.low <= ours.high):
        return
    share = max(0, min(last, ours.high) - max(first, ours.low)) / (last - first)
    if share < _LEAST_ROOM:
        first, last = (context.in_file_units(ours, end) + 0.0 for end in (first, last))
        low, high = context.limits(ours)
        yield context.bad_value(
            joint,
            mimic.relationship,
            f"{shown(joint.path)} can follow {shown(leader.path)} for only {share:.0%} of its "
            f"travel: it would have to go from {first:.4g} to {last:.4g}, but its limits are "
            f"{low:.4g} and {high:.4g}",
            "Its limits then hold the leader still too. Most often the gearing has the wrong "
            "sign: correct that, or else the offset or the limits. The gearing of "
            "PhysxMimicJointAPI has the opposite sign to the newton:mimicCoef1 of NewtonMimicAPI.",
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
    if not context.mechanism.in_engine(PHYSX).is_articulated(joint):
        cure = f"Apply {ROOT_API} to the robot, and neither switch it off nor exclude this joint."
        yield "mimics another joint, but is in no articulation", f"{drops} {cure}"
    limit_it = f"{drops} Give that joint a physics:lowerLimit and a physics:upperLimit."
    if _is_unlimited_hinge(joint):
        yield "mimics another joint, but has no finite limits", limit_it
    if _is_unlimited_hinge(leader):
        yield f"mimics {shown(leader.path)}, which has no finite limits", limit_it
    if not _ties_agree(joint, leader):
        yield (
            f"has ties to {shown(leader.path)} that contradict each other",
            "PhysX enforces them all, so both joints jam. Keep one. The gearing and offset of "
            "PhysxMimicJointAPI have the opposite sign to the coefficients of NewtonMimicAPI.",
        )


def _is_unlimited_hinge(joint: Joint) -> bool:
    ends = (end for axis in joint.axes for end in (axis.low, axis.high))
    return joint.kind == "revolute" and not all(map(math.isfinite, ends))


def _ties_agree(joint: Joint, leader: Joint) -> bool:
    """Tell whether all the ties between two joints, either way, describe the same line."""
    lines = [(tie.multiplier, tie.offset) for tie in _ties(joint) if tie.leader == leader.path]
    for tie in _ties(leader):
        if tie.leader == joint.path and tie.multiplier:
            lines.append((1 / tie.multiplier, -tie.offset / tie.multiplier))
    return all(
        math.isclose(one, other, rel_tol=_SAME, abs_tol=_SAME)
        for line in lines[1:]
        for one, other in zip(line, lines[0], strict=True)
    )


RULE = StageRule(
    name="mimic",
    one_test_per="follower joint",
    sets=STRICT,
    needs=PHYSICS,
    needs_bodies=True,
    simready="DJ.007",
    check=check,
)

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

With both engines named it warns of a tie between a hinge and a slider, whose factor they read in
different units.
"""

import math
from collections.abc import Iterator

from ..model.checks import Cause, Check
from ..model.edits import Fix
from ..model.engines import ENGINES, NEWTON, PHYSX
from ..model.mechanism import PHYSICS
from ..model.parts import ROOT_API, ROTATIONS, Joint, Mimic
from ..text import shown
from .near_misses import RETARGET
from .rule import STRICT, Context, StageRule, prims_of, why_unjudged

_SIGNS = "The gearing and offset of PhysxMimicJointAPI have the opposite sign to NewtonMimicAPI's."
_CHAIN = "Newton refuses a chain of mimic joints."
MIXED_MIMICS = (
    "Between a hinge and a slider, PhysX takes the factor for one of degrees, and Newton for one "
    "of radians. No value suits both."
)
_SAME = 1e-3
_LEAST_ROOM = 0.1  # as a share of the leader's travel


def check(context: Context) -> Iterator[Check]:
    for joint in filter(ties_of, context.mechanism.joints.values()):
        causes, warnings = _causes(context, joint), _mixed_units(context, joint)
        yield RULE.judge_joint(joint, causes, why_unjudged(joint), warnings=warnings)


def _mixed_units(context: Context, joint: Joint) -> Iterator[str]:
    tie = context.mechanism.mimic_of(joint)
    if tie and {PHYSX, NEWTON} <= {*context.settings.engine}:
        leader = context.mechanism.joints[tie.leader]
        if tie.multiplier and {joint.kind, leader.kind} == {"revolute", "prismatic"}:
            yield f"{context.named(joint)} mimics {shown(leader.path)}. {MIXED_MIMICS}"


def ties_of(joint: Joint) -> list[Mimic]:
    """MuJoCo's equalities are no mimics to an engine, and have none of their limitations."""
    return [m for m in joint.mimics if not m.schema.startswith("Mjc")] if joint.on_stage else []


def _causes(context: Context, joint: Joint) -> Iterator[Cause]:
    told = set()  # both vendors' ties may have the same fault
    for mimic in sorted(ties_of(joint), key=lambda mimic: -len(mimic.used_by)):
        leader = context.mechanism.joints.get(mimic.leader)
        involves = prims_of(joint, leader) if leader else [*prims_of(joint), mimic.leader]
        for fault in _faults(context, joint, mimic):
            harms = [engine for engine in fault.harms or ENGINES if engine.name in mimic.used_by]
            if harms and fault.headline not in told:
                told.add(fault.headline)
                yield fault._replace(
                    headline=f"{shown(joint.path)} {fault.headline}",
                    at=context.mechanism.origin(joint, mimic.relationship),
                    attribute=mimic.relationship,
                    harms=harms,
                    involves=list(filter(None, involves)),
                )


def _faults(context: Context, joint: Joint, mimic: Mimic) -> Iterator[Cause]:
    """Their headlines continue a sentence that starts with the joint."""
    joints, correction = context.mechanism.joints, mimic.correction
    if fault := _leader_fault(context, joint, mimic):
        fixes = []
        if correction and correction.in_layer and correction.path in joints:
            edits = context.setting(joint, mimic.relationship, "rel", correction.in_layer)
            fixes.append(Fix("retarget", RETARGET, edits, [correction.path]))
        effect = "Engines ignore the mimic or refuse the robot, so the joint doesn't follow."
        if NEWTON.name not in mimic.used_by:
            effect = f"PhysX logs an error. If the other mimic is enough, remove {mimic.schema}."
        cure = f"{effect} Point {mimic.relationship} at another joint of the same articulation."
        yield Cause(f"mimics {fault}", [cure], fixes=fixes)
        return
    leader = joints[mimic.leader]
    yield from _no_room(context, joint, leader, mimic)
    for fault, cure in _physx_faults(context, joint, leader, mimic):
        yield Cause(fault, [cure], harms=(PHYSX,))
    if ties_of(leader):
        fault = "is a follower itself"
        cure = "Mimic the first leader of the chain, with the product of the gearings."
        fixes = [Fix("flatten-mimic", "follow the first leader instead", prims=[joint.path])]
        if _leads_in_a_circle(context, leader):
            fault, cure, fixes = "leads round in a circle of followers", "Remove one mimic.", []
        headline, advice = f"mimics {shown(leader.path)}, which {fault}", [f"{_CHAIN} {cure}"]
        yield Cause(headline, advice, fixes=fixes, harms=(NEWTON,))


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
        first, last, low, high = context.in_file_units(ours, first, last, ours.low, ours.high)
        how_far = f" for more than {share:.0%} of its travel" if share >= 0.01 else ""
        fault = (
            f"can't follow {shown(leader.path)}{how_far}: it would have to go from {first:.4g} to "
            f"{last:.4g}, but its limits are {low:.4g} and {high:.4g}"
        )
        advice = (
            "At its limit it stops the leader as well. Most often the gearing has the wrong sign: "
            f"correct that, or else the offset or the limits. {_SIGNS}"
        )
        yield Cause(fault, [advice])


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
    ours, theirs = ({mechanism.tree_of(b).base for b in each.bodies} for each in (joint, leader))
    is_elsewhere = ours and theirs and ours.isdisjoint(theirs)
    return f"{target}, which is in another articulation" if is_elsewhere else ""


def _physx_faults(
    context: Context, joint: Joint, leader: Joint, mimic: Mimic
) -> Iterator[tuple[str, str]]:
    schema, _, instance = mimic.schema.partition(":")
    if schema == "PhysxMimicJointAPI" and instance not in ROTATIONS:
        cure = "Name it rotX, rotY or rotZ, on a prismatic joint too, and rename its values."
        yield f"has {mimic.schema}, which PhysX ignores", cure
        return
    ignored = "PhysX then ignores the mimic."
    if mimic.more_leaders:
        cure = f"Keep one target in {mimic.relationship}."
        yield f"has {mimic.more_leaders + 1} leaders", f"{ignored} {cure}"
    if not context.mechanism.in_engine(PHYSX).is_articulated(joint):
        cure = (
            f"Its links must be jointed to a robot that has {ROOT_API}. There "
            "physxArticulation:articulationEnabled must not be false, nor this joint's "
            "physics:excludeFromArticulation true."
        )
        yield "mimics another joint, but is in no articulation", f"{ignored} {cure}"
    for each, who in ((joint, "another joint, but"), (leader, f"{shown(leader.path)}, which")):
        if each.kind == "revolute" and not all(map(math.isfinite, each.limits)):
            cure = "Give that joint a physics:lowerLimit and a physics:upperLimit."
            yield f"mimics {who} has no finite limits", f"{ignored} {cure}"
    if not _ties_agree(joint, leader):
        cure = f"PhysX enforces them all, so both joints jam. Keep one. {_SIGNS}"
        yield f"has ties to {shown(leader.path)} that contradict each other", cure


def _ties_agree(joint: Joint, leader: Joint) -> bool:
    """Tell whether all the ties between two joints, either way, describe the same line."""
    lines = [(tie.multiplier, tie.offset) for tie in ties_of(joint) if tie.leader == leader.path]
    for tie in ties_of(leader):
        if tie.leader == joint.path and tie.multiplier:
            lines.append((1 / tie.multiplier, -tie.offset / tie.multiplier))
    pairs = (pair for line in lines[1:] for pair in zip(line, lines[0], strict=True))
    return all(math.isclose(one, other, rel_tol=_SAME, abs_tol=_SAME) for one, other in pairs)


RULE = StageRule(name="mimic", sets=STRICT, needs=PHYSICS, needs_bodies=True, check=check)

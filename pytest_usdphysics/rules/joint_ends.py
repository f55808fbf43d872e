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
| PhysX | A `localRot` of all zeros; bodies with different `simulationOwner`s |
| PhysX | A joint to the world whose frames miss, unless fixed and with the root on it or above |
"""

from __future__ import annotations

from collections.abc import Iterator

from ..model.checks import Cause, Check
from ..model.engines import PHYSX
from ..model.facts import Joint
from ..model.mechanism import both_ways, joins_two_bodies
from ..text import shown
from .shared.context import Context, prims_of, why_unjudged
from .shared.frame_gaps import frame_causes
from .shared.near_misses import BROKEN_ENDS, end_fault
from .shared.retarget import retarget
from .shared.rule import STRICT, StageRule

_HOLDS_NOTHING = "So the joint doesn't hold its link, which comes loose or is tied to the world."


def check(context: Context) -> Iterator[Check]:
    for joint in context.stage.joints:
        if not joint.on_stage:
            continue
        properties = {"joint": joint.path}
        if joint.kind != "vendor" and (reason := why_unjudged(joint)):
            yield RULE.skipped(joint.path, reason, properties)
            continue
        causes = list(_bad_ends(context, joint)) or [*_no_pair(joint), *_physx(context, joint)]
        causes = [cause._replace(involves=cause.involves or prims_of(joint)) for cause in causes]
        yield RULE.judge(joint.path, causes, context.joint_places(joint), properties)


def _bad_ends(context: Context, joint: Joint) -> Iterator[Cause]:
    for side, (end, other) in enumerate(both_ways(joint)):
        attribute, subject = f"physics:body{side}", f"The body{side} of {shown(joint.path)}"
        if end.fault in BROKEN_ENDS or end.former_body or (side, end.fault) == (1, "disabled"):
            yield context.bad_value(
                joint,
                attribute,
                f"{subject} {end_fault(end, other)}",
                _HOLDS_NOTHING,
                fixes=retarget(context, joint) if end.correction else (),
                involves=[joint.path, *filter(None, [end.target])],
            )
        elif end.more_targets:
            yield context.bad_value(
                joint,
                attribute,
                f"{subject} has {end.more_targets + 1} targets",
                f"USD uses only the first, {shown(end.target)}. Keep one. A `prepend` or "
                "`append` adds to the targets of weaker layers.",
                rests_on="a value",
            )


def _no_pair(joint: Joint) -> Iterator[Cause]:
    name, body = shown(joint.path), joint.end0.body
    if not any(end.body for end in joint.ends):
        faults = [f"Its body{n} {end_fault(*ends)}" for n, ends in enumerate(both_ways(joint))]
        cure = "It holds nothing. Point it at a rigid body, or remove it."
        yield Cause(f"{name} has a rigid body at neither end", ["\n".join(faults), cure])
    elif body == joint.end1.body:
        cure = f"{_HOLDS_NOTHING} Point one end at the other link."
        yield Cause(f"Both ends of {name} are on the same body, {shown(body)}", [cure])


def _physx(context: Context, joint: Joint) -> Iterator[Cause]:
    name, frames = shown(joint.path), context.stage.frames.get(joint.path)
    for side, pose in enumerate(frames.authored if frames else ()):
        if not any(pose.rotation):
            yield context.bad_value(
                joint,
                f"physics:localRot{side}",
                f"{name} has a physics:localRot{side} of (0, 0, 0, 0), which is no rotation",
                "PhysX rejects the frame. For no rotation, write (1, 0, 0, 0).",
                harms=(PHYSX,),
                rests_on="a value",
            )
    if joins_two_bodies(joint):
        first, second = (context.stage.simulation_owners.get(end.body) for end in joint.ends)
        if first != second:
            yield Cause(
                f"{name} joins bodies of different physics scenes, <{first}> and <{second}>",
                ["PhysX tears the robot apart there. Give both the same physics:simulationOwner."],
                harms=(PHYSX,),
            )
    elif frames and any(end.body for end in joint.ends) and not context.mechanism.fixes_base(joint):
        for cause in frame_causes(context, joint, "PhysX will pull the body to the world's frame"):
            yield cause._replace(harms=(PHYSX,))


RULE = StageRule(
    name="joint-ends",
    one_test_per="joint",
    sets=STRICT,
    needs=("frames", "motions", "simulation_owners"),
    needs_bodies=True,
    is_structural=True,
    simready="JT.002, JT.003",
    check=check,
)

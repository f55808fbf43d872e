"""The verdict that NVIDIA's RB.012 checker would give, for teams that need its certification. Run
it beside `nested-body`, which is the one that follows the engines. Where the two differ, a failure
or a warning says why.

```diff
 def Xform "Arm" (prepend apiSchemas = ["PhysicsRigidBodyAPI"]) {
     def Xform "Hand" (prepend apiSchemas = ["PhysicsRigidBodyAPI"]) {
         def Cube "Pad" (prepend apiSchemas = ["PhysicsCollisionAPI"]) {}
     }
 }
 def PhysicsFixedJoint "Wrist" {
     rel physics:body0 = </Robot/Arm>
-    rel physics:body1 = </Robot/Arm/Hand/Pad>
+    rel physics:body1 = </Robot/Arm/Hand>
 }
```

NVIDIA's checker:

- looks only under the defaultPrim, for joints too, and fails a stage without one;
- ignores the enabled and kinematic flags, and counts PhysX's gear and rack joints;
- takes a target as written, except that a collision mesh stands for its direct parent.
"""

from collections.abc import Iterator

from ..model.checks import Cause, Check
from ..model.mechanism import Pair, nested_pairs
from ..model.parts import End, Joint
from ..model.paths import is_within, parent_of
from ..text import shown
from .near_misses import NearMisses
from .nested_body import explain_unjoined
from .rule import OPTIONAL, Context, StageRule, pair_properties, why_no_pair

_NO_DEFAULT_PRIM = Cause(
    "NVIDIA's checker fails a stage that has no defaultPrim",
    ["It looks only under that prim. Set `defaultPrim` in the file's metadata."],
)


def check(context: Context) -> Iterator[Check]:
    mechanism, top = context.mechanism, context.stage.default_prim
    if not top:
        yield RULE.judge("", [_NO_DEFAULT_PRIM])
        return
    seen = {
        frozenset(map(_as_written, joint.ends)): joint
        for joint in mechanism.joints.values()
        if _is_seen(joint) and is_within(joint.path, top)
    }
    our_pairs, near_misses = {p.child.path: p for p in mechanism.pairs}, NearMisses(mechanism)
    # It reads no physics:rigidBodyEnabled, so every body is one to nest under.
    for pair in nested_pairs(body._replace(enabled=True) for body in mechanism.bodies.values()):
        parent, child = pair.parent.path, pair.child.path
        joint = seen.get(frozenset((parent, child)))
        properties = pair_properties(pair, joint)
        if not is_within(parent, top):
            reason = f"NVIDIA's checker looks only under the defaultPrim <{top}>"
            yield RULE.skipped(child, reason, properties)
        elif joint:
            warnings = _why_lenient(context, pair, our_pairs[child], joint)
            yield RULE.judge(child, properties=properties, warnings=warnings)
        else:
            cause = _failure(context, near_misses, pair, our_pairs[child])
            yield RULE.judge(child, [cause], pair._asdict(), properties)


def _is_seen(joint: Joint) -> bool:
    is_joint = joint.kind != "unknown" or joint.type_name.startswith("Physx")
    return is_joint and joint.on_stage


def _as_written(end: End) -> str:
    return parent_of(end.target) if end.is_collision_mesh else end.target


def _why_lenient(context: Context, theirs: Pair, ours: Pair, joint: Joint) -> Iterator[str]:
    if not ours.needs_joint or context.mechanism.holding(ours, context.settings.joint_types):
        return
    if joint.state == "disabled":
        why = "it ignores physics:jointEnabled"
    elif ours.parent.path != theirs.parent.path:
        why = "it ignores physics:rigidBodyEnabled"
    elif not context.settings.joint_types.counts(joint):
        why = f"it counts a {joint.type_name}"
    else:
        why = "it takes a collision mesh for its parent, even one that is a body itself"
    yield (
        f"NVIDIA's checker accepts {context.named(joint)} for {shown(ours.child.path)}, but "
        f"nested-body fails that pair: {why}."
    )


def _failure(context: Context, near_misses: NearMisses, theirs: Pair, ours: Pair) -> Cause:
    headline = (
        f"NVIDIA's checker finds no joint between body0 {shown(theirs.parent.path)} and "
        f"body1 {shown(theirs.child.path)}"
    )
    if joints := context.mechanism.holding(ours, context.settings.joint_types):
        why = _why_overlooked(context, theirs, ours, joints[0])
        passes = f"nested-body passes this pair, by {context.named(joints[0])}."
        return Cause(headline, [f"{passes}\nNVIDIA's checker {why}."])
    if not ours.needs_joint:
        skips = f"nested-body skips this pair: {why_no_pair(ours) or 'both bodies are kinematic'}."
        why = "ignores the enabled and kinematic flags. Add a joint, or remove a body's API"
        return Cause(headline, [f"{skips}\nNVIDIA's checker {why}."])
    both_fail = "nested-body fails this pair too."
    if ours.parent.path != theirs.parent.path:
        return Cause(headline, [both_fail])
    cause = explain_unjoined(context, near_misses, ours)
    return cause._replace(headline=headline, advice=[both_fail, *cause.advice])


def _why_overlooked(context: Context, theirs: Pair, ours: Pair, joint: Joint) -> str:
    if ours.parent.path != theirs.parent.path:
        return "ignores physics:rigidBodyEnabled, and so takes a disabled body for the parent"
    if not is_within(joint.path, context.stage.default_prim):
        return "looks for joints only under the defaultPrim. Move the joint there"
    if not _is_seen(joint):
        return f"doesn't know the type {joint.type_name}"
    return (
        "takes a target as written, and a collision mesh for its direct parent. "
        "Target the two bodies themselves, as Xforms"
    )


RULE = StageRule(
    name="simready", sets=OPTIONAL, skips_if_incomplete=False, is_structural=True, check=check
)

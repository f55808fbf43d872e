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

from collections.abc import Container, Iterator

from ..model.checks import Cause, Check
from ..model.engines import PHYSX
from ..model.geometry import NO_TURN
from ..model.mechanism import SHAPES, joins_two_bodies
from ..model.parts import BODY_API, Joint
from ..model.paths import paths_below
from ..text import shown
from .joint_frames import frames_apart
from .near_misses import BROKEN_ENDS, end_fault, retarget
from .rule import STRICT, Context, StageRule, is_instancers_pattern, prims_of, why_unjudged

_HOLDS_NOTHING = "The joint then doesn't hold its link, which comes loose or is tied to the world."
_PATTERN = "the joint is an instancer's prototype, which gets its bodies from the instancer"


def check(context: Context) -> Iterator[Check]:
    mechanism = context.mechanism
    hanging = {j.parent if j.end1.fault == "empty" else j.child for j in mechanism.working_joints}
    for joint in mechanism.joints.values():
        if joint.on_stage:
            reason = "" if joint.kind == "vendor" else why_unjudged(joint)
            reason = reason or (_PATTERN if is_instancers_pattern(mechanism, joint) else "")
            causes = _causes(context, joint, hanging)
            yield RULE.judge_joint(joint, causes, reason, context.bodies_of(joint))


def _causes(context: Context, joint: Joint, hanging: Container[str]) -> Iterator[Cause]:
    """`hanging` are the bodies that hang on a joint."""
    causes = [*_bad_ends(context, joint)] or [*_lost_body(context, joint, hanging)]
    for cause in causes or [*_no_pair(joint), *_physx(context, joint)]:
        yield cause._replace(involves=cause.involves or prims_of(joint))


def _bad_ends(context: Context, joint: Joint) -> Iterator[Cause]:
    for side, end in enumerate(joint.ends):
        attribute, subject = f"physics:body{side}", f"The joint {shown(joint.path)}"
        if end.fault in BROKEN_ENDS or end.former_body or (side, end.fault) == (1, "disabled"):
            headline = f"{subject} {end_fault(joint, side)}"
            cause = context.bad_value(joint, attribute, headline, _HOLDS_NOTHING)
            fixes = retarget(context, joint) if end.correction else ()
            yield cause._replace(fixes=fixes, involves=[joint.path, end.target or joint.path])
        elif end.more_targets:
            headline = f"{subject} has {end.more_targets + 1} targets as its body{side}"
            advice = (
                f"USD uses only the first, {shown(end.target)}. Keep one. A `prepend` or `append` "
                "adds to the targets of weaker layers."
            )
            yield context.wrong_value(joint, attribute, headline, advice)


def _lost_body(context: Context, joint: Joint, hanging: Container[str]) -> Iterator[Cause]:
    """A link that hangs on one joint is not meant to be tied to a static prim by the next."""
    mechanism, link, target = context.mechanism, joint.parent, joint.end1.target
    if joint.end1.fault != "static" or not link or link not in hanging:
        return
    collides = paths_below(mechanism.static_prims, target) or target in mechanism.static_prims
    is_articulated = mechanism.roots_over(mechanism.piece_of(link))
    if collides and is_articulated and not mechanism.enabled_below(target):
        fault = f"names {shown(target)} as its body1, which has colliders but is no rigid body"
        headline = f"The joint {shown(joint.path)} {fault}"
        advice = (
            "The joint then ties its other link to the world. Most likely that prim has lost its "
            f"{BODY_API}: apply it again."
        )
        yield context.bad_value(joint, "physics:body1", headline, advice)


def _no_pair(joint: Joint) -> Iterator[Cause]:
    name = shown(joint.path)
    if not joint.bodies:
        faults = "\n".join(f"It {end_fault(joint, side)}" for side in (0, 1))
        cure = "It holds nothing. Point its physics:body1 at a rigid body, or remove the joint."
        yield Cause(f"The joint {name} has a rigid body at neither end", [faults, cure])
    elif joint.parent == joint.child:
        cure = f"{_HOLDS_NOTHING} Point one end at the other link."
        yield Cause(f"Both ends of {name} are on the same body, {shown(joint.child)}", [cure])


def _physx(context: Context, joint: Joint) -> Iterator[Cause]:
    name, mechanism = shown(joint.path), context.mechanism
    for attribute in ("physics:localRot0", "physics:localRot1"):
        if not any(mechanism.written(joint, attribute, NO_TURN)):
            headline = f"{name} has a {attribute} of (0, 0, 0, 0), which is no rotation"
            advice = "PhysX rejects the frame. For no rotation, write (1, 0, 0, 0)."
            yield context.wrong_value(joint, attribute, headline, advice, harms=(PHYSX,))
    if joins_two_bodies(joint):
        first, second = (mechanism.bodies[body].scene for body in joint.bodies)
        if first != second:
            headline = f"{name} joins bodies of different physics scenes, <{first}> and <{second}>"
            advice = "PhysX tears the robot apart there. Give both one physics:simulationOwner."
            yield Cause(headline, [advice], harms=(PHYSX,))
    elif joint.bodies and mechanism.can_measure(joint) and not mechanism.fixes_base(joint):
        for cause in frames_apart(context, joint, "PhysX will pull the body to the world's frame"):
            yield cause._replace(harms=(PHYSX,))


RULE = StageRule(
    name="joint-ends", sets=STRICT, needs=SHAPES, needs_bodies=True, is_structural=True, check=check
)

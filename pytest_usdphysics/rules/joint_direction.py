"""USD allows a joint's ends in either order, but Newton rejects a joint whose `body0` is the child.

```diff
 def Xform "Arm" (prepend apiSchemas = ["PhysicsRigidBodyAPI"]) {
     def Xform "Hand" (prepend apiSchemas = ["PhysicsRigidBodyAPI"]) {}
 }
 def PhysicsFixedJoint "Wrist" {
-    rel physics:body0 = </Robot/Arm/Hand>
-    rel physics:body1 = </Robot/Arm>
+    rel physics:body0 = </Robot/Arm>
+    rel physics:body1 = </Robot/Arm/Hand>
 }
```
"""

from collections.abc import Iterator

from ..model.checks import Cause, Check
from ..model.engines import NEWTON
from ..model.mechanism import Pair
from ..text import shown
from .rule import OPTIONAL, Context, StageRule, pair_properties

_CURE = (
    "Newton rejects that. Swap body0 with body1, and localPos0 and localRot0 with localPos1 and "
    "localRot1.\nThat reverses the joint's sense: negate and swap its limits, and negate its "
    "drive targets."
)


def check(context: Context) -> Iterator[Check]:
    mechanism, bodies = context.mechanism, context.mechanism.bodies
    in_trees = [
        Pair(bodies[parent], bodies[child])
        for trees in mechanism.articulations.values()
        for tree in trees
        for child, parent in tree.parents.items()
        if parent
    ]
    # The trees come last and so win: they are what an engine builds, whatever the nesting.
    pairs = {frozenset(body.path for body in pair): pair for pair in [*mechanism.pairs, *in_trees]}
    for joint in mechanism.working_joints:
        if pair := pairs.get(frozenset(joint.bodies)):
            child = shown(pair.child.path)
            headline = f"The joint {shown(joint.path)} has the child {child} as its body0"
            causes = [Cause(headline, [_CURE])] if joint.parent == pair.child.path else []
            places = {"joint": joint, **pair._asdict()}
            yield RULE.judge(joint.path, causes, places, pair_properties(pair, joint))


RULE = StageRule(name="joint-direction", sets=OPTIONAL, strict_for_engine=NEWTON, check=check)

"""The fault of `nested-body`, in a flat robot: a link lies beside the others, no joint touches it,
and it falls off. In a scene, free props beside a robot's links trip it. `one-piece` also finds a
loose group of links, and tells most props from links.

```diff
 def Xform "Arm" (prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsArticulationRootAPI"]) {}
 def Xform "Hand" (prepend apiSchemas = ["PhysicsRigidBodyAPI"]) {}
+def PhysicsFixedJoint "Wrist" {
+    rel physics:body0 = </Robot/Arm>
+    rel physics:body1 = </Robot/Hand>
+}
```
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from ..model.checks import Cause, Check, LooseBodies
from ..model.mechanism import PHYSICS
from ..model.paths import parent_of
from ..text import shown
from .near_misses import NearMisses, retarget, why_it_joins_nothing
from .rule import OPTIONAL, Context, StageRule, prims_of


def check(context: Context) -> Iterator[Check]:
    mechanism = context.mechanism
    near_misses = NearMisses(context.mechanism)
    trees = (tree for trees in mechanism.articulations.values() for tree in trees)
    links = {body for tree in trees for body in tree.parents}
    links_in = Counter(map(parent_of, links))
    for body in context.mechanism.bodies.values():
        links_beside = links_in[parent_of(body.path)] - (1 if body.path in links else 0)
        if not links_beside or not body.is_dynamic:
            continue
        properties = {"body": body.path}
        if mechanism.is_jointed(body.path):
            yield RULE.passed(body.path, properties)
            continue
        close = near_misses.meant_for([body.path])[:1]
        cause = Cause(
            f"No joint holds {shown(body.path)}, which lies among an articulation's links",
            [
                *(f"{context.named(j)} comes close: {why_it_joins_nothing(j)}" for j in close),
                "It will fall away from the robot. Joint it to a link, or, if it is a free prop, "
                "move it out of the robot's prim.",
            ],
            involves=[parent_of(body.path), *(path for j in close for path in prims_of(j))],
            fixes=[fix for joint in close for fix in retarget(context, joint)],
        )
        failure = RULE.judge(body.path, [cause], {"body": body}, properties)
        yield failure._replace(detail=LooseBodies([body.path]))


RULE = StageRule(
    name="loose-body",
    one_test_per="dynamic body beside an articulation's links",
    sets=OPTIONAL,
    needs=PHYSICS,
    is_structural=True,
    check=check,
)

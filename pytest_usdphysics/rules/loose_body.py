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

from collections import Counter
from collections.abc import Iterator

from ..model.checks import Cause, Check, LooseBodies
from ..model.mechanism import PHYSICS
from ..model.paths import parent_of
from ..text import shown
from .near_misses import NearMisses, explain_near_miss, retarget
from .rule import OPTIONAL, Context, StageRule, prims_of

_ADVICE = (
    "It will fall away from the robot. Add a joint between it and a link. If it is a free prop, "
    "move it out of the robot's prim."
)


def check(context: Context) -> Iterator[Check]:
    mechanism, near_misses = context.mechanism, NearMisses(context.mechanism)
    trees = (tree for trees in mechanism.articulations.values() for tree in trees)
    links = {body for tree in trees for body in tree.parents}
    links_in = Counter(map(parent_of, links))
    for path, body in mechanism.bodies.items():
        links_beside = links_in[parent_of(path)] - (1 if path in links else 0)
        if not links_beside or not body.is_dynamic:
            continue
        if mechanism.is_jointed(path):
            yield RULE.judge_body(body, [])
            continue
        close = near_misses.meant_for([path])[:1]
        cause = Cause(
            f"No joint holds {shown(path)}, which lies among an articulation's links",
            [*(explain_near_miss(context, joint) for joint in close), _ADVICE],
            involves=[parent_of(path), *prims_of(*close)],
            fixes=retarget(context, close[0]) if close else (),
        )
        yield RULE.judge_body(body, [cause])._replace(detail=LooseBodies([path]))


RULE = StageRule(name="loose-body", sets=OPTIONAL, needs=PHYSICS, is_structural=True, check=check)

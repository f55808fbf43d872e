"""A joint has a frame on each body. If they don't meet, the bodies snap together at the first
step. The rule fails when they are further apart on a locked axis than the
[tolerances](settings.md#options) allow, and gives the values that close the gap.

```diff
 def Xform "Arm" (prepend apiSchemas = ["PhysicsRigidBodyAPI"]) {}
 def Xform "Hand" (prepend apiSchemas = ["PhysicsRigidBodyAPI"]) {
     double3 xformOp:translate = (0.3, 0, 0)
     uniform token[] xformOpOrder = ["xformOp:translate"]
 }
 def PhysicsRevoluteJoint "Wrist" {
     rel physics:body0 = </Robot/Arm>
     rel physics:body1 = </Robot/Hand>
+    point3f physics:localPos0 = (0.3, 0, 0)
 }
```

| Joint | Locked |
|---|---|
| Fixed | Everything |
| Revolute | Position, and the tilt of the axis |
| Prismatic | Rotation, and position off the axis |
| Spherical | Position |
| Generic | Each axis whose `PhysicsLimitAPI` has `low` above `high` |

It skips a joint on a sheared body, on whose frames the engines disagree.
"""

from __future__ import annotations

from collections.abc import Iterator

from ..model.checks import Check
from ..model.mechanism import joins_two_bodies
from .shared.context import Context
from .shared.frame_gaps import frame_causes, why_unmeasured
from .shared.rule import RECOMMENDED, StageRule


def check(context: Context) -> Iterator[Check]:
    for joint in context.stage.joints:
        if not joint.on_stage or not joins_two_bodies(joint):
            continue
        properties = {"joint": joint.path}
        if reason := why_unmeasured(context, joint):
            yield RULE.skipped(joint.path, reason, properties)
        else:
            causes = frame_causes(context, joint, "The bodies will snap together")
            yield RULE.judge(joint.path, causes, context.joint_places(joint), properties)


RULE = StageRule(
    name="joint-frames",
    one_test_per="joint between two bodies",
    sets=RECOMMENDED,
    needs=("motions", "frames"),
    check=check,
)

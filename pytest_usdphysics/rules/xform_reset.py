"""Older PhysX rejects a nested body unless it, or a prim between it and its parent, resets the
transform stack.

```diff
 def Xform "Arm" (prepend apiSchemas = ["PhysicsRigidBodyAPI"]) {
     def Xform "Hand" (prepend apiSchemas = ["PhysicsRigidBodyAPI"]) {
+        uniform token[] xformOpOrder = ["!resetXformStack!"]
     }
 }
```
"""

from collections.abc import Iterator

from ..model.checks import Cause, Check
from ..model.mechanism import PHYSICS
from ..text import shown
from .rule import OPTIONAL, Context, StageRule, pair_properties, why_no_pair

_CURE = (
    'Older PhysX rejects that. Put "!resetXformStack!" first in the child\'s xformOpOrder and '
    "give its pose in world space, or move it beside its parent."
)


def check(context: Context) -> Iterator[Check]:
    for pair in context.mechanism.pairs:
        parent, child, properties = pair.parent.path, pair.child.path, pair_properties(pair)
        if reason := why_no_pair(pair):
            yield RULE.skipped(child, reason, properties)
        else:
            headline = f"{shown(child)} inherits the transform of the body {shown(parent)}"
            causes = [] if pair.child.resets_transform else [Cause(headline, [_CURE])]
            yield RULE.judge(child, causes, pair._asdict(), properties)


RULE = StageRule(name="xform-reset", sets=OPTIONAL, needs=PHYSICS, check=check)

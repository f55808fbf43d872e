"""A file without a defaultPrim brings nothing into a scene that references it. A file with a
`PhysicsScene` is taken for a scene itself, and needs none.

```diff
 #usda 1.0
 (
+    defaultPrim = "Robot"
 )
 def Xform "Robot" (prepend apiSchemas = ["PhysicsRigidBodyAPI"]) {}
```
"""

from __future__ import annotations

from collections.abc import Iterator

from ..model.checks import Cause, Check
from ..text import printable
from .shared.context import Context
from .shared.rule import STRICT, Rule

RULE = Rule(
    name="default-prim",
    one_test_per="stage",
    sets=STRICT,
    needs=("scenes", "units"),
    needs_bodies=True,
    simready="HI.004",
)


def check(context: Context) -> Iterator[Check]:
    stage, causes = context.stage, []
    if not stage.default_prim and not stage.scenes:
        top = stage.bodies[0].path.split("/")[1]
        causes.append(
            Cause(
                f"{printable(stage.units.file)} has no defaultPrim, or one that does not exist",
                [
                    "A reference to it brings nothing, so no engine sees its bodies. Add "
                    f'`defaultPrim = "{top}"` at the top of the file.'
                ],
                involves=[""],
            )
        )
    yield RULE.judge("", causes, {}, {})

"""A file without a defaultPrim brings nothing into a scene that references it. A file with a
`PhysicsScene` is taken for a scene itself, and needs none. A defaultPrim that names no prim fails
in any file.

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
from .shared.rule import STRICT, StageRule


def check(context: Context) -> Iterator[Check]:
    stage, causes = context.stage, []
    file, named = printable(stage.units.file), stage.units.default_prim_name
    effect = "A reference to it brings nothing, so no engine sees its bodies."
    if named and not stage.default_prim:
        headline = f'{file} has the defaultPrim "{printable(named)}", but no such prim'
        cure = "Name one of its top prims, or bring back the one that was deleted."
        causes.append(Cause(headline, [f"{effect} {cure}"], involves=[""]))
    elif stage.bodies and not (stage.default_prim or stage.scenes):
        top = stage.bodies[0].path.split("/")[1]
        cure = f'Set `defaultPrim = "{top}"` in the file\'s metadata.'
        causes.append(Cause(f"{file} has no defaultPrim", [f"{effect} {cure}"], involves=[""]))
    if causes or stage.bodies:
        yield RULE.judge("", causes, {}, {})


RULE = StageRule(
    name="default-prim",
    one_test_per="stage",
    sets=STRICT,
    needs=("scenes", "units"),
    simready="HI.004",
    check=check,
)

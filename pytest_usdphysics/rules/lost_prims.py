"""USD composes these without a word, though a part of the asset is gone:

- A file without prims that no other file uses, or a sublayer without prims. A layer that has
  `customLayerData` may be empty.
- A reference or payload that brings nothing. The empty `*_sensor` layer that Isaac Sim's importer
  writes for every robot is let be.
- A body or joint below an `over`, unless that holds what is referenced or what an instancer copies.

A test is named by the prim or the sublayer at fault. With none, there is one test `lost-prims`.
It skips what is lost by trying a variant called `none` or `off`.

```diff
 def Xform "Robot" {
-    over "Hand" {
+    def Xform "Hand" {
         def Xform "Palm" (prepend apiSchemas = ["PhysicsRigidBodyAPI"]) {}
     }
 }
```
"""

import re
from collections.abc import Iterator

from ..model.checks import Cause, Check
from ..model.stage import Extra, Problem
from .load import cause_of
from .rule import STRICT, Context, StageRule

_LOST = Extra("usd.loading.lost_physics:read_lost_prims", list[Problem])


def check(context: Context) -> Iterator[Check]:
    by_subject: dict[str, list[Cause]] = {}
    for lost in _LOST.of(context.stage):
        where = lost.prims[0] if lost.prims else ""
        cause = cause_of(lost)._replace(kind="", involves=[where])
        if not where.startswith("/"):
            cause = cause._replace(rests_on="a value")
        # A file's name may have characters that a test id can't.
        by_subject.setdefault(re.sub(r"[^\w./-]", "_", where), []).append(cause)
    for subject, causes in (by_subject or {"": []}).items():
        if context.is_switched_off(subject) and subject.startswith("/"):
            yield RULE.skipped(subject, "this variant switches it off on purpose")
        else:
            yield RULE.judge(subject, causes)


RULE = StageRule(name="lost-prims", sets=STRICT, needs=(_LOST.name,), check=check)

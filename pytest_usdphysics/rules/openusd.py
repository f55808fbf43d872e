"""OpenUSD's own `usdPhysicsValidators` find targets, masses and colliders that its physics parser
would drop or misread. Each is a test, such as `openusd[RigidBodyChecker]`. The wheels of usd-core
25.5 lack these validators; there the rule is one skipped test.

Complaints that both engines shrug off are left out: an inertia without `principalAxes`, an inertia
that is all zeros, a cylinder or cone that is stretched along its axis, a joint instancer's
prototype without bodies, and usd-core 25.8's demand for `!resetXformStack!` (see `xform-reset`).

```diff
 def Xform "Arm" (prepend apiSchemas = ["PhysicsRigidBodyAPI"]) {}
 def PhysicsFixedJoint "Bolt" {
-    rel physics:body1 = </Robot/Amr>
+    rel physics:body1 = </Robot/Arm>
 }
```
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..model.checks import Cause, Check
from ..model.paths import Source
from ..model.stage import Extra
from ..text import vector
from .near_misses import BROKEN_ENDS
from .rule import RECOMMENDED, Context, StageRule, is_instancers_pattern, prims_of

_MOST_WARNINGS = 20


class Finding(NamedTuple):
    """One report from one of OpenUSD's validators."""

    is_error: bool
    path: str
    message: str
    source: Source | None = None
    bad_inertia: Sequence[float] = ()  # the prim's, if a moment is not positive


_FINDINGS = Extra("rules.openusd_reader:read_findings", dict[str, list[Finding]])


def check(context: Context) -> Iterator[Check]:
    if not (by_validator := _FINDINGS.of(context.stage)):
        reason = "this build of USD has no physics validators; usd-core 25.8 and later do"
        yield RULE.skipped("", reason)
    for validator, findings in by_validator.items():
        causes = _causes(context, validator, [finding for finding in findings if finding.is_error])
        warnings = [f"{validator}: {f.message}" for f in findings if not f.is_error]
        yield RULE.judge(validator, causes, warnings=warnings[:_MOST_WARNINGS])


def _causes(context: Context, validator: str, errors: Sequence[Finding]) -> Iterator[Cause]:
    """With the attribute named, reports can tell that another rule fails for the same value."""
    for _, path, message, source, inertia in errors:
        cause = Cause(f"OpenUSD's {validator} reports: {message}", at=source, involves=[path])
        if inertia:
            name = "physics:diagonalInertia"
            advice = f"Its {name} is {vector(inertia)}. Make all three moments positive."
            yield cause._replace(advice=[advice], attribute=name)
        elif not (joint := context.mechanism.joints.get(path)):
            yield cause
        elif not is_instancers_pattern(context.mechanism, joint):
            broken = (f"physics:body{n}" for n in (0, 1) if joint.ends[n].fault in BROKEN_ENDS)
            yield cause._replace(attribute=next(broken, ""), involves=prims_of(joint))


RULE = StageRule(name="openusd", sets=RECOMMENDED, needs=(_FINDINGS.name,), check=check)

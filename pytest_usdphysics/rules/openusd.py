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

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..model.checks import Cause, Check
from ..model.paths import Source
from ..model.stage import Extra
from ..text import vector
from .rule import RECOMMENDED, Context, StageRule, is_instancers_pattern, prims_of

_MOST_WARNINGS = 20


class Finding(NamedTuple):
    """One report from one of OpenUSD's validators."""

    is_error: bool
    path: str
    message: str
    source: Source | None = None
    name: str = ""  # of the kind of error
    inertia: Sequence[float] = ()  # the prim's, if the report is about that
    is_still_round: bool = False  # the prim is a cylinder or cone, scaled alike across its axis


_FINDINGS = Extra("rules.openusd_reader:read_findings", dict[str, list[Finding]])


def check(context: Context) -> Iterator[Check]:
    if not (by_validator := _FINDINGS.of(context.stage)):
        reason = "this build of USD has no physics validators; usd-core 25.8 and later do"
        yield RULE.skipped("", reason, {})
    for validator, findings in by_validator.items():
        errors = [f for f in findings if f.is_error and not _is_harmless(context, f)]
        causes = [_cause(context, validator, finding) for finding in errors]
        warnings = [f"{validator}: {f.message}" for f in findings if not f.is_error]
        yield RULE.judge(validator, causes, {}, {}, warnings[:_MOST_WARNINGS])


def _is_harmless(context: Context, finding: Finding) -> bool:
    joint = context.mechanism.joints.get(finding.path)
    if joint and is_instancers_pattern(context.mechanism, joint):
        return True
    if finding.name == "ColliderNonUniformScale":
        return finding.is_still_round
    # One error name covers all that can be wrong with an inertia, so only the text tells.
    lacks_its_partner = "must both be authored" in finding.message
    return finding.name == "NestedRigidBody" or (lacks_its_partner and not _has_bad_moment(finding))


def _has_bad_moment(finding: Finding) -> bool:
    return any(finding.inertia) and not all(moment > 0 for moment in finding.inertia)


def _cause(context: Context, validator: str, finding: Finding) -> Cause:
    joint = context.mechanism.joints.get(finding.path)
    moments = f"Its physics:diagonalInertia is {vector(finding.inertia)}. Make all three positive."
    return Cause(
        f"OpenUSD's {validator} reports: {finding.message}",
        [moments] if _has_bad_moment(finding) else [],
        at=finding.source,
        involves=prims_of(joint) if joint else [finding.path],
    )


RULE = StageRule(
    name="openusd",
    one_test_per="OpenUSD validator",
    sets=RECOMMENDED,
    needs=(_FINDINGS.name,),
    simready="RB.003, RB.005, RB.COL.004, JT.ART.004",
    check=check,
)

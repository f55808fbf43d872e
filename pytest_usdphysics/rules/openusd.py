"""OpenUSD's own `usdPhysicsValidators` find targets, masses and colliders that its physics parser
would drop or misread. Each is a test, such as `openusd[RigidBodyChecker]`. The wheels of usd-core
25.5 lack these validators; there the rule is one skipped test.

```diff
 def Xform "Arm" (prepend apiSchemas = ["PhysicsRigidBodyAPI"]) {}
 def PhysicsFixedJoint "Bolt" {
-    rel physics:body1 = </Robot/Amr>
+    rel physics:body1 = </Robot/Arm>
 }
```
"""

from __future__ import annotations

from collections.abc import Iterator

from ..model.checks import Cause, Check
from .context import Context
from .rule import RECOMMENDED, Rule

RULE = Rule(name="openusd", one_test_per="OpenUSD validator", sets=RECOMMENDED, needs=("findings",))
_MOST_WARNINGS = 20


def check(context: Context) -> Iterator[Check]:
    if not context.stage.findings:
        reason = "this build of USD has no physics validators; usd-core 25.8 and later do"
        yield RULE.skipped("", reason, {})
    for validator, findings in context.stage.findings.items():
        causes = [
            Cause(f"OpenUSD's {validator} reports: {finding.message}", at=finding.source)
            for finding in findings
            if finding.is_error
        ]
        warnings = [f"{validator}: {f.message}" for f in findings if not f.is_error]
        yield RULE.judge(validator, causes, {}, {})._replace(warnings=warnings[:_MOST_WARNINGS])

"""An engine simulates a nested rigid body on its own, so it falls off its parent unless a joint
connects the two.

```diff
 def Xform "Arm" (prepend apiSchemas = ["PhysicsRigidBodyAPI"]) {
     def Xform "Hand" (prepend apiSchemas = ["PhysicsRigidBodyAPI"]) {}
 }
+def PhysicsFixedJoint "Wrist" {
+    rel physics:body0 = </Robot/Arm>
+    rel physics:body1 = </Robot/Arm/Hand>
+}
```

A **pair** is a body and the nearest enabled body above it. A joint's **end** is its first target,
resolved to the nearest body at or above that prim, so a collider stands for its body. An empty,
dangling or property target, or one on a disabled body, joins nothing. A joint **counts** if it is
enabled and of a [selected type](settings.md#joint-types). It may lie anywhere, with its ends in
either order.

| Situation | Verdict |
|---|---|
| A joint that counts joins the pair | pass |
| ...but won't hold, as `joint-limits` would say | pass, with a warning |
| ...but lies outside the defaultPrim, so that a reference loses it | pass, with a warning |
| The child is disabled, or every body above it is | skip |
| Both bodies are kinematic, and no joint counts | skip |
| Anything else, also with `!resetXformStack!` or when other joints hold the child | fail |
"""

from __future__ import annotations

from collections.abc import Iterator

from ..model.checks import Check, LooseBodies
from ..model.mechanism import Pair
from ..model.parts import Joint
from ..model.paths import is_within
from ..text import shown
from .shared.context import Context, pair_places, pair_properties, why_no_pair
from .shared.near_misses import why_it_wont_hold
from .shared.nested_body_advice import Advisor
from .shared.rule import RECOMMENDED, StageRule

_KINEMATIC = "both bodies are kinematic: code moves them, not physics, so they need no joint"


def check(context: Context) -> Iterator[Check]:
    advisor, types = Advisor(context), context.settings.joint_types
    for pair in context.mechanism.pairs:
        child = pair.child.path
        if joints := context.mechanism.holding(pair, types):
            doubts = [(_doubts(context, pair, joint), joint) for joint in joints]
            warnings, best = min(doubts, key=lambda entry: len(entry[0]))
            yield RULE.passed(child, pair_properties(pair, best), warnings)
        elif not pair.needs_joint:
            yield RULE.skipped(child, why_no_pair(pair) or _KINEMATIC, pair_properties(pair))
        else:
            flags = ("physics:rigidBodyEnabled", "physics:kinematicEnabled")
            ignored_flags = [cause for body in pair for cause in context.mistyped(body, *flags)]
            causes = [advisor.explain(pair), *ignored_flags]
            failure = RULE.judge(child, causes, pair_places(pair), pair_properties(pair))
            yield failure._replace(settings={"counts": str(types)}, detail=LooseBodies([child]))


def _doubts(context: Context, pair: Pair, joint: Joint) -> list[str]:
    doubts = []
    if reason := why_it_wont_hold(joint):
        doubts.append(f"{context.named(joint)} won't hold {shown(pair.child.path)}: {reason}.")
    top = context.stage.default_prim
    if top and not is_within(joint.path, top) and is_within(pair.parent.path, top):
        doubts.append(
            f"{context.named(joint)} lies outside the defaultPrim <{top}>, so a reference to "
            f"this asset loses it, and {shown(pair.child.path)} comes loose."
        )
    return doubts


RULE = StageRule(
    name="nested-body",
    one_test_per="nested pair",
    sets=RECOMMENDED,
    skips_if_incomplete=False,
    is_structural=True,
    simready="RB.012",
    check=check,
)

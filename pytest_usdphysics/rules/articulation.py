"""An articulation is a tree with one root. The rule fails when another root governs the same
jointed bodies, or when a loop has no joint that is excluded from the articulation. The root may
sit on a link, on the joint to the world, or on an ancestor. Several joints between the same two
bodies are one edge.

```diff
 def Xform "Arm" (prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsArticulationRootAPI"]) {}
-def Xform "Hand" (prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsArticulationRootAPI"]) {}
+def Xform "Hand" (prepend apiSchemas = ["PhysicsRigidBodyAPI"]) {}
 def PhysicsRevoluteJoint "Wrist" {
     rel physics:body0 = </Robot/Arm>
     rel physics:body1 = </Robot/Hand>
 }
```
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..model.checks import Cause, Check
from ..model.facts import ROOT_API, Joint, Root
from ..model.mechanism import Group
from ..text import count, shown, some
from .context import Context
from .rule import RECOMMENDED, Rule

RULE = Rule(name="articulation", one_test_per="articulation root", sets=RECOMMENDED)


def check(context: Context) -> Iterator[Check]:
    for root, trees in context.mechanism.articulations.items():
        causes = [*_rivals(context, root, trees), *_loops(context, root, trees)]
        yield RULE.judge(root.path, causes, {"root": root}, {})


def _rivals(context: Context, root: Root, trees: Sequence[Group]) -> Iterator[Cause]:
    mechanism = context.mechanism
    jointed = [tree for tree in trees if len(tree.parents) > 1 or tree.base in mechanism.anchors]
    rivals = sorted({other for tree in jointed for other in mechanism.roots_of[tree.base]} - {root})
    if rivals:
        yield Cause(
            f"The articulation {shown(root.path)} shares its jointed bodies with "
            f"{shown(rivals[0].path)}",
            [
                f"Also an articulation root of these bodies: {some([*map(context.named, rivals)])}."
                f"\nKeep {ROOT_API} on one, or set physics:excludeFromArticulation on the joint "
                "between two mechanisms."
            ],
        )


def _loops(context: Context, root: Root, trees: Sequence[Group]) -> Iterator[Cause]:
    if closers := [joint for tree in trees for joint in _loop_closers(context, tree)]:
        yield Cause(
            f"The articulation {shown(root.path)} has {count(len(closers), 'loop')} of joints",
            [
                "An articulation must be a tree. Set physics:excludeFromArticulation = true on "
                f"one joint of each loop, such as {some([*map(context.named, closers)])}."
            ],
        )


def _loop_closers(context: Context, tree: Group) -> Iterator[Joint]:
    for body in tree.parents:
        for other, joints in context.mechanism.link_neighbours.get(body, {}).items():
            if body < other and tree.parents[body] != other and tree.parents[other] != body:
                yield joints[0]

"""An articulation is a tree with one root. The root may sit on a link, on the joint to the world,
or on an ancestor. The rule fails when it sits on an inner joint or governs no body, when another
root governs the same jointed bodies, and when a loop has no joint that is excluded from the
articulation. Several joints between the same two bodies are one edge.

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
from ..model.mechanism import Group, joins_two_bodies
from ..text import count, shown, some
from .shared.context import Context, prims_of
from .shared.rule import RECOMMENDED, Rule

RULE = Rule(
    name="articulation",
    one_test_per="articulation root",
    sets=RECOMMENDED,
    needs=("motions",),
    simready="DJ.011, JT.ART.002",
)
_MOVE = (
    f"Move {ROOT_API} to the base link, to the joint to the world, or to a prim above all links."
)


def check(context: Context) -> Iterator[Check]:
    for root, trees in context.mechanism.articulations.items():
        causes = [
            *_misplaced(context, root, trees),
            *_rivals(context, root, trees),
            *_loops(context, root, trees),
        ]
        yield RULE.judge(root.path, causes, {"root": root}, {})


def _misplaced(context: Context, root: Root, trees: Sequence[Group]) -> Iterator[Cause]:
    advice = [f"USD's parser marks such an articulation invalid. {_MOVE}"]
    joint = context.mechanism.joints.get(root.path)
    if not trees:
        headline = f"The articulation root {shown(root.path)} governs no rigid body"
        involves = prims_of(joint) if joint else ()
        yield Cause(headline, advice, rests_on="subtrees", involves=involves)
    elif joint and joins_two_bodies(joint):
        yield Cause(f"The articulation root {shown(root.path)} is on an inner joint", advice)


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
    """Build the tree again from the driven joints first. What is left over closes a loop."""
    edges = [
        joints
        for body in tree.parents
        for other, joints in context.mechanism.link_neighbours.get(body, {}).items()
        if body < other
    ]
    if len(edges) < len(tree.parents):
        return

    def is_passive(joints: list[Joint]) -> bool:
        drives = (d for joint in joints for d in context.stage.motions[joint.path].drives.values())
        return not any(drive.is_applied and drive.has_gains for drive in drives)

    joined = {body: [body] for body in tree.parents}  # bodies in one cluster share one list
    for joint, *_ in sorted(edges, key=is_passive):
        small, large = sorted((joined[end.body] for end in joint.ends), key=len)
        if small is large:
            yield joint
        else:
            large += small
            joined.update(dict.fromkeys(small, large))

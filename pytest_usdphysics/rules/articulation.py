"""An articulation is a tree with one root. The root may sit on a link, on the joint to the world,
or on an ancestor. The rule fails when it sits on an inner joint or governs no body, when another
root governs the same jointed bodies, and when a loop has no joint that is excluded from the
articulation. Several joints between the same two bodies are left to the rule `links`.

```diff
 def Xform "Arm" (prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsArticulationRootAPI"]) {}
-def Xform "Hand" (prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsArticulationRootAPI"]) {}
+def Xform "Hand" (prepend apiSchemas = ["PhysicsRigidBodyAPI"]) {}
 def PhysicsRevoluteJoint "Wrist" {
     rel physics:body0 = </Robot/Arm>
     rel physics:body1 = </Robot/Hand>
 }
```

A root that governs no body only warns if it is switched off, or lies inside a prop of one body.
PhysX alone heeds `physxArticulation:articulationEnabled`, and Newton alone lets one of MuJoCo's
equalities close a loop.
"""

from collections.abc import Iterator
from functools import partial

from ..model.checks import Cause, Check
from ..model.mechanism import PHYSICS, Group, Mechanism, joins_two_bodies
from ..model.parts import ROOT_API, Joint, Root
from ..model.paths import ancestors
from ..model.tree import DisjointSets
from ..text import count, shown
from .rule import RECOMMENDED, Context, StageRule, prims_of


def check(context: Context) -> Iterator[Check]:
    for root, trees in context.mechanism.articulations.items():
        if not trees and _is_idle(context.mechanism, root):
            warning = f"The articulation root {context.named(root)} does nothing. Remove it."
            yield RULE.judge(root.path, warnings=[warning])
        else:
            causes = context.in_each_engine(partial(_causes, context, root))
            yield RULE.judge(root.path, causes, {"root": root})


def _is_idle(mechanism: Mechanism, root: Root) -> bool:
    above = [path for path in ancestors(root.path) if path in mechanism.bodies]
    is_in_prop = bool(above) and not any(map(mechanism.is_jointed, above))
    return is_in_prop or root.is_off_in_physx


def _causes(context: Context, root: Root, mechanism: Mechanism) -> Iterator[Cause]:
    if root not in mechanism.articulations:  # this engine sees it switched off
        return
    trees, joint = mechanism.articulations[root], mechanism.joints.get(root.path)
    name = shown(root.path)
    move = (
        f"Engines build no articulation from it. Move {_schemas(root)} to the base link, to the "
        "joint to the world, or to a prim above all links."
    )
    if not trees:
        headline = f"The articulation root {name} governs no rigid body"
        involves = prims_of(joint) if joint else ()
        yield Cause(headline, [move], rests_on="subtrees", involves=involves)
    elif joint and joins_two_bodies(joint):
        yield Cause(f"The articulation root {name} is on a joint between two links", [move])

    jointed = [tree for tree in trees if len(tree.parents) > 1 or tree.base in mechanism.anchors]
    rivals = sorted({other for tree in jointed for other in mechanism.roots_of[tree.base]} - {root})
    if rivals:
        roots = (f"{context.named(r)} is a root by {_schemas(r)}" for r in (root, *rivals[:4]))
        headline = f"The articulation {name} shares its jointed bodies with {shown(rivals[0].path)}"
        cure = (
            "Keep one root, and remove those schemas from the others. If these are two mechanisms, "
            "set physics:excludeFromArticulation = true on the joint between them."
        )
        yield Cause(headline, ["\n".join(roots), cure], kind=f"roots {min(root, *rivals).path}")

    if closers := [joint for tree in trees for joint in _loop_closers(mechanism, tree)]:
        cure = (
            "An articulation must be a tree. Set physics:excludeFromArticulation = true on one "
            f"joint of each loop, such as {context.named(*closers)}."
        )
        yield Cause(f"The articulation {name} has {count(len(closers), 'loop')} of joints", [cure])


def _schemas(root: Root) -> str:
    """A vendor's schema makes a root too, so removing USD's own may not be enough."""
    return " and ".join(root.schemas or [ROOT_API])


def _loop_closers(mechanism: Mechanism, tree: Group) -> list[Joint]:
    """Build the tree again from the driven joints first. What is left over closes a loop."""
    edges = [
        joints
        for body in tree.parents
        for other, joints in mechanism.link_neighbours.get(body, {}).items()
        if body < other
    ]
    edges.sort(key=lambda joints: not any(axis.has_gains for j in joints for axis in j.axes))
    joined = DisjointSets()
    return [joint for joint, *_ in edges if not joined.join(joint.parent, joint.child)]


RULE = StageRule(name="articulation", sets=RECOMMENDED, needs=PHYSICS, check=check)

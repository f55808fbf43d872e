"""An articulation takes in less than USD allows. The test is named after the base of each group of
jointed bodies.

```diff
 def Xform "Arm" (prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsArticulationRootAPI"]) {}
 def Xform "Hand" (prepend apiSchemas = ["PhysicsRigidBodyAPI"]) {
-    bool physics:kinematicEnabled = true
 }
 def PhysicsFixedJoint "Wrist" {
     rel physics:body0 = </Robot/Arm>
     rel physics:body1 = </Robot/Hand>
 }
```

| Engine | Fails on |
|---|---|
| Any | In an articulation: a kinematic link other than the base; a distance joint |
| Any | In an articulation: a break force or torque under 1e15, which is ignored there |
| PhysX | In an articulation: a kinematic base; a generic joint with a free translation |
| PhysX | `physxArticulation:` values on a root without `PhysxArticulationAPI` |
| Newton | No articulation root; a tree split by an excluded joint; two links tied to the world |
"""

from __future__ import annotations

from collections.abc import Iterator

from ..model.checks import Cause, Check
from ..model.constraints import locked_axes
from ..model.engines import NEWTON, PHYSX
from ..model.facts import ROOT_API, Joint
from ..model.mechanism import Group, joins_two_bodies
from ..text import count, shown, some
from .shared.context import Context
from .shared.rule import STRICT, Rule

RULE = Rule(
    name="links",
    one_test_per="group of jointed bodies",
    sets=STRICT,
    needs=("motions", "unapplied_root_values"),
    needs_bodies=True,
    simready="JT.ART.001, JT.ART.003",
)
_UNBREAKABLE = 1e15  # exporters write such numbers for "never"
_EXCLUDE = "set physics:excludeFromArticulation = true on it"


def check(context: Context) -> Iterator[Check]:
    mechanism = context.mechanism
    joints_of: dict[str, list[Joint]] = {}  # by the base of their group
    for joint in mechanism.working_joints:
        if body := joint.end0.body or joint.end1.body:
            joints_of.setdefault(mechanism.piece_of(body).base, []).append(joint)
    for base, joints in sorted(joints_of.items()):
        causes = _causes(context, mechanism.piece_of(base), joints)
        yield RULE.judge(base, causes, {"base": mechanism.bodies[base]}, {})


def _causes(context: Context, piece: Group, joints: list[Joint]) -> Iterator[Cause]:
    mechanism = context.mechanism
    roots = sorted(mechanism.roots_over(piece))
    if not roots:
        if len(piece.parents) > 1:
            links = count(len(piece.parents), "jointed body", "jointed bodies")
            cure = f"Apply {ROOT_API} to the base, or above the links."
            if context.stage.roots:
                cure += " If they belong to a robot on this stage, they lack a joint to it."
            yield Cause(
                f"No articulation root governs the {links} at {shown(piece.base)}",
                [f"Newton refuses such joints. {cure}"],
                harms=(NEWTON,),
            )
        return
    for tree in {tree.base: tree for tree in map(mechanism.tree_of, piece.parents)}.values():
        if tree.base in mechanism.roots_of:
            yield from _kinematic_links(context, tree)
            yield from _several_anchors(context, tree)
    for joint in joints:
        if mechanism.is_articulated(joint):
            yield from _unsupported_joint(context, joint)
        elif joint.excluded and joins_two_bodies(joint):
            yield from _split(context, joint)
    for root in roots:
        if names := context.stage.unapplied_root_values.get(root.path):
            headline = f"{shown(root.path)} has {some(names, 3)} without PhysxArticulationAPI"
            apis, effect = ["PhysxArticulationAPI"], "PhysX ignores that, and uses its defaults."
            cause = context.missing_api(root, names[0], apis, headline, effect)
            yield cause._replace(harms=(PHYSX,), involves=[root.path])


def _kinematic_links(context: Context, tree: Group) -> Iterator[Cause]:
    for body in map(context.mechanism.bodies.__getitem__, tree.parents):
        if not body.kinematic or len(tree.parents) == 1:
            continue
        is_base = body.path == tree.base
        role = "base" if is_base else "link"
        yield context.bad_value(
            body,
            "physics:kinematicEnabled",
            f"The {role} {shown(body.path)} of an articulation is kinematic",
            "PhysX builds no articulation then. Make it dynamic, with a fixed joint to the world."
            if is_base
            else "PhysX ignores the flag and cuts the articulation there, and Newton refuses the "
            "robot. Make it dynamic, and move it with its joint's drive.",
            harms=(PHYSX,) if is_base else (),
            involves=[body.path],
        )


def _several_anchors(context: Context, tree: Group) -> Iterator[Cause]:
    anchors = filter(None, map(context.mechanism.anchors.get, tree.parents))
    if len(joints := [joint for joint in anchors if not joint.excluded]) > 1:
        yield Cause(
            f"{len(joints)} links of the articulation at {shown(tree.base)} are tied to the world",
            [
                f"By {some([*map(context.named, joints)])}.",
                f"Newton refuses that as a loop. Keep one, and remove each other or {_EXCLUDE}.",
            ],
            harms=(NEWTON,),
            involves=[end.target for joint in joints for end in joint.ends if end.target],
        )


def _unsupported_joint(context: Context, joint: Joint) -> Iterator[Cause]:
    name = shown(joint.path)
    if joint.kind == "distance":
        effect = "PhysX cuts the articulation there, and Newton refuses the robot."
        cure = f"Use another type, or {_EXCLUDE}."
        headline = f"{name} is a distance joint in an articulation"
        yield Cause(headline, [f"{effect} {cure}"], at=joint.source, involves=[joint.path])
    for attribute, strength in joint.breaks.items():
        if 0 <= strength < _UNBREAKABLE:
            yield context.bad_value(
                joint,
                f"physics:{attribute}",
                f"{name} has a physics:{attribute} of {strength:g}, but is in an articulation",
                f"Neither engine breaks a joint there. Remove the value, or {_EXCLUDE}.",
                involves=[joint.path],
            )
    if joint.kind == "generic" and joins_two_bodies(joint):
        locked = locked_axes(joint, context.stage.motions[joint.path]).along
        if free := [axis for index, axis in enumerate("XYZ") if index not in locked]:
            yield Cause(
                f"The generic joint {name} may slide along {', '.join(free)}, in an articulation",
                [f"PhysX locks every translation there. Use prismatic joints, or {_EXCLUDE}."],
                at=joint.source,
                harms=(PHYSX,),
                involves=[joint.path],
            )


def _split(context: Context, joint: Joint) -> Iterator[Cause]:
    """An excluded joint may close a loop, or join two articulations. It may not hold up links."""
    mechanism = context.mechanism
    first, second = (mechanism.tree_of(end.body).base for end in joint.ends)
    roots = [mechanism.roots_of.get(base) for base in (first, second)]
    if first != second and not (all(roots) and roots[0] != roots[1]):
        yield context.bad_value(
            joint,
            "physics:excludeFromArticulation",
            f"{shown(joint.path)} is excluded from the articulation, but closes no loop",
            "Newton refuses a tree in two pieces. Remove physics:excludeFromArticulation, or give "
            "each piece a root of its own.",
            harms=(NEWTON,),
            involves=[joint.path],
        )

"""Engines don't accept every kind of link and joint inside an articulation. The test is named after
the base of each group of jointed bodies.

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
| Any | Several joints on one pair of links, unless they are hinges and sliders on different axes |
| Any | Two links that are both welded to the world, with a moving joint between them |
| PhysX | Hinges and sliders on one pair too |
| PhysX | A moving joint to the world, with the root on it or above |
| PhysX | In an articulation: a kinematic base; a generic joint with a free translation |
| PhysX | `physxArticulation:` values on a root without `PhysxArticulationAPI` |
| Newton | No articulation root; a tree split by an excluded joint; two joints to the world |

It warns of a file whose only body is welded to the world, and under PhysX of joints that only
MuJoCo's actuators drive.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import partial

from ..model.checks import Cause, Check
from ..model.engines import NEWTON, PHYSX
from ..model.geometry import NO_TURN
from ..model.mechanism import PHYSICS, Group, Mechanism, joins_two_bodies
from ..model.parts import ROOT_API, Joint, as_bound
from ..text import count, shown, some
from .rule import STRICT, Context, StageRule, prims_of

_EXCLUDE = "set physics:excludeFromArticulation = true on it"


def check(context: Context) -> Iterator[Check]:
    mechanism = context.mechanism
    joints_of: dict[str, list[Joint]] = {}  # by the base of their group
    for joint in mechanism.working_joints:
        if body := joint.end0.body or joint.end1.body:
            joints_of.setdefault(mechanism.piece_of(body).base, []).append(joint)
    for base, joints in sorted(joints_of.items()):
        piece = mechanism.piece_of(base)
        causes = context.in_each_engine(partial(_causes, context, piece, joints))
        places = {"base": mechanism.bodies[base]}
        yield RULE.judge(base, causes, places, {}, _warnings(context, piece, joints))


def _causes(
    context: Context, piece: Group, authored: Sequence[Joint], mechanism: Mechanism
) -> Iterator[Cause]:
    roots = sorted(mechanism.roots_over(piece))
    if not roots:
        yield from _without_root(context, piece)
        return
    to_the_world: dict[str, list[Joint]] = {}  # by the base of their tree
    for joint in (mechanism.joints[joint.path] for joint in authored):
        if mechanism.is_articulated(joint):
            yield from _unsupported_joint(context, joint)
            if any(end.is_world for end in joint.ends):
                tree = mechanism.tree_of(joint.end0.body or joint.end1.body)
                to_the_world.setdefault(tree.base, []).append(joint)
        elif joint.excluded and joins_two_bodies(joint):
            yield from _split(context, mechanism, joint)
    for tree in {tree.base: tree for tree in map(mechanism.tree_of, piece.parents)}.values():
        if tree.base in mechanism.roots_of:
            yield from _kinematic_links(context, tree)
            yield from _several_on_one_pair(context, mechanism, tree)
            yield from _several_anchors(context, tree, to_the_world.get(tree.base, []))
            yield from _welded_to_the_world(
                context, mechanism, tree, to_the_world.get(tree.base, [])
            )
    for root in roots:
        if names := root.unapplied_values:
            headline = f"{shown(root.path)} has {some(names, 3)} without PhysxArticulationAPI"
            apis, effect = ["PhysxArticulationAPI"], "PhysX ignores that, and uses its defaults."
            cause = context.missing_api(root, names[0], apis, headline, effect)
            yield cause._replace(harms=(PHYSX,), involves=[root.path])


def _without_root(context: Context, piece: Group) -> Iterator[Cause]:
    if len(piece.parents) > 1:
        links = count(len(piece.parents), "jointed body", "jointed bodies")
        cure = f"Apply {ROOT_API} to the base, or above the links."
        if context.mechanism.roots:
            cure += " If they belong to a robot on this stage, they lack a joint to it."
        yield Cause(
            f"No articulation root governs the {links} at {shown(piece.base)}",
            [f"Newton refuses such joints. {cure}"],
            harms=(NEWTON,),
        )


def _kinematic_links(context: Context, tree: Group) -> Iterator[Cause]:
    for body in map(context.mechanism.bodies.__getitem__, tree.parents):
        if not body.kinematic or len(tree.parents) == 1:
            continue
        is_base = body.path == tree.base
        role = "base" if is_base else "link"
        effect = context.effects(
            physx="PhysX logs an error, and cuts the articulation there.",
            newton="Newton refuses the robot.",
        )
        yield context.bad_value(
            body,
            "physics:kinematicEnabled",
            f"The {role} {shown(body.path)} of an articulation is kinematic",
            "PhysX builds no articulation then. Make it dynamic, with a fixed joint to the world."
            if is_base
            else f"{effect} Make it dynamic, and move it with its joint's drive.",
            harms=(PHYSX,) if is_base else (),
            involves=[body.path],
        )


def _several_on_one_pair(context: Context, mechanism: Mechanism, tree: Group) -> Iterator[Cause]:
    for child, parent in tree.parents.items():
        if not parent or len(joints := mechanism.link_neighbours[child][parent]) == 1:
            continue
        physx = "PhysX logs a closed articulation, and keeps only one of them in it."
        if is_compound := _newton_merges(context, joints):
            advice = f"{physx} Put a light link between each two, or use one generic joint."
        else:
            effect = context.effects(physx=physx, newton="Newton refuses the robot.")
            advice = f"{effect} Keep one, and remove the others."
        yield Cause(
            f"{len(joints)} joints join {shown(child)} to {shown(parent)}",
            [f"They are {some([*map(context.named, joints)])}.", advice],
            at=joints[-1].source,
            harms=(PHYSX,) if is_compound else (),
            involves=[path for joint in joints for path in prims_of(joint)],
        )


def _newton_merges(context: Context, joints: Sequence[Joint]) -> bool:
    """Tell whether these are hinges and sliders that each add a motion of their own."""

    def motion(joint: Joint) -> tuple[object, ...]:
        rotation = context.mechanism.written(joint, "physics:localRot0", NO_TURN)
        return joint.kind, joint.direction, *rotation

    are_simple = all(joint.kind in ("revolute", "prismatic") for joint in joints)
    return are_simple and len(set(map(motion, joints))) == len(joints)


def _several_anchors(context: Context, tree: Group, joints: Sequence[Joint]) -> Iterator[Cause]:
    bodies = {joint.end0.body or joint.end1.body for joint in joints}
    welds = [joint for joint in joints if joint.kind == "fixed"]
    if len({context.mechanism.welded_to(j.parent or j.child).base for j in welds}) > 1:
        effect = context.effects(
            physx="In PhysX the joints between them can't move.", newton="Newton refuses the robot."
        )
        yield Cause(
            f"{len(welds)} links of the articulation at {shown(tree.base)} are welded to the world",
            [
                f"The welds are {some([*map(context.named, welds)])}.",
                f"{effect} Most often a part kept its own weld when it was mounted: set "
                "physics:jointEnabled = false on that one.",
            ],
            involves=[path for joint in welds for path in prims_of(joint)],
        )
    elif len(bodies) > 1 or (len(joints) > 1 and not _newton_merges(context, joints)):
        yield Cause(
            f"{len(joints)} joints tie the articulation at {shown(tree.base)} to the world",
            [
                f"They are {some([*map(context.named, joints)])}.",
                f"Newton refuses the robot. Keep one, and remove each other or {_EXCLUDE}.",
            ],
            harms=(NEWTON,),
            involves=[end.target for joint in joints for end in joint.ends if end.target],
        )


def _welded_to_the_world(
    context: Context, mechanism: Mechanism, tree: Group, joints: Sequence[Joint]
) -> Iterator[Cause]:
    """With the root on no link, PhysX takes any joint to the world for a fixed base."""
    roots = [root for root in mechanism.roots_of[tree.base] if root.path not in mechanism.bodies]
    if not (joints and all(_is_meant_to_move(joint) for joint in joints)):
        return
    on_the_base = [joint for joint in joints if tree.base in (joint.end0.body, joint.end1.body)]
    if not roots and len(on_the_base) > 1:
        yield Cause(
            f"{len(on_the_base)} joints join {shown(tree.base)} to the world",
            [
                f"They are {some([*map(context.named, on_the_base)])}.",
                "PhysX enforces each one alone, so that each blocks the others' motion. Put a "
                "light link between each two, or use one generic joint.",
            ],
            harms=(PHYSX,),
            involves=[path for joint in on_the_base for path in prims_of(joint)],
        )
    if roots:
        yield Cause(
            f"PhysX welds the {joints[0].kind} joint {shown(joints[0].path)}, which ties "
            f"{shown(tree.base)} to the world",
            [
                f"The articulation root {context.named(roots[0])} is on no link, so PhysX fixes "
                "the base, and logs nothing. Joint the link to a rigid body that is welded to the "
                f"world, or move {' and '.join(roots[0].schemas)} to the link."
            ],
            at=joints[0].source,
            harms=(PHYSX,),
            involves=prims_of(joints[0]),
        )


def _is_meant_to_move(joint: Joint) -> bool:
    if joint.kind == "generic":  # one without limits is the usual way to fix a base
        return not joint.lets_drift and bool(joint.free_axes)
    return joint.kind in ("revolute", "prismatic", "spherical")


def _unsupported_joint(context: Context, joint: Joint) -> Iterator[Cause]:
    name = shown(joint.path)
    if joint.kind == "distance":
        effect = context.effects(
            physx="PhysX logs an error, and cuts the articulation there.",
            newton="Newton refuses the robot.",
        )
        cure = f"Use another type, or for PhysX {_EXCLUDE}."
        headline = f"{name} is a distance joint in an articulation"
        yield Cause(headline, [f"{effect} {cure}"], at=joint.source, involves=[joint.path])
    for attribute, strength in joint.breaks.items():
        if 0 <= as_bound(strength) < math.inf:
            written = context.mechanism.written(joint, f"physics:{attribute}")
            yield context.bad_value(
                joint,
                f"physics:{attribute}",
                f"{name} has a physics:{attribute} of {written:g}, but is in an articulation",
                f"Neither engine breaks a joint there. Remove the value, or {_EXCLUDE}.",
                involves=[joint.path],
            )
    if joint.kind == "generic" and joins_two_bodies(joint):
        sliding = (axis for axis in joint.free_axes if not axis.turns and axis.low < axis.high)
        if free := ["XYZ"[axis.direction] for axis in sliding]:
            yield Cause(
                f"The generic joint {name} may slide along {', '.join(free)}, in an articulation",
                [f"PhysX locks every translation there. Use prismatic joints, or {_EXCLUDE}."],
                at=joint.source,
                harms=(PHYSX,),
                involves=[joint.path],
            )


def _split(context: Context, mechanism: Mechanism, joint: Joint) -> Iterator[Cause]:
    """An excluded joint may close a loop, or join two articulations. It may not hold up links."""
    first, second = (mechanism.tree_of(end.body).base for end in joint.ends)
    roots = [mechanism.roots_of.get(base) for base in (first, second)]
    if first != second and not (all(roots) and roots[0] != roots[1]):
        yield context.bad_value(
            joint,
            "physics:excludeFromArticulation",
            f"{shown(joint.path)} is excluded from the articulation, but closes no loop",
            "Newton leaves out the links beyond it, ignores its limits, or refuses the robot. "
            "Remove physics:excludeFromArticulation, or give each piece a root of its own.",
            harms=(NEWTON,),
            involves=[joint.path],
        )


def _warnings(context: Context, piece: Group, joints: Sequence[Joint]) -> Iterator[str]:
    bodies = context.mechanism.bodies
    is_alone = len(bodies) == 1 and bodies[piece.base].is_dynamic and not context.stage.problems
    if is_alone and (weld := context.mechanism.anchors.get(piece.base)) and weld.kind == "fixed":
        yield (
            f"The only body, {shown(piece.base)}, is welded to the world by {context.named(weld)}. "
            "If it is a prop that should fall and be picked up, remove that joint."
        )
    if PHYSX in context.settings.engine:
        actuated = (joint for joint in joints if joint.actuators)
        limp = [shown(j.path) for j in actuated if not any(axis.has_gains for axis in j.axes)]
        if limp:
            yield (
                f"Only MuJoCo's actuators drive {some(limp, 3)}. PhysX ignores those, so there "
                "the joints hang limp until your code drives them."
            )


RULE = StageRule(
    name="links",
    one_test_per="group of jointed bodies",
    sets=STRICT,
    needs=PHYSICS,
    needs_bodies=True,
    simready="JT.ART.001, JT.ART.003",
    check=check,
)

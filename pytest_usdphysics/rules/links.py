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
the actuators of MuJoCo or Newton drive.
"""

import math
from collections.abc import Iterator, Sequence
from functools import partial

from ..model.checks import Cause, Check
from ..model.engines import NEWTON, PHYSX, Engine
from ..model.geometry import NO_TURN
from ..model.mechanism import PHYSICS, Group, Mechanism, joins_two_bodies
from ..model.parts import ROOT_API, Joint
from ..text import shown, some
from .rule import STRICT, Context, StageRule, prims_of

_EXCLUDE = "set physics:excludeFromArticulation = true"
_REFUSED = "Newton refuses the robot."
_CUT = {"physx": "PhysX logs an error, and cuts the articulation there.", "newton": _REFUSED}
_ONE_JOINT_EACH = (
    "Put a small extra link between one joint and the next, or replace them with one generic "
    "PhysicsJoint."
)


def check(context: Context) -> Iterator[Check]:
    mechanism = context.mechanism
    joints_of: dict[str, list[Joint]] = {}  # by the base of their group
    for joint in mechanism.working_joints:
        for body in joint.bodies[:1]:
            joints_of.setdefault(mechanism.piece_of(body).base, []).append(joint)
    for base, joints in sorted(joints_of.items()):
        piece, places = mechanism.piece_of(base), {"base": mechanism.bodies[base]}
        causes = context.in_each_engine(partial(_causes, context, piece, joints))
        yield RULE.judge(base, causes, places, warnings=_warnings(context, base, joints))


def _causes(
    context: Context, piece: Group, authored: Sequence[Joint], mechanism: Mechanism
) -> Iterator[Cause]:
    if not (roots := sorted(mechanism.roots_over(piece))):
        yield from _without_root(context, piece)
        return
    anchors: dict[str, list[Joint]] = {}  # the joints to the world, by the base of their tree
    for joint in (mechanism.joints[joint.path] for joint in authored):
        if mechanism.is_articulated(joint):
            for cause in _unsupported_joint(context, joint):
                yield cause._replace(at=cause.at or joint.source, involves=[joint.path])
            if any(end.is_world for end in joint.ends):
                anchors.setdefault(mechanism.tree_of(joint.bodies[0]).base, []).append(joint)
        elif joint.excluded and joins_two_bodies(joint):
            yield from _split(context, mechanism, joint)
    for base, tree in {tree.base: tree for tree in map(mechanism.tree_of, piece.parents)}.items():
        if base in mechanism.roots_of:
            yield from _kinematic_links(context, tree)
            yield from _several_on_one_pair(context, mechanism, tree)
        if base in anchors:
            yield from _several_anchors(context, base, anchors[base])
            yield from _moving_anchors(context, mechanism, base, anchors[base])
    for root in roots:
        if names := root.unapplied_values:
            headline = f"{shown(root.path)} has {some(names, 3)} without PhysxArticulationAPI"
            apis, effect = ["PhysxArticulationAPI"], "PhysX ignores that, and uses its defaults."
            cause = context.missing_api(root, names[0], apis, headline, effect)
            yield cause._replace(harms=(PHYSX,), involves=[root.path])


def _without_root(context: Context, piece: Group) -> Iterator[Cause]:
    if (links := len(piece.parents)) > 1:
        headline = f"The {links:,} jointed bodies at {shown(piece.base)} have no articulation root"
        advice = f"Newton refuses joints without one. Apply {ROOT_API} to the base, or above it."
        if context.mechanism.roots:
            advice += " If they belong to a robot on this stage, they lack a joint to it."
        yield Cause(headline, [advice], harms=(NEWTON,))


def _kinematic_links(context: Context, tree: Group) -> Iterator[Cause]:
    for body in map(context.mechanism.bodies.__getitem__, tree.parents):
        if not body.kinematic or len(tree.parents) == 1:
            continue
        role, effect, then = "link", context.effects(**_CUT), "move it with its joint's drive"
        if body.path == tree.base:
            role, effect, then = "base", "PhysX builds no articulation.", "weld it to the world"
        name, harms = "physics:kinematicEnabled", (PHYSX,) if role == "base" else ()
        headline = f"The {role} {shown(body.path)} of an articulation is kinematic"
        advice = f"{effect} Set {name} = false, and {then}."
        yield context.bad_value(body, name, headline, advice, harms=harms, involves=[body.path])


def _about(
    context: Context, joints: Sequence[Joint], headline: str, advice: str, *harms: Engine
) -> Cause:
    """Make a cause for which several joints are to blame together."""
    paragraphs, at = [f"The joints are {context.named(*joints)}.", advice], joints[-1].source
    return Cause(headline, paragraphs, at, kind=advice, harms=harms, involves=prims_of(*joints))


def _several_on_one_pair(context: Context, mechanism: Mechanism, tree: Group) -> Iterator[Cause]:
    physx = "PhysX logs a closed articulation, and keeps only one of them in it."
    for child, parent in tree.parents.items():
        if not parent or len(joints := mechanism.link_neighbours[child][parent]) == 1:
            continue
        headline = f"{len(joints)} joints join {shown(child)} to {shown(parent)}"
        if _newton_merges(context, joints):
            yield _about(context, joints, headline, f"{physx} {_ONE_JOINT_EACH}", PHYSX)
        else:
            effect = context.effects(physx=physx, newton=_REFUSED)
            yield _about(context, joints, headline, f"{effect} Keep one, and remove the others.")


def _newton_merges(context: Context, joints: Sequence[Joint]) -> bool:
    """Tell whether these are hinges and sliders that each add a motion of their own."""
    written = context.mechanism.written
    motions = {(j.kind, j.direction, *written(j, "physics:localRot0", NO_TURN)) for j in joints}
    return all(j.kind in ("revolute", "prismatic") for j in joints) and len(motions) == len(joints)


def _several_anchors(context: Context, base: str, joints: Sequence[Joint]) -> Iterator[Cause]:
    mechanism, name = context.mechanism, f"the articulation at {shown(base)}"
    welds = [joint for joint in joints if joint.kind == "fixed" or mechanism.fixes_base(joint)]
    is_on_several_links = len({joint.bodies[0] for joint in joints}) > 1
    if len({mechanism.welded_to(joint.bodies[0]).base for joint in welds}) > 1:
        physx = "In PhysX the joints between them can't move."
        advice = (
            f"{context.effects(physx=physx, newton=_REFUSED)} Most often a part kept its own weld "
            "when it was mounted: set physics:jointEnabled = false on that one."
        )
        headline = f"{len(welds)} links of {name} are welded to the world"
        yield _about(context, welds, headline, advice)
    elif is_on_several_links or (len(joints) > 1 and not _newton_merges(context, joints)):
        advice = f"{_REFUSED} Keep one. Remove the others, or {_EXCLUDE} on them."
        headline = f"{len(joints)} joints tie {name} to the world"
        yield _about(context, joints, headline, advice, NEWTON)


def _moving_anchors(
    context: Context, mechanism: Mechanism, base: str, joints: Sequence[Joint]
) -> Iterator[Cause]:
    """With the root on no link, PhysX takes any joint to the world for a fixed base."""
    if not all(map(_is_meant_to_move, joints)):
        return
    roots = [root for root in mechanism.roots_of[base] if root.path not in mechanism.bodies]
    if roots:
        joint = joints[0]
        headline = f"In PhysX the {joint.kind} joint to the world, {shown(joint.path)}, can't move"
        advice = (
            f"The articulation root {context.named(roots[0])} is on no link, so PhysX fixes the "
            f"base, and logs nothing. Move {' and '.join(roots[0].schemas)} to {shown(base)}, or "
            "put a rigid body that is welded to the world at the joint's other end."
        )
        yield Cause(headline, [advice], at=joint.source, harms=(PHYSX,), involves=prims_of(joint))
    elif len(on_the_base := [joint for joint in joints if base in joint.bodies]) > 1:
        headline = f"{len(on_the_base)} joints join {shown(base)} to the world"
        effect = "PhysX treats each as a joint of its own, so together they lock the link."
        yield _about(context, on_the_base, headline, f"{effect} {_ONE_JOINT_EACH}", PHYSX)


def _is_meant_to_move(joint: Joint) -> bool:
    if joint.kind == "generic":  # one without limits is the usual way to fix a base
        return not joint.lets_drift and bool(joint.free_axes)
    return joint.kind in ("revolute", "prismatic", "spherical")


def _unsupported_joint(context: Context, joint: Joint) -> Iterator[Cause]:
    name = shown(joint.path)
    if joint.kind == "distance":
        advice = f"{context.effects(**_CUT)} Use another type, or for PhysX {_EXCLUDE} on it."
        yield Cause(f"{name} is a distance joint in an articulation", [advice])
    for attribute in (f"physics:{key}" for key, n in joint.breaks.items() if 0 <= n < math.inf):
        written = context.mechanism.written(joint, attribute)
        headline = f"{name} has a {attribute} of {written:g}, but is in an articulation"
        advice = f"Neither engine breaks a joint there. Remove the value, or {_EXCLUDE} on it."
        yield context.bad_value(joint, attribute, headline, advice)
    if joint.kind == "generic" and joins_two_bodies(joint):
        sliding = (axis for axis in joint.free_axes if not axis.turns and axis.low < axis.high)
        if free := ", ".join("XYZ"[axis.direction] for axis in sliding):
            headline = f"The generic joint {name} may slide along {free}, in an articulation"
            advice = f"PhysX locks every translation there. Use prismatic joints, or {_EXCLUDE}."
            yield Cause(headline, [advice], harms=(PHYSX,))


def _split(context: Context, mechanism: Mechanism, joint: Joint) -> Iterator[Cause]:
    """An excluded joint may close a loop, or join two articulations. It may not hold up links."""
    first, second = (mechanism.tree_of(body).base for body in joint.bodies)
    roots = [mechanism.roots_of.get(base) for base in (first, second)]
    if first != second and not (all(roots) and roots[0] != roots[1]):
        name = "physics:excludeFromArticulation"
        headline = f"{shown(joint.path)} is excluded from the articulation, but closes no loop"
        advice = (
            "Newton leaves out the links beyond it, ignores its limits, or refuses the robot. "
            f"Remove {name}, or give each piece a root of its own."
        )
        cause = context.bad_value(joint, name, headline, advice)
        yield cause._replace(harms=(NEWTON,), involves=[joint.path])


def _warnings(context: Context, base: str, joints: Sequence[Joint]) -> Iterator[str]:
    bodies, weld = context.mechanism.bodies, context.mechanism.anchors.get(base)
    is_alone = len(bodies) == 1 and bodies[base].is_dynamic and not context.stage.problems
    if is_alone and weld and weld.kind == "fixed":
        yield (
            f"The only body, {shown(base)}, is welded to the world by {context.named(weld)}. "
            "If it is a prop that should fall and be picked up, remove that joint."
        )
    limp = [shown(j.path) for j in joints if j.actuators and not any(a.has_gains for a in j.axes)]
    if limp and PHYSX in context.settings.engine:
        yield (
            f"Only actuators of MuJoCo or Newton drive {some(limp, 3)}. PhysX ignores those, so "
            "there the joints hang limp until your code drives them."
        )


RULE = StageRule(name="links", sets=STRICT, needs=PHYSICS, needs_bodies=True, check=check)

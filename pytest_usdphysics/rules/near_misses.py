"""Joints that come close to holding a body, and what is wrong with each.

Every rule about a loose body or a broken end takes its words from here, so that they agree.
"""

import functools
from collections import defaultdict
from collections.abc import Iterable, Iterator

from ..model.edits import Fix
from ..model.joint_types import BUILT_IN, JointTypes
from ..model.mechanism import Mechanism, Pair, both_ways, joins_two_bodies
from ..model.parts import End, Joint
from ..model.paths import ancestors, parent_of
from ..text import closest, shown
from .rule import Context

# The faults of an end that was meant for a body, as opposed to the world.
BROKEN_ENDS = ("missing", "property", "outside", "attribute", "dormant")
RETARGET = "name the prim that is most likely meant"
_STATES = {
    "disabled": "It is disabled. Set physics:jointEnabled to true.",
    "inactive": "It is inactive, or lies under an inactive prim. Remove `active = false`.",
    "over": (
        "It, or a prim above it, is only an `over`, which no layer defines. Correct that prim's "
        "name, or make it a `def`."
    ),
    "class": "It lies in a `class`, which is not simulated. Move it out.",
}
_MOST_LOOKED_AT = 50  # of a hub's thousands of joints, for each of its thousands of children


class NearMisses:
    def __init__(self, mechanism: Mechanism) -> None:
        self._mechanism = mechanism

    @functools.cached_property
    def _about(self) -> dict[str, list[Joint]]:
        """The joints by body, and "" for an unknown one. A passing pair never asks for them."""
        about = defaultdict(list)
        for joint in (*self._mechanism.joints.values(), *self._mechanism.hidden_joints):
            end0, end1 = joint.ends
            is_sound = joint.state == "enabled" and joint.is_mechanical and joins_two_bodies(joint)
            if not is_sound or end0.likely_bodies or end1.likely_bodies:
                for body in {*_candidates(end0), *_candidates(end1)} or {""}:
                    about[body].append(joint)
        return about

    def touching(self, bodies: Iterable[str]) -> list[Joint]:
        """Return the joints that are on these bodies or meant for them, but join no two."""
        joints = (joint for body in bodies for joint in self._about.get(body, [])[:_MOST_LOOKED_AT])
        return list({joint.path: joint for joint in joints}.values())

    def astray(self, bodies: Iterable[str]) -> list[Joint]:
        """Return those of the joints on these bodies whose other end is broken."""
        return [
            joint
            for joint in self.touching(bodies)
            if any(end.fault in BROKEN_ENDS or end.former_body for end in joint.ends)
            or joint.end0.body == joint.end1.body
            or (not joint.on_stage and any(end.fault == "static" for end in joint.ends))
        ]

    def meant_for(self, bodies: Iterable[str]) -> list[Joint]:
        """Return the joints that may have been meant to mount these bodies on another.

        An assembler switches off a part's own weld to the world. To switch that on again would
        leave the part hanging in the air.
        """
        return [
            joint
            for joint in self.touching(bodies)
            if joint.state == "enabled" or not any(end.is_world for end in joint.ends)
        ]

    def of(self, pair: Pair) -> list[Joint]:
        """Return the joints that are likeliest to have been meant for the pair."""
        joints = self.touching([pair.child.path, pair.parent.path])
        scores = [_closeness(joint, pair) for joint in joints]
        best = max(scores, default=0)
        return [joint for joint, score in zip(joints, scores, strict=True) if score == best > 0]

    def maybe_for(self, pair: Pair) -> Joint | None:
        """Return a joint that may be the pair's own, with a target that is mistyped or outdated."""
        for joint in (*self.of(pair), *self.touching([pair.parent.path, ""])):
            if joint.only_couples or joint.state != "enabled":
                continue
            if _closeness(joint, pair) or _has_lost_its_child(joint):
                return joint
        return None


def _has_lost_its_child(joint: Joint) -> bool:
    """A moving joint seldom has the world as its body1, least of all by naming a prim."""
    end = joint.end1
    return joint.kind != "fixed" and bool(end.target) and not _candidates(end)


def explain_near_miss(context: Context, joint: Joint, pair: Pair | None = None) -> str:
    """Name a joint, and say what keeps it from holding the pair, or else any two bodies."""
    faults = _faults_for(pair, joint, context.settings.joint_types) if pair else _faults(joint)
    return f"The joint {context.named(joint)} may be meant for this. " + "\n".join(faults)


def _faults_for(pair: Pair, joint: Joint, types: JointTypes) -> Iterator[str]:
    if joint.state != "enabled":
        yield _STATES[joint.state]
    if not types.counts(joint) and joint.state != "inactive":
        yield _type_fault(joint)
    wanted = [pair.parent.path, pair.child.path]
    if wanted[1] in _candidates(joint.end0) or wanted[0] in _candidates(joint.end1):
        wanted.reverse()
    if (body := joint.end0.body) and body == joint.end1.body:
        other = next(path for path in wanted if path != body)
        if other not in (*joint.end0.likely_bodies, *joint.end1.likely_bodies):
            yield f"Both its ends are on the same body, {shown(body)}. Point one at {shown(other)}."
            return
    for side, end in enumerate(joint.ends):
        if end.body != wanted[side]:
            yield f"It {end_fault(joint, side, wanted[side])}"


def _faults(joint: Joint) -> Iterator[str]:
    if joint.state != "enabled":
        yield _STATES[joint.state]
        # Switched on with a broken end, it would tie the other body to the world.
        broken = (side for side in (0, 1) if joint.ends[side].fault in (*BROKEN_ENDS, "static"))
        yield from (f"It {end_fault(joint, side)}" for side in broken)
    elif not joint.is_mechanical:
        yield _type_fault(joint)
    elif faulty := [side for side in (0, 1) if joint.ends[side].fault]:
        # An empty end is often meant, so blame the other one first.
        yield f"It {end_fault(joint, min(faulty, key=lambda n: joint.ends[n].fault == 'empty'))}"
    elif joint.end0.body == joint.end1.body:
        yield f"Both its ends are on the same body, {shown(joint.end0.body)}."
    else:
        yield "Only the first target of each of its ends is used."


def why_it_wont_hold(joint: Joint) -> str:
    """Say why a joint between two bodies lets them come apart, or return ""."""
    if joint.only_couples:
        return f"a {joint.type_name} only couples the motion of other joints"
    for name, strength in joint.breaks.items():
        if strength == 0:
            return f"its physics:{name} is 0, so it breaks at once in PhysX"
    if joint.lets_drift and joint.kind == "distance":
        return "it is a distance joint with no maximum (physics:maxDistance)"
    return "it is a generic joint with no limit or drive on translation" if joint.lets_drift else ""


def end_fault(joint: Joint, side: int, wanted: str = "") -> str:
    """Continue a sentence that starts with the joint. `wanted` is the body that it should name."""
    end, other = joint.ends[side], joint.ends[1 - side]
    names, idle = f"names {shown(end.target)} as its body{side}", shown(end.idle_body)
    point = f" Point it at {shown(wanted)}." if wanted else ""
    to_world = f", so it ties {shown(other.body)} to the world" if other.body else ""
    if end.is_collision_mesh and end.body and wanted == parent_of(end.body):
        return f"{names}, but that mesh is a rigid body of its own (it has PhysicsRigidBodyAPI)."
    if wanted in end.likely_bodies and not end.correction:
        return (
            f"lists {shown(wanted)} in its body{side}, but only the first target, "
            f"{shown(end.target)}, is used. Keep one target."
        )
    if end.former_body:
        return (
            f"{names}, but that is no rigid body{to_world}. {shown(end.former_body)} has "
            "PhysicsMassAPI, so it has most likely lost its PhysicsRigidBodyAPI. Apply that again."
        )
    guess = f" Did you mean {shown(end.correction.path)}?" if end.correction else point
    return {
        "": f"has its body{side} on {shown(end.body)}.{point}",
        "empty": f"has no body{side}{to_world}.{point}",
        "static": f"{names}, but that is not a rigid body nor inside one{to_world}.{point}",
        "missing": f"{names}, but that prim does not exist.{guess}",
        "property": f"{names}, but that is a property, not a prim.{point}",
        "outside": f"{names}, but that lies outside the reference that brings the joint in, so "
        "USD drops it. Reference a prim that holds both, or set the target in the referring file.",
        "attribute": f"has its body{side} authored as an attribute. Write it as a `rel`.{point}",
        "disabled": f"has its body{side} on the disabled body {idle} (physics:rigidBodyEnabled is "
        f"false), so it joins nothing.{point}",
        "dormant": f"has its body{side} on {idle}, a body that is inactive or not defined.{point}",
    }[end.fault]


def _type_fault(joint: Joint) -> str:
    if joint.only_couples:
        return f"A {joint.type_name} only couples other joints' motion, and holds nothing."
    if not joint.type_name:
        return "It has no type. Give it one, such as PhysicsFixedJoint."
    if joint.kind != "unknown":
        return f"Its type, {joint.type_name}, is not among the joint types. Change it, or those."
    near = closest(joint.type_name, BUILT_IN.values(), 0.75)
    cure = f"Did you mean {near}? " if near else ""
    return (
        f"USD doesn't know its type, {joint.type_name}. {cure}"
        "A vendor's type counts once the joint types name it."
    )


def _candidates(end: End) -> list[str]:
    return [end.body, *end.likely_bodies] if end.body else list(end.likely_bodies)


def _closeness(joint: Joint, pair: Pair) -> int:
    """Score 3 if both ends point or may point at the pair, 2 for the child, 1 for the parent."""
    parent, child = pair.parent.path, pair.child.path
    score = 0
    for end, other in both_ways(joint):
        here, there = _candidates(end), _candidates(other)
        if child in here and parent in there:
            return 3
        is_on_one_body = bool(end.body) and end.body == other.body
        if child in here and (is_on_one_body or not other.body):
            score = 2
        # The parent's own anchor to the world says nothing about this child.
        is_astray = other.fault in BROKEN_ENDS and set(there) <= {parent}
        if parent in here and (is_on_one_body or is_astray):
            score = max(score, 1)
    return score


def retarget(context: Context, joint: Joint) -> list[Fix]:
    """Offer the fix `retarget` for a joint, if each of its broken ends has one clear candidate."""
    if not joint.on_stage:  # it would still hold nothing
        return []
    edits, candidates = [], []
    for side, (end, other) in enumerate(both_ways(joint)):
        if end.fault not in BROKEN_ENDS:
            continue
        if end.more_targets or not (end.correction and end.correction.in_layer):
            return []
        if not (end.likely_bodies and _may_join(context, joint, end.likely_bodies[0], other.body)):
            return []
        edits += context.setting(joint, f"physics:body{side}", "rel", end.correction.in_layer)
        candidates.append(end.correction.path)
    return [Fix("retarget", RETARGET, edits, candidates)] if edits else []


def _may_join(context: Context, joint: Joint, candidate: str, other: str) -> bool:
    # If a joint joins the two already, the target was rather a sibling that is gone.
    if candidate == other or other in context.mechanism.neighbours.get(candidate, ()):
        return False
    # A root above only one of the two means that the candidate is in another robot.
    roots = {root.path for root in context.mechanism.roots} - context.mechanism.bodies.keys()
    return roots.intersection(ancestors(joint.path)) == roots.intersection(ancestors(candidate))

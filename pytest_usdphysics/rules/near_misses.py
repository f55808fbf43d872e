"""Joints that come close to connecting a pair, and what is wrong with each."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from ..joint_types import BUILT_IN, JointTypes, only_couples
from ..model import End, Joint, Pair, Stage
from ..text import closest, short
from .graph import both_ways, joins_two_bodies

_STATES = {
    "disabled": "it is disabled. Set physics:jointEnabled to true.",
    "inactive": "it is inactive, or lies under an inactive prim. Remove `active = false`.",
    "over": "it, or a prim above it, is only an `over`. Make that a `def`.",
    "class": "it lies in a `class`, which is not simulated. Move it out.",
}
_BROKEN = ("missing", "property", "outside", "attribute", "dormant")
_MOST_LOOKED_AT = 50  # of a hub's thousands of joints, for each of its thousands of children


class NearMisses:
    def __init__(self, stage: Stage) -> None:
        self._about: dict[str, list[Joint]] = defaultdict(list)
        for joint in stage.joints:
            end0, end1 = joint.end0, joint.end1
            is_plain = not (end0.meant or end1.meant) and joins_two_bodies(joint)
            if not is_plain:  # a plain joint is near only to its own two bodies
                for body in {*_candidates(end0), *_candidates(end1)}:
                    self._about[body].append(joint)

    def of(self, pair: Pair) -> list[Joint]:
        """Return the joints that may have been meant for the pair, the likeliest first."""
        joints = {
            joint.path: joint
            for body in (pair.child, pair.parent)
            for joint in self._about.get(body.path, [])[:_MOST_LOOKED_AT]
        }
        scores = {path: _closeness(joint, pair) for path, joint in joints.items()}
        best = max(scores.values(), default=0)
        return [joint for path, joint in joints.items() if best and scores[path] == best]


def joins(joint: Joint, pair: Pair) -> bool:
    return {joint.end0.body, joint.end1.body} == {pair.parent.path, pair.child.path}


def faults(joint: Joint, pair: Pair, types: JointTypes) -> Iterator[str]:
    """Say each thing that keeps the joint from counting for the pair."""
    if joint.state != "enabled":
        yield _STATES[joint.state]
    if not types.counts(joint) and joint.state != "inactive":
        yield _type_fault(joint)
    wanted = [pair.parent.path, pair.child.path]
    if wanted[1] in _candidates(joint.end0) or wanted[0] in _candidates(joint.end1):
        wanted.reverse()
    if joint.end0.body and joint.end0.body == joint.end1.body:
        later = {*joint.end0.meant, *joint.end1.meant}
        if later.isdisjoint(set(wanted) - {joint.end0.body}):
            other = next(path for path in wanted if path != joint.end0.body)
            yield (
                f"both its ends are on the same body, <{short(joint.end0.body)}>. "
                f"Point one at <{short(other)}>."
            )
            return
    for index, (end, other_end) in enumerate(both_ways(joint)):
        if end.body != wanted[index]:
            yield f"its body{index} {end_fault(end, other_end, wanted[index])}"


def end_fault(end: End, other: End, wanted: str = "") -> str:
    target, nearest = f"<{short(end.target)}>", f"<{short(end.nearest)}>"
    point = f" Point it at <{short(wanted)}>." if wanted else ""
    to_world = f", which ties <{short(other.body)}> to the world" if other.body else ""
    if end.collision_mesh and end.body and wanted == end.body.rpartition("/")[0]:
        return f"{target} is a mesh with a PhysicsRigidBodyAPI of its own, so it stands for itself."
    if wanted in end.meant and (end.body or not end.nearest):
        return (
            f"lists <{short(wanted)}>, but only the first target, {target}, is used. "
            "Keep one target."
        )
    return {
        "": f"is on <{short(end.body)}>.{point}",
        "empty": f"is empty{to_world}.{point}",
        "static": f"{target} is not a rigid body nor inside one{to_world}.{point}",
        "missing": f"{target} does not exist."
        + (f" Did you mean {nearest}?" if end.nearest else point),
        "property": f"{target} is a property, not a prim.{point}",
        "outside": f"{target} lies outside the reference that brings the joint in, so USD "
        "drops it. Reference a prim that holds both, or set the target in the referring file.",
        "attribute": f"is authored as an attribute. Write it as a `rel`.{point}",
        "disabled": f"is on the disabled body {nearest} (physics:rigidBodyEnabled is false), "
        f"so it joins nothing.{point}",
        "dormant": f"is on {nearest}, a body that is inactive or not defined.{point}",
    }[end.fault]


def _type_fault(joint: Joint) -> str:
    if only_couples(joint):
        return f"a {joint.type_name} only couples other joints' motion, and holds nothing."
    if not joint.type_name:
        return "it has no type. Give it one, such as PhysicsFixedJoint."
    if joint.kind != "unknown":
        return (
            f"its type, {joint.type_name}, is not among those that count. "
            "Change the type, or the setting."
        )
    near = closest(joint.type_name, BUILT_IN.values(), 0.75)
    cure = f"Did you mean {near}? " if near else ""
    return (
        f"USD doesn't know its type, {joint.type_name}. {cure}"
        "A vendor's type counts once the joint types name it."
    )


def _candidates(end: End) -> list[str]:
    return [end.body, *end.meant] if end.body else list(end.meant)


def _closeness(joint: Joint, pair: Pair) -> int:
    """Score 3 if both ends point or may point at the pair, 2 for the child, 1 for the parent."""
    parent, child = pair.parent.path, pair.child.path
    score = 0
    for end, other in both_ways(joint):
        here, there = _candidates(end), _candidates(other)
        if child in here and parent in there:
            return 3
        twice = bool(end.body) and end.body == other.body
        if child in here and (twice or not other.body):
            score = 2
        # The parent's own anchor to the world says nothing about this child.
        elif parent in here and (twice or (other.fault in _BROKEN and set(there) <= {parent})):
            score = max(score, 1)
    return score

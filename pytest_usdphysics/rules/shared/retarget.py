"""When the fix `retarget` is offered for a joint with a broken end."""

from __future__ import annotations

from ...model.edits import Fix
from ...model.facts import Joint
from ...model.mechanism import both_ways
from ...model.paths import ancestors
from .context import Context
from .near_misses import BROKEN_ENDS


def retarget(context: Context, joint: Joint) -> list[Fix]:
    """Return the fix for a joint, if each of its broken ends has one clear candidate."""
    edits, candidates = [], []
    for side, (end, other) in enumerate(both_ways(joint)):
        if end.fault not in BROKEN_ENDS:
            continue
        if end.more_targets or not (end.correction and end.correction.in_layer):
            return []
        if not end.likely_bodies or _is_taken(context, end.likely_bodies[0], other.body):
            return []
        if _is_in_another_robot(context, joint, end.likely_bodies[0]):
            return []
        edits += context.setting(joint, f"physics:body{side}", "rel", end.correction.in_layer)
        candidates.append(end.correction.path)
    purpose = "point it at the one clear candidate"
    return [Fix("retarget", purpose, edits, candidates)] if edits else []


def _is_taken(context: Context, candidate: str, other: str) -> bool:
    """If a joint joins the two already, the target was rather a sibling that is gone."""
    return candidate == other or other in context.mechanism.neighbours.get(candidate, ())


def _is_in_another_robot(context: Context, joint: Joint, candidate: str) -> bool:
    """Tell whether an articulation root lies above only one of the joint and the candidate."""
    roots = {root.path for root in context.stage.roots} - context.mechanism.bodies.keys()
    ours, theirs = (roots.intersection(ancestors(path)) for path in (joint.path, candidate))
    return ours != theirs

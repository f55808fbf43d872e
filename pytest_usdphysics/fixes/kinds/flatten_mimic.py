"""`flatten-mimic`: a follower of a follower follows the first leader, and moves as it did."""

from __future__ import annotations

from ...model.edits import Assignment, CannotFix, Change, Fix, rounded
from ...model.mimic_schemas import MimicSchema
from ...usd.editing.live_stage import LiveStage


def follow_first_leader(fix: Fix, stage: LiveStage) -> list[Change]:
    (joint,) = fix.prims
    changes = [_flatten(stage, joint, tie) for tie in stage.mimic_ties(joint)]
    return [change for change in changes if change.assignments]


def _flatten(stage: LiveStage, joint: str, own: MimicSchema) -> Change:
    chain, tie, gearing, offset = [joint], own, 1.0, 0.0
    while True:
        follower = chain[-1]
        step = tie.sign * stage.value(follower, tie.offset, 0.0)
        if step and stage.type_of(follower) != stage.type_of(joint):
            raise CannotFix(f"the offset of <{follower}> is in another unit than that of <{joint}>")
        offset += gearing * step
        gearing *= tie.sign * stage.value(follower, tie.gearing, 1.0)
        leader = stage.value(follower, tie.leader)[0]
        if leader in chain or not stage.usd.GetPrimAtPath(leader):
            raise CannotFix(f"<{follower}> follows <{leader}>, so the chain has no first leader")
        if not (ties := stage.mimic_ties(leader)):
            break
        chain.append(leader)
        tie = next((each for each in ties if each.sign == own.sign), ties[0])
    if len(chain) == 1:
        return Change(joint)
    values = [Assignment(own.leader, "rel", leader)]
    gearing, offset = rounded([own.sign * gearing, own.sign * offset])
    for name, number, fallback in ((own.gearing, gearing, 1.0), (own.offset, offset, 0.0)):
        if number != stage.value(joint, name, fallback):
            values.append(Assignment(name, "float", number))
    if own.leader_axis and tie.leader_axis:
        axis = stage.value(follower, tie.leader_axis, "rotX")
        if axis != stage.value(joint, own.leader_axis, "rotX"):
            values.append(Assignment(own.leader_axis, "token", axis, is_uniform=True))
    return Change(joint, tuple(values), beside=(joint, own.schema))

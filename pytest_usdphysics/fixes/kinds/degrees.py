"""`degrees`: a hinge's limits, targets and start state are in degrees."""

from __future__ import annotations

import math

from ...model.edits import Assignment, CannotFix, Change, Fix
from ...usd.editing.live_stage import LiveStage

_LIMITS = ("physics:lowerLimit", "physics:upperLimit")
_POSITIONS = (
    "drive:angular:physics:targetPosition",
    "state:angular:physics:position",
    "newton:angular:position",
)
_VELOCITIES = (
    "drive:angular:physics:targetVelocity",
    "state:angular:physics:velocity",
    "newton:angular:velocity",
)
_FULL_TURN = 6.3  # in radians, as people round it


def convert_to_degrees(fix: Fix, stage: LiveStage) -> list[Change]:
    (joint,) = fix.prims
    for tie in stage.mimic_ties(joint):
        if 0 < abs(stage.value(joint, tie.offset, 0)) <= _FULL_TURN:
            raise CannotFix(f"its {tie.offset} may be in radians too, or may be meant as degrees")
    # The limits are those of the failure's message, which takes 1.57 for 90 degrees.
    values = {each.name: each.value for edit in fix.edits for each in edit.assignments}
    low, high = (values.get(name, 0.0) for name in _LIMITS)
    positions = {name: stage.value(joint, name, 0) for name in _POSITIONS}
    if all(abs(position) <= _FULL_TURN for position in positions.values()):
        values |= {name: _degrees(stage.value(joint, name, 0)) for name in _VELOCITIES}
    for name, position in positions.items():
        if abs(position) <= _FULL_TURN:  # a larger one is in degrees already
            degrees = _degrees(position)
            values[name] = next((end for end in (low, high) if abs(degrees - end) < 0.5), degrees)
    change = Change(
        joint, tuple(Assignment(name, "float", value) for name, value in values.items())
    )
    stage.refuse_time_samples(change)  # also of those that have no default to convert
    return [change._replace(assignments=tuple(each for each in change.assignments if each.value))]


def _degrees(radians: float) -> float:
    return round(math.degrees(radians), 3)

"""`retarget`, `move-frame0`, `move-frame1` and `add-joint`."""

from __future__ import annotations

from ...model.edits import Change, Fix
from ...usd.editing.live_stage import LiveStage
from .values import as_offered


def retarget(fix: Fix, _stage: LiveStage) -> list[Change]:
    """Each broken relationship has its candidate as its one target."""
    return [
        Change(edit.prim, (edit.assignments[0]._replace(value=candidate),))
        for edit, candidate in zip(fix.edits, fix.prims, strict=True)
    ]


def move_frame(fix: Fix, stage: LiveStage) -> list[Change]:
    """One of the joint's frames lies on the other."""
    _joint, *targets = fix.prims
    stage.refuse_animated_poses(targets)
    return as_offered(fix, stage)


def add_joint(fix: Fix, stage: LiveStage) -> list[Change]:
    """One new joint holds the two bodies in their pose."""
    stage.refuse_animated_poses(fix.prims)
    (edit,), (parent, child) = fix.edits, fix.prims
    ends = {"physics:body0": parent, "physics:body1": child}
    values = tuple(
        each._replace(value=ends.get(each.name, each.value)) for each in edit.assignments
    )
    path = f"{child}/{edit.new_name}"
    return [Change(path, values, add_apis=edit.add_apis, new_type=edit.new_type)]

"""What each fix does to the stage. That is its declared effect: the trial allows nothing else."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from ...model.edits import Change, Fix
from ...usd.editing.live_stage import LiveStage
from . import colliders, degrees, flatten_mimic, joints, remove_body, values

CHANGES_OF: Mapping[str, Callable[[Fix, LiveStage], list[Change]]] = {
    "retype": values.as_offered,
    "apply-api": values.as_offered,
    "retarget": joints.retarget,
    "degrees": degrees.convert_to_degrees,
    "flatten-mimic": flatten_mimic.follow_first_leader,
    "move-collider": colliders.move_collider,
    "convex-hull": colliders.use_convex_hull,
    "move-frame0": joints.move_frame,
    "move-frame1": joints.move_frame,
    "remove-body": remove_body.remove_body,
    "add-joint": joints.add_joint,
}
# For these, the edits that the failure shows are all there is to do where the fault is authored.
EDITED_AS_SHOWN = ("retype", "apply-api", "retarget", "move-frame0", "move-frame1", "add-joint")

"""A blueprint from the facts about a stage."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from ..model import facts
from ..model.mechanism import Mechanism
from .blueprint import Blueprint
from .usd_bodies import read_body
from .usd_joints import read_joint


@np.errstate(all="ignore")  # NaN in a file is kept, and is no cause for a warning
def read_usd(stage: facts.Stage, mechanism: Mechanism, robots: Mapping[str, str]) -> Blueprint:
    holding = {joint.path: joint for joint in mechanism.working_joints if _holds(mechanism, joint)}
    return Blueprint(
        format="USD",
        bodies={path: read_body(stage, mechanism.bodies[path]) for path in stage.robot_facts.links},
        joints=[
            read_joint(stage, mechanism, holding[path])
            for path in stage.robot_facts.joints
            if path in holding
        ],
        robots=robots,
        gravity=np.array(stage.robot_facts.gravity),
        articulation_roots=frozenset(root.path for root in stage.roots),
    )


def _holds(mechanism: Mechanism, joint: facts.Joint) -> bool:
    """Leave out a joint with a broken end, and one that only says that a base floats."""
    one, other = joint.ends
    if one.body == other.body or not all(end.body or end.is_world for end in joint.ends):
        return False
    floats = joint.kind == "generic" and joint.lets_drift and (one.is_world or other.is_world)
    return not floats or mechanism.fixes_base(joint)

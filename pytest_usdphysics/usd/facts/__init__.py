"""A composed stage as facts, by one reader for each concept."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from ...model.facts import Stage
from .bodies import (
    read_body,
    read_poses,
    read_resetting_bodies,
    read_root,
    read_unapplied_root_values,
)
from .colliders import read_colliders, read_ghost_bodies, read_static_colliders
from .description import read_description
from .ends import Ends
from .frames import read_frames, read_frames_on_bodies
from .joints import read_hidden_joints, read_joint
from .masses import read_masses
from .mimics import read_mimics
from .motions import read_motions
from .odd_values import read_odd_values
from .outlines import read_outlines
from .robots import read_robot_facts
from .scenes import read_scenes, read_simulation_owners
from .units import read_units
from .unjoined import read_unjoined
from .validators import read_findings
from .values import stage_number
from .view import StageView

# The optional facts, by their names in Stage. A reader is given the facts that are always read.
READERS: dict[str, Callable[[StageView, Stage], object]] = {
    "motions": read_motions,
    "frames": read_frames,
    "frames_on_bodies": read_frames_on_bodies,
    "mimics": read_mimics,
    "poses": read_poses,
    "masses": read_masses,
    "colliders": read_colliders,
    "simulation_owners": read_simulation_owners,
    "static_colliders": read_static_colliders,
    "ghost_bodies": read_ghost_bodies,
    "unapplied_root_values": read_unapplied_root_values,
    "scenes": read_scenes,
    "units": read_units,
    "resetting_bodies": read_resetting_bodies,
    "hidden_joints": read_hidden_joints,
    "findings": read_findings,
    "description": read_description,
    "robot_facts": read_robot_facts,
    "outlines": read_outlines,
    "odd_values": read_odd_values,
}


def read_stage(view: StageView, optional_facts: Sequence[str]) -> Stage:
    present = [entry for entry in view.physics if entry.state == "enabled"]
    bodies = [read_body(view, entry.path) for entry in present if entry.is_body]
    ends = Ends(view, bodies)
    joints = [
        read_joint(view, entry, entry.joint_kind, ends)
        for entry in view.physics
        if entry.joint_kind
    ]
    default_prim = view.stage.GetDefaultPrim()
    stage = Stage(
        default_prim=str(default_prim.GetPath()) if default_prim else "",
        meters_per_unit=stage_number(view.stage, "metersPerUnit", 0.01),
        bodies=bodies,
        joints=joints,
        roots=[read_root(view, entry.path) for entry in present if entry.is_root],
        unjoined=read_unjoined(view, bodies, joints),
        origins=view.notes.origins,  # the readers below add to these two
        mistyped=view.notes.mistyped,
    )
    if stage.unjoined:  # one of these may be the joint that a pair lacks
        optional_facts = sorted({*optional_facts, "hidden_joints"})
    facts: dict[str, Any] = {name: READERS[name](view, stage) for name in optional_facts}
    return stage._replace(**facts)

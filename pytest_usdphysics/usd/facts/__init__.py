"""A composed stage as facts, by one reader for each concept."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Sequence
from typing import Any

from ...model.codec import encode
from ...model.facts import Stage
from .joints import read_hidden_joints
from .mechanism import read_mechanism
from .unjoined import read_unjoined
from .view import StageView

# The optional facts, by their names in Stage, and the functions that read them. A reader is given
# the view and the facts that are always read. It is imported only when a rule needs it.
READERS = {
    "motions": "motions.read_motions",
    "frames_on_bodies": "frames.read_frames_on_bodies",
    "mimics": "mimics.read_mimics",
    "masses": "masses.read_masses",
    "robot_facts": "robots.read_robot_facts",
}


def read_stage(view: StageView, optional_facts: Sequence[str]) -> Stage:
    mechanism = read_mechanism(view, optional_facts)
    bodies, joints = list(mechanism.bodies.values()), list(mechanism.joints.values())
    unjoined = read_unjoined(view, bodies, joints)
    if unjoined and not mechanism.hidden_joints:
        # One of these may be the joint that a pair lacks.
        mechanism.hidden_joints = read_hidden_joints(view, mechanism)
    default_prim = view.stage.GetDefaultPrim()
    stage = Stage(
        default_prim=str(default_prim.GetPath()) if default_prim else "",
        mechanism=mechanism,
        meters_per_unit=view.units.meters,
        bodies=bodies,
        joints=joints,
        roots=mechanism.roots,
        unjoined=unjoined,
        origins=view.value_log.origins,  # the readers below add to these two
        mistyped=view.value_log.mistyped,
    )
    facts: dict[str, Any] = {
        name: _reader(name)(view, stage) for name in optional_facts if name in READERS
    }
    stage = stage._replace(**facts)
    extras = {name: _read_extra(name, view, stage) for name in optional_facts if ":" in name}
    return stage._replace(extras=extras)


def _read_extra(name: str, view: StageView, stage: Stage) -> str:
    module, _, function = name.partition(":")
    read = getattr(importlib.import_module(f"pytest_usdphysics.{module}"), function)
    return encode(read(view, stage)).decode()


def _reader(fact: str) -> Callable[[StageView, Stage], object]:
    module, _, function = READERS[fact].partition(".")
    imported = importlib.import_module(f".{module}", __name__)
    reader: Callable[[StageView, Stage], object] = getattr(imported, function)
    return reader

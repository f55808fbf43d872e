"""Physics scenes, and which of them simulates each body."""

from __future__ import annotations

from ...model.facts import Stage
from ..walking import in_stage_order
from .view import StageView


def read_scenes(view: StageView, stage: Stage) -> list[str]:
    """Return them in the order of the stage. The first is the default one."""
    scenes = [e for e in view.physics if e.type_name == "PhysicsScene" and e.state == "enabled"]
    return in_stage_order(view.stage, (entry.path for entry in scenes))


def read_simulation_owners(view: StageView, stage: Stage) -> dict[str, str]:
    scenes = read_scenes(view, stage)
    if len(scenes) < 2:
        return {}
    owners = {}
    for body in stage.bodies:
        targets = view.values(body.path).targets("physics:simulationOwner")
        owners[body.path] = ", ".join(sorted(targets)) or scenes[0]
    return owners

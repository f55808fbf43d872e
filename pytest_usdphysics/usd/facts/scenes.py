"""Physics scenes, and which of them simulates each body."""

from __future__ import annotations

from pxr import Usd

from ...model.facts import Stage
from .view import StageView


def read_scenes(view: StageView, stage: Stage) -> list[str]:
    """Return them in the order of the stage. The first is the default one."""
    scenes = [e for e in view.physics if e.type_name == "PhysicsScene" and e.state == "enabled"]
    return [entry.path for entry in sorted(scenes, key=lambda entry: _position(entry.prim))]


def read_simulation_owners(view: StageView, stage: Stage) -> dict[str, str]:
    scenes = read_scenes(view, stage)
    if len(scenes) < 2:
        return {}
    owners = {}
    for body in stage.bodies:
        targets = view.values(body.path).targets("physics:simulationOwner")
        owners[body.path] = ", ".join(sorted(targets)) or scenes[0]
    return owners


def _position(prim: Usd.Prim) -> list[int]:
    if prim.IsPseudoRoot():
        return []
    parent = prim.GetParent()
    siblings = parent.GetFilteredChildrenNames(Usd.TraverseInstanceProxies())
    return [*_position(parent), siblings.index(prim.GetName())]

"""Rigid bodies and articulation roots."""

from __future__ import annotations

from pxr import Usd, UsdGeom

from ...model.facts import ROOT_API, Body, Root, Stage
from ...model.mechanism import nested_pairs
from ...model.optional_facts import BodyPose
from ...text import shown
from .search import state_of
from .transforms import numbers, quaternion
from .values import defining_spec
from .view import StageView


def read_body(view: StageView, path: str) -> Body:
    values = view.values(path)
    return Body(
        path=path,
        enabled=values.get("physics:rigidBodyEnabled", "bool", True),
        kinematic=values.get("physics:kinematicEnabled", "bool", False),
        source=values.source,
    )


def why_no_bodies(view: StageView) -> list[str]:
    """Return a warning if the whole asset is off the stage, which would else pass without a word.

    It is no failure: a reference from a `def` brings an `over` to life.
    """
    top = view.stage.GetDefaultPrim()
    state = state_of(top) if top else "enabled"
    if state == "inactive" or (state != "enabled" and any(e.is_body for e in view.physics)):
        why = {"inactive": "inactive", "over": "only an `over`", "class": "a `class`"}[state]
        return [f"No rigid body was checked: the defaultPrim {shown(str(top.GetPath()))} is {why}."]
    return []


def read_root(view: StageView, path: str) -> Root:
    spec = defining_spec(view.prim(path).GetPrimStack(), ROOT_API)
    return Root(path=path, source=view.layers.source(spec))


def read_unapplied_root_values(view: StageView, stage: Stage) -> dict[str, list[str]]:
    return {
        root.path: [name for name in values.names if name.startswith("physxArticulation:")]
        for root in stage.roots
        if "PhysxArticulationAPI" not in (values := view.values(root.path)).schemas
    }


def read_poses(view: StageView, stage: Stage) -> dict[str, BodyPose]:
    above = {child.path: parent.path for parent, child in nested_pairs(stage.bodies)}
    poses = {}
    for body in stage.bodies:
        own = view.transforms.placement(body.path)
        parent = view.transforms.placement(above.get(body.path, ""))
        into_parent = parent.rotation.GetInverse()
        poses[body.path] = BodyPose(
            position=numbers(into_parent.Transform(own.position - parent.position)),
            rotation=quaternion(into_parent * own.rotation),
            scale=numbers(own.scale),
        )
    return poses


def read_resetting_bodies(view: StageView, stage: Stage) -> list[str]:
    """Find the bodies that reset the transform stack, on themselves or below their parent."""
    return [
        child.path
        for parent, child in nested_pairs(stage.bodies)
        if _resets_below(view.prim(child.path), view.prim(parent.path))
    ]


def _resets_below(prim: Usd.Prim, parent: Usd.Prim) -> bool:
    while prim != parent:
        if prim.IsA(UsdGeom.Xformable) and UsdGeom.Xformable(prim).GetResetXformStack():
            return True
        prim = prim.GetParent()
    return False

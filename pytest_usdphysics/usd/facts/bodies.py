"""Rigid bodies and articulation roots."""

from __future__ import annotations

from pxr import Usd, UsdGeom

from ...model.facts import ROOT_API, Body, Root, Stage
from ...model.mechanism import nested_pairs
from .reading import Reading
from .values import defining_spec


def read_body(reading: Reading, path: str) -> Body:
    values = reading.values(path)
    return Body(
        path=path,
        enabled=values.get("physics:rigidBodyEnabled", "bool", True),
        kinematic=values.get("physics:kinematicEnabled", "bool", False),
        source=values.source,
    )


def read_root(reading: Reading, path: str) -> Root:
    spec = defining_spec(reading.prim(path).GetPrimStack(), ROOT_API)
    return Root(path=path, source=reading.layers.source(spec))


def read_resetting_bodies(reading: Reading, stage: Stage) -> list[str]:
    """Find the bodies that reset the transform stack, on themselves or below their parent."""
    return [
        child.path
        for parent, child in nested_pairs(stage.bodies)
        if _resets_below(reading.prim(child.path), reading.prim(parent.path))
    ]


def _resets_below(prim: Usd.Prim, parent: Usd.Prim) -> bool:
    while prim != parent:
        if prim.IsA(UsdGeom.Xformable) and UsdGeom.Xformable(prim).GetResetXformStack():
            return True
        prim = prim.GetParent()
    return False

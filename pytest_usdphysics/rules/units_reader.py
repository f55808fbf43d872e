"""What a stage says at its top, and the units of the files whose bodies it brings in."""

import math
from collections.abc import Iterator
from typing import Any

from pxr import Gf, Sdf

from ..model.mechanism import Units
from ..model.parts import BODY_API
from ..model.paths import ancestors
from ..model.stage import Stage
from ..usd.transforms import axes_of
from ..usd.values import defining_spec
from ..usd.view import StageView
from ..usd.walking import node_of
from .units import Header, PlacedFile

_AXES = {"X": Gf.Vec3d.XAxis(), "Y": Gf.Vec3d.YAxis(), "Z": Gf.Vec3d.ZAxis()}
_LEAST_TILT = math.cos(math.radians(10))


def read_header(view: StageView, stage: Stage) -> Header:
    return Header(
        file=view.layers.name(view.stage.GetRootLayer()),
        has_meters_per_unit=view.stage.HasAuthoredMetadata("metersPerUnit"),
        default_prim=view.stage.GetRootLayer().defaultPrim,
        placed_files=list(_placed_files(view, stage)),
    )


def _placed_files(view: StageView, stage: Stage) -> Iterator[PlacedFile]:
    units = stage.mechanism.units
    foreign = {
        layer: authored
        for layer in view.stage.GetUsedLayers()
        if layer != view.stage.GetRootLayer() and any(authored := _authored_units(layer))
        if any(theirs and theirs != ours for theirs, ours in zip(authored, units, strict=True))
    }
    seen = set()
    for body in stage.mechanism.bodies.values() if foreign else ():
        prim = view.prim(body.path)
        node = node_of(prim, defining_spec(prim.GetPrimStack(), BODY_API))
        while node and node.parent and not any(_authored_units(_root_layer(node))):
            node = node.parent  # a payload that says nothing has the units of the file that has it
        layer = _root_layer(node) if node else None
        if layer not in foreign:
            continue
        path = [body.path, *ancestors(body.path)][_depth_below_reference(node)]
        if (path, layer) in seen:
            continue
        seen.add((path, layer))
        placed = view.transforms.placement(path)
        up, their_up = (_AXES.get(each.up_axis, Gf.Vec3d(0)) for each in (units, foreign[layer]))
        yield PlacedFile(
            path=path,
            file=view.layers.name(layer),
            units=foreign[layer],
            scales=[_size(view.transforms.placement(each).matrix) for each in (path, body.path)],
            is_tilted=Gf.Dot(placed.rotation.Transform(up), up) < _LEAST_TILT,
            is_upside_down=Gf.Dot(placed.rotation.Transform(their_up), up) < -_LEAST_TILT,
            source=view.layers.source(view.prim(path).GetPrimStack()[0]),
        )


def _root_layer(node: Any) -> Sdf.Layer:
    return node.layerStack.identifier.rootLayer


def _authored_units(layer: Sdf.Layer) -> Units:
    """A layer that doesn't say was most likely written for the stage that uses it."""
    top = layer.pseudoRoot

    def number(name: str) -> float:
        value = top.GetInfo(name) if top.HasInfo(name) else 0
        return float(value) if isinstance(value, int | float) else 0.0

    up_axis = str(top.GetInfo("upAxis")) if top.HasInfo("upAxis") else ""
    return Units(number("metersPerUnit"), number("kilogramsPerUnit"), up_axis)


def _depth_below_reference(node: Any) -> int:
    """Count the levels from a prim up to the one whose reference brings this node's file in."""
    while node.parent and node.parent.layerStack.identifier == node.layerStack.identifier:
        node = node.parent
    depth: int = node.GetDepthBelowIntroduction()
    return depth


def _size(matrix: Gf.Matrix4d) -> float:
    lengths: list[float] = [axis.GetLength() for axis in axes_of(matrix)]
    return sum(lengths) / 3

"""The facts about one joint."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator
from typing import Any

from pxr import Sdf, Usd

from ..model import Extra, Joint, Kind, Source
from .ends import Ends
from .geometry import Poses
from .layers import Layers
from .prims import Found

_ENDS = ("physics:body0", "physics:body1")
_TRANSLATIONS = ("transX", "transY", "transZ", "distance", "linear")


class Authored:
    """A prim's authored values. Asking USD for one that isn't there is the slow case."""

    def __init__(self, prim: Usd.Prim) -> None:
        self._prim = prim
        self.names = prim.GetAuthoredPropertyNames()

    def get(self, name: str, fallback: Any) -> Any:
        """Like USD's parser, take the fallback for a value of the wrong type."""
        attribute = self._prim.GetAttribute(name) if name in self.names else None
        value = attribute.Get() if attribute else None
        if isinstance(value, str) != isinstance(fallback, str):
            return fallback
        return type(fallback)(value) if isinstance(value, str | int | float) else fallback


def read_joint(
    found: Found, kind: Kind, ends: Ends, poses: Poses, extras: Collection[Extra]
) -> Joint:
    prim, values = found.prim, Authored(found.prim)
    state = found.state
    if state == "enabled" and not values.get("physics:jointEnabled", True):
        state = "disabled"
    end0, end1 = ends.read(prim, _ENDS[0]), ends.read(prim, _ENDS[1])
    joint = Joint(
        found.path,
        found.type_name,
        kind,
        state,
        end0,
        end1,
        excluded=values.get("physics:excludeFromArticulation", False),
        breaks={
            name: values.get(f"physics:{name}", math.inf)
            for name in ("breakForce", "breakTorque")
            if f"physics:{name}" in values.names
        },
    )
    if kind in ("generic", "distance") or "limits" in extras:
        axis = {"Y": 1, "Z": 2}.get(values.get("physics:axis", "X"), 0)
        joint = joint._replace(axis=axis, limits=_limits(prim, kind, "XYZ"[axis], values))
    if kind == "generic":
        limited = {
            name.split(":")[1]
            for name in values.names
            if name.startswith("limit:") and name.endswith(("physics:low", "physics:high"))
            if math.isfinite(values.get(name, math.inf))
        }
        driven = any(
            values.get(f"drive:{name}:physics:{gain}", 0.0) > 0
            for name in _applied(prim, "PhysicsDriveAPI")
            for gain in ("stiffness", "damping")
            if name in _TRANSLATIONS
        )
        joint = joint._replace(unapplied=sorted(limited - set(joint.limits)), driven=driven)
    if "frames" in extras and kind != "unknown" and end0.body and end1.body:
        offset = poses.offset(prim, [end0.target, end1.target], [end0.body, end1.body])
        joint = joint._replace(offset=offset)
    return joint


def joints_below_inactive(prim: Usd.Prim, ends: Ends, layers: Layers) -> Iterator[Joint]:
    """Yield the joints that an inactive prim hides. They are not composed, so read the specs."""
    for top in prim.GetPrimStack():
        # A reference renames the start of a path; what the two paths end in is the same.
        in_layer, on_stage = top.path.StripAllVariantSelections(), prim.GetPath()
        while in_layer.name == on_stage.name and in_layer.name:
            in_layer, on_stage = in_layer.GetParentPath(), on_stage.GetParentPath()
        specs = list(top.nameChildren)
        for spec in specs:
            specs += spec.nameChildren
            if spec.typeName.endswith("Joint"):
                end0, end1 = (
                    ends.resolve([str(path.ReplacePrefix(in_layer, on_stage)) for path in paths])
                    for paths in (_authored_targets(spec, name) for name in _ENDS)
                )
                path = spec.path.StripAllVariantSelections().ReplacePrefix(in_layer, on_stage)
                source = Source(layers.name(spec.layer), str(spec.path))
                yield Joint(
                    str(path), spec.typeName, "unknown", "inactive", end0, end1, source=source
                )


def _authored_targets(spec: Sdf.PrimSpec, name: str) -> list[Sdf.Path]:
    relationship = spec.relationships.get(name)
    return list(relationship.targetPathList.GetAddedOrExplicitItems()) if relationship else []


def _limits(prim: Usd.Prim, kind: Kind, axis: str, values: Authored) -> dict[str, list[float]]:
    def read(low: str, high: str, *fallbacks: float) -> list[float]:
        return list(map(values.get, (low, high), fallbacks))

    if kind in ("revolute", "prismatic"):
        name = ("rot" if kind == "revolute" else "trans") + axis
        return {name: read("physics:lowerLimit", "physics:upperLimit", -math.inf, math.inf)}
    if kind == "spherical":
        return {"cone": read("physics:coneAngle0Limit", "physics:coneAngle1Limit", -1.0, -1.0)}
    if kind == "distance":
        return {"distance": read("physics:minDistance", "physics:maxDistance", -1.0, -1.0)}
    return {
        name: read(f"limit:{name}:physics:low", f"limit:{name}:physics:high", -math.inf, math.inf)
        for name in _applied(prim, "PhysicsLimitAPI")
        if kind == "generic"
    }


def _applied(prim: Usd.Prim, api: str) -> list[str]:
    parts = (schema.partition(":") for schema in prim.GetAppliedSchemas())
    return [instance for name, _, instance in parts if name == api]

"""The facts about joints that every rule may use."""

from __future__ import annotations

import math
from collections.abc import Iterator

from pxr import Sdf, Usd

from ...model.facts import Joint, Kind, Stage
from .ends import Ends
from .motions import lets_drift
from .prims import PhysicsPrim
from .view import StageView


def read_joint(view: StageView, entry: PhysicsPrim, kind: Kind, ends: Ends) -> Joint:
    values = view.values(entry.path)
    state = entry.state
    if state == "enabled" and not values.get("physics:jointEnabled", "bool", True):
        state = "disabled"
    return Joint(
        path=entry.path,
        type_name=entry.type_name,
        kind=kind,
        state=state,
        end0=ends.read(values, "physics:body0"),
        end1=ends.read(values, "physics:body1"),
        excluded=values.get("physics:excludeFromArticulation", "bool", False),
        breaks={
            name: values.get(f"physics:{name}", "float", math.inf)
            for name in ("breakForce", "breakTorque")
            if f"physics:{name}" in values.names
        },
        lets_drift=lets_drift(values, kind),
        source=values.source,
    )


def read_hidden_joints(view: StageView, stage: Stage) -> list[Joint]:
    """Find the joints below inactive prims. USD doesn't compose them, so read their specs."""
    if not (stage.bodies and view.layers.hints.may_have_inactive_prims):
        return []
    ends = Ends(view, stage.bodies)
    return [
        joint
        for prim in view.stage.TraverseAll()
        if not prim.IsActive()
        for top in prim.GetPrimStack()
        for joint in _joints_below(view, prim, top, ends)
    ]


def _joints_below(
    view: StageView, prim: Usd.Prim, top: Sdf.PrimSpec, ends: Ends
) -> Iterator[Joint]:
    # A reference renames the start of a path. Drop the common ending to find the two starts.
    in_layer, on_stage = top.path.StripAllVariantSelections(), prim.GetPath()
    while in_layer.name == on_stage.name and in_layer.name:
        in_layer, on_stage = in_layer.GetParentPath(), on_stage.GetParentPath()

    def stage_path(path: Sdf.Path) -> str:
        return str(path.StripAllVariantSelections().ReplacePrefix(in_layer, on_stage))

    def targets(spec: Sdf.PrimSpec, name: str) -> list[str]:
        relationship = spec.relationships.get(name)
        paths = relationship.targetPathList.GetAddedOrExplicitItems() if relationship else []
        return list(map(stage_path, paths))

    specs = list(top.nameChildren)
    for spec in specs:
        specs += spec.nameChildren
        if spec.typeName.endswith("Joint"):
            yield Joint(
                path=stage_path(spec.path),
                type_name=spec.typeName,
                kind="unknown",
                state="inactive",
                end0=ends.resolve(targets(spec, "physics:body0")),
                end1=ends.resolve(targets(spec, "physics:body1")),
                source=view.layers.source(spec),
            )

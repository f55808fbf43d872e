"""The parts of a mechanism that only one engine heeds."""

from __future__ import annotations

from ...model.facts import Stage
from ...model.optional_facts import VendorFlags
from ..walking import walk
from .values import Values
from .view import StageView

_EQUALITIES = frozenset({"MjcEqualityConnectAPI", "MjcEqualityWeldAPI"})


def read_vendor_flags(view: StageView, stage: Stage) -> VendorFlags:
    return VendorFlags(
        switched_off_roots=[
            root.path
            for root in stage.roots
            if "PhysxArticulationAPI" in (values := view.values(root.path)).schemas
            and not values.number("physxArticulation:articulationEnabled", 1)
        ],
        equalities=[
            joint.path
            for joint in stage.joints
            if joint.on_stage and _EQUALITIES.intersection(view.values(joint.path).schemas)
        ],
    )


def read_mujoco_actuated(view: StageView, stage: Stage) -> list[str]:
    """Only a stage whose joints came from MuJoCo is searched, since that visits every prim."""
    joints = (view.values(joint.path) for joint in stage.joints if joint.on_stage)
    if not any(schema.startswith("Mjc") for joint in joints for schema in joint.schemas):
        return []
    return sorted({path for each in mujoco_actuators(view) for path in each.targets("mjc:target")})


def mujoco_actuators(view: StageView) -> list[Values]:
    prims = walk(view.stage.GetPseudoRoot())
    paths = (str(prim.GetPath()) for prim in prims if prim.GetTypeName() == "MjcActuator")
    return list(map(view.values, paths))

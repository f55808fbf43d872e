"""The parts of a mechanism that only one engine heeds."""

from __future__ import annotations

from ...model.facts import Stage
from ...model.optional_facts import VendorFlags
from ..walking import walk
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
    prims = walk(view.stage.GetPseudoRoot())
    actuators = (str(prim.GetPath()) for prim in prims if prim.GetTypeName() == "MjcActuator")
    return sorted({path for each in actuators for path in view.values(each).targets("mjc:target")})

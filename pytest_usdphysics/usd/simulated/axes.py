"""Reading the ways in which a joint can move, and what drives and resists each."""

from __future__ import annotations

import math
from collections.abc import Iterable

from pxr import Usd, UsdGeom, UsdPhysics

from ...model.attributes import ARMATURE, EFFORT, GAIN, TRAVEL, Quantity, Unit
from ...model.mimic_schemas import mimic_schemas
from ...model.rig import Axis, Drive, Leader
from ...model.vendors import attributes_for
from ..values import targets_of

_COUPLINGS = {
    "PhysxPhysicsGearJoint": ("physics:hinge0", "physics:hinge1"),
    "PhysxPhysicsRackAndPinionJoint": ("physics:hinge", "physics:prismatic"),
}


def number(prim: Usd.Prim, attribute: str, default: float = 0.0) -> float:
    value = prim.GetAttribute(attribute).Get()
    return float(value) if isinstance(value, int | float) and not math.isnan(value) else default


def applied_schemas(prim: Usd.Prim) -> list[str]:
    """Unlike GetAppliedSchemas, this includes those that aren't installed."""
    return list(prim.GetPrimTypeInfo().GetAppliedAPISchemas())


def coupled_joints(prims: Iterable[Usd.Prim]) -> set[str]:
    """Return the joints that a gear or a rack ties to others."""
    return {
        joint
        for prim in prims
        for relationship in _COUPLINGS.get(prim.GetTypeName(), ())
        for joint in targets_of(prim, relationship)
    }


class AxisReader:
    def __init__(self, stage: Usd.Stage, coupled: set[str]) -> None:
        self._metres = UsdGeom.GetStageMetersPerUnit(stage)
        self._kilograms = UsdPhysics.GetStageKilogramsPerUnit(stage)
        self._coupled = coupled

    def read(self, joint: Usd.Prim) -> list[Axis]:
        is_hinge = joint.IsA(UsdPhysics.RevoluteJoint)
        if is_hinge or joint.IsA(UsdPhysics.PrismaticJoint):
            direction = {"Y": 1, "Z": 2}.get(joint.GetAttribute("physics:axis").Get(), 0)
            name, limits = "angular" if is_hinge else "linear", "physics:{}Limit"
            axis = self._axis(
                joint, name, direction, limits.format("lower"), limits.format("upper")
            )
            return [axis._replace(leader=_leader(joint))]
        if joint.IsA(UsdPhysics.FixedJoint) or joint.IsA(UsdPhysics.DistanceJoint):
            return []
        axes = []
        for kind in ["rot"] if joint.IsA(UsdPhysics.SphericalJoint) else ["rot", "trans"]:
            for direction, letter in enumerate("XYZ"):
                limit = f"limit:{kind}{letter}:physics"
                axis = self._axis(joint, kind + letter, direction, f"{limit}:low", f"{limit}:high")
                if axis.low < axis.high:  # anything else locks it
                    axes.append(axis)
        return axes

    def _axis(self, joint: Usd.Prim, name: str, direction: int, low: str, high: str) -> Axis:
        axis, schemas = Axis(str(joint.GetPath()), name, direction), applied_schemas(joint)

        def in_si(unit: Unit) -> float:
            return unit.in_si(self._metres, self._kilograms, turns=axis.turns)

        def values(quantity: Quantity, default: float = 0.0) -> list[float]:
            """Return a quantity as each vendor gives it."""
            rows = attributes_for(quantity)
            return [number(joint, row.named(name), default) * in_si(row.unit) for row in rows]

        drive = None
        if joint.HasAPI(UsdPhysics.DriveAPI, name):
            prefix = f"drive:{name}:physics"
            is_acceleration = joint.GetAttribute(f"{prefix}:type").Get() == "acceleration"
            gain = in_si(GAIN) / (in_si(ARMATURE) if is_acceleration else 1)
            drive = Drive(
                stiffness=number(joint, f"{prefix}:stiffness") * gain,
                damping=number(joint, f"{prefix}:damping") * gain,
                max_force=number(joint, f"{prefix}:maxForce", math.inf) * in_si(EFFORT),
                is_acceleration=is_acceleration,
            )
        state = number(joint, f"state:{name}:physics:position") * in_si(TRAVEL)
        sticking = number(joint, f"physxJointAxis:{name}:staticFrictionEffort") * in_si(EFFORT)
        has_tendon = any(schema.startswith("PhysxTendonAxis") for schema in schemas)
        return axis._replace(
            low=number(joint, low, -math.inf) * in_si(TRAVEL),
            high=number(joint, high, math.inf) * in_si(TRAVEL),
            drive=drive,
            state=state if f"PhysicsJointStateAPI:{name}" in schemas else None,
            is_coupled=has_tendon or axis.joint in self._coupled,
            armature=max(values("armature")),
            friction=max(sticking, *values("friction")),
            drag=max(values("damping")),
            spring=max(values("stiffness")),
            speed_limit=min(values("velocity limit", math.inf)),
        )


def _leader(joint: Usd.Prim) -> Leader | None:
    for names in mimic_schemas(applied_schemas(joint)):
        is_on = not names.switch or number(joint, names.switch, 1)
        if is_on and (leaders := targets_of(joint, names.leader)):
            return Leader(leaders[0], names.sign * number(joint, names.gearing, 1.0))
    return None

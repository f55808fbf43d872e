"""Newton's schemas for rigid bodies. PhysX falls back on several of their values."""

from __future__ import annotations

from math import inf

from ..engines import BOTH, NEWTON, PHYSX
from .rows import (
    ARMATURE,
    BOUND,
    EFFORT,
    FINITE,
    GAIN,
    INERTIA,
    LENGTH,
    MASS,
    NOT_NEGATIVE,
    PLAIN,
    POSITIVE,
    TRAVEL,
    Attribute,
    Range,
    Schema,
    choice,
    flag,
    number,
    targets,
)

_COUNT = Range("0 or more, or -1 for the engine's choice", -1)
_NEWTON = [NEWTON]

# fmt: off
SCHEMAS = [
    Schema("NewtonSceneAPI", ["scene"], _NEWTON, [], "newton:", [
        Attribute("timeStepsPerSecond", "int", 1000, POSITIVE, PLAIN, "steps per second"),
        Attribute("maxSolverIterations", "int", -1, _COUNT),
        flag("gravityEnabled", True, read_by=BOTH),
    ]),
    Schema("NewtonArticulationRootAPI", ["root"], BOTH, [], "newton:", [
        flag("selfCollisionEnabled", True, quantity="self collision"),
    ]),
    Schema("NewtonMassAPI", ["body"], _NEWTON, _NEWTON, "newton:", [
        Attribute("inertia", "double[]", (), FINITE, INERTIA),  # xx, yy, zz, xy, xz, yz
    ]),
    Schema("NewtonMassAPI", ["collider"], _NEWTON, [], "newton:", [
        choice("massModel", "solid", "shell"),
        number("shellThickness", -inf, NOT_NEGATIVE, LENGTH),
    ]),
    Schema("NewtonCollisionAPI", ["collider"], BOTH, [], "newton:", [
        number("contactMargin", 0, FINITE, LENGTH),
        number("contactGap", -inf, NOT_NEGATIVE, LENGTH),
    ]),
    Schema("NewtonMeshCollisionAPI", ["collider"], BOTH, [], "newton:", [
        Attribute("maxHullVertices", "int", -1, _COUNT),
    ]),
    Schema("NewtonMaterialAPI", ["material"], _NEWTON, [], "newton:", [
        number("torsionalFriction", 0.005, NOT_NEGATIVE, LENGTH),
        number("rollingFriction", 0.0001, NOT_NEGATIVE, LENGTH),
        number("contactStiffness", -inf, NOT_NEGATIVE, MASS),
        number("contactDamping", -inf, NOT_NEGATIVE, MASS),
    ]),
    Schema("NewtonJointAPI", ["joint"], BOTH, [], "newton:", [
        number("armature", 0, NOT_NEGATIVE, ARMATURE, "armature"),
        number("damping", 0, NOT_NEGATIVE, GAIN, "damping"),
        number("friction", 0, NOT_NEGATIVE, EFFORT, "friction"),
        number("velocityLimit", inf, POSITIVE, TRAVEL, "velocity limit", read_by=[PHYSX]),
        number("limitStiffness", -inf, BOUND, GAIN, read_by=_NEWTON),
        number("limitDamping", -inf, BOUND, GAIN, read_by=_NEWTON),
    ]),
    # follower = mimicCoef0 + mimicCoef1 * leader
    Schema("NewtonMimicAPI", ["joint"], BOTH, BOTH, "newton:", [
        flag("mimicEnabled", True),
        targets("mimicJoint", quantity="mimic leader"),
        number("mimicCoef0", 0, FINITE, TRAVEL, "mimic offset"),
        number("mimicCoef1", 1, FINITE, PLAIN, "mimic gearing"),
    ]),
    Schema("NewtonActuator", ["actuator"], _NEWTON, _NEWTON, "newton:", [targets("targets")]),
]
# fmt: on

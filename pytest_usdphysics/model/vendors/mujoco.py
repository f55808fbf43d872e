"""MuJoCo's schemas, as far as Newton reads them. Gains are per radian, and numbers are doubles."""

from __future__ import annotations

from ..engines import NEWTON
from .rows import (
    ARMATURE,
    EFFORT,
    FINITE,
    GAIN_PER_RADIAN,
    LENGTH,
    NOT_NEGATIVE,
    NUMBER,
    PLAIN,
    POSITIVE,
    Attribute,
    Schema,
    choice,
    flag,
    targets,
)

_NEWTON = [NEWTON]
_LIMITED = ("auto", "true", "false")

# fmt: off
SCHEMAS = [
    Schema("MjcSceneAPI", ["scene"], _NEWTON, [], "mjc:", [
        Attribute("option:timestep", "double", 0.002, POSITIVE, PLAIN, "time step"),
        choice("compiler:angle", "degree", "radian"),
        flag("flag:gravity", True),
    ]),
    Schema("MjcCollisionAPI", ["collider"], _NEWTON, [], "mjc:", [
        Attribute("margin", "double", 0.0, FINITE, LENGTH),
        Attribute("solmix", "double", 1.0, NOT_NEGATIVE),
    ]),
    Schema("MjcMaterialAPI", ["material"], _NEWTON, [], "mjc:", [
        Attribute("torsionalfriction", "double", 0.005, NOT_NEGATIVE, LENGTH),
        Attribute("rollingfriction", "double", 0.0001, NOT_NEGATIVE, LENGTH),
    ]),
    Schema("MjcJointAPI", ["joint"], _NEWTON, [], "mjc:", [
        Attribute("armature", "double", 0.0, NOT_NEGATIVE, ARMATURE, "armature"),
        Attribute("damping", "double", 0.0, NOT_NEGATIVE, GAIN_PER_RADIAN, "damping"),
        Attribute("stiffness", "double", 0.0, FINITE, GAIN_PER_RADIAN, "stiffness"),
        Attribute("frictionloss", "double", 0.0, NOT_NEGATIVE, EFFORT, "friction"),
        # A range from 0 to 0 means none.
        Attribute("actuatorfrcrange:min", "double", 0.0, NUMBER, EFFORT),
        Attribute("actuatorfrcrange:max", "double", 0.0, NUMBER, EFFORT, "effort"),
        choice("actuatorfrclimited", *_LIMITED),
    ]),
    Schema("MjcActuator", ["actuator"], _NEWTON, _NEWTON, "mjc:", [
        targets("target"),
        Attribute("forceRange:min", "double", 0.0, NUMBER, EFFORT),
        Attribute("forceRange:max", "double", 0.0, NUMBER, EFFORT),
        choice("forceLimited", *_LIMITED),
        choice("ctrlLimited", *_LIMITED),
    ]),
    Schema("MjcTendon", ["actuator"], _NEWTON, _NEWTON, "mjc:", [targets("path")]),
]
# fmt: on

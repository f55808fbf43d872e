"""UsdPhysics, the standard that every engine reads."""

from __future__ import annotations

from math import inf

from ..engines import BOTH, NEWTON, PHYSX
from .rows import (
    ANGLE,
    BOUND,
    DENSITY,
    DIRECTION,
    EFFORT,
    FINITE,
    FORCE,
    FRACTION,
    GAIN,
    INERTIA,
    LENGTH,
    MASS,
    NOT_NEGATIVE,
    NUMBER,
    PLAIN,
    TORQUE,
    TRAVEL,
    Attribute,
    Schema,
    choice,
    flag,
    number,
    targets,
)

_ZERO = (0.0, 0.0, 0.0)
_AXIS = choice("axis", "X", "Y", "Z")
_LIMITS = [
    number("lowerLimit", -inf, NUMBER, TRAVEL, "lower limit"),
    number("upperLimit", inf, NUMBER, TRAVEL, "upper limit"),
]
_OWNER = targets("simulationOwner", target_type="PhysicsScene", read_by=[PHYSX])
_DENSITY = number("density", 0, NOT_NEGATIVE, DENSITY)

# fmt: off
SCHEMAS = [
    Schema("PhysicsScene", ["scene"], BOTH, BOTH, "physics:", [
        # Newton reads the direction too, but makes any length 1.
        Attribute("gravityDirection", "vector3f", _ZERO, DIRECTION, misread_by=[PHYSX],
                  read_by=[PHYSX]),
        number("gravityMagnitude", -inf, NOT_NEGATIVE, LENGTH, misread_by=[PHYSX]),
    ]),
    Schema("PhysicsRigidBodyAPI", ["body"], BOTH, BOTH, "physics:", [
        flag("rigidBodyEnabled", True),
        flag("kinematicEnabled", False),
        flag("startsAsleep", False, read_by=[PHYSX]),
        Attribute("velocity", "vector3f", _ZERO, FINITE, LENGTH),
        Attribute("angularVelocity", "vector3f", _ZERO, FINITE, ANGLE),
        _OWNER,
    ]),
    Schema("PhysicsMassAPI", ["body", "collider"], BOTH, BOTH, "physics:", [
        number("mass", 0, NOT_NEGATIVE, MASS),
        _DENSITY,
        Attribute("centerOfMass", "point3f", (-inf, -inf, -inf), FINITE, LENGTH),
        Attribute("diagonalInertia", "float3", _ZERO, NOT_NEGATIVE, INERTIA),
        Attribute("principalAxes", "quatf", (0.0, *_ZERO), FINITE),
    ]),
    Schema("PhysicsCollisionAPI", ["collider"], BOTH, BOTH, "physics:", [
        flag("collisionEnabled", True),
        _OWNER,
    ]),
    Schema("PhysicsMeshCollisionAPI", ["collider"], BOTH, BOTH, "physics:", [
        choice(
            "approximation", "none", "convexHull", "convexDecomposition", "boundingSphere",
            "boundingCube", "meshSimplification",
            "sdf", "sphereFill",  # PhysX's own, which the schema leaves out
        ),
    ]),
    Schema("PhysicsMaterialAPI", ["material"], BOTH, BOTH, "physics:", [
        number("staticFriction", 0, NOT_NEGATIVE),
        number("dynamicFriction", 0, NOT_NEGATIVE, PLAIN, "contact friction"),
        number("restitution", 0, FRACTION),
        _DENSITY,
    ]),
    Schema("PhysicsCollisionGroup", ["group"], BOTH, BOTH, "physics:", [
        targets("filteredGroups"),
        flag("invertFilteredGroups", False),
        Attribute("mergeGroup", "string", ""),
    ]),
    Schema("PhysicsFilteredPairsAPI", ["body", "collider", "root"], BOTH, [PHYSX], "physics:", [
        targets("filteredPairs"),
    ]),
    Schema("PhysicsJoint", ["joint"], BOTH, BOTH, "physics:", [
        targets("body0"),
        targets("body1"),
        Attribute("localPos0", "point3f", _ZERO, FINITE, LENGTH),
        Attribute("localPos1", "point3f", _ZERO, FINITE, LENGTH),
        Attribute("localRot0", "quatf", (1.0, *_ZERO), FINITE),
        Attribute("localRot1", "quatf", (1.0, *_ZERO), FINITE),
        flag("jointEnabled", True),
        flag("collisionEnabled", False),
        flag("excludeFromArticulation", False),
        number("breakForce", inf, BOUND, FORCE, read_by=[PHYSX]),
        number("breakTorque", inf, BOUND, TORQUE, read_by=[PHYSX]),
    ]),
    Schema("PhysicsRevoluteJoint", ["joint"], BOTH, BOTH, "physics:", [_AXIS, *_LIMITS]),
    Schema("PhysicsPrismaticJoint", ["joint"], BOTH, BOTH, "physics:", [_AXIS, *_LIMITS]),
    Schema("PhysicsSphericalJoint", ["joint"], [PHYSX], BOTH, "physics:", [
        _AXIS,
        number("coneAngle0Limit", -1, NUMBER, ANGLE),
        number("coneAngle1Limit", -1, NUMBER, ANGLE),
    ]),
    Schema("PhysicsDistanceJoint", ["joint"], BOTH, BOTH, "physics:", [
        number("minDistance", -1, NUMBER, LENGTH),
        number("maxDistance", -1, NUMBER, LENGTH),
    ]),
    Schema("PhysicsLimitAPI", ["joint"], BOTH, BOTH, "limit:*:physics:", [
        number("low", -inf, NUMBER, TRAVEL, "lower limit"),
        number("high", inf, NUMBER, TRAVEL, "upper limit"),
    ]),
    Schema("PhysicsDriveAPI", ["joint"], BOTH, BOTH, "drive:*:physics:", [
        choice("type", "force", "acceleration", read_by=[PHYSX]),
        number("maxForce", inf, BOUND, EFFORT, "effort"),
        number("stiffness", 0, NOT_NEGATIVE, GAIN, "drive stiffness"),
        number("damping", 0, NOT_NEGATIVE, GAIN, "drive damping"),
        number("targetPosition", 0, FINITE, TRAVEL, "target position"),
        number("targetVelocity", 0, FINITE, TRAVEL, "target velocity"),
    ]),
]
# Materials are bound as UsdShade binds them.
SHADE_SCHEMAS = [
    Schema("MaterialBindingAPI", ["binder"], BOTH, [NEWTON], "material:binding:", [
        targets("physics", target_type="Material"),
    ]),
]
# fmt: on

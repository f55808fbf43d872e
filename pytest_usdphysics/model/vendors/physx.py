"""PhysX's schemas for rigid bodies. Newton reads a few of their values too."""

from __future__ import annotations

from math import inf

from ..engines import BOTH, NEWTON, PHYSX
from .rows import (
    ANGLE,
    ARMATURE,
    BOUND,
    EFFORT,
    FINITE,
    FORCE,
    FRACTION,
    GAIN,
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

_ITERATIONS = Range("between 0 and 255", 0, 255)
_SOME_ITERATIONS = Range("between 1 and 255", 1, 255)
_COMBINE = ("average", "min", "multiply", "max")
_PHYSX = [PHYSX]

# fmt: off
SCHEMAS = [
    Schema("PhysxSceneAPI", ["scene"], _PHYSX, _PHYSX, "physxScene:", [
        Attribute("timeStepsPerSecond", "uint", 60, POSITIVE, PLAIN, "steps per second"),
        choice("solverType", "TGS", "PGS"),
        choice("broadphaseType", "GPU", "MBP", "SAP"),
        choice("collisionSystem", "PCM", "SAT"),
        flag("enableCCD", False),
        flag("enableStabilization", False),
        flag("enableEnhancedDeterminism", False),
        flag("invertCollisionGroupFilter", False),
        number("bounceThreshold", 0, BOUND, LENGTH),
        number("frictionOffsetThreshold", 0.04, BOUND, LENGTH),
        number("frictionCorrelationDistance", 0.025, BOUND, LENGTH),
        Attribute("minPositionIterationCount", "uint", 1, _SOME_ITERATIONS),
        Attribute("maxPositionIterationCount", "uint", 255, _SOME_ITERATIONS),
        Attribute("minVelocityIterationCount", "uint", 0, _ITERATIONS),
        Attribute("maxVelocityIterationCount", "uint", 255, _ITERATIONS),
    ]),
    Schema("PhysxRigidBodyAPI", ["body"], _PHYSX, _PHYSX, "physxRigidBody:", [
        flag("disableGravity", False),
        flag("enableCCD", False),
        flag("enableSpeculativeCCD", False),
        flag("enableGyroscopicForces", True),
        flag("retainAccelerations", False),
        flag("solveContact", True),
        number("linearDamping", 0, NOT_NEGATIVE),
        number("angularDamping", 0.05, NOT_NEGATIVE),
        number("maxLinearVelocity", inf, BOUND, LENGTH),
        number("maxAngularVelocity", 5729.58, BOUND, ANGLE),
        number("maxDepenetrationVelocity", 3, BOUND, LENGTH),
        number("maxContactImpulse", inf, BOUND, FORCE),
        number("sleepThreshold", 5e-5, BOUND),
        number("stabilizationThreshold", 1e-5, BOUND),
        Attribute("lockedPosAxis", "int", 0),
        Attribute("lockedRotAxis", "int", 0),
        Attribute("solverPositionIterationCount", "int", 16, _SOME_ITERATIONS),
        Attribute("solverVelocityIterationCount", "int", 1, _ITERATIONS),
    ]),
    Schema("PhysxArticulationAPI", ["root"], _PHYSX, _PHYSX, "physxArticulation:", [
        flag("articulationEnabled", True),
        flag("enabledSelfCollisions", True, quantity="self collision", read_by=BOTH),
        number("sleepThreshold", 5e-5, BOUND),
        number("stabilizationThreshold", 1e-5, BOUND),
        Attribute("solverPositionIterationCount", "int", 32, _SOME_ITERATIONS),
        Attribute("solverVelocityIterationCount", "int", 1, _ITERATIONS),
    ]),
    Schema("PhysxCollisionAPI", ["collider"], _PHYSX, _PHYSX, "physxCollision:", [
        number("contactOffset", -inf, NOT_NEGATIVE, LENGTH, read_by=BOTH),
        number("restOffset", -inf, FINITE, LENGTH, read_by=BOTH),
        number("torsionalPatchRadius", 0, NOT_NEGATIVE, LENGTH),
        number("minTorsionalPatchRadius", 0, NOT_NEGATIVE, LENGTH),
    ]),
    Schema("PhysxConvexHullCollisionAPI", ["collider"], _PHYSX, _PHYSX,
           "physxConvexHullCollision:", [
        Attribute("hullVertexLimit", "int", 64, POSITIVE, read_by=BOTH),
        number("minThickness", 0.001, NOT_NEGATIVE, LENGTH),
    ]),
    Schema("PhysxConvexDecompositionCollisionAPI", ["collider"], _PHYSX, _PHYSX,
           "physxConvexDecompositionCollision:", [
        Attribute("hullVertexLimit", "int", 64, POSITIVE, read_by=BOTH),
        Attribute("maxConvexHulls", "int", 32, POSITIVE, read_by=BOTH),
        Attribute("voxelResolution", "int", 500_000, POSITIVE),
        number("errorPercentage", 10, NOT_NEGATIVE),
        number("minThickness", 0.001, NOT_NEGATIVE, LENGTH),
        flag("shrinkWrap", False),
    ]),
    Schema("PhysxSDFMeshCollisionAPI", ["collider"], _PHYSX, _PHYSX, "physxSDFMeshCollision:", [
        Attribute("sdfResolution", "int", 256, BOUND),
        Attribute("sdfSubgridResolution", "int", 6, BOUND),
    ]),
    Schema("PhysxMaterialAPI", ["material"], _PHYSX, _PHYSX, "physxMaterial:", [
        choice("frictionCombineMode", *_COMBINE),
        choice("restitutionCombineMode", *_COMBINE),
        choice("dampingCombineMode", *_COMBINE),
        number("compliantContactStiffness", 0, NOT_NEGATIVE, MASS, read_by=BOTH),
        number("compliantContactDamping", 0, NOT_NEGATIVE, MASS, read_by=BOTH),
    ]),
    Schema("PhysxJointAxisAPI", ["joint"], _PHYSX, _PHYSX, "physxJointAxis:*:", [
        number("armature", 0, NOT_NEGATIVE, ARMATURE, "armature"),
        number("maxJointVelocity", inf, POSITIVE, TRAVEL, "velocity limit"),
        number("staticFrictionEffort", 0, NOT_NEGATIVE, EFFORT, "static friction"),
        number("dynamicFrictionEffort", 0, NOT_NEGATIVE, EFFORT, "friction"),
        number("viscousFrictionCoefficient", 0, NOT_NEGATIVE, GAIN, "damping"),
    ]),
    # Isaac Sim writes and reads this one. PhysX's own package has dropped it.
    Schema("PhysxJointAPI", ["joint"], [], [], "physxJoint:", [
        number("armature", 0, NOT_NEGATIVE, ARMATURE, "armature", read_by=[NEWTON]),
        number("maxJointVelocity", inf, POSITIVE, TRAVEL, "velocity limit"),
        number("jointFriction", 0, NOT_NEGATIVE),  # a coefficient, not an effort
    ]),
    Schema("PhysxDrivePerformanceEnvelopeAPI", ["joint"], _PHYSX, _PHYSX,
           "physxDrivePerformanceEnvelope:*:", [
        number("maxActuatorVelocity", inf, BOUND, TRAVEL),
        number("speedEffortGradient", 0, NOT_NEGATIVE),
        number("velocityDependentResistance", 0, NOT_NEGATIVE, GAIN),
    ]),
    # In an articulation, PhysX has hard limits with or without it.
    Schema("PhysxLimitAPI", ["joint"], _PHYSX, [], "physxLimit:*:", [
        number("stiffness", 0, BOUND, GAIN, read_by=BOTH),
        number("damping", 0, BOUND, GAIN, read_by=BOTH),
        number("restitution", 0, FRACTION),
    ]),
    Schema("PhysxPhysicsDistanceJointAPI", ["joint"], _PHYSX, _PHYSX,
           "physxPhysicsDistanceJoint:", [
        flag("springEnabled", False),
        number("springStiffness", 0, NOT_NEGATIVE, GAIN),
        number("springDamping", 0, NOT_NEGATIVE, GAIN),
    ]),
    Schema("PhysicsJointStateAPI", ["joint"], BOTH, _PHYSX, "state:*:physics:", [
        number("position", 0, FINITE, TRAVEL, "start position"),
        number("velocity", 0, FINITE, TRAVEL, "start velocity"),
    ]),
    # follower + gearing * leader + offset = 0, so both have the opposite sign of Newton's.
    Schema("PhysxMimicJointAPI", ["joint"], BOTH, BOTH, "physxMimicJoint:*:", [
        targets("referenceJoint", quantity="mimic leader"),
        choice("referenceJointAxis", "rotX", "rotY", "rotZ", read_by=_PHYSX),
        number("gearing", 1, FINITE, PLAIN, "mimic gearing"),
        number("offset", 0, FINITE, TRAVEL, "mimic offset"),
        number("naturalFrequency", 0, NOT_NEGATIVE, read_by=_PHYSX),
        number("dampingRatio", 0, NOT_NEGATIVE, read_by=_PHYSX),
    ]),
]
# fmt: on

"""What each vendor calls a quantity, with its type, unit, range and schema, and who reads it.

A table lists schemas, as `Schema(name, roles, read_by, required_by, prefix, attributes)`.
`attributes.py` explains the fields. "Newton" as a reader means Newton with its MuJoCo solver.
"""

import functools
from collections.abc import Iterable, Mapping, Sequence
from math import inf

from .attributes import (
    ANGLE,
    ARMATURE,
    BOUND,
    DENSITY,
    DIRECTION,
    EFFORT,
    FINITE,
    FORCE,
    FRACTION,
    GAIN,
    GAIN_PER_RADIAN,
    INERTIA,
    LENGTH,
    MASS,
    NOT_NEGATIVE,
    NUMBER,
    PLAIN,
    POSITIVE,
    TORQUE,
    TRAVEL,
    Attribute,
    Quantity,
    Range,
    Schema,
    choice,
    flag,
    number,
    targets,
)
from .engines import BOTH, NEWTON, PHYSX, Engine

# How the names of physics properties, and of physics schemas, start. The tables have only some.
NAMESPACES = ("physics:", "drive:", "limit:", "state:", "physx", "newton:", "mjc:")

_PHYSX, _NEWTON = [PHYSX], [NEWTON]
_ZERO = (0.0, 0.0, 0.0)
_AXIS = choice("axis", "X", "Y", "Z")
_LIMITS = [
    number("lowerLimit", -inf, NUMBER, TRAVEL),
    number("upperLimit", inf, NUMBER, TRAVEL),
]
_OWNER = targets("simulationOwner", target_type="PhysicsScene", read_by=[PHYSX])
_DENSITY = number("density", 0, NOT_NEGATIVE, DENSITY)
_COUNT = Range("0 or more, or -1 for the engine's choice", -1)
_ITERATIONS = Range("between 0 and 255", 0, 255)
_SOME_ITERATIONS = Range("between 1 and 255", 1, 255)
_COMBINE = ("average", "min", "multiply", "max")
_LIMITED = ("auto", "true", "false")

# fmt: off
# The standard, which every engine reads.
_USD_PHYSICS = [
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
        number("dynamicFriction", 0, NOT_NEGATIVE),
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
        number("low", -inf, NUMBER, TRAVEL),
        number("high", inf, NUMBER, TRAVEL),
    ]),
    Schema("PhysicsDriveAPI", ["joint"], BOTH, BOTH, "drive:*:physics:", [
        choice("type", "force", "acceleration", read_by=[PHYSX]),
        number("maxForce", inf, BOUND, EFFORT, "effort"),
        number("stiffness", 0, NOT_NEGATIVE, GAIN, "drive stiffness"),
        number("damping", 0, NOT_NEGATIVE, GAIN, "drive damping"),
        number("targetPosition", 0, FINITE, TRAVEL),
        number("targetVelocity", 0, FINITE, TRAVEL),
    ]),
]

# Materials are bound as UsdShade binds them.
_USD_SHADE = [
    Schema("MaterialBindingAPI", ["binder"], BOTH, [NEWTON], "material:binding:", [
        targets("physics", target_type="Material"),
    ]),
]

# PhysX falls back on several of these values.
_NEWTON_SCHEMAS = [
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

# Newton reads a few of these values too.
_PHYSX_SCHEMAS = [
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
        number("position", 0, FINITE, TRAVEL),
        number("velocity", 0, FINITE, TRAVEL),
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

# As far as Newton reads them. Gains are per radian, and numbers are doubles.
_MUJOCO_SCHEMAS = [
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

# API schemas that bring others with them, also by way of a third. USD knows this only where their
# package is installed.
INCLUDED: Mapping[str, Sequence[str]] = {
    "NewtonArticulationRootAPI": ("PhysicsArticulationRootAPI",),
    "NewtonMassAPI": ("PhysicsMassAPI",),
    "NewtonCollisionAPI": ("PhysicsCollisionAPI",),
    "NewtonMeshCollisionAPI": (
        "NewtonCollisionAPI",
        "PhysicsCollisionAPI",
        "PhysicsMeshCollisionAPI",
    ),
    "NewtonSDFCollisionAPI": ("NewtonCollisionAPI", "PhysicsCollisionAPI"),
    "NewtonMaterialAPI": ("PhysicsMaterialAPI",),
    "NewtonMPMMaterialAPI": ("PhysicsMaterialAPI",),
    "NewtonCurvesDeformableMaterialAPI": ("PhysicsMaterialAPI",),
    "NewtonKaminoSceneAPI": ("NewtonSceneAPI",),
    "NewtonMPMSceneAPI": ("NewtonSceneAPI",),
    "NewtonVbdSceneAPI": ("NewtonSceneAPI",),
    "NewtonXpbdSceneAPI": ("NewtonSceneAPI",),
}


def with_included(schemas: Iterable[str]) -> list[str]:
    """Return the schemas, each followed by those that it brings, and none twice."""
    return list(dict.fromkeys(each for name in schemas for each in (name, *INCLUDED.get(name, ()))))


def _completed(schema: Schema) -> Schema:
    """Give each attribute its full name, its schema and its readers."""
    attributes = [
        row._replace(
            name=schema.prefix + row.name,
            schema=schema.name,
            read_by=row.read_by or schema.read_by,
            required_by=schema.required_by,
        )
        for row in schema.attributes
    ]
    return schema._replace(attributes=attributes)


# In the order in which Newton looks for a quantity, as Isaac Lab sets it up.
VENDORS = {
    "UsdPhysics": list(map(_completed, _USD_PHYSICS)),
    "UsdShade": list(map(_completed, _USD_SHADE)),
    "Newton": list(map(_completed, _NEWTON_SCHEMAS)),
    "PhysX": list(map(_completed, _PHYSX_SCHEMAS)),
    "MuJoCo": list(map(_completed, _MUJOCO_SCHEMAS)),
}
SCHEMAS = [schema for schemas in VENDORS.values() for schema in schemas]
STANDARD_SCHEMAS = frozenset(schema.name for schema in VENDORS["UsdPhysics"])
_RANKS = {schema.name: rank for rank, schema in enumerate(SCHEMAS)}
_ATTRIBUTES = [attribute for schema in SCHEMAS for attribute in schema.attributes]


@functools.lru_cache(maxsize=4096)
def attributes_named(name: str) -> Sequence[Attribute]:
    """Look up a property such as "drive:angular:physics:damping". An unknown one gives nothing.

    A few names are in several schemas, as `physics:density` is. They have the same type in all.
    """
    instance = instance_in(name)
    return tuple(attribute for attribute in _ATTRIBUTES if attribute.named(instance) == name)


@functools.cache
def attributes_for(quantity: Quantity) -> Sequence[Attribute]:
    """Return what each vendor calls a quantity, in the order of VENDORS."""
    by_name = {each.name: each for each in _ATTRIBUTES if each.quantity == quantity}
    return tuple(by_name.values())


def preferred_by(
    engine: Engine, authored: Sequence[Attribute], instance: str, applied: Sequence[str]
) -> Attribute | None:
    """Return the one that an engine takes, of the attributes that a prim has for one quantity.

    `applied` are the prim's API schemas. PhysX prefers its own value to Newton's.
    """
    read = [
        row
        for row in authored
        if engine in row.read_by and (engine not in row.required_by or row.api(instance) in applied)
    ]
    return min(
        read,
        key=lambda row: (engine == PHYSX and "Physx" not in row.schema, _RANKS[row.schema]),
        default=None,
    )


def instance_in(name: str) -> str:
    """Return the part of a property's name in which a multiple-apply schema has its instance."""
    return name.partition(":")[2].partition(":")[0]

"""A stage with one prim of each kind that has physics values, and faults to put into it."""

from typing import NamedTuple

from stages import ROOT_API, joint, layer, pose, prim

PATHS = {
    "root": "/Robot",
    "joint": "/Robot/Hinge",
    "actuator": "/Robot/Motor",
    "body": "/Crate",
    "collider": "/Crate/Shape",
    "material": "/Rubber",
    "group": "/Group",
    "scene": "/Scene",
}
BOTH, PHYSX, NEWTON = ("physx", "newton"), ("physx",), ("newton",)
BINDS = "rel material:binding:physics = </Rubber>"
_BODY = ["PhysicsRigidBodyAPI", "PhysicsMassAPI", "float physics:mass = 1"]
_COLLIDER = ["PhysicsCollisionAPI", "MaterialBindingAPI"]
_FRICTION = ["float physics:staticFriction = 0.1", "float physics:dynamicFriction = 0.1"]


def _prim(name, kind, lines, changes=(), children=()):
    """A line of one word is a schema. A change replaces the line of its name; "-" removes it."""

    def key(line):
        return line.partition("=")[0].split()[-1].lstrip("-")

    kept = [line for line in {key(x): x for x in (*lines, *changes)}.values() if line[0] != "-"]
    apis = [line for line in kept if " " not in line]
    return prim(name, *(line for line in kept if " " in line), *children, kind=kind, apis=apis)


def _link(name, offset):
    shape = _prim("Shape", "Cube", [*_COLLIDER, "double size = 0.1"], (), [pose((offset, 0, 0))])
    return _prim(name, "Xform", _BODY, (), [pose((0, 0, 1)), shape])


def _hinge(name, link, changes=()):
    lines = [
        "rel physics:body0 = </Robot/Base>",
        f"rel physics:body1 = </Robot/{link}>",
        'token physics:axis = "Y"',
        "float physics:lowerLimit = -60",
        "float physics:upperLimit = 60",
    ]
    return _prim(name, "PhysicsRevoluteJoint", lines, changes)


RUBBER = _prim("Rubber", "Material", ["PhysicsMaterialAPI", *_FRICTION])


def workbench(*more, motor="Scope", rubber="Material", **changes):
    """Two arms swing down from a base, and a crate slides along a slippery floor."""

    def part(role, kind, *lines, children=()):
        return _prim(PATHS[role].rpartition("/")[2], kind, lines, changes.get(role, ()), children)

    robot = [
        _link("Base", 0),
        _link("Arm", 0.3),
        _link("OtherArm", -0.3),
        joint(None, "/Robot/Base", "point3f physics:localPos0 = (0, 0, 1)", name="Anchor"),
        _hinge("Hinge", "Arm", changes.get("joint", ())),
        _hinge("OtherHinge", "OtherArm"),
        part("actuator", motor),
    ]
    crate = [pose((2, 0, 0.1)), part("collider", "Cube", *_COLLIDER, BINDS, "double size = 0.2")]
    floor = [*_COLLIDER, "double size = 1", "rel material:binding:physics = </Ice>"]
    return layer(
        part("root", "Xform", ROOT_API, children=robot),
        part("body", "Xform", *_BODY, "vector3f physics:velocity = (2, 0, 0)", children=crate),
        part("material", rubber, "PhysicsMaterialAPI", *_FRICTION),
        _prim("Floor", "Cube", floor, (), [pose((0, 0, -0.5), scale=(20, 20, 1))]),
        _prim("Ice", "Material", ["PhysicsMaterialAPI", *_FRICTION]),
        part("group", "PhysicsCollisionGroup"),
        part("scene", "PhysicsScene"),
        *more,
        meta='upAxis = "Z"',
    )


class Fault(NamedTuple):
    role: str
    fails: tuple  # the engines under which the rule fails
    says: str
    faulty: str
    sound: str


def _fault(role, fails, says, faulty, sound=(), **options):
    stages = (workbench(**{role: changes}, **options) for changes in (faulty, sound))
    return Fault(role, fails, says, *stages)


_ARMATURE = "float physxJointAxis:angular:armature = 2"
_LEADER = "rel newton:mimicJoint = </Robot/OtherHinge>"
_WEIGHTLESS = "bool physxRigidBody:disableGravity = 1"
_FILTER = "PhysicsFilteredPairsAPI"
_MAX = 'physxMaterial:frictionCombineMode = "max"'
_ROUGH = ["PhysxMaterialAPI", "float physics:dynamicFriction = 1"]
# fmt: off
FAULTS = {
    "material without its API": _fault(
        "material", BOTH, "PhysX and Newton ignore them", ["-PhysicsMaterialAPI"]),
    "body's values without their API": _fault(
        "body", PHYSX, "PhysX ignores it", [_WEIGHTLESS], [_WEIGHTLESS, "PhysxRigidBodyAPI"]),
    "PhysX's armature without its API": _fault(
        "joint", PHYSX, "without PhysxJointAxisAPI:angular",
        [_ARMATURE], [_ARMATURE, "PhysxJointAxisAPI:angular"]),
    "leader without its API": _fault(
        "joint", BOTH, "without NewtonMimicAPI", [_LEADER], [_LEADER, "NewtonMimicAPI"]),
    "leader of a MuJoCo equality": _fault(
        "joint", PHYSX, "PhysX ignores it",
        [_LEADER, "MjcEqualityJointAPI"], [_LEADER, "MjcEqualityJointAPI", "NewtonMimicAPI"]),
    "binding without its API": _fault(
        "collider", NEWTON, "Newton ignores it", ["-MaterialBindingAPI"]),
    "friction as a double": _fault(
        "material", BOTH, "as double, not float",
        ["double physics:dynamicFriction = 1"], ["float physics:dynamicFriction = 1"]),
    "velocity as doubles": _fault(
        "body", BOTH, "as double3, not vector3f", ["double3 physics:velocity = (2, 0, 0)"]),
    "token as a string": _fault(
        "material", PHYSX, "PhysX ignores a value of the wrong type",
        [*_ROUGH, f"string {_MAX}"], [*_ROUGH, f"token {_MAX}"]),
    "axis in lower case": _fault(
        "joint", BOTH, 'Did you mean "Y"?', ['token physics:axis = "y"']),
    "unknown type of drive": _fault(
        "joint", BOTH, "one of force, acceleration",
        ["PhysicsDriveAPI:angular", 'token drive:angular:physics:type = "torque"']),
    "negative friction": _fault(
        "material", BOTH, "drops the whole material", ["float physics:staticFriction = -1"]),
    "restitution above 1": _fault(
        "material", BOTH, "between 0 and 1", ["float physics:restitution = 2"]),
    "negative density beside a mass": _fault(
        "material", BOTH, "density of -1", ["float physics:density = -1"]),
    "negative armature": _fault(
        "joint", NEWTON, "armature of -2",
        ["float physxJoint:armature = -2"], ["float physxJoint:armature = 2"]),
    "speed limit of 0": _fault(
        "joint", PHYSX, "holds the joint still",
        ["float newton:velocityLimit = 0"], ["float newton:velocityLimit = 900"]),
    "velocity that is no number": _fault(
        "body", BOTH, "of (nan, 0, 0)", ["vector3f physics:velocity = (nan, 0, 0)"]),
    "gravity as a vector": _fault(
        "scene", PHYSX, "multiplies gravity",
        ["vector3f physics:gravityDirection = (0, 0, -4)"],
        ["vector3f physics:gravityDirection = (0, 0, -1)"]),
    "gravity's default direction": _fault(
        "scene", PHYSX, "takes it literally", ["vector3f physics:gravityDirection = (0, 0, 0)"]),
    "gravity's default magnitude": _fault(
        "scene", PHYSX, "takes it literally", ["float physics:gravityMagnitude = -inf"]),
    "negative gravity": _fault(
        "scene", BOTH, "0 or more", ["float physics:gravityMagnitude = -9.81"]),
    "missing material": _fault(
        "collider", BOTH, "Did you mean </Rubber>?", ["rel material:binding:physics = </Ruber>"]),
    "cube for a material": _fault(
        "collider", BOTH, "which is a Cube", ["rel material:binding:physics = </Floor>"]),
    "scope for a material": Fault(
        "collider", NEWTON, "It must be a Material", workbench(rubber="Scope"), workbench()),
    "friction on the collider": _fault(
        "collider", BOTH, "only from a material", [f"-{BINDS}", "PhysicsMaterialAPI", *_FRICTION]),
    "missing owner": _fault(
        "body", PHYSX, "leaves the prim out",
        ["rel physics:simulationOwner = </Gone>"], ["rel physics:simulationOwner = </Scene>"]),
    "missing half of a filtered pair": _fault(
        "collider", BOTH, "has no such prim",
        [_FILTER, "rel physics:filteredPairs = </Flor>"],
        [_FILTER, "rel physics:filteredPairs = </Floor>"]),
    "missing group": _fault(
        "group", BOTH, "Did you mean </Group>?",
        ["rel physics:filteredGroups = </Grup>"], ["rel physics:filteredGroups = </Group>"]),
    "actuator without its joint": _fault(
        "actuator", NEWTON, "Did you mean </Robot/Hinge>?",
        ["NewtonPDControlAPI", "rel newton:targets = </Robot/Hnge>"],
        ["NewtonPDControlAPI", "rel newton:targets = </Robot/Hinge>"], motor="NewtonActuator"),
}
HARMLESS = {
    "an unknown attribute": workbench(joint=["float newton:colour = -1"]),
    "defaults without their API": workbench(body=[
        "float physxRigidBody:angularDamping = 0.05",
        "float physxRigidBody:maxLinearVelocity = 3.4028235e38",
    ]),
    "a vendor's number as a double": workbench(joint=["double newton:armature = 2"]),
    "Newton's value without its API": workbench(joint=["float newton:armature = 2"]),
    "a default that stands for none": workbench(collider=["float newton:contactGap = -inf"]),
    "Isaac Sim's joint values": workbench(joint=["float physxJoint:maxJointVelocity = 0"]),
    "a value for an axis that the joint lacks": workbench(
        joint=["float physxJointAxis:linear:armature = -1"]),
    "a gearing without a leader": workbench(joint=["float newton:mimicCoef1 = 2"]),
    "a second leader beside a tie": workbench(joint=[
        _LEADER, "NewtonMimicAPI", "rel physxMimicJoint:rotY:referenceJoint = </Robot/OtherHinge>",
    ]),
    "a tie that is switched off": workbench(joint=[_LEADER, "bool newton:mimicEnabled = 0"]),
    "a hull's values on a cube": workbench(
        collider=["int physxConvexHullCollision:hullVertexLimit = 20"]),
    "a schema that includes the API": workbench(
        material=["-PhysicsMaterialAPI", "NewtonMaterialAPI"]),
    "friction beside a material": workbench(body=_FRICTION),
    "one owner of two": workbench(body=["rel physics:simulationOwner = [</Gone>, </Scene>]"]),
    "the only group's filter": workbench(group=["rel physics:filteredGroups = </Other/Asset>"]),
    "no direction and no gravity": workbench(scene=[
        "vector3f physics:gravityDirection = (0, 0, 0)", "float physics:gravityMagnitude = 0",
    ]),
    "a kinematic body's values": workbench(body=["bool physics:kinematicEnabled = 1", _WEIGHTLESS]),
    "a disabled joint": workbench(
        joint=["bool physics:jointEnabled = 0", "float newton:armature = -1"]),
    "a disabled collider": workbench(
        collider=["bool physics:collisionEnabled = 0", "rel material:binding:physics = </Gone>"]),
    "a cloth's material": workbench(
        collider=["PhysicsSurfaceDeformableSimAPI"], material=["-PhysicsMaterialAPI"]),
    "a visual marker": workbench(
        prim("Marker", "rel material:binding:physics = </Gone>", _WEIGHTLESS, kind="Sphere")),
    "a material that no collider has": workbench(
        prim("Spare", "float physics:dynamicFriction = -1", kind="Material")),
    "a missing look": workbench(collider=[f"-{BINDS}", "rel material:binding = </Gone>"]),
}
# fmt: on

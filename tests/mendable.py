"""A sound robot, and for each fix a layer's worth of opinions that give it that fix's fault."""

from typing import NamedTuple

from stages import HINGE, ROOT_API, joint, pose, prim

VALUES = """float physics:mass = 1
point3f physics:centerOfMass = (0, 0, 0)
float3 physics:diagonalInertia = (0.002, 0.002, 0.002)
double[] newton:inertia = [0.002, 0.002, 0.002, 0, 0, 0]
float physxRigidBody:linearDamping = 0.1"""


def over(name, *inside, **options):
    return prim(name, *inside, specifier="over", kind="", **options)


def link(name, x, *inside, apis=("PhysicsMassAPI", "NewtonMassAPI", "PhysxRigidBodyAPI")):
    shape = prim("Shape", "double size = 0.1", kind="Cube", apis=["PhysicsCollisionAPI"])
    values = VALUES if apis else ""
    return prim(name, pose((x, 0, 0)), values, shape, *inside, apis=["PhysicsRigidBodyAPI", *apis])


def hinge(name, child, x, *inside, apis=()):
    values = f'point3f physics:localPos0 = ({x}, 0, 0)\nuniform token physics:axis = "X"'
    limits = "float physics:lowerLimit = -60\nfloat physics:upperLimit = 60"
    ends = "/Robot/Base", f"/Robot/{child}"
    return joint(*ends, values, limits, *inside, name=name, kind=HINGE, apis=apis)


def following(leader, gearing):
    return f"rel newton:mimicJoint = </Robot/{leader}>\nfloat newton:mimicCoef1 = {gearing}"


GAINS = "float drive:angular:physics:stiffness = 5\nfloat drive:angular:physics:damping = 0.1"
SOUND = [
    link("Base", 0),
    link("Arm", 0.3),
    link("Finger", 0.6),
    link("Thumb", 0.9, apis=()),
    prim(
        "Hand",
        "rel collection:colliders:includes = [</Robot/Finger>, </Robot/Thumb>]",
        "rel physics:filteredGroups = </Robot/Hand>",
        kind="PhysicsCollisionGroup",
    ),
    joint(None, "/Robot/Base", name="Anchor"),
    hinge("Hinge", "Arm", 0.3, GAINS, apis=["PhysicsDriveAPI:angular"]),
    hinge("Second", "Finger", 0.6, following("Hinge", 0.5), apis=["NewtonMimicAPI"]),
    hinge("Third", "Thumb", 0.9, following("Hinge", 0.5), apis=["NewtonMimicAPI"]),
]
TETRAHEDRON = """point3f[] points = [(0, 0, 0), (0.1, 0, 0), (0, 0.1, 0), (0, 0, 0.1)]
int[] faceVertexCounts = [3, 3, 3, 3]
int[] faceVertexIndices = [0, 2, 1, 0, 1, 3, 0, 3, 2, 1, 2, 3]"""
ASIDE = pose((0, 0.2, 0))


class Fault(NamedTuple):
    rule: str
    opinions: str
    other_cure: str  # stronger opinions with which a user of the robot is sound in its own way
    effect: str  # matches each path whose value the fix may change


def _loose(effect):
    lidar = link("Lidar", 0.15)
    mount = joint("/Robot/Arm", "/Robot/Arm/Lidar", "point3f physics:localPos0 = (0.15, 0, 0)")
    return Fault("nested-body", over("Arm", lidar), mount.replace("Fixed", "Revolute"), effect)


def _frames(side):
    wrong = over("Hinge", "point3f physics:localPos0 = (0.4, 0, 0)")
    right = over("Arm", "double3 xformOp:translate = (0.4, 0, 0)")
    return Fault("joint-frames", wrong, right, rf"Hinge.physics:local(Pos|Rot){side}")


FAULTS = {
    "add-joint": _loose("(Arm/Lidar/)?Lidar_joint.*"),
    "remove-body": _loose(r"Arm(/Lidar)?(/Shape)?(\.(physics|newton|physxRigidBody):\w+)?"),
    "move-frame0": _frames(0),
    "move-frame1": _frames(1),
    "retarget": Fault(
        "joint-ends",
        over("Third", "rel physics:body1 = </Robot/Thmub>"),
        link("Thmub", 0.9),
        "Third.physics:body1",
    ),
    "retype": Fault(
        "mass",
        over("Thumb", "double physics:mass = 2", apis=["PhysicsMassAPI"]),
        over("Thumb", "float physics:mass = 3"),
        "Thumb.physics:mass",
    ),
    "apply-api": Fault(
        "mass",
        over("Thumb", "float physics:mass = 2"),
        over("Thumb", "float physics:mass = None"),
        r"Thumb(\.physics:\w+)?",
    ),
    "degrees": Fault(
        "units",
        over("Hinge", "float physics:lowerLimit = -1.5708\nfloat physics:upperLimit = 1.5708"),
        over("Hinge", "float physics:upperLimit = 45"),
        r"Hinge.physics:\w+Limit",
    ),
    "flatten-mimic": Fault(
        "mimic",
        over("Third", following("Second", 2)),
        over("Second", "bool newton:mimicEnabled = 0", GAINS, apis=["PhysicsDriveAPI:angular"]),
        r"Third.newton:mimic\w+",
    ),
    "convex-hull": Fault(
        "colliders",
        over("Arm", prim("Mesh", TETRAHEDRON, ASIDE, kind="Mesh", apis=["PhysicsCollisionAPI"])),
        over("Arm", over("Mesh", "bool physics:collisionEnabled = 0")),
        r"Arm/Mesh(.physics:approximation)?",
    ),
    "move-collider": Fault(
        "colliders",
        over(
            "Arm",
            prim(
                "Pad",
                ASIDE,
                prim("Box", "double size = 0.05", kind="Cube"),
                kind="Scope",
                apis=["PhysicsCollisionAPI"],
            ),
        ),
        over("Arm", over("Pad", meta='delete apiSchemas = ["PhysicsCollisionAPI"]')),
        r"Arm/Pad(/Box)?(\.physics:\w+)?",
    ),
}


def robot(*inside, meta=""):
    return prim("Robot", *inside, meta=meta, apis=[ROOT_API])

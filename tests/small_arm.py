"""A small sound arm, written so that one argument gives it one fault.

Base is welded to the world by Anchor. Arm hangs on Hinge, about Y, and swings down to its stop at
30 degrees. Values are written as in `lines`.
"""

import re

from stages import HINGE, ROOT_API, joint, layer, pose, prim

BODY, MASS, COLLISION = "PhysicsRigidBodyAPI", "PhysicsMassAPI", "PhysicsCollisionAPI"
MESH_API, SDF_API = "PhysicsMeshCollisionAPI", "PhysxSDFMeshCollisionAPI"
FIXED, SLIDER, GENERIC = "PhysicsFixedJoint", "PhysicsPrismaticJoint", "PhysicsJoint"
BALL, DISTANCE = "PhysicsSphericalJoint", "PhysicsDistanceJoint"
LIMITS = "lowerLimit = -30; upperLimit = 30"
HOLDS = "stiffness = 10; damping = 1"
AIMS = f"{HOLDS}; targetPosition = -20"
NEWTON_TIE, PHYSX_TIE = "NewtonMimicAPI", "PhysxMimicJointAPI:rotY"
LOCK = (1, -1)
CORNERS = [(x, y, z) for x in (-0.05, 0.05) for y in (-0.05, 0.05) for z in (-0.05, 0.05)]
FACES = [0, 1, 3, 2, 4, 6, 7, 5, 0, 4, 5, 1, 2, 3, 7, 6, 0, 2, 6, 4, 1, 5, 7, 3]


def lines(values, namespace="physics"):
    """Turn "mass = 1; bool kinematicEnabled = 1" into USDA. The type is float unless given."""
    written = []
    for value in filter(None, values.split("; ")):
        kind, name, rest = re.fullmatch(r"(?:(\S+) )?(\S+) (= .*)", value).groups()
        written.append(f"{kind or 'float'} {name if ':' in name else f'{namespace}:{name}'} {rest}")
    return "\n".join(written)


def shape(*inside, kind="Cube", name="Shape", apis=(COLLISION,), at=(0.3, 0, 0), scale=(1, 1, 1)):
    """By default a cube of 10 cm, which weighs 1 kg when it is filled with water."""
    size = "double size = 0.1" * (kind == "Cube" and not any("size" in text for text in inside))
    return prim(name, size, *inside, pose(at, scale=scale), kind=kind, apis=apis)


def mesh(approximation="convexHull", *inside, points=CORNERS, faces=FACES, **options):
    text = [
        f"point3f[] points = {points}",
        f"int[] faceVertexCounts = {[4] * (len(faces) // 4)}",
        f"int[] faceVertexIndices = {faces}",
        f'uniform token physics:approximation = "{approximation}"' * bool(approximation),
    ]
    return shape(*text, *inside, kind="Mesh", **{"apis": (COLLISION, MESH_API), **options})


def link(name, *shapes, values="mass = 2", apis=(MASS,), at=(0, 0, 0), scale=(1, 1, 1)):
    return prim(name, lines(values), pose(at, scale=scale), *shapes, apis=[BODY, *apis])


def tie(name, ends, values="", *, kind=HINGE, apis=(), drive=None, drive_name="angular"):
    """A joint whose ends are such as "Base Arm", where "_" is the world."""
    paths = [None if end == "_" else f"/Robot/{end}" for end in ends.split()]
    axis = 'uniform token physics:axis = "Y"' * (kind == HINGE and "axis" not in values)
    if drive is not None:
        apis = [*apis, f"PhysicsDriveAPI:{drive_name}"]
    gains = lines(drive or "", f"drive:{drive_name}:physics")
    return joint(*paths, axis, lines(values), gains, name=name, kind=kind, apis=apis)


def hinge(values=LIMITS, ends="Base Arm", **options):
    return tie("Hinge", ends, values, **options)


def generic(ends="Base Arm", name="Hinge", values="", options=None, **ranges):
    """A generic joint that is locked, but for the axes given. None leaves out an axis's API."""
    axes = {f"{motion}{axis}": LOCK for motion in ("trans", "rot") for axis in "XYZ"} | ranges
    axes = {axis: ends for axis, ends in axes.items() if ends is not None}
    limits = [
        f"limit:{axis}:physics:{side} = {number}"
        for axis, numbers in axes.items()
        for side, number in zip(("low", "high"), numbers, strict=False)
    ]
    apis = [f"PhysicsLimitAPI:{axis}" for axis in axes]
    return tie(name, ends, "; ".join([*limits, values]), kind=GENERIC, apis=apis, **options or {})


def stage(*inside, root=True, outside=(), meta=""):
    robot = prim("Robot", *inside, apis=[ROOT_API] * root)
    return layer(robot, *outside, meta=f'upAxis = "Z"\n{meta}')


def arm(*more, root=True, outside=(), **parts):
    """A keyword replaces one of the four parts."""
    sound = {
        "base": link("Base", shape(at=(0, 0, 0))),
        "anchor": tie("Anchor", "_ Base", kind=FIXED),
        "moving": link("Arm", shape()),
        "joint": hinge(),
    }
    return stage(*(sound | parts).values(), *more, root=root, outside=outside)


def hand(values=LIMITS, ends="Base Hand", **options):
    """A second link beside Arm, balanced on the joint Wrist, so that gravity doesn't turn it."""
    return link("Hand", shape(at=(0, 0.5, 0))) + "\n" + tie("Wrist", ends, values, **options)


def prop(*shapes, floor=None, **options):
    """The free body Arm, 1 cm above a floor."""
    floor = shape("double size = 2", name="Floor", at=(0, 0, -1.06)) if floor is None else floor
    return stage(link("Arm", *shapes, **options), floor, root=False)


def follower(leader="</Robot/Hinge>", values=LIMITS, *, api=NEWTON_TIE, more="", apis=()):
    """Hand, on a joint that mimics another."""
    instance = api.partition(":")[2]
    name = f"physxMimicJoint:{instance}:referenceJoint" if instance else "newton:mimicJoint"
    return hand(f"{values}; rel {name} = {leader}; {more}", apis=[api, *apis])

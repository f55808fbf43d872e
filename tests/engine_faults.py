"""Each condition of the static rules, with what each engine makes of it.

`physx` and `newton` name an effect in `engines/test_claims.py`, where the stage is run beside its
sound twin. An engine without one is not harmed, and must run both alike. "?" makes no claim, as
where the twin can't run in that engine either. `rules/test_engine_faults.py` holds the verdicts to
this table: a rule fails under exactly the engines that have an effect, unless `fails` says otherwise.
"""

from typing import NamedTuple

from small_arm import (
    AIMS,
    BALL,
    COLLISION,
    CORNERS,
    DISTANCE,
    FACES,
    FIXED,
    GENERIC,
    HOLDS,
    LIMITS,
    MASS,
    MESH_API,
    NEWTON_TIE,
    PHYSX_TIE,
    SDF_API,
    SLIDER,
    arm,
    follower,
    generic,
    hand,
    hinge,
    lines,
    link,
    mesh,
    prop,
    shape,
    stage,
    tie,
)

from stages import ROOT_API, pose, prim


class Fault(NamedTuple):
    rule: str
    faulty: str
    physx: str = ""
    newton: str = ""
    sound: str = arm()
    fails: str | None = None  # the engines under which the rule fails, apart by spaces

    @property
    def failing_engines(self):
        harmed = [name for name in ("physx", "newton") if getattr(self, name) not in ("", "?")]
        return harmed if self.fails is None else self.fails.split()


def weighing(values, *shapes, **options):
    return arm(moving=link("Arm", *shapes or [shape()], values=values, **options))


def driven(values, **options):
    return arm(joint=hinge(drive=values, **options))


def jointed(kind, values="", *, root=True, **options):
    return arm(joint=tie("Hinge", "Base Arm", values, kind=kind, **options), root=root)


def on_the_world(*joints, root_on_link):
    first = link("Arm", shape(), apis=[MASS, *[ROOT_API] * root_on_link])
    return stage(first, *joints, hand(ends="Arm Hand"), root=not root_on_link)


def solid(kind, radius=0.05, height=0.1, **options):
    return shape(f"double radius = {radius}\ndouble height = {height}", kind=kind, **options)


def floor(approximation="none", scale=(20, 20, 1), **options):
    return prop(
        shape(), floor=mesh(approximation, name="Floor", at=(0, 0, -0.11), scale=scale, **options)
    )


def askew():
    plank = pose((0.3, 0, 0), rotate=(0, 0, 30), scale=(1, 3, 1))
    return prim("Shape", "double size = 0.1", plank, kind="Cube", apis=[COLLISION])


UNEVEN = "mass = 2; float3 diagonalInertia = (0.01, 0.02, 0.025)"
BOTH = "physx newton"
EXCLUDED = "bool excludeFromArticulation = 1"
OFF = "bool physxArticulation:articulationEnabled = 0"
UPRIGHT = 'token axis = "Z"'
SLIDES = f"{UPRIGHT}; lowerLimit = -0.1; upperLimit = 0.1"
CONE = "coneAngle0Limit = {}; coneAngle1Limit = {}".format
FULL_MASS = "mass = 2; point3f centerOfMass = (0.3, 0, 0); float3 diagonalInertia = (.01, .01, .01)"
FLAT = [(x, y, 0.05) for x, y, _ in CORNERS]
MIRRORED = {"scale": (1, -1, 1)}
BACK = f"{LIMITS}; rel newton:mimicJoint = </Robot/Wrist>"
BOTH_TIES = {
    "more": "rel physxMimicJoint:rotY:referenceJoint = </Robot/Hinge>",
    "apis": [PHYSX_TIE],
}
SECOND_ROOT = [MASS, ROOT_API, "PhysxArticulationAPI"]

PROP, FLOOR, AIMING, HOLDING = prop(shape()), floor(), driven(AIMS), driven(HOLDS)
FOLLOWING, GENERIC_HINGE = arm(follower()), arm(joint=generic(rotY=(-30, 30)))
LOOP = arm(hand(), tie("Closer", "Arm Hand", EXCLUDED, kind=BALL))
WELDED = jointed(FIXED)
HINGED_TO_THE_WORLD = on_the_world(hinge(ends="_ Arm"), root_on_link=True)
FREE_SLIDER = jointed(SLIDER, SLIDES, root=False)
FREE_CONE = jointed(BALL, CONE(20, 20), root=False)

# fmt: off
FAULTS = {
    "no joint": Fault("one-piece", arm(joint=""), "falls", "falls"),
    "frames apart": Fault("joint-frames", arm(joint=hinge(f"{LIMITS}; point3f localPos0 = (0, 0.4, 0)")), "snaps", "snaps"),
    "reversed joint": Fault("joint-direction", arm(joint=hinge(ends="Arm Base")), "", "refused", fails=BOTH),

    "two roots": Fault("articulation", weighing("mass = 2", apis=SECOND_ROOT), "error", "refused"),
    "second root switched off": Fault("articulation", weighing(f"mass = 2; {OFF}", apis=SECOND_ROOT), "", "refused"),
    "root on an inner joint": Fault("articulation", arm(joint=hinge(apis=[ROOT_API]), root=False), "unarticulated", "refused"),
    "root on no body": Fault("articulation", arm(prim("Empty", apis=[ROOT_API]), root=False), "unarticulated", "refused"),
    "root inside a prop": Fault("articulation", prop(prim("In", shape(), apis=[ROOT_API])), sound=PROP),
    "loop": Fault("articulation", arm(hand(), tie("Closer", "Arm Hand", kind=BALL)), "error", "refused", LOOP),
    "loop closed by an equality": Fault("articulation", arm(hand(), tie("Closer", "Arm Hand", kind=BALL, apis=["MjcEqualityConnectAPI"])), "error", "", LOOP),

    "two hinges on one pair": Fault("links", arm(tie("Second", "Base Arm", UPRIGHT)), "error", ""),
    "hinge duplicated": Fault("links", arm(tie("Second", "Base Arm", LIMITS)), "error", "refused"),
    "weld duplicated": Fault("links", arm(tie("Second", "Base Arm", kind=FIXED), joint=tie("Hinge", "Base Arm", kind=FIXED)), "error", "refused", WELDED),
    "base anchored twice": Fault("links", arm(tie("Second", "_ Base", kind=FIXED)), "", "refused"),
    "two links anchored": Fault("links", arm(tie("Second", "_ Arm", kind=FIXED)), "locked", "refused"),
    "two links anchored, one by a generic joint": Fault("links", arm(tie("Second", "_ Arm", kind=FIXED), anchor=tie("Anchor", "_ Base", kind=GENERIC)), "locked", "refused"),
    "two links anchored, that are welded to each other": Fault("links", arm(tie("Second", "_ Arm", kind=FIXED), joint=tie("Hinge", "Base Arm", kind=FIXED)), "?", "refused", WELDED),
    "link that lost its body": Fault("joint-ends", arm(prim("Tool", shape(at=(0, 2, 0))), tie("Mount", "Arm Tool", kind=FIXED)), "locked", "refused"),
    "hinge to the world, below the root": Fault("links", on_the_world(hinge(ends="_ Arm"), root_on_link=False), "locked", "", HINGED_TO_THE_WORLD),
    "two joints to the world": Fault("links", on_the_world(hinge(ends="_ Arm"), tie("Second", "_ Arm", SLIDES, kind=SLIDER), root_on_link=True), "locked", "?", HINGED_TO_THE_WORLD),
    "no root": Fault("links", arm(root=False), "?", "refused"),
    "kinematic base": Fault("links", arm(base=link("Base", shape(at=(0, 0, 0)), values="mass = 2; bool kinematicEnabled = 1"), anchor=""), "error", ""),
    "kinematic link": Fault("links", weighing("mass = 2; bool kinematicEnabled = 1"), "error", "refused"),
    "distance joint": Fault("links", jointed(DISTANCE, "maxDistance = 0.1"), "error", "refused"),
    "break force in an articulation": Fault("links", arm(joint=hinge(f"{LIMITS}; breakForce = 1")), "ignored", "ignored"),
    "generic joint that slides": Fault("links", arm(joint=generic(transZ=(-0.1, 0.1))), "locked", "", jointed(SLIDER, SLIDES)),
    "translation of no range": Fault("links", arm(joint=generic(rotY=(-30, 30), transZ=(0, 0))), sound=GENERIC_HINGE),
    "excluded joint that holds a link": Fault("links", arm(joint=hinge(f"{LIMITS}; {EXCLUDED}")), "?", "left out"),

    "limits swapped": Fault("joint-limits", arm(joint=hinge("lowerLimit = 30; upperLimit = -30")), "locked", "refused"),
    "limit that is NaN": Fault("joint-limits", arm(joint=hinge("lowerLimit = -30; upperLimit = nan")), "error", "unlimited"),
    "one-sided hinge": Fault("joint-limits", arm(joint=hinge("upperLimit = 30")), "error locked", ""),
    "one side at FLT_MAX": Fault("joint-limits", arm(joint=hinge("lowerLimit = -3.4028235e38; upperLimit = 30"))),
    "one-sided free hinge": Fault("joint-limits", arm(joint=hinge("upperLimit = 30"), root=False), "", "?", arm(root=False)),
    "one-sided free slider": Fault("joint-limits", jointed(SLIDER, f"{UPRIGHT}; lowerLimit = -0.1", root=False), "error falls", "?", FREE_SLIDER),
    "one cone angle": Fault("joint-limits", jointed(BALL, CONE(20, -1)), "unlimited", "unlimited"),
    "cone": Fault("joint-limits", jointed(BALL, CONE(20, 20)), "?", "unlimited"),
    "cone of 0": Fault("joint-limits", jointed(BALL, CONE(0, 0), root=False), "error unlimited", "?", FREE_CONE, BOTH),
    "cone of 180": Fault("joint-limits", jointed(BALL, CONE(180, 180), root=False), "error", "?", FREE_CONE, BOTH),
    "generic axis without its API": Fault("joint-limits", arm(joint=generic(rotY=None)), "", "locked", arm(joint=generic(rotY=()))),
    "generic limits without their API": Fault("joint-limits", arm(joint=generic(rotY=None, values="limit:rotY:physics:low = -30; limit:rotY:physics:high = 30")), "unlimited", "locked", GENERIC_HINGE),
    "bare generic joint": Fault("joint-limits", jointed(GENERIC), "unlimited", "locked"),
    "bare generic joint, free": Fault("joint-limits", jointed(GENERIC, root=False), "falls", "?", arm(root=False), BOTH),
    "bare generic anchor": Fault("joint-limits", arm(anchor=tie("Anchor", "_ Base", kind=GENERIC))),
    "distance without a maximum": Fault("joint-limits", jointed(DISTANCE, root=False), "falls", "?", jointed(DISTANCE, "maxDistance = 0.1", root=False), BOTH),
    "break force of 0": Fault("joint-limits", arm(joint=hinge(f"{LIMITS}; breakForce = 0"), root=False), "falls", "?", arm(root=False), BOTH),

    "body1 missing": Fault("joint-ends", arm(joint=hinge(ends="Base Amr")), "falls", "falls"),
    "body0 missing": Fault("joint-ends", arm(joint=hinge(ends="Bsae Arm")), "locked", "locked"),
    "both ends on one body": Fault("joint-ends", arm(joint=hinge(ends="Arm Arm")), "falls", "refused"),
    "no ends": Fault("joint-ends", arm(joint=hinge(ends="_ _")), "falls", "falls"),
    "rotation of zeros": Fault("joint-ends", arm(joint=hinge(f"{LIMITS}; quatf localRot0 = (0, 0, 0, 0)")), "error", ""),
    "world frame apart": Fault("joint-ends", on_the_world(hinge(f"{LIMITS}; point3f localPos0 = (0, 0.4, 0)", ends="_ Arm"), root_on_link=True), "snaps", "?", HINGED_TO_THE_WORLD),

    "linear drive on a hinge": Fault("drives", driven(AIMS, drive_name="linear"), "limp", "limp", AIMING),
    "drive on a ball joint": Fault("drives", jointed(BALL, drive=AIMS, drive_name="rotY"), "limp", "limp", AIMING),
    "negative stiffness": Fault("drives", driven("stiffness = -10; damping = 1; targetPosition = -20"), "limp", "limp", AIMING),
    "infinite stiffness": Fault("drives", driven("stiffness = inf; damping = 1"), "NaN", "NaN", HOLDING),
    "damping of FLT_MAX": Fault("drives", driven("stiffness = 10; damping = 3.4028235e38"), "NaN", "NaN", HOLDING),
    "negative force": Fault("drives", driven(f"{AIMS}; maxForce = -1"), "error", "refused", AIMING),
    "gains without force": Fault("drives", driven(f"{HOLDS}; maxForce = 0"), "limp", "refused", HOLDING),
    "neither gains nor force": Fault("drives", driven("maxForce = 0"), "", "refused"),
    "target without gains": Fault("drives", driven("targetPosition = -20"), "limp", "limp", AIMING),
    "target with only damping": Fault("drives", driven("targetPosition = -20; damping = 0.01"), "limp", "limp", AIMING),
    "velocity without gains": Fault("drives", driven("targetVelocity = -20"), "limp", "limp", driven("targetVelocity = -20; damping = 1")),
    "gains without their API": Fault("drives", arm(joint=hinge(f"{LIMITS}; drive:angular:physics:stiffness = 10")), "limp", "limp", HOLDING),
    "leftover gains on a follower": Fault("drives", arm(follower(more="drive:angular:physics:stiffness = 10")), sound=FOLLOWING),

    "negative mass": Fault("mass", weighing("mass = -2"), "1 kg", "1 kg"),
    "mass without its API": Fault("mass", weighing("mass = 2", apis=()), "1 kg", "1 kg"),
    "mass as a double": Fault("mass", weighing("double mass = 2"), fails=BOTH),
    "mass on a plain child": Fault("mass", weighing("", shape(), prim("Weight", lines("mass = 2"), apis=[MASS])), "1 kg", "1 kg"),
    "no mass": Fault("mass", arm(moving=link("Arm", values="")), "1 kg", "refused"),
    "no mass, and no joint": Fault("mass", prop(values=""), "1 kg", "refused", PROP),
    "no mass, but one welded on": Fault("mass", arm(link("Tool", shape()), tie("Mount", "Arm Tool", kind=FIXED), moving=link("Arm", values="")), "1 kg", ""),
    "no mass on a fixed base": Fault("mass", arm(base=link("Base", values=""))),
    "mass from a disabled collider": Fault("mass", weighing("density = 2000", shape("bool physics:collisionEnabled = 0")), "", "refused"),
    "negative inertia": Fault("mass", weighing("mass = 2; float3 diagonalInertia = (-0.01, 0.01, 0.01)"), "?", "ignored", fails=BOTH),
    "inertia partly zero": Fault("mass", weighing("mass = 2; float3 diagonalInertia = (0, 0.01, 0.01)"), "error", "?", fails=BOTH),
    "impossible inertia": Fault("mass", weighing("mass = 2; float3 diagonalInertia = (0.01, 0.01, 0.1)"), "?", "other inertia", fails=BOTH),
    "axes that are no rotation": Fault("mass", weighing(f"{FULL_MASS}; quatf principalAxes = (2, 0, 0, 0)"), "error", "", weighing(FULL_MASS)),
    "centre far away": Fault("mass", weighing("mass = 2; point3f centerOfMass = (300, 0, 0)"), "locked", "locked"),
    "huge inertia": Fault("mass", weighing("mass = 2; float3 diagonalInertia = (1e4, 1e4, 1e4)"), "locked", "locked"),
    "inertia beside a turned collider": Fault("mass", prop(askew(), values=UNEVEN), "askew", "", prop(askew(), values=f"{UNEVEN}; quatf principalAxes = (1, 0, 0, 0)")),
    "tiny sensor": Fault("mass", arm(link("Imu", shape("double size = 0.001"), values="mass = 0.001; float3 diagonalInertia = (1e-4, 1e-4, 1e-4)"), tie("Mount", "Arm Imu", kind=FIXED))),

    "mirrored link": Fault("colliders", weighing("mass = 2", scale=(-1, 1, 1)), "half turn", "half turn"),
    "mirrored link without a collider": Fault("colliders", arm(moving=link("Arm", values=FULL_MASS, scale=(-1, 1, 1))), "half turn", "half turn"),
    "mirrored mesh": Fault("colliders", prop(mesh(**MIRRORED)), "", "refused", prop(mesh())),
    "mirrored cube that gives the centre": Fault("colliders", prop(shape(**MIRRORED)), "", "other centre", PROP),
    "mirrored cube": Fault("colliders", prop(shape(**MIRRORED), values=FULL_MASS), sound=prop(shape(), values=FULL_MASS)),
    "mirrored cylinder": Fault("colliders", prop(solid("Cylinder", **MIRRORED)), sound=prop(solid("Cylinder"))),
    "cylinder stretched along its axis": Fault("openusd", prop(solid("Cylinder", height=0.2, scale=(1, 1, 0.5))), sound=prop(solid("Cylinder"))),
    "zero scale": Fault("colliders", prop(shape(scale=(1, 0, 1))), "falls", "?", PROP, BOTH),
    "empty mesh": Fault("colliders", prop(mesh(points=[], faces=[])), "falls", "refused", PROP),
    "zero size": Fault("colliders", prop(shape("double size = 0")), "falls", "refused", PROP),
    "cylinder of no height": Fault("colliders", prop(solid("Cylinder", height=0)), "falls", "other centre", PROP),
    "Capsule_1": Fault("colliders", prop(shape("double height = 0.01", kind="Capsule_1", scale=(0.1, 0.1, 0.1))), "falls", "falls", PROP),
    "Points": Fault("colliders", prop(shape(f"point3f[] points = {CORNERS}", kind="Points")), "falls", "falls", PROP),
    "plane on a dynamic body": Fault("colliders", prop(shape(kind="Plane")), "falls", "refused", PROP),
    "size as a float": Fault("colliders", prop(shape("float size = 0.1")), "", "other inertia", PROP, BOTH),
    "points only as samples": Fault("colliders", prop(mesh()).replace(f"points = {CORNERS}", f"points.timeSamples = {{0: {CORNERS}}}"), "falls", "refused", PROP),
    "face counts that don't add up": Fault("colliders", prop(mesh()).replace("[4, 4, 4, 4, 4, 4]", "[4, 4, 4, 4, 4, 4, 4]"), "?", "refused", PROP, BOTH),
    "prop without a collider": Fault("colliders", prop(shape(apis=()), values=FULL_MASS), "falls", "falls", PROP),
    "flat mesh": Fault("colliders", prop(mesh(points=FLAT)), "?", "refused", PROP),
    "index past the points": Fault("colliders", prop(mesh(faces=[*FACES[:-1], 99], points=CORNERS[::-1])), "", "refused", prop(mesh())),
    "triangles": Fault("colliders", prop(mesh("none")), "ignored", "", prop(mesh())),
    "SDF API without sdf": Fault("colliders", prop(mesh("none", apis=[COLLISION, MESH_API, SDF_API])), "ignored", "", prop(mesh())),
    "collision on an Xform": Fault("colliders", prop(prim("Group", shape(apis=()), apis=[COLLISION])), "", "falls", PROP),
    "collision on an Xform and its shape": Fault("colliders", prop(prim("Group", shape(), apis=[COLLISION])), sound=PROP),
    "collision on nothing": Fault("colliders", prop(prim("Group", apis=[COLLISION])), "falls", "falls", PROP),
    "floor as an Xform": Fault("colliders", prop(shape(), floor=prim("Floor", shape("double size = 2", at=(0, 0, -1.06), apis=()), apis=[COLLISION])), "", "falls", PROP),
    "flat floor": Fault("colliders", floor(points=FLAT), "", "refused", FLOOR),
    "mirrored floor": Fault("colliders", floor(scale=(20, -20, 1)), "", "refused", FLOOR),
    "empty floor": Fault("colliders", floor(points=[], faces=[]), "falls", "refused", FLOOR),
    "floor of zero scale": Fault("colliders", prop(shape(), floor=shape(name="Floor", at=(0, 0, -0.06), scale=(20, 20, 0))), "falls", "", PROP),
    "kinematic floor of triangles": Fault("colliders", prop(shape(), floor=link("Floor", mesh("none", at=(0, 0, -0.11), scale=(20, 20, 1)), values="bool kinematicEnabled = 1")), sound=FLOOR),

    "leader missing": Fault("mimic", arm(follower("</Robot/Hnige>")), "untied", "untied", FOLLOWING),
    "its own leader": Fault("mimic", arm(follower("</Robot/Wrist>")), "untied", "refused", FOLLOWING),
    "fixed leader": Fault("mimic", arm(follower("</Robot/Anchor>")), "untied", "refused", FOLLOWING),
    "ball joint as leader": Fault("mimic", arm(follower(), joint=tie("Hinge", "Base Arm", kind=BALL)), "untied", "refused", FOLLOWING),
    "instance transX": Fault("mimic", arm(follower(api="PhysxMimicJointAPI:transX")), "untied", "", arm(follower(api=PHYSX_TIE))),
    "follower without limits": Fault("mimic", arm(follower(values="")), "untied", "?", FOLLOWING),
    "leader without limits": Fault("mimic", arm(follower(), joint=hinge("")), "untied", "?", FOLLOWING),
    "two leaders": Fault("mimic", arm(follower("[</Robot/Hinge>, </Robot/Anchor>]")), "untied", "", FOLLOWING),
    "tie outside an articulation": Fault("mimic", arm(follower(), root=False), "untied", "?", FOLLOWING),
    "each other's leaders": Fault("mimic", arm(follower(), joint=hinge(BACK, apis=[NEWTON_TIE])), "", "refused", FOLLOWING),
    "each other's leaders, at odds": Fault("mimic", arm(follower(), joint=hinge(f"{BACK}; newton:mimicCoef1 = 0.5", apis=[NEWTON_TIE])), "locked", "refused", FOLLOWING),
    "two vendors' ties at odds": Fault("mimic", arm(follower(**BOTH_TIES)), "locked", "", FOLLOWING),
    "no room to follow": Fault("mimic", arm(follower(values="lowerLimit = 0; upperLimit = 30; newton:mimicCoef1 = -1"), joint=hinge("lowerLimit = 0; upperLimit = 30")), "locked", "?", FOLLOWING, BOTH),
    "PhysX's tie without a leader, beside Newton's": Fault("mimic", arm(follower(apis=[PHYSX_TIE])), "error", "", FOLLOWING),
    "follower of a follower": Fault("mimic", arm(follower(), link("Tip", shape(at=(0, 1, 0))), tie("Last", "Base Tip", BACK, apis=[NEWTON_TIE])), "", "refused", FOLLOWING),

    "centimetres": Fault("units", arm().replace("metersPerUnit = 1", "metersPerUnit = 0.01"), "?", "not supported"),
}
# fmt: on

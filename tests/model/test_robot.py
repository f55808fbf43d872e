"""The public model, from USD."""

import dataclasses
import math

import numpy as np
import pytest
from pxr import Usd

from pytest_usdphysics import read_robots

from random_robots import as_mjcf, as_urdf, as_usd, random_parts
from stages import (
    EXCLUDED,
    HINGE,
    KINEMATIC,
    as_layer,
    body,
    doubling,
    flat,
    layer,
    link,
    pose,
    prim,
)
from stages import joint as weld

MASS = ["PhysicsMassAPI"]
SLIDER = "PhysicsPrismaticJoint"
DRIVE = "PhysicsDriveAPI:angular"
NOT_LIMITED = 'double mjc:actuatorfrcrange:max = 7\nuniform token mjc:actuatorfrclimited = "false"'


def robots(text):
    return read_robots(Usd.Stage.Open(as_layer(text)))


def first_joint(*inside, kind=HINGE, apis=(), beside=""):
    (robot,) = robots(flat(link("AB", *inside, kind=kind, apis=apis), beside))
    return (*robot.joints, *robot.fixed_joints)[0]


def link_of(*inside, apis=MASS, meta=""):
    anchored = prim("Robot", body("A", *inside, apis=apis, solid=False), link("_A"))
    return robots(layer(anchored, meta=meta))[0].links[0]


def shape(kind, *inside, apis=()):
    return prim(kind, *inside, kind=kind, apis=["PhysicsCollisionAPI", *apis])


@pytest.mark.parametrize("seed", range(3))
def test_a_robot_is_the_same_in_each_format(tmp_path, seed):
    parts = random_parts(seed)
    (tmp_path / "r.urdf").write_text(as_urdf(parts))
    (tmp_path / "r.xml").write_text(as_mjcf(parts))
    (usd,) = robots(as_usd(parts, "rescale", "swap"))
    for (other,) in map(read_robots, tmp_path.iterdir()):
        assert (other.name, other.mass) == ("Robot", pytest.approx(usd.mass))
        assert other.centre_of_mass == pytest.approx(usd.centre_of_mass, abs=1e-6)
        for ours, theirs in zip(usd.links, other.links, strict=True):
            assert ours.name == theirs.name
            assert np.allclose(ours.inertia, theirs.inertia, atol=1e-6)
        for ours, theirs in zip(usd.joints, other.joints, strict=True):
            assert (ours.name, ours.type) == (theirs.name, theirs.type)
            assert getattr(ours.leader, "name", "") == getattr(theirs.leader, "name", "")
            for name in ("anchor", "axis", "limits", "effort", "damping", "gravity_torque"):
                assert getattr(ours, name) == pytest.approx(getattr(theirs, name), abs=1e-4)


def test_the_tree_its_loads_and_its_orders():
    bodies = [
        body(name, "float physics:mass = 2", pose((x, 0, 0)), apis=MASS)
        for name, x in zip("ABCD", (0, 1, 3, 0), strict=True)
    ]
    joints = [
        link("AB", 'uniform token physics:axis = "Z"', kind=HINGE),
        link("AD", 'uniform token physics:axis = "Y"', kind=SLIDER),
        link("BC", 'uniform token physics:axis = "Z"', kind=HINGE),
        link("CD", EXCLUDED, kind=HINGE),
        link("_A"),
    ]
    (robot,) = robots(layer(prim("Robot", *bodies, *joints)))
    assert (robot.name, robot.mass, robot.centre_of_mass) == ("Robot", 8, (1, 0, 0))
    assert robot.is_anchored
    assert [(j.name, j.parent) for j in robot.fixed_joints] == [("_A", None)]
    subtrees = {j.name: "".join(link.name for link in j.subtree) for j in robot.joints}
    assert list(subtrees.items()) == [("AB", "BC"), ("BC", "C"), ("AD", "D"), ("CD", "")]
    loads = [joint.gravity_torque / 9.81 for joint in robot.joints]  # Y is up
    assert loads == pytest.approx([-8, -4, -2, 0])
    assert robot.joint_order("physx") == ["AB", "AD", "BC"]
    assert robot.joint_order("newton") == ["AB", "BC", "AD"]
    with pytest.raises(ValueError, match="physx or newton"):
        robot.joint_order("bullet")
    with pytest.raises(dataclasses.FrozenInstanceError):
        robot.joints[0].effort = 1


def test_each_group_of_jointed_bodies_is_a_robot():
    text = flat(link("_A", kind=HINGE), link("BC", kind=HINGE), body("Loose"), roots=())
    assert [robot.links[0].path for robot in robots(text)] == ["/Robot/A", "/Robot/B"]
    assert [(len(r.links), r.is_anchored) for r in robots(text)] == [(1, True), (2, False)]
    assert robots(flat(link("AB"), A=KINEMATIC))[0].is_anchored


def test_what_is_not_given_is_infinite_or_zero():
    joint = first_joint("float drive:angular:physics:maxForce = 3")  # without its schema
    assert (*joint.limits, joint.effort, joint.velocity) == (-math.inf, *[math.inf] * 3)
    assert (joint.stiffness, joint.damping, joint.armature, joint.leader) == (0, 0, 0, None)


@pytest.mark.parametrize(
    ("value", "api", "attribute", "expected"),
    [
        ("float drive:angular:physics:stiffness = 1", DRIVE, "stiffness", 57.296),
        ("float physxJoint:maxJointVelocity = 180", "PhysxJointAPI", "velocity", math.pi),
        ("float physxJoint:armature = 0.1", "PhysxJointAPI", "armature", 0.1),
        ("float newton:damping = 1", "NewtonJointAPI", "damping", 57.296),
        ("double mjc:damping = 1", "MjcJointAPI", "damping", 1),
        ("double mjc:actuatorfrcrange:max = 7", "MjcJointAPI", "effort", 7),
        ("double mjc:actuatorfrcrange:min = -9", "MjcJointAPI", "effort", 9),
        (NOT_LIMITED, "MjcJointAPI", "effort", math.inf),
        ("float drive:angular:physics:maxForce = 1e15", DRIVE, "effort", math.inf),
        ("float drive:linear:physics:maxForce = 7", "PhysicsDriveAPI:linear", "effort", math.inf),
    ],
)
def test_each_vendors_values(value, api, attribute, expected):
    assert getattr(first_joint(value, apis=[api]), attribute) == pytest.approx(expected, rel=1e-4)


def test_a_motor_is_bounded_by_its_control_and_its_gear():
    values = ["rel mjc:target = </Robot/AB>", "double[] mjc:gear = [30, 0, 0, 0, 0, 0]"]
    values += ["double mjc:ctrlRange:min = -2", "double mjc:ctrlRange:max = 2"]
    assert first_joint(beside=prim("Motor", *values, kind="MjcActuator")).effort == 60


def test_a_generic_joint_with_one_free_axis_is_a_hinge():
    locked = ("transX", "transY", "transZ", "rotX", "rotZ")
    values = [f"float limit:{a}:physics:low = 1\nfloat limit:{a}:physics:high = -1" for a in locked]
    apis = [f"PhysicsLimitAPI:{axis}" for axis in locked]
    joint = first_joint(*values, kind="PhysicsJoint", apis=apis)
    assert (joint.type, joint.axis) == ("revolute", (0, 1, 0))


def test_a_mass_is_estimated_from_the_colliders():
    link = link_of(shape("Cube", "double size = 1", pose((1, 0, 0), scale=(0.1, 0.2, 0.3))))
    assert (link.mass, link.is_mass_authored) == (pytest.approx(6), False)
    assert (link.centre_of_mass, link.colliders) == (pytest.approx((1, 0, 0)), ("/Robot/A/Cube",))
    assert np.allclose(link.inertia, np.diag([0.065, 0.05, 0.025]))


@pytest.mark.parametrize("first_face", [(0, 1, 3, 2), (2, 3, 1, 0)], ids=["sound", "turned over"])
def test_a_mesh_weighs_as_much_as_the_solid_that_it_bounds(first_face):
    corners = [(x, y, z) for x in (0, 1) for y in (0, 2) for z in (0, 3)]
    faces = [*first_face, 4, 6, 7, 5, 0, 4, 5, 1, 2, 3, 7, 6, 0, 2, 6, 4, 1, 5, 7, 3]
    arrays = [f"point3f[] points = {corners}", f"int[] faceVertexIndices = {faces}"]
    mesh = shape("Mesh", *arrays, f"int[] faceVertexCounts = {[4] * 6}")
    link = link_of(mesh, "float physics:density = 2")
    assert (link.mass, *link.centre_of_mass) == pytest.approx((12, 0.5, 1, 1.5))
    assert np.allclose(link.inertia, np.diag([13, 10, 5]))


def test_an_authored_mass_counts_only_with_its_schema():
    inside = "float physics:mass = 3", shape("Cube", "double size = 0.1")
    assert (link_of(*inside).mass, link_of(*inside).is_mass_authored) == (3, True)
    assert link_of(*inside, apis=()).mass == pytest.approx(1)


@pytest.mark.parametrize("axis", "XYZ")
def test_a_colliders_centre_of_mass_does_not_turn_with_its_axis(axis):
    values = f'uniform token axis = "{axis}"', "point3f physics:centerOfMass = (0.3, 0, 0)"
    assert link_of(shape("Capsule", *values, apis=MASS)).centre_of_mass == pytest.approx(
        (0.3, 0, 0)
    )


def test_the_gain_of_an_acceleration_drive_has_no_length_in_it():
    kind = 'uniform token drive:angular:physics:type = "acceleration"'
    hinge = link("AB", "float drive:angular:physics:stiffness = 10", kind, kind=HINGE, apis=[DRIVE])
    for meters in ("1", "0.01"):
        (robot,) = robots(flat(hinge).replace("metersPerUnit = 1", f"metersPerUnit = {meters}"))
        assert robot.joints[0].stiffness == pytest.approx(math.degrees(10))


@pytest.mark.parametrize("name", ["newton:mimicJoint", "mjc:target"])
def test_a_joint_equality_of_mujoco_is_a_mimic(name):
    tied = link("BC", f"rel {name} = </Robot/AB>", kind=HINGE, apis=["MjcEqualityJointAPI"])
    leader, follower = robots(flat(link("AB", kind=HINGE), tied))[0].joints
    assert follower.leader is leader


ROD = "double radius = 0.1", "double height = 1"
DIAMOND = (
    "point3f[] points = [(1, 0, 0), (0, 1, 0), (-1, 0, 0), (0, -1, 1)]",
    "int[] faceVertexCounts = [3, 3]\nint[] faceVertexIndices = [0, 1, 2, 2, 3, 0]",
)
HALF = math.sqrt(0.5)


@pytest.mark.parametrize(
    ("kind", "values", "turn", "size"),
    [
        ("Cube", ["double size = 1"], (0, 0, 45), (2 * HALF, 2 * HALF, 1)),
        ("Sphere", ["double radius = 0.5"], (10, 20, 45), (1, 1, 1)),
        ("Capsule", ROD, (45, 0, 0), (0.2, HALF + 0.2, HALF + 0.2)),
        ("Cylinder", ROD, (45, 0, 0), (0.2, 1.2 * HALF, 1.2 * HALF)),
        ("Cone", ROD, (45, 0, 0), (0.2, 1.1 * HALF, 1.1 * HALF)),
        ("Mesh", DIAMOND, (0, 0, 45), (2 * HALF, 2 * HALF, 1)),
        ("Cube", ["bool physics:collisionEnabled = false"], (0, 0, 0), (0, 0, 0)),
    ],
)
def test_a_links_size_is_the_tight_box_of_its_colliders_on_its_own_axes(kind, values, turn, size):
    placed = pose((5, 0, 0), rotate=(30, 40, 50), scale=(2, 2, 2))
    found = link_of(placed, shape(kind, *values, pose((0, 1, 0), turn))).size
    assert found == pytest.approx([2 * side for side in size], abs=1e-5)


@pytest.mark.parametrize("unit", ["metersPerUnit", "kilogramsPerUnit"])
@pytest.mark.parametrize("number", ["0", "nan", "-1"])
def test_a_unit_that_measures_nothing_is_an_error_that_names_it(unit, number):
    with pytest.raises(ValueError, match=f"{unit} of {number}"):
        robots(flat(link("AB")).replace("metersPerUnit = 1", f"{unit} = {number}"))


def test_a_group_that_collides_is_all_its_own_shapes_and_no_others():
    brick = prim("Brick", "double size = 0.1", kind="Cube")
    copies = [
        prim(f"Copy{x}", pose((x, 0, 0)), meta="references = </Part>\ninstanceable = true")
        for x in (0, 1)
    ]
    inner = prim("Inner", brick, pose((2, 0, 0)), apis=["PhysicsCollisionAPI"])
    nested = body("Far", pose((0, 50, 0)))
    group = body("A", *copies, inner, nested, apis=["PhysicsCollisionAPI"], solid=False)
    text = layer(prim("Robot", group, link("_A")), prim("Part", brick, specifier="class"))
    (found,) = robots(text)[0].links
    assert (found.mass, *found.size) == pytest.approx((3, 2.1, 0.1, 0.1))


def test_a_group_of_countless_instances_is_refused():
    text = doubling(30, prim("Cube", kind="Cube"), instanced=True)
    apis = 'apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI"]'
    stage = Usd.Stage.Open(as_layer(text.replace('"Robot" (', f'"Robot" (\n{apis}')))
    with pytest.raises(ValueError, match="prims in the collider </Robot>"):
        read_robots(stage, max_objects=100)


def test_a_mesh_with_a_point_that_is_no_number_has_no_known_mass():
    points = DIAMOND[0].replace("(1, 0, 0)", "(nan, 0, 0)")
    assert math.isnan(link_of(shape("Mesh", points, DIAMOND[1])).mass)


def test_a_generic_joint_of_several_axes_has_its_limits_and_drives():
    values = [
        f"float limit:{axis}:physics:low = {low}\nfloat limit:{axis}:physics:high = {high}"
        for axis, low, high in [("rotX", 1, -1), ("rotY", -90, 45), ("rotZ", -45, 180)]
    ]
    values += ["float drive:rotY:physics:maxForce = 7", "float drive:rotZ:physics:stiffness = 1"]
    apis = [f"Physics{api}API:rot{axis}" for api in ("Limit", "Drive") for axis in "XYZ"]
    joint = first_joint(*values, kind="PhysicsJoint", apis=apis)
    found = (*joint.limits, joint.effort, joint.stiffness)
    assert found == pytest.approx((-math.pi / 2, math.pi, 7, math.degrees(1)))


def test_a_robot_hangs_from_its_kinematic_link():
    (robot,) = robots(flat(link("AB", kind=HINGE), B=KINEMATIC, roots=()))
    assert [link.name for link in robot.joints[0].subtree] == ["A"]


def arm_in(meters=1, up="Z", placed="", instanced=False, swapped=False):
    """Return one arm, as files with other units, axes and ways of placing it give it."""

    def at(*numbers):
        return tuple(number / meters for number in numbers)

    cube = shape("Cube", f"double size = {0.2 / meters}", pose(at(0.5, 0, 0), (0, 0, 90)))
    centre = f"point3f physics:centerOfMass = {at(0.5, 0, 0)}"
    hand = body("B", pose(at(1, 0, 0)), centre, cube, apis=MASS, solid=False)
    frames = f"point3f physics:localPos{int(swapped)} = {at(1, 0, 0)}"
    force = f"float drive:angular:physics:maxForce = {9 / meters**2}"
    limits = "float physics:lowerLimit = -10\nfloat physics:upperLimit = 20"
    if swapped:
        limits = "float physics:lowerLimit = -20\nfloat physics:upperLimit = 10"
    values = frames, force, limits, 'uniform token physics:axis = "Y"'
    hinge = link("BA" if swapped else "AB", *values, kind=HINGE, apis=[DRIVE])
    part = prim("Robot", body("A", cube, solid=False), hand, hinge, link("_A"), specifier="class")
    meta = f"references = </Robot>\ninstanceable = {int(instanced)}"
    text = layer(part, prim("Arm", placed, meta=meta), default="Arm", meta=f'upAxis = "{up}"')
    (robot,) = robots(text.replace("metersPerUnit = 1", f"metersPerUnit = {meters}"))
    return robot


@pytest.mark.parametrize(
    "way",
    [
        {"meters": 0.01},
        {"up": "Y", "placed": pose(rotate=(-90, 0, 0))},
        {"instanced": True, "placed": pose((5, 6, 7), (0, 0, 30))},
        {"meters": 0.01, "placed": pose(scale=(-1, 1, 1))},
        {"swapped": True},
    ],
)
def test_an_arm_is_the_same_however_it_is_written(way):
    robot = arm_in(**way)
    (joint,), hand = robot.joints, robot.links[1]
    assert (hand.mass, *hand.size, joint.effort) == pytest.approx((8, 0.2, 0.2, 0.2, 9))
    assert math.dist(hand.centre_of_mass, joint.anchor) == pytest.approx(0.5)
    assert np.allclose(hand.inertia, np.eye(3) * 8 * 0.2**2 / 6)
    # Gravity pulls it towards the limit of 20 degrees.
    stop = joint.limits[joint.gravity_torque > 0]
    assert (abs(joint.gravity_torque), abs(stop)) == pytest.approx((39.24, math.radians(20)))


def test_a_chain_may_be_deeper_than_pythons_stack():
    bodies = [body(f"L{n}", "float physics:mass = 1", apis=MASS, solid=False) for n in range(1100)]
    welds = [weld(f"/L{n}", f"/L{n + 1}", name=f"J{n}") for n in range(1099)]
    (robot,) = robots(layer(*bodies, *welds, default=""))
    assert (robot.mass, len(robot.fixed_joints[0].subtree)) == (1100, 1099)


def test_a_shape_with_two_radii_has_a_mass():
    sizes = "double radiusTop = 0.1\ndouble radiusBottom = 0.1\ndouble height = 1"
    assert link_of(shape("Cylinder_1", sizes)).mass == pytest.approx(10 * math.pi)

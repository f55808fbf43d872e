"""A description changes with all that an engine could notice, and with nothing else."""

import random

import numpy as np
import pytest
from pxr import Gf, Sdf, Usd, UsdGeom

from pytest_usdphysics.model import codec
from pytest_usdphysics.model.request import Request, ScanOptions
from pytest_usdphysics.model.vendors import SCHEMAS
from pytest_usdphysics.snapshots.description import (
    DESCRIPTION,
    TOPICS,
    DescribedPrim,
    Description,
    Difference,
    prim_differences,
    rotation_text,
    topic_of,
)
from pytest_usdphysics.usd.scan import scan_stage
from pytest_usdphysics.usd.values import plain

from stages import HINGE, ROOT_API, as_layer, body, collider, doubling, joint, layer, pose, prim

COLLIDES = ["PhysicsCollisionAPI"]
CORNERS = "(0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1)"
FACES = "[0, 2, 1, 0, 1, 3, 0, 3, 2, 1, 2, 3]"
HULL = prim(
    "Hull",
    f"point3f[] points = [{CORNERS}]\nint[] faceVertexCounts = [3, 3, 3, 3]",
    f"int[] faceVertexIndices = {FACES}\ncolor3f[] primvars:displayColor = [(1, 0, 0)]",
    prim("Sole", "int[] indices = [1]\n# sole", kind="GeomSubset", apis=["MaterialBindingAPI"]),
    kind="Mesh",
    apis=COLLIDES,
)
WORLD = layer(
    prim(
        "Robot",
        "bool physxArticulation:enabledSelfCollisions = 0",
        "rel material:binding = </Robot/Rubber>",
        prim("Rubber", "float physics:staticFriction = 1.2", kind="Material"),
        prim("Ice", kind="Material", apis=["PhysicsMaterialAPI"]),
        prim("Scene", "float physics:gravityMagnitude = 9.81", kind="PhysicsScene"),
        prim("Floor", "double size = 3", kind="Cube", apis=COLLIDES),
        prim("Wall", prim("Brick", "double radius = 7", kind="Sphere"), apis=COLLIDES),
        prim("Motor", "uniform double[] mjc:gainPrm = [17.8]", kind="MjcActuator"),
        prim("Sand", "float restOffset = 0.25", kind="PhysxParticleSystem"),
        prim("List", "rel collection:a:includes = </Robot/Floor>", apis=["CollectionAPI:a"]),
        prim(
            "Group",
            "rel collection:colliders:includes = </Robot/List.collection:a>",
            "rel physics:filteredGroups = [</Robot/Group>, </Robot/Other>]",
            kind="PhysicsCollisionGroup",
        ),
        prim("Copy", meta="references = </Part>\ninstanceable = true"),
        prim(
            "Heap",
            "rel prototypes = </Robot/Heap/Pebble>\npoint3f[] positions = [(4, 4, 4)]",
            body("Pebble"),
            kind="PointInstancer",
        ),
        prim(
            "Belt",
            "double xformOp:rotateZ.timeSamples = {0: 0, 24: 45}",
            'uniform token[] xformOpOrder = ["xformOp:rotateZ"]',
            collider("Slat"),
        ),
        body("Base", prim("Look", kind="Cone"), prim("Mount", pose((0, 0, 0.5)))),
        body("Arm", pose((0.3, 0, 0), (0, 0, 90)), "float physics:mass = 2", HULL),
        body("Giant", pose(scale=(1000,) * 3), "point3f physics:centerOfMass = (0.00001, 0, 0)"),
        joint(
            "/Robot/Base/Mount",
            "/Robot/Arm",
            "float drive:angular:physics:damping = 5\nfloat limit:rotX:physics:low = -10",
            "float state:angular:physics:position = 0\nfloat newton:friction = 0.5",
            "float drive:angular:physics:targetPosition.timeSamples = {0: 0, 10: 30}",
            "quatf physics:localRot0 = (0.70710678, 0, 0, 0.70710678)",
            "int physxJoint:count = 500000\npoint3f physics:localPos0 = (0.25, 0, 0)",
            f"float[] mjc:table = {list(range(500))}",
            kind=HINGE,
            apis=["PhysxJointAPI"],
        ),
        apis=[ROOT_API, "MaterialBindingAPI"],
    ),
    prim(
        "Part", prim("Pin", "double height = 6", kind="Capsule", apis=COLLIDES), specifier="class"
    ),
)


def describe(text, **options):
    request, options = Request(facts=(DESCRIPTION.name,)), ScanOptions(root="", **options)
    stage = Usd.Stage.Open(as_layer(text)) if isinstance(text, str) else text
    _, scan = scan_stage(stage, options, request)
    return DESCRIPTION.of(scan.authored)


def differences(before, after):
    """A prim that only one has is a difference without a key."""
    old, new = before.prims, after.prims
    found = [Difference(path, "", None, None) for path in old.keys() ^ new.keys()]
    for path in old.keys() & new.keys():
        found += prim_differences(path, old[path], new[path])
    return found


def changed(old, new, text=WORLD):
    assert old in text
    found = differences(describe(text), describe(text.replace(old, new)))
    return {f"{each.path.rpartition('/')[2]} {each.key}".strip() for each in found}


@pytest.mark.parametrize(
    ("old", "new", "where"),
    [
        ("mass = 2", "mass = 2.001", "Arm physics:mass"),
        ("float physics:mass", "double physics:mass", "Arm physics:mass"),
        ("mass = 2", "mass = None", "Arm physics:mass"),
        ("damping = 5", "damping = 6", "Wrist drive:angular:physics:damping"),
        ("low = -10", "low = 10", "Wrist limit:rotX:physics:low"),
        ("position = 0", "position = nan", "Wrist state:angular:physics:position"),
        ("friction = 0.5", "friction = inf", "Wrist newton:friction"),
        ("500000", "500001", "Wrist physxJoint:count"),
        (" 250,", " 251,", "Wrist mjc:table"),
        ("10: 30", "11: 30", "Wrist drive:angular:physics:targetPosition.timeSamples"),
        ("0, 0, 0.70710678)", "0, 0, -0.70710678)", "Wrist physics:localRot0"),
        ("(0.70710678, 0, 0, 0.70710678)", "(1, 0, 0, 1)", "Wrist physics:localRot0"),
        ("(0.25, 0, 0)", "(0.2503, 0, 0)", "Wrist physics:localPos0"),
        ('"PhysxJointAPI"', '"Other"', "Wrist PhysxJointAPI"),
        (HINGE, "PhysicsPrismaticJoint", "Wrist type"),
        ("rel physics:body1 = [</Robot/Arm>]", 'string physics:body1 = "a"', "Wrist physics:body1"),
        ("Collisions = 0", "Collisions = 1", "Robot physxArticulation:enabledSelfCollisions"),
        ("Friction = 1.2", "Friction = 0", "Rubber physics:staticFriction"),
        ("9.81", "9.80665", "Scene physics:gravityMagnitude"),
        ("[17.8]", "[17.8, 0]", "Motor mjc:gainPrm"),
        ("restOffset = 0.25", "restOffset = 1", "Sand physx:restOffset"),
        ("size = 3", "size = 4", "Floor shape:size"),
        ("radius = 7", "radius = 8", "Brick shape:radius"),
        ("double size = 3", "float size = 3", "Floor ignored:size"),
        (f"points = [{CORNERS}]", f"points.timeSamples = {{0: [{CORNERS}]}}", "Hull ignored:mesh"),
        ("height = 6", 'height = 6\ntoken axis = "X"', "Pin shape:axis"),
        ("(4, 4, 4)", "(4, 4, 5)", "Heap shape:positions"),
        ("(0.3, 0, 0)", "(0.3003, 0, 0)", "Arm pose:position"),
        ("(0, 0, 90)", "(0, 0, 90.1)", "Arm pose:rotation"),
        ("(0, 0, 0.5)", "(0, 0, 0.6)", "Mount pose:position"),
        ("(0.00001, 0, 0)", "(0.00002, 0, 0)", "Giant physics:centerOfMass"),
        ("24: 45", "24: 50", "Belt xformOp:rotateZ.timeSamples"),
        ("metersPerUnit = 1", "metersPerUnit = 1\nkilogramsPerUnit = 2", "stage:kilogramsPerUnit"),
        ("metersPerUnit = 1", 'metersPerUnit = 1\nupAxis = "Z"', "stage:upAxis"),
        ("metersPerUnit = 1", "metersPerUnit = 2", "stage:metersPerUnit"),
        ("PerUnit = 1", "PerUnit = 1\ntimeCodesPerSecond = 60", "stage:timeCodesPerSecond"),
        ('defaultPrim = "Robot"', "", "stage:defaultPrim"),
        ("includes = </Robot/Floor>", "includes = []", "Floor groups"),
        ("# sole", "rel material:binding = </Robot/Ice>", "Sole"),
        ('def Cube "Floor"', 'over Cube "Floor"', "Floor"),
        (FACES, "[0, 1, 2, 0, 3, 1, 0, 2, 3, 1, 3, 2]", "Hull mesh:volume"),
        (FACES, FACES + '\ntoken orientation = "leftHanded"', "Hull mesh:volume"),
        (CORNERS, CORNERS + ", (1, 1, 1)", "Hull mesh:unusedPoints"),
    ],
)
def test_a_change_shows_in_one_value(old, new, where):
    assert changed(old, new) == {where}


@pytest.mark.parametrize(
    ("old", "new", "where"),
    [
        ("binding = </Robot/Rubber>", "binding = </Robot/Ice>", "Floor material"),
        ("(0, 0, 0), (1, 0, 0)", "(0.01, 0.01, 0.01), (1, 0, 0)", "Hull mesh:area"),
        (FACES, FACES.replace("3]", "9]"), "Hull mesh:triangles"),
        ("(0, 0, 1)]", "(0, 0, nan)]", "Hull mesh:points"),
        ("(1000, 1000, 1000)", "(1000, -1000, 1000)", "Giant pose:scale"),
        ("(1000, 1000, 1000)", "(1000, 0, 1000)", "Giant pose:axes"),
        ("(1000, 1000, 1000)", "(1000, nan, inf)", "Giant pose:axes"),
        ("metersPerUnit = 1", "metersPerUnit = inf", "stage:metersPerUnit"),
        ("metersPerUnit = 1", "metersPerUnit = 5e-324", "stage:metersPerUnit"),
    ],
)
def test_a_change_shows_among_others(old, new, where):
    assert where in changed(old, new)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("(0.3, 0, 0)", "(0.30005001, 1e-9, -1e-9)"),
        ("(0, 0, 0.5)", "(0.00006, 0, 0.5)"),
        ("(0.70710678, 0, 0, 0.70710678)", "(-0.7071, 0, 0, -0.7071)"),
        ("(0, 0, 90)", "(180, 180, -90)"),
        ("mass = 2", "mass = 2.000051"),
        ("point3f physics:localPos0", "float3 physics:localPos0"),
        ('Cone "Look"', 'Sphere "Other"'),
        ("[(1, 0, 0)]", "[(0, 1, 0)]"),
        ("instanceable = true", ""),
        ("</Robot/Group>, </Robot/Other>", "</Robot/Other>, </Robot/Group>"),
        ("height = 6", "height = 6\ndouble radius = 0.5"),
        (FACES, "[1, 2, 3, 2, 1, 0, 0, 1, 3, 0, 3, 2]"),
        ("(0, 0, 1)]", "(1e-7, 0, 1.0000001)]"),
    ],
)
def test_noise_and_looks_change_nothing(old, new):
    assert changed(old, new) == set()


def test_a_mesh_is_the_same_with_triangles_that_share_no_points():
    def square(points, counts, indices):
        arrays = f"point3f[] points = {points}\nint[] faceVertexCounts = {counts}"
        faces = f"int[] faceVertexIndices = {indices}"
        return describe(layer(prim("Robot", arrays, faces, kind="Mesh", apis=COLLIDES)))

    a, b, c, d = (0, 0, 0), (2, 0, 0), (2, 3, 0), (0, 3, 0)
    with_slivers = (
        square([a, b, c, near], [3, 3], [0, 1, 2, 0, 3, 2]) for near in (a, (1e-7, 0, 0))
    )
    assert differences(*with_slivers) == []
    quad = square([a, b, c, d], [4], [0, 1, 2, 3])
    assert differences(quad, square([b, c, d, d, a, b], [3, 3], list(range(6)))) == []
    figures = quad.prims["/Robot"].values
    assert (figures["mesh:area"], figures["mesh:centre"]) == ("6", "1, 1.5, 0")
    assert figures["mesh:spread"].startswith("0.57735, 0.86603, 0,")  # each side over root 12


def test_a_value_of_the_wrong_type_hides_no_change_to_the_one_that_is_read():
    part = prim("Part", "float physics:mass = 2", specifier="class")
    text = layer(body("Robot", "double physics:mass = 3", meta="inherits = </Part>"), part)
    assert differences(describe(text), describe(text.replace("= 2", "= 4"))) == [
        Difference("/Robot", "physics:mass", "3 (double) over 2", "3 (double) over 4")
    ]


def test_in_the_world_a_shape_stays_put_when_its_body_stops_being_one():
    text = layer(body("Robot", prim("Cup", pose((1, 0, 0)), collider(), apis=["Switch"])))
    before, after = describe(text.replace("Switch", "PhysicsRigidBodyAPI")), describe(text)
    assert len(differences(before, after)) == 2
    assert differences(before.in_world(), after.in_world()) == [
        Difference("/Robot/Cup", "", None, None)
    ]


@pytest.mark.parametrize("schema", [schema for schema in SCHEMAS if schema.name[:7] == "Physics"])
def test_the_defaults_of_usd_physics_may_be_written_out_but_for_gravity(schema):
    layer = as_layer(WORLD)
    on = {"joint": "Wrist", "scene": "Scene", "collider": "Floor"}.get(schema.roles[0], "Base")
    spec = layer.GetPrimAtPath(f"/Robot/{on}")
    for row in schema.attributes:
        if row.default is not None and row.named("rotY") not in spec.attributes:
            kind = Sdf.ValueTypeNames.Find(row.type_name)
            value = Gf.Quatf(*row.default) if row.type_name == "quatf" else row.default
            Sdf.AttributeSpec(spec, row.named("rotY"), kind).default = value
    found = differences(describe(WORLD), describe(layer.ExportToString()))
    assert [each.key for each in found] == ["physics:gravityDirection"] * (on == "Scene")


@pytest.mark.parametrize(
    ("line", "counts"),
    [
        ("int physxRigidBody:solverPositionIterationCount = 16", False),
        ("bool physxRigidBody:disableGravity = 0", False),
        ("float newton:armature = 0", True),
        ("bool physxArticulation:enabledSelfCollisions = 1", True),
        ("double physics:density = 0", True),
        ("float3 physics:diagonalInertia = (1e-13, 1e-13, 1e-13)", True),
    ],
)
def test_a_default_counts_where_an_engine_may_tell_it_from_none(line, counts):
    assert bool(changed("mass = 2", f"mass = 2\n{line}")) == counts


def test_a_joints_collision_flag_counts_where_the_scene_lets_jointed_links_collide():
    flag = ("friction = 0.5", "friction = 0.5\nbool physics:collisionEnabled = 0")
    text = WORLD.replace("= 9.81", "= 9.81\nbool mjc:flag:filterparent = 0")
    assert (changed(*flag), changed(*flag, text)) == (set(), {"Wrist physics:collisionEnabled"})


def test_a_copy_that_moves_inside_an_instance_is_noticed():
    heap = prim(
        "Heap",
        "rel prototypes = </Part/Heap/Pebble>\npoint3f[] positions = [(4, 4, 4)]",
        body("Pebble"),
        kind="PointInstancer",
    )
    robot = prim("Robot", meta="references = </Part>\ninstanceable = true")
    text = layer(robot, prim("Part", heap, specifier="class"))
    assert changed("(4, 4, 4)", "(4, 4, 5)", text) == {"Heap shape:positions"}


def test_a_small_bump_that_moves_on_a_large_terrain_is_noticed_and_rounding_is_not():
    def terrain(bump_at, noise=0):
        side, rng = 200, np.random.default_rng(0)
        points = np.array([(x / 2, y / 2, 0) for x in range(side) for y in range(side)])
        points[[7, side * bump_at + 100], 2] = 9, 0.3
        points *= 1 + noise * rng.uniform(-1, 1, points.shape)
        first = np.arange(side * (side - 1)).reshape(-1, side)[:, :-1].reshape(-1, 1)
        layer = as_layer(layer_with_ground)
        mesh = UsdGeom.Mesh((stage := Usd.Stage.Open(layer)).GetDefaultPrim())
        mesh.CreatePointsAttr(points)
        mesh.CreateFaceVertexCountsAttr([4] * len(first))
        mesh.CreateFaceVertexIndicesAttr(
            (first + np.array([0, side, side + 1, 1])).ravel().tolist()
        )
        return describe(stage)

    layer_with_ground = layer(prim("Robot", kind="Mesh", apis=COLLIDES))
    assert differences(terrain(100), terrain(100, noise=2e-7)) == []
    assert [each.key for each in differences(terrain(100), terrain(130))] == ["points:checksum"]


def test_rotations_are_the_same_within_a_few_hundredths_of_a_degree():
    rng = random.Random(0)
    for _ in range(500):
        axis, other_axis = (
            Gf.Vec3d(*(rng.choice([1, 1e-5, rng.gauss(0, 1)]) for _ in "xyz")) for _ in "ab"
        )
        turn = Gf.Rotation(axis, rng.choice([0, 180, -180, rng.uniform(-360, 360)]))
        for degrees, expected in ((0.005, True), (0.06, False)):
            nudged = turn * Gf.Rotation(other_axis, degrees)
            texts = (rotation_text(plain(each.GetQuat())) for each in (turn, nudged))
            prims = (DescribedPrim("body", {"pose:rotation": text}) for text in texts)
            assert any(prim_differences("", *prims)) != expected


def test_every_key_has_a_topic_and_the_codec_carries_all():
    description = describe(WORLD)
    assert {topic_of(key) for each in description.prims.values() for key in each.values} <= {
        *TOPICS
    }
    assert codec.decode(Description, codec.encode(description)) == description


def test_a_stage_past_the_limit_is_not_described():
    description = describe(doubling(5, collider(), instanced=True), max_objects=31)
    assert "32 prims with physics in instances" in description.too_large

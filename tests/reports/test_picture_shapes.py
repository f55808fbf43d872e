import numpy as np
import pytest
from pxr import Usd, UsdGeom, UsdPhysics, Vt

from pytest_usdphysics.model.codec import encode
from pytest_usdphysics.model.request import Request, ScanOptions
from pytest_usdphysics.reports.html import shapes as reader
from pytest_usdphysics.reports.html.page import FACTS
from pytest_usdphysics.reports.html.scene import PIECES
from pytest_usdphysics.usd.scan import scan_stage

from stages import DISABLED_BODY, as_layer, body, collider, doubling, layer, pose, prim

COLLIDES = ["PhysicsCollisionAPI"]
# Two bars that meet in an L, so that (0.9, 0.9) is inside the convex hull and outside the mesh.
L_MESH = """
point3f[] points = [(0,0,0), (2,0,0), (2,.2,0), (0,.2,0), (.2,0,0), (.2,2,0), (0,2,0)]
int[] faceVertexCounts = [4, 4]
int[] faceVertexIndices = [0, 1, 2, 3, 0, 4, 5, 6]
"""


def opened(*prims, meta=""):
    return Usd.Stage.Open(as_layer(layer(prim("Robot", *prims), meta=meta)))


def facts_of(stage):
    _, scan = scan_stage(stage, ScanOptions(root="."), Request(facts=FACTS))
    assert scan.authored.readable, scan.authored.problems
    return PIECES.of(scan.authored)


def shapes_of(stage):
    return {shape.path.removeprefix("/Robot/"): shape for shape in facts_of(stage).shapes}


def bounds(shape):
    points = np.concatenate(shape.pieces).reshape(-1, 3)
    return np.array([points.min(axis=0), points.max(axis=0)])


@pytest.mark.parametrize("axis", "XYZ")
@pytest.mark.parametrize(
    ("kind", "values"),
    [
        ("Cube", "double size = 3"),
        ("Sphere", "double radius = 0.3"),
        ("Capsule", "double radius = 0.3\ndouble height = 4"),
        ("Cylinder", "double radius = 0.3\ndouble height = 4"),
        ("Cone", "double radius = 0.3\ndouble height = 4"),
        ("Cylinder_1", "double radiusTop = 0.1\ndouble radiusBottom = 0.7"),
        ("Mesh", L_MESH),
    ],
)
def test_a_shape_lies_where_usd_puts_it(kind, values, axis):
    placed = pose((1, 2, 3), (90, 0, 0), (1, -2, 3))
    shape = prim("S", values, f'uniform token axis = "{axis}"', placed, kind=kind, apis=COLLIDES)
    stage = opened(body("A", pose((10, 0, 0), (0, 0, 90)), shape, solid=False))
    geometry = UsdGeom.Boundable(stage.GetPrimAtPath("/Robot/A/S"))
    time = Usd.TimeCode.Default()
    to_world = geometry.ComputeLocalToWorldTransform(time)
    expected = UsdGeom.Boundable.ComputeExtentFromPlugins(geometry, time, to_world)
    assert bounds(shapes_of(stage)["A/S"]) == pytest.approx(np.array(expected), abs=0.01)


def test_a_body_shows_its_colliders_or_else_what_is_visible():
    seen, off = prim("Seen", kind="Sphere"), "bool physics:collisionEnabled = 0"
    stage = opened(
        body("Solid", seen),
        body(
            "Bare",
            seen,
            prim("Hidden", 'token visibility = "invisible"', seen),
            prim("Guide", 'uniform token purpose = "guide"', kind="Cube"),
            body("Nested"),
            solid=False,
        ),
        body("Off", prim("Shape", off, kind="Cube", apis=COLLIDES), solid=False),
        body("Group", prim("Both", seen, collider(), apis=COLLIDES), solid=False),
        body("Disabled", DISABLED_BODY),
        collider("Floor", kind="Plane"),
    )
    assert {name: (s.body, s.role == "collider") for name, s in shapes_of(stage).items()} == {
        "Solid/Shape": ("/Robot/Solid", True),
        "Bare/Seen": ("/Robot/Bare", False),
        "Bare/Nested/Shape": ("/Robot/Bare/Nested", True),
        "Off/Shape": ("/Robot/Off", False),
        "Group/Both/Seen": ("/Robot/Group", True),
        "Group/Both/Shape": ("/Robot/Group", True),
        "Disabled/Shape": ("", True),
    }


def test_each_instance_has_its_own_place():
    instance = "instanceable = true\nreferences = </Robot/Part>"
    part = prim("Part", prim("S", L_MESH, kind="Mesh", apis=COLLIDES), specifier="class")
    links = (
        body(name, pose((x, 0, 0)), prim("I", meta=instance), solid=False)
        for name, x in (("A", 0), ("B", 5))
    )
    shapes = shapes_of(opened(part, *links))
    assert {name: bounds(s)[0, 0] for name, s in shapes.items()} == {"A/I/S": 0, "B/I/S": 5}


@pytest.mark.parametrize(("approximation", "pieces"), [("convexHull", 1), ("sdf", 4)])
def test_a_mesh_keeps_its_hollows_unless_the_engine_takes_its_hull(approximation, pieces):
    how = f'uniform token physics:approximation = "{approximation}"'
    stage = opened(body("A", prim("S", L_MESH, how, kind="Mesh", apis=COLLIDES), solid=False))
    assert len(shapes_of(stage)["A/S"].pieces) == pieces


def test_a_heavy_mesh_is_small_and_keeps_its_one_large_face():
    stage = opened(body("A", solid=False))
    points = np.random.default_rng(1).random((300_000, 3), dtype="f")
    points[150_003:150_006] = [(50, 0, 0), (0, 0, 0), (0, 50, 0)]
    mesh = UsdGeom.Mesh.Define(stage, "/Robot/A/S")
    mesh.CreatePointsAttr().Set(Vt.Vec3fArray.FromNumpy(points), 0)  # as a time sample
    mesh.CreateFaceVertexIndicesAttr(Vt.IntArray.FromNumpy(np.arange(len(points), dtype="i")))
    mesh.CreateFaceVertexCountsAttr([3] * (len(points) // 3))
    UsdPhysics.CollisionAPI.Apply(mesh.GetPrim())
    shape = shapes_of(stage)["A/S"]
    assert bounds(shape) == pytest.approx(np.array([(0, 0, 0), (50, 50, 1)]), abs=0.05)
    assert len(encode(shape)) < 20_000


@pytest.mark.parametrize(
    ("kind", "values", "is_drawn"),
    [
        ("Cube", "double size = nan", False),
        ("Sphere", "double radius = inf", False),
        ("Cube", pose(translate=(1e300, 0, 0), scale=(1e300, 1, 1)), False),
        ("Cube", pose(scale=(0, 0, 0)), True),
        ("Mesh", "", False),
        ("Mesh", L_MESH.replace("[4, 4]", "[]"), True),
        ("Mesh", L_MESH.replace("(2,0,0)", "(nan,0,0)"), False),
        ("Mesh", L_MESH.replace("point3f[]", "point3d[]"), False),
        ("Mesh", L_MESH.replace("5, 6]", "-5, 600]"), True),
        ("Mesh", L_MESH.replace("[4, 4]", "[-4, 2147483647, 0]"), True),
        ("BasisCurves", "point3f[] points = [(0, 0, 0), (1, 1, 1)]", True),
        ("Points", "", False),
    ],
)
@pytest.mark.filterwarnings("error")
def test_an_odd_shape_is_drawn_or_passed_over(kind, values, is_drawn):
    shapes = shapes_of(opened(body("A", prim("S", values, kind=kind, apis=COLLIDES))))
    assert set(shapes) == ({"A/Shape", "A/S"} if is_drawn else {"A/Shape"})


@pytest.mark.parametrize("limit", ["MOST_SHAPES", "MOST_PRIMS", "MOST_MESH_POINTS"])
def test_each_limit_leaves_shapes_out_and_says_so(monkeypatch, limit):
    mesh = prim("S", L_MESH, kind="Mesh", apis=COLLIDES)
    stage = opened(*(body(name, mesh, solid=False) for name in "ABC"))
    assert not facts_of(stage).is_partial
    monkeypatch.setattr(reader, limit, 2)
    found = facts_of(stage)
    assert found.is_partial
    assert 0 < len(found.shapes) < 3


def test_millions_of_instanced_colliders_are_not_all_visited(monkeypatch):
    monkeypatch.setattr(reader, "MOST_PRIMS", 50)
    text = doubling(25, collider(), instanced=True) + body("Ball")
    found = facts_of(Usd.Stage.Open(as_layer(text)))
    assert (1 < len(found.shapes) < 50, found.is_partial) == (True, True)

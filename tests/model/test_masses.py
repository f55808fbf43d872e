"""Mass properties, as OpenUSD adds them up. tests/engines holds them to what the engines build."""

import math

import numpy as np
import pytest
from pxr import Gf, Usd, UsdGeom, UsdPhysics
from random_bodies import BODY, COLLIDER, L_SHAPE, block, mechanism_of, random_bodies, stage_with

from pytest_usdphysics.model.engines import NEWTON, PHYSX


def textbook(prim):
    """Return the volume of a shape, and its moments of inertia for each unit of that."""
    scale = prim.GetAttribute("xformOp:scale").Get()
    if prim.IsA(UsdGeom.Cube):
        sides = np.multiply(Gf.Vec3d(scale), prim.GetAttribute("size").Get())
        return float(sides.prod()), (sides @ sides - sides**2) / 12
    r = prim.GetAttribute("radius").Get()
    ball = 4 / 3 * math.pi * r**3
    if prim.IsA(UsdGeom.Sphere):
        return ball, np.full(3, 0.4 * r**2)
    h = prim.GetAttribute("height").Get()
    tube, caps = math.pi * r**2 * h, ball * prim.IsA(UsdGeom.Capsule)
    across = tube * (r**2 / 4 + h**2 / 12) + caps * (0.4 * r**2 + h**2 / 4 + 3 * h * r / 8)
    moments = np.full(3, across)
    moments["XYZ".index(prim.GetAttribute("axis").Get())] = tube * r**2 / 2 + caps * 0.4 * r**2
    return tube + caps, moments / (tube + caps)


def mass_information(prim):
    information = UsdPhysics.RigidBodyAPI.MassInformation()
    information.volume, moments = textbook(prim)
    information.inertia = Gf.Matrix3f(Gf.Vec3f(*moments * information.volume))
    information.centerOfMass = Gf.Vec3f(0)
    information.localPos = Gf.Vec3f(prim.GetAttribute("xformOp:translate").Get())
    information.localRot = prim.GetAttribute("xformOp:orient").Get()
    return information


@pytest.mark.parametrize("seed", range(3))
def test_random_bodies_weigh_what_openusd_computes(tmp_path, seed):
    (path := tmp_path / "bodies.usda").write_text(stage_with(random_bodies(seed, 40)))
    stage = Usd.Stage.Open(str(path))
    for body in mechanism_of(path).bodies.values():
        api = UsdPhysics.RigidBodyAPI(stage.GetPrimAtPath(body.path))
        mass, moments, centre, rotation = api.ComputeMassProperties(mass_information)
        ours = body.mass_in()
        assert ours.mass == pytest.approx(mass, rel=1e-4)
        assert ours.centre == pytest.approx(tuple(centre), abs=1e-5)
        axes = np.array(Gf.Matrix3d(Gf.Quatd(rotation)))  # one in each row
        inertia = axes.T @ np.diag(moments) @ axes
        assert np.array(ours.inertia) == pytest.approx(inertia, abs=1e-3 * max(moments))


@pytest.mark.parametrize(
    ("approximation", "stated", "in_physx"),
    [
        ("none", 1.875, 4.9375),
        ("sdf", 1.875, 1.875),
        ("convexHull", 4.9375, 4.9375),
        ("boundingCube", 8, 8),
        ("boundingSphere", 95.894, 95.894),
    ],
)
def test_physx_weighs_what_it_collides_with_and_newton_the_mesh(
    tmp_path, approximation, stated, in_physx
):
    chosen = f'uniform token physics:approximation = "{approximation}"'
    shape = block("Mesh", "L", [*COLLIDER, "PhysicsMeshCollisionAPI"], L_SHAPE, chosen)
    (path := tmp_path / "l.usda").write_text(stage_with([block("Xform", "Body", BODY, shape)]))
    body = mechanism_of(path).bodies["/Body"]
    masses = [body.mass_in(engine).mass for engine in (None, PHYSX, NEWTON)]
    assert masses == pytest.approx([stated, in_physx, 1.875], rel=1e-4)


def test_rounding_does_not_turn_an_inertia_that_has_no_axes(tmp_path):
    turned = 'float3 xformOp:rotateXYZ = (10, 20, 30)\ntoken[] xformOpOrder = ["xformOp:rotateXYZ"]'
    inertia = "float3 physics:diagonalInertia = (1, 2, 2.5)"
    text = stage_with([block("Xform", "Body", BODY, turned, inertia, block("Cube", "C", COLLIDER))])
    (path := tmp_path / "cube.usda").write_text(text)
    found = mechanism_of(path).bodies["/Body"].mass_in(PHYSX).inertia
    assert np.allclose(found, np.diag([1, 2, 2.5]))

"""The stage that an engine is given, and the Rig that is read from it."""

import math

import numpy as np
import pytest
from pxr import Usd, UsdGeom

from pytest_usdphysics.model.engines import NEWTON, PHYSX
from pytest_usdphysics.usd.simulated.overlay import FLOOR, Overlay
from pytest_usdphysics.usd.simulated.poses import poses_from_rows, position_and_quaternion

HEADER = '#usda 1.0\n(\nmetersPerUnit = 0.01\nkilogramsPerUnit = 0.001\nupAxis = "Y"\n)\n'
ROBOT = """
def Xform "Robot" {
    def Cube "Arm" (prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI"]) {
        double size = 20
        float3[] extent = [(-1, -1, -1), (1, 1, 1)]
        vector3f physics:velocity = (1, 0, 0)
        double3 xformOp:translate = (0, 100, 0)
        uniform token[] xformOpOrder = ["xformOp:translate"]
    }
    def PhysicsPrismaticJoint "Slider" (prepend apiSchemas = ["PhysicsDriveAPI:linear"]) {
        rel physics:body1 = </Robot/Arm>
        float physics:upperLimit = 50
        float drive:linear:physics:stiffness = 3000
        float drive:linear:physics:maxForce = 1e5
    }
    def PhysicsRevoluteJoint "Hinge" (prepend apiSchemas = ["PhysicsDriveAPI:angular"]) {
        rel physics:body1 = </Robot/Arm>
        float drive:angular:physics:stiffness = 1e7
    }
}
"""


@pytest.fixture
def overlay_of(tmp_path):
    def make(text, search_path=()):
        (tmp_path / "asset").mkdir(exist_ok=True)
        (tmp_path / "asset/robot.usda").write_text(HEADER + text)
        return Overlay(str(tmp_path / "asset/robot.usda"), str(tmp_path), search_path)

    return make


def test_the_rig_is_in_si_units(overlay_of):
    overlay = overlay_of(ROBOT)
    slider, hinge = overlay.rig.axes
    assert overlay.rig.poses["/Robot/Arm"][:3, 3] == pytest.approx([0, 1, 0])
    assert (slider.high, *slider.drive[:3]) == pytest.approx((0.5, 3, 0, 1))
    assert hinge.drive.stiffness == pytest.approx(math.degrees(1))


def test_the_floor_is_under_the_collider_though_its_extent_is_out_of_date(overlay_of):
    overlay = overlay_of(ROBOT)
    assert overlay.add_floor() == pytest.approx(0.89)
    saved = Usd.Stage.Open(overlay.save())
    floor = UsdGeom.Plane.Get(saved, FLOOR)
    assert (floor.GetAxisAttr().Get(), UsdGeom.GetStageMetersPerUnit(saved)) == ("Y", 0.01)
    assert floor.GetLocalTransformation().ExtractTranslation()[1] == pytest.approx(89)


def test_edits_reach_into_instances_and_leave_the_asset_alone(overlay_of, tmp_path):
    overlay = overlay_of(ROBOT + 'def "Copy" (instanceable = true\nreferences = </Robot>) {}')
    before = (tmp_path / "asset/robot.usda").read_bytes()
    overlay.remove_velocities()
    overlay.aim_drives(dict.fromkeys(overlay.rig.axes, (0.02, 0.0)))
    saved = Usd.Stage.Open(overlay.save())
    target = saved.GetAttributeAtPath("/Copy/Slider.drive:linear:physics:targetPosition")
    assert target.Get() == pytest.approx(2)
    assert saved.GetAttributeAtPath("/Copy/Arm.physics:velocity").Get() == (0, 0, 0)
    assert [file.read_bytes() for file in (tmp_path / "asset").iterdir()] == [before]


def test_what_only_the_search_path_finds_is_there_for_any_usd(overlay_of, tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/part.usda").write_text(HEADER + ROBOT)
    overlay = overlay_of('def "R" (references = @part.usda@</Robot>) {}', [str(tmp_path / "parts")])
    saved = Usd.Stage.Open(overlay.save())
    assert (bool(saved.GetPrimAtPath("/R/Arm")), overlay.metres) == (True, 0.01)


@pytest.mark.parametrize(
    ("values", "rates"),
    [
        ("", (None, None)),
        ("int newton:timeStepsPerSecond = 0", (None, None)),
        ("double mjc:option:timestep = 0.002", (500, 500)),
        (
            "int newton:timeStepsPerSecond = 1000\nuint physxScene:timeStepsPerSecond = 60",
            (60, 1000),
        ),
    ],
)
def test_each_engine_prefers_its_own_rate(overlay_of, values, rates):
    overlay = overlay_of(f'def PhysicsScene "Scene" {{\n{values}\n}}')
    assert (overlay.scene_rate(PHYSX), overlay.scene_rate(NEWTON)) == rates


@pytest.mark.parametrize(
    ("joint", "values", "holds"),
    [
        ("PhysicsJoint", "", False),
        ("PhysicsDistanceJoint", "", False),
        ("PhysicsDistanceJoint", "float physics:maxDistance = 1", True),
        ("PhysicsFixedJoint", "bool physics:jointEnabled = false", False),
        ("PhysicsSphericalJoint", "", True),
    ],
)
def test_a_joint_that_lets_its_bodies_drift_joins_nothing(overlay_of, joint, values, holds):
    body = 'def Cube "{}" (prepend apiSchemas = ["PhysicsRigidBodyAPI"]) {{}}\n'
    ends = "rel physics:body0 = </A>\nrel physics:body1 = </B>"
    text = f'{body.format("A")}{body.format("B")}def {joint} "J" {{\n{ends}\n{values}\n}}'
    assert ("/B" in overlay_of(text).rig.joined_to("/A")) == holds


def test_poses_convert_both_ways():
    half = math.sqrt(0.5)
    (pose,) = poses_from_rows(np.array([[100, 0, 0, 0, 0, half, half]]), metres=0.01)
    assert pose @ [1, 0, 0, 1] == pytest.approx([1, 1, 0, 1], abs=1e-6)
    assert position_and_quaternion(pose, 0.01) == pytest.approx([100, 0, 0, half, 0, 0, half])

"""The stage that an engine is given."""

import math
import tempfile

import pytest
from pxr import Usd, UsdGeom

from pytest_usdphysics.model.engines import NEWTON, PHYSX
from pytest_usdphysics.model.parts import Drive
from pytest_usdphysics.simulation.outcomes import Job
from pytest_usdphysics.simulation.overlay import Overlay
from pytest_usdphysics.simulation.specimen import FLOOR, Setup
from pytest_usdphysics.simulation.verdicts import floor_for

from stages import body, prim, selecting, variant_set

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
    def make(text, search_path=(), engine=PHYSX):
        folder = tempfile.mkdtemp(dir=tmp_path)
        (tmp_path / "asset").mkdir(exist_ok=True)
        (tmp_path / "asset/robot.usda").write_text(HEADER + text)
        return Overlay(
            Job(str(tmp_path / "asset/robot.usda"), search_path=search_path), engine, folder
        )

    return make


def arranged(overlay, **setup):
    with overlay.temporarily():
        overlay.arrange(Setup(**setup))
        return Usd.Stage.Open(overlay.save())


def test_a_test_drive_is_in_the_stages_units_and_is_gone_after_the_run(overlay_of):
    overlay = overlay_of(ROBOT)
    before = overlay.stage.GetRootLayer().ExportToString()
    saved = arranged(overlay, test_drives=dict.fromkeys(overlay.specimen.axes, Drive(stiffness=2)))
    names = "Slider.drive:linear:physics:stiffness", "Slider.drive:linear:physics:maxForce"
    names += ("Hinge.drive:angular:physics:stiffness",)
    values = [saved.GetAttributeAtPath(f"/Robot/{name}").Get() for name in names]
    assert values == pytest.approx([2000, None, math.radians(2e7)])
    assert overlay.stage.GetRootLayer().ExportToString() == before


def test_the_floor_is_under_the_collider_though_its_extent_is_out_of_date(overlay_of):
    overlay = overlay_of(ROBOT[: ROBOT.index("def PhysicsPrismaticJoint")] + "}")
    saved = arranged(overlay, floor=floor_for(overlay.specimen))
    floor = UsdGeom.Plane.Get(saved, FLOOR)
    assert (floor.GetAxisAttr().Get(), UsdGeom.GetStageMetersPerUnit(saved)) == ("Y", 0.01)
    assert floor.GetLocalTransformation().ExtractTranslation()[1] == pytest.approx(89)


def test_edits_reach_into_instances_and_leave_the_asset_alone(overlay_of, tmp_path):
    overlay = overlay_of(ROBOT + 'def "Copy" (instanceable = true\nreferences = </Robot>) {}')
    before = (tmp_path / "asset/robot.usda").read_bytes()
    targets = dict.fromkeys(overlay.specimen.axes, (0.02, 0.0))
    saved = arranged(overlay, is_still=True, targets=targets)
    target = saved.GetAttributeAtPath("/Copy/Slider.drive:linear:physics:targetPosition")
    assert target.Get() == pytest.approx(2)
    assert saved.GetAttributeAtPath("/Copy/Arm.physics:velocity").Get() is None
    assert [file.read_bytes() for file in (tmp_path / "asset").iterdir()] == [before]


def test_what_only_the_search_path_finds_is_there_for_any_usd(overlay_of, tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/part.usda").write_text(HEADER + ROBOT)
    overlay = overlay_of('def "R" (references = @part.usda@</Robot>) {}', [str(tmp_path / "parts")])
    saved = Usd.Stage.Open(overlay.save())
    assert (bool(saved.GetPrimAtPath("/R/Arm")), overlay.units.meters) == (True, 0.01)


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
    scene = f'def PhysicsScene "Scene" {{\n{values}\n}}'
    assert tuple(overlay_of(scene, engine=each).scene_rate() for each in (PHYSX, NEWTON)) == rates


@pytest.mark.parametrize(
    ("sets", "in_physx", "in_newton"),
    [
        ({"Physics": "physx physics mujoco"}, [], ["Physics = mujoco"]),
        ({"physics": "Other PhysX Physics"}, ["physics = PhysX"], ["physics = Physics"]),
        ({"Physics": "PhysX None"}, [], []),
        ({"Physics": "None PhysX"}, [], []),  # it is off on purpose
        (
            {"PhysX": "Enabled Disabled", "Newton": "Disabled Enabled"},
            [],
            ["PhysX = Disabled", "Newton = Enabled"],
        ),
    ],
)
def test_each_engine_gets_its_own_variant(overlay_of, sets, in_physx, in_newton):
    """The first variant of each set is the authored one."""
    variants = [variant_set(n, **dict.fromkeys(names.split(), "")) for n, names in sets.items()]
    meta = selecting(**{name: names.split()[0] for name, names in sets.items()})
    for engine, expected in (PHYSX, in_physx), (NEWTON, in_newton):
        chosen = overlay_of(body("R", *variants, meta=meta), engine=engine).variants
        assert chosen == expected


def test_a_layer_that_only_an_engines_variant_lacks_is_noticed(overlay_of):
    variants = variant_set("Physics", physx="", mujoco=prim("P", meta="payload = @gone.usda@"))
    text = body("R", variants, meta=selecting(Physics="physx"))
    assert overlay_of(text).broken_arcs == []
    assert "gone.usda" in overlay_of(text, engine=NEWTON).broken_arcs[0]

"""The example project's assets do what their files say."""

import numpy as np
import pytest
from simulated_stages import failed

TORSO, ARM = "/Shoulder/Torso", "/Shoulder/Torso/UpperArm"
CASE, DOOR = "/Safe/Case", "/Safe/Case/Door"


def held_up(asset, body, at, inside="", is_articulation=False):
    """The asset, with one body fixed to the world."""
    top = body.split("/")[1]
    schemas = '(prepend apiSchemas = ["PhysicsArticulationRootAPI"])' * is_articulation
    return f"""#usda 1.0
(
    metersPerUnit = 1
    upAxis = "Z"
    subLayers = [@{asset.as_posix()}@]
)
over "{top}" {schemas} {{
    def PhysicsFixedJoint "Stand" {{
        rel physics:body1 = <{body}>
        point3f physics:localPos0 = {at}
    }}
    {inside}
}}
"""


@pytest.fixture
def assets(project):
    return project / "example_project/assets"


SOUND = ["assets/arm/arm.usda", "assets/camera/camera.usda"]
OUTSIDE_ARTICULATIONS = ["assets/platform.usda", "assets/safe/safe.usda", "assets/shoulder.usda"]
BROKEN = {
    "broken/arm_too_weak.usda": ["hold"],
    "broken/gripper_fingers_overlap.usda": ["rest"],
}
# tox runs those of Newton on its oldest supported release too.
FAILURES = {
    "physx": {**{asset: [] for asset in SOUND + OUTSIDE_ARTICULATIONS}, **BROKEN},
    "newton": {**{asset: [] for asset in SOUND}, "assets/safe/safe.usda": ["load"], **BROKEN},
}
FAILURES["physx"]["broken/drawer_blocked.usda"] = ["range"]
FAILURES["physx"]["broken/flat_arm_gripper_loose.usda"] = ["gravity"]


@pytest.mark.parametrize(("engine", "asset"), [(e, a) for e in FAILURES for a in FAILURES[e]])
def test_each_asset_fails_what_it_is_meant_to(simulate, project, engine, asset):
    said = simulate(engine, project / "example_project" / asset)
    assert failed(said) == FAILURES[engine][asset], said


def widest_swing(played):
    return np.degrees(np.arccos(played.poses[ARM][:, 0, 0].min()))


def test_the_shoulder_falls_to_its_cone_and_stays_inside(run_stage, assets):
    played = run_stage("physx", held_up(assets / "shoulder.usda", TORSO, (0, 0, 1.2)))
    assert widest_swing(played) == pytest.approx(60, abs=2)


def test_newton_refuses_the_shoulder_or_ignores_its_cone(run_stage, assets):
    assert "articulation" in run_stage("newton", assets / "shoulder.usda").refusal
    stage = held_up(assets / "shoulder.usda", TORSO, (0, 0, 1.2), is_articulation=True)
    assert widest_swing(run_stage("newton", stage)) > 90


def door_sag(run_stage, engine, assets, newtons, is_articulation=False):
    load = f'over "Case" {{\nover "Door" {{\nfloat physics:mass = {newtons / 9.81}\n}}\n}}'
    stage = held_up(assets / "safe/safe.usda", CASE, (0, 0, 0.3), load, is_articulation)
    return run_stage(engine, stage).moved(DOOR)


def test_the_safes_hinge_holds_below_its_force_and_breaks_above(run_stage, assets):
    assert door_sag(run_stage, "physx", assets, newtons=3000) < 0.01  # the first step peaks higher
    assert door_sag(run_stage, "physx", assets, newtons=6000) > 0.5


def test_newton_refuses_the_safe_and_no_articulation_lets_it_break(run_stage, assets):
    assert "articulation" in run_stage("newton", assets / "safe/safe.usda").refusal
    for engine in ("physx", "newton"):
        assert door_sag(run_stage, engine, assets, newtons=6000, is_articulation=True) < 0.01

"""What the rule `source` takes for granted about the engines."""

import pytest
from small_arm import arm

from stages import prim


@pytest.mark.parametrize("engine", ["physx", "newton"])
def test_no_engine_scales_the_masses_to_mujocos_total(run_stage, stage_file, engine):
    total = "uniform double mjc:compiler:setTotalMass = 40"
    scene = prim("Scene", total, kind="PhysicsScene", apis=["MjcSceneAPI"])
    played = run_stage(engine, stage_file(arm(outside=[scene])), seconds=0.01)
    assert played.bodies["/Robot/Arm"].mass == pytest.approx(2)

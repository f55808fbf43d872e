"""What the rule `source` takes for granted about the engines."""

import pytest
from small_arm import arm, link, shape

from stages import prim


@pytest.mark.parametrize("engine", ["physx", "newton"])
def test_no_engine_scales_the_masses_to_mujocos_total(run_stage, engine):
    """Base states 2 kg, and Arm gets 1 kg from its collider."""
    total = "uniform double mjc:compiler:setTotalMass = 40"
    scene = prim("Scene", total, kind="PhysicsScene", apis=["MjcSceneAPI"])
    usd = arm(moving=link("Arm", shape(), values=""), outside=[scene])
    played = run_stage(engine, usd, seconds=0.01)
    masses = [played.bodies[f"/Robot/{name}"].mass for name in ("Base", "Arm")]
    assert masses == pytest.approx([2, 1], rel=1e-4)

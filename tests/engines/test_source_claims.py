"""What the rule `source` takes for granted about the engines."""

import math

import pytest
from small_arm import NEWTON_TIE, PHYSX_TIE, SLIDER, arm, hand, hinge, link, shape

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


@pytest.mark.parametrize(("engine", "per_degree"), [("physx", 1), ("newton", math.radians(1))])
@pytest.mark.parametrize(
    ("api", "leader", "factor"),
    [
        (NEWTON_TIE, "newton:mimicJoint", "newton:mimicCoef1 = 0.01"),
        (PHYSX_TIE, "physxMimicJoint:rotY:referenceJoint", "physxMimicJoint:rotY:gearing = -0.01"),
    ],
    ids=["newton's schema", "physx's schema"],
)
def test_a_slider_follows_a_hinge_in_degrees_or_radians(
    run_stage, engine, per_degree, api, leader, factor
):
    values = f"lowerLimit = -1; upperLimit = 1; rel {leader} = </Robot/Hinge>; {factor}"
    driven = hinge(drive="stiffness = 2; damping = 0.2; targetPosition = 20")
    played = run_stage(
        engine, arm(hand(values, apis=[api], kind=SLIDER), joint=driven), gravity=False
    )
    degrees, metres = (played.joint_positions(f"/Robot/{name}")[-1] for name in ("Hinge", "Wrist"))
    assert degrees > 10
    assert metres == pytest.approx(0.01 * per_degree * degrees, rel=0.05)

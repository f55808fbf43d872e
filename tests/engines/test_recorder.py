"""What is recorded is what the engine did, in our units, whichever engine it is."""

import numpy as np
import pytest
from simulated_stages import arm, box

pytestmark = pytest.mark.parametrize("engine", ["physx", "newton"])


def test_a_body_falls_freely_or_onto_the_floor_or_not_at_all(run_stage, engine):
    stage = box("Crate", at=(0, 0, 1))
    assert run_stage(engine, stage).position("/Crate")[2] == pytest.approx(1 - 9.81 / 8, abs=0.02)
    assert run_stage(engine, stage, floor=True).moved("/Crate") == pytest.approx(0.01, abs=0.002)
    assert run_stage(engine, stage, gravity=False).moved("/Crate") < 1e-6


def test_what_the_engine_built(run_stage, engine):
    extra = """float3 physics:diagonalInertia = (2, 3, 4)
        quatf physics:principalAxes = (0.70710678, 0, 0, 0.70710678)
        point3f physics:centerOfMass = (0.1, 0, 0)"""
    played = run_stage(engine, box("Crate", mass=5, extra=extra), seconds=0)
    mass, centre, inertia, shapes = played.bodies["/Crate"]
    assert (mass, shapes, played.errors) == (5, 1, [])
    assert centre == pytest.approx([0.1, 0, 0])
    assert inertia == pytest.approx(np.diag([3, 2, 4]), abs=1e-4)


def test_a_joint_is_measured_in_the_sense_of_its_drive(run_stage, engine):
    played = run_stage(engine, arm(drive={"stiffness": 5, "damping": 0.3, "targetPosition": 20}))
    assert played.joint_order == ["/Robot/Hinge"]
    assert played.joint_positions("/Robot/Hinge")[-1] == pytest.approx(20, abs=1)
    assert played.turned("/Robot/Arm") == pytest.approx(20, abs=1)


def test_overlapping_colliders_are_named(run_stage, engine):
    played = run_stage(engine, box("A") + box("B", at=(0.08, 0, 0)), seconds=0, gravity=False)
    assert played.overlaps == [(pytest.approx(0.02, abs=1e-3), "/A/Shape", "/B/Shape")]


def test_a_complaint_is_kept_and_does_not_reach_the_next_stage(run_stage, engine):
    played = run_stage(engine, arm(extra=WELD.format("Again") + WELD.format("Thrice")), seconds=0)
    assert played.refusal or played.errors
    played = run_stage(engine, arm(), seconds=0)
    assert (played.refusal, played.errors) == ("", [])


WELD = """def PhysicsFixedJoint "{}" {{
    rel physics:body0 = </Robot/Base>
    rel physics:body1 = </Robot/Arm>
}}
"""

"""Our reading of values, against that of OpenUSD's physics parser."""

import math
import random

import pytest
from pxr import Sdf, Usd, UsdPhysics, Vt

from pytest_usdphysics import check
from pytest_usdphysics.model.mechanism import PHYSICS
from pytest_usdphysics.model.parts import as_bound
from pytest_usdphysics.usd.mechanism import read_open_stage

from stages import as_layer, body, joint, layer, prim

TYPES = {
    "bool": ["bool", "bool", "int", "float"],
    "float": ["float", "float", "double", "int", "half"],
    "point3f": ["point3f", "float3", "double3", "point3d", "half3"],
    "quatf": ["quatf", "quatf", "quatd", "quath"],
    "token": ["token", "token", "string"],
}
BOUNDS = [-20, -1, 3, 40]


def random_values(rng, **choices):
    """Author some of the values, each in the right type or a wrong one."""
    for name, (right_type, values) in choices.items():
        if rng.random() < 0.75:
            yield f"{rng.choice(TYPES[right_type])} {name.replace('_', ':')} = {rng.choice(values)}"


def random_stage(rng):
    kind, axis = rng.choice([("Revolute", "angular"), ("Prismatic", "linear"), ("", "transY")])
    flag, limit = ("bool", [0, 1]), ("float", BOUNDS)
    choices = {
        "physics_jointEnabled": flag,
        "physics_excludeFromArticulation": flag,
        "physics_breakForce": ("float", [0, 5]),
        "physics_localPos0": ("point3f", [(1, 2, 3), (0, -4, 0)]),
        "physics_localRot1": ("quatf", [(0, 1, 0, 0), (0.5, 0.5, 0.5, 0.5)]),
        **{
            f"drive_{axis}_physics_{name}": ("float", [2, 7])
            for name in ("stiffness", "damping", "maxForce", "targetPosition", "targetVelocity")
        },
    }
    if kind:
        choices |= {"physics_lowerLimit": limit, "physics_upperLimit": limit}
        choices["physics_axis"] = "token", ['"Y"', '"Z"']
    else:
        choices |= {"limit_transY_physics_low": limit, "limit_transY_physics_high": limit}
    apis = [f"PhysicsDriveAPI:{axis}", *["PhysicsLimitAPI:transY"] * (not kind)]
    weaker = prim("Weaker", *random_values(rng, **choices), kind="", specifier="class")
    hinge = joint(
        "/Robot/A",
        "/Robot/B",
        *random_values(rng, **choices),
        kind=f"Physics{kind}Joint",
        apis=apis,
        meta="inherits = </Weaker>",
    )
    link = body("B", *random_values(rng, physics_kinematicEnabled=flag))
    free = body("C", *random_values(rng, physics_rigidBodyEnabled=flag))
    return Usd.Stage.Open(as_layer(layer(prim("Robot", body("A"), link, free, hinge), weaker)))


def parsed(stage):
    parse = getattr(UsdPhysics, "UsdPhysicsLoadStageFromPrimRange", None)
    groups = (parse or UsdPhysics.LoadUsdPhysicsFromRange)(stage, [Sdf.Path("/Robot")]).values()
    return {str(each.primPath): each for _, descriptions in groups for each in descriptions}


@pytest.mark.parametrize("seed", range(5))
def test_frames_limits_drives_and_flags_are_read_as_the_parser_reads_them(seed):
    rng, mistyped = random.Random(seed), 0
    for _ in range(40):
        stage = random_stage(rng)
        ours, theirs = read_open_stage(stage, PHYSICS), parsed(stage)
        for link in ours.bodies.values():
            assert link.enabled == theirs[link.path].rigidBodyEnabled
            assert link.kinematic == theirs[link.path].kinematicBody
        (hinge,) = ours.joints.values()
        other = theirs[hinge.path]
        assert (hinge.state == "enabled") == other.jointEnabled
        assert hinge.excluded == other.excludeFromArticulation
        assert hinge.breaks.get("breakForce", math.inf) == other.breakForce
        first, second = hinge.frames
        turn = other.localPose1Orientation
        assert first.position == pytest.approx(list(other.localPose0Position))
        assert second.rotation == pytest.approx([turn.real, *turn.imaginary])
        if hinge.kind == "generic":
            limit, drive = other.jointLimits[0].second, other.jointDrives[0].second
        else:
            limit, drive = other.limit, other.drive
            assert "XYZ"[hinge.direction] == str(other.axis)
        (axis,) = (axis for axis in hinge.axes if axis.drive)
        unit = math.radians(1) if axis.turns else 1
        travels = axis.low, axis.high, axis.drive.target_position, axis.drive.target_velocity
        written = limit.lower, limit.upper, drive.targetPosition, drive.targetVelocity
        assert [travel / unit for travel in travels] == pytest.approx(written)
        gains = axis.drive.stiffness * unit, axis.drive.damping * unit
        assert gains == pytest.approx((drive.stiffness, drive.damping))
        assert axis.drive.max_force == as_bound(drive.forceLimit)
        mistyped += sum(map(len, ours.mistyped.values()))
    assert mistyped > 100


def test_a_meters_per_unit_that_is_a_float_is_read():
    """As Blender 2.8 and 2.9 wrote it. Text would turn it into a double."""
    stage = Usd.Stage.Open(as_layer(layer(body("Robot"))))
    stage.GetRootLayer().pseudoRoot.SetInfo("metersPerUnit", Vt.Float(0.5))
    assert read_open_stage(stage, ()).units.meters == 0.5
    assert check(stage)[0].outcome == "pass"

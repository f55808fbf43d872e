"""Seeded robots: written differently they are the same, and one fault is told once."""

import copy
import math
import random
import re

import numpy as np
import pytest
from pxr import Gf

from pytest_usdphysics import check

from random_robots import as_mjcf, as_urdf, as_usd, random_parts, some_pose, turned

CHANGES = ("reframe", "move", "bend", "rename", "merge", "rescale", "swap", "shuffle")


@pytest.fixture
def differences(tmp_path):
    """Give the message of each failed test, by the name of its prim."""

    def differences(source, usd, **settings):
        (tmp_path / "robot.xml").write_text(source)
        (tmp_path / "robot.usda").write_text(usd)
        results = check(tmp_path / "robot.usda", rules="source", source="robot.xml", **settings)
        assert len(results) > 3
        assert all(result.outcome != "skip" for result in results)
        failed = [result for result in results if result.outcome == "fail"]
        return {result.prim.rpartition("/")[2]: result.message for result in failed}

    return differences


@pytest.mark.parametrize("write", [as_urdf, as_mjcf])
@pytest.mark.parametrize("seed", range(12))
def test_the_same_robot_written_differently_has_no_difference(differences, seed, write):
    parts = random_parts(seed)
    changes = CHANGES if seed < 4 else random.Random(seed).sample(CHANGES, 4)
    assert differences(write(parts), as_usd(parts, *changes, seed=seed)) == {}


def shifted(part):
    part.origin = part.origin * Gf.Matrix4d(1).SetTranslate((0.02, 0.01, -0.015))


def zero_turned(part):
    part.origin = Gf.Matrix4d(1).SetRotate(Gf.Rotation(part.axis, 20)) * part.origin


def tilted(part):
    part.axis = (part.axis + Gf.Cross(part.axis, Gf.Vec3d(0.1, 0.2, 0.3))).GetNormalized()


def setting(name, change):
    return lambda part: setattr(part, name, change(getattr(part, name)))


JOINT_FAULTS = {
    "anchor": [shifted, zero_turned],
    "axis": [tilted, setting("axis", lambda axis: -axis)],
    "type": [setting("kind", lambda _: "prismatic"), setting("kind", lambda _: "fixed")],
    "limits": [setting("limits", lambda ends: (ends[0], ends[1] + math.radians(0.2)))],
    "effort": [setting("effort", lambda effort: effort * 1.02)],
    "velocity": [setting("velocity", math.degrees)],
    "damping": [setting("damping", lambda _: 0)],
}
BODY_FAULTS = {
    "mass": [setting("mass", lambda mass: mass * 1.02)],
    "centre": [setting("centre", lambda centre: centre + Gf.Vec3d(0, 0.005, 0))],
    "inertia": [setting("inertia", lambda tensor: turned(tensor, some_pose(random.Random(1))))],
}
FAULTS = [(kind, f) for kind, faults in {**JOINT_FAULTS, **BODY_FAULTS}.items() for f in faults]


@pytest.mark.parametrize("changes", [(), ("reframe", "move", "bend", "rescale", "swap")])
@pytest.mark.parametrize(("kind", "plant"), FAULTS)
def test_one_fault_is_told_once_at_its_place(differences, kind, plant, changes):
    for seed in range(4):
        parts = random_parts(seed)
        for part in parts:
            part.mimic = None
        broken = copy.deepcopy(parts)
        hinges = [part for part in broken[1:] if part.kind == "revolute"]
        part = random.Random(seed).choice(broken if kind in BODY_FAULTS else hinges)
        plant(part)
        found = differences(as_urdf(parts), as_usd(broken, *changes, seed=seed))
        is_last = not any(other.parent is part for other in broken)
        if kind == "anchor" and changes and is_last and list(found) == [part.name]:
            continue  # without its frame, a last link that is moved looks like a moved centre
        assert list(found) == [part.name if kind in BODY_FAULTS else part.joint], seed
        (message,) = found.values()
        assert message.count("differs in") == 1
        assert f"differs in {kind}" in message


def test_a_message_has_both_values_and_both_lines(differences):
    parts = random_parts(0)
    parts[1].kind = "revolute"
    source = as_urdf(parts)
    parts[1].limits = (parts[1].limits[0], math.pi / 2)
    usd = as_usd(parts)
    message = differences(source, usd)["link_1_joint"]
    source_line = 1 + next(n for n, line in enumerate(source.splitlines()) if "<limit" in line)
    usd_line = 1 + next(n for n, line in enumerate(usd.splitlines()) if "upperLimit" in line)
    assert f"to {math.degrees(random_parts(0)[1].limits[1]):.5g} degrees in the URDF" in message
    assert "to 90 degrees in the USD" in message
    assert f"robot.xml:{source_line}\n" in message
    assert f"robot.usda:{usd_line}\n" in message


@pytest.mark.parametrize("change", [lambda a, b: (-a, b), lambda a, b: (a, 0), None])
def test_a_wrong_or_lost_mimic(differences, change):
    parts = random_parts(0)
    source, follower = as_urdf(parts), next(part for part in parts if part.mimic)
    follower.mimic = change and (follower.mimic[0], *change(*follower.mimic[1:]))
    ((name, message),) = differences(source, as_usd(parts)).items()
    assert (name, "differs in mimic" in message) == (follower.joint, True)


@pytest.mark.parametrize("kind", ["revolute", "fixed"])
def test_a_wrong_parent_is_one_difference(differences, kind):
    parts = random_parts(0, count=5)
    for part, parent in zip(parts[1:], parts, strict=False):
        part.parent, part.kind, part.mimic = parent, "revolute", None
    parts[4].kind = kind
    source = as_urdf(parts)
    parts[4].parent = parts[1]
    ((name, message),) = differences(source, as_usd(parts)).items()
    assert name == ("link_4" if kind == "fixed" else "link_4_joint")
    assert "differs in tree" in message


@pytest.mark.parametrize("kind", ["revolute", "fixed"])
@pytest.mark.parametrize("lacking", ["USD", "URDF"])
def test_a_part_on_one_side_only(differences, kind, lacking):
    parts = random_parts(0)
    parts[-1].kind, parts[-1].mimic, parts[-1].mass = kind, None, 0.004
    source, usd = (parts, parts[:-1]) if lacking == "USD" else (parts[:-1], parts)
    ((name, message),) = differences(as_urdf(source), as_usd(usd)).items()
    assert name == ""
    assert f"The {lacking} lacks" in message
    assert "link_7" in message


def test_a_light_link_on_a_heavy_one_has_its_own_tolerance(differences):
    parts = random_parts(0)
    parts[-1].kind, parts[-1].mimic, parts[-1].mass = "fixed", None, 0.004
    source = as_urdf(parts)
    parts[-1].mass = 0.006
    assert list(differences(source, as_usd(parts))) == ["link_7"]


def test_rounding_does_not_add_up_along_a_chain(differences):
    parts = random_parts(0, count=20)
    for part, parent in zip(parts[1:], parts, strict=False):
        part.parent = parent
    source = as_urdf(parts)
    for part in (part for part in parts[1:] if part.kind != "fixed"):
        part.origin = Gf.Matrix4d(Gf.Rotation((1, 0, 0), 0.04), (0.0003, 0, 0)) * part.origin
    assert differences(source, as_usd(parts)) == {}


@pytest.mark.parametrize("plant", [shifted, zero_turned, tilted])
def test_a_base_without_mass_hides_no_fault_of_the_first_joint(differences, plant):
    parts = random_parts(0, count=4)
    for part, parent in zip(parts[1:], parts, strict=False):
        part.parent, part.kind = parent, "revolute"
    parts[0].mass, parts[3].mimic = 1e-6, None
    source = as_urdf(parts)
    plant(parts[1])
    assert list(differences(source, as_usd(parts, "move"))) == ["link_1_joint"]


@pytest.mark.parametrize("changes", [(), ("move",)])
def test_a_base_is_not_turned_to_explain_the_inertias_of_all_links(differences, changes):
    parts = random_parts(0, count=4)
    for part, parent in zip(parts[1:], parts, strict=False):
        part.parent, part.kind, part.mimic = parent, "revolute", None
    parts[1].axis, parts[1].origin = Gf.Vec3d(0, 0, 1), Gf.Matrix4d(1).SetTranslate((0, 0, 0.3))
    source = as_urdf(parts)
    for part in parts:
        part.inertia = turned(part.inertia, Gf.Matrix4d(Gf.Rotation((0, 0, 1), 90), (0, 0, 0)))
    found = differences(source, as_usd(parts, *changes))
    assert list(found) == [part.name for part in parts]
    assert all("differs in inertia" in message for message in found.values())


def test_a_urdf_leaves_anchoring_open_and_an_mjcf_does_not(differences):
    parts = random_parts(0)
    free = as_usd(parts).replace('def PhysicsFixedJoint "anchor"', 'def Scope "anchor"')
    assert differences(as_urdf(parts), free) == {}
    assert "free in the world in the USD" in differences(as_mjcf(parts), free)["link_0"]


def test_a_kind_that_is_tuned_on_purpose_can_be_ignored(differences):
    parts = random_parts(0)
    source = as_urdf(parts)
    parts[1].damping, parts[2].mass = 9, 9
    assert list(differences(source, as_usd(parts), source_ignore="damping")) == ["link_2"]
    with pytest.raises(ValueError, match="Did you mean centre"):
        differences(source, as_usd(parts), source_ignore="center")


@pytest.mark.parametrize("value", ["upperLimit = ", "physics:mass = "])
def test_nan_is_a_difference(differences, value):
    parts = random_parts(0)
    usd = re.sub(re.escape(value) + r"[-\d.]+", value + "nan", as_usd(parts), count=1)
    (message,) = differences(as_urdf(parts), usd).values()
    assert "nan" in message


CUBE = """#usda 1.0
(metersPerUnit = 1)
def Cube "Base" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI"]) { double size = 0.1
}
def Cube "Lid" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI"]) { double size = 0.1
}
def PhysicsRevoluteJoint "Hinge" {
    rel physics:body0 = </Base>
    rel physics:body1 = </Lid>
}
"""


@pytest.mark.parametrize(("mass", "failing"), [(1, []), (2, ["Lid"])])
def test_a_mass_left_to_the_colliders_is_compared_by_its_estimate(differences, mass, failing):
    link = '<link name="{}"><inertial><origin xyz="1 0 0"/><mass value="{}"/></inertial></link>'
    hinge = '<joint name="Hinge" type="continuous"><parent link="Base"/><child link="Lid"/></joint>'
    source = f"<robot>{link.format('Base', 1)}{link.format('Lid', mass)}{hinge}</robot>"
    found = differences(source, CUBE)
    assert list(found) == failing
    assert all("an estimate from its colliders" in message for message in found.values())


def test_a_sensor_without_an_inertial_hides_no_wrong_mass_of_its_parent(differences):
    parts = random_parts(0)
    sensor = """<link name="eye"><collision/></link>
    <joint name="mount" type="fixed"><parent link="link_1"/><child link="eye"/></joint></robot>"""
    source = as_urdf(parts).replace("</robot>", sensor)
    assert differences(source, as_usd(parts)) == {}
    parts[1].mass *= 2
    assert list(differences(source, as_usd(parts))) == ["link_1"]


@pytest.mark.parametrize("changes", [(), ("move", "bend"), ("reframe",)])
def test_an_arm_with_all_its_axes_reversed(differences, changes):
    """Its links are round, so each could be turned over to explain the next reversed axis."""
    parts = random_parts(0, count=7)
    parts[0].centre = Gf.Vec3d(0, 0, 0)
    for part, parent, axis in zip(parts[1:], parts, (2, 1, 1, 1, 2, 1), strict=False):
        part.parent, part.kind, part.mimic = parent, "revolute", None
        part.origin = Gf.Matrix4d(1).SetTranslate((0, 0, 0.1))
        part.axis, part.centre, part.inertia = Gf.Vec3d.Axis(axis), parent.centre, np.eye(3)
    source = as_urdf(parts)
    for part in parts:
        part.axis = -part.axis
    found = differences(source, as_usd(parts, *changes))
    assert list(found) == [part.joint for part in parts[1:]]
    assert all(re.findall(r"differs in \w+", m) == ["differs in axis"] for m in found.values())


def test_an_inertia_that_is_far_off_is_told_as_a_factor(differences):
    parts = random_parts(0)
    source = as_urdf(parts)
    parts[1].inertia = parts[1].inertia * 10_000
    assert "10,000 times as large" in differences(source, as_usd(parts))["link_1"]

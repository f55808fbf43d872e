"""What `read_robots` says of a robot is what the engines make of it."""

import re

import numpy as np
import pytest

from pytest_usdphysics import read_robots

from random_robots import as_mjcf, as_urdf, as_usd, random_parts
from stages import ROOT_API, prim


def sound_parts(seed):
    parts = random_parts(seed)
    for part in parts:
        part.mimic = None
    return parts


@pytest.mark.parametrize("engine", ["physx", "newton"])
@pytest.mark.parametrize("seed", range(3))
def test_masses_and_the_order_of_joints(run_stage, stage_file, engine, seed):
    path = stage_file(as_usd(sound_parts(seed), "reframe", "move", "shuffle", seed=seed))
    played, (robot,) = run_stage(engine, path, seconds=0.01), read_robots(path)
    moving = {joint.path: joint.name for joint in robot.joints}
    assert [moving[p] for p in played.joint_order if p in moving] == robot.joint_order(engine)
    for link in robot.links:
        built, pose = played.bodies[link.path], played.authored[link.path]
        rotation = pose[:3, :3]
        assert built.mass == pytest.approx(link.mass, rel=1e-4)
        centre = rotation @ built.centre + pose[:3, 3]
        assert centre == pytest.approx(link.centre_of_mass, abs=1e-4)
        inertia = rotation @ np.reshape(built.inertia, (3, 3)) @ rotation.T
        assert inertia == pytest.approx(np.array(link.inertia), abs=1e-4)


@pytest.mark.parametrize("engine", ["physx", "newton"])
@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("has_base", [False, True])
def test_the_order_of_a_free_robots_joints(run_stage, stage_file, engine, seed, has_base):
    text = as_usd(sound_parts(seed), "shuffle", seed=seed)
    text = text.replace('def PhysicsFixedJoint "anchor"', 'def Scope "anchor"')
    if has_base:
        text = text.replace(ROOT_API, "MotionAPI")
        text = re.sub(r'("link_0"[^[]*\[)', rf'\1"{ROOT_API}", ', text)
    (robot,) = read_robots(path := stage_file(text))
    order = run_stage(engine, path, seconds=0.01).joint_order
    assert [joint.removeprefix("/Robot/") for joint in order] == robot.joint_order(engine)


@pytest.mark.parametrize("engine", ["physx", "newton"])
def test_the_order_of_joints_of_every_type_on_one_link(run_stage, stage_file, engine):
    mass = "float physics:mass = 1\nfloat3 physics:diagonalInertia = (1, 1, 1)"
    prims = [prim("Base", mass, apis=["PhysicsRigidBodyAPI", "PhysicsMassAPI"])]
    locked = ["transX", "transY", "transZ", "rotY", "rotZ"]
    locks = [f"float limit:{axis}:physics:{end}" for axis in locked for end in ("low=1", "high=-1")]
    kinds = {"z": "Revolute", "a9": "Revolute", "a10": "Revolute", "B": "Prismatic", "A": ""}
    for name, kind in {**kinds, "_c": "Spherical"}.items():
        ends = f"rel physics:body0 = </R/Base>\nrel physics:body1 = </R/L{name}>"
        lines, apis = ([], []) if kind else (locks, [f"PhysicsLimitAPI:{axis}" for axis in locked])
        prims.append(prims[0].replace("Base", f"L{name}"))
        prims.append(prim(name, ends, *lines, kind=f"Physics{kind}Joint", apis=apis))
    anchor = prim("Anchor", "rel physics:body1 = </R/Base>", kind="PhysicsFixedJoint")
    path = stage_file(prim("R", *prims, anchor, apis=[ROOT_API]))
    (robot,) = read_robots(path)
    order = run_stage(engine, path, seconds=0.01).joint_order
    assert [joint.removeprefix("/R/") for joint in order] == robot.joint_order(engine)


HARD_MJCF = """<mujoco><compiler eulerseq="zyx"/>
<default><joint damping="0.3" range="-40 70"/>
  <default class="limb"><joint axis="0 1 0" armature="0.01"/><geom type="capsule" size="0.03"/>
    <default class="tip"><joint type="slide" range="-0.1 0.2"/></default></default></default>
<worldbody><body name="base" pos="0 0 1" euler="10 20 30"><geom type="box" size="0.1 0.2 0.3"/>
  <frame pos="0.1 0 0" axisangle="0 0 1 45"><body name="arm" childclass="limb"
      xyaxes="0 1 0 -1 0 1">
    <joint name="pitch" pos="0 0.05 0" ref="15"/><geom fromto="0 0 0 0.3 0 0.1" density="500"/>
    <body name="tip" pos="0.3 0 0.1" zaxis="1 1 0"><joint name="reach" class="tip"/>
      <geom type="ellipsoid" size="0.02 0.03 0.04" mass="0.2" quat="1 2 3 4"/>
      <geom type="cylinder" size="0.02 0.05" pos="0 0.1 0"/></body></body></frame>
</body></worldbody></mujoco>"""


@pytest.mark.parametrize(
    "text", [HARD_MJCF, *(write(sound_parts(n)) for write in (as_urdf, as_mjcf) for n in range(2))],
    ids=["mjcf-features", "urdf0", "urdf1", "mjcf0", "mjcf1"],
)  # fmt: skip
def test_a_source_and_its_gravity_torques_are_what_mujoco_reads(tmp_path, text):
    import mujoco

    (tmp_path / "robot.xml").write_text(text)
    (robot,) = read_robots(tmp_path / "robot.xml")
    spec = mujoco.MjSpec.from_string(text)
    spec.compiler.fusestatic = False
    model = spec.compile()
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    assert (len(robot.links), len(robot.joints)) == (model.nbody - 1, model.njnt)
    for link in robot.links:
        body, placed = model.body(link.name), data.body(link.name)
        axes = placed.ximat.reshape(3, 3)
        assert link.mass == pytest.approx(body.mass[0])
        assert link.centre_of_mass == pytest.approx(placed.xipos, abs=1e-6)
        assert np.array(link.inertia) == pytest.approx(axes * body.inertia @ axes.T, abs=1e-6)
    for joint in robot.joints:
        theirs, placed = model.joint(joint.name), data.joint(joint.name)
        assert joint.anchor == pytest.approx(placed.xanchor, abs=1e-6)
        assert joint.axis == pytest.approx(placed.xaxis, abs=1e-6)
        assert joint.limits == pytest.approx(theirs.range)
        assert (joint.damping, joint.armature) == pytest.approx((*theirs.damping, *theirs.armature))
        assert joint.gravity_torque == pytest.approx(-placed.qfrc_bias[0], abs=1e-6)

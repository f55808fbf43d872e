"""Small mechanisms, and recordings of them that are written out in place of an engine's."""

import math

import numpy as np
from pxr import Usd

from pytest_usdphysics.model.engines import PHYSX
from pytest_usdphysics.model.geometry import AXES, Pose, rotation_about
from pytest_usdphysics.model.mechanism import SHAPES
from pytest_usdphysics.simulation.motion import BuiltBody, Motion
from pytest_usdphysics.simulation.specimen import Setup, Specimen
from pytest_usdphysics.usd.mechanism import read_open_stage

from stages import HINGE, ROOT_API, as_layer, body, joint, layer, prim

RATE = 240
# Each body weighs 2 kg, half a metre along X. On a hinge about Y, that is a load of 9.81 N m.
BUILT = BuiltBody(2.0, (0.5, 0, 0), np.diag([0.1, 0.2, 0.3]).tolist(), shapes=1)


def at(x=0.0, z=0.0, degrees=0.0, about=1):
    return Pose((x, 0, z), rotation_about(AXES[about], math.radians(degrees)))


def hinge(child="Arm", *inside, parent="", limits=None, apis=(), name="", **drive):
    """A hinge about Y at the origin. The keywords are those of its drive."""
    values = [f"float drive:angular:physics:{key} = {value}" for key, value in drive.items()]
    if limits:
        values += [
            f"float physics:{e}Limit = {n}" for e, n in zip(("lower", "upper"), limits, strict=True)
        ]
    return joint(
        f"/R/{parent}" if parent else None,
        f"/R/{child}",
        'uniform token physics:axis = "Y"',
        *values,
        *inside,
        name=name or f"{child}Hinge",
        kind=HINGE,
        apis=[*apis, *["PhysicsDriveAPI:angular"] * bool(drive)],
    )


def follower(child, leader, ratio, **options):
    mimic = f"rel newton:mimicJoint = </R/{leader}Hinge>\nfloat newton:mimicCoef1 = {ratio}"
    return hinge(child, mimic, apis=["NewtonMimicAPI"], **options)


def specimen_of(*prims, engine=PHYSX):
    stage = Usd.Stage.Open(as_layer(layer(*prims, default="", meta='upAxis = "Z"')))
    return Specimen(read_open_stage(stage, SHAPES, engine), engine)


def robot(*inside, links=("Arm",), **options):
    return specimen_of(prim("R", *map(body, links), *inside, apis=[ROOT_API]), **options)


def recording(specimen, setup, paths=None, rate=RATE, knows_start=True, **more):
    """`paths` gives, for some bodies, their pose as a function of time. The others keep still."""
    times, poses = np.arange(max(round(setup.seconds * rate), 4) + 1) / rate, {}
    for name in [*specimen.dynamic, *(paths or {})]:
        path = (paths or {}).get(name, lambda _, name=name: specimen.mechanism.pose_of(name))
        poses[name] = np.array([[*pose.position, *pose.rotation] for pose in map(path, times)])
    more.setdefault("bodies", dict.fromkeys(poses, BUILT))
    return Motion(specimen, setup, rate, poses, knows_start, **more)


def moving(specimen, paths=None, floor=None, **more):
    return recording(specimen, Setup(floor=floor), paths, **more)


def said(findings):
    return [finding.what for finding in findings]

"""Seeded robots, written as URDF, MJCF or USD. The geometry is Gf's, so it checks ours."""

import math
import random
from dataclasses import dataclass

import numpy as np
from pxr import Gf

from stages import ROOT_API, prim


@dataclass
class Part:
    """A link, with the joint above it."""

    name: str
    parent: "Part | None"
    kind: str
    origin: Gf.Matrix4d
    axis: Gf.Vec3d
    mass: float
    centre: Gf.Vec3d
    inertia: np.ndarray
    limits: tuple
    effort: float
    velocity: float
    damping: float
    mimic: "tuple | None" = None  # the leader, the multiplier and the offset

    @property
    def joint(self):
        return f"{self.name}_joint"


def some_vector(chance, size=1.0):
    return Gf.Vec3d(*(chance.uniform(-size, size) for _ in range(3)))


def some_pose(chance, size=0.3):
    rotation = Gf.Rotation(some_vector(chance), chance.uniform(0, 180))
    return Gf.Matrix4d(rotation, some_vector(chance, size))


def turned(inertia, matrix):
    rows = np.array(matrix)[:3, :3]
    return rows.T @ inertia @ rows


def random_parts(seed, count=8):
    chance, parts = random.Random(seed), []
    for number in range(count):
        mass = chance.uniform(0.5, 3)
        moments = np.diag([0.010, 0.015, 0.020]) * mass
        part = Part(
            name=f"link_{number}",
            parent=chance.choice(parts[-3:]) if parts else None,
            kind=chance.choice(["revolute", "revolute", "prismatic", "fixed"][: 2 + number]),
            origin=some_pose(chance) if parts else Gf.Matrix4d(1),
            axis=some_vector(chance).GetNormalized(),
            mass=mass,
            centre=some_vector(chance, 0.2),
            inertia=turned(moments, some_pose(chance)),
            limits=(-chance.uniform(0.3, 1), chance.uniform(0.3, 1)),
            effort=chance.uniform(5, 50),
            velocity=chance.uniform(1, 5),
            damping=chance.uniform(0.1, 1),
        )
        parts.append(part)
    moving = [part for part in parts[1:] if part.kind != "fixed"]
    if len(moving) > 1:
        moving[-1].mimic = moving[0], chance.uniform(-2, -0.5), chance.uniform(0.05, 0.1)
    return parts


def _words(numbers):
    return " ".join(f"{number:.10g}" for number in numbers)


def _six(inertia):
    return [inertia[i] for i in ((0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2))]


def _quaternion(matrix):
    quaternion = matrix.ExtractRotationQuat()
    return (quaternion.real, *quaternion.imaginary)


def as_urdf(parts):
    lines = ['<robot name="Robot">']
    for part in parts:
        names = ("ixx", "iyy", "izz", "ixy", "ixz", "iyz")
        moments = " ".join(
            f'{n}="{v:.10g}"' for n, v in zip(names, _six(part.inertia), strict=True)
        )
        lines += [
            f'<link name="{part.name}"><inertial><origin xyz="{_words(part.centre)}"/>',
            f'<mass value="{part.mass}"/><inertia {moments}/></inertial></link>',
        ]
    for part in parts[1:]:
        axes = Gf.Vec3d.ZAxis(), Gf.Vec3d.YAxis(), Gf.Vec3d.XAxis()
        rpy = [math.radians(angle) for angle in part.origin.ExtractRotation().Decompose(*axes)]
        low, high = part.limits
        lines += [
            f'<joint name="{part.joint}" type="{part.kind}">',
            f'<parent link="{part.parent.name}"/><child link="{part.name}"/>',
            f'<origin xyz="{_words(part.origin.ExtractTranslation())}" rpy="{_words(rpy[::-1])}"/>',
            f'<axis xyz="{_words(part.axis)}"/><dynamics damping="{part.damping}"/>',
            f'<limit lower="{low}" upper="{high}" effort="{part.effort}"',
            f'velocity="{part.velocity}"/>',
        ]
        if part.mimic:
            leader, multiplier, offset = part.mimic
            lines += [
                f'<mimic joint="{leader.joint}" multiplier="{multiplier}" offset="{offset}"/>'
            ]
        lines.append("</joint>")
    return "\n".join([*lines, "</robot>", ""])


def as_mjcf(parts):
    def body(part):
        position, rotation = part.origin.ExtractTranslation(), _quaternion(part.origin)
        yield f'<body name="{part.name}" pos="{_words(position)}" quat="{_words(rotation)}">'
        yield f'<inertial pos="{_words(part.centre)}" mass="{part.mass}"'
        yield f'fullinertia="{_words(_six(part.inertia))}"/>'
        if part.parent and part.kind != "fixed":
            kind = "hinge" if part.kind == "revolute" else "slide"
            yield f'<joint name="{part.joint}" type="{kind}" axis="{_words(part.axis)}"'
            yield f'range="{_words(part.limits)}" damping="{part.damping}"'
            yield f'actuatorfrcrange="{-part.effort} {part.effort}"/>'
        for child in parts:
            yield from body(child) if child.parent is part else ()
        yield "</body>"

    equalities = [
        f'<joint joint1="{part.joint}" joint2="{part.mimic[0].joint}" '
        f'polycoef="{part.mimic[2]} {part.mimic[1]}"/>'
        for part in parts
        if part.mimic
    ]
    start = '<mujoco model="Robot"><compiler angle="radian"/><worldbody>'
    end = ["</worldbody><equality>", *equalities, "</equality></mujoco>"]
    return "\n".join([start, *body(parts[0]), *end])


def as_usd(parts, *changes, seed=0):
    """Each of `changes` is a way to write the same robot differently.

    They are "reframe", "move", "bend", "rename", "merge", "rescale", "swap" and "shuffle".
    """
    chance = random.Random(seed)
    meters, kilograms = (0.01, 0.001) if "rescale" in changes else (1, 1)
    poses, frames, hosts = {}, {}, {}  # by name: the link's pose, its prim's, and its body's name
    for part in parts:
        start = some_pose(chance, 2) if "move" in changes else Gf.Matrix4d(1)
        bend, travel = Gf.Matrix4d(1), chance.uniform(-0.3, 0.3) * ("bend" in changes)
        if part.kind == "revolute":
            bend.SetRotate(Gf.Rotation(part.axis, math.degrees(travel)))
        elif part.kind == "prismatic":
            bend.SetTranslate(part.axis * travel)
        poses[part.name] = bend * part.origin * poses[part.parent.name] if part.parent else start
        shift = some_pose(chance) if "reframe" in changes else Gf.Matrix4d(1)
        frames[part.name] = shift * poses[part.name]
        is_merged = "merge" in changes and part.parent and part.kind == "fixed"
        hosts[part.name] = hosts[part.parent.name] if is_merged else part.name

    def named(name):
        return name.replace("_", "").title() if "rename" in changes else name

    def point(vector):
        return tuple(vector / meters)

    def body(host):
        into = {p.name: poses[p.name] * frames[host].GetInverse() for p in parts}
        members = [part for part in parts if hosts[part.name] == host]
        mass = sum(part.mass for part in members)
        centres = [into[part.name].Transform(part.centre) for part in members]
        centre = sum((c * p.mass for c, p in zip(centres, members, strict=True)), Gf.Vec3d()) / mass
        inertia = np.zeros((3, 3))
        for part, arm in zip(members, np.array(centres) - np.array(centre), strict=True):
            inertia += turned(part.inertia, into[part.name])
            inertia += part.mass * (arm @ arm * np.eye(3) - np.outer(arm, arm))
        moments, axes = np.linalg.eigh(inertia / kilograms / meters**2)
        axes = Gf.Matrix4d(Gf.Matrix3d((axes.T * np.linalg.det(axes)).tolist()), Gf.Vec3d())
        return prim(
            named(host),
            f"float physics:mass = {mass / kilograms}",
            f"point3f physics:centerOfMass = {point(centre)}",
            f"float3 physics:diagonalInertia = {tuple(moments.tolist())}",
            f"quatf physics:principalAxes = {_quaternion(axes)}",
            f"double3 xformOp:translate = {point(frames[host].ExtractTranslation())}",
            f"quatd xformOp:orient = {_quaternion(frames[host])}",
            'uniform token[] xformOpOrder = ["xformOp:translate", "xformOp:orient"]',
            apis=["PhysicsRigidBodyAPI", "PhysicsMassAPI"],
        )

    def per_unit(part):
        return math.radians(1) if part.kind == "revolute" else meters

    def joint(part):
        is_swapped = "swap" in changes and chance.random() < 0.5
        frame = Gf.Matrix4d(1).SetRotate(Gf.Rotation(Gf.Vec3d.XAxis(), part.axis))
        if "reframe" in changes:  # it may be turned about its axis, and slid along it
            about = Gf.Rotation(Gf.Vec3d.XAxis(), chance.uniform(0, 360))
            frame = Gf.Matrix4d(about, Gf.Vec3d(chance.uniform(-0.1, 0.1), 0, 0)) * frame
        if is_swapped:
            frame = Gf.Matrix4d(1).SetRotate(Gf.Rotation(Gf.Vec3d.ZAxis(), 180)) * frame
        ends = [(hosts[part.parent.name], frame * part.origin * poses[part.parent.name])]
        ends.insert(0 if is_swapped else 1, (part.name, frame * poses[part.name]))
        lines, apis = [], []
        for side, (host, in_world) in enumerate(ends):
            local = in_world * frames[host].GetInverse()
            lines += [
                f"rel physics:body{side} = </Robot/{named(host)}>",
                f"point3f physics:localPos{side} = {point(local.ExtractTranslation())}",
                f"quatf physics:localRot{side} = {_quaternion(local)}",
            ]
        if part.kind != "fixed":
            travel, drive = per_unit(part), "angular" if part.kind == "revolute" else "linear"
            force = kilograms * meters ** (2 if part.kind == "revolute" else 1)
            apis = [f"PhysicsDriveAPI:{drive}", "NewtonJointAPI"]
            lines += [
                f"float physics:lowerLimit = {part.limits[0] / travel}",
                f"float physics:upperLimit = {part.limits[1] / travel}",
                f"float drive:{drive}:physics:maxForce = {part.effort / force}",
                f"float newton:velocityLimit = {part.velocity / travel}",
                f"float newton:damping = {part.damping * travel / force}",
            ]
        if part.mimic:
            leader, multiplier, offset = part.mimic
            apis.append("NewtonMimicAPI")
            lines += [
                f"rel newton:mimicJoint = </Robot/{named(leader.joint)}>",
                f"float newton:mimicCoef1 = {multiplier * per_unit(leader) / per_unit(part)}",
                f"float newton:mimicCoef0 = {offset / per_unit(part)}",
            ]
        return prim(named(part.joint), *lines, kind=f"Physics{part.kind.title()}Joint", apis=apis)

    kept = [part for part in parts if hosts[part.name] == part.name]
    anchor = f"rel physics:body1 = </Robot/{named(parts[0].name)}>"
    prims = [*(body(part.name) for part in kept), *map(joint, kept[1:])]
    prims.append(prim("anchor", anchor, kind="PhysicsFixedJoint"))
    if "shuffle" in changes:
        chance.shuffle(prims)
    units = f'metersPerUnit = {meters}\nkilogramsPerUnit = {kilograms}\nupAxis = "Z"'
    top = prim("Robot", *prims, apis=[ROOT_API])
    return f'#usda 1.0\n(\ndefaultPrim = "Robot"\n{units}\n)\n{top}\n'

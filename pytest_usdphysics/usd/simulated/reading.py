"""Reading the Rig of a stage: its bodies, joints and colliders."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np
from pxr import Gf, Usd, UsdGeom, UsdPhysics

from ...model.joint_types import BUILT_IN
from ...model.rig import WORLD, Array, Axis, Collider, Joint, Rig
from ..values import targets_of
from .axes import AxisReader, coupled_joints, number
from .poses import pose_of


def read_rig(stage: Usd.Stage) -> Rig:
    prims = list(stage.Traverse(Usd.TraverseInstanceProxies()))
    reader = _Reader(stage, prims)
    joints = [reader.joint(prim) for prim in prims if _is_enabled_joint(prim)]
    kinematic = frozenset(p for p, body in reader.bodies.items() if _is(body, "kinematicEnabled"))
    return Rig(
        poses={path: reader.pose(body) for path, body in reader.bodies.items()},
        kinematic=kinematic,
        joints=[joint for joint in joints if joint and _moves_something(joint, kinematic)],
        roots=[str(p.GetPath()) for p in prims if p.HasAPI(UsdPhysics.ArticulationRootAPI)],
        colliders=[
            collider
            for prim in prims
            if prim.HasAPI(UsdPhysics.CollisionAPI) and _is(prim, "collisionEnabled")
            for collider in reader.collider(prim)
        ],
        up="XYZ".index(UsdGeom.GetStageUpAxis(stage)),
    )


def all_bounds() -> UsdGeom.BBoxCache:
    """Return what measures geometry of any purpose, visible or not."""
    purposes, now = UsdGeom.Imageable.GetOrderedPurposeTokens(), Usd.TimeCode.Default()
    return UsdGeom.BBoxCache(now, purposes, useExtentsHint=False, ignoreVisibility=True)


def _is(prim: Usd.Prim, flag: str) -> bool:
    return bool(prim.GetAttribute(f"physics:{flag}").Get())


def _is_enabled_joint(prim: Usd.Prim) -> bool:
    return prim.GetTypeName() in BUILT_IN.values() and _is(prim, "jointEnabled")


def _moves_something(joint: Joint, kinematic: frozenset[str]) -> bool:
    first, second = joint.bodies
    return first != second and not {first, second} <= {WORLD, *kinematic}


def _lets_go(prim: Usd.Prim, axes: list[Axis]) -> bool:
    """Tell whether a joint leaves its bodies free to drift apart."""
    if prim.IsA(UsdPhysics.DistanceJoint):
        return number(prim, "physics:maxDistance", -1.0) < 0
    slides = [axis for axis in axes if not axis.turns and not axis.drive]
    return len(slides) == 3 and all(math.isinf(axis.high - axis.low) for axis in slides)


class _Reader:
    def __init__(self, stage: Usd.Stage, prims: list[Usd.Prim]) -> None:
        self._stage, self._transforms = stage, UsdGeom.XformCache()
        self._metres = UsdGeom.GetStageMetersPerUnit(stage)
        self._axes = AxisReader(stage, coupled_joints(prims))
        self.bodies = {
            str(prim.GetPath()): prim
            for prim in prims
            if prim.HasAPI(UsdPhysics.RigidBodyAPI) and _is(prim, "rigidBodyEnabled")
        }

    def pose(self, prim: Usd.Prim | None, position: object = None, turn: object = None) -> Array:
        """Return a prim's pose, or that of a frame in its space. No prim means the world."""
        matrix = self._transforms.GetLocalToWorldTransform(prim) if prim else Gf.Matrix4d(1)
        rotation = Gf.Transform(matrix).GetRotation().GetQuat()
        if isinstance(turn, Gf.Quatf | Gf.Quatd | Gf.Quath):
            rotation *= Gf.Quatd(turn)
        is_vector = isinstance(position, Gf.Vec3f | Gf.Vec3d | Gf.Vec3h)
        place = matrix.Transform(Gf.Vec3d(position if is_vector else 0))
        return pose_of(place, rotation, self._metres)

    def joint(self, prim: Usd.Prim) -> Joint | None:
        (body0, frame0), (body1, frame1) = self._end(prim, 0), self._end(prim, 1)
        axes = self._axes.read(prim)
        if _lets_go(prim, axes) and WORLD not in (body0, body1):
            return None
        strength = min(number(prim, f"physics:break{of}", math.inf) for of in ("Force", "Torque"))
        path, kind = str(prim.GetPath()), str(prim.GetTypeName())
        return Joint(path, kind, (body0, body1), (frame0, frame1), axes, strength < 1e30)

    def collider(self, prim: Usd.Prim) -> Iterator[Collider]:
        """Yield the collider, if it is part of a body and has a size."""
        if not (body := self._body_of(prim)):
            return
        now, shape = Usd.TimeCode.Default(), UsdGeom.Boundable(prim)
        if extent := shape and UsdGeom.Boundable.ComputeExtentFromPlugins(shape, now):
            box = Gf.Range3d(Gf.Vec3d(extent[0]), Gf.Vec3d(extent[1]))
        else:
            box = all_bounds().ComputeUntransformedBound(prim).ComputeAlignedRange()
        if not box.IsEmpty():
            matrix = self._transforms.GetLocalToWorldTransform(prim)
            corners = np.array([matrix.Transform(box.GetCorner(index)) for index in range(8)])
            yield Collider(str(prim.GetPath()), body, corners.reshape(2, 2, 2, 3) * self._metres)

    def _end(self, joint: Usd.Prim, side: int) -> tuple[str, Array]:
        named = targets_of(joint, f"physics:body{side}")
        target = self._stage.GetPrimAtPath(named[0]) if named else None
        frame = (joint.GetAttribute(f"physics:local{part}{side}").Get() for part in ("Pos", "Rot"))
        return self._body_of(target), self.pose(target, *frame)

    def _body_of(self, prim: Usd.Prim | None) -> str:
        while prim and str(prim.GetPath()) not in self.bodies:
            prim = prim.GetParent()
        return str(prim.GetPath()) if prim else WORLD

"""Poses as USD and the engines write them, and as the matrices that we compute with."""

from __future__ import annotations

import numpy as np
from pxr import Gf, UsdSkel, Vt

from ...model.rig import Array


def pose_of(position: Gf.Vec3d, rotation: Gf.Quatd, metres: float) -> Array:
    matrix = Gf.Matrix4d().SetRotate(rotation.GetNormalized()).SetTranslateOnly(position * metres)
    return np.array(matrix).T


def poses_from_rows(rows: Array, metres: float) -> Array:
    """Convert an array whose last axis is x, y, z and then a quaternion x, y, z, w."""
    flat = rows.reshape(-1, 7).astype(np.float32)
    if not len(flat):
        return np.zeros((*rows.shape[:-1], 4, 4))
    # UsdSkel has the one function in USD that converts a whole array at once.
    matrices = UsdSkel.MakeTransforms(
        Vt.Vec3fArray.FromNumpy(flat[:, :3].copy()),
        Vt.QuatfArray.FromNumpy(flat[:, 3:].copy()),
        Vt.Vec3hArray(len(flat), Gf.Vec3h(1)),
    )
    poses = np.array(matrices).swapaxes(1, 2).reshape(*rows.shape[:-1], 4, 4)
    poses[..., :3, 3] *= metres
    return poses


def position_and_quaternion(pose: Array, metres: float) -> list[float]:
    """Return x, y, z in stage units, and then w, x, y, z."""
    matrix = Gf.Matrix4d(pose.T.tolist())
    rotation = matrix.ExtractRotationQuat()
    return [*(matrix.ExtractTranslation() / metres), rotation.real, *rotation.imaginary]

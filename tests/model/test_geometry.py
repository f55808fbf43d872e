"""The geometry that all features share, held to brute force."""

import itertools
import math

import numpy as np
import pytest

from pytest_usdphysics.model.geometry import (
    NO_TURN,
    MassProperties,
    Pose,
    normalised,
    principal,
    simple_box,
    tensor,
)


def test_principal_axes_give_the_tensor_back_by_a_small_turn():
    rng = np.random.default_rng(0)
    for _ in range(100):
        turn = Pose(rotation=normalised(rng.normal(size=4)))
        inertia = MassProperties(inertia=tensor(*rng.choice([1, 2, 2.5], 3))).placed(turn).inertia
        moments, rotation = principal(inertia)
        again = MassProperties(inertia=tensor(*moments)).placed(Pose(rotation=rotation))
        assert np.allclose(again.inertia, inertia)
        assert Pose(rotation=rotation).angle < math.radians(63)
    assert principal(tensor(3, 3, 1, 1e-17)) == ([3, 3, 1], NO_TURN)


@pytest.mark.parametrize("shape", ["box", "sphere", "cylinder", "capsule", "cone"])
def test_the_box_of_a_simple_shape_is_that_of_its_points(shape):
    rng, up = np.random.default_rng(0), np.array([0, 0, 2.0])
    ball = (points := rng.normal(size=(20_000, 3))) / np.linalg.norm(points, axis=1)[:, None]
    rim = np.array([(math.cos(n), math.sin(n), 0) for n in range(500)])
    points = {
        "box": np.array([*itertools.product((-1, 1), (-1, 1), (-2, 2))]),
        "sphere": ball * (1, 1, 2),
        "cylinder": np.vstack([rim + up, rim - up]),
        "capsule": np.vstack([ball + up, ball - up]),
        "cone": np.vstack([up, rim - up]),
    }[shape]
    for axes in rng.normal(size=(5, 3, 3)):
        placed = points @ axes + (1, 2, 3)
        box = simple_box(shape, (1, 1, 2), (1, 2, 3), axes)
        assert np.allclose(box, [placed.min(axis=0), placed.max(axis=0)], atol=0.01)

"""The shapes that the report's pictures draw. Lengths are in stage units."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from .optional_facts import Pose


class Outline(NamedTuple):
    """One collider, or one visible shape of a body that has no collider."""

    path: str
    body: str  # "" for a static collider
    is_collider: bool
    # The shape is the union of a few convex pieces. Each is given by its outermost points in the
    # world, as one flat list of x, y and z.
    pieces: Sequence[Sequence[float]]


class Outlines(NamedTuple):
    up_axis: str = "Y"
    poses: Mapping[str, Pose] = {}  # in the world, by enabled body
    shapes: Sequence[Outline] = ()
    # The authored centres of mass in the world, by the body or collider that has one.
    centres_of_mass: Mapping[str, Sequence[float]] = {}
    is_partial: bool = False  # the stage has more than the limits allow, and the rest is left out

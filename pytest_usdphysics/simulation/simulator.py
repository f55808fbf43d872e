"""What each module in engines/ provides, as its class `Simulator`. It is named as its engine is.

Figures are in the stage's own units. A pose is a row: x, y, z, and then a quaternion x, y, z, w.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

from ..model.rig import Array

if TYPE_CHECKING:
    from ..usd.simulated.overlay import Overlay


class BuiltBody(NamedTuple):
    """What the engine made of a body."""

    mass: float
    centre: Array  # of mass, in the body's frame without its scale
    inertia: Array  # 3 x 3, about that centre and along the body's axes
    shapes: int  # that collide


class Overlap(NamedTuple):
    depth: float
    first: str  # the paths of two colliders
    second: str


class Simulator(Protocol):
    """Its constructor starts the engine. It then runs one stage at a time."""

    has_explicit_drives: bool  # so a drive can be too stiff for the length of a step
    bodies: Sequence[str]  # the paths that the rows of poses belong to, known after the first step

    def load(self, overlay: Overlay, *, finds_overlaps: bool = False) -> Array | None:
        """Return the starting poses, or None if the engine can't tell them before a step."""

    def step(self, seconds: float) -> Array:
        """Return the poses after one more step."""

    def built_bodies(self) -> dict[str, BuiltBody]: ...

    def joint_order(self) -> list[str]:
        """Return the moving joints of articulations, as the engine numbers them."""

    def overlaps(self) -> list[Overlap]:
        """Return the colliders that lay in each other at the start of the last step."""

    def unload(self) -> None:
        """Free the stage, also after a failed load."""

"""Measured figures, as messages write them."""

from __future__ import annotations

import math

from ..model.rig import Axis
from ..text import shown


def figure(number: float) -> str:
    return f"{number:,.0f}" if 100 <= abs(number) < 1e7 else f"{number:.3g}"


def length(metres: float) -> str:
    return f"{figure(metres * 1000)} mm" if abs(metres) < 0.1 else f"{figure(metres)} m"


def angle(radians: float) -> str:
    return f"{figure(round(math.degrees(radians), 2))} degrees"


def travel(axis: Axis, amount: float) -> str:
    return angle(amount) if axis.turns else length(round(amount, 5))


def named(axis: Axis) -> str:
    is_only_axis = axis.name in ("angular", "linear")
    return shown(axis.joint) if is_only_axis else f"{axis.name} of {shown(axis.joint)}"

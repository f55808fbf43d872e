"""What a comparison finds, and by how much two values may differ and still be the same."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import NamedTuple

from .blueprint import Body, Joint, Place

METRES = 0.001
RADIANS = math.radians(0.1)
SHARE = 0.01  # of a mass, a bound or a gain
KILOGRAMS = 0.001  # also the most that a placeholder for no mass weighs
INERTIA_SHARE = 0.02  # of the tensor's norm


class Side(NamedTuple):
    """What one of the two files says."""

    part: Body | Joint
    value: str
    place: Place


class Difference(NamedTuple):
    kind: str
    old: Side | None  # None where only the other file has the part
    new: Side | None
    note: str = ""  # a sentence, such as how far apart the two values are


def side(part: Body | Joint, kind: str, value: str) -> Side:
    return Side(part, value, part.places.get(kind, part.places[""]))


def is_close(one: float, other: float, least: float = 0.0, share: float = SHARE) -> bool:
    """NaN is close to nothing."""
    return math.isclose(one, other, rel_tol=share, abs_tol=least)


def amount(number: float, unit: str) -> str:
    return "unlimited" if math.isinf(number) else f"{number + 0.0:.5g} {unit}".rstrip()


def figures(numbers: Iterable[float], digits: int = 5) -> str:
    return f"({', '.join(f'{round(float(number), digits) + 0.0:.5g}' for number in numbers)})"


def millimetres(metres: float) -> str:
    return f"{metres * 1000:,.1f} mm"


def degrees(radians: float) -> str:
    return f"{math.degrees(radians):.1f} degrees"

"""What a comparison finds, by how much two values may differ, and how they are written."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..model.checks import Locator
from ..model.engines import Engine
from ..model.mechanism import Mechanism
from ..model.parts import Body, Joint
from ..model.paths import Source
from ..text import place

METRES = 0.001
RADIANS = math.radians(0.1)
SHARE = 0.01  # of a mass, a bound or a gain
KILOGRAMS = 0.001  # also the most that a placeholder for no mass weighs
INERTIA_SHARE = 0.02  # of the tensor's norm


class Side(NamedTuple):
    """What one of the two files says."""

    part: Body | Joint
    value: str
    source: Source | None
    attribute: str = ""  # USD's, also where the file is of another format

    @property
    def noun(self) -> str:
        return "link" if isinstance(self.part, Body) else "joint"

    def where(self, locator: Locator) -> str:
        if self.source and not self.source.spec:
            return place(self.source.file, self.source.line)
        return locator.where(self.source, self.attribute)


class Difference(NamedTuple):
    kind: str
    old: Side | None  # None where only the other file has the part
    new: Side | None
    note: str = ""  # a sentence, such as how far apart the two values are
    cure: Sequence[str] = ()  # paragraphs on what would make the new file match, if it is USD
    only_in: Sequence[Engine] = ()  # if it is a difference in some engines only

    def values(self, locator: Locator) -> list[str]:
        """Return a line for each file that has the part: the value, and where it is written."""
        sides = [side for side in (self.old, self.new) if side]
        width = max(len(side.value) for side in sides)
        return [f"{side.value:<{width}}  {side.where(locator)}".rstrip() for side in sides]


def side(mechanism: Mechanism, part: Body | Joint, value: str, attribute: str = "") -> Side:
    return Side(part, value, mechanism.origin(part, attribute), attribute)


def to_write(lines: Sequence[str], schema: str = "") -> list[str]:
    """Word a cure. `schema` is one that the prim may lack, and that the values need."""
    applying = f", with {schema} in its apiSchemas" if schema else ""
    return [f"To make the USD match, give the prim this{applying}:", "\n".join(lines)]


def is_close(one: float, other: float, least: float = 0.0, share: float = SHARE) -> bool:
    """NaN is close to nothing."""
    return math.isclose(one, other, rel_tol=share, abs_tol=least)


def is_small(distance: float, angle: float) -> bool:
    return distance <= METRES and angle <= RADIANS


def amount(number: float, unit: str) -> str:
    return "unlimited" if math.isinf(number) else f"{number + 0.0:.5g} {unit}".rstrip()


def figures(numbers: Iterable[float], digits: int = 5) -> str:
    return f"({', '.join(f'{round(number, digits) + 0.0:.5g}' for number in numbers)})"


def millimetres(metres: float) -> str:
    return f"{metres * 1000:,.1f} mm"


def degrees(radians: float) -> str:
    return f"{math.degrees(radians):.1f} degrees"

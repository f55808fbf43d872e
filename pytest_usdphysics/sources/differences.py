"""What a comparison finds, by how much two values may differ, and how they are written."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..model.checks import Locator
from ..model.engines import Engine
from ..model.geometry import Pose, Vector
from ..model.parts import Body, Joint
from ..model.paths import Source
from ..text import indented, place

METRES = 0.001
RADIANS = math.radians(0.1)
SHARE = 0.01  # of a mass, a bound or a gain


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
    note: str = ""  # sentences, such as how far apart the two values are
    cure: str = ""  # what would make the new file match, if it is USD
    only_in: Sequence[Engine] = ()  # if it is a difference in some engines only
    gist: str = ""  # for a headline, where the two values are too long or say too little

    def values(self, locator: Locator) -> list[str]:
        """Return a line for each file that has the part: the value, and where it is written."""
        sides = [side for side in (self.old, self.new) if side]
        width = max(len(side.value) for side in sides)
        return [f"{side.value:<{width}}  {side.where(locator)}".rstrip() for side in sides]


def to_write(lines: Sequence[str], schema: str = "") -> str:
    """Word a cure. `schema` is one that the prim may lack, and that the values need."""
    applying = f", with {schema} in its apiSchemas" if schema else ""
    return f"To make the USD match, set on this prim{applying}:\n" + indented("\n".join(lines))


def is_close(one: float, other: float, least: float = 0.0, share: float = SHARE) -> bool:
    """NaN is close to nothing."""
    return math.isclose(one, other, rel_tol=share, abs_tol=least)


def is_small(distance: float, angle: float) -> bool:
    return distance <= METRES and angle <= RADIANS


def is_no_motion(pose: Pose) -> bool:
    return is_small(math.hypot(*pose.position), pose.angle)


def shift_at(point: Vector, one: Pose, other: Pose) -> tuple[float, float]:
    """Return the distance between two motions at a point, and the angle between them."""
    return math.dist(one.moved(point), other.moved(point)), (one.inverse() @ other).angle


def amount(number: float, unit: str) -> str:
    return "unlimited" if math.isinf(number) else f"{number + 0.0:.5g} {unit}".rstrip()


def figures(numbers: Iterable[float], digits: int = 5) -> str:
    return f"({', '.join(f'{round(number, digits) + 0.0:.5g}' for number in numbers)})"


def millimetres(metres: float) -> str:
    return f"{metres * 1000:,.1f} mm"


def degrees(radians: float) -> str:
    return f"{math.degrees(radians):.1f} degrees"


def motion(distance: float, angle: float) -> str:
    """Word the parts of a motion that are not small. NaN is not."""
    parts = [f"moved by {millimetres(distance)}"] * (not distance <= METRES)
    return " and ".join(parts + [f"turned by {degrees(angle)}"] * (not angle <= RADIANS))

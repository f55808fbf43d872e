"""A difference between two robots, in words."""

from __future__ import annotations

from ..model.checks import Locator
from ..model.paths import Source
from ..text import place
from .blueprint import Body, Joint, Place
from .differences import Difference


def where(at: Place, locator: Locator) -> str:
    if at.spec:
        return locator.where(Source(at.file, at.spec), at.attribute)
    return place(at.file, at.line)


def noun(part: Body | Joint) -> str:
    return "link" if isinstance(part, Body) else "joint"


def both_values(difference: Difference, locator: Locator) -> list[str]:
    """Return a line for each file that has the part: the value, and where it is written."""
    sides = [side for side in (difference.old, difference.new) if side]
    width = max(len(side.value) for side in sides)
    return [f"{side.value:<{width}}  {where(side.place, locator)}".rstrip() for side in sides]

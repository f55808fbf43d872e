"""What differs between two descriptions, once rounding is set aside."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from .description import DEFAULTS, DescribedPrim, Description

SAME_SHARE = 5e-5  # two numbers are the same if they differ by less than this share
SAME_DEGREES = 0.03

# Quoted text, paths and words come first, so that the digits in them are not taken for numbers.
_WORD_OR_NUMBER = re.compile(r'"(?:[^"\\]|\\.)*"|<[^>]*>|[^\W\d]\w*|(-?\d+(?:\.\d+)?(?:e[-+]\d+)?)')
_ROTATION = re.compile(r"[\d.]+ degrees( about [-\d.]+, [-\d.]+, [-\d.]+)?( \(\w+\))?")
_WHOLE_NUMBERS = re.compile(r"\(u?(int|char)")


class Difference(NamedTuple):
    """One value that differs. None stands for a value that its side lacks."""

    path: str
    key: str  # "" if the whole prim is new or gone; `before` or `after` is then its role
    before: str | None
    after: str | None


def differences(before: Description, after: Description) -> list[Difference]:
    """List what an engine could notice between two stages, sorted by path."""
    if too_large := before.too_large or after.too_large:
        raise ValueError(f"can't compare a stage that {too_large}")
    found: list[Difference] = []
    for path in sorted({*before.prims, *after.prims}):
        old, new = before.prims.get(path), after.prims.get(path)
        if old and new:
            found += prim_differences(path, old, new)
        else:
            found.append(Difference(path, "", old.role if old else None, new.role if new else None))
    return found


def prim_differences(path: str, old: DescribedPrim, new: DescribedPrim) -> Iterator[Difference]:
    if old.values == new.values:
        return
    for key in {**new.values, **old.values}:
        before, after = (prim.values.get(key, DEFAULTS.get(key)) for prim in (old, new))
        tolerance = max(old.tolerances.get(key, 0), new.tolerances.get(key, 0))
        if before is None or after is None or not is_same(before, after, tolerance):
            yield Difference(path, key, before, after)


def is_same(one: str, other: str, tolerance: float = 0) -> bool:
    """Compare two values. A tolerance, if given, takes the place of SAME_SHARE."""
    if one == other:
        return True
    if (first := _ROTATION.fullmatch(one)) and (second := _ROTATION.fullmatch(other)):
        return first[2] == second[2] and _is_same_rotation(numbers_in(one), numbers_in(other))
    if _without_numbers(one) != _without_numbers(other) or _WHOLE_NUMBERS.search(one):
        return False
    share = 0 if tolerance else SAME_SHARE
    pairs = zip(numbers_in(one), numbers_in(other), strict=True)
    return all(math.isclose(a, b, rel_tol=share, abs_tol=tolerance) for a, b in pairs)


def numbers_in(value: str) -> list[float]:
    """Return the finite numbers of a value."""
    return [float(number) for number in _WORD_OR_NUMBER.findall(value) if number]


def _without_numbers(value: str) -> str:
    return _WORD_OR_NUMBER.sub(lambda match: "0" if match[1] else match[0], value)


def _is_same_rotation(one: list[float], other: list[float]) -> bool:
    """Each is an angle and, unless that is 0, an axis."""
    (angle, *axis), (other_angle, *other_axis) = one, other
    if not (axis and other_axis):
        return abs(angle - other_angle) <= SAME_DEGREES
    # Turning by 179.99 degrees is turning by 180.01 about the opposite axis.
    return any(
        math.dist([angle * part for part in axis], [turn * part for part in other_axis])
        <= SAME_DEGREES
        for turn in (other_angle, other_angle - 360)
    )

"""Fixes as data. The same edit gives the text of a message, and the change to a layer."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from .paths import Source

# In the order in which they are applied: one that mends a joint may make a new one needless.
FIX_NAMES = (
    "retype",
    "apply-api",
    "retarget",
    "degrees",
    "flatten-mimic",
    "move-collider",
    "convex-hull",
    "move-frame0",
    "move-frame1",
    "remove-body",
    "add-joint",
)


class Assignment(NamedTuple):
    name: str
    type_name: str  # as USDA writes it; "rel" for a relationship
    value: Any  # a bool, a number, a string or a tuple of numbers


class Edit(NamedTuple):
    """A change to one prim spec, or a new prim inside it."""

    at: Source
    assignments: tuple[Assignment, ...] = ()
    add_apis: tuple[str, ...] = ()
    remove_api: str = ""
    # With these, the assignments and the added schemas are those of a new child of `at`.
    new_name: str = ""
    new_type: str = ""
    prim: str = ""  # the prim of the stage that it changes, or puts the new one in

    @property
    def target(self) -> object:
        """What it changes. Two placements of one asset may differ in their values' last digits."""
        names = tuple(each._replace(value=None) for each in self.assignments)
        return self._replace(assignments=names, prim="")


class Fix(NamedTuple):
    name: str
    purpose: str  # what it does, or when it is the right one
    edits: Sequence[Edit] = ()
    prims: Sequence[str] = ()  # those of the stage that it is about


class FixOutcome(NamedTuple):
    asset: str
    test: str
    fixes: Sequence[Fix]  # none if an edit for another test has mended this one too
    refusal: str = ""


def rounded(numbers: Sequence[float]) -> tuple[float, ...]:
    """Drop rounding noise such as 1e-17 or -0, and digits that a float can't hold."""
    return tuple(float(f"{round(number, 9):.8g}") + 0.0 for number in numbers)

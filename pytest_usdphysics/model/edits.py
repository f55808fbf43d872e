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


class CannotFix(Exception):
    """The argument says why, in words that can follow "because"."""


class Assignment(NamedTuple):
    name: str
    type_name: str  # as USDA writes it; "rel" for a relationship
    # A bool, a number, a string, or a tuple of numbers or of targets. None blocks an attribute.
    value: Any
    is_uniform: bool = False

    @property
    def targets(self) -> tuple[str, ...]:
        """The paths that a relationship is given."""
        return (self.value,) if isinstance(self.value, str) else tuple(self.value)


class Change(NamedTuple):
    """What a fix declares that it does to one prim of the stage, whichever layer it edits."""

    prim: str
    assignments: tuple[Assignment, ...] = ()
    removals: tuple[str, ...] = ()  # properties
    add_apis: tuple[str, ...] = ()
    remove_apis: tuple[str, ...] = ()
    new_type: str = ""  # given if the prim is new
    # A prim at or above this one, and one of its schemas. What no layer has an opinion on yet
    # is written beside that schema; by default, where the prim is defined.
    beside: tuple[str, str] | None = None

    @property
    def names(self) -> list[str]:
        """The properties and schemas that it changes."""
        assigned = (assignment.name for assignment in self.assignments)
        return [*assigned, *self.removals, *self.add_apis, *self.remove_apis]


class Edit(NamedTuple):
    """A change to one prim spec, or a new prim inside it. Its paths are those of the layer."""

    at: Source
    assignments: tuple[Assignment, ...] = ()
    removals: tuple[str, ...] = ()
    add_apis: tuple[str, ...] = ()
    remove_apis: tuple[str, ...] = ()
    is_override: bool = False  # a weaker layer has the schemas that it removes
    # With these, the assignments and the added schemas are those of a new child of `at`.
    new_name: str = ""
    new_type: str = ""
    prim: str = ""  # the prim of the stage that it changes

    @property
    def target(self) -> Edit:
        """What it changes. Two placements of one asset may differ in their values' last digits."""
        names = tuple(each._replace(value=None) for each in self.assignments)
        return self._replace(assignments=names, prim="")


class Fix(NamedTuple):
    """A fix as a rule offers it. Its module in `fixes/` works out the rest from the stage."""

    name: str
    purpose: str  # what it does, or when it is the right one
    edits: Sequence[Edit] = ()  # to show in the message, where the rule knows them
    prims: Sequence[str] = ()  # those of the stage that it is about


class FixOutcome(NamedTuple):
    asset: str
    test: str
    names: Sequence[str] = ()  # of the fixes; none if those for another test have mended this too
    edits: Sequence[Edit] = ()  # that were made, or after a refusal, that would mend it
    refusal: str = ""
    why_overridden: str = ""  # why the layer that holds the fault was left as it is


def rounded(numbers: Sequence[float]) -> tuple[float, ...]:
    """Drop rounding noise such as 1e-17 or -0, and digits that a float can't hold."""
    return tuple(float(f"{round(number, 9):.8g}") + 0.0 for number in numbers)

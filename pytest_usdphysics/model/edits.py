"""Fixes as data. The same edit gives the text of a message, and the change to a layer."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from .paths import Source

if TYPE_CHECKING:
    from .checks import Cause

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


class Edit(NamedTuple):
    """A change to one prim, or a new prim inside it.

    A fix first declares it for the stage, with no `at`. Once it is placed in a layer, the targets
    of its relationships are that layer's paths.
    """

    at: Source = Source("", "")
    assignments: tuple[Assignment, ...] = ()
    removals: tuple[str, ...] = ()  # properties
    add_apis: tuple[str, ...] = ()
    remove_apis: tuple[str, ...] = ()
    # With these, the assignments and the added schemas are those of a new child.
    new_name: str = ""
    new_type: str = ""
    prim: str = ""  # its path on the stage
    # A prim at or above that one, and one of its schemas. What no layer has an opinion on yet
    # is placed beside that schema; by default, where the prim is defined.
    beside: tuple[str, str] | None = None
    is_override: bool = False  # a weaker layer has the schemas that it removes

    @property
    def changed_prim(self) -> str:
        return f"{self.prim}/{self.new_name}" if self.new_name else self.prim

    @property
    def changed_spec(self) -> Source:
        spec = f"{self.at.spec}/{self.new_name}" if self.new_name else self.at.spec
        return Source(self.at.file, spec.replace("}/", "}"))  # no slash follows a variant

    @property
    def names(self) -> list[str]:
        """The properties and schemas that it changes."""
        assigned = (assignment.name for assignment in self.assignments)
        return [*assigned, *self.removals, *self.add_apis, *self.remove_apis]

    @property
    def target(self) -> Edit:
        """What it changes. Two placements of one asset may differ in their values' last digits."""
        names = tuple(each._replace(value=None) for each in self.assignments)
        return self._replace(assignments=names, prim="")


class Fix(NamedTuple):
    """A fix as a rule offers it. `fixes/kinds.py` works out the rest from the stage."""

    name: str
    purpose: str  # what it does, or when it is the right one
    edits: Sequence[Edit] = ()  # to show in the message, where the rule knows them
    prims: Sequence[str] = ()  # those of the stage that it is about
    obstacle: str = ""  # why it would be refused, if that is known; it follows "because"


class FixOutcome(NamedTuple):
    asset: str
    test: str
    names: Sequence[str] = ()  # of the fixes; none if those for another test have mended this too
    edits: Sequence[Edit] = ()  # that were made, or after a refusal, that would mend it
    refusal: str = ""
    why_overridden: str = ""  # why the layer that holds the fault was left as it is
    other_faults: Sequence[str] = ()  # the headlines of those that still fail the test


class Mended(NamedTuple):
    """What a run's fixes came to."""

    outcomes: Sequence[FixOutcome] = ()
    written: Sequence[str] = ()  # the files
    without_fix: int = 0  # how many failures have none of the fixes that were named


def names_on_offer(causes: Iterable[Cause]) -> list[str]:
    """Return the fixes for one command that mends all these causes: the first that each offers."""
    offers = ([fix.name for fix in cause.fixes if not fix.obstacle] for cause in causes)
    return sorted({names[0] for names in offers if names}, key=FIX_NAMES.index)


def rounded(numbers: Sequence[float]) -> tuple[float, ...]:
    """Drop rounding noise such as 1e-17 or -0, and digits that a float can't hold."""
    return tuple(float(f"{round(number, 9):.8g}") + 0.0 for number in numbers)

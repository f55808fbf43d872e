"""The outcomes of rules, as data. `reporting.messages` words them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, Protocol

from .edits import Fix
from .facts import Stage
from .mechanism import Mechanism
from .paths import Source

Verdict = Literal["pass", "fail", "skip"]


class Located(Protocol):
    """A fact about a prim, such as a Body or a Joint."""

    @property
    def path(self) -> str: ...
    @property
    def source(self) -> Source | None: ...


class Locator(Protocol):
    """Finds lines in text layers. That reads the layer, so ask only for a message."""

    def line(self, source: Source, attribute: str = "") -> int: ...
    def where(self, source: Source | None, attribute: str = "") -> str: ...


class CheckId(NamedTuple):
    rule: str
    subject: str = ""
    selection: tuple[str, ...] = ()  # the labels of the variants chosen

    @property
    def tag(self) -> str:
        return "+".join(self.selection)

    @property
    def name(self) -> str:
        inside = "+".join((self.subject, *self.selection) if self.subject else self.selection)
        return f"{self.rule}[{inside}]" if inside else self.rule


class Cause(NamedTuple):
    """One thing that is wrong."""

    headline: str  # one line that stands alone
    advice: Sequence[str] = ()  # paragraphs: what will happen, and the cure
    at: Source | None = None  # where the value at fault is authored
    attribute: str = ""
    fixes: Sequence[Fix] = ()  # alternatives
    engine: str = ""  # the only one that it harms, if not both
    # For a stage that is incomplete: what a missing layer would have to supply to mend this.
    # Nothing mends a bad value; otherwise it is the prims involved, or also what lies below them.
    rests_on: Literal["a value", "prims", "subtrees"] = "prims"
    involves: Sequence[str] = ()  # if not the check's places


class Check(NamedTuple):
    """The outcome of one rule on one subject. It becomes one test."""

    id: CheckId
    verdict: Verdict
    causes: Sequence[Cause] = ()  # of a failure
    reason: str = ""  # for a skip
    undecided: bool = False  # it is skipped only because a layer is missing
    places: Mapping[str, Located] = {}  # the prims concerned, by their role
    settings: Mapping[str, str] = {}  # those to show beside the places
    closing: str = ""  # advice for all the causes together
    location: tuple[str, int] | None = None  # file and line, where no prim is concerned
    properties: Mapping[str, str] = {}  # for JUnit
    warnings: Sequence[str] = ()
    waived: Sequence[str] = ()  # what `load` found missing, and let pass
    loose_bodies: Sequence[str] = ()  # for the pictures, and to tell two failures apart


class Judgement(NamedTuple):
    """All the checks of one variant selection."""

    stage: Stage
    mechanism: Mechanism
    load: Check
    checks: Sequence[Check]
    news: Sequence[Check]  # those that get a test: the authored selection doesn't show them
    unnamed_engine_faults: Sequence[tuple[str, CheckId]] = ()  # with the engine that they harm


class PlannedTest(NamedTuple):
    check: Check
    known_reason: str | None = None  # given if it is expected to fail

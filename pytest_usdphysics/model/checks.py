"""The outcomes of rules, as data. `reports.messages` words them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, Protocol

from .edits import Fix
from .engines import Engine
from .paths import Source

Verdict = Literal["pass", "fail", "skip"]


class Located(Protocol):
    """A fact about a prim, such as a Body or a Joint."""

    @property
    def path(self) -> str: ...
    @property
    def source(self) -> Source | None: ...


class Locator(Protocol):
    """Finds lines in text layers. That reads the file, so call it only to word a failure."""

    def line(self, source: Source, attribute: str = "") -> int: ...
    def where(self, source: Source | None, attribute: str = "") -> str: ...


class CheckId(NamedTuple):
    rule: str
    subject: str = ""  # most often a prim's path
    selection: tuple[str, ...] = ()  # the labels of the variants chosen

    @property
    def tag(self) -> str:
        return "+".join(self.selection)

    @property
    def name(self) -> str:
        """The test's name, as in `mass[/Robot/Cup+gripper:suction]`."""
        inside = "+".join((self.subject, *self.selection) if self.subject else self.selection)
        return f"{self.rule}[{inside}]" if inside else self.rule


class Cause(NamedTuple):
    """One thing that is wrong."""

    headline: str  # one line that stands alone
    advice: Sequence[str] = ()  # paragraphs: what will happen, and the cure
    at: Source | None = None  # where the value at fault is authored
    attribute: str = ""
    fixes: Sequence[Fix] = ()  # alternatives, of which one is enough
    harms: Sequence[Engine] = ()  # it counts only where one of these is named; if none, always
    # When a layer is missing, these two tell whether that layer could have mended the fault.
    # No layer mends "a value" that is wrong. It may supply the "prims" that are involved, or
    # something in their "subtrees".
    rests_on: Literal["a value", "prims", "subtrees"] = "prims"
    involves: Sequence[str] = ()  # those prims; by default, the check's places


class FileChange(NamedTuple):
    """A file beside the asset that the user has asked to bring up to date, such as a snapshot."""

    path: str  # absolute
    content: bytes | None  # None removes the file, and its folder if that is then empty


class Check(NamedTuple):
    """The outcome of one rule on one subject. It becomes one test."""

    id: CheckId
    verdict: Verdict
    causes: Sequence[Cause] = ()  # of a failure
    reason: str = ""  # for a skip
    # This run can't tell whether the check holds, as when a layer is missing. So the check's
    # entry among the known failures is neither stale nor removed by an update.
    undecided: bool = False
    places: Mapping[str, Located] = {}  # the prims concerned, by their role
    settings: Mapping[str, str] = {}  # those to show beside the places
    closing: str = ""  # advice for all the causes together
    location: tuple[str, int] | None = None  # file and line, where no prim is concerned
    properties: Mapping[str, str] = {}  # for JUnit
    warnings: Sequence[str] = ()
    waived: Sequence[str] = ()  # what `load` found missing, and let pass
    suggested_waivers: Sequence[str] = ()  # those that would let a failed `load` pass
    loose_bodies: Sequence[str] = ()  # for the pictures, and to tell two failures apart
    # Where an engine left the bodies, by path: x, y, z in the world and in stage units, and then
    # the rotation as a quaternion w, x, y, z.
    end_poses: Mapping[str, Sequence[float]] = {}
    change: FileChange | None = None  # made when the check's test runs


class Remark(NamedTuple):
    """Something for the closing summary to count. Remarks with the same words are added up."""

    one: str  # follows the number 1, as in "asset has joints, but no source"
    many: str  # follows any other number
    number: int = 1

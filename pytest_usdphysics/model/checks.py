"""What is said of an asset, as data: each rule's checks, and the report that holds them all.

`reports.messages` words them.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Literal, NamedTuple, Protocol

from ..text import printable
from .edits import Fix
from .engines import Engine
from .paths import Source, ancestors, paths_below
from .settings import Settings
from .stage import Problem, Scan, Stage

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
    location: tuple[str, int] | None = None  # a file and line, where no prim is concerned
    # Causes with the same advice are told once. Where it names prims or figures, they need a kind.
    kind: str = ""
    fixes: Sequence[Fix] = ()  # alternatives, of which one is enough
    # The engines that it harms, if not all. It counts where one of them is named, or where the
    # check's other causes harm the rest.
    harms: Sequence[Engine] = ()
    # When a layer is missing, these two tell whether that layer could have mended the fault.
    # No layer mends "a value" that is wrong. It may supply the "prims" that are involved, or
    # something in their "subtrees".
    rests_on: Literal["a value", "prims", "subtrees"] = "prims"
    involves: Sequence[str] = ()  # those prims; by default, the check's places


class LooseBodies(NamedTuple):
    """The bodies that come off, for the pictures and to tell two failures apart."""

    paths: Sequence[str]


class Misfit(NamedTuple):
    """A body whose colliders miss what is drawn of it."""

    body: str


class EndPoses(NamedTuple):
    """Where an engine left the bodies."""

    # By path: x, y, z in the world and in stage units, then a quaternion w, x, y, z.
    poses: Mapping[str, Sequence[float]]


class Waivers(NamedTuple):
    """What `load` found missing."""

    waived: Sequence[str] = ()  # and let pass
    suggested: Sequence[str] = ()  # the waivers that would let it pass


class FileChange(NamedTuple):
    """A file beside the asset that the user has asked to bring up to date, such as a snapshot.

    The change is made when the check's test runs.
    """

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
    properties: Mapping[str, str] = {}  # for JUnit
    warnings: Sequence[str] = ()
    detail: LooseBodies | Misfit | EndPoses | Waivers | FileChange | None = None

    @property
    def kind(self) -> str:
        """Failures that have the same causes and cures have the same kind, in any process."""
        kinds = {
            repr((c.kind or tuple(c.advice) or c.headline, *(fix.name for fix in c.fixes)))
            for c in self.causes
        }
        return "\n".join([self.id.rule, *sorted(kinds)])


class Tally(NamedTuple):
    """Something for the closing summary to count. Those with the same words are added up."""

    one: str  # follows the number 1, as in "asset has joints, but no source"
    many: str  # follows any other number
    number: int = 1


class MissingLayers:
    """Failures that a missing layer could explain. Their advice would mislead, so they skip."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self._at = {prim: problem for problem in problems for prim in problem.prims}
        self._prims = sorted(self._at)

    def excuse(self, check: Check) -> Check:
        """Drop the causes that a missing layer could explain. With none left, skip."""
        if not self._at or check.verdict != "fail":
            return check
        reasons = [self._explanation(cause, check) for cause in check.causes]
        if certain := [cause for cause, why in zip(check.causes, reasons, strict=True) if not why]:
            return check._replace(causes=certain)
        file = printable(next(filter(None, reasons)).file)
        reason = f"{file} did not load, which could explain this: {check.causes[0].headline}"
        return Check(check.id, "skip", reason=reason, properties=check.properties, undecided=True)

    def _explanation(self, cause: Cause, check: Check) -> Problem | None:
        """A layer can author the prim that it is brought in at, and anything below that."""
        if cause.rests_on == "a value":
            return None
        for path in cause.involves or [fact.path for fact in check.places.values()]:
            below = paths_below(self._prims, path) if cause.rests_on == "subtrees" else ()
            for prim in (path, *ancestors(path), "", *below[:1]):
                if prim in self._at:
                    return self._at[prim]
        return None


class SelectionReport(NamedTuple):
    """The checks of an asset with one selection of variants."""

    stage: Stage
    load: Check
    checks: Sequence[Check]  # all but `load`
    # A variant gets a test only for those checks that differ from the authored selection's.
    checks_to_test: Sequence[Check]
    # The checks that would fail if the settings named another engine, each with that engine.
    other_engines_faults: Sequence[tuple[Engine, CheckId]] = ()


class Later(NamedTuple):
    """Checks that take slow work, such as an engine's, which is done only if a test needs it."""

    ids: Sequence[CheckId]
    # It queues the work, so that this can go on while other tests run. It may be called again.
    start: Callable[[], object]
    finish: Callable[[], Iterable[Check | Tally]]  # waits, and gives one check for each id
    # After `finish`: how long the work for each test took. Its wait may have been much shorter.
    seconds: Callable[[], Mapping[CheckId, float]] = dict


class AssetReport(NamedTuple):
    asset: str  # its path from the root, with forward slashes
    settings: Settings
    scan: Scan
    locator: Locator
    # The authored selection comes first. Checks about the whole asset are among its checks.
    selections: Sequence[SelectionReport]
    tallies: Sequence[Tally] = ()
    later: Sequence[Later] = ()  # these are among the checks only once they are finished

    @property
    def checks(self) -> list[Check]:
        """The checks that get a test, in their order."""
        return [check for each in self.selections for check in (each.load, *each.checks_to_test)]

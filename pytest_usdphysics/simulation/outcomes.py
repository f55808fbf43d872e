"""What an engine's process is asked, what it answers, and how the answers write their figures."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from ..model.checks import Tally, Verdict
from ..model.edits import Fix
from ..model.parts import Axis
from ..text import shown

SCENARIOS = ("load", "gravity", "rest", "drives", "hold", "range")  # in the order that they run
AGREE = "agree"
# These are printed whatever the asset, as on every machine that has no NVIDIA driver.
_NOISE = re.compile(
    r"\bCUDA (driver|error|device|context|librar)|libcuda|nvcuda\.dll"
    r"|\[CoACD\]|carb\.tasking|tensor bindings are deprecated"
)


def scenarios_after(failed: Collection[str]) -> Sequence[str]:
    """Return those that are run, if these fail. What can't rest can't be judged by its motion."""
    return SCENARIOS[:1] if "load" in failed else SCENARIOS[:4] if "rest" in failed else SCENARIOS


def without_noise(lines: Iterable[str]) -> list[str]:
    """Return the different lines that an engine has printed about an asset."""
    different = dict.fromkeys(map(str.strip, lines))
    return [line for line in different if line and not _NOISE.search(line)]


class Job(NamedTuple):
    path: str
    # "module:name" of a function that takes the asset's Recorder and this job. Each piece of plain
    # data that it yields is an answer.
    function: str = f"{__package__}.cures:simulate"
    search_path: Sequence[str] = ()  # absolute folders
    rate: float | None = None  # None for the scene's own
    argument: Any = None  # whatever else the function needs


class Finding(NamedTuple):
    """One thing that went wrong."""

    what: str  # follows "In PhysX, "
    prims: Sequence[str] = ()  # the bodies and joints concerned, the main one first
    advice: Sequence[str] = ()
    attribute: str = ""  # of the first prim, if its value is known to be the cause
    fixes: Sequence[Fix] = ()
    tries_cures: bool = False  # its cause is not known yet, or is a contact
    contacts: Sequence[Contact] = ()  # those that are in a joint's way


class Contact(NamedTuple):
    depth: float  # by which the two overlap; negative for a gap
    first: str  # the paths of two colliders
    second: str


class Outcome(NamedTuple):
    """The result of one scenario. A later one for the same scenario adds what the cures showed."""

    scenario: str
    verdict: Verdict
    findings: Sequence[Finding] = ()
    reason: str = ""  # for a skip
    undecided: bool = False  # it says nothing about the asset
    rate: float | None = None
    seconds: float = 0.0  # that it took
    variants: Sequence[str] = ()  # chosen for this engine in place of the authored ones
    files: Sequence[str] = ()  # the layers that such variants use, from the asset's folder
    tallies: Sequence[Tally] = ()  # for the closing summary
    log: Sequence[str] = ()  # of a failure: what else the engine printed
    end_poses: Mapping[str, Sequence[float]] = {}
    tried: Sequence[str] = ()  # paragraphs on what the cures did
    curing_rate: float | None = None  # a higher rate at which it passes


class Amount(NamedTuple):
    """A size for any axis."""

    degrees: float
    metres: float

    @property
    def radians(self) -> float:
        return math.radians(self.degrees)

    def on(self, axis: Axis) -> float:
        return self.radians if axis.turns else self.metres


def figure(number: float) -> str:
    return f"{number:,.0f}" if 100 <= abs(number) < 1e7 else f"{number:.3g}"


def length(metres: float) -> str:
    return f"{figure(metres * 1000)} mm" if abs(metres) < 0.1 else f"{figure(metres)} m"


def angle(radians: float) -> str:
    return f"{figure(round(math.degrees(radians), 2) + 0.0)} degrees"


def travel(axis: Axis, amount: float) -> str:
    return angle(amount) if axis.turns else length(round(amount, 5) + 0.0)


def effort(axis: Axis, amount: float) -> str:
    return f"{figure(amount)} {'N m' if axis.turns else 'N'}"


def inertia(axis: Axis, amount: float) -> str:
    return f"{figure(amount)} {'kg m^2' if axis.turns else 'kg'}"


def named(axis: Axis) -> str:
    is_only_axis = axis.name in ("angular", "linear")
    return shown(axis.joint) if is_only_axis else f"{axis.name} of {shown(axis.joint)}"

"""What an engine's process is asked, and what it answers. This is also what the cache keeps."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..model.checks import Verdict

SCENARIOS = ("load", "rest", "gravity", "drives")  # in the order of their tests
RUNNING_ORDER = ("load", "gravity", "rest", "drives")


class Job(NamedTuple):
    path: str
    search_path: Sequence[str] = ()  # absolute folders
    rate: float | None = None  # None for the scene's own


class Finding(NamedTuple):
    """One thing that went wrong."""

    what: str  # follows "In PhysX, "
    prims: Sequence[str] = ()  # the bodies and joints concerned, the main one first
    advice: Sequence[str] = ()
    # Overlapping colliders or a drive that is too stiff could be the cause, so look for those.
    wants_clues: bool = False


class Outcome(NamedTuple):
    scenario: str
    verdict: Verdict
    findings: Sequence[Finding] = ()
    reason: str = ""  # for a skip
    undecided: bool = False  # it says nothing about the asset
    rate: float | None = None
    log: Sequence[str] = ()  # of a failure: what else the engine printed
    end_poses: Mapping[str, Sequence[float]] = {}
    unjudged_drives: int = 0


class Outcomes(NamedTuple):
    """All that one engine says of one asset. Scenarios that were not reached are left out."""

    outcomes: Sequence[Outcome]
    is_repeatable: bool = True  # a crash or a timeout may be the machine's fault

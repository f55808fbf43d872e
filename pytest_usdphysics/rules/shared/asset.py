"""What a rule about a whole asset is given: the asset, and the services of the run."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

from ...model.checks import Check, Locator, Remark
from ...model.facts import Scan
from ...model.report import SelectionReport
from ...model.request import ScanOptions
from ...model.settings import Settings
from .rule import Rule

T = TypeVar("T")


class Upcoming(NamedTuple):
    """An asset that the run expects to check."""

    path: str
    settings: Settings
    scan: Callable[[], Scan]  # waits until the file has been read


@dataclasses.dataclass
class Run:
    """What the assets of one run share, be it of pytest, of the command or of one `check()`."""

    options: ScanOptions
    locator: Locator
    workers: int | None = None  # how many processes to use at once; None for one to a core
    cache_folder: str = ""  # holds the scan cache; "" if nothing may be kept for later runs
    shared_folder: str = ""  # under xdist, a temporary folder that all the workers see
    updates_files: bool = False  # the user asks to update the files that rules compare with
    show_progress: Callable[[str], None] = lambda _line: None  # call it from the main thread
    # A guess at the assets that are still to come, so that slow work can start on them early.
    # Each call gives those that have come into view since the last.
    upcoming: Callable[[], Iterable[Upcoming]] = tuple

    def __post_init__(self) -> None:
        self._services: dict[object, Any] = {}
        self._open_services = contextlib.ExitStack()

    def service(self, start: Callable[[Run], contextlib.AbstractContextManager[T]]) -> T:
        """Start something that serves many assets, such as an engine, once for the whole run."""
        if start not in self._services:
            self._services[start] = self._open_services.enter_context(start(self))
        service: T = self._services[start]
        return service

    def close(self) -> None:
        self._services.clear()
        self._open_services.close()


class Asset(NamedTuple):
    path: str  # absolute; "" for a stage that `check()` was given
    name: str  # from the root, as messages give it
    settings: Settings
    scan: Scan
    selections: Sequence[SelectionReport]  # what the other rules said; the authored one first
    run: Run

    @property
    def authored(self) -> SelectionReport:
        return self.selections[0]

    @property
    def failed_loads(self) -> list[Check]:
        return [each.load for each in self.selections if each.load.verdict == "fail"]


@dataclasses.dataclass(frozen=True, kw_only=True)
class AssetRule(Rule):
    check: Callable[[Asset], Iterable[Check | Remark]]
    # It raises a ValueError, which is a usage error, if the rule can't run with these settings.
    validate: Callable[[Settings], None] = lambda _settings: None
    # Would these settings test this subject at all? If not, its known failure is not stale.
    is_tried: Callable[[str, Settings], bool] = lambda _subject, _settings: True
    # For a rule that compares assets with stored files: delete those of these files whose assets
    # are gone, and return their number.
    remove_orphans: Callable[[Iterable[str]], int] | None = None

"""What a rule about a whole asset is given: the asset, and the services of the run."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from ...model.checks import Check, Locator, Remark
from ...model.report import Later, SelectionReport
from ...model.request import ScanOptions
from ...model.settings import Settings
from ...model.stage import Scan
from ...scanning.cache import Cache
from ...scanning.pool import Pool
from .rule import Rule


class Run(NamedTuple):
    """What the assets of one run share, be it of pytest, of the command or of one `check()`."""

    options: ScanOptions
    locator: Locator
    pool: Pool
    cache: Cache
    reads_in_process: bool  # the user wants no child process but an engine's
    updates_files: bool = False  # the user asks to update the files that rules compare with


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
    check: Callable[[Asset], Iterable[Check | Remark | Later]]
    # The facts that it needs of the asset at this absolute path, beside its `needs`.
    needs_of: Callable[[str], Iterable[str]] = lambda _path: ()
    # It raises a ValueError, which is a usage error, if the rule can't run with these settings.
    validate: Callable[[Settings], None] = lambda _settings: None
    # Would these settings test this subject at all? If not, its known failure is not stale.
    is_tried: Callable[[str, Settings], bool] = lambda _subject, _settings: True

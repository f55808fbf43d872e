"""Checking many files, with one pool of processes and one cache for them all."""

from __future__ import annotations

import functools
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from ..files import relative
from ..model.request import Request
from ..model.settings import Settings
from ..scanning.cache import Cache, cache_key
from ..scanning.layout import Layout
from ..scanning.pool import Pool
from ..scanning.scanner import Scanner
from .settings import request_for, scan_options

if TYPE_CHECKING:
    from ..model.report import AssetReport
    from ..model.stage import Scan
    from ..rules.shared.asset import Run

_MOST_AHEAD = 64  # assets whose slow work is queued, and whose reports so have to be kept


class Checker:
    """The pipeline is imported late, so that the first reader can start meanwhile."""

    def __init__(
        self,
        root: str,
        settings: Settings,
        settings_of: Callable[[str], Settings],
        *,
        show_progress: Callable[[str], None],
        more_facts: Sequence[str] = (),
        cache_folder: str = "",
        shared_folder: str = "",
        usd_is_stock: Callable[[], bool] = lambda: True,
    ) -> None:
        """`settings` are those of the run; `settings_of` gives an asset's, by its absolute path."""
        self.settings_of, self._settings, self._more_facts = settings_of, settings, more_facts
        self._options = options = scan_options(settings, root)
        self.layout = Layout(options)
        self.look_ahead: Callable[[], None] = lambda: None  # starts on the files still to come
        self.pool = Pool(settings.workers, shared_folder, show_progress)
        self._cache = Cache(root, cache_folder, cache_key(options) if cache_folder else "")
        self.scanner = Scanner(
            options,
            self.layout,
            self.pool,
            self._cache,
            in_process=settings.workers == 0,
            usd_is_stock=usd_is_stock,
        )

    def start_reading(self, path: str, more_facts: Sequence[str] = ()) -> None:
        self.scanner.start(path, self._request(path, more_facts))

    def scan(self, path: str, more_facts: Sequence[str] = ()) -> Scan:
        return self.scanner.scan(path, self._started(path, more_facts))

    def parts_of(self, path: str) -> list[str]:
        return self.scanner.parts_of(path, self._started(path))

    def check_all(self, paths: Iterable[str]) -> Iterator[AssetReport]:
        """Check assets in this order, while the engines work ahead on those that follow."""
        from .pipeline import finish, start

        begun = deque["AssetReport"]()
        for path in paths:
            begun.append(self.begin(path, self.settings_of(path)))
            start(begun[-1].later)
            while begun and (not begun[0].later or len(begun) > _MOST_AHEAD):
                report = begun.popleft()
                yield finish(report, report.later, self.run)
        yield from (finish(report, report.later, self.run) for report in begun)

    def begin(self, path: str, settings: Settings) -> AssetReport:
        """Check an asset, but for the slow work, which the report has as `later`."""
        from .pipeline import begin_asset

        name, run = relative(path, self._options.root), self.run
        return begin_asset(name, self.scan(path), settings, run)

    @functools.cached_property
    def run(self) -> Run:
        from ..rules.shared.asset import Run
        from .line_finder import LineFinder

        return Run(
            self._options,
            LineFinder(self._options.root),
            self.pool,
            self._cache,
            reads_in_process=self._settings.workers == 0,
            updates_files=self._settings.update_snapshots,
        )

    def close(self) -> None:
        self.pool.close()
        self._cache.prune()

    def _started(self, path: str, more_facts: Sequence[str] = ()) -> Request:
        """Start on a file that is about to be waited for."""
        request = self._request(path, more_facts)
        if not self.scanner.start(path, request):
            self.look_ahead()  # rather than wait with idle readers
        return request

    def _request(self, path: str, more_facts: Sequence[str]) -> Request:
        return request_for(self.settings_of(path), [*self._more_facts, *more_facts], path)

"""Checking many files, with one pool of processes and one cache for them all."""

from __future__ import annotations

import functools
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from ..files import has_python, relative
from ..model.request import Request
from ..model.settings import Settings
from ..scanning.cache import Cache, cache_key
from ..scanning.layout import Owners
from ..scanning.pool import Pool
from ..scanning.scanner import Scanner
from .settings import request_for, scan_options

if TYPE_CHECKING:
    from ..model.checks import AssetReport
    from ..model.stage import Scan
    from ..rules.rule import Run

_MOST_AHEAD = 64  # assets whose slow work is queued, and whose reports so have to be kept


class Checker:
    """The pipeline is imported late, so that the first reader can start meanwhile."""

    def __init__(
        self,
        root: str,
        settings: Settings,
        settings_of: Callable[[str], Settings] | None = None,
        *,
        show_progress: Callable[[str], None],
        more_facts: Sequence[str] = (),
        cache_folder: str = "",
        shared_folder: str = "",
        usd_is_stock: Callable[[], bool] = lambda: True,
    ) -> None:
        """`settings` are those of the run; `settings_of` gives an asset's, by its absolute path."""
        self.settings_of = settings_of or (lambda _path: settings)
        self._settings, self._more_facts = settings, more_facts
        self._options = options = scan_options(settings, root)
        self._in_process = settings.workers == 0 or not has_python()
        self.pool = Pool(settings.workers, shared_folder, show_progress)
        self._cache = Cache(root, cache_folder, cache_key(options) if cache_folder else "")
        self.scanner = Scanner(
            options, self.pool, self._cache, in_process=self._in_process, usd_is_stock=usd_is_stock
        )
        self.layout = self.scanner.layout

    def start_reading(self, path: str, more_facts: Sequence[str] = ()) -> None:
        self.scanner.start(path, self._request(path, more_facts))

    def scan(self, path: str, more_facts: Sequence[str] = ()) -> Scan:
        return self.scanner.scan(path, self._request(path, more_facts))

    def parts_of(self, path: str) -> list[str]:
        return self.scanner.parts_of(path, self._request(path))

    def assets_among(
        self, files: Iterable[str], named: Collection[str] = (), more_facts: Sequence[str] = ()
    ) -> dict[str, int]:
        """Start on these files, and leave out the parts that one of them owns, unless `named`.

        Return the others in their order, each with the number of parts that it stands for.
        """
        assets = dict.fromkeys(files, 0)
        owners = Owners(self.layout, set(assets), self.parts_of)
        may_be_parts = {path for path in assets if self.layout.may_be_part(path)}.difference(named)
        for path in (path for path in assets if path not in may_be_parts):
            self.start_reading(path, more_facts)
        for path in sorted(may_be_parts):
            if owner := owners.owner_of(path):
                assets[owner] += 1
                del assets[path]
            else:
                self.start_reading(path, more_facts)
        return assets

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
        from ..rules.rule import Run
        from ..usda import LineFinder

        locator, updates = LineFinder(self._options.root), self._settings.update_snapshots
        return Run(self._options, locator, self.pool, self._cache, self._in_process, updates)

    def close(self) -> None:
        self.pool.close()
        self._cache.prune()

    def _request(self, path: str, more_facts: Sequence[str] = ()) -> Request:
        settings = self.settings_of(path)
        request = request_for(settings, [*self._more_facts, *more_facts], path)
        rules = {*settings.rules, *settings.counted_rules}
        needs_more = rules - {"nested-body"} or request.facts or settings.tree or settings.fix
        return request._replace(only_pairs=not needs_more)

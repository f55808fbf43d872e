"""Checking many files: the reader processes and the services that their assets share."""

from __future__ import annotations

import contextlib
import functools
import gc
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from ..files import relative
from ..model.request import Request
from ..model.settings import Settings
from ..scanning.layout import Layout
from ..scanning.scanner import Scanner
from .settings import request_for, scan_options

if TYPE_CHECKING:
    from ..model.facts import Scan
    from ..model.report import AssetReport
    from ..rules.shared.asset import Run
    from ..scanning.shared_results import SharedResults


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
        self._options, self._show_progress = scan_options(settings, root), show_progress
        self._cache_folder, self._shared_folder = cache_folder, shared_folder
        self.layout = Layout(self._options)
        self.look_ahead: Callable[[], None] = lambda: None  # starts on the files still to come
        self._not_announced: list[str] = []
        self._shared: SharedResults | None = None
        if shared_folder:
            from ..scanning.shared_results import SharedResults

            self._shared = SharedResults(shared_folder)
        self.scanner = Scanner(
            self._options,
            self.layout,
            workers=settings.workers,
            cache_folder=cache_folder,
            shared=self._shared,
            show_progress=lambda done, asked: show_progress(f"{done} of {asked} files read"),
            usd_is_stock=usd_is_stock,
        )

    def expect(self, path: str) -> None:
        """Start on an asset that is going to be checked."""
        self.start_reading(path)
        self._not_announced.append(path)

    def start_reading(self, path: str, more_facts: Sequence[str] = ()) -> None:
        self.scanner.start(path, self._request(path, more_facts))

    def scan(self, path: str, more_facts: Sequence[str] = ()) -> Scan:
        request = self._request(path, more_facts)
        if not self.scanner.start(path, request):
            self.look_ahead()  # rather than wait with idle readers
        return self.scanner.scan(path, request)

    def check(self, path: str, settings: Settings) -> AssetReport:
        from .pipeline import check_asset

        run = self.run
        return check_asset(relative(path, self._options.root), self.scan(path), settings, run)

    @functools.cached_property
    def run(self) -> Run:
        from ..rules.shared.asset import Run, Upcoming
        from .line_finder import LineFinder

        def upcoming() -> Iterable[Upcoming]:
            self.look_ahead()
            paths, self._not_announced = self._not_announced, []
            return [
                Upcoming(p, self.settings_of(p), functools.partial(self.scan, p)) for p in paths
            ]

        return Run(
            self._options,
            LineFinder(self._options.root),
            workers=self._settings.workers,
            cache_folder=self._cache_folder,
            shared_folder=self._shared_folder,
            updates_files=self._settings.update_snapshots,
            show_progress=self._show_progress,
            upcoming=upcoming,
        )

    def close(self) -> None:
        if "run" in vars(self):
            self.run.close()
        self.scanner.close()

    def _request(self, path: str, more_facts: Sequence[str]) -> Request:
        return request_for(self.settings_of(path), [*self._more_facts, *more_facts])


@contextlib.contextmanager
def without_garbage_collection() -> Iterator[None]:
    """A large stage has many facts and no garbage. Looking for some takes a tenth of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()

"""The one door from pytest's side to the facts about a file."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from ..model.codec import decode
from ..model.facts import Scan
from ..model.request import Request, ScanOptions
from .cache import Cache, cache_key
from .layout import Layout
from .reader import Job, Setup

if TYPE_CHECKING:
    from .pool import Pool
    from .shared_scans import SharedScans


class _Fetch(NamedTuple):
    request: Request
    encoded: bytes | None = None
    ticket: int = 0  # while a reader has it


class Scanner:
    """Takes a scan from the cache, or has the pool read it. Each file is read once in a run."""

    def __init__(
        self,
        options: ScanOptions,
        layout: Layout,
        *,
        workers: int | None,
        cache_folder: str,
        shared: SharedScans | None,
        show_progress: Callable[[int, int], None],
    ) -> None:
        self._workers, self._shared, self._show_progress = workers, shared, show_progress
        key = cache_key(options, workers == 0) if cache_folder else ""
        self._setup = Setup(options, cache_folder, key)
        self._cache = Cache(cache_folder, key, layout) if cache_folder else None
        self._pool: Pool | None = None
        self._fetches: dict[str, _Fetch] = {}

    def start(self, path: str, request: Request) -> bool:
        """Start on a file that is going to be asked for. Tell whether its scan is at hand."""
        fetch = self._fetches.get(path)
        if not fetch or not fetch.request.serves(request):
            encoded = self._cache.load(path, request) if self._cache else None
            ticket = 0 if encoded else self._open_pool().submit(Job(path, request))
            fetch = self._fetches[path] = _Fetch(request, encoded, ticket)
        return bool(fetch.encoded)

    def wait_for(self, path: str, request: Request) -> bytes:
        self.start(path, request)
        fetch = self._fetches[path]
        if fetch.encoded:
            return fetch.encoded
        pool = self._open_pool()
        encoded = pool.result(
            fetch.ticket, lambda: self._show_progress(pool.finished, pool.submitted)
        )
        self._fetches[path] = _Fetch(fetch.request, encoded)
        return encoded

    def scan(self, path: str, request: Request) -> Scan:
        return decode(Scan, self.wait_for(path, request))

    def close(self) -> None:
        if self._pool:
            self._pool.close()
        if self._cache:
            self._cache.prune()

    def _open_pool(self) -> Pool:
        if not self._pool:
            from .pool import Pool

            self._pool = Pool(self._setup, self._workers, self._shared)
        return self._pool

"""What the rest of the package asks for the facts about a file."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from ..files import path_text
from ..model.codec import decode
from ..model.facts import Scan
from ..model.request import Request, ScanOptions
from .cache import ScanCache
from .cache_key import cache_key
from .layout import Layout
from .reader import Job, ReaderSetup

if TYPE_CHECKING:
    from .pool import ReaderPool
    from .shared_results import SharedResults


class _StartedScan(NamedTuple):
    request: Request
    encoded: bytes | None = None  # once it has arrived
    ticket: int = 0  # until then


class Scanner:
    """Takes a scan from the cache, or has the pool read it. Each file is read once in a run."""

    def __init__(
        self,
        options: ScanOptions,
        layout: Layout,
        *,
        workers: int | None,
        cache_folder: str,
        shared: SharedResults | None,
        show_progress: Callable[[int, int], None],
        usd_is_stock: Callable[[], bool],
    ) -> None:
        """`usd_is_stock` is false if other code may have configured USD in this process."""
        self._workers, self._shared = workers, shared
        self._show_progress, self._usd_is_stock = show_progress, usd_is_stock
        # The cache's key holds for these variables, so readers that start later get them too.
        self._environment = dict(os.environ)
        key = cache_key(options) if cache_folder else ""
        options_for_usd = options._replace(root=path_text(options.root))
        self._setup = ReaderSetup(options_for_usd, path_text(cache_folder), key)
        self._cache = ScanCache(cache_folder, key, layout) if cache_folder else None
        self._pool: ReaderPool | None = None
        self._started: dict[str, _StartedScan] = {}

    @property
    def had_to_read_in_process(self) -> bool:
        return bool(self._pool and self._pool.found_no_python)

    def start(self, path: str, request: Request) -> bool:
        """Start on a file that is going to be asked for. Tell whether its scan is ready."""
        started = self._started.get(path)
        if not started or not started.request.serves(request):
            encoded = self._load_cached(path, request)
            ticket = 0 if encoded else self._open_pool().submit(Job(path_text(path), request))
            started = self._started[path] = _StartedScan(request, encoded, ticket)
        return bool(started.encoded)

    def wait_for(self, path: str, request: Request) -> bytes:
        self.start(path, request)
        started = self._started[path]
        if started.encoded:
            return started.encoded
        pool = self._open_pool()
        encoded = pool.result(
            started.ticket, lambda: self._show_progress(pool.finished, pool.submitted)
        )
        self._started[path] = _StartedScan(started.request, encoded)
        return encoded

    def scan(self, path: str, request: Request) -> Scan:
        return decode(Scan, self.wait_for(path, request))

    def close(self) -> None:
        if self._pool:
            self._pool.close()
        if self._cache:
            self._cache.prune()

    def _load_cached(self, path: str, request: Request) -> bytes | None:
        reads_here = self._workers == 0 or self.had_to_read_in_process
        if not self._cache or (reads_here and not self._usd_is_stock()):
            return None
        return self._cache.load(path, request)

    def _open_pool(self) -> ReaderPool:
        if not self._pool:
            from .pool import ReaderPool  # a fully cached run doesn't need it

            self._pool = ReaderPool(
                self._setup, self._environment, self._workers, self._shared, self._usd_is_stock
            )
        return self._pool

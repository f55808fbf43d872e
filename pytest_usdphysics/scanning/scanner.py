"""The one door from pytest's side to the facts about a file."""

from __future__ import annotations

from collections.abc import Callable, Container
from typing import TYPE_CHECKING

from ..files import relative
from ..layout import Layout
from ..model import Scan, decode
from .cache import Cache, cache_key
from .options import ScanOptions

if TYPE_CHECKING:
    from .exchange import Exchange
    from .pool import Pool


class Scanner:
    def __init__(
        self,
        options: ScanOptions,
        layout: Layout,
        *,
        workers: int | None,
        cache_folder: str,
        exchange: Exchange | None,
        show_progress: Callable[[int, int], None],
    ) -> None:
        self._options, self._layout, self._workers = options, layout, workers
        self._exchange, self._show_progress = exchange, show_progress
        self._cache = None
        if cache_folder:
            self._cache = Cache(cache_folder, cache_key(options, workers == 0), layout)
        self._pool: Pool | None = None
        self._encoded: dict[str, bytes | None] = {}  # None while a reader has it
        self._parts: dict[str, frozenset[str]] = {}

    def prefetch(self, path: str) -> None:
        """Start on a file that is going to be asked for."""
        if path not in self._encoded:
            self._encoded[path] = self._cache.load(path) if self._cache else None
            if self._encoded[path] is None:
                self._open_pool().submit(path)

    def wait_for(self, path: str) -> bytes:
        self.prefetch(path)
        encoded = self._encoded[path]
        if encoded is None:
            pool = self._open_pool()
            encoded = pool.result(path, lambda: self._show_progress(pool.finished, pool.submitted))
            self._encoded[path] = encoded
        return encoded

    def scan(self, path: str) -> Scan:
        scan = decode(self.wait_for(path))
        self._parts[path] = frozenset(scan.parts)
        return scan

    def owner_of(self, path: str, in_run: Container[str]) -> str:
        """Return a file of the run that this part layer is checked through, or ""."""
        name = relative(path, self._options.root)
        for owner in self._layout.possible_owners(path):
            if owner in in_run:
                if owner not in self._parts:
                    self.scan(owner)
                if name in self._parts[owner]:
                    return owner
        return ""

    def close(self) -> None:
        if self._pool:
            self._pool.close()
        if self._cache:
            self._cache.prune()

    def _open_pool(self) -> Pool:
        if not self._pool:
            from .pool import Pool

            cache = [self._cache.folder, self._cache.key] if self._cache else []
            self._pool = Pool(self._options, cache, self._workers, self._exchange)
        return self._pool

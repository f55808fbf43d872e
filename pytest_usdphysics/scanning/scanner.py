"""The one door from pytest's side to the facts about a file."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from ..files import path_text
from ..model.codec import decode
from ..model.facts import Scan
from ..model.request import Request, ScanOptions
from .cache import Cache
from .cache_key import cache_key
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
        usd_is_stock: Callable[[], bool],
    ) -> None:
        """`usd_is_stock` tells whether this process's USD still reads as a fresh one would."""
        self._lacks_python = workers != 0 and not _may_be_python(sys.executable)
        self._workers = 0 if self._lacks_python else workers
        self._shared, self._show_progress, self._usd_is_stock = shared, show_progress, usd_is_stock
        self._environment = dict(os.environ)  # as the cache's key has it, for every reader
        key = cache_key(options) if cache_folder else ""
        in_text = options._replace(root=path_text(options.root))
        self._setup = Setup(in_text, path_text(cache_folder), key)
        self._cache = Cache(cache_folder, key, layout) if cache_folder else None
        self._pool: Pool | None = None
        self._fetches: dict[str, _Fetch] = {}

    @property
    def had_to_read_in_process(self) -> bool:
        return bool(self._pool and (self._lacks_python or self._pool.found_no_python))

    def start(self, path: str, request: Request) -> bool:
        """Start on a file that is going to be asked for. Tell whether its scan is at hand."""
        fetch = self._fetches.get(path)
        if not fetch or not fetch.request.serves(request):
            may_use_cache = self._workers != 0 or self._usd_is_stock()
            encoded = self._cache.load(path, request) if self._cache and may_use_cache else None
            ticket = 0 if encoded else self._open_pool().submit(Job(path_text(path), request))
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

            self._pool = Pool(
                self._setup, self._environment, self._workers, self._shared, self._usd_is_stock
            )
        return self._pool


def _may_be_python(program: str | None) -> bool:
    """Python inside a host, such as Maya, may name the host. Starting that would open a window."""
    name = os.path.basename(program or "").lower().removesuffix(".exe")
    return "ython" in name or name.startswith("py") or name.endswith("py")  # hython, mayapy

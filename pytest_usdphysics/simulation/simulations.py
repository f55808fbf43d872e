"""All the simulations of one run: from the cache, from another xdist worker, or from an engine."""

from __future__ import annotations

import functools
import os
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import NamedTuple

from ..files import absolute, path_text
from ..model.codec import decode, encode
from ..model.engines import Engine
from ..model.facts import Scan
from ..rules.shared.asset import Run
from ..scanning.pool import usable_cores
from ..scanning.result_cache import ResultCache
from ..scanning.shared_results import SharedResults
from . import installed
from .engine_pool import EnginePool
from .outcomes import Job, Outcomes

_POLL_SECONDS = 0.2


class Order(NamedTuple):
    """One asset in one engine."""

    asset: str  # from the root
    engine: Engine
    rate: float | None
    fingerprint: str  # of the asset's files


class Simulations:
    def __init__(self, run: Run) -> None:
        self._run, self._pool = run, EnginePool(run.options.timeout)
        self._cache = ResultCache(run.cache_folder, run.options, package="simulation")
        self._shared = SharedResults(run.shared_folder) if run.shared_folder else None
        # Under xdist, the other cores have workers of their own.
        cores = 1 if self._shared else usable_cores()
        self._threads = ThreadPoolExecutor(cores if run.workers is None else max(run.workers, 1))
        self._results: dict[Order, Future[bytes | None]] = {}
        self._versions = functools.cache(installed.all_versions)
        environment = os.environ.get("PXR_AR_DEFAULT_SEARCH_PATH", "").split(os.pathsep)
        self._search_path = [
            *(path_text(absolute(folder, run.options.root)) for folder in run.options.search_path),
            *(path_text(os.path.abspath(folder)) for folder in environment if folder),
        ]

    def start(self, order: Order, scan: Scan) -> bool:
        """Begin a simulation unless it has been begun, and tell whether its result is ready."""
        if order not in self._results:
            conditions = self._conditions(order)
            if cached := self._cache.load(order.asset, scan, order.engine.name, conditions):
                self._results[order] = Future()
                self._results[order].set_result(cached)
            else:
                self._results[order] = self._threads.submit(self._share, order, scan)
        return self._results[order].done()

    def result(self, order: Order, scan: Scan) -> Outcomes:
        while True:
            self.start(order, scan)
            while not wait([self._results[order]], _POLL_SECONDS).done:
                self._show_progress(order)
            if line := self._results[order].result():
                return decode(Outcomes, line)
            del self._results[order]  # another xdist worker is at it, so ask again
            time.sleep(_POLL_SECONDS)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._pool.close()
        self._threads.shutdown()

    def _share(self, order: Order, scan: Scan) -> bytes | None:
        simulate = functools.partial(self._simulate, order, scan)
        return self._shared.compute_once(order, simulate) if self._shared else simulate()

    def _simulate(self, order: Order, scan: Scan) -> bytes:
        path = path_text(absolute(order.asset, self._run.options.root))
        outcomes = self._pool.simulate(order.engine, Job(path, self._search_path, order.rate))
        line = encode(outcomes)
        if outcomes.is_repeatable:
            self._cache.store(order.asset, scan, order.engine.name, self._conditions(order), line)
        return line

    def _conditions(self, order: Order) -> object:
        """What a result depends on, besides the files. The cache knows of the search path."""
        return self._versions(order.engine), order.rate

    def _show_progress(self, awaited: Order) -> None:
        done = sum(result.done() for result in self._results.values())
        doing = f"{awaited.asset} in {awaited.engine.title}"
        if awaited.engine in self._pool.starting():
            doing = f"starting {awaited.engine.title}, which may take minutes the first time"
        self._run.show_progress(f"{done} of {len(self._results)} simulations done; {doing}")

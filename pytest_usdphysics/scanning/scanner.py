"""What the rest of the package asks for the facts about a file."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TYPE_CHECKING

from ..files import path_text, relative
from ..model.codec import decode, encode
from ..model.request import Request, ScanOptions
from ..text import option, printable
from . import pool
from .cache import Cache
from .processes import Failure, Worker
from .reader import Job, Reader, failed_scan, memory_advice, packed, start_reader

if TYPE_CHECKING:
    from ..model.stage import Scan

_FILES_PER_START = 40  # one reader gets through about this many while another starts


class Scanner:
    """Takes a scan from the cache, or has the pool read it. Each file is read once in a run.

    The model is imported late, here and in `reader`, so that a reader can start meanwhile.
    """

    def __init__(
        self,
        options: ScanOptions,
        jobs: pool.Pool,
        cache: Cache,
        *,
        in_process: bool,
        usd_is_stock: Callable[[], bool],
    ) -> None:
        """`usd_is_stock` is false if other code may have configured USD in this process.

        USD may then read differently here than in another run, so its scans are not cached.
        """
        self._options, self._pool, self._cache = options, jobs, cache
        self._in_process, self._usd_is_stock = in_process, usd_is_stock
        self._reader = Reader(options, cache)
        self.layout = self._reader.layout
        self.before_waiting: Callable[[], None] = lambda: None  # a chance to start on more files
        setup = options._replace(root=path_text(options.root)), path_text(cache.folder), cache.key
        self._worker = Worker(f"{start_reader.__module__}:start_reader", encode(setup))
        self._jobs: dict[Hashable, Job] = {}  # by the keys that the pool has for them
        # By path: what was asked for, and the scan if it has arrived.
        self._started: dict[str, tuple[Request, bytes | None]] = {}

    def warm_up(self, paths: Iterable[str]) -> None:
        """Launch a reader if one of these files has changed. No setting of theirs is needed yet."""
        if not self._in_process and not all(self._cache.inputs_of(path, "scan") for path in paths):
            self._pool.processes.launch(self._worker)

    def start(self, path: str, request: Request) -> None:
        """Start on a file that is going to be asked for."""
        if path not in self._started or not self._started[path][0].serves(request):
            may_load = not self._in_process or self._usd_is_stock()
            cached = self._reader.cached(Job(path, request)) if may_load else None
            self._started[path] = request, cached
            # Reading in this process changes the working directory, which no thread may do.
            if not cached and not self._in_process:
                self._pool.start(self._job(path, request))

    def scan(self, path: str, request: Request) -> Scan:
        from ..model.stage import Scan

        return decode(Scan, self._wait_for(path, request).partition(b"\t")[2])

    def parts_of(self, path: str, request: Request) -> list[str]:
        return decode(list[str], self._wait_for(path, request).partition(b"\t")[0])

    def _wait_for(self, path: str, request: Request) -> bytes:
        self.start(path, request)
        request, encoded = self._started[path]
        if not encoded:
            self.before_waiting()
            encoded = self._pool.result(self._job(path, request))
            self._started[path] = request, encoded
        return encoded

    def _job(self, path: str, request: Request) -> pool.Job:
        key = "scan", relative(path, self._options.root), encode(request).decode()
        self._jobs[key] = Job(path_text(path), request)
        return pool.Job(
            key,
            compute=lambda: self._read([key])[0],
            counted_as="files read",
            per_start=_FILES_PER_START,
            compute_together=self._read,
        )

    def _read(self, keys: Sequence[Hashable]) -> list[bytes]:
        jobs, options = [self._jobs[key] for key in keys], self._options
        if self._in_process:
            return [self._reader.read(job, self._usd_is_stock) for job in jobs]
        answers, failure = self._pool.ask(self._worker, encode(jobs), options.timeout)
        scans, left = list(answers), jobs[len(answers) :]
        # An earlier file may have caused a crash, so that is blamed on a file only if it is alone.
        if failure and left and (len(jobs) == 1 or failure.kind == "timeout"):
            scans.append(packed(failed_scan(left[0].path, options, *_explain(failure, options))))
        return scans + [self._read([key])[0] for key in keys[len(scans) :]]


def _explain(failure: Failure, options: ScanOptions) -> tuple[str, str]:
    """Return the cause and the cure."""
    if failure.kind == "no start":
        why = printable(failure.log[-1] if failure.log else failure.how)
        in_process = option(options.front_end, "workers", "0")
        return (
            f"can't be read, because no reader process starts ({why})",
            f"Check that `from pxr import Usd` works, or try {in_process}.",
        )
    if failure.kind == "timeout":
        return (
            f"was not read within {options.timeout:g} seconds (timed out)",
            f"If it is sound and just large, raise {option(options.front_end, 'timeout')}.",
        )
    if failure.kind == "memory":
        cause = f"got its reader killed ({failure.how}), most likely for lack of memory"
        return cause, memory_advice(options)
    return (
        f"crashed the USD reader ({printable(failure.how)})",
        "This file, or one that it uses, is damaged or nested too deeply. "
        "Restore it, or export it again.",
    )

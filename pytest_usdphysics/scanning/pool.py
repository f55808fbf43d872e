"""Reading many files at once, with more reader processes as the queue grows."""

from __future__ import annotations

import os
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from ..files import relative
from .child_process import NotPython
from .reader import Job, LocalReader, ReaderSetup
from .reader_process import ReaderProcess

if TYPE_CHECKING:
    from .shared_results import SharedResults

_FILES_PER_READER = 40  # one reader gets through about this many while another starts
_MOST_PROCESSES = 8  # unless more are asked for: one that runs an engine can take 1 GB
_PROGRESS_SECONDS = 0.5
_POLL_SECONDS = 0.005


class ReaderPool:
    """`submit` queues a job and returns a ticket, for which `result` gives the encoded scan.

    Each reader process has a thread here, which hands it one job after another.
    """

    def __init__(
        self,
        setup: ReaderSetup,
        environment: Mapping[str, str],
        workers: int | None,
        shared: SharedResults | None,
        usd_is_stock: Callable[[], bool],
    ) -> None:
        """With `workers` None, the pool sizes itself; with 0, it reads in this process."""
        self._setup, self._environment = setup, environment
        self._workers, self._shared, self._usd_is_stock = workers, shared, usd_is_stock
        self._most_readers = workers if workers is not None else 1 if shared else usable_cores()
        self._readers: list[ReaderProcess] = []
        self._local_reader = LocalReader(setup, usd_is_stock) if workers == 0 else None
        self.found_no_python = False
        self._changed = threading.Condition()  # guards all that follows
        self._waiting: OrderedDict[int, Job] = OrderedDict()
        self._postponed: OrderedDict[int, Job] = OrderedDict()  # another xdist worker was at them
        self._scans: dict[int, bytes | BaseException] = {}
        self._closed = False
        self.submitted = self.finished = 0

    def submit(self, job: Job) -> int:
        with self._changed:
            self.submitted += 1
            self._waiting[self.submitted] = job
            backlog = self.submitted - self.finished
            self._grow_to(backlog if self._workers else 1 + backlog // _FILES_PER_READER)
            self._changed.notify_all()
            return self.submitted

    def result(self, ticket: int, show_progress: Callable[[], None]) -> bytes:
        while True:
            with self._changed:
                if ticket in self._waiting:
                    self._waiting.move_to_end(ticket, last=False)
                self._changed.wait_for(
                    lambda: ticket in self._scans or self._local_reader, _PROGRESS_SECONDS
                )
                if ticket in self._scans:
                    scan = self._scans[ticket]
                    if isinstance(scan, BaseException):
                        raise scan
                    return scan
                if self._waiting:  # the files are slow, so even a short queue is worth a reader
                    self._grow_to(len(self._readers) + 1)
            show_progress()
            if self._local_reader:
                self._read_next(self._local_reader)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        for reader in self._readers:
            reader.close()

    def _grow_to(self, wanted: int) -> None:
        while not self._local_reader and len(self._readers) < min(wanted, self._most_readers):
            reader = ReaderProcess(self._setup, self._environment, self._cores_are_free)
            self._readers.append(reader)
            threading.Thread(target=self._keep_busy, args=[reader], daemon=True).start()

    def _keep_busy(self, reader: ReaderProcess) -> None:
        while not self._closed and not self._local_reader:
            self._read_next(reader)

    def _read_next(self, reader: LocalReader | ReaderProcess) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._closed or self._waiting or self._postponed)
            if self._closed:
                return
            is_polling = not self._waiting  # only other workers' files are left
            ticket, job = (self._waiting or self._postponed).popitem(last=False)
        scan: bytes | BaseException | None
        try:
            scan = self._read(job, reader)
        except NotPython:  # from now on, the thread that waits for a file reads it itself
            self._local_reader = self._local_reader or LocalReader(self._setup, self._usd_is_stock)
            self.found_no_python, scan = True, None
        except Exception as bug:  # `result` raises it; otherwise it would wait for ever
            scan = bug
        if scan is None and is_polling:
            time.sleep(_POLL_SECONDS)
        with self._changed:
            if scan is None:
                self._postponed[ticket] = job
            else:
                self._scans[ticket] = scan
                self.finished += 1
            self._changed.notify_all()

    def _cores_are_free(self) -> bool:
        return not self._waiting or (len(self._readers) == 1 and not self._shared)

    def _read(self, job: Job, reader: LocalReader | ReaderProcess) -> bytes | None:
        """Return None if another xdist worker is reading the file."""

        def read() -> bytes | None:
            scan = reader.read(job)
            return None if self._closed else scan  # closing kills the reader, which is no verdict

        if not self._shared:
            return read()
        key = "scan", relative(job.path, self._setup.options.root), job.request
        return self._shared.compute_once(key, read)


def usable_cores() -> int:
    """Return how many child processes are worth having at once."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MOST_PROCESSES)

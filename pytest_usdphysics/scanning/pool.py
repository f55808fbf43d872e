"""Reading many files at once, on as many reader processes as the backlog is worth."""

from __future__ import annotations

import os
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Mapping

from .process import NotPython, ReaderProcess
from .reader import Job, Reader, Setup
from .shared_scans import SharedScans

_FILES_PER_READER = 40  # about as many as are read while a reader starts
_MOST_READERS = 8
_TICK_SECONDS = 0.5


class Pool:
    """A job is known by the ticket that `submit` returns."""

    def __init__(
        self,
        setup: Setup,
        environment: Mapping[str, str],
        workers: int | None,
        shared: SharedScans | None,
        usd_is_stock: Callable[[], bool],
    ) -> None:
        """With `workers` None, the pool sizes itself; with 0, it reads in this process."""
        self._setup, self._environment = setup, environment
        self._workers, self._shared, self._usd_is_stock = workers, shared, usd_is_stock
        self._most = workers if workers is not None else 1 if shared else _cores()
        self._readers: list[ReaderProcess] = []
        self._local = Reader(setup, usd_is_stock) if workers == 0 else None
        self.found_no_python = False
        self._changed = threading.Condition()
        self._waiting: OrderedDict[int, Job] = OrderedDict()
        self._elsewhere: OrderedDict[int, Job] = OrderedDict()  # claimed by another xdist worker
        self._scans: dict[int, bytes | BaseException] = {}
        self._closed = False
        self.submitted = self.finished = 0

    def submit(self, job: Job) -> int:
        with self._changed:
            self.submitted += 1
            self._waiting[self.submitted] = job
            backlog = self.submitted - self.finished
            self._grow(backlog if self._workers else 1 + backlog // _FILES_PER_READER)
            self._changed.notify_all()
            return self.submitted

    def result(self, ticket: int, on_wait: Callable[[], None]) -> bytes:
        while True:
            with self._changed:
                if ticket in self._waiting:
                    self._waiting.move_to_end(ticket, last=False)
                self._changed.wait_for(lambda: ticket in self._scans or self._local, _TICK_SECONDS)
                if ticket in self._scans:
                    scan = self._scans[ticket]
                    if isinstance(scan, BaseException):
                        raise scan
                    return scan
                if self._waiting:  # these are few but slow
                    self._grow(len(self._readers) + 1)
            on_wait()
            if self._local:
                self._read_next(self._local)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        for reader in self._readers:
            reader.close()

    def _grow(self, wanted: int) -> None:
        while not self._local and len(self._readers) < min(wanted, self._most):
            reader = ReaderProcess(self._setup, self._environment, self._is_alone)
            self._readers.append(reader)
            threading.Thread(target=self._work, args=[reader], daemon=True).start()

    def _work(self, reader: ReaderProcess) -> None:
        while not self._closed and not self._local:
            self._read_next(reader)

    def _read_next(self, reader: Reader | ReaderProcess) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._closed or self._waiting or self._elsewhere)
            if self._closed:
                return
            # Take the unclaimed files first, and only then wait for other workers' files.
            is_polling = not self._waiting
            ticket, job = (self._waiting or self._elsewhere).popitem(last=False)
        scan: bytes | BaseException | None
        try:
            scan = self._read(job, reader)
        except NotPython:  # so from now on, whoever awaits a file reads it
            self._local = self._local or Reader(self._setup, self._usd_is_stock)
            self.found_no_python, scan = True, None
        except Exception as bug:  # raised where the file is awaited, rather than left to hang
            scan = bug
        if scan is None and is_polling:
            time.sleep(0.005)
        with self._changed:
            if scan is None:
                self._elsewhere[ticket] = job
            else:
                self._scans[ticket] = scan
                self.finished += 1
            self._changed.notify_all()

    def _is_alone(self) -> bool:
        return not self._waiting or (len(self._readers) == 1 and not self._shared)

    def _read(self, job: Job, reader: Reader | ReaderProcess) -> bytes | None:
        """Return None if another xdist worker is reading the file."""
        if not self._shared:
            return reader.read(job)
        if scan := self._shared.fetch(job):
            return scan
        with self._shared.claim(job) as is_ours:
            # The worker that held the claim until now may have published meanwhile.
            if is_ours and not (scan := self._shared.fetch(job)):
                scan = reader.read(job)
                if not self._closed:
                    self._shared.publish(job, scan)
        return scan


def _cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MOST_READERS)

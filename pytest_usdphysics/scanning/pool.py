"""Reading many files at once, on as many reader processes as the backlog is worth."""

from __future__ import annotations

import os
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Sequence

from .exchange import Exchange
from .options import ScanOptions
from .process import ReaderProcess
from .reader import Reader

_FILES_PER_READER = 40  # about as many as are read while a reader starts
_MOST_READERS = 8
_TICK_SECONDS = 0.5


class Pool:
    def __init__(
        self,
        options: ScanOptions,
        cache: Sequence[str],
        workers: int | None,
        exchange: Exchange | None,
    ) -> None:
        """With `workers` None, the pool sizes itself; with 0, it reads in this process."""
        self._options, self._cache, self._exchange = options, cache, exchange
        self._workers = workers
        self._most = workers if workers is not None else 1 if exchange else _cores()
        self._readers: list[ReaderProcess] = []
        self._local = Reader(options, cache) if workers == 0 else None
        self._changed = threading.Condition()
        self._waiting: OrderedDict[str, None] = OrderedDict()
        self._elsewhere: OrderedDict[str, None] = OrderedDict()  # claimed by another worker
        self._scans: dict[str, bytes | BaseException] = {}
        self._closed = False
        self.submitted = self.finished = 0

    def submit(self, path: str) -> None:
        with self._changed:
            self._waiting[path] = None
            self.submitted += 1
            backlog = self.submitted - self.finished
            self._grow(backlog if self._workers else 1 + backlog // _FILES_PER_READER)
            self._changed.notify_all()

    def result(self, path: str, on_wait: Callable[[], None]) -> bytes:
        while True:
            with self._changed:
                if path in self._waiting:
                    self._waiting.move_to_end(path, last=False)
                patience = 0 if self._local else _TICK_SECONDS
                if self._changed.wait_for(lambda: path in self._scans, patience):
                    scan = self._scans.pop(path)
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
        while len(self._readers) < min(wanted, self._most):
            reader = ReaderProcess(self._options, self._cache, self._is_alone)
            self._readers.append(reader)
            threading.Thread(target=self._work, args=[reader], daemon=True).start()

    def _work(self, reader: ReaderProcess) -> None:
        while not self._closed:
            self._read_next(reader)

    def _read_next(self, reader: Reader | ReaderProcess) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._closed or self._waiting or self._elsewhere)
            if self._closed:
                return
            # Take the unclaimed files first, and only then wait for other workers' files.
            polling = not self._waiting
            path, _ = (self._waiting or self._elsewhere).popitem(last=False)
        scan: bytes | BaseException | None
        try:
            scan = self._read(path, reader)
        except Exception as bug:  # raised where the file is awaited, rather than left to hang
            scan = bug
        if scan is None and polling:
            time.sleep(0.005)
        with self._changed:
            if scan is None:
                self._elsewhere[path] = None
            else:
                self._scans[path] = scan
                self.finished += 1
            self._changed.notify_all()

    def _is_alone(self) -> bool:
        return not self._waiting or (len(self._readers) == 1 and not self._exchange)

    def _read(self, path: str, reader: Reader | ReaderProcess) -> bytes | None:
        if not self._exchange:
            return reader.read(path)
        scan = self._exchange.fetch(path)
        if scan is None and self._exchange.claim(path):
            scan = reader.read(path)
            if not self._closed:
                self._exchange.publish(path, scan)
        return scan


def _cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MOST_READERS)

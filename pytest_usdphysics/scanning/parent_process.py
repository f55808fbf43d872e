"""The child's side of a `ChildProcess`: it receives requests and sends answers, a line each."""

from __future__ import annotations

import contextlib
import faulthandler
import gc
import importlib
import os
import queue
import signal
import sys
import threading
from collections.abc import Iterator
from typing import TypeVar

from ..model.codec import decode

T = TypeVar("T")
GREETING = b"usdphysics child"  # the first answer, which shows that the program is a Python
_GRACE_SECONDS = 10


def main(module: str) -> None:
    """Greet the parent, then import a module and run its `serve(parent)`."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent gets Ctrl-C too, and ends us
    gc.set_threshold(100_000)  # imports and large stages make many objects, and little garbage
    parent = ParentProcess()
    parent.send(b"\n" + GREETING)  # on a line of its own, whatever Python printed as it started
    importlib.import_module(module).serve(parent)


class ParentProcess:
    """The process that started this one. When it is gone, this one exits."""

    def __init__(self) -> None:
        # Not sys.stdin: Python would abort as it exits, if a thread were still reading from that.
        self._input, self._answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)  # what libraries print goes to standard error, and is not taken for an answer
        self._requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        # A thread notices the end of the input even while the main thread is busy. Windows has
        # to do without, since loading a DLL can hang there while a thread waits for input.
        self._has_listener = sys.platform != "win32"
        if self._has_listener:
            threading.Thread(target=self._listen, daemon=True).start()

    def receive(self, kind: type[T]) -> T:
        return decode(kind, self._requests.get() if self._has_listener else self._read_or_exit())

    def send(self, line: bytes) -> None:
        self._answers.write(line + b"\n")
        self._answers.flush()

    @contextlib.contextmanager
    def time_limit(self, seconds: float) -> Iterator[None]:
        """Exit if the work goes on well past the time at which the parent should have ended it.

        If the parent dies while a library holds the GIL, no Python thread can notice.
        faulthandler's timer works without the GIL.
        """
        faulthandler.dump_traceback_later(seconds + _GRACE_SECONDS, exit=True)
        try:
            yield
        finally:
            faulthandler.cancel_dump_traceback_later()

    def _listen(self) -> None:
        while True:
            self._requests.put(self._read_or_exit())

    def _read_or_exit(self) -> bytes:
        return self._input.readline() or os._exit(0)

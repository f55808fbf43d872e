"""The main loop of a reader process. Requests and answers are one line each."""

from __future__ import annotations

import faulthandler
import gc
import os
import queue
import signal
import sys
import threading
from collections.abc import Callable
from typing import NamedTuple

from ..model.codec import decode
from .reader import Job, Reader, Setup

HELLO = b"usdphysics reader"  # the first answer, which shows that the program is a Python


class Order(NamedTuple):
    job: Job
    is_alone: bool  # no other reader is at work, so the cores are free for USD's threads


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # pytest gets Ctrl-C too, and ends us
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever USD or its plugins print is not an answer

    def answer(line: bytes) -> None:
        answers.write(line + b"\n")
        answers.flush()

    answer(b"\n" + HELLO)
    from ..usd import runtime

    runtime.load_libraries()
    next_line = _input()
    setup = decode(Setup, next_line())
    reader = Reader(setup)
    gc.set_threshold(100_000)  # a large stage makes many objects and few cycles
    answer(b"ready")
    runtime.use_threads(is_threaded := False)
    while True:
        order = decode(Order, next_line())
        if order.is_alone and not is_threaded:
            runtime.use_threads(is_threaded := True)
        # If pytest dies while USD holds the GIL, no thread can run. This timer needs no GIL.
        faulthandler.dump_traceback_later(setup.options.timeout + 10, exit=True)
        answer(reader.read(order.job))
        faulthandler.cancel_dump_traceback_later()


def _input() -> Callable[[], bytes]:
    """Return what reads the next line. When the input ends, pytest is gone, and so are we."""

    def read_line() -> bytes:
        return sys.stdin.buffer.readline() or os._exit(0)

    if sys.platform == "win32":  # USD's DLLs can hang in loading while a thread waits on stdin
        return read_line
    lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def listen() -> None:
        """A thread notices the end of the input in the middle of a scan too."""
        while True:
            lines.put(read_line())

    threading.Thread(target=listen, daemon=True).start()
    return lines.get

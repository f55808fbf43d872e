"""The main loop of a reader process. Requests and answers are one line each."""

from __future__ import annotations

import faulthandler
import gc
import os
import queue
import signal
import sys
import threading
import time
from collections.abc import Iterator
from typing import NamedTuple

from ..model.codec import decode
from .reader import Job, Reader, Setup

if sys.platform == "win32":
    import _winapi
    import msvcrt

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
    # Before any thread waits on stdin: on Windows, loading DLLs meanwhile can hang.
    from ..usd import runtime

    runtime.load_libraries()
    orders: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=[orders], daemon=True).start()
    setup = decode(Setup, orders.get())
    reader = Reader(setup)
    gc.set_threshold(100_000)  # a large stage makes many objects and few cycles
    answer(b"ready")
    runtime.use_threads(is_threaded := False)
    while True:
        order = decode(Order, orders.get())
        if order.is_alone and not is_threaded:
            runtime.use_threads(is_threaded := True)
        # If pytest dies while USD holds the GIL, _listen can't run. This timer needs no GIL.
        faulthandler.dump_traceback_later(setup.options.timeout + 10, exit=True)
        answer(reader.read(order.job))
        faulthandler.cancel_dump_traceback_later()


def _listen(orders: queue.SimpleQueue[bytes]) -> None:
    for line in _input_lines():
        orders.put(line)
    os._exit(0)  # pytest is gone, however it ended


def _input_lines() -> Iterator[bytes]:
    """On Windows a blocked read of stdin holds up the DLLs that USD loads late, so poll there."""
    pending = b""
    while True:
        if sys.platform == "win32":
            try:
                if not _winapi.PeekNamedPipe(msvcrt.get_osfhandle(0), 0)[0]:
                    time.sleep(0.001)
                    continue
            except OSError:
                return
        if not (data := os.read(0, 1 << 16)):
            return
        *lines, pending = (pending + data).split(b"\n")
        yield from lines

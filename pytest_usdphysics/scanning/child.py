"""The main loop of a reader process. Requests and answers are one line each."""

from __future__ import annotations

import faulthandler
import gc
import os
import queue
import signal
import sys
import threading
from typing import NamedTuple

from ..model.codec import decode
from .reader import Job, Reader, Setup

READY = b"usdphysics reader ready"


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

    orders: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=[orders], daemon=True).start()
    setup = decode(Setup, orders.get())
    reader = Reader(setup)
    try:
        from ..usd import runtime, scan  # noqa: F401 - imported before the first file's time runs
    except Exception as error:
        print(repr(error), file=sys.stderr, flush=True)
        os._exit(1)  # a normal exit would abort on the stdin that _listen holds
    gc.set_threshold(100_000)  # a large stage makes many objects and few cycles
    answer(b"\n" + READY)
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
    for line in sys.stdin.buffer:
        orders.put(line)
    os._exit(0)  # pytest is gone, however it ended

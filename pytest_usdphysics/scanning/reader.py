"""Reading files with USD, in this process or as the main loop of a child process."""

from __future__ import annotations

import faulthandler
import gc
import json
import os
import queue
import signal
import sys
import threading
import time
from collections.abc import Sequence

from ..files import relative
from ..model import Problem, encode, unreadable
from ..text import printable
from .cache import Cache
from .options import ScanOptions

READY = b"usdphysics reader ready\n"


class Reader:
    def __init__(self, options: ScanOptions, cache: Sequence[str]) -> None:
        """`cache` is the cache's folder and key, or empty."""
        self._options, self._layout = options, options.layout()
        self._cache = Cache(cache[0], cache[1], self._layout) if cache else None

    def read(self, path: str) -> bytes:
        started = time.time_ns()
        try:
            from ..usd.scan import scan_file

            scan, inputs = scan_file(path, self._options, self._layout)
        except MemoryError:
            return failure(path, self._options, "took more memory than is available", OUT_OF_MEMORY)
        except ImportError as error:
            cause = f"can't be read, because USD doesn't import ({printable(str(error))})"
            return failure(path, self._options, cause, "Install usd-core 25.5 or later.")
        except Exception as error:  # a damaged layer can hand us anything, and the run goes on
            cause = f"could not be read ({printable(repr(error)[:300])})"
            cure = "If other USD tools read it well, please report this to pytest-usdphysics."
            return failure(path, self._options, cause, cure)
        line = encode(scan)
        if self._cache and inputs:
            self._cache.store(path, line, inputs, started)
        return line


OUT_OF_MEMORY = (
    "It, or a file that it uses, may be damaged or may repeat references without instancing. "
    "If it is sound, give the run more memory or fewer --usdphysics-workers."
)


def failure(path: str, options: ScanOptions, cause: str, cure: str) -> bytes:
    return encode(unreadable(Problem(relative(path, options.root), cause, cure)))


def serve() -> None:
    """Answer each line of standard input, a path, with one line: its scan."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # pytest gets Ctrl-C too, and ends us
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever USD or its plugins print is not an answer
    requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=[requests], daemon=True).start()
    values, cache = json.loads(requests.get())
    options = ScanOptions(*values)
    reader = Reader(options, cache)
    try:
        from ..usd import runtime, scan  # noqa: F401 - imported before the first file's time runs
    except Exception as error:
        print(repr(error), file=sys.stderr, flush=True)
        os._exit(1)  # a normal exit would abort on the stdin that _listen holds
    gc.set_threshold(100_000)  # a large stage makes many objects and few cycles
    answers.write(b"\n" + READY)
    answers.flush()
    runtime.use_threads(threaded := False)
    while True:
        path, alone = json.loads(requests.get())
        if alone and not threaded:
            runtime.use_threads(threaded := True)
        # If pytest dies while USD holds the GIL, _listen can't run. This timer needs no GIL.
        faulthandler.dump_traceback_later(options.timeout + 10, exit=True)
        answers.write(reader.read(path) + b"\n")
        answers.flush()
        faulthandler.cancel_dump_traceback_later()


def _listen(requests: queue.SimpleQueue[bytes]) -> None:
    for line in sys.stdin.buffer:
        requests.put(line)
    os._exit(0)  # pytest is gone, however it ended

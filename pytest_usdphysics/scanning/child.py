"""The main loop of a child process. It gets requests and sends answers, a line each."""

import faulthandler
import gc
import importlib
import json
import os
import queue
import shutil
import signal
import sys
import threading
import traceback

GREETING = b"usdphysics child"  # the first line
# Every later line starts with one of these. The start, and each request, end with one of the last
# two. An exception's line goes on with its traceback.
ANSWER, DONE, EXCEPTION = b"+", b".", b"!"
LOG_FILE = "log"  # in the folder of a child that has its own
_GRACE_SECONDS = 10


def main() -> None:
    """Start the function that the parent names, and let that serve requests; see `Worker`."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent gets Ctrl-C too, and ends us
    gc.set_threshold(100_000)  # imports and large stages make many objects, and little garbage
    parent = _Parent()
    parent.send(b"\n" + GREETING)  # on a line of its own, whatever Python printed as it started
    function, setup, parent.folder, most_memory = json.loads(parent.receive())
    if parent.folder:
        _move_into(parent.folder)
    module, _, name = function.partition(":")
    serve = getattr(importlib.import_module(module), name)(setup.encode())
    if most_memory and sys.platform == "linux":
        _limit_memory(most_memory)
    parent.send(DONE)
    while True:
        request, timeout, cores_are_free = json.loads(parent.receive())
        try:
            _end_after(timeout)
            for answer in serve(request.encode(), cores_are_free):
                parent.send(ANSWER + answer)
                _end_after(timeout)
            parent.send(DONE)
        except MemoryError:
            raise  # the parent tells this death by our last words
        except Exception:
            parent.send(EXCEPTION + json.dumps(traceback.format_exc(limit=-3)).encode())
        faulthandler.cancel_dump_traceback_later()


def _end_after(timeout: float) -> None:
    """If the parent dies while a library holds the GIL, no Python thread can notice.

    This timer works without the GIL, and ends us well after the parent would have.
    """
    faulthandler.dump_traceback_later(timeout + _GRACE_SECONDS, exit=True)


def _move_into(folder: str) -> None:
    os.chdir(folder)
    # Opened anew, since Windows doesn't hand on the append mode that lets us empty the file.
    log = os.open(LOG_FILE, os.O_WRONLY | os.O_APPEND)
    for descriptor in (1, 2):
        os.dup2(log, descriptor)


def _limit_memory(most_bytes: int) -> None:
    import resource

    present = resource.getrlimit(resource.RLIMIT_DATA)[0]
    if present == resource.RLIM_INFINITY or present > most_bytes:
        resource.setrlimit(resource.RLIMIT_DATA, (most_bytes, most_bytes))


class _Parent:
    """The process that started this one. When it is gone, this one exits."""

    def __init__(self) -> None:
        self.folder = ""  # the temporary one that it has made for us
        # Not sys.stdin: Python would abort as it exits, if a thread were still reading from that.
        self._input, self._answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)  # what libraries print goes to standard error, and is not taken for an answer
        self._requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        # A thread notices the end of the input even while the main thread is busy. Windows has
        # to do without, since loading a DLL can hang there while a thread waits for input.
        self._has_listener = sys.platform != "win32"
        if self._has_listener:
            threading.Thread(target=self._listen, daemon=True).start()

    def receive(self) -> bytes:
        return self._requests.get() if self._has_listener else self._read_or_exit()

    def send(self, line: bytes) -> None:
        self._answers.write(line + b"\n")
        self._answers.flush()

    def _listen(self) -> None:
        while True:
            self._requests.put(self._read_or_exit())

    def _read_or_exit(self) -> bytes:
        if not (line := self._input.readline()):
            if self.folder:  # it was killed, and can't clean up
                shutil.rmtree(self.folder, ignore_errors=True)
            os._exit(0)
        return line

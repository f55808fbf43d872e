"""An engine in a process of its own, so that a crash or a hang costs one asset and not the run."""

from __future__ import annotations

import contextlib
import os
import pickle
import queue
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from ..model.engines import Engine
from .child import DONE, LOG_FILE
from .log import Log

T = TypeVar("T")

START_SECONDS = 900  # Newton's first compilation takes minutes on a busy machine
_MAIN = (
    "import sys; engine, sys.path[:] = sys.argv[1], sys.argv[2:]; "
    f"from {__package__}.child import serve; serve(engine)"
)
_ENDED = object()


class TimedOut(Exception):
    pass


class Died(Exception):
    """The argument says how, with the last that the process printed."""


class EngineProcess:
    """Serves tasks until it dies, times out or is closed. Any thread may close it."""

    def __init__(self, engine: Engine) -> None:
        self.engine, self.tasks_begun, self.is_started = engine, 0, False
        # Its working directory: whatever an engine writes goes here, and not beside an asset.
        self._folder = tempfile.TemporaryDirectory(prefix="usdphysics-", ignore_cleanup_errors=True)
        self._log = os.path.join(self._folder.name, LOG_FILE)
        paths = [os.path.abspath(path) for path in sys.path]
        with open(self._log, "ab") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-u", "-X", "utf8", "-c", _MAIN, engine.name, *paths],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                cwd=self._folder.name,
                env=_environment(self._folder.name),
            )
        self._answers: queue.SimpleQueue[object] = queue.SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()

    def wait_for_start(self) -> None:
        if not self.is_started:
            self._next_answer(time.monotonic() + START_SECONDS)
            self.is_started = True

    def run(self, task: Callable[[Any, str], Iterator[T]], timeout: float) -> Iterator[T]:
        """Yield a task's answers as they come. The engine's start is not part of the timeout."""
        self.wait_for_start()
        self.tasks_begun += 1
        assert self._process.stdin
        with contextlib.suppress(OSError, ValueError):  # the next answer will tell how it died
            pickle.dump((task, timeout), self._process.stdin)
            self._process.stdin.flush()
        deadline = time.monotonic() + timeout
        while (answer := self._next_answer(deadline)) != DONE:
            yield answer

    def close(self) -> None:
        assert self._process.stdin
        self._process.kill()
        with contextlib.suppress(OSError):
            self._process.stdin.close()
        self._process.wait()
        self._folder.cleanup()

    def _next_answer(self, deadline: float) -> Any:
        try:
            answer = self._answers.get(timeout=max(deadline - time.monotonic(), 0))
        except queue.Empty:
            self.close()
            raise TimedOut from None
        if answer is _ENDED:
            death = Died(self._how_it_died())
            self._answers.put(_ENDED)
            self.close()
            raise death
        return answer

    def _how_it_died(self) -> str:
        code = self._process.wait()
        try:
            how = signal.Signals(-code).name
        except ValueError:
            how = f"exit code {code}"
        with contextlib.suppress(OSError, IndexError):
            how += f"; it last printed: {Log(self._log).new_lines()[-1]}"
        return how

    def _listen(self) -> None:
        """Pass the answers on. A thread, as Windows can't wait on a pipe with a time limit."""
        assert self._process.stdout
        with self._process.stdout as pipe, contextlib.suppress(EOFError, pickle.UnpicklingError):
            while pipe.readline().strip(b"\r") not in (DONE.encode() + b"\n", b""):
                pass
            while True:
                self._answers.put(pickle.load(pipe))
        self._answers.put(_ENDED)


def _environment(folder: str) -> dict[str, str]:
    environment = {
        # Engines run side by side, one to a core, where more threads would only get in the way.
        "OPENBLAS_NUM_THREADS": "1",
        "PXR_WORK_THREAD_LIMIT": "1",
        **os.environ,
        **dict.fromkeys(("TMPDIR", "TEMP", "TMP"), folder),  # a killed engine leaves nothing behind
    }
    # Each task brings its own search path.
    environment.pop("PXR_AR_DEFAULT_SEARCH_PATH", None)
    return environment

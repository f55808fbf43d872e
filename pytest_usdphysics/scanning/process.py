"""A reader in a child process, so that a crash or a hang costs one file and not the run."""

from __future__ import annotations

import contextlib
import os
import queue
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Mapping

from ..model.codec import encode
from ..text import printable
from .child import HELLO, Order
from .reader import OUT_OF_MEMORY, Job, Setup, failed_scan

_START = f"import sys; sys.path[:] = sys.argv[1:]; from {__package__}.child import serve; serve()"
_HELLO_SECONDS = 30
_START_SECONDS = 120
_FILES_PER_PROCESS = 2000  # USD never frees some of what it interns


class NotPython(Exception):
    """sys.executable doesn't start a Python."""


class _Died(Exception):
    pass


class ReaderProcess:
    """Starts its process when needed. One thread reads; any thread may close."""

    def __init__(
        self, setup: Setup, environment: Mapping[str, str], is_alone: Callable[[], bool]
    ) -> None:
        """`is_alone` tells whether the other cores are free for USD's threads."""
        self._setup, self._environment, self._is_alone = setup, environment, is_alone
        self._start_failure = ""
        self._child: _Child | None = None
        self._lock, self._closed = threading.Lock(), False

    def read(self, job: Job) -> bytes:
        options = self._setup.options
        try:
            child = self._running_child()
        except (_Died, queue.Empty) as error:
            self._stop()
            self._start_failure = printable(str(error)) or "it hangs"
            cause = f"can't be read, because no reader process starts ({self._start_failure})"
            cure = "Check that `from pxr import Usd` works, or try --usdphysics-workers=0."
            return encode(failed_scan(job.path, options, cause, cure))
        child.files += 1
        try:
            return child.ask(Order(job, self._is_alone()), options.timeout)
        except queue.Empty:
            cause = f"was not read within {options.timeout:g} seconds (timed out)"
            cure = "If it is sound and just large, raise usdphysics_timeout."
        except _Died as death:
            if child.files > 1 and not self._closed:
                self._stop()  # an earlier, damaged file may have doomed this process
                return self.read(job)
            cause, cure = _explain(child.process.returncode, str(death))
        self._stop()
        return encode(failed_scan(job.path, options, cause, cure))

    def close(self) -> None:
        self._closed = True
        self._stop()

    def _running_child(self) -> _Child:
        if self._child and self._child.files >= _FILES_PER_PROCESS:
            self._stop()
        with self._lock:
            if self._closed or self._start_failure:
                raise _Died(self._start_failure or "the run has ended")
            if self._child:
                return self._child
            try:
                child = self._child = _Child(self._environment)
            except OSError as error:
                raise NotPython from error
        try:
            child.answer(_HELLO_SECONDS)
        except (_Died, queue.Empty) as error:
            self._stop()
            raise NotPython from error
        child.ask(self._setup, _START_SECONDS)
        return child

    def _stop(self) -> None:
        with self._lock:
            if self._child:
                self._child.kill()
            self._child = None


class _Child:
    def __init__(self, environment: Mapping[str, str]) -> None:
        self.files = 0
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115 - closed with the process
        self.process = subprocess.Popen(
            # USD's paths are UTF-8, whatever the locale.
            [sys.executable, "-X", "utf8", "-c", _START, *map(os.path.abspath, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            # By default USD maps binary files, and one that shrinks meanwhile is a bus error.
            env={"USDC_USE_PREAD": "1", **environment},
        )
        self._answers: queue.SimpleQueue[bytes | _Died] = queue.SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()

    def ask(self, request: object, seconds: float) -> bytes:
        assert self.process.stdin
        with contextlib.suppress(OSError, ValueError):  # _listen will tell how it died
            self.process.stdin.write(encode(request) + b"\n")
            self.process.stdin.flush()
        return self.answer(seconds)

    def answer(self, seconds: float) -> bytes:
        answer = self._answers.get(timeout=seconds)
        if isinstance(answer, _Died):
            raise answer
        return answer

    def kill(self) -> None:
        assert self.process.stdin
        self.process.kill()
        with contextlib.suppress(OSError):
            self.process.stdin.close()
        self.process.wait()

    def _listen(self) -> None:
        """Pass on whole lines. A thread, as Windows can't wait on a pipe with a time limit."""
        assert self.process.stdout
        with self.process.stdout as lines, self._errors as errors:
            has_greeted = False
            for line in lines:
                has_greeted = has_greeted or line.strip() == HELLO  # site hooks may print before
                if has_greeted and line.endswith(b"\n"):
                    self._answers.put(line[:-1])
            self.process.wait()
            errors.seek(max(0, errors.seek(0, os.SEEK_END) - 2000))
            last_words = errors.read().decode(errors="replace").strip().rpartition("\n")[2]
            self._answers.put(_Died(last_words.strip()))


def _explain(code: int, last_words: str) -> tuple[str, str]:
    try:
        how = signal.Signals(-code).name
    except ValueError:
        how = f"exit code {code}"
    if how == "SIGKILL" or "alloc" in last_words or "memory" in last_words.lower():
        return f"got its reader killed ({how}), most likely for lack of memory", OUT_OF_MEMORY
    cure = "It, or a file that it uses, is damaged or nested too deeply. Restore or re-export it."
    return f"crashed the USD reader ({how})", cure

"""Child processes that answer requests, so that a crash or a hang costs only one asset."""

from __future__ import annotations

import contextlib
import json
import os
import queue
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Mapping, Sequence
from typing import IO, Literal, NamedTuple

from ..model.codec import encode
from . import child

# The arguments are our sys.path, so that the child imports what we would.
_PROGRAM = f"import sys; sys.path[:] = sys.argv[1:]; from {child.__name__} import main; main()"
_GREETING_SECONDS = 30
_LOG_BYTES = 4000


class Worker(NamedTuple):
    """A kind of child process, such as a USD reader or one engine.

    `function` is the "module:name" of a function that the child calls once, with `setup`. It
    returns the function `serve(request, cores_are_free)`, which yields the answers to one request.
    The setup, a request and an answer are each one line of bytes, as the codec makes them.
    """

    function: str
    setup: bytes = b""
    environment: tuple[tuple[str, str], ...] = ()  # variables to set
    # It works in a temporary folder, where it also prints to the file `child.LOG_FILE`. So nothing
    # that it writes lands beside an asset, or outlives it.
    has_own_folder: bool = False
    most_memory: int = 0  # bytes, on Linux; 0 for no limit
    start_seconds: float = 120  # these don't count towards a request's time limit
    while_starting: str = ""  # progress to show, if the start is slow
    requests_per_process: int = 2000  # USD never frees some of the names that it has seen


class Failure(NamedTuple):
    # "no python": sys.executable doesn't start one. "exception": `serve` raised one.
    kind: Literal["no python", "no start", "timeout", "crash", "memory", "exception"]
    how: str = ""  # the signal or the exit code; the traceback; why there was no start
    log: Sequence[str] = ()  # the last lines that the process printed


class Reply(NamedTuple):
    answers: Sequence[bytes]  # after a failure, those that came before it
    failure: Failure | None = None


class Closed(Exception):
    """The run has ended, and has killed the process. That says nothing about the asset."""


class Processes:
    """Any number of threads may ask at once. Each gets an idle process, or a new one."""

    def __init__(self) -> None:
        # As they are now: the cache's key holds for these, and users' tests may change them.
        self._environment = dict(os.environ)
        self._lock, self._is_closed = threading.Lock(), False
        self._all: list[_Process] = []
        self._idle: list[_Process] = []
        self._start_failures: dict[Worker, Failure] = {}

    def ask(self, worker: Worker, request: bytes, timeout: float, cores_are_free: bool) -> Reply:
        """Raises Closed, and nothing else."""
        reply = Reply([])
        for afresh in (False, True):
            process = self._start_failures.get(worker) or self._take(worker, afresh)
            if isinstance(process, Failure):
                return Reply([], process)
            reply = process.ask((request.decode(), timeout, cores_are_free), timeout)
            self._give_back(process, reply.failure)
            has_died = reply.failure and reply.failure.kind in ("crash", "memory")
            # An earlier, damaged asset may have corrupted the process, so try in a new one.
            if not has_died or process.requests == 1:
                break
        return reply

    def launch(self, worker: Worker) -> None:
        """Let a process start that is likely to be needed, without waiting for it."""
        with self._lock:
            if process := self._launch(worker):
                self._idle.append(process)

    def while_starting(self) -> str:
        """Say what is slow to start, if no process of that kind is ready yet."""
        with self._lock:
            ready = {process.worker for process in self._all if process.is_started}
            starting = [process.worker for process in self._all if process.worker not in ready]
        return max((worker.while_starting for worker in starting), default="")

    def stop_idle(self) -> None:
        with self._lock:
            idle, self._idle = self._idle, []
        for process in idle:
            self._discard(process)

    def close(self) -> None:
        with self._lock:
            self._is_closed, processes = True, list(self._all)
        for process in processes:
            self._discard(process)

    def _take(self, worker: Worker, afresh: bool) -> _Process | Failure:
        with self._lock:
            if self._is_closed:
                raise Closed
            idle = [each for each in self._idle if each.worker == worker and not afresh]
            if idle:
                self._idle.remove(idle[0])
            if not (process := idle[0] if idle else self._launch(worker)):
                return Failure("no python")
        if failure := process.wait_for_start():
            self._give_back(process, failure)
            self._start_failures[worker] = failure
        return failure or process

    def _launch(self, worker: Worker) -> _Process | None:
        if may_be_python(sys.executable):  # starting an application would open a window
            with contextlib.suppress(OSError):
                self._all.append(_Process(worker, self._environment))
                return self._all[-1]
        return None

    def _give_back(self, process: _Process, failure: Failure | None) -> None:
        if failure or process.requests >= process.worker.requests_per_process:
            self._discard(process)
        with self._lock:
            if self._is_closed:
                raise Closed
            if process in self._all:
                self._idle.append(process)

    def _discard(self, process: _Process) -> None:
        with self._lock:  # held meanwhile, so that `close` can't return before this is done
            if process in self._all:
                self._all.remove(process)
                process.kill()


def may_be_python(program: str | None) -> bool:
    """Inside an application such as Maya, sys.executable may be the application itself."""
    name = os.path.basename(program or "").lower().removesuffix(".exe")
    return "ython" in name or name.startswith("py") or name.endswith("py")  # hython, mayapy


class _Process:
    """One child. After a failure it must be killed, which any thread may do at any time."""

    def __init__(self, worker: Worker, environment: Mapping[str, str]) -> None:
        """Launch it, without waiting."""
        self.worker, self.requests, self.is_started = worker, 0, False
        # By default USD maps binary files into memory, and crashes if one then shrinks.
        environment = {"USDC_USE_PREAD": "1", **environment, **dict(worker.environment)}
        self._folder = ""
        with contextlib.ExitStack() as leftovers:
            if worker.has_own_folder:
                own = tempfile.TemporaryDirectory(prefix="usdphysics-", ignore_cleanup_errors=True)
                self._folder = leftovers.enter_context(own)
                environment |= dict.fromkeys(("TMPDIR", "TEMP", "TMP"), self._folder)
                log = os.path.join(self._folder, child.LOG_FILE)
                self._log: IO[bytes] = leftovers.enter_context(open(log, "a+b", buffering=0))
            else:
                self._log = leftovers.enter_context(tempfile.TemporaryFile(buffering=0))
            self._process = subprocess.Popen(
                # USD's paths are UTF-8, whatever the locale.
                [sys.executable, "-X", "utf8", "-c", _PROGRAM, *map(os.path.abspath, sys.path)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._log,
                env=environment,
            )
            self._leftovers = leftovers.pop_all()
        self._answers: list[bytes] = []
        self._endings: queue.SimpleQueue[Failure | None] = queue.SimpleQueue()
        self._send((worker.function, worker.setup.decode(), self._folder, worker.most_memory))
        threading.Thread(target=self._listen, daemon=True).start()

    def wait_for_start(self) -> Failure | None:
        if self.is_started:
            return None
        if self._wait(_GREETING_SECONDS):
            return Failure("no python")
        seconds = self.worker.start_seconds
        if failure := self._wait(seconds):
            return Failure("no start", failure.how or f"no answer in {seconds:g} s", failure.log)
        self.is_started = True
        return None

    def ask(self, request: object, timeout: float) -> Reply:
        self.requests, self._answers = self.requests + 1, []
        self._send(request)
        failure = self._wait(timeout)
        return Reply(list(self._answers), failure)

    def kill(self) -> None:
        assert self._process.stdin
        self._process.kill()
        with contextlib.suppress(OSError):
            self._process.stdin.close()
        self._process.wait()
        self._leftovers.close()

    def _send(self, message: object) -> None:
        assert self._process.stdin
        with contextlib.suppress(OSError, ValueError):  # it is dead, which `_wait` will report
            self._process.stdin.write(encode(message) + b"\n")
            self._process.stdin.flush()

    def _wait(self, seconds: float) -> Failure | None:
        try:
            failure = self._endings.get(timeout=seconds)
        except queue.Empty:
            failure = Failure("timeout")
        if not failure:
            return None
        log = self._last_lines()
        # A guess. When memory runs out, Linux sends SIGKILL and C++ throws `bad_alloc`.
        last_words = "".join(log[-1:]).lower()
        lacks_memory = failure.how == "SIGKILL" or "alloc" in last_words or "memory" in last_words
        kind = "memory" if failure.kind == "crash" and lacks_memory else failure.kind
        return Failure(kind, failure.how, log)

    def _last_lines(self) -> list[str]:
        with contextlib.suppress(OSError, ValueError):  # it has been killed meanwhile
            self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - _LOG_BYTES))
            lines = self._log.read().decode(errors="replace").splitlines()
            return list(filter(None, map(str.strip, lines)))
        return []

    def _listen(self) -> None:
        """Take in its lines. This needs a thread, as Windows can't wait on a pipe for a time."""
        assert self._process.stdout
        with self._process.stdout as lines:
            # Python's site hooks may print before the greeting.
            if any(line.strip() == child.GREETING for line in lines):
                self._endings.put(None)
            for line in lines:
                if not line.endswith(b"\n"):
                    break  # it has died in the middle
                if line.startswith(child.ANSWER):
                    self._answers.append(line[1:-1])
                elif line.startswith(child.DONE):
                    self._endings.put(None)
                else:
                    self._endings.put(Failure("exception", json.loads(line[1:])))
        self._endings.put(Failure("crash", _in_words(self._process.wait())))


def _in_words(exit_code: int) -> str:
    try:
        return signal.Signals(-exit_code).name
    except ValueError:
        return f"exit code {exit_code}"

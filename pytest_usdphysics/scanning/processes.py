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
from collections.abc import Callable, Mapping, Sequence
from typing import IO, Literal, NamedTuple

from ..files import has_python
from ..model.codec import encode
from . import child

# The arguments are our sys.path, so that the child imports what we would.
_PROGRAM = f"import sys; sys.path[:] = sys.argv[1:]; from {child.__name__} import main; main()"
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
    answers_per_process: int = 2000  # USD never frees some of the names that it has seen


class Failure(NamedTuple):
    kind: Literal["no start", "timeout", "crash", "memory", "exception"]  # that `serve` raised
    how: str = ""  # the signal or the exit code; the traceback; why there was no start
    log: Sequence[str] = ()  # the last lines that the process printed


class Reply(NamedTuple):
    answers: Sequence[bytes]  # after a failure, those that came before it
    failure: Failure | None = None


class Closed(Exception):
    """The run has ended, and has killed the process. That says nothing about the asset."""


class Processes:
    """Any number of threads may ask at once. Each gets an idle process, or a new one."""

    def __init__(self, cores_are_free: Callable[[], bool]) -> None:
        self._cores_are_free = cores_are_free
        # As they are now: the cache's key holds for these, and users' tests may change them.
        self._environment = dict(os.environ)
        self._lock, self._is_closed = threading.Lock(), False
        self._all: list[_Process] = []
        self._idle: list[_Process] = []
        self._start_failures: dict[Worker, Failure] = {}

    def ask(self, worker: Worker, request: bytes, timeout: float, *, afresh: bool = False) -> Reply:
        """Each answer may take `timeout` seconds. Raises Closed, and nothing else."""
        process = self._start_failures.get(worker) or self._take(worker, afresh)
        if isinstance(process, Failure):
            return Reply([], process)
        reply = process.ask((request.decode(), timeout, self._cores_are_free()), timeout)
        self._give_back(process, reply.failure)
        if reply.failure and reply.failure.kind in ("crash", "memory") and process.requests > 1:
            # An earlier, damaged asset may have corrupted the process, so try in a new one.
            return self.ask(worker, request, timeout, afresh=True)
        return reply

    def launch(self, worker: Worker) -> None:
        """Let a process start that is likely to be needed, without waiting for it."""
        with self._lock:
            if isinstance(process := self._launch(worker), _Process):
                self._idle.append(process)

    def while_starting(self) -> str:
        """Say what is slow to start, if no process of that kind is ready yet."""
        with self._lock:
            ready = {process.worker for process in self._all if process.is_started}
            starting = [process.worker for process in self._all if process.worker not in ready]
        return max((worker.while_starting for worker in starting), default="")

    def stop_idle(self) -> None:
        with self._lock:
            self._kill(self._idle)

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            self._kill(self._all)

    def _take(self, worker: Worker, afresh: bool) -> _Process | Failure:
        with self._lock:
            if self._is_closed:
                raise Closed
            idle = [each for each in self._idle if each.worker == worker and not afresh]
            if idle:
                self._idle.remove(idle[0])
            process = idle[0] if idle else self._launch(worker)
        if isinstance(process, _Process) and (failure := process.wait_for_start()):
            self._give_back(process, failure)
            return self._start_failures.setdefault(worker, failure)
        return process

    def _launch(self, worker: Worker) -> _Process | Failure:
        if not has_python():  # starting an application would open a window
            return Failure("no start", "sys.executable is not a Python")
        try:
            self._all.append(_Process(worker, self._environment))
        except OSError as error:
            return Failure("no start", str(error))
        return self._all[-1]

    def _give_back(self, process: _Process, failure: Failure | None) -> None:
        with self._lock:
            if self._is_closed:
                raise Closed
            if failure or process.answers >= process.worker.answers_per_process:
                self._kill([process])
            else:
                self._idle.append(process)

    def _kill(self, processes: Sequence[_Process]) -> None:
        """The lock is held meanwhile, so that `close` can't return before they are gone."""
        for process in processes:
            process.kill()
        self._all = [each for each in self._all if each not in processes]
        self._idle = [each for each in self._idle if each not in processes]


class _Process:
    """One child. After a failure it must be killed, which any thread may do at any time."""

    def __init__(self, worker: Worker, environment: Mapping[str, str]) -> None:
        """Launch it, without waiting."""
        self.worker, self.requests, self.answers, self.is_started = worker, 0, 0, False
        # By default USD maps binary files into memory, and crashes if one then shrinks.
        environment = {"USDC_USE_PREAD": "1", **environment, **dict(worker.environment)}
        folder = ""
        with contextlib.ExitStack() as files:
            if worker.has_own_folder:
                own = tempfile.TemporaryDirectory(prefix="usdphysics-", ignore_cleanup_errors=True)
                folder = files.enter_context(own)
                environment |= dict.fromkeys(("TMPDIR", "TEMP", "TMP"), folder)
                log = os.path.join(folder, child.LOG_FILE)
                self._log: IO[bytes] = files.enter_context(open(log, "a+b", buffering=0))
            else:
                self._log = files.enter_context(tempfile.TemporaryFile(buffering=0))
            self._process = subprocess.Popen(
                # USD's paths are UTF-8, whatever the locale.
                [sys.executable, "-X", "utf8", "-c", _PROGRAM, *map(os.path.abspath, sys.path)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._log,
                env=environment,
                bufsize=1 << 16,  # an answer is one long line
            )
            self._temporary_files = files.pop_all()
        # Each answer, and then how the request has ended: with a failure, or with None.
        self._events: queue.SimpleQueue[bytes | Failure | None] = queue.SimpleQueue()
        self._send((worker.function, worker.setup.decode(), folder, worker.most_memory))
        threading.Thread(target=self._listen, daemon=True).start()

    def wait_for_start(self) -> Failure | None:
        seconds = self.worker.start_seconds
        if not self.is_started and (failure := self._reply(seconds).failure):
            return Failure("no start", failure.how or f"no answer in {seconds:g} s", failure.log)
        self.is_started = True
        return None

    def ask(self, request: object, timeout: float) -> Reply:
        self._send(request)
        reply = self._reply(timeout)
        self.requests, self.answers = self.requests + 1, self.answers + len(reply.answers)
        return reply

    def kill(self) -> None:
        assert self._process.stdin
        self._process.kill()
        with contextlib.suppress(OSError):
            self._process.stdin.close()
        self._process.wait()
        self._temporary_files.close()

    def _send(self, message: object) -> None:
        assert self._process.stdin
        with contextlib.suppress(OSError, ValueError):  # it is dead, which `_reply` will report
            self._process.stdin.write(encode(message) + b"\n")
            self._process.stdin.flush()

    def _reply(self, seconds_each: float) -> Reply:
        answers = []
        try:
            while isinstance(event := self._events.get(timeout=seconds_each), bytes):
                answers.append(event)
        except queue.Empty:
            event = Failure("timeout")
        return Reply(answers, event and self._with_last_words(event))

    def _with_last_words(self, failure: Failure) -> Failure:
        log = []
        with contextlib.suppress(OSError, ValueError):  # it has been killed meanwhile
            self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - _LOG_BYTES))
            lines = self._log.read().decode(errors="replace").splitlines()
            log = list(filter(None, map(str.strip, lines)))
        # A guess. When memory runs out, Linux sends SIGKILL and C++ throws `bad_alloc`.
        last_words = "".join(log[-1:]).lower()
        lacks_memory = failure.how == "SIGKILL" or "alloc" in last_words or "memory" in last_words
        kind = "memory" if failure.kind == "crash" and lacks_memory else failure.kind
        return Failure(kind, failure.how, log)

    def _listen(self) -> None:
        """Take in its lines. This needs a thread, as Windows can't wait on a pipe for a time."""
        assert self._process.stdout
        with self._process.stdout as lines:
            for line in lines:  # Python's site hooks may print before the greeting
                if line.strip() == child.GREETING:
                    break
            for line in lines:
                if not line.endswith(b"\n"):
                    break  # it has died in the middle
                if line.startswith(child.EXCEPTION):
                    self._events.put(Failure("exception", json.loads(line[1:])))
                else:
                    self._events.put(line[1:-1] if line.startswith(child.ANSWER) else None)
        self._events.put(Failure("crash", _in_words(self._process.wait())))


def _in_words(exit_code: int) -> str:
    try:
        return signal.Signals(-exit_code).name
    except ValueError:
        return f"exit code {exit_code}"

"""A Python process that answers requests, and that can be killed when it hangs."""

from __future__ import annotations

import contextlib
import os
import queue
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Mapping

from ..model.codec import encode
from .parent_process import GREETING

# The arguments are the module to run, then our sys.path, so that it imports what we would.
_PROGRAM = (
    "import sys; _, module, *sys.path[:] = sys.argv; "
    f"from {__package__}.parent_process import main; main(module)"
)
_GREETING_SECONDS = 30


class NotPython(Exception):
    """sys.executable doesn't start a Python."""


class TimedOut(Exception):
    """The child didn't answer in time. It runs on until it is killed."""


class Died(Exception):
    """The child ended without an answer."""

    def __init__(self, exit_code: int, last_words: str) -> None:
        super().__init__(last_words)
        self.last_words = last_words  # the last line that it printed
        try:
            self.how = signal.Signals(-exit_code).name
        except ValueError:
            self.how = f"exit code {exit_code}"

    @property
    def ran_out_of_memory(self) -> bool:
        """A guess. When memory runs out, Linux sends SIGKILL and C++ throws `bad_alloc`."""
        words = self.last_words.lower()
        return self.how == "SIGKILL" or "alloc" in words or "memory" in words


def may_be_python(program: str | None) -> bool:
    """Inside an application such as Maya, sys.executable may be the application itself."""
    name = os.path.basename(program or "").lower().removesuffix(".exe")
    return "ython" in name or name.startswith("py") or name.endswith("py")  # hython, mayapy


class ChildProcess:
    """Runs `serve(parent)` of a module; see `ParentProcess`. Any thread may kill it."""

    def __init__(self, module: str, environment: Mapping[str, str]) -> None:
        """Start the process, without waiting for it."""
        if not may_be_python(sys.executable):  # starting the application would open a window
            raise NotPython
        self._printed = tempfile.TemporaryFile()  # noqa: SIM115 - _listen closes it
        path = map(os.path.abspath, sys.path)
        try:
            self._process = subprocess.Popen(
                # USD's paths are UTF-8, whatever the locale.
                [sys.executable, "-X", "utf8", "-c", _PROGRAM, module, *path],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._printed,
                # By default USD maps binary files into memory, and crashes if one then shrinks.
                env={"USDC_USE_PREAD": "1", **environment},
            )
        except OSError as error:
            self._printed.close()
            raise NotPython from error
        self._has_greeted = False
        self._answers: queue.SimpleQueue[bytes | Died] = queue.SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()

    def ask(self, request: object, seconds: float) -> bytes:
        self.send(request)
        return self.answer(seconds)

    def send(self, request: object) -> None:
        assert self._process.stdin
        with contextlib.suppress(OSError, ValueError):  # it is dead, which `answer` will report
            self._process.stdin.write(encode(request) + b"\n")
            self._process.stdin.flush()

    def answer(self, seconds: float) -> bytes:
        """Wait for the next answer. Raises TimedOut or Died, or the first time, NotPython."""
        if not self._has_greeted:
            try:
                self._next_line(_GREETING_SECONDS)
            except (Died, TimedOut) as error:
                self.kill()
                raise NotPython from error
            self._has_greeted = True
        return self._next_line(seconds)

    def kill(self) -> None:
        assert self._process.stdin
        self._process.kill()
        with contextlib.suppress(OSError):
            self._process.stdin.close()
        self._process.wait()

    def _next_line(self, seconds: float) -> bytes:
        try:
            line = self._answers.get(timeout=seconds)
        except queue.Empty:
            raise TimedOut from None
        if isinstance(line, Died):
            self._answers.put(line)  # for whoever asks next
            raise line
        return line

    def _listen(self) -> None:
        """Queue the answers. This takes a thread, as Windows can't wait on a pipe for a time."""
        assert self._process.stdout
        with self._process.stdout as lines, self._printed as printed:
            is_answering = False  # Python's site hooks may print before the greeting
            for line in lines:
                is_answering = is_answering or line.strip() == GREETING
                if is_answering and line.endswith(b"\n"):
                    self._answers.put(line[:-1])
            exit_code = self._process.wait()
            printed.seek(max(0, printed.seek(0, os.SEEK_END) - 2000))
            last_line = printed.read().decode(errors="replace").strip().rpartition("\n")[2]
            self._answers.put(Died(exit_code, last_line.strip()))

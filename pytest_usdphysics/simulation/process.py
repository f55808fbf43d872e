"""An engine in a process of its own, so that a crash or a hang costs one asset and not the run."""

from __future__ import annotations

import contextlib
import json
import os
import tempfile
import time
from collections.abc import Iterator

from ..model.engines import Engine
from ..scanning.child_process import ChildProcess
from . import child
from .log import Log

START_SECONDS = 900  # Newton's first compilation takes minutes on a busy machine


class TaskFailed(Exception):
    """A task raised an exception. The argument is its traceback."""


class EngineProcess:
    """Raises what a ChildProcess does. After any exception, close it. Any thread may close it."""

    def __init__(self, engine: Engine) -> None:
        self.tasks_begun, self.is_started = 0, False
        self._folder = tempfile.TemporaryDirectory(prefix="usdphysics-", ignore_cleanup_errors=True)
        self._child = ChildProcess(child.__name__, _environment(self._folder.name))
        self._child.send(child.Start(engine.name, self._folder.name))

    def wait_for_start(self) -> None:
        if not self.is_started:
            self._child.answer(START_SECONDS)
            self.is_started = True

    def run(self, task: child.Task) -> Iterator[bytes]:
        """Yield a task's answers as they come. The engine's start is not part of its timeout."""
        self.wait_for_start()
        self.tasks_begun += 1
        self._child.send(task)
        deadline = time.monotonic() + task.timeout
        while (answer := self._child.answer(max(deadline - time.monotonic(), 0))) != child.DONE:
            if answer.startswith(child.FAILED):
                raise TaskFailed(json.loads(answer.removeprefix(child.FAILED)))
            yield answer

    def last_words(self) -> list[str]:
        """Return the last lines that the process printed during its latest run, or its start."""
        with contextlib.suppress(OSError):
            return Log(os.path.join(self._folder.name, child.LOG_FILE)).take_lines()[-3:]
        return []

    def close(self) -> None:
        self._child.kill()
        self._folder.cleanup()


def _environment(folder: str) -> dict[str, str]:
    environment = {
        # Engines run side by side, one to a core, where more threads would only get in the way.
        "OPENBLAS_NUM_THREADS": "1",
        "PXR_WORK_THREAD_LIMIT": "1",
        **os.environ,
        "PYTHONUNBUFFERED": "1",  # so that what is printed is in the log before it is read
        "PYTHONWARNINGS": "",  # a warning that the user has made an error is not a refusal
        **dict.fromkeys(("TMPDIR", "TEMP", "TMP"), folder),  # a killed engine leaves nothing behind
    }
    environment.pop("PXR_AR_DEFAULT_SEARCH_PATH", None)  # each job brings it, as absolute folders
    return environment

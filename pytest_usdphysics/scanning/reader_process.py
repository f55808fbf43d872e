"""Reading files in a child process, so that a crash or a hang fails one file and not the run."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping

from ..model.codec import encode
from ..text import option, printable
from .child_process import ChildProcess, Died, TimedOut
from .reader import OUT_OF_MEMORY, Job, JobForChild, ReaderSetup, failed_scan

_START_SECONDS = 120
_FILES_PER_PROCESS = 2000  # USD never frees some of the names that it has seen


class _CannotStart(Exception):
    """The argument says why."""


class ReaderProcess:
    """Starts a child when it needs one. One thread calls `read`; any thread may call `close`."""

    def __init__(
        self, setup: ReaderSetup, environment: Mapping[str, str], cores_are_free: Callable[[], bool]
    ) -> None:
        self._setup, self._environment, self._cores_are_free = setup, environment, cores_are_free
        self._child: ChildProcess | None = None
        self._files_given = 0  # to the present child
        self._why_none_starts = ""
        self._lock, self._closed = threading.Lock(), False

    def read(self, job: Job) -> bytes:
        """Return the encoded scan, which tells of a crash or a hang too. Raises NotPython."""
        timeout = self._setup.options.timeout
        try:
            child = self._running_child()
            self._files_given += 1
            return child.ask(JobForChild(job, self._cores_are_free()), timeout)
        except _CannotStart as reason:
            cause = f"can't be read, because no reader process starts ({reason})"
            cure = "Check that `from pxr import Usd` works, or try --usdphysics-workers=0."
        except TimedOut:
            cause = f"was not read within {timeout:g} seconds (timed out)"
            setting = option(self._setup.options.front_end, "timeout")
            cure = f"If it is sound and just large, raise {setting}."
        except Died as death:
            if self._files_given > 1 and not self._closed:
                # An earlier, damaged file may have corrupted the process, so try in a new one.
                self._stop()
                return self.read(job)
            cause, cure = _explain(death)
        self._stop()
        return encode(failed_scan(job.path, self._setup.options, cause, cure))

    def close(self) -> None:
        self._closed = True
        self._stop()

    def _running_child(self) -> ChildProcess:
        if self._files_given >= _FILES_PER_PROCESS:
            self._stop()
        with self._lock:
            if self._closed or self._why_none_starts:
                raise _CannotStart(self._why_none_starts or "the run has ended")
            if self._child:
                return self._child
            child = self._child = ChildProcess(f"{__package__}.reader_main", self._environment)
            self._files_given = 0
        try:
            child.ask(self._setup, _START_SECONDS)
        except (Died, TimedOut) as error:
            reason = (error.last_words or error.how) if isinstance(error, Died) else "it hangs"
            self._why_none_starts = printable(reason)
            raise _CannotStart(self._why_none_starts) from error
        return child

    def _stop(self) -> None:
        with self._lock:
            if self._child:
                self._child.kill()
            self._child = None


def _explain(death: Died) -> tuple[str, str]:
    if death.ran_out_of_memory:
        return f"got its reader killed ({death.how}), most likely for lack of memory", OUT_OF_MEMORY
    cure = (
        "This file, or one that it uses, is damaged or nested too deeply. "
        "Restore it, or export it again."
    )
    return f"crashed the USD reader ({death.how})", cure

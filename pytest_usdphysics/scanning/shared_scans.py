"""How the xdist workers of one machine share scans, so that each file is read once."""

from __future__ import annotations

import contextlib
import hashlib
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator

from ..files import relative, write_atomically
from ..model.codec import encode
from .reader import Job

if sys.platform == "win32":
    import msvcrt
else:
    import fcntl


class SharedScans:
    """A temporary folder with a claim, and then a scan, for each file.

    When it can't be used, every claim is granted, and each worker reads for itself.
    """

    def __init__(self, run_token: str, root: str) -> None:
        self._folder = os.path.join(tempfile.gettempdir(), f"usdphysics-{run_token}")
        self._root = root
        with contextlib.suppress(OSError):
            os.mkdir(self._folder, 0o700)

    def fetch(self, job: Job) -> bytes | None:
        try:
            with open(self._entry(job), "rb") as file:
                return file.read()
        except OSError:
            return None

    @contextlib.contextmanager
    def claim(self, job: Job) -> Iterator[bool]:
        """Tell whether it falls to this worker to read the file.

        A claim is a lock on a file, which the system gives up at once if the worker dies.
        """
        try:
            descriptor = os.open(f"{self._entry(job)}.claim", os.O_CREAT | os.O_RDWR)
        except OSError:
            yield True
            return
        try:
            yield not _is_locked_by_another(descriptor)
        finally:
            os.close(descriptor)

    def publish(self, job: Job, scan: bytes) -> None:
        with contextlib.suppress(OSError):
            write_atomically(self._entry(job), scan)

    def remove(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _entry(self, job: Job) -> str:
        name = encode(job._replace(path=relative(job.path, self._root)))
        return os.path.join(self._folder, hashlib.sha256(name).hexdigest())


def _is_locked_by_another(descriptor: int) -> bool:
    """Take the lock if it is free."""
    try:
        if sys.platform == "win32":
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:  # on a Unix, other errors mean that the file system has no locks
        return isinstance(error, BlockingIOError) or sys.platform == "win32"
    return False

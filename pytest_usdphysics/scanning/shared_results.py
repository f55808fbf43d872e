"""How the xdist workers of one machine share slow work, so that only one of them does it."""

from __future__ import annotations

import contextlib
import hashlib
import os
import sys
from collections.abc import Callable, Iterator

from ..files import write_atomically
from ..model.codec import encode

if sys.platform == "win32":
    import msvcrt
else:
    import fcntl


class SharedResults:
    """A temporary folder with a lock for each piece of work, and then its result.

    If the folder can't be used, each worker does all the work itself.
    """

    def __init__(self, folder: str) -> None:
        self._folder = folder
        with contextlib.suppress(OSError):
            os.mkdir(folder, 0o700)

    def compute_once(self, key: object, compute: Callable[[], bytes | None]) -> bytes | None:
        """Return the result for a key, which is plain data, or None while another worker is at it.

        `compute` returns None if it gave up. Another worker may then try.
        """
        path = os.path.join(self._folder, hashlib.sha256(encode(key)).hexdigest())
        if result := _read(path):
            return result
        with _try_to_lock(f"{path}.lock") as has_lock:
            # The worker that had the lock until now may have finished meanwhile.
            if has_lock and not (result := _read(path)) and (result := compute()):
                with contextlib.suppress(OSError):
                    write_atomically(path, result)
        return result


def _read(path: str) -> bytes | None:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError:
        return None


@contextlib.contextmanager
def _try_to_lock(path: str) -> Iterator[bool]:
    """Give False if another process has the lock. The system frees it when that process dies."""
    try:
        descriptor = os.open(path, os.O_CREAT | os.O_RDWR)
    except OSError:
        yield True
        return
    try:
        yield not _is_locked_by_another(descriptor)
    finally:
        os.close(descriptor)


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

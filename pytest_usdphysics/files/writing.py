"""Replacing a file in one step."""

from __future__ import annotations

import contextlib
import os
import stat
import sys


def write_atomically(path: str, data: bytes, *, durably: bool = False) -> None:
    """Replace a file, and keep its mode and, where we may, its owner.

    `durably` outlasts a power cut too, and is slower.
    """
    temporary = f"{path}.{os.urandom(6).hex()}.tmp"
    try:
        with open(temporary, "xb") as file:
            file.write(data)
            if durably:
                file.flush()
                os.fsync(file.fileno())
        with contextlib.suppress(FileNotFoundError):
            old = os.stat(path)
            if sys.platform != "win32":
                with contextlib.suppress(OSError):
                    os.chown(temporary, old.st_uid, old.st_gid)
            os.chmod(temporary, stat.S_IMODE(old.st_mode))
        os.replace(temporary, path)
    except BaseException:
        with contextlib.suppress(OSError):
            os.unlink(temporary)
        raise

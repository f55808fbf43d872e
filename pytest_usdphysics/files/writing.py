"""Replacing a file in one step."""

from __future__ import annotations

import contextlib
import os
import stat


def write_atomically(path: str, data: bytes, *, durably: bool = False) -> None:
    """Replace a file and keep its mode. `durably` outlasts a power cut too, and is slower."""
    temporary = f"{path}.{os.urandom(6).hex()}.tmp"
    try:
        with open(temporary, "xb") as file:
            file.write(data)
            if durably:
                file.flush()
                os.fsync(file.fileno())
        with contextlib.suppress(FileNotFoundError):
            os.chmod(temporary, stat.S_IMODE(os.stat(path).st_mode))
        os.replace(temporary, path)
    except BaseException:
        with contextlib.suppress(OSError):
            os.unlink(temporary)
        raise

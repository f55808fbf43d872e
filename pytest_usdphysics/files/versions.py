"""Telling that a file is unchanged without reading it."""

from __future__ import annotations

import functools
import os
import time
from collections.abc import Callable
from typing import TypeVar

from .paths import os_path, outer_file

T = TypeVar("T")
_FINE_TICK_NS = 20_000_000  # file times come from a coarser clock than time_ns()


def version_of(path: str) -> tuple[int, ...] | None:
    """Return what any change to a file or a folder's listing changes, or None if that is unsure.

    As git does: its size, inode and both times, unless it is too fresh for its times to tell.
    """
    try:
        status = os.stat(os_path(path))
    except (OSError, ValueError):
        return None
    # Times in whole seconds come from a file system that may round them to two.
    tick = _FINE_TICK_NS if status.st_ctime_ns % 10**9 else 2 * 10**9
    if time.time_ns() - status.st_ctime_ns < tick or os.name == "nt":  # whose ctime is the birth
        return None
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def by_version(function: Callable[[str], T]) -> Callable[[str], T]:
    """Remember what a function makes of a path, for as long as that file or folder is the same."""
    remembered = functools.lru_cache(maxsize=4096)(lambda path, _version: function(path))

    @functools.wraps(function)
    def call(path: str) -> T:
        version = version_of(outer_file(path))
        return remembered(path, version) if version else function(path)

    return call

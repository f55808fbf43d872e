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
    """Return numbers that change whenever a file or a folder's listing does, as git's index has.

    None means that they can't be trusted: a file that has just changed could change again within
    the same tick of the clock, and Windows keeps no time that every change moves.
    """
    try:
        status = os.stat(os_path(path))
    except (OSError, ValueError):
        return None
    # Times in whole seconds come from a file system that may round them to two.
    tick = _FINE_TICK_NS if status.st_ctime_ns % 10**9 else 2 * 10**9
    if time.time_ns() - status.st_ctime_ns < tick or os.name == "nt":
        return None
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def by_version(function: Callable[[str], T]) -> Callable[[str], T]:
    """Cache a function of a path, for as long as that file or folder stays the same."""
    remembered = functools.lru_cache(maxsize=4096)(lambda path, _version: function(path))

    @functools.wraps(function)
    def call(path: str) -> T:
        version = version_of(outer_file(path))
        return remembered(path, version) if version else function(path)

    return call

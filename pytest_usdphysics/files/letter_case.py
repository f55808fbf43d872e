"""Paths that differ only in letter case, which matters on Linux and not elsewhere."""

from __future__ import annotations

import contextlib
import os

from .paths import os_path
from .versions import by_version


def ignores_case(file: str) -> bool:
    """Tell whether the file system of an existing file finds names in any letter case."""
    folder, name = os.path.split(os_path(file))
    return os.path.exists(os.path.join(folder, name.swapcase()))


def other_spelling(path: str) -> str:
    """Return an existing path that differs from this one only in letter case, or ""."""
    path = os.path.normpath(os_path(path))
    spelling = _spelling_on_disk(path)
    return "" if spelling == path else spelling


def _spelling_on_disk(path: str) -> str:
    folder, name = os.path.split(path)
    if not name or not folder:
        return path
    if not (folder := _spelling_on_disk(folder)):
        return ""
    spellings = _names_by_lower_case(folder).get(name.lower())
    if spellings and name not in spellings:
        return os.path.join(folder, min(spellings))
    # The listing may lack a name that exists: the folder is unreadable, or it's a DOS short name.
    return os.path.join(folder, name) if os.path.lexists(os.path.join(folder, name)) else ""


@by_version
def _names_by_lower_case(folder: str) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    with contextlib.suppress(OSError, ValueError):
        for name in os.listdir(folder):
            names.setdefault(name.lower(), []).append(name)
    return names

"""The names of files, in the forms that the system, USD and our messages need."""

from __future__ import annotations

import contextlib
import os
import re
import sys

PACKAGED = re.compile(r"(.*?\.usdz)\[(.*)\]", re.IGNORECASE | re.DOTALL)


def path_text(path: str) -> str:
    """Return a path as USD spells it. USD takes file names as UTF-8, whatever the locale."""
    if path.isascii() or sys.getfilesystemencoding() == "utf-8":
        return path
    with contextlib.suppress(UnicodeEncodeError):  # it has been converted already
        return os.fsencode(path).decode("utf-8", "surrogateescape")
    return path


def os_path(text: str) -> str:
    """Return a path as Python's file functions need it under this locale; see `path_text`."""
    if text.isascii() or sys.getfilesystemencoding() == "utf-8":
        return text
    return os.fsdecode(path_text(text).encode("utf-8", "surrogateescape"))


def absolute(file: str, root: str) -> str:
    """Undo `relative`."""
    return os.path.normpath(os.path.join(os_path(root), os_path(file)))


def relative(path: str | os.PathLike[str], root: str) -> str:
    """Name a file as facts and messages do: from the root, with forward slashes."""
    path, root = path_text(os.fspath(path)), path_text(root)
    if path.startswith(root + os.sep):
        path = path[len(root) + 1 :]
    elif os.path.isabs(path):
        with contextlib.suppress(ValueError):  # on another Windows drive
            path = os.path.relpath(path, root)
    return path.replace(os.sep, "/")


def outer_file(layer: str) -> str:
    """Return the file on disk that holds a layer: `a.usdz` for `a.usdz[b.usda]`."""
    packaged = PACKAGED.fullmatch(layer)
    return packaged[1] if packaged else layer

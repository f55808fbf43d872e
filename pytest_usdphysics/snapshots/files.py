"""Where snapshots lie, and what the files of every format have in common."""

from __future__ import annotations

import contextlib
import os
import re
from urllib.parse import quote

from ..files import open_layer
from ..text import printable

FOLDER, SUFFIX = "__snapshots__", ".snap"
HEADER = "# pytest-usdphysics snapshot, format "
NEWEST_FORMAT = 2


class BadSnapshot(Exception):
    """The cause follows the name of the file."""

    def __init__(self, line: int, cause: str, *, is_newer: bool = False) -> None:
        self.line, self.cause, self.is_newer = line, cause, is_newer


def bad_line(number: int, line: str) -> BadSnapshot:
    return BadSnapshot(number, f"has a line that is no part of a snapshot: {printable(line[:80])}")


def snapshot_path(asset: str) -> str:
    folder, name = os.path.split(asset)
    return os.path.join(folder, FOLDER, name + SUFFIX)


def has_our_header(data: bytes) -> bool:
    """Other tools keep .snap files in folders of that name too."""
    return data.removeprefix(b"\xef\xbb\xbf").startswith(HEADER.encode())


def format_and_lines(data: bytes) -> tuple[int, list[str]]:
    """Return the number in the header, and the lines after it."""
    try:
        header, *lines = re.split("\r\n?|\n", data.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise BadSnapshot(data.count(b"\n", 0, error.start) + 1, "is not valid UTF-8") from None
    if not (number := re.fullmatch(rf"{HEADER}([1-9]\d{{0,8}})\s*", header)):
        raise BadSnapshot(1, f"doesn't start with '{HEADER}{NEWEST_FORMAT}'")
    if int(number[1]) > NEWEST_FORMAT:
        cause = f"has format {number[1]}, and this release reads up to format {NEWEST_FORMAT}"
        raise BadSnapshot(1, cause, is_newer=True)
    return int(number[1]), lines


def escaped(text: str, also: str = " =") -> str:
    """Percent-encode only what would break a line's syntax, or not be seen in a diff."""
    special = f"%{also}"
    if text.isprintable() and not any(char in text for char in special):
        return text
    return "".join(
        quote(char, errors="replace") if char in special or not char.isprintable() else char
        for char in text
    )


def remove_if_orphaned(path: str) -> bool:
    """Remove a file if it is our snapshot of an asset that is gone."""
    folder, name = os.path.split(path)
    asset = os.path.join(os.path.dirname(folder), name.removesuffix(SUFFIX))
    if snapshot_path(asset) != path or os.path.lexists(asset):
        return False
    with open_layer(path) as file:
        if not has_our_header(file.read(100)):
            return False
    os.unlink(path)
    with contextlib.suppress(OSError):  # it holds other files
        os.rmdir(folder)
    return True

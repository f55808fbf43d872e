"""What a file's place in the repository says: USD or not, whose part, and in which shard."""

from __future__ import annotations

import fnmatch
import hashlib
import os
import re
from collections.abc import Sequence

from .files import relative

USD_FILES = ("*.usd", "*.usda", "*.usdc", "*.usdz")
PART_FILES = ("Payload/*", "payloads/*", "configuration/*")


class Layout:
    """Answers by name and by folder listing alone; it never opens a file."""

    def __init__(self, root: str, files: Sequence[str], parts: Sequence[str]) -> None:
        self.root = root
        self._files, self._parts = _compile(files), _compile(parts)
        self._listings: dict[str, tuple[list[str], list[str], list[str]]] = {}
        self._has_parts: dict[str, bool] = {}

    def is_usd(self, path: str) -> bool:
        return not os.path.basename(path).startswith("._") and self._matches(self._files, path)

    def looks_like_part(self, path: str) -> bool:
        return self._matches(self._parts, path)

    def owner_folder(self, part: str) -> str:
        """Return the nearest folder at or above a part that has other USD files, or ""."""
        folder = os.path.dirname(os.path.normpath(part))
        while not self._list(folder)[0]:
            if folder in (self.root, os.path.dirname(folder)):
                return ""
            folder = os.path.dirname(folder)
        return folder

    def possible_owners(self, path: str) -> list[str]:
        folder = self.looks_like_part(path) and self.owner_folder(path)
        return self._list(folder)[0] if folder else []

    def shard_of(self, path: str, shards: int) -> int:
        """Number a file's shard, from 1, by a hash of its name.

        Telling a part from an asset takes the scans of all its possible owners. So they
        and it go by their folder's name, and no shard has to read another's files.
        """
        if self.looks_like_part(path):
            path = self.owner_folder(path) or path
        elif self.is_usd(path) and self._holds_parts(os.path.dirname(path)):
            path = os.path.dirname(path)
        name = relative(path, self.root).encode("utf-8", "surrogatepass")
        return int.from_bytes(hashlib.sha256(name).digest()[:8], "big") % shards + 1

    def _holds_parts(self, folder: str) -> bool:
        if folder not in self._has_parts:
            self._has_parts[folder] = False  # ends a loop of symbolic links
            _, parts, folders = self._list(folder)
            self._has_parts[folder] = bool(parts) or any(
                self._holds_parts(below) for below in folders if not self._list(below)[0]
            )
        return self._has_parts[folder]

    def _list(self, folder: str) -> tuple[list[str], list[str], list[str]]:
        """Return a folder's possible owners, its possible parts and its subfolders."""
        if folder not in self._listings:
            _, folders, names = next(os.walk(folder), ("", list[str](), list[str]()))
            files = sorted(filter(self.is_usd, (os.path.join(folder, name) for name in names)))
            self._listings[folder] = (
                [file for file in files if not self.looks_like_part(file)],
                [file for file in files if self.looks_like_part(file)],
                [os.path.join(folder, name) for name in folders if not name.startswith(".")],
            )
        return self._listings[folder]

    def _matches(self, globs: tuple[re.Pattern[str], re.Pattern[str]], path: str) -> bool:
        by_name, by_path = globs
        name = "/" + relative(path, self.root)
        return bool(by_name.match(name.rpartition("/")[2]) or by_path.match(name))


def _compile(globs: Sequence[str]) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """A glob without a slash matches a file's name; one with a slash, the end of its path."""
    names, paths = [], []
    for glob in globs:
        if "/" not in glob:
            names.append(glob)
            continue
        glob = "/" + glob.removeprefix("./").removeprefix("*/").lstrip("/")
        glob += "*" if glob.endswith("/") else ""
        paths += [f"*{glob}", "*" + glob.replace("/**/", "/")]
    by_name, by_path = (
        re.compile("|".join(map(fnmatch.translate, group)) or "(?!)", re.IGNORECASE)
        for group in (names, paths)
    )
    return by_name, by_path

"""What follows from a file's name and folder: is it USD, whose part is it, and in which shard?"""

import fnmatch
import functools
import hashlib
import os
import re
from collections.abc import Callable, Container, Sequence
from typing import NamedTuple

from ..files import absolute, relative
from ..model.request import ScanOptions


class _Listing(NamedTuple):
    owners: list[str]  # the USD files that don't look like parts
    parts: list[str]
    folders: list[str]


class Layout:
    """It lists folders, but never opens a file."""

    def __init__(self, options: ScanOptions) -> None:
        self.root = absolute(options.root)
        self._is_named_like_usd = _matcher(options.files, self.root)
        self._is_named_like_part = _matcher(options.parts, self.root)
        self._listings: dict[str, _Listing] = {}
        self._has_parts: dict[str, bool] = {}

    def is_usd(self, path: str) -> bool:
        return self._is_named_like_usd(path) and not os.path.basename(path).startswith("._")

    def looks_like_part(self, path: str) -> bool:
        return self._is_named_like_part(path)

    def owner_folder(self, part: str) -> str:
        """Return the nearest folder at or above a part that has other USD files, or ""."""
        folder = os.path.dirname(absolute(part))
        while not self._list(folder).owners:
            if folder in (self.root, os.path.dirname(folder)):
                return ""
            folder = os.path.dirname(folder)
        return folder

    def may_be_part(self, path: str) -> bool:
        """Tell, without a scan, whether another file could own this one."""
        return self.looks_like_part(path) and bool(self.owner_folder(path))

    def owners_in(self, folder: str) -> list[str]:
        return self._list(folder).owners

    def shard_of(self, path: str, shards: int) -> int:
        """Number a file's shard, from 1, by a hash of its name.

        To tell whether a file is a part, we must scan all its possible owners. So a part and those
        owners are all hashed by the owners' folder, and no shard has to read another's files.
        """
        if self.looks_like_part(path):
            path = self.owner_folder(path) or path
        elif self.is_usd(path) and self._holds_parts(os.path.dirname(path)):
            path = os.path.dirname(path)
        name = relative(path, self.root).encode("utf-8", "surrogatepass")
        return int.from_bytes(hashlib.sha256(name).digest()[:8], "big") % shards + 1

    def _holds_parts(self, folder: str) -> bool:
        if folder not in self._has_parts:
            self._has_parts[folder] = False  # in case symbolic links lead back here
            listing = self._list(folder)
            self._has_parts[folder] = bool(listing.parts) or any(
                self._holds_parts(below) for below in listing.folders if not self.owners_in(below)
            )
        return self._has_parts[folder]

    def _list(self, folder: str) -> _Listing:
        if folder not in self._listings:
            _, folders, names = next(os.walk(folder), ("", list[str](), list[str]()))
            files = sorted(filter(self.is_usd, (os.path.join(folder, name) for name in names)))
            self._listings[folder] = _Listing(
                owners=[file for file in files if not self.looks_like_part(file)],
                parts=[file for file in files if self.looks_like_part(file)],
                folders=[os.path.join(folder, name) for name in folders if name[0] != "."],
            )
        return self._listings[folder]


def _matcher(globs: Sequence[str], root: str) -> Callable[[str], bool]:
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

    @functools.cache
    def matches(path: str) -> bool:
        name = "/" + relative(path, root)
        return bool(by_name.match(name.rpartition("/")[2]) or by_path.match(name))

    return matches


class Owners:
    """Which files are part layers, and through which asset each is checked."""

    def __init__(
        self, layout: Layout, in_run: Container[str], parts_of: Callable[[str], Sequence[str]]
    ) -> None:
        """Only a file `in_run` can own a part. `parts_of` scans one, and lists its parts."""
        self._layout, self._in_run, self._parts_of = layout, in_run, parts_of
        self._by_folder: dict[str, dict[str, str]] = {}

    def owner_of(self, path: str) -> str:
        """Return the asset that this part layer is checked through, or "" if it is none."""
        if not self._layout.may_be_part(path):
            return ""
        folder = self._layout.owner_folder(path)
        if folder not in self._by_folder:
            self._by_folder[folder] = {
                part: owner
                for owner in reversed(self._layout.owners_in(folder))  # so that the first one wins
                if owner in self._in_run
                for part in self._parts_of(owner)
            }
        return self._by_folder[folder].get(relative(path, self._layout.root), "")

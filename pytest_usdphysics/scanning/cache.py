"""Scans kept between runs. One is valid while all the files that it depends on are the same."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from ..files import (
    absolute,
    digest_of,
    ignores_case,
    open_layer,
    os_path,
    other_spelling,
    relative,
    version_of,
)
from ..model.codec import decode, encode
from ..model.facts import Scan
from ..model.request import Inputs, Request
from .cache_folder import CacheFolder
from .cache_key import fingerprint
from .layout import Layout

_CLOCK_SLACK_NS = 10_000_000  # file times come from a coarser clock than time_ns()
_WORTH_A_REWRITE = 1_000_000  # bytes that would otherwise be hashed again in every run


class _FileState(NamedTuple):
    digest: str  # "" if the file can't be read
    details: str  # all else that a message may say of it: why it can't be read, its spelling
    version: Sequence[int] = ()  # while the file keeps this version, it needn't be hashed


class _Conditions(NamedTuple):
    """What must still be true for a scan to be valid."""

    request: Request
    root: str  # "" if the scan is valid in any checkout
    owner_folders: Mapping[str, str]  # by part layer
    files: Mapping[str, _FileState]


class ScanCache:
    """An entry has three lines: the run's `cache_key`, the conditions, and the encoded scan."""

    def __init__(self, folder: str, key: str, layout: Layout) -> None:
        self._entries, self._key = CacheFolder(folder, layout.root), key.encode()
        self._layout, self._root = layout, layout.root
        self._why_unreadable: dict[str, str] = {}  # many assets may seek the same missing file

    def load(self, path: str, request: Request) -> bytes | None:
        asset = relative(path, self._root)
        entry = self._entries.read(asset, "scan")
        if not entry or not entry.startswith(self._key + b"\n"):
            return None
        _, line, scan = entry.split(b"\n", 2)
        stored = decode(_Conditions, line)
        parts = (absolute(part, self._root) for part in stored.owner_folders)
        if (
            stored.root not in ("", self._root)
            or not stored.request.serves(request)
            or stored.owner_folders != self._owner_folders(parts)
        ):
            return None
        states, hashed_bytes = {}, 0
        for file, before in stored.files.items():
            now = states[file] = self._state(absolute(file, self._root), before)
            if (now.digest, now.details) != (before.digest, before.details):
                return None
            if now.version and now.version != before.version:
                hashed_bytes += _size(absolute(file, self._root))
        if hashed_bytes > _WORTH_A_REWRITE:  # the files have new times, as after a fresh checkout
            self._write(asset, stored._replace(files=states), scan)
        return scan

    def store(
        self, path: str, request: Request, scan: Scan, inputs: Inputs, started_ns: int
    ) -> bytes:
        """Keep a scan, unless its files changed since it started. Return it encoded."""
        states = {relative(file, self._root): self._state(file) for file in inputs.files}
        # The files were hashed only now, so a new content would be stored with the old one's scan.
        if any(_changed(file, was_read, started_ns) for file, was_read in inputs.files.items()):
            return encode(scan)
        conditions = _Conditions(
            request=request,
            root="" if inputs.relocatable else self._root,
            owner_folders=self._owner_folders(inputs.ownership),
            files=states,
        )
        digests = {file: state.digest for file, state in states.items()}
        encoded = encode(scan._replace(fingerprint=fingerprint(digests)))
        self._write(relative(path, self._root), conditions, encoded)
        return encoded

    def prune(self) -> None:
        self._entries.prune()

    def _write(self, asset: str, conditions: _Conditions, scan: bytes) -> None:
        self._entries.write(asset, "scan", b"\n".join((self._key, encode(conditions), scan)))

    def _state(self, path: str, before: _FileState | None = None) -> _FileState:
        version = list(version_of(path) or ())  # first, since the content may change meanwhile
        digest = before.digest if before and version and version == before.version else ""
        if not (digest := digest or digest_of(path)):
            return _FileState("", self._describe_unreadable(path))
        # Where letter case is ignored, a file may be renamed and yet be found.
        spelling = other_spelling(path) if ignores_case(path) else ""
        return _FileState(digest, spelling and relative(spelling, self._root), version)

    def _describe_unreadable(self, path: str) -> str:
        if path not in self._why_unreadable:
            try:
                with open_layer(path):
                    number = None
            except OSError as error:
                number = error.errno
            link = os.readlink(path) if os.path.islink(path) else ""
            spelling = relative(other_spelling(path), self._root)
            self._why_unreadable[path] = f"errno {number} {link} {spelling}"
        return self._why_unreadable[path]

    def _owner_folders(self, parts: Iterable[str]) -> dict[str, str]:
        return {
            relative(part, self._root): relative(self._layout.owner_folder(part), self._root)
            for part in parts
        }


def _size(path: str) -> int:
    return os.path.getsize(path) if os.path.isfile(path) else 0


def _changed(path: str, was_read: bool, since_ns: int) -> bool:
    """Tell whether a file, or the link to it, was written, made or deleted since that time."""
    try:
        stats = os.stat(os_path(path)), os.lstat(os_path(path))
    except (OSError, ValueError):
        return was_read
    times = [stat.st_ctime_ns for stat in stats]
    # A time in the future, as an archive may give a file, is no sign of a change.
    times += [stat.st_mtime_ns for stat in stats if stat.st_mtime_ns <= time.time_ns()]
    return max(times) > since_ns - _CLOCK_SLACK_NS

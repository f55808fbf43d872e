"""Scans kept between runs, valid while the content of all that they depend on is the same.

An asset has one entry of three lines: a checksum of the rest, a header that lists the inputs,
and the encoded scan.
"""

from __future__ import annotations

import contextlib
import hashlib
import itertools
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
    write_atomically,
)
from ..model.codec import decode, encode
from ..model.request import Inputs, Request
from .layout import Layout

_CLOCK_SLACK_NS = 10_000_000  # file times come from a coarser clock than time_ns()
_MOST_PRUNED = 500  # entries looked at in a run; later runs get to the others
_ABANDONED_SECONDS = 3600
_WORTH_A_REWRITE = 1_000_000  # bytes that would otherwise be hashed again in every run


class _FileState(NamedTuple):
    digest: str
    remarks: str  # all else that a message could say of it, or of its absence
    version: Sequence[int] = ()  # while the file has this one, it needn't be hashed


class _Header(NamedTuple):
    key: str
    asset: str
    request: Request
    root: str  # "" if the scan holds in any checkout
    owners: Mapping[str, str]  # the owner's folder, by part layer
    files: Mapping[str, _FileState]


class Cache:
    def __init__(self, folder: str, key: str, layout: Layout) -> None:
        self._folder, self._key = os_path(folder), key
        self._layout, self._root = layout, layout.root
        self._asked: set[str] = set()
        self._absences: dict[str, str] = {}

    def load(self, path: str, request: Request) -> bytes | None:
        asset = relative(path, self._root)
        self._asked.add(_entry_name(asset))
        try:
            header, scan = _read_entry(os.path.join(self._folder, _entry_name(asset)))
        except (OSError, ValueError, LookupError, TypeError):
            return None
        is_ours = (header.key, header.asset) == (self._key, asset) and header.root in (
            "",
            self._root,
        )
        if not (is_ours and header.request.serves(request)):
            return None
        if header.owners != self._owners(absolute(part, self._root) for part in header.owners):
            return None
        states = {}
        for file, was in header.files.items():
            now = states[file] = self._state(absolute(file, self._root), was)
            if (now.digest, now.remarks) != (was.digest, was.remarks):
                return None
        touched = (
            file for file, now in states.items() if now.version and now != header.files[file]
        )
        if sum(_size(absolute(file, self._root)) for file in touched) > _WORTH_A_REWRITE:
            self._write(header._replace(files=states), scan)  # as after a fresh checkout
        return scan

    def store(
        self, path: str, request: Request, scan: bytes, inputs: Inputs, started_ns: int
    ) -> None:
        states = {relative(file, self._root): self._state(file) for file in inputs.files}
        # Hashed after the scan, so a file that changed meanwhile would vouch for the wrong one.
        if any(_changed(file, was_read, started_ns) for file, was_read in inputs.files.items()):
            return
        header = _Header(
            key=self._key,
            asset=relative(path, self._root),
            request=request,
            root="" if inputs.relocatable else self._root,
            owners=self._owners(inputs.ownership),
            files=states,
        )
        self._write(header, scan)

    def prune(self) -> None:
        """Delete the entries of assets that are gone, and what a killed writer left."""
        with contextlib.suppress(OSError):
            others = set(os.listdir(self._folder)) - self._asked
            for name in itertools.islice(others, _MOST_PRUNED):
                with contextlib.suppress(OSError):
                    if self._is_abandoned(os.path.join(self._folder, name)):
                        os.unlink(os.path.join(self._folder, name))

    def _write(self, header: _Header, scan: bytes) -> None:
        rest = encode(header) + b"\n" + scan
        with contextlib.suppress(OSError):
            path = os.path.join(self._folder, _entry_name(header.asset))
            write_atomically(path, _checksum(rest) + rest)

    def _is_abandoned(self, entry: str) -> bool:
        if entry.endswith(".tmp"):
            return time.time() - os.path.getmtime(entry) > _ABANDONED_SECONDS
        try:
            with open(entry, "rb") as file:
                _, header = file.readline(), decode(_Header, file.readline())
        except (ValueError, LookupError, TypeError):
            return True
        return not os.path.lexists(absolute(header.asset, self._root))

    def _state(self, path: str, was: _FileState | None = None) -> _FileState:
        version = list(version_of(path) or ())  # before the content, which may change meanwhile
        digest = was.digest if was and version and version == was.version else digest_of(path)
        if not digest:
            return _FileState("", self._absence(path))
        # Where letter case is ignored, a file may be renamed and yet be found.
        twin = other_spelling(path) if ignores_case(path) else ""
        return _FileState(digest, twin and relative(twin, self._root), version)

    def _absence(self, path: str) -> str:
        """Many assets may look for the same missing file."""
        if path not in self._absences:
            try:
                with open_layer(path):
                    number = None
            except OSError as error:
                number = error.errno
            link = os.readlink(path) if os.path.islink(path) else ""
            twin = relative(other_spelling(path), self._root)
            self._absences[path] = f"errno {number} {link} {twin}"
        return self._absences[path]

    def _owners(self, parts: Iterable[str]) -> dict[str, str]:
        return {
            relative(part, self._root): relative(self._layout.owner_folder(part), self._root)
            for part in parts
        }


def _entry_name(asset: str) -> str:
    return hashlib.sha256(ascii(asset).encode()).hexdigest()[:32]


def _read_entry(path: str) -> tuple[_Header, bytes]:
    with open(path, "rb") as file:
        checksum, rest = file.readline(), file.read()
    if checksum != _checksum(rest):
        raise ValueError("the entry is damaged")
    header, _, scan = rest.partition(b"\n")
    return decode(_Header, header), scan


def _checksum(data: bytes) -> bytes:
    return hashlib.sha256(data).hexdigest().encode() + b"\n"


def _size(path: str) -> int:
    return os.path.getsize(path) if os.path.isfile(path) else 0


def _changed(path: str, was_read: bool, since_ns: int) -> bool:
    try:
        stats = os.stat(os_path(path)), os.lstat(os_path(path))
    except (OSError, ValueError):
        return was_read
    times = [stat.st_ctime_ns for stat in stats]
    times += [stat.st_mtime_ns for stat in stats if stat.st_mtime_ns <= time.time_ns()]
    return max(times) > since_ns - _CLOCK_SLACK_NS

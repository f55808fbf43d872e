"""Scans kept between runs, valid while the content of all that they depend on is the same.

An asset has one entry of three lines: a checksum of the rest, a JSON header that lists the
inputs, and the encoded scan. Times are never trusted to show that a file is unchanged.
"""

from __future__ import annotations

import contextlib
import hashlib
import importlib.util
import itertools
import json
import os
import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..files import (
    absolute,
    ignores_case,
    open_layer,
    os_path,
    other_spelling,
    path_text,
    relative,
    write_atomically,
)
from ..model.request import Inputs, Request, ScanOptions
from .layout import Layout

_CLOCK_SLACK_NS = 10_000_000  # file times come from a coarser clock than time_ns()
_MOST_PRUNED = 500  # entries looked at in a run; later runs get to the others
_ABANDONED_SECONDS = 3600


class Cache:
    def __init__(self, folder: str, key: str, layout: Layout) -> None:
        self.folder, self.key = os_path(folder), key
        self._layout, self._root = layout, path_text(layout.root)
        self._digests: dict[tuple[object, ...], str] = {}
        self._asked: set[str] = set()

    def load(self, asset: str, request: Request) -> bytes | None:
        name = self._name(asset)
        self._asked.add(name)
        try:
            with open(os.path.join(self.folder, name), "rb") as file:
                checksum, header, scan = file.readline(), file.readline(), file.read()
            if checksum != _checksum(header, scan):
                return None
            entry = json.loads(header)
            fresh = (
                entry["key"] == self.key
                and entry["asset"] == relative(asset, self._root)
                and Request(**entry["request"]).serves(request)
                and entry["root"] in ("", self._root)
                and entry["owners"] == self._owners(map(self._absolute, entry["owners"]))
                and all(self._state(self._absolute(f)) == was for f, was in entry["files"].items())
            )
        except (OSError, ValueError, LookupError, TypeError):
            return None
        return scan if fresh else None

    def store(
        self, asset: str, request: Request, scan: bytes, inputs: Inputs, started_ns: int
    ) -> None:
        states = {relative(path, self._root): self._state(path) for path in inputs.files}
        # Hashed after the scan, so a file that changed meanwhile would vouch for the wrong one.
        if any(_changed(path, was_read, started_ns) for path, was_read in inputs.files.items()):
            return
        entry = {
            "asset": relative(asset, self._root),
            "key": self.key,
            "request": request._asdict(),
            "root": "" if inputs.relocatable else self._root,
            "owners": self._owners(inputs.ownership),
            "files": states,
        }
        header = json.dumps(entry).encode() + b"\n"
        with contextlib.suppress(OSError):
            path = os.path.join(self.folder, self._name(asset))
            write_atomically(path, _checksum(header, scan) + header + scan)

    def prune(self) -> None:
        """Delete the entries of assets that are gone, and what a killed writer left."""
        with contextlib.suppress(OSError):
            others = set(os.listdir(self.folder)) - self._asked
            for name in itertools.islice(others, _MOST_PRUNED):
                with contextlib.suppress(OSError):
                    if self._is_abandoned(os.path.join(self.folder, name)):
                        os.unlink(os.path.join(self.folder, name))

    def _is_abandoned(self, entry: str) -> bool:
        if entry.endswith(".tmp"):
            return time.time() - os.path.getmtime(entry) > _ABANDONED_SECONDS
        try:
            with open(entry, "rb") as file:
                _, header = file.readline(), file.readline()
            return not os.path.lexists(self._absolute(json.loads(header)["asset"]))
        except (ValueError, LookupError, TypeError):
            return True

    def _state(self, path: str) -> str:
        """Return a file's digest, or all that a message would say about its absence."""
        try:
            with open_layer(path) as file:
                now = os.fstat(file.fileno())
                version = (path, now.st_ino, now.st_size, now.st_mtime_ns, now.st_ctime_ns)
                if version not in self._digests:
                    digest = hashlib.sha256()
                    while block := file.read(1 << 18):
                        digest.update(block)
                    self._digests[version] = digest.hexdigest()
                # Where letter case is ignored, a file may be renamed and yet be found.
                twin = other_spelling(path) if ignores_case(path) else ""
                return self._digests[version] + relative(twin, self._root)
        except OSError as error:
            link = os.readlink(path) if os.path.islink(path) else ""
            return f"errno {error.errno} {link} {relative(other_spelling(path), self._root)}"

    def _owners(self, parts: Iterable[str]) -> dict[str, str]:
        return {
            relative(part, self._root): relative(self._layout.owner_folder(part), self._root)
            for part in parts
        }

    def _absolute(self, file: str) -> str:
        return absolute(file, self._root)

    def _name(self, asset: str) -> str:
        return hashlib.sha256(ascii(relative(asset, self._root)).encode()).hexdigest()[:32]


def cache_key(options: ScanOptions) -> str:
    """Digest all that is common to a run's scans: options, our code, and the USD in use."""
    from importlib import metadata

    environment = sorted(pair for pair in os.environ.items() if pair[0][:4] in ("PXR_", "USD_"))
    try:
        usd_version = metadata.version("usd-core")
    except metadata.PackageNotFoundError:
        usd_version = ""
    plugins = os.environ.get("PXR_PLUGINPATH_NAME", "").split(os.pathsep)
    anywhere = options._replace(root="")  # an entry says itself whether it may be moved
    digest = hashlib.sha256(ascii((anywhere, environment, usd_version, sys.platform)).encode())
    for file in _code_files(filter(None, plugins)):
        with contextlib.suppress(OSError):
            digest.update(file.read_bytes())
    return digest.hexdigest()


def _code_files(plugins: Iterable[str]) -> Iterator[Path]:
    yield from sorted(Path(__file__).parents[1].rglob("*.py"))
    pxr = importlib.util.find_spec("pxr")  # finds it without importing it
    for folder in (pxr and pxr.submodule_search_locations) or ():
        yield from sorted(Path(folder).glob("Tf/_tf*"))  # tells builds that pip doesn't know
    for plugin in map(Path, plugins):
        yield plugin
        for name in ("plugInfo.json", "generatedSchema.usda"):
            yield from sorted((plugin.parent if plugin.is_file() else plugin).rglob(name))


def _checksum(header: bytes, scan: bytes) -> bytes:
    digest = hashlib.sha256(header)
    digest.update(scan)
    return digest.hexdigest().encode() + b"\n"


def _changed(path: str, was_read: bool, since_ns: int) -> bool:
    try:
        stats = os.stat(os_path(path)), os.lstat(os_path(path))
    except (OSError, ValueError):
        return was_read
    times = [stat.st_ctime_ns for stat in stats]
    times += [stat.st_mtime_ns for stat in stats if stat.st_mtime_ns <= time.time_ns()]
    return max(times) > since_ns - _CLOCK_SLACK_NS

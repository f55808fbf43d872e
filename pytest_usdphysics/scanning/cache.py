"""Results kept between runs. One is valid while all the files that it depends on are the same."""

import contextlib
import glob
import hashlib
import importlib.util
import itertools
import json
import os
import sys
import time
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ..files import (
    absolute,
    digest_of,
    ignores_case,
    open_layer,
    other_spelling,
    relative,
    version_of,
    write_atomically,
)
from ..model.codec import decode, encode
from ..model.request import Inputs, ScanOptions

_CLOCK_SLACK_NS = 10_000_000  # file times come from a coarser clock than time_ns()
_WORTH_A_REWRITE = 1_000_000  # bytes that would otherwise be hashed again in every run
_MOST_PRUNED = 100  # entries that one run examines; later runs get to the others
_ABANDONED_SECONDS = 3600
# USD names its settings after the libraries that they belong to.
_USD_VARIABLES = ("PXR_", "PIXAR_", "USD", "SDF_", "PCP_", "PLUG_", "TF_")


class _FileState(NamedTuple):
    digest: str  # "" if the file can't be read
    details: str  # all else that a message may say of it: why it can't be read, its spelling
    version: Sequence[int] = ()  # while the file keeps this version, it needn't be hashed


class _Conditions(NamedTuple):
    """What must still be true for an entry to be valid, besides its terms."""

    root: str  # "" if the entry is valid in any checkout
    files: Mapping[str, _FileState]


class _Entry(NamedTuple):
    """On disk, these are a line each, after a checksum and the asset's name."""

    conditions: _Conditions
    terms: bytes
    content: bytes


class Cache:
    """An asset has one entry of each `kind`, a word that suits a file's name. Any thread may ask.

    An entry's `terms` are plain data that it depends on besides files, such as an engine's version.
    One that is damaged counts as absent.
    """

    def __init__(self, root: str, folder: str = "", key: str = "") -> None:
        """`key` is the run's `cache_key`. Without a folder, nothing is kept."""
        self.folder, self.key, self._root = folder, key, root
        self._opened_ns = time.time_ns()
        self._in_use: set[str] = set()  # the stems of the assets that this run has asked about
        self._why_unreadable: dict[str, str] = {}  # many assets may seek the same missing file

    def load(self, path: str, kind: str, terms: object) -> bytes | None:
        return self.load_if(path, kind, encode(terms).__eq__)

    def load_if(self, path: str, kind: str, accepts: Callable[[bytes], bool]) -> bytes | None:
        """`accepts` is given the encoded terms of the entry."""
        entry = self._read(path, kind)
        if entry and accepts(entry.terms) and self._holds(path, kind, entry):
            return entry.content
        return None

    def inputs_of(self, path: str, kind: str) -> Inputs | None:
        """Return what a valid entry depends on, for another that is made from the same files."""
        if not (entry := self._read(path, kind)) or not self._holds(path, kind, entry):
            return None
        states = entry.conditions.files
        files = {absolute(file, self._root): bool(state.digest) for file, state in states.items()}
        return Inputs(files, relocatable=not entry.conditions.root)

    def store(
        self, path: str, kind: str, terms: object, content: bytes, inputs: Inputs, since_ns: int = 0
    ) -> None:
        """Keep a result, unless its files changed since the work began, by default with the run."""
        if not self.folder:
            return
        states = {relative(file, self._root): self._state(file) for file in inputs.files}
        # The files were hashed only now, so a new content could get the old one's result.
        since_ns = since_ns or self._opened_ns
        if not any(_changed(file, was_read, since_ns) for file, was_read in inputs.files.items()):
            conditions = _Conditions("" if inputs.relocatable else self._root, states)
            self._write(path, kind, _Entry(conditions, encode(terms), content))

    def prune(self) -> None:
        """Delete the entries of assets that are gone, and what a killed writer left behind."""
        with contextlib.suppress(OSError):
            names = os.listdir(self.folder) if self.folder else ()
            others = {name for name in names if name.rpartition(".")[0] not in self._in_use}
            for name in itertools.islice(others, _MOST_PRUNED):
                with contextlib.suppress(OSError):
                    if self._is_abandoned(os.path.join(self.folder, name)):
                        os.unlink(os.path.join(self.folder, name))

    def _file_of(self, path: str, kind: str) -> str:
        stem = hashlib.sha256(ascii(relative(path, self._root)).encode()).hexdigest()[:32]
        self._in_use.add(stem)
        return os.path.join(self.folder, f"{stem}.{kind}")

    def _read(self, path: str, kind: str) -> _Entry | None:
        if not self.folder:
            return None
        try:
            with open(self._file_of(path, kind), "rb") as file:
                checksum, rest = file.readline(), file.read()
        except OSError:
            return None
        if checksum != self._checksum(rest) or not rest.startswith(self._name_line(path)):
            return None
        _, conditions, terms, content = rest.split(b"\n", 3)
        return _Entry(decode(_Conditions, conditions), terms, content)

    def _write(self, path: str, kind: str, entry: _Entry) -> None:
        rest = self._name_line(path) + b"\n".join((encode(entry.conditions), *entry[1:]))
        with contextlib.suppress(OSError):  # the cache may be read-only
            write_atomically(self._file_of(path, kind), self._checksum(rest) + rest)

    def _name_line(self, path: str) -> bytes:
        return encode(relative(path, self._root)) + b"\n"

    def _checksum(self, data: bytes) -> bytes:
        """It includes the key, so an entry of another release or USD is never even parsed."""
        return f"{self.key} {zlib.crc32(data)}\n".encode()

    def _holds(self, path: str, kind: str, entry: _Entry) -> bool:
        if entry.conditions.root not in ("", self._root):
            return False
        states, hashed_bytes = {}, 0
        for file, before in entry.conditions.files.items():
            now = states[file] = self._state(absolute(file, self._root), before)
            if (now.digest, now.details) != (before.digest, before.details):
                return False
            if now.version and now.version != before.version:
                hashed_bytes += now.version[0]
        if hashed_bytes > _WORTH_A_REWRITE:  # the files have new times, as after a fresh checkout
            renewed = entry.conditions._replace(files=states)
            self._write(path, kind, entry._replace(conditions=renewed))
        return True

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

    def _is_abandoned(self, entry_file: str) -> bool:
        if entry_file.endswith(".tmp"):
            return time.time() - os.path.getmtime(entry_file) > _ABANDONED_SECONDS
        try:
            with open(entry_file, "rb") as file:
                _, asset = file.readline(), json.loads(file.readline())
        except ValueError:
            return True
        return not (isinstance(asset, str) and os.path.lexists(absolute(asset, self._root)))


def _changed(path: str, was_read: bool, since_ns: int) -> bool:
    """Tell whether a file, or the link to it, was written, made or deleted since that time."""
    try:
        stats = os.stat(absolute(path)), os.lstat(absolute(path))
    except (OSError, ValueError):
        return was_read
    times = [stat.st_ctime_ns for stat in stats]
    # A time in the future, as an archive may give a file, is no sign of a change.
    times += [stat.st_mtime_ns for stat in stats if stat.st_mtime_ns <= time.time_ns()]
    return max(times) > since_ns - _CLOCK_SLACK_NS


def cache_key(options: ScanOptions) -> str:
    """Hash all that is the same for a whole run: the options, all our code, and the USD in use."""
    from importlib import metadata  # slow to import, and the readers don't need it

    variables = sorted(pair for pair in os.environ.items() if pair[0].startswith(_USD_VARIABLES))
    options = options._replace(root="")  # each entry says whether it is valid in another checkout
    releases = [each.read_text("METADATA") for each in metadata.distributions(name="usd-core")]
    usd = releases, _usd_library_sizes()
    digest = hashlib.sha256(ascii((options, variables, usd, sys.platform)).encode())
    for file in (*_our_code(), *_usd_plugins()):
        with contextlib.suppress(OSError), open(file, "rb", buffering=0) as stream:
            digest.update(stream.read())
    return digest.hexdigest()


def _usd_library_sizes() -> list[int]:
    """These tell apart builds of USD that pip didn't install, such as a simulator's own."""
    pxr = importlib.util.find_spec("pxr")  # finds it without importing it
    return sorted(
        os.path.getsize(library)
        for folder in (pxr and pxr.submodule_search_locations) or ()
        for pattern in ("Tf/_tf*", "Usd/_usd*")
        for library in glob.glob(os.path.join(glob.escape(folder), pattern))
    )


def _our_code() -> Iterator[str]:
    for folder, below, names in os.walk(os.path.dirname(os.path.dirname(__file__))):
        below[:] = sorted(set(below) - {"__pycache__"})
        yield from (os.path.join(folder, name) for name in sorted(names) if name.endswith(".py"))


def _usd_plugins() -> Iterator[str]:
    for plugin in filter(None, os.getenv("PXR_PLUGINPATH_NAME", "").split(os.pathsep)):
        yield plugin
        top = os.path.dirname(os.path.abspath(plugin)) if os.path.isfile(plugin) else plugin
        for folder, _, names in sorted(os.walk(top)):
            known = (name for name in ("plugInfo.json", "generatedSchema.usda") if name in names)
            yield from (os.path.join(folder, name) for name in known)

"""The files of the cache. An entry is a checksum, its asset's name, and what is kept."""

from __future__ import annotations

import contextlib
import hashlib
import itertools
import json
import os
import time

from ..files import absolute, os_path, write_atomically
from ..model.codec import encode

_MOST_PRUNED = 500  # entries that one run examines; later runs get to the others
_ABANDONED_SECONDS = 3600


class CacheFolder:
    """An asset has one entry of each kind. An entry that is damaged counts as absent."""

    def __init__(self, folder: str, root: str) -> None:
        self._folder, self._root = os_path(folder), root
        self._in_use: set[str] = set()  # the stems of the assets that this run has asked about

    def read(self, asset: str, kind: str) -> bytes | None:
        stem = _stem(asset)
        self._in_use.add(stem)
        try:
            with open(os.path.join(self._folder, f"{stem}.{kind}"), "rb") as file:
                checksum, name, content = file.readline(), file.readline(), file.read()
        except OSError:
            return None
        return content if checksum == _checksum(name, content) else None

    def write(self, asset: str, kind: str, content: bytes) -> None:
        name = encode(asset) + b"\n"
        with contextlib.suppress(OSError):  # the cache may be read-only
            path = os.path.join(self._folder, f"{_stem(asset)}.{kind}")
            write_atomically(path, _checksum(name, content) + name + content)

    def prune(self) -> None:
        """Delete the entries of assets that are gone, and what a killed writer left behind."""
        with contextlib.suppress(OSError):
            others = {name for name in os.listdir(self._folder) if not self._is_in_use(name)}
            for name in itertools.islice(others, _MOST_PRUNED):
                with contextlib.suppress(OSError):
                    if self._is_abandoned(os.path.join(self._folder, name)):
                        os.unlink(os.path.join(self._folder, name))

    def _is_in_use(self, file_name: str) -> bool:
        return file_name.rpartition(".")[0] in self._in_use

    def _is_abandoned(self, path: str) -> bool:
        if path.endswith(".tmp"):
            return time.time() - os.path.getmtime(path) > _ABANDONED_SECONDS
        try:
            with open(path, "rb") as file:
                _, asset = file.readline(), json.loads(file.readline())
        except ValueError:
            return True
        return not (isinstance(asset, str) and os.path.lexists(absolute(asset, self._root)))


def _stem(asset: str) -> str:
    return hashlib.sha256(ascii(asset).encode()).hexdigest()[:32]


def _checksum(name: bytes, content: bytes) -> bytes:
    digest = hashlib.sha256(name)
    digest.update(content)
    return digest.hexdigest().encode() + b"\n"

"""A layer's bytes and text, however it is saved or packaged."""

from __future__ import annotations

import contextlib
import errno
import io
import json
import os
import stat
from collections.abc import Iterator
from typing import IO

from .paths import PACKAGED, os_path
from .versions import by_version


@contextlib.contextmanager
def open_layer(layer: str) -> Iterator[IO[bytes]]:
    """Open a layer's bytes, also inside packages. Every failure is an OSError."""
    packaged = PACKAGED.fullmatch(layer)
    path = os_path(packaged[1] if packaged else layer)
    if "\0" in path or not stat.S_ISREG(os.stat(path).st_mode):  # a pipe would block for ever
        raise OSError(errno.EINVAL, "it is not a regular file")
    with open(path, "rb") as file:
        if packaged:
            with _open_member(file, packaged[2]) as member:
                yield member
        else:
            yield file


@contextlib.contextmanager
def _open_member(package: IO[bytes], name: str) -> Iterator[IO[bytes]]:
    import zipfile

    deeper = PACKAGED.fullmatch(name)
    try:
        with (
            zipfile.ZipFile(package) as archive,
            archive.open(deeper[1] if deeper else name) as file,
        ):
            if deeper:
                with _open_member(file, deeper[2]) as member:
                    yield member
            else:
                yield file
    except KeyError:
        raise FileNotFoundError(errno.ENOENT, "not in the package") from None
    except (zipfile.BadZipFile, RuntimeError, EOFError, ValueError) as error:
        raise OSError(errno.EIO, str(error)) from None


def encoding_of(data: bytes) -> str:
    """Name the Unicode encoding of a text layer. Like JSON, it starts with ASCII or a BOM."""
    return json.detect_encoding(data)


def as_text(data: bytes) -> str:
    """Decode a text layer, with line feeds for line ends. Invalid bytes become U+FFFD."""
    return io.TextIOWrapper(io.BytesIO(data), encoding_of(data), errors="replace").read()


def layer_text(layer: str) -> str:
    """Return a layer's text, or "" if it is binary, a package or unreadable."""
    try:
        with open_layer(layer) as file:
            start = file.read(3)
            return "" if start in (b"PXR", b"PK\x03") else as_text(start + file.read())
    except OSError:
        return ""


@by_version
def digest_of(path: str) -> str:
    """Return a hash of a file's content, or "" if it can't be read."""
    import hashlib

    digest = hashlib.sha256()
    try:
        with open_layer(path) as file:
            while block := file.read(1 << 18):
                digest.update(block)
    except OSError:
        return ""
    return digest.hexdigest()

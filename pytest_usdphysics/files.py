"""Reading layer files as bytes and text, and replacing files atomically."""

from __future__ import annotations

import contextlib
import errno
import os
import re
import stat
import sys
from collections.abc import Iterator
from typing import IO

_PACKAGED = re.compile(r"(.*?\.usdz)\[(.*)\]", re.IGNORECASE | re.DOTALL)
# The first bytes of a text layer, with and without a byte-order mark. UTF-32 looks like UTF-16.
_WIDE_STARTS = {
    b"\xff\xfe\0\0": "UTF-32-LE",
    b"\0\0\xfe\xff": "UTF-32-BE",
    b"\xff\xfe": "UTF-16-LE",
    b"\xfe\xff": "UTF-16-BE",
    b"#\0u\0": "UTF-16-LE",
    b"\0#\0u": "UTF-16-BE",
}


def path_text(path: str) -> str:
    """Read a path from the system as UTF-8, as USD does, though the locale may be another."""
    if path.isascii() or sys.getfilesystemencoding() == "utf-8":
        return path
    with contextlib.suppress(UnicodeEncodeError):  # it is text already
        return os.fsencode(path).decode("utf-8", "surrogateescape")
    return path


def os_path(text: str) -> str:
    """Return a path in the form that the system takes under this locale."""
    if text.isascii() or sys.getfilesystemencoding() == "utf-8":
        return text
    return os.fsdecode(path_text(text).encode("utf-8", "surrogateescape"))


def absolute(file: str, root: str) -> str:
    """The way back from `relative`."""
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
    packaged = _PACKAGED.fullmatch(layer)
    return packaged[1] if packaged else layer


@contextlib.contextmanager
def open_layer(layer: str) -> Iterator[IO[bytes]]:
    """Open a layer's bytes, also inside packages. Every failure is an OSError."""
    packaged = _PACKAGED.fullmatch(layer)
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

    deeper = _PACKAGED.fullmatch(name)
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


def wide_encoding(data: bytes) -> str:
    return next((name for start, name in _WIDE_STARTS.items() if data.startswith(start)), "")


def as_text(data: bytes) -> str:
    """Decode a text layer however an editor saved it, with line feeds for line ends."""
    if encoding := wide_encoding(data):
        text = data.decode(encoding, "replace")
    else:
        text = data.decode("utf-8", "surrogateescape")
        if not text.isascii():  # read the bytes that aren't UTF-8 as Latin-1
            text = re.sub("[\udc80-\udcff]", lambda byte: chr(ord(byte[0]) - 0xDC00), text)
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def layer_text(layer: str) -> str:
    """Return a layer's text, or "" if it is binary, a package or unreadable."""
    try:
        with open_layer(layer) as file:
            start = file.read(3)
            return "" if start in (b"PXR", b"PK\x03") else as_text(start + file.read())
    except OSError:
        return ""


def ignores_case(file: str) -> bool:
    """Tell whether the file system of an existing file finds names in any letter case."""
    folder, name = os.path.split(os_path(file))
    return os.path.exists(os.path.join(folder, name.swapcase()))


def other_spelling(path: str) -> str:
    """Return an existing path that differs from this one only in letter case, or ""."""
    path = os.path.normpath(os_path(path))
    spelling = _spelling_on_disk(path)
    return "" if spelling == path else spelling


def _spelling_on_disk(path: str) -> str:
    folder, name = os.path.split(path)
    if not name or not folder:
        return path
    if not (folder := _spelling_on_disk(folder)):
        return ""
    try:
        twins = [entry for entry in os.listdir(folder) if entry.lower() == name.lower()]
    except (OSError, ValueError):
        twins = []
    if twins and name not in twins:
        return os.path.join(folder, min(twins))
    # A folder may be entered though it can't be listed, or go by a short name on Windows.
    return os.path.join(folder, name) if os.path.lexists(os.path.join(folder, name)) else ""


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


def write_atomically(path: str, data: bytes, *, durably: bool = False) -> None:
    """Replace a file and keep its mode. `durably` outlasts a power cut too, and is slower."""
    draft = f"{path}.{os.urandom(6).hex()}.tmp"
    try:
        with open(draft, "xb") as file:
            file.write(data)
            if durably:
                file.flush()
                os.fsync(file.fileno())
        with contextlib.suppress(FileNotFoundError):
            os.chmod(draft, stat.S_IMODE(os.stat(path).st_mode))
        os.replace(draft, path)
    except BaseException:
        with contextlib.suppress(OSError):
            os.unlink(draft)
        raise

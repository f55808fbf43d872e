"""Files without USD: their names, their versions, their bytes and text, and replacing them."""

import contextlib
import errno
import functools
import hashlib
import io
import json
import os
import re
import stat
import sys
import time
from collections.abc import Callable, Iterator
from typing import IO, TypeVar

PACKAGED = re.compile(r"(.*?\.usdz)\[(.*)\]", re.IGNORECASE | re.DOTALL)
T = TypeVar("T")
_FINE_TICK_NS = 20_000_000  # file times come from a coarser clock than time_ns()


def path_text(path: str) -> str:
    """Return a path as USD spells it: as UTF-8, whatever the locale. Call it where pxr gets one.

    The functions of this module take either spelling.
    """
    if path.isascii() or sys.getfilesystemencoding() == "utf-8":
        return path
    with contextlib.suppress(UnicodeEncodeError):  # it has been converted already
        return os.fsencode(path).decode("utf-8", "surrogateescape")
    return path


def _os_path(text: str) -> str:
    """Return a path as Python's file functions need it under this locale; see `path_text`."""
    if text.isascii() or sys.getfilesystemencoding() == "utf-8":
        return text
    return os.fsdecode(path_text(text).encode("utf-8", "surrogateescape"))


def absolute(file: str, root: str = "") -> str:
    """Undo `relative`, or `path_text`. This is the form that Python's file functions take."""
    return os.path.normpath(os.path.join(_os_path(root), _os_path(file)))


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
    packaged = layer.endswith("]") and PACKAGED.fullmatch(layer)
    return packaged[1] if packaged else layer


def has_python() -> bool:
    """Inside an application such as Maya, sys.executable may be the application itself."""
    name = os.path.basename(sys.executable or "").lower().removesuffix(".exe")
    is_python = "ython" in name or name.startswith("py") or name.endswith("py")  # hython, mayapy
    return is_python and os.access(sys.executable, os.X_OK)


def version_of(path: str) -> tuple[int, ...] | None:
    """Return numbers that change whenever a file or a folder's listing does, as git's index has.

    The size is the first. None means that they can't be trusted: a file that has just changed could
    change again within the same tick of the clock, and Windows has no time that every change moves.
    """
    try:
        status = os.stat(_os_path(path))
    except (OSError, ValueError):
        return None
    # Times in whole seconds come from a file system that may round them to two.
    tick = _FINE_TICK_NS if status.st_ctime_ns % 10**9 else 2 * 10**9
    if time.time_ns() - status.st_ctime_ns < tick or os.name == "nt":
        return None
    return status.st_size, status.st_dev, status.st_ino, status.st_mtime_ns, status.st_ctime_ns


def by_version(function: Callable[[str], T]) -> Callable[[str], T]:
    """Cache a function of a path, for as long as that file or folder stays the same."""
    remembered = functools.lru_cache(maxsize=4096)(lambda path, _version: function(path))

    @functools.wraps(function)
    def call(path: str) -> T:
        version = version_of(outer_file(path))
        return remembered(path, version) if version else function(path)

    return call


def ignores_case(file: str) -> bool:
    """Tell whether the file system of an existing file finds names in any letter case."""
    folder, name = os.path.split(_os_path(file))
    # As bytes, only ASCII letters change. File systems don't take "SS" for "ß", as Python does.
    return os.path.exists(os.path.join(folder, os.fsdecode(os.fsencode(name).swapcase())))


def other_spelling(path: str) -> str:
    """Return an existing path that differs from this one only in letter case, or ""."""
    path = os.path.normpath(_os_path(path))
    spelling = _spelling_on_disk(path)
    return "" if spelling == path else spelling


def _spelling_on_disk(path: str) -> str:
    folder, name = os.path.split(path)
    if not name or not folder or (os.path.lexists(path) and not ignores_case(path)):
        return path
    if not (folder := _spelling_on_disk(folder)):
        return ""
    spellings = _names_by_lower_case(folder).get(name.lower())
    if spellings and name not in spellings:
        return os.path.join(folder, min(spellings))
    # The listing may lack a name that exists: the folder is unreadable, or it's a DOS short name.
    return os.path.join(folder, name) if os.path.lexists(os.path.join(folder, name)) else ""


@by_version
def _names_by_lower_case(folder: str) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    with contextlib.suppress(OSError, ValueError):
        for name in os.listdir(folder):
            names.setdefault(name.lower(), []).append(name)
    return names


@contextlib.contextmanager
def open_layer(layer: str) -> Iterator[IO[bytes]]:
    """Open a layer's bytes, also inside packages. Every failure is an OSError."""
    packaged = PACKAGED.fullmatch(layer)
    path = _os_path(packaged[1] if packaged else layer)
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
    digest = hashlib.sha256()
    try:
        with open_layer(path) as file:
            while block := file.read(1 << 18):
                digest.update(block)
    except OSError:
        return ""
    return digest.hexdigest()


def write_atomically(path: str, data: bytes, *, durably: bool = False) -> None:
    """Replace a file, and keep its mode and, where we may, its owner.

    `durably` outlasts a power cut too, and is slower.
    """
    temporary = f"{path}.{os.urandom(6).hex()}.tmp"
    try:
        with open(temporary, "xb") as file:
            file.write(data)
            if durably:
                file.flush()
                os.fsync(file.fileno())
        with contextlib.suppress(FileNotFoundError):
            old = os.stat(path)
            if sys.platform != "win32":
                with contextlib.suppress(OSError):
                    os.chown(temporary, old.st_uid, old.st_gid)
            os.chmod(temporary, stat.S_IMODE(old.st_mode))
        os.replace(temporary, path)
    except BaseException:
        with contextlib.suppress(OSError):
            os.unlink(temporary)
        raise

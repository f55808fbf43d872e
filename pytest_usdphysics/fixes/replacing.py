"""Replacing several of a user's files together: all of them, or none."""

import contextlib
import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence

from filelock import FileLock

from ..files import write_atomically

_NEW = ".usdphysics-new"  # ends the name of a new file, until it takes the old one's place

# This runs in a process of its own, and acts when ours is done with the files or is killed. New
# files are made in order and put in place in order. So if the first is gone and others are there,
# all were complete, and the job must be finished. Otherwise it had not begun, and is cleared away.
_FINISHER = """
import os, sys
paths = sys.stdin.buffer.read().split(b"\\0")
suffix = sys.argv[1].encode()
left = [path for path in paths if os.path.lexists(path + suffix)]
for path in reversed(left):
    os.unlink(path + suffix) if paths[0] in left else os.replace(path + suffix, path)
"""


@contextlib.contextmanager
def locked(paths: Iterable[str]) -> Iterator[None]:
    """Wait until no other run is replacing a file in the folders of these, and keep it out."""
    folders = sorted({os.path.dirname(path) for path in paths})  # in one order, so no deadlock
    with contextlib.ExitStack() as stack:
        for folder in folders:
            # The lock is in the temporary folder, so that nothing is left beside the assets.
            name = hashlib.sha256(os.fsencode(os.path.normcase(folder))).hexdigest()[:16]
            path = os.path.join(tempfile.gettempdir(), f"usdphysics-{name}.lock")
            stack.enter_context(FileLock(path, mode=0o666))  # other users' runs take it too
        yield


def replace_together(contents: Mapping[str, bytes]) -> None:
    """Replace files, given by their real paths. After an OSError all are as they were.

    Each keeps its mode and owner. The error's `filename` is the file at fault.
    """
    originals: dict[str, bytes] = {}
    replaced: list[str] = []
    path = ""
    with _finished_if_killed(list(contents)):
        try:
            for path, data in contents.items():
                with open(path, "rb") as file:
                    originals[path] = file.read()
                _write_beside(path, data)
            for path in contents:
                os.replace(path + _NEW, path)
                replaced.append(path)
        except OSError as error:
            _remove_new_files(list(contents))
            for done in replaced:
                write_atomically(done, originals[done], durably=True)
            raise OSError(error.errno, error.strerror, path) from None


def _write_beside(path: str, data: bytes) -> None:
    old = os.stat(path)
    with open(path + _NEW, "xb") as file:
        if sys.platform != "win32":
            try:
                os.fchown(file.fileno(), old.st_uid, old.st_gid)
            except PermissionError as error:
                raise OSError(error.errno, "it would lose its owner or its group") from None
        shutil.copystat(path, path + _NEW)  # access lists too; writing then renews its time
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def _remove_new_files(paths: Sequence[str]) -> None:
    for path in reversed(paths):
        with contextlib.suppress(OSError):
            os.unlink(path + _NEW)


@contextlib.contextmanager
def _finished_if_killed(paths: Sequence[str]) -> Iterator[None]:
    _remove_new_files(paths)  # a power cut may have left some
    command = [sys.executable, "-I", "-S", "-c", _FINISHER, _NEW]
    # In a session of its own, it outlives a signal to our whole process group.
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as finisher:
        assert finisher.stdin
        finisher.stdin.write(b"\0".join(map(os.fsencode, paths)))
        finisher.stdin.flush()
        yield

"""Files are replaced together or not at all, and nothing is left beside them."""

import os
import subprocess
import sys
import threading

import pytest

from pytest_usdphysics.files import write_atomically
from pytest_usdphysics.fixes.replacing import locked, replace_together

# Replaces a, b and c. Something happens at one of the steps.
SCRIPT = """
import os, sys
from pytest_usdphysics.fixes.replacing import replace_together

def interfere(event, arguments):
    if event == {event!r} and str(arguments[0]).endswith("{file}.usdphysics-new"):
        {accident}

sys.addaudithook(interfere)
replace_together({{os.path.abspath(name): b"new" for name in "abc"}})
"""
KILL = "os.killpg(0, 9)"
FAIL = "raise OSError(28, 'No space left')"


@pytest.mark.parametrize(
    ("accident", "event", "file", "content"),
    [
        (KILL, "open", "a", b"old"),
        (KILL, "open", "c", b"old"),
        (KILL, "os.rename", "a", b"old"),
        (KILL, "os.rename", "b", b"new"),
        (FAIL, "open", "c", b"old"),
        (FAIL, "os.rename", "c", b"old"),
    ],
)
def test_an_accident_leaves_all_old_or_all_new(tmp_path, request, accident, event, file, content):
    if accident == KILL:
        request.getfixturevalue("posix")
    for name in "abc":
        (tmp_path / name).write_bytes(b"old")
    command = [sys.executable, "-c", SCRIPT.format(event=event, file=file, accident=accident)]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, start_new_session=True)
    assert done.returncode == (-9 if accident == KILL else 1)
    assert {p.name: p.read_bytes() for p in tmp_path.iterdir()} == dict.fromkeys("abc", content)


def test_what_a_power_cut_left_is_cleared_away(tmp_path):
    for name in ("a", "a.usdphysics-new"):
        (tmp_path / name).write_bytes(b"old")
    replace_together({str(tmp_path / "a"): b"new"})
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("a", b"new")]


@pytest.mark.parametrize("write", [write_atomically, lambda p, data: replace_together({p: data})])
def test_a_file_keeps_its_owner_and_mode_but_not_its_time(tmp_path, posix, write):
    path = tmp_path / "a"
    path.write_bytes(b"old")
    owner = (1234, 5678) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    os.chown(path, *owner)
    path.chmod(0o640)
    os.utime(path, (1, 1))
    write(str(path), b"new")
    status = path.stat()
    assert (status.st_uid, status.st_gid, status.st_mode & 0o777) == (*owner, 0o640)
    assert status.st_mtime > 1


def test_a_second_run_waits_for_the_first(tmp_path):
    order = []

    def second():
        with locked([str(tmp_path / "b")]):
            order.append("second")

    thread = threading.Thread(target=second)
    with locked([str(tmp_path / "a")]):
        thread.start()
        thread.join(0.1)
        order.append("first")
    thread.join()
    assert order == ["first", "second"]

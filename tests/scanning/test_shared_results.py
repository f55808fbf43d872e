"""Of the processes that share a folder, one does each piece of work."""

import subprocess
import sys

from pytest_usdphysics.scanning.shared_results import SharedResults


def test_a_result_is_computed_once_for_each_key(tmp_path):
    one, other = SharedResults(str(tmp_path / "s")), SharedResults(str(tmp_path / "s"))
    assert one.compute_once(["a", 1], lambda: None) is None
    assert one.compute_once(["a", 1], lambda: b"first") == b"first"
    assert other.compute_once(["a", 1], lambda: b"second") == b"first"
    assert other.compute_once(["a", 2], lambda: b"second") == b"second"


def test_without_a_usable_folder_each_process_does_the_work(tmp_path):
    shared = SharedResults(str(tmp_path / "no/such/folder"))
    assert shared.compute_once("key", lambda: b"first") == b"first"
    assert shared.compute_once("key", lambda: b"second") == b"second"


def test_the_work_of_a_process_that_died_is_free_at_once(tmp_path):
    script = (
        "import sys; from pytest_usdphysics.scanning.shared_results import SharedResults\n"
        "SharedResults(sys.argv[1]).compute_once('key', lambda: input('working\\n'))"
    )
    shared, pipe = SharedResults(str(tmp_path)), subprocess.PIPE
    command = [sys.executable, "-c", script, str(tmp_path)]
    with subprocess.Popen(command, stdin=pipe, stdout=pipe) as worker:
        assert worker.stdout.readline().strip() == b"working"
        assert shared.compute_once("key", lambda: b"ours") is None
        worker.kill()
        worker.wait()
    assert shared.compute_once("key", lambda: b"ours") == b"ours"

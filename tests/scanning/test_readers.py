"""No file can take the run down, and no reader outlives it."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from stages import PAIR, SOUND, body, doubling, layer, prim, referring

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="looks at processes in /proc")


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


@pytest.fixture
def stuck(repo):
    """A pytest whose reader hangs inside USD, on a dependency that is a pipe."""
    pipe = repo.path / "pipe.usda"
    os.mkfifo(pipe)
    repo.write("hangs.usda", referring("./pipe.usda"))
    repo.write("robot.usda", SOUND)
    command = [sys.executable, "-m", "pytest", "--usdphysics-workers=1", "hangs.usda", "robot.usda"]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:

        def blocked_reader():
            for task in Path(f"/proc/{process.pid}/task").iterdir():
                for pid in (task / "children").read_text().split():
                    if "usdPhysics" in Path(f"/proc/{pid}/maps").read_text():
                        return int(pid)
            return None

        try:
            reader = wait_until(blocked_reader)
            time.sleep(1)  # from loading the library to opening the file
            yield process, reader
        finally:
            process.kill()


@linux_only
@pytest.mark.parametrize("how", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_no_reader_is_left_behind(stuck, how):
    process, reader = stuck
    process.send_signal(getattr(signal, how))
    assert process.wait(60) != 0
    assert wait_until(lambda: not is_alive(reader))


@linux_only
def test_a_reader_that_is_killed_for_memory_costs_one_file(stuck):
    process, reader = stuck
    os.kill(reader, signal.SIGKILL)
    output = process.communicate(timeout=60)[0]
    assert "hangs.usda got its reader killed (SIGKILL), most likely for lack of memory" in output
    assert "1 failed, 2 passed" in output


@pytest.mark.skipif("WINEPREFIX" in os.environ, reason="Wine lets a process outlive its stack")
def test_a_crash_costs_one_file_and_is_not_cached(repo):
    repo.write("a.usda", SOUND)
    repo.write("deep.usda", "#usda 1.0\n" + 'def "A" {\n' * 100_000 + "}\n" * 100_000)
    result = repo.check(SOUND, workers=1)
    assert result.failed == ["deep.usda::load"]
    assert "crashed the USD reader" in result.messages["deep.usda::load"]
    assert result.outcomes[PAIR] == result.outcomes[f"a.usda::{PAIR}"] == "passed"
    entries = (repo.path / ".pytest_cache/d/usdphysics").iterdir()
    assert not any(b"deep.usda" in entry.read_bytes() for entry in entries)


def test_a_hang_costs_one_file(repo):
    repo.ini(timeout=2)
    repo.write("endless.usda", doubling(25, prim("Leaf"), instanced=False))
    result = repo.check(SOUND, workers=1)
    assert result.failed == ["endless.usda::load"]
    assert "raise usdphysics_timeout" in result.messages["endless.usda::load"]
    assert result.outcomes[PAIR] == "passed"


@pytest.mark.skipif("WINEPREFIX" in os.environ, reason="Wine lets a process outlive its stack")
def test_among_files_that_are_read_together_a_crash_or_a_hang_costs_only_its_own(repo):
    repo.ini(timeout=2)
    for number in range(70):
        repo.write(f"{number:02}.usda", layer(body("Robot", body(f"B{number}"))))
    repo.write("04.usda", "#usda 1.0\n" + 'def "A" {\n' * 100_000 + "}\n" * 100_000)
    repo.write("16.usda", doubling(25, prim("Leaf"), instanced=False))
    result = repo.run(workers=1)
    messages = {test: result.messages[test] for test in result.failed}
    assert "crashed the USD reader" in messages.pop("04.usda::load")
    assert "timed out" in messages.pop("16.usda::load")
    others = (number for number in range(70) if number not in (4, 16))
    assert list(messages) == [f"{n:02}.usda::nested-body[/Robot/B{n}]" for n in others]


def test_millions_of_instanced_bodies_are_refused_without_expanding_them(repo):
    result = repo.check(doubling(25, body("Leaf"), instanced=True), workers=1)
    assert "33,554,432 bodies and joints" in result.messages["load"]
    assert "usdphysics_max_objects" in result.messages["load"]


def test_millions_of_instances_without_physics_are_checked(repo):
    text = doubling(25, prim("Leaf", kind="Cube"), instanced=True) + body("Arm", body("Hand"))
    result = repo.check(text, "--usdphysics-rules=recommended", workers=1)
    assert result.failed == ["nested-body[/Arm/Hand]"]


@pytest.mark.parametrize(("limit", "failed"), [(3, []), (2, ["load"])])
def test_the_object_limit_is_exact(repo, limit, failed):
    repo.ini(max_objects=limit)
    assert repo.check(SOUND).failed == failed


def test_a_pool_gives_the_results_of_reading_in_process(repo):
    for number in range(12):
        repo.write(f"f{number % 3}/{number}.usda", layer(body("Robot", body(f"B{number}"))))
    in_process = repo.run("--usdphysics-no-cache")
    pooled = repo.run("--usdphysics-no-cache", workers=3)
    assert list(pooled.messages.items()) == list(in_process.messages.items())
    assert len(pooled.failed) == 12


def test_a_pxr_that_does_not_import_is_named(repo, monkeypatch):
    repo.write("broken/pxr/__init__.py", "raise ImportError('libusd is gone')")
    monkeypatch.syspath_prepend(repo.path / "broken")
    assert "libusd is gone" in repo.check(SOUND, workers=1).messages["load"]


@linux_only
def test_a_long_scan_shows_progress_on_a_terminal_only(repo):
    repo.ini(timeout=1)
    repo.write("endless.usda", doubling(25, prim("Leaf"), instanced=False))
    script = "import pty, sys; pty.spawn([sys.executable, '-m', 'pytest'])"
    shown = subprocess.check_output([sys.executable, "-c", script], stdin=subprocess.DEVNULL)
    assert b"usdphysics: 0 of 1 files read" in shown
    assert "files read" not in repo.run(workers=1).text


@pytest.mark.parametrize("program", [None, "maya"])
def test_without_a_python_to_start_files_are_read_in_this_process(repo, monkeypatch, program):
    stub = repo.write(program or "unused", "#!/bin/sh\necho >> started.txt\n")
    stub.chmod(0o755)
    monkeypatch.setattr(sys, "executable", program and str(stub))
    for number in range(5):
        repo.write(f"{number}.usda", SOUND)
    result = repo.run("--no-header", workers=1)
    assert (result.code, len(result.outcomes)) == (0, 10)
    assert result.text.count("starts no Python") == 1
    assert not (repo.path / "started.txt").exists()


@pytest.mark.usefixtures("posix")
def test_a_python_that_exits_at_once_is_started_once_and_fails_load(repo, monkeypatch):
    stub = repo.write("python-stub", "#!/bin/sh\necho >> started.txt\n")
    stub.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(stub))
    repo.write("a.usda", SOUND)
    assert "try --usdphysics-workers=0" in repo.check(SOUND, workers=1).messages["load"]
    assert (repo.path / "started.txt").read_text() == "\n"


SEES_A_CHILD = """
from pathlib import Path
def pytest_collection():
    children = Path("/proc/self").glob("task/*/children")
    Path("seen").write_text("".join(file.read_text() for file in children))
"""


@linux_only
def test_a_reader_starts_before_the_collection_unless_all_is_cached(repo):
    repo.write("conftest.py", SEES_A_CHILD)
    repo.write("robots/arm/robot.usda", SOUND)
    for is_cached in (False, True):
        repo.pytester.runpytest_subprocess().assert_outcomes(passed=2)
        assert bool((repo.path / "seen").read_text()) != is_cached


def test_readers_get_the_variables_that_a_conftest_sets_during_the_collection(repo, monkeypatch):
    monkeypatch.setenv("PXR_AR_DEFAULT_SEARCH_PATH", "")
    repo.write(".lib/arm.usda", SOUND)
    repo.write("robots/robot.usda", referring("arm.usda"))
    setting = f"os.environ['PXR_AR_DEFAULT_SEARCH_PATH'] = {str(repo.path / '.lib')!r}"
    repo.write("robots/conftest.py", f"import os\n{setting}")
    assert list(repo.run(workers=1).outcomes.values()) == ["passed"] * 2

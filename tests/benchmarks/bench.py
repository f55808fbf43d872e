"""Time the default run against the least that any pytest plugin could take, and the command
against NVIDIA's checker.

Run it through `tox -e bench`. It needs a Unix, for the memory figures.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from xml.etree import ElementTree

PEER_RULE = ["--no-init-rules", "-r", "NoNestedRigidBodyWithoutJointChecker", "--no-variants"]
PHYSICS = ["Physics", "BaseArticulation", "PhysicsDrivenJoints", "PhysicsRigidBodies"]
PEER_PHYSICS = [word for category in (*PHYSICS, "PhysicsJoints") for word in ("-c", category)]
OPEN_STAGES = """
import pathlib
from pxr import Usd
for path in pathlib.Path().rglob("*.usd*"):
    try:
        Usd.Stage.Open(str(path))
    except Exception:
        pass
"""
IDLE_PLUGIN = """
import pytest

class Idle(pytest.Item):
    fails = False

    def runtest(self):
        assert not self.fails

    def repr_failure(self, excinfo, style=None):
        return "as long as a message of ours\\n" * 20

class Asset(pytest.File):
    def collect(self):
        items = [Idle.from_parent(self, name=f"test{n}") for n in range(%(tests)d)]
        for item in items[:%(failures)d]:
            item.fails = True
        return items

def pytest_collect_file(file_path, parent):
    return Asset.from_parent(parent, path=file_path) if file_path.suffix == ".idle" else None
"""


def peer_command():
    """Install the peer beside this environment: its plugins and its pxr must not mix with ours."""
    home = Path(sys.prefix, "peer")
    if not (home / "bin/nvidia_usd_validate").exists():
        from importlib.metadata import version

        packages = ["simready-foundation-tier-core==2026.10.0", "usd-validation-nvidia==1.23.0"]
        subprocess.run([sys.executable, "-m", "venv", home], check=True)
        usd = f"usd-core=={version('usd-core')}"
        subprocess.run([home / "bin/pip", "install", "-q", *packages, usd], check=True)
    return [str(home / "bin/nvidia_usd_validate")]


def measure(command, folder, cache=None):
    """Return the wall seconds, and the peak megabytes of the largest single process.

    `cache` is a folder that is deleted beforehand.
    """
    if cache:
        shutil.rmtree(cache, ignore_errors=True)
    started = time.perf_counter()
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in (0, 1):
            output.seek(0)
            sys.exit(f"{command} exited with {process.returncode}:\n{output.read()[-2000:]}")
    return seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def in_turn(commands, repeats):
    """Alternate the commands, so that a busy moment hits them all. Return their medians."""
    rounds = [{name: measure(*job) for name, job in commands.items()} for _ in range(repeats)]
    return {
        name: (statistics.median(r[name][0] for r in rounds), max(r[name][1] for r in rounds))
        for name in commands
    }


def print_row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def print_heading(*titles):
    print_row(*titles)
    print("|---" * len(titles) + "|")


def pytest_job(folder, scratch, *options, python=sys.executable, is_first=False):
    """Nothing is written to the folder. Each Python has its own cache."""
    cache, junit = scratch / f"cache{hash((python, folder))}", scratch / "junit.xml"
    command = [python, "-m", "pytest", "-q", f"--rootdir={folder}", f"--confcutdir={folder}"]
    files = ["-c", scratch / "pytest.ini", "-o", f"cache_dir={cache}", f"--junitxml={junit}"]
    return [*command, *files, *options, "."], folder, cache if is_first else None


def idle_twin(scratch):
    """Make a folder with as many files and tests as the last run had, whose tests do nothing."""
    suite = ElementTree.parse(scratch / "junit.xml").find("testsuite")
    files = len({case.get("classname") for case in suite.iter("testcase")})
    folder = Path(tempfile.mkdtemp(dir=scratch))
    per_file = {key: round(int(suite.get(key)) / files) for key in ("tests", "failures")}
    (folder / "conftest.py").write_text(IDLE_PLUGIN % per_file)
    for number in range(files):
        (folder / f"{number}.idle").touch()
    return folder


def compare(name, folder, scratch, arguments, rules="nested-body"):
    """The floor of a rerun is an idle pytest. That of a first run adds opening every stage."""
    option = f"--usdphysics-rules={rules}"
    measure(*pytest_job(folder, scratch, option))
    command = [sys.executable, "-m", "pytest_usdphysics", "check", f"--rules={rules}", "."]
    jobs = {
        "idle": pytest_job(idle_twin(scratch), scratch, "-p", "no:usdphysics"),
        "open": ([sys.executable, "-c", OPEN_STAGES], folder),
        "first": pytest_job(folder, scratch, option, is_first=True),
        "rerun": pytest_job(folder, scratch, option),
        "command": (command, folder),
    }
    if not arguments.no_peer:
        its_rules = PEER_PHYSICS if rules == "strict" else PEER_RULE
        jobs["peer"] = [*peer_command(), *its_rules, "--process", "2", str(folder)], folder
    if python := arguments.release:
        jobs["its first"] = pytest_job(folder, scratch, option, python=python, is_first=True)
        jobs["its rerun"] = pytest_job(folder, scratch, option, python=python)
    results = in_turn(jobs, arguments.repeats)
    seconds = {who: result[0] for who, result in results.items()}
    first_floor, peer = seconds["idle"] + seconds["open"], seconds.get("peer")

    def cell(who, base=None):
        if who not in results:
            return ""
        share = f" ({seconds[who] / base:.2f})" if base else ""
        return f"{seconds[who]:.2f} s{share}, {results[who][1]:.0f} MB"

    cells = [
        f"{first_floor:.2f} s, {seconds['idle']:.2f} s",
        cell("first", first_floor),
        cell("rerun", seconds["idle"]),
        cell("peer"),
        cell("command", peer),
    ]
    if arguments.release:
        cells.append(f"{seconds['its first']:.2f} s, {seconds['its rerun']:.2f} s")
    print_row(name, *cells)


def generate(name, folder, scale):
    """In a child: a process that we start later would inherit our peak memory."""
    code = f"import workloads, pathlib, sys; workloads.{name}(pathlib.Path(sys.argv[1]), {scale})"
    subprocess.run([sys.executable, "-c", code, folder], cwd=Path(__file__).parent, check=True)


def main():
    names = ["single", "library", "factory", "swarm"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, help="folders of real assets")
    parser.add_argument("--strict", nargs="*", type=Path, default=[], help="folders for `strict`")
    parser.add_argument("--only", nargs="*", choices=names, default=names)
    parser.add_argument("--scale", type=float, default=1.0)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--no-peer", action="store_true")
    parser.add_argument("--release", metavar="PYTHON", help="a Python that has another release")
    arguments = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # users' Pythons keep their bytecode
    scratch = Path(tempfile.mkdtemp())
    try:
        (scratch / "pytest.ini").write_text("[pytest]\n")
        titles = ["Repository", "Floor: first run, rerun", "First run (times the floor)"]
        titles += ["Rerun (times the floor)", "NVIDIA's checker", "The command (share of that)"]
        titles += ["The other release: first run, rerun"] * bool(arguments.release)
        print_heading(*titles)
        for folder in arguments.folders:
            compare(folder.name, folder.resolve(), scratch, arguments)
        for folder in arguments.strict:
            compare(f"{folder.name}, strict", folder.resolve(), scratch, arguments, "strict")
        for name in arguments.only:
            generate(name, scratch / name, arguments.scale)
            compare(name, scratch / name, scratch, arguments)
    finally:
        shutil.rmtree(scratch)


if __name__ == "__main__":
    main()

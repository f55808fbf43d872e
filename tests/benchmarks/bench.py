"""Time the plugin against NVIDIA's checker and against merely opening the stages.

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

STRICT = "--usdphysics-rules=strict"
PEER_RULE = ["--no-init-rules", "-r", "NoNestedRigidBodyWithoutJointChecker", "--no-variants"]
PHYSICS = ["Physics", "BaseArticulation", "PhysicsDrivenJoints", "PhysicsRigidBodies"]
PEER_PHYSICS = [word for category in (*PHYSICS, "PhysicsJoints") for word in ("-c", category)]
FLOOR = """
import pathlib
from pxr import Usd
for path in pathlib.Path().rglob("*.usd*"):
    try:
        Usd.Stage.Open(str(path))
    except Exception:
        pass
"""
EMPTY_ITEMS = """
import pytest

class Empty(pytest.Item):
    def runtest(self):
        pass

class Many(pytest.File):
    def collect(self):
        return [Empty.from_parent(self, name=f"item{n}") for n in range(%d)]

def pytest_collect_file(file_path, parent):
    return Many.from_parent(parent, path=file_path) if file_path.name == "conftest.py" else None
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


def measure(command, folder):
    """Return the wall seconds, and the peak megabytes of the largest single process."""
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


def pytest_command(folder, scratch, *options):
    cache, report = f"cache_dir={scratch / 'cache'}", f"--junitxml={scratch / 'junit.xml'}"
    command = [sys.executable, "-m", "pytest", "-q", f"--rootdir={folder}", "-o", cache, report]
    return [*command, "-c", scratch / "pytest.ini", f"--confcutdir={folder}", *options, folder]


def compare(name, folder, scratch, peer, repeats, *options):
    commands = {
        "floor": ([sys.executable, "-c", FLOOR], folder),
        "cold": (pytest_command(folder, scratch, "--cache-clear", *options), folder),
        "rerun": (pytest_command(folder, scratch, *options), folder),
    }
    own_rules = "strict" if STRICT in options else "nested-body"
    command = [sys.executable, "-m", "pytest_usdphysics", "check", f"--rules={own_rules}", "."]
    commands["command"] = (command, folder)
    if peer:
        rules = PEER_PHYSICS if STRICT in options else PEER_RULE
        commands["peer"] = ([*peer, *rules, "--process", "2", str(folder)], folder)
    results = in_turn(commands, repeats)
    cells = [f"{results['floor'][0]:.2f} s"]
    for who in ("peer", "cold", "rerun", "command"):
        seconds, megabytes = results.get(who, (0, 0))
        share = f" ({seconds / results['peer'][0]:.2f})" if peer and who != "peer" else ""
        cells.append(f"{seconds:.2f} s{share}, {megabytes:.0f} MB" if seconds else "")
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def compare_with_empty_items(folder, scratch, tests, repeats):
    empty = scratch / "empty"
    empty.mkdir()
    (empty / "conftest.py").write_text(EMPTY_ITEMS % tests)
    commands = {
        "empty": (pytest_command(empty, scratch, "-p", "no:usdphysics"), empty),
        "cold": (pytest_command(folder, scratch, "--cache-clear"), folder),
        "rerun": (pytest_command(folder, scratch), folder),
    }
    results = in_turn(commands, repeats)
    print(f"\nswarm with all {tests:,} tests, against as many empty pytest items:")
    for who, (seconds, megabytes) in results.items():
        print(f"  {who}: {seconds:.2f} s ({seconds / results['empty'][0]:.2f}), {megabytes:.0f} MB")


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
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--no-peer", action="store_true")
    arguments = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # users' Pythons keep their bytecode
    peer = None if arguments.no_peer else peer_command()
    scratch = Path(tempfile.mkdtemp())
    try:
        (scratch / "pytest.ini").write_text("[pytest]\n")
        print("| Workload | Floor | Peer | Cold (share of peer) | Rerun | Command |")
        print("|---|---|---|---|---|---|")
        for folder in arguments.folders:
            compare(folder.name, folder.resolve(), scratch, peer, arguments.repeats)
        for folder in arguments.strict:
            title = f"{folder.name}, strict"
            compare(title, folder.resolve(), scratch, peer, arguments.repeats, STRICT)
        for name in arguments.only:
            generate(name, scratch / name, arguments.scale)
            options = ["--usdphysics-failures-only"] * (name == "swarm")
            title = name + ", failures only" * bool(options)
            compare(title, scratch / name, scratch, peer, arguments.repeats, *options)
        if "swarm" in arguments.only:
            tests = round(10_000 * arguments.scale) + 1
            compare_with_empty_items(scratch / "swarm", scratch, tests, arguments.repeats)
    finally:
        shutil.rmtree(scratch)


if __name__ == "__main__":
    main()

"""Time the opt-in features at a usual size and at ten times that, and `simulate` on robots."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from bench import in_turn, measure, print_heading, print_row

WRITE_ROBOTS = """
import pathlib, sys
from random_robots import as_mjcf, as_urdf, as_usd, random_parts
for number in range(int(sys.argv[2])):
    parts = random_parts(number, int(sys.argv[3]))
    for suffix, write in ((".usda", as_usd), (".urdf", as_urdf), (".xml", as_mjcf)):
        pathlib.Path(sys.argv[1], f"r{number}{suffix}").write_text(write(parts))
"""
SOURCES = 'def pytest_usdphysics_settings(path):\n    return {{"source": path.stem + "{}"}}\n'
OWN_TEST = """
import pytest

@pytest.mark.usd_assets("*.usda")
def test_mass(usd_link):
    assert usd_link.mass > 0
"""
PYTEST = [sys.executable, "-m", "pytest", "-q", "--usdphysics-no-cache", "--tb=no"]
COMMAND = [sys.executable, "-m", "pytest_usdphysics"]


def with_rule(rule):
    return [*PYTEST, "--usdphysics-failures-only", f"--usdphysics-rules={rule}"]


def mistype_a_limit(*robots):
    for robot in robots:
        text = robot.read_text()
        robot.write_text(text.replace("float physics:lowerLimit", "double physics:lowerLimit", 1))


# Each feature prepares a folder of robots, and returns the command to time.


def check(folder):
    return [*COMMAND, "check", "."]


def info(folder):
    return [*COMMAND, "info", "."]


def git(folder):
    """One robot has changed."""
    author = ["-c", "user.name=bench", "-c", "user.email=bench@example.com"]
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "Add the robots"]):
        subprocess.run(["git", *author, *words], cwd=folder, check=True)
    mistype_a_limit(folder / "r0.usda")
    return [*COMMAND, "diff", "--git", "HEAD"]


def html(folder):
    mistype_a_limit(*folder.glob("*.usda"))
    return [*check(folder), "--html=report.html"]


def fix(folder):
    mistype_a_limit(*folder.glob("*.usda"))
    return [*check(folder), "--fix=retype"]


def snapshot(folder):
    measure([*with_rule("snapshot"), "--usdphysics-update-snapshots"], folder)
    return with_rule("snapshot")


def urdf(folder, suffix=".urdf"):
    (folder / "conftest.py").write_text(SOURCES.format(suffix))
    return with_rule("source")


def mjcf(folder):
    return urdf(folder, ".xml")


def usd_link(folder):
    (folder / "test_links.py").write_text(OWN_TEST)
    return [*PYTEST, "test_links.py"]


def diff(folder):
    return [*COMMAND, "diff", "r0.urdf", "r0.usda"]


MANY, FEW, ONE = [(50, 12), (500, 12)], [(10, 12), (100, 12)], [(1, 30), (1, 300)]  # robots, links
SIZES = {check: MANY, info: MANY, git: MANY, html: MANY, snapshot: MANY, urdf: MANY}
SIZES |= {mjcf: FEW, usd_link: FEW, fix: FEW, diff: ONE}


def time_feature(prepare, robots, links):
    with tempfile.TemporaryDirectory() as folder:
        write = [sys.executable, "-c", WRITE_ROBOTS, folder, str(robots), str(links)]
        subprocess.run(write, cwd=Path(__file__).parents[1], check=True)
        Path(folder, "pytest.ini").write_text("[pytest]\n")
        seconds, megabytes = measure(prepare(Path(folder)), folder)
    return f"{robots} of {links} links: {seconds:.1f} s, {megabytes:.0f} MB"


def time_simulation(path, engine, release, repeats):
    words = ["-m", "pytest_usdphysics", "check", "--rules=load", "--simulate", f"--engine={engine}"]
    pythons = {"this": sys.executable, **({"other": release} if release else {})}
    jobs = {who: ([python, *words, path.name], path.parent) for who, python in pythons.items()}
    results = in_turn(jobs, repeats)
    (seconds, megabytes), (other, _) = results["this"], results.get("other", (None, None))
    cells = [f"{seconds:.1f} s, {megabytes:.0f} MB"]
    return cells + ([f"{other:.1f} s", f"{seconds / other:.2f}"] if other else [])


def main():
    names = [prepare.__name__ for prepare in SIZES]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="*", choices=names, default=names)
    parser.add_argument("--usual-size", action="store_true", help="leave out ten times that")
    parser.add_argument("--simulate", nargs="+", type=Path, default=[], help="files or folders")
    parser.add_argument("--engines", nargs="+", default=["physx", "newton"], help="or both")
    parser.add_argument("--release", metavar="PYTHON", help="simulate with its release too")
    parser.add_argument("--repeats", type=int, default=3, help="of a simulation")
    arguments = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # users' Pythons keep their bytecode
    if arguments.only:
        print_heading("Feature", "A usual size", "Ten times that")
    for prepare in (each for each in SIZES if each.__name__ in arguments.only):
        sizes = SIZES[prepare][: 1 if arguments.usual_size else None]
        print_row(prepare.__name__, *(time_feature(prepare, *size) for size in sizes))
    if arguments.simulate:
        print_heading("Simulated", "Engine", "This release", "The other release", "Ratio")
    for path in arguments.simulate:
        for engine in arguments.engines:
            cells = time_simulation(path.resolve(), engine, arguments.release, arguments.repeats)
            print_row(path.name, engine, *cells)


if __name__ == "__main__":
    main()

"""Time the opt-in features at a usual size and at ten times that, and `simulate` on robots."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from bench import in_turn, measure

EXAMPLE_ARM = Path(__file__).parents[2] / "example_project/assets/arm/arm.usda"
PYTEST = [sys.executable, "-m", "pytest", "-q", "--usdphysics-failures-only", "--tb=no"]
COMMAND = [sys.executable, "-m", "pytest_usdphysics"]
WRITE = """
import pathlib, sys
from random_robots import as_urdf, as_usd, random_parts
folder, robots, links = pathlib.Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
for number in range(robots):
    parts = random_parts(number, links)
    (folder / f"r{number}.urdf").write_text(as_urdf(parts))
    text = as_usd(parts)
    (folder / f"r{number}.usda").write_text(text)
    if sys.argv[4] == "broken":
        parts[1].mass *= 2
        (folder / f"r{number}.usda").write_text(as_usd(parts).replace("localPos0", "unused", 1))
"""
SOURCES = 'def pytest_usdphysics_settings(path):\n    return {"source": path.stem + ".urdf"}\n'
SNAPSHOTS = [*PYTEST, "--usdphysics-rules=snapshot", "--usdphysics-no-cache"]
CHECK = [*COMMAND, "check", "."]
FEATURES = {  # the sizes as (robots, links), the state of the robots, and the command to time
    "snapshot": ([(100, 30), (1000, 30)], "sound", SNAPSHOTS),
    "source": ([(100, 30), (1000, 30)], "sound", [*PYTEST, "--usdphysics-rules=source"]),
    "diff": ([(1, 30), (1, 300)], "broken", [*COMMAND, "diff", "r0.urdf", "r0.usda"]),
    "html": ([(500, 12), (5000, 12)], "broken", [*CHECK, "--rules=joint-frames", "--html=r.html"]),
    "check": ([(500, 12), (5000, 12)], "sound", CHECK),  # what the next two are held against
    "info": ([(500, 12), (5000, 12)], "sound", [*COMMAND, "info", "."]),
    "git": ([(500, 12), (5000, 12)], "sound", [*COMMAND, "diff", "--git", "HEAD"]),
}


def time_feature(name, robots, links):
    _, state, command = FEATURES[name]
    with tempfile.TemporaryDirectory() as folder:
        write = [sys.executable, "-c", WRITE, folder, str(robots), str(links), state]
        subprocess.run(write, cwd=Path(__file__).parents[1], check=True)
        Path(folder, "pytest.ini").write_text("[pytest]\n")
        Path(folder, "conftest.py").write_text(SOURCES)
        if name == "snapshot":
            measure([*command, "--usdphysics-update-snapshots"], folder)
        if name == "git":
            commit_and_change_one(folder)
        seconds, megabytes = measure(command, folder)
        page = sum(file.stat().st_size for file in Path(folder).glob("*.html"))
    size = f", a page of {page / 1e6:.1f} MB" if page else ""
    print(
        f"{name}, {robots} x {links} links: {seconds:.1f} s, {megabytes:.0f} MB{size}", flush=True
    )


def commit_and_change_one(folder):
    git = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.com"]
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "Add the robots"]):
        subprocess.run([*git, *words], cwd=folder, check=True)
    robot = Path(folder, "r0.usda")
    robot.write_text(robot.read_text().replace("physics:mass = ", "physics:mass = 1", 1))


def time_simulation(asset, engine, release, repeats):
    words = ["-m", "pytest_usdphysics", "check", "--rules=load", "--simulate", f"--engine={engine}"]
    pythons = {"this": sys.executable, **({"other": release} if release else {})}
    jobs = {who: ([python, *words, asset.name], asset.parent) for who, python in pythons.items()}
    in_turn(jobs, 1)  # Newton compiles its code the first time
    results = in_turn(jobs, repeats)
    seconds, megabytes = results["this"]
    line = f"simulate, {asset.name} in {engine}: {seconds:.1f} s, {megabytes:.0f} MB"
    if release:
        other = results["other"][0]
        line += f"; {seconds / other:.2f} times the {other:.1f} s of the other release"
    print(line, flush=True)


def main():
    names = [*FEATURES, "simulate"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=names, default=list(FEATURES))
    parser.add_argument("--usual-size", action="store_true", help="leave out ten times that")
    parser.add_argument("--robots", nargs="+", type=Path, default=[EXAMPLE_ARM], help="to simulate")
    parser.add_argument("--engines", nargs="+", default=["physx", "newton"])
    parser.add_argument("--release", metavar="PYTHON", help="simulate with its release too")
    parser.add_argument("--repeats", type=int, default=3, help="of a simulation")
    arguments = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # users' Pythons keep their bytecode
    for name in (name for name in arguments.only if name in FEATURES):
        for robots, links in FEATURES[name][0][: 1 if arguments.usual_size else None]:
            time_feature(name, robots, links)
    for asset in arguments.robots if "simulate" in arguments.only else ():
        for engine in arguments.engines:
            time_simulation(asset.resolve(), engine, arguments.release, arguments.repeats)


if __name__ == "__main__":
    main()

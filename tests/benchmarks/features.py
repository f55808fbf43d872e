"""Time the opt-in features at a usual size and at ten times that: features.py [FEATURE...]."""

import subprocess
import sys
import tempfile
from pathlib import Path

from bench import measure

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
FEATURES = {  # the sizes as (robots, links), the state of the robots, and the command to time
    "snapshot": ([(100, 30), (1000, 30)], "sound", SNAPSHOTS),
    "source": ([(100, 30), (1000, 30)], "sound", [*PYTEST, "--usdphysics-rules=source"]),
    "diff": ([(1, 30), (1, 300), (1, 3000)], "broken", [*COMMAND, "diff", "r0.urdf", "r0.usda"]),
    "html": (
        [(500, 12), (5000, 12)],
        "broken",
        [*COMMAND, "check", ".", "--rules=joint-frames", "--html=report.html"],
    ),
}


def main():
    for name in sys.argv[1:] or FEATURES:
        sizes, state, command = FEATURES[name]
        for robots, links in sizes:
            with tempfile.TemporaryDirectory() as folder:
                write = [sys.executable, "-c", WRITE, folder, str(robots), str(links), state]
                subprocess.run(write, cwd=Path(__file__).parents[1], check=True)
                Path(folder, "pytest.ini").write_text("[pytest]\n")
                Path(folder, "conftest.py").write_text(SOURCES)
                if name == "snapshot":
                    measure([*command, "--usdphysics-update-snapshots"], folder)
                seconds, megabytes = measure(command, folder)
                page = sum(file.stat().st_size for file in Path(folder).glob("*.html"))
            size = f", a page of {page / 1e6:.1f} MB" if page else ""
            print(f"{name}, {robots} x {links} links: {seconds:.1f} s, {megabytes:.0f} MB{size}")


if __name__ == "__main__":
    main()

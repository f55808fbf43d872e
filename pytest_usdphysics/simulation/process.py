"""An engine's process, and the packages that it takes. This module imports no engine."""

import functools
import os
import re
from collections.abc import Iterable
from importlib import metadata

from ..model.engines import NEWTON, PHYSX, Engine
from ..scanning.processes import Worker

# What the extra of each engine's name installs. The engine itself comes first.
_PACKAGES = {
    PHYSX: ("ovphysx", "ovstage", "physx-usd-schemas", "newton-usd-schemas"),
    NEWTON: ("newton", "mujoco-warp", "warp-lang", "scipy", "newton-usd-schemas"),
}
# MuJoCo's package has either of two names. With the others, Newton builds other colliders.
_OPTIONAL = {
    NEWTON: ("mujoco", "mujoco-core", "coacd", "trimesh", "fast-simplification", "alphashape")
}
# These are printed whatever the asset, as on every machine that has no NVIDIA driver.
_NOISE = re.compile(
    r"\bCUDA (driver|error|device|context|librar)|libcuda|nvcuda\.dll"
    r"|\[CoACD\]|carb\.tasking|tensor bindings are deprecated"
)


def missing_packages(engine: Engine) -> list[str]:
    return [package for package in _PACKAGES[engine] if not _version(package)]


def version(engine: Engine) -> str:
    """Return, for example, "newton 1.9.0"."""
    package = _PACKAGES[engine][0]
    return f"{package} {_version(package)}"


def all_versions(engine: Engine) -> list[str]:
    """Return the versions of all the packages that could change a result."""
    return [*map(_version, (*_PACKAGES[engine], *_OPTIONAL.get(engine, ()), "usd-core"))]


@functools.cache
def _version(package: str) -> str:
    return next((found.version for found in metadata.distributions(name=package)), "")


def without_noise(lines: Iterable[str]) -> list[str]:
    """Return the different lines that an engine has printed about an asset."""
    different = dict.fromkeys(map(str.strip, lines))
    return [line for line in different if line and not _NOISE.search(line)]


def worker_for(engine: Engine) -> Worker:
    # Engines run side by side, one to a core, where more threads would only get in the way.
    limits = "OPENBLAS_NUM_THREADS", "PXR_WORK_THREAD_LIMIT"
    environment = {
        **{name: os.environ.get(name, "1") for name in limits},
        "PYTHONUNBUFFERED": "1",  # so that what is printed is in the log before it is read
        "PYTHONWARNINGS": "",  # a warning that the user has made an error is not a refusal
        "PXR_AR_DEFAULT_SEARCH_PATH": "",  # each job brings it, as absolute folders
    }
    return Worker(
        f"{__package__}.recording:start_engine",
        engine.name.encode(),
        tuple(environment.items()),
        has_own_folder=True,
        start_seconds=900,  # Newton's first compilation takes minutes on a busy machine
        while_starting=f"starting {engine.title}, which may take minutes the first time",
        requests_per_process=200,  # neither USD nor the engines free all that they take
    )

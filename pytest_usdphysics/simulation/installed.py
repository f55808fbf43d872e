"""Which engines are installed, found out without importing them."""

from __future__ import annotations

from importlib import metadata

from ..model.engines import NEWTON, PHYSX, Engine

# What the extra of each engine's name installs. The engine itself comes first.
_PACKAGES = {
    PHYSX: ("ovphysx", "ovstage", "physx-usd-schemas", "newton-usd-schemas"),
    NEWTON: ("newton", "mujoco-warp", "warp-lang", "scipy", "newton-usd-schemas"),
}
# MuJoCo's package has either of two names. With the others, Newton builds other colliders.
_OPTIONAL = {
    NEWTON: ("mujoco", "mujoco-core", "coacd", "trimesh", "fast-simplification", "alphashape")
}


def missing_packages(engine: Engine) -> list[str]:
    return [package for package in _PACKAGES[engine] if not _version(package)]


def version(engine: Engine) -> str:
    """Return, for example, "newton 1.8.0", without importing anything."""
    package = _PACKAGES[engine][0]
    return f"{package} {_version(package)}"


def all_versions(engine: Engine) -> list[str]:
    """Return the versions of all the packages that could change a result."""
    packages = (*_PACKAGES[engine], *_OPTIONAL.get(engine, ()), "usd-core")
    return [_version(package) for package in packages]


def _version(package: str) -> str:
    return next((found.version for found in metadata.distributions(name=package)), "")

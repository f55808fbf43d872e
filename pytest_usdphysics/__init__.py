"""Check the rigid bodies and joints of OpenUSD assets, with pytest or without."""

from __future__ import annotations

import importlib
import sys
from importlib.machinery import ModuleSpec, PathFinder
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .api import check, read_robots
    from .model.robot import Joint, Link, Robot
    from .reports.messages import Result

__all__ = ["Joint", "Link", "Result", "Robot", "UsdPhysicsWarning", "check", "read_robots"]


class UsdPhysicsWarning(UserWarning):
    """A test passes, but something about the asset is likely to go wrong in simulation."""


class _OrdinaryImporter:
    """Keeps our modules from pytest's importer, which would rewrite the asserts of a plugin.

    That compiles each of them anew: in every fresh CI job, and wherever no bytecode can be saved.
    """

    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, path) if name.startswith(f"{__name__}.") else None


if "pytest" in sys.modules:
    sys.meta_path.insert(0, _OrdinaryImporter)


def __getattr__(name: str) -> Any:
    """Every pytest run imports this package, and few of them need these names."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = ".model.robot" if name in ("Robot", "Link", "Joint") else ".api"
    return getattr(importlib.import_module(module, __name__), name)

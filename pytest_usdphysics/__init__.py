"""Check the rigid bodies and joints of OpenUSD assets, with pytest or without."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .api import check, read_robots
    from .model.robot import Joint, Link, Robot
    from .reports.messages import Result

__all__ = ["Joint", "Link", "Result", "Robot", "UsdPhysicsWarning", "check", "read_robots"]


class UsdPhysicsWarning(UserWarning):
    """A test passes, but something about the asset is likely to go wrong in simulation."""


def __getattr__(name: str) -> Any:
    """Every pytest run imports this package, and few of them need these names."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = ".model.robot" if name in ("Robot", "Link", "Joint") else ".api"
    return getattr(importlib.import_module(module, __name__), name)

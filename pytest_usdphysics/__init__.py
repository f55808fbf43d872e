"""Check the rigid bodies and joints of OpenUSD assets, with pytest or without."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .api import check
    from .reports.results import Result

__all__ = ["Result", "UsdPhysicsWarning", "check"]


class UsdPhysicsWarning(UserWarning):
    """A test passes, but something about the asset is likely to go wrong in simulation."""


def __getattr__(name: str) -> Any:
    """Every pytest run imports this package, and few of them need `check`."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from . import api

    return getattr(api, name)

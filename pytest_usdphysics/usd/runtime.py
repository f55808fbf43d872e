"""The USD libraries in a reader process."""

from __future__ import annotations

import importlib

from pxr import Work


def load_libraries() -> None:
    """Import what a scan needs, so that the first file's time limit doesn't pay for it."""
    importlib.import_module(".scan", __package__)


def use_threads(allowed: bool) -> None:
    """Side by side, readers are faster with one thread each; a lone one wants every core.

    Don't take threads away again: USD's idle ones then spin, and slow down the other readers.
    """
    if not allowed:
        Work.SetConcurrencyLimit(1)
    else:
        Work.SetMaximumConcurrencyLimit()

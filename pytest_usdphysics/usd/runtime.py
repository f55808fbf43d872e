"""The USD libraries in this process: their threads and their plugins."""

from __future__ import annotations

import os

import pxr
from pxr import Plug, Work


def use_threads(allowed: bool) -> None:
    """Side by side, readers are faster with one thread each; a lone one wants every core.

    Don't take threads away again: USD's idle ones then spin, and slow down the other readers.
    """
    if not allowed:
        Work.SetConcurrencyLimit(1)
    else:
        Work.SetMaximumConcurrencyLimit()


def foreign_plugins() -> list[str]:
    """Return the folders of the registered plugins that didn't come with pxr."""
    own = tuple(map(os.path.realpath, pxr.__path__))
    folders = (os.path.realpath(plugin.resourcePath) for plugin in Plug.Registry().GetAllPlugins())
    return sorted(folder for folder in folders if not folder.startswith(own))

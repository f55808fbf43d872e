"""All that is common to a run's scans: the options, our code, and the USD in use."""

from __future__ import annotations

import contextlib
import hashlib
import importlib.util
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from ..model.request import ScanOptions

# What the other packages do to a scan, they do after it has left the cache.
_READING_CODE = ("files", "model", "scanning", "usd")


def cache_key(options: ScanOptions) -> str:
    environment = sorted(pair for pair in os.environ.items() if pair[0].startswith(("PXR_", "USD")))
    anywhere = options._replace(root="")  # an entry says itself whether it may be moved
    digest = hashlib.sha256(ascii((anywhere, environment, _usd_versions(), sys.platform)).encode())
    for file in (*_our_code(), *_usd_code()):
        with contextlib.suppress(OSError):
            digest.update(file.read_bytes())
    return digest.hexdigest()


def _usd_versions() -> list[str]:
    from importlib import metadata

    return [each.version for each in metadata.distributions(name="usd-core")]


def _our_code() -> Iterator[Path]:
    package = Path(__file__).parents[1]
    yield package / "text.py"
    for name in _READING_CODE:
        yield from sorted((package / name).rglob("*.py"))


def _usd_code() -> Iterator[Path]:
    pxr = importlib.util.find_spec("pxr")  # finds it without importing it
    for folder in (pxr and pxr.submodule_search_locations) or ():
        yield from sorted(Path(folder).glob("Tf/_tf*"))  # tells builds that pip doesn't know
    for plugin in map(Path, filter(None, os.getenv("PXR_PLUGINPATH_NAME", "").split(os.pathsep))):
        yield plugin
        for name in ("plugInfo.json", "generatedSchema.usda"):
            yield from sorted((plugin.parent if plugin.is_file() else plugin).rglob(name))

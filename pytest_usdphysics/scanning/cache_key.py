"""Hashes that tell whether something in the cache is still valid."""

from __future__ import annotations

import contextlib
import hashlib
import importlib.util
import os
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from ..model.request import ScanOptions

# The rest of our code works on a scan after it has left the cache.
_READING_CODE = ("files", "model", "scanning", "usd")
# USD names its settings after the libraries that they belong to.
_USD_VARIABLES = ("PXR_", "PIXAR_", "USD", "SDF_", "PCP_", "PLUG_", "TF_")


def cache_key(options: ScanOptions, *more_packages: str) -> str:
    """Hash all that is the same for a whole run: the options, our code, and the USD in use."""
    variables = sorted(pair for pair in os.environ.items() if pair[0].startswith(_USD_VARIABLES))
    options = options._replace(root="")  # each entry says whether it is valid in another checkout
    usd = _usd_releases(), _usd_library_sizes()
    digest = hashlib.sha256(ascii((options, variables, usd, sys.platform)).encode())
    for file in (*_our_code(*_READING_CODE, *more_packages), *map(str, _usd_plugins())):
        with contextlib.suppress(OSError), open(file, "rb") as stream:
            digest.update(stream.read())
    return digest.hexdigest()


def fingerprint(digests: Mapping[str, str]) -> str:
    """Hash the files of one asset, given the hash of each by its name."""
    return hashlib.sha256(ascii(sorted(digests.items())).encode()).hexdigest()


def _usd_releases() -> list[str | None]:
    """Return the metadata of usd-core, unparsed. It includes the version."""
    from importlib import metadata

    return [each.read_text("METADATA") for each in metadata.distributions(name="usd-core")]


def _usd_library_sizes() -> list[int]:
    """These tell apart builds of USD that pip didn't install, such as a simulator's own."""
    pxr = importlib.util.find_spec("pxr")  # finds it without importing it
    folders = (pxr and pxr.submodule_search_locations) or ()
    patterns = "Tf/_tf*", "Usd/_usd*"
    libraries = [
        file for folder in folders for each in patterns for file in Path(folder).glob(each)
    ]
    return sorted(library.stat().st_size for library in libraries)


def _our_code(*packages: str) -> Iterator[str]:
    top = os.path.dirname(os.path.dirname(__file__))
    yield os.path.join(top, "text.py")
    for package in packages:
        for folder, _, names in sorted(os.walk(os.path.join(top, package))):
            modules = sorted(name for name in names if name.endswith(".py"))
            yield from (os.path.join(folder, name) for name in modules)


def _usd_plugins() -> Iterator[Path]:
    for plugin in map(Path, filter(None, os.getenv("PXR_PLUGINPATH_NAME", "").split(os.pathsep))):
        yield plugin
        for name in ("plugInfo.json", "generatedSchema.usda"):
            yield from sorted((plugin.parent if plugin.is_file() else plugin).rglob(name))

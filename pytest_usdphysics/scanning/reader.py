"""Reading one file with USD, in this process. Whatever goes wrong becomes that file's verdict."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable
from typing import NamedTuple

from ..files import path_text, relative
from ..model.codec import encode
from ..model.facts import Problem, Scan, unreadable
from ..model.request import Inputs, Request, ScanOptions
from ..text import printable
from .cache import ScanCache
from .layout import Layout

OUT_OF_MEMORY = (
    "This file, or one that it uses, may be damaged, or may repeat references without instancing. "
    "If it is sound, give the run more memory or fewer --usdphysics-workers."
)


class ReaderSetup(NamedTuple):
    """What a reader needs to know for a whole run."""

    options: ScanOptions
    cache_folder: str = ""
    cache_key: str = ""


class Job(NamedTuple):
    path: str
    request: Request


class JobForChild(NamedTuple):
    job: Job
    cores_are_free: bool  # no other reader needs them, so USD may use threads


class LocalReader:
    def __init__(self, setup: ReaderSetup, usd_is_stock: Callable[[], bool] = lambda: True) -> None:
        """`usd_is_stock` is false if other code may have configured USD in this process.

        USD may then read differently than in another run, so its scans are not cached.
        """
        self._usd_is_stock = usd_is_stock
        self._options, self._layout = setup.options, Layout(setup.options)
        self._cache = None
        if setup.cache_folder:
            self._cache = ScanCache(setup.cache_folder, setup.cache_key, self._layout)

    def read(self, job: Job) -> bytes:
        """Return the encoded scan, and keep it in the cache."""
        started = time.time_ns()
        scan, inputs = read_file(job, self._options, self._layout, from_its_folder=True)
        if self._cache and inputs and self._usd_is_stock():
            return self._cache.store(job.path, job.request, scan, inputs, started)
        return encode(scan)


def read_file(
    job: Job, options: ScanOptions, layout: Layout, *, from_its_folder: bool
) -> tuple[Scan, Inputs | None]:
    """`from_its_folder` changes the working directory meanwhile; see `in_folder_of`."""
    try:
        from ..usd.loading.opening import in_folder_of
        from ..usd.scan import scan_file

        with in_folder_of(job.path) if from_its_folder else contextlib.nullcontext():
            options_for_usd = options._replace(root=path_text(options.root))
            return scan_file(path_text(job.path), options_for_usd, job.request, layout)
    except MemoryError:
        cause, cure = "took more memory than is available", OUT_OF_MEMORY
    except ImportError as error:
        cause = f"can't be read, because a library doesn't import ({printable(str(error))})"
        cure = "Install the dependencies of pytest-usdphysics, among them usd-core 25.5 or later."
    except Exception as error:  # a damaged layer can cause any error, and the run must go on
        cause = f"could not be read ({printable(repr(error)[:300])})"
        cure = "If other USD tools read it well, please report this to pytest-usdphysics."
    return failed_scan(job.path, options, cause, cure), None


def failed_scan(path: str, options: ScanOptions, cause: str, cure: str) -> Scan:
    return unreadable(Problem(relative(path, options.root), cause, cure))

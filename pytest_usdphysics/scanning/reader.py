"""Reading one file with USD, in this process. Whatever goes wrong becomes that file's verdict."""

from __future__ import annotations

import contextlib
import gc
import time
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, NamedTuple

from ..files import absolute, path_text, relative
from ..model.codec import decode, encode
from ..model.request import Inputs, Request, ScanOptions
from ..text import option, printable
from .cache import Cache
from .layout import Layout

if TYPE_CHECKING:
    from ..model.stage import Scan


class Job(NamedTuple):
    path: str
    request: Request


class _Terms(NamedTuple):
    """What a cached scan depends on, besides its files."""

    request: Request
    owner_folders: Mapping[str, str]  # by part layer
    is_readable: bool  # if not, the limits may have been passed only by reading so deep


class Reader:
    """Scans files, and keeps the scans in the cache. They come and go `packed`."""

    def __init__(self, options: ScanOptions, cache: Cache) -> None:
        self._options, self.layout, self._cache = options, Layout(options), cache

    def cached(self, job: Job) -> bytes | None:
        def accepts(line: bytes) -> bool:
            terms = decode(_Terms, line)
            parts = (absolute(part, self.layout.root) for part in terms.owner_folders)
            return (
                terms.owner_folders == self._owner_folders(parts)
                and terms.request.serves(job.request)
                and (terms.is_readable or job.request.serves(terms.request))
            )

        return self._cache.load_if(job.path, "scan", accepts)

    def read(self, job: Job, may_cache: Callable[[], bool] = lambda: True) -> bytes:
        started = time.time_ns()
        scan, inputs = read_file(job, self._options, self.layout, from_its_folder=True)
        encoded = packed(scan)
        if inputs and may_cache():
            is_readable = all(stage.readable for stage in (scan.authored, *scan.variants))
            terms = _Terms(job.request, self._owner_folders(inputs.ownership), is_readable)
            self._cache.store(job.path, "scan", terms, encoded, inputs, started)
        return encoded

    def _owner_folders(self, parts: Iterable[str]) -> dict[str, str]:
        root, folder_of = self.layout.root, self.layout.owner_folder
        return {relative(part, root): relative(folder_of(part), root) for part in parts}


def packed(scan: Scan) -> bytes:
    """Encode a scan. Its parts come first, up to a tab, since often nothing else is wanted."""
    return encode(scan.parts) + b"\t" + encode(scan)


def start_reader(setup: bytes) -> Callable[[bytes, bool], Iterable[bytes]]:
    """Make a child process a reader; see `Worker`."""
    from pxr import Work

    from ..usd import scan  # noqa: F401 - or the first file's time limit would pay for it

    options, cache_folder, cache_key = decode(tuple[ScanOptions, str, str], setup)
    reader = Reader(options, Cache(options.root, cache_folder, cache_key))
    gc.set_threshold(1_000_000)  # a large stage makes many objects, and no garbage
    Work.SetConcurrencyLimit(1)  # readers that work side by side are faster with one thread each
    uses_all_cores = False

    def serve(jobs: bytes, cores_are_free: bool) -> Iterable[bytes]:
        nonlocal uses_all_cores
        if cores_are_free and not uses_all_cores:  # never go back: USD's idle threads would spin
            Work.SetMaximumConcurrencyLimit()
            uses_all_cores = True
        return map(reader.read, decode(list[Job], jobs))

    return serve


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
        cause, cure = "took more memory than is available", memory_advice(options)
    except ImportError as error:
        cause = f"can't be read, because a library doesn't import ({printable(str(error))})"
        cure = "Install the dependencies of pytest-usdphysics, among them usd-core 25.5 or later."
    except Exception as error:  # a damaged layer can cause any error, and the run must go on
        cause = f"could not be read ({printable(repr(error)[:300])})"
        cure = "If other USD tools read it well, please report this to pytest-usdphysics."
    return failed_scan(job.path, options, cause, cure), None


def failed_scan(path: str, options: ScanOptions, cause: str, cure: str) -> Scan:
    from ..model.stage import Problem, unreadable

    return unreadable(Problem(relative(path, options.root), cause, cure))


def memory_advice(options: ScanOptions) -> str:
    fewer = f", or try {option(options.front_end, 'workers', '1')}"
    return (
        "This file, or one that it uses, may be damaged, or may repeat references without "
        "instancing. If it is sound, give the run more memory"
        f"{'' if options.front_end == 'python' else fewer}."
    )

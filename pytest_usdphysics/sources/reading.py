"""The way in for a URDF or MJCF file. MuJoCo may crash or hang, so it runs in the pool."""

from __future__ import annotations

import contextlib
import importlib.util
import os
import warnings
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from ..files import relative
from ..model.codec import decode, encode
from ..model.paths import Source
from ..model.request import USD_FILES, Inputs, ScanOptions
from ..scanning.pool import Job
from ..scanning.processes import Failure, Worker
from ..text import option
from .source_file import TOO_LARGE, SourceError, SourceFile, is_mjcf, read_bytes
from .urdf import read_urdf

if TYPE_CHECKING:
    from ..model.robot import Robot
    from ..rules.rule import Run

__all__ = ["SourceError", "is_usd", "read_source", "refuse_without_mujoco", "source_robots"]

_PACKAGES = ("mujoco", "mujoco-core")  # since version 4, the library is in the second
_GIGABYTES = 4
_MUJOCO = Worker(f"{__name__}:start", has_own_folder=True, most_memory=_GIGABYTES * 10**9)


class _Answer(NamedTuple):
    source: SourceFile | None
    refusal: tuple[Source, str, str] | None = None  # the arguments of a SourceError
    inputs: Inputs | None = None


def is_usd(path: str | os.PathLike[str]) -> bool:
    """Any other file is taken for URDF or MJCF, which go by many names."""
    return f"*{os.path.splitext(path)[1].lower()}" in USD_FILES


def read_source(path: str, run: Run | None = None) -> SourceFile:
    """`path` is absolute. Without a run, MuJoCo works in this process.

    :raises SourceError: if the file can't be read.
    :raises ValueError: if it is an MJCF, and MuJoCo is not installed.
    """
    root = run.options.root if run else os.getcwd()
    if not is_mjcf(data := read_bytes(path, root)):
        return read_urdf(data, relative(path, root))
    refuse_without_mujoco(path)
    request = encode((path, root))
    if run:
        job = Job(("mjcf", path), lambda: _cached(path, request, run), "MJCF files compiled")
    source, refusal, _ = decode(_Answer, run.pool.result(job) if run else _compile(request))
    if refusal:
        raise SourceError(*refusal)
    assert source
    return source


def source_robots(path: str | os.PathLike[str]) -> list[Robot]:
    """Return the robots of a file, and warn of each feature that they lack."""
    from ..model.robot import robot_ids, robots_of

    mechanism, unread = read_source(os.path.abspath(path))
    for sentence in unread:
        warnings.warn(sentence, stacklevel=3)
    robots = zip(robot_ids(mechanism), robots_of(mechanism), strict=True)
    return [robot for base, robot in robots if base in mechanism.robot_names]


def refuse_without_mujoco(path: str) -> None:
    """Raise a ValueError with the command to run, if a file needs MuJoCo and that is absent."""
    if importlib.util.find_spec("mujoco"):
        return
    with contextlib.suppress(SourceError):  # whoever reads the file will say so
        if is_mjcf(read_bytes(path, os.getcwd())):
            raise ValueError(
                f"{relative(path, os.getcwd())} is MJCF, which MuJoCo has to read, but that is not "
                'installed. Run: pip install "pytest-usdphysics[mjcf]", or in a checkout: '
                'pip install ".[mjcf]"'
            )


def _cached(path: str, request: bytes, run: Run) -> bytes:
    from importlib import metadata

    packages = (each for name in _PACKAGES for each in metadata.distributions(name=name))
    terms = [package.version for package in packages]
    if answer := run.cache.load(path, "mjcf", terms):
        return answer
    if run.reads_in_process:
        answer = _compile(request)
    else:
        answers, failure = run.pool.ask(_MUJOCO, request, run.options.timeout)
        if failure:
            at = Source(relative(path, run.options.root), "")
            return encode(_Answer(None, (at, *_explain(failure, run.options))))
        answer = answers[0]
    if inputs := decode(_Answer, answer).inputs:
        run.cache.store(path, "mjcf", terms, answer, inputs)
    return answer


def _explain(failure: Failure, options: ScanOptions) -> tuple[str, str]:
    """Return a cause and a cure."""
    if failure.kind == "timeout":
        cause = f"was not compiled by MuJoCo within {options.timeout:g} seconds"
        return cause, f"{TOO_LARGE}, or raise {option(options.front_end, 'timeout')}."
    if failure.kind == "memory":
        return f"made MuJoCo take more than {_GIGABYTES} GB of memory", f"{TOO_LARGE}."
    if failure.kind == "no start":
        why = [failure.how, *failure.log][-1]
        return f"was not read, since MuJoCo did not start ({why})", "Install it again."
    why = failure.how.strip().rpartition("\n")[2]  # the signal, or the end of a traceback
    cure = f"{TOO_LARGE}. If MuJoCo's own viewer opens the file, please report this."
    return f"crashed the MJCF reader ({why})", cure


def start(_setup: bytes) -> Callable[[bytes, bool], Iterator[bytes]]:
    """A process of the pool calls this. MuJoCo's import is then outside any file's time limit."""
    importlib.import_module("mujoco")
    return lambda request, _cores_are_free: iter([_compile(request)])


def _compile(request: bytes) -> bytes:
    """Return an _Answer. A refusal has no `inputs`, so it isn't kept: memory may have lacked."""
    from .mjcf import read_mjcf
    from .mjcf_compiler import Xml

    xml = Xml(*decode(list[str], request))
    try:
        return encode(_Answer(read_mjcf(xml), None, Inputs(xml.inputs, relocatable=True)))
    except SourceError as error:
        return encode(_Answer(None, (error.at, error.cause, error.cure)))

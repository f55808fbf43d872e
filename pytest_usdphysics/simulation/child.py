"""What an engine's process does: it starts the engine, and then runs each task that it gets."""

from __future__ import annotations

import os
import pkgutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ..model.codec import decode
from ..model.engines import ENGINES, Engine
from ..scanning.child import LOG_FILE
from ..scanning.processes import Worker
from .log import Log


class Task(NamedTuple):
    # "module:name" of a function that takes the Recorder, a temporary folder and the argument.
    # It yields its answers, each one line of bytes.
    function: str
    argument: str


def worker_for(engine: Engine) -> Worker:
    # Engines run side by side, one to a core, where more threads would only get in the way.
    limits = "OPENBLAS_NUM_THREADS", "PXR_WORK_THREAD_LIMIT"
    environment = {
        **{name: os.environ.get(name, "1") for name in limits},
        "PYTHONUNBUFFERED": "1",  # so that what is printed is in the log before it is read
        "PYTHONWARNINGS": "",  # a warning that the user has made an error is not a refusal
        "PXR_AR_DEFAULT_SEARCH_PATH": "",  # each job brings it, as absolute folders
    }
    return Worker(
        f"{__name__}:start_engine",
        engine.name.encode(),
        tuple(environment.items()),
        has_own_folder=True,
        start_seconds=900,  # Newton's first compilation takes minutes on a busy machine
        while_starting=f"starting {engine.title}, which may take minutes the first time",
        requests_per_process=200,  # neither USD nor the engines free all that they take
    )


def start_engine(name: bytes) -> Callable[[bytes, bool], Iterator[bytes]]:
    sys.addaudithook(_refuse_downloads)
    from .recorder import Recorder

    recorder = Recorder(next(e for e in ENGINES if e.name == name.decode()), Log(LOG_FILE))

    def serve(request: bytes, _cores_are_free: bool) -> Iterator[bytes]:
        task = decode(Task, request)
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            yield from pkgutil.resolve_name(task.function)(recorder, folder, task.argument)

    return serve


def _refuse_downloads(event: str, _arguments: object) -> None:
    """Newton would download a texture that has a URL. It goes on without, after a warning."""
    if event == "urllib.Request":
        raise OSError("pytest-usdphysics opens no connection")

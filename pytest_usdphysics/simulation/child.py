"""The main loop of an engine's process. It runs each task that it gets, and sends the answers."""

from __future__ import annotations

import json
import os
import pkgutil
import sys
import tempfile
import traceback
from typing import NamedTuple

from ..model.engines import ENGINES
from ..scanning.parent_process import ParentProcess
from .log import Log

LOG_FILE = "log"
DONE = b"done"  # follows the engine's start, and the last answer of each task
FAILED = b"failed "  # starts the answer of a task that raised an exception


class Start(NamedTuple):
    engine: str
    folder: str  # to work in, so that nothing that an engine writes lands beside an asset


class Task(NamedTuple):
    # "module:name" of a function that takes the Recorder, a temporary folder and the argument.
    # It yields its answers, each one line of bytes.
    function: str
    argument: str
    timeout: float


def serve(parent: ParentProcess) -> None:
    start = parent.receive(Start)
    os.chdir(start.folder)
    log = os.open(LOG_FILE, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    for descriptor in (1, 2):
        os.dup2(log, descriptor)
    sys.addaudithook(_refuse_downloads)
    from .recorder import Recorder

    recorder = Recorder(next(e for e in ENGINES if e.name == start.engine), Log(LOG_FILE))
    while True:
        parent.send(DONE)
        task = parent.receive(Task)
        temporary = tempfile.TemporaryDirectory(dir=start.folder, ignore_cleanup_errors=True)
        with parent.time_limit(task.timeout), temporary as folder:
            try:
                for answer in pkgutil.resolve_name(task.function)(recorder, folder, task.argument):
                    parent.send(answer)
            except Exception:
                parent.send(FAILED + json.dumps(traceback.format_exc(limit=-3)).encode())


def _refuse_downloads(event: str, _arguments: object) -> None:
    """Newton would download a texture that has a URL. It goes on without, after a warning."""
    if event == "urllib.Request":
        raise OSError("pytest-usdphysics opens no connection")

"""The main loop of an engine's process. It runs each task that it is sent, and sends the answers.

A task is a generator function that takes the Recorder and a folder for its temporary files.
Tasks and answers travel as pickles. All that the process prints goes to its log file.
"""

from __future__ import annotations

import faulthandler
import os
import pickle
import signal
import sys
import tempfile
import threading
import time

from .log import Log

LOG_FILE = "log"  # in the working directory
DONE = "done"  # follows the engine's start, and the last answer of each task


def serve(engine_name: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # pytest gets Ctrl-C too, and ends us
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    sys.addaudithook(_refuse_downloads)
    threading.Thread(target=_exit_with_parent, args=[os.getppid()], daemon=True).start()

    def send(answer: object) -> None:
        pickle.dump(answer, answers)
        answers.flush()

    answers.write(b"\n" + DONE.encode() + b"\n")  # Python's site hooks may have printed before
    from .recorder import Recorder

    recorder = Recorder(engine_name, Log(LOG_FILE))
    send(DONE)
    while sys.stdin.buffer.peek(1):
        task, timeout = pickle.load(sys.stdin.buffer)
        # If the parent dies while the engine hangs and holds the GIL, only this timer ends us.
        faulthandler.dump_traceback_later(timeout + 10, exit=True)
        with tempfile.TemporaryDirectory(dir=os.getcwd(), ignore_cleanup_errors=True) as folder:
            for answer in task(recorder, folder):
                send(answer)
        faulthandler.cancel_dump_traceback_later()
        send(DONE)
    os._exit(0)  # the engines' own shutdown is slow


def _refuse_downloads(event: str, _arguments: object) -> None:
    """Newton would download a texture that has a URL. It goes on without, after a warning."""
    if event == "urllib.Request":
        raise OSError("pytest-usdphysics opens no connection")


def _exit_with_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)

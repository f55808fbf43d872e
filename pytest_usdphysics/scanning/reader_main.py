"""What a reader process runs: it reads the files that it is sent, one after another."""

from __future__ import annotations

from ..usd import runtime, scan  # noqa: F401 - or the first file's time limit would pay for it
from .parent_process import ParentProcess
from .reader import JobForChild, LocalReader, ReaderSetup


def serve(parent: ParentProcess) -> None:
    setup = parent.receive(ReaderSetup)
    reader = LocalReader(setup)
    parent.send(b"ready")
    runtime.use_one_thread()
    uses_all_cores = False
    while True:
        job, cores_are_free = parent.receive(JobForChild)
        if cores_are_free and not uses_all_cores:
            runtime.use_all_cores()
            uses_all_cores = True
        with parent.time_limit(setup.options.timeout):
            parent.send(reader.read(job))

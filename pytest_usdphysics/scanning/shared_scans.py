"""How the xdist workers of one machine share scans, so that each file is read once."""

from __future__ import annotations

import contextlib
import hashlib
import os
import shutil
import tempfile
import time

from ..files import relative, write_atomically
from ..model.codec import encode
from ..model.request import ScanOptions
from .reader import Job

_GRACE_SECONDS = 30


class SharedScans:
    """A temporary folder with a claim, and then a scan, for each file.

    When it can't be used, every claim is granted, and each worker reads for itself.
    """

    def __init__(self, run_token: str, options: ScanOptions) -> None:
        self._folder = os.path.join(tempfile.gettempdir(), f"usdphysics-{run_token}")
        self._options = options
        with contextlib.suppress(OSError):
            os.mkdir(self._folder, 0o700)

    def fetch(self, job: Job) -> bytes | None:
        try:
            with open(self._entry(job), "rb") as file:
                return file.read()
        except OSError:
            return None

    def claim(self, job: Job) -> bool:
        """Return whether it falls to this worker to read the file."""
        claim = f"{self._entry(job)}.claim"
        try:
            try:
                os.close(os.open(claim, os.O_CREAT | os.O_EXCL))
            except FileExistsError:  # unless its worker has died: it would have answered by now
                patience = 2 * self._options.timeout + _GRACE_SECONDS
                return time.time() - os.path.getmtime(claim) > patience
        except OSError:
            pass
        return True

    def publish(self, job: Job, scan: bytes) -> None:
        try:
            write_atomically(self._entry(job), scan)
        except OSError:
            with contextlib.suppress(OSError):
                os.unlink(f"{self._entry(job)}.claim")

    def remove(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _entry(self, job: Job) -> str:
        name = encode(job._replace(path=relative(job.path, self._options.root)))
        return os.path.join(self._folder, hashlib.sha256(name).hexdigest())

"""The folder in which the xdist workers of one run share their scans."""

from __future__ import annotations

import os
import tempfile

from .shared_results import SharedResults


class SharedScans(SharedResults):
    def __init__(self, run_token: str, _root: str) -> None:
        super().__init__(os.path.join(tempfile.gettempdir(), f"usdphysics-{run_token}"))

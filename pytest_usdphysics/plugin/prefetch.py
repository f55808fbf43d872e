"""Reading files before pytest asks for each. No hook announces them, so walk the folders."""

from __future__ import annotations

import contextlib
import os

from ..scanning.owners import Owners
from .arguments import Arguments, walk_files
from .run import Run


class Prefetcher:
    """A wrong guess costs only time: pytest alone decides what is collected."""

    def __init__(self, run: Run, arguments: Arguments) -> None:
        self._run, self._arguments = run, arguments
        self._files = list(filter(os.path.isfile, arguments.paths))
        self._folders = arguments.folders()  # those not walked yet
        self._seen: set[str] = set()
        self._owners = Owners(run.layout, self._seen, lambda _: ())

    def start_all(self) -> None:
        """Start on every file whose settings can be known by now."""
        files, self._files = self._files, []
        folders, self._folders = self._folders, []
        for path in files:
            self._start(path)
        for folder in filter(self._is_ready, folders):
            for path in walk_files(self._run.config, folder, self._enters):
                self._start(path)

    def _enters(self, folder: str) -> bool:
        return not self._arguments.ignores(folder) and self._is_ready(folder)

    def _is_ready(self, folder: str) -> bool:
        """Put off a folder whose conftest, which may choose its rules, is not loaded yet."""
        config, conftest = self._run.config, os.path.join(folder, "conftest.py")
        is_settled = config.option.noconftest or config.pluginmanager.has_plugin(conftest)
        if not is_settled and os.path.exists(conftest):
            self._folders.append(folder)
            return False
        return True

    def _start(self, path: str) -> None:
        run, is_named = self._run, self._arguments.names(path)
        if not run.layout.is_usd(path) or (not is_named and self._arguments.ignores(path)):
            return
        self._seen.add(path)
        if run.shard.has(path) and (is_named or not self._owners.may_have_owner(path)):
            with contextlib.suppress(Exception):  # a conftest's; it recurs when pytest gets there
                run.scans.start(path)

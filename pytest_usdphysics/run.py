"""The state of one pytest run that the nodes share."""

from __future__ import annotations

import functools
import os
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from .settings import Settings

if TYPE_CHECKING:
    from .reporting.known import Entry
    from .reporting.lines import LineFinder
    from .scanning.exchange import Exchange
    from .scanning.scanner import Scanner

TOKEN_KEY = "usdphysics_token"


class Run:
    def __init__(self, config: pytest.Config, settings: Settings) -> None:
        self.config, self.settings = config, settings
        self.is_xdist_worker = hasattr(config, "workerinput")
        self.layout = settings.scan.layout()
        self.known: dict[str, dict[str, Entry]] = {}
        if settings.known:
            from .reporting import known

            self.known = known.read(settings.known, missing_ok=settings.update_known).entries
        self.files: set[str] = set()  # the USD files that the command line takes in
        self.parts_of: dict[str, set[str]] = defaultdict(set)
        self.left_to_other_shards = False
        self.usage_error = ""
        self._progress_shown = False

    @functools.cached_property
    def named(self) -> set[str]:
        """The paths on the command line. pytest forgets those inside a folder that is there too."""
        start = self.config.invocation_params.dir
        return {os.path.abspath(start / text.partition("::")[0]) for text in self.config.args}

    @functools.cached_property
    def scanner(self) -> Scanner:
        from .scanning.scanner import Scanner

        return Scanner(
            self.settings.scan,
            self.layout,
            workers=self.settings.workers,
            cache_folder=self._cache_folder(),
            exchange=self.exchange,
            show_progress=self._show_progress,
        )

    @functools.cached_property
    def exchange(self) -> Exchange | None:
        token = getattr(self.config, "workerinput", {}).get(TOKEN_KEY)
        if not token:
            return None
        from .scanning.exchange import Exchange

        return Exchange(token, self.settings.scan)

    @functools.cached_property
    def line_of(self) -> LineFinder:
        from .reporting.lines import LineFinder

        return LineFinder(self.settings.scan.root)

    def is_in_shard(self, path: str) -> bool:
        shard = self.settings.shard
        if shard and self.layout.shard_of(path, shard[1]) != shard[0]:
            self.left_to_other_shards = True
            return False
        return True

    def may_be_part(self, path: str) -> bool:
        owners = [] if path in self.named else self.layout.possible_owners(path)
        return not self.files.isdisjoint(owners)

    def is_checked_elsewhere(self, path: str) -> bool:
        """Tell whether a file is another shard's, or a part that its owner covers."""
        if not self.is_in_shard(path):
            return True
        owner = path not in self.named and self.scanner.owner_of(path, self.files)
        if owner:
            self.parts_of[owner].add(path)
        return bool(owner)

    def refuse(self, message: str) -> None:
        """Note a usage error. Raised inside collect(), it would become a collection error."""
        self.usage_error = self.usage_error or message

    def stop_scanning(self) -> None:
        if scanner := self.__dict__.pop("scanner", None):
            scanner.close()
        self.__dict__.pop("line_of", None)
        if self._progress_shown:
            self._progress_shown = False
            self._rewrite_line("")

    def close(self) -> None:
        self.stop_scanning()
        if exchange := self.__dict__.get("exchange"):
            exchange.remove()  # tests start only when every worker has collected

    def _cache_folder(self) -> str:
        if not self.settings.use_cache or not hasattr(self.config, "cache"):
            return ""
        try:
            folder: Path = self.config.cache.mkdir("usdphysics")
        except OSError:
            return ""
        return os.path.abspath(folder)

    def _show_progress(self, finished: int, submitted: int) -> None:
        self._progress_shown = True
        self._rewrite_line(f"usdphysics: {finished} of {submitted} files read")

    def _rewrite_line(self, text: str) -> None:
        terminal = self.config.pluginmanager.get_plugin("terminalreporter")
        if not terminal or self.is_xdist_worker:
            return
        # A flag in pytest 8.4.0, and callable since.
        if terminal.isatty() if callable(terminal.isatty) else terminal.isatty:
            terminal.rewrite(text, erase=True)
            terminal.write("\r", flush=True)


RUN = pytest.StashKey[Run]()

"""The hooks that find USD files, and decide which of them are assets with tests of their own."""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from ..scanning.owners import Owners
from .arguments import Arguments
from .run import Run

if TYPE_CHECKING:
    from .nodes import UsdFile
    from .prefetch import Prefetcher


class Collection:
    def __init__(self, run: Run) -> None:
        self.run = run
        self._arguments = Arguments(run.config)
        self._nodes: set[pytest.Collector] = set()
        self._files: set[str] = set()  # those that the command line takes in
        self._owners = Owners(run.layout, self._files, lambda path: run.scans.scan(path).parts)
        self.parts_of: dict[str, set[str]] = {}

    def claim(self, path: str) -> bool:
        """Tell whether a file gets tests here. If not, note who checks it."""
        if not self.run.shard.has(path):
            self.run.shard.note_file_left_to_others()
            return False
        owner = not self._arguments.names(path) and self._owners.owner_of(path)
        if owner:
            self.parts_of.setdefault(owner, set()).add(path)
        return not owner

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> UsdFile | None:
        """Called for the unselected siblings of a named file too, so nothing is read here."""
        if not self.run.layout.is_usd(str(file_path)):
            return None
        from .nodes import UsdFile

        if self._arguments.takes_in(file_path):
            self._files.add(str(file_path))
        node = UsdFile.from_parent(parent, path=file_path, collection=self)
        self._nodes.add(node)
        return node

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        """Wait for the scan here, where output isn't captured and progress can be shown."""
        if collector not in self._nodes:
            return
        path = str(collector.path)
        # An error here would end the run. It recurs in collect(), where pytest can report it.
        with contextlib.suppress(Exception):
            if self.claim(path) and not self.run.scans.start(path):
                self._prefetcher.start_all()
                self.run.scans.wait_for(path)

    @pytest.hookimpl(tryfirst=True, specname="pytest_make_collect_report")
    def pytest_collect_despite_lf(self, collector: pytest.Collector) -> pytest.CollectReport | None:
        """--lf skips a file whose id is no existing path, and would exit 0 while it fails."""
        if collector in self._nodes and not (collector.config.rootpath / collector.nodeid).exists():
            return pytest.CollectReport(collector.nodeid, "passed", None, [*collector.collect()])
        return None

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        if isinstance(collector, pytest.Directory) and report.passed:
            report.result += self._irregular_files(collector)
        return report

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> None:
        if self._nodes:
            from .plain_passes import PlainPasses, nobody_else_watches

            if nobody_else_watches(session):
                session.config.pluginmanager.register(PlainPasses(), "usdphysics-plainpasses")

    @functools.cached_property
    def _prefetcher(self) -> Prefetcher:
        from .prefetch import Prefetcher

        return Prefetcher(self.run, self._arguments)

    def _irregular_files(self, folder: pytest.Directory) -> Iterator[UsdFile]:
        """pytest passes over dangling links and pipes; a simulator would fail on them."""
        odd = []
        # A folder may be gone by now, such as one in which another xdist worker made the cache.
        with contextlib.suppress(FileNotFoundError), os.scandir(folder.path) as entries:
            odd = [e.path for e in entries if not e.is_file(follow_symlinks=False)]
        for path in map(Path, sorted(filter(self.run.layout.is_usd, odd))):
            if os.path.isfile(path) or os.path.isdir(path):
                continue
            if not folder.ihook.pytest_ignore_collect(collection_path=path, config=folder.config):
                yield from filter(None, [self.pytest_collect_file(path, folder)])

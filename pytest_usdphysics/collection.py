"""The hooks that find USD files, and start reading them before pytest asks for each."""

from __future__ import annotations

import os
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from .run import Run

if TYPE_CHECKING:
    from .nodes import UsdFile


class Collection:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._nodes: set[pytest.Collector] = set()
        self._arguments_resolved = False
        self._looked_ahead: dict[pytest.Collector, pytest.CollectReport] = {}

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> UsdFile | None:
        """Called for the unselected siblings of a named file too, so nothing is read here."""
        path = str(file_path)
        if not self._run.layout.is_usd(path):
            return None
        from .nodes import UsdFile

        if any(map(parent.session.isinitpath, (file_path, *file_path.parents))):
            self._run.files.add(path)
        node = UsdFile.from_parent(parent, path=file_path, run=self._run)
        self._nodes.add(node)
        return node

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        """Wait for the scan here, where output isn't captured and progress can be shown."""
        if collector in self._nodes and not self._run.is_checked_elsewhere(str(collector.path)):
            self._run.scanner.wait_for(str(collector.path))

    @pytest.hookimpl(tryfirst=True, specname="pytest_make_collect_report")
    def pytest_answer_first(self, collector: pytest.Collector) -> pytest.CollectReport | None:
        if collector in self._nodes and not (collector.config.rootpath / collector.nodeid).exists():
            # --lf skips a file whose id is no existing path, and would exit 0 while it fails.
            return pytest.CollectReport(collector.nodeid, "passed", None, [*collector.collect()])
        # Collecting a folder twice would make new nodes, and lose conftests' fixtures.
        return self._looked_ahead.get(collector)

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        if self._looked_ahead.pop(collector, None) or not report.passed:
            return report
        if isinstance(collector, pytest.Directory):
            report.result += self._irregular_files(collector)
        self._arguments_resolved |= isinstance(collector, pytest.Session)
        if self._arguments_resolved and isinstance(collector, pytest.Session | pytest.Directory):
            self._look_ahead(report.result)
        return report

    def _look_ahead(self, nodes: list[pytest.Item | pytest.Collector]) -> None:
        """Queue the files below. No hook announces them, so collect the folders early.

        A folder with a conftest.py waits for its turn: the order of imports stays pytest's.
        """
        run = self._run
        for path in (str(node.path) for node in nodes if node in self._nodes):
            if not run.may_be_part(path) and run.is_in_shard(path):
                run.scanner.prefetch(path)
        for node in nodes:
            if isinstance(node, pytest.Directory) and not _runs_users_code(node.path):
                self._looked_ahead[node] = node.ihook.pytest_make_collect_report(collector=node)

    def _irregular_files(self, folder: pytest.Directory) -> Iterator[UsdFile]:
        """pytest passes over dangling links and pipes; a simulator would fail on them."""
        with os.scandir(folder.path) as entries:
            odd = [e.path for e in entries if not e.is_file(follow_symlinks=False)]
        for path in map(Path, sorted(filter(self._run.layout.is_usd, odd))):
            if os.path.isfile(path) or os.path.isdir(path):
                continue
            if not folder.ihook.pytest_ignore_collect(collection_path=path, config=folder.config):
                yield from filter(None, [self.pytest_collect_file(path, folder)])


def _runs_users_code(folder: Path) -> bool:
    return os.path.exists(os.path.join(folder, "conftest.py"))

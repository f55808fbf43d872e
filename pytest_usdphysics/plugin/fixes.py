"""--usdphysics-fix: after the tests have run, mend those that failed."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence

import pytest

from ..checking.line_finder import LineFinder
from ..checking.selections import checks_to_test, judge_scan
from ..checking.settings import request_for
from ..files import absolute, digest_of, relative
from ..fixes.fixer import Fixer, Repository, chosen_fixes
from ..model.checks import Check
from ..reports.fixes import describe_fixes
from ..scanning.reader import Job, read_file
from .arguments import walk_files
from .nodes import UsdFile, UsdItem
from .run import Run


class Fixes:
    def __init__(self, run: Run, closing_lines: list[str]) -> None:
        self._run, self._closing_lines = run, closing_lines
        self._items: dict[str, UsdItem] = {}  # those that may fail
        self._failed: list[UsdItem] = []
        self._layers_of: dict[str, Sequence[str]] = {}  # by asset, deselected ones too
        self._digests: dict[str, str] = {}

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        if not (isinstance(item, UsdItem) and isinstance(item.parent, UsdFile)):
            return
        self._layers_of[item.asset] = item.parent.layers
        if item.check.verdict == "fail":
            self._items[item.nodeid] = item
            fixes = chosen_fixes(item.check, self._run.options.fixes)
            for file in {edit.at.file for fix in fixes for edit in fix.edits} - {*self._digests}:
                self._digests[file] = digest_of(absolute(file, self._run.root))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """A known failure is reported as skipped, and so is left alone."""
        if report.when == "call" and report.failed and report.nodeid in self._items:
            self._failed.append(self._items.pop(report.nodeid))

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if session.exitstatus != pytest.ExitCode.TESTS_FAILED:  # nor after an interruption
            return
        names, root = self._run.options.fixes, self._run.root
        failures: dict[str, list[Check]] = {}
        for item in self._failed:
            if chosen_fixes(item.check, names):
                failures.setdefault(item.asset, []).append(item.check)
        repository = Repository(root, self._check, self._affected_by, self._digests)
        outcomes, written = Fixer(repository, names).mend(failures)
        without_fix = len(self._failed) - len(outcomes)
        self._closing_lines += describe_fixes(outcomes, written, without_fix, LineFinder(root))

    def _check(self, file: str, asset: str) -> list[Check]:
        run = self._run
        policy = run.policies.of(absolute(file if file in self._layers_of else asset, run.root))
        # Whatever rules are on, a fix must not leave a joint dangling in some variant or asset.
        rules = [name for name in (*policy.rules, "joint-ends") if name != "snapshot"]
        policy = policy._replace(rules=list(dict.fromkeys(rules)), counted_rules=())
        job = Job(absolute(file, run.root), request_for(policy))
        options = run.options.scan._replace(sees_unsaved_edits=True)
        scan, _ = read_file(job, options, run.layout, from_its_folder=True)
        return checks_to_test(judge_scan(scan, file, policy, run.scans.locator))

    def _affected_by(self, layer: str) -> Iterator[str]:
        assets = {**self._assets_outside_the_run, **self._layers_of}
        return (asset for asset, layers in assets.items() if layer in layers or layer == asset)

    @functools.cached_property
    def _assets_outside_the_run(self) -> dict[str, Sequence[str]]:
        """A fix for one test may change a layer that any asset below the rootdir uses."""
        run = self._run
        assets = [
            path
            for path in walk_files(run.config, run.root)
            if run.layout.is_usd(path)
            and not run.layout.looks_like_part(path)
            and relative(path, run.root) not in self._layers_of
        ]
        names = (relative(path, run.root) for path in assets)
        return dict(zip(names, run.scans.layers_of(assets), strict=True))

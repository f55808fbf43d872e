"""--usdphysics-fix: after the tests have run, mend those that failed."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Iterator, Sequence

import pytest

from ..checking.line_finder import LineFinder
from ..checking.pipeline import check_asset
from ..checking.rule_loader import judges_whole_asset
from ..checking.settings import request_for
from ..files import absolute, digest_of, relative
from ..fixes.fixer import Fixer, Repository, chosen_fixes
from ..model.checks import Check
from ..model.request import Request
from ..reports.fixes import describe_fixes
from ..scanning.reader import Job, read_file
from .items import UsdFile, UsdItem
from .run import PytestRun


class Fixes:
    def __init__(self, run: PytestRun) -> None:
        self._run = run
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
            fixes = chosen_fixes(item.check, self._run.settings.fix)
            for file in {edit.at.file for fix in fixes for edit in fix.edits} - {*self._digests}:
                self._digests[file] = digest_of(absolute(file, self._run.root))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """A known failure is reported as skipped, and so is left alone."""
        if report.when == "call" and report.failed and report.nodeid in self._items:
            self._failed.append(self._items.pop(report.nodeid))

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if session.exitstatus != pytest.ExitCode.TESTS_FAILED:  # nor after an interruption
            return
        names, root = self._run.settings.fix, self._run.root
        failures: dict[str, list[Check]] = {}
        for item in self._failed:
            if chosen_fixes(item.check, names):
                failures.setdefault(item.asset, []).append(item.check)
        repository = Repository(root, self._check, self._affected_by, self._digests)
        outcomes, written = Fixer(repository, names).mend(failures)
        without_fix = len(self._failed) - len(outcomes)
        self._run.closing_lines += describe_fixes(outcomes, written, without_fix, LineFinder(root))

    def _check(self, file: str, asset: str) -> list[Check]:
        run = self._run
        settings = run.conftests.with_joint_types(
            absolute(file if file in self._layers_of else asset, run.root)
        )
        # Whatever rules are on, a fix must not leave a joint dangling in some variant or asset.
        rules = [name for name in (*settings.rules, "joint-ends") if not judges_whole_asset(name)]
        settings = dataclasses.replace(settings, rules=list(dict.fromkeys(rules)), counted_rules=())
        job = Job(absolute(file, run.root), request_for(settings))
        options = run.checker.run.options._replace(sees_unsaved_edits=True)
        scan, _ = read_file(job, options, run.layout, from_its_folder=True)
        return check_asset(file, scan, settings, run.checker.run).checks

    def _affected_by(self, layer: str) -> Iterator[str]:
        assets = {**self._assets_outside_the_run, **self._layers_of}
        return (asset for asset, layers in assets.items() if layer in layers or layer == asset)

    @functools.cached_property
    def _assets_outside_the_run(self) -> dict[str, Sequence[str]]:
        """A fix for one test may change a layer that any asset below the rootdir uses."""
        run = self._run
        assets = [
            path
            for path in run.targets.files_below(run.root)
            if run.layout.is_usd(path)
            and not run.layout.looks_like_part(path)
            and relative(path, run.root) not in self._layers_of
        ]
        names = (relative(path, run.root) for path in assets)
        for path in assets:
            run.checker.scanner.start(path, Request())
        layers = [run.checker.scanner.scan(path, Request()).layers for path in assets]
        return dict(zip(names, layers, strict=True))

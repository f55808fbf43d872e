"""What `usdphysics check` keeps of each asset's report, until it has them all."""

from __future__ import annotations

import json
from collections import Counter, defaultdict

from ..model.checks import Check, Locator
from ..model.report import AssetReport
from ..reports.asset_summary import AssetSummary
from ..reports.coverage import coverage_lines
from ..reports.messages import failure_message
from ..reports.results import result_of
from ..reports.summary import RunSummary, TestRecord, failure_record, summarise_run
from ..rules.load import waiver_warning, waivers_of
from ..text import printable
from .wording import waiver_flags, with_flags


class Findings:
    def __init__(self, *, keeps_results: bool) -> None:
        self.warnings: dict[str, list[str]] = defaultdict(list)  # the assets that get each
        self.skips: Counter[str] = Counter()  # by their reason
        self.fixes: dict[str, None] = {}  # the names of those on offer
        self._tests: list[TestRecord] = []
        self._assets: dict[str, AssetSummary] = {}
        self._results: list[dict[str, object]] | None = [] if keeps_results else None

    def add(self, report: AssetReport, summary: AssetSummary) -> None:
        asset = printable(report.asset)
        self._assets[asset] = summary
        for check in report.checks:
            message = _message(check, report.locator)
            self._tests.append(self._record(asset, check, message))
            for text in check.warnings:
                if text != waiver_warning(waivers_of(check).waived):  # those are counted
                    self.warnings[printable(with_flags(text))].append(asset)
            if self._results is not None:
                fields = vars(result_of(check, message))
                warnings = list(map(with_flags, check.warnings))
                self._results.append({"asset": report.asset, **fields, "warnings": warnings})

    def summary(self) -> RunSummary:
        coverage = coverage_lines(list(self._assets.values()), len(self._tests))
        return summarise_run(self._tests, self._assets, list(map(with_flags, coverage)))

    def as_json(self) -> str:
        # GitHub and Azure obey "##[" anywhere in a log. JSON readers undo the escape.
        text = json.dumps({"format": 1, "results": self._results}, indent=2)
        return text.replace("##", r"#\u0023")

    def _record(self, asset: str, check: Check, message: str) -> TestRecord:
        name = printable(check.id.name)
        if check.verdict == "fail":
            self.fixes.update({fix.name: None for cause in check.causes for fix in cause.fixes})
            return failure_record(asset, name, check, message)
        if check.verdict == "skip":
            self.skips[printable(message)] += 1
            return TestRecord(asset, name, "skipped")
        return TestRecord(asset, name)


def _message(check: Check, locator: Locator) -> str:
    if check.verdict != "fail":
        return check.reason and with_flags(check.reason)
    return with_flags(failure_message(check, locator, _how_to_waive))


def _how_to_waive(waivers: list[str]) -> str:
    return f"by adding:\n    {waiver_flags(waivers)}"

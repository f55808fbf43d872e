"""A whole run as data, with one entry for each cause. The terminal, Markdown and HTML word it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from ..model.checks import Check
from ..text import printable
from .asset_summary import AssetSummary

Outcome = Literal["passed", "failed", "skipped", "known to fail"]
_MOST_HEADLINES = 25
_PRIM_PATH = re.compile(r"(?<![\w./@-])/[\w/.]+")


class TestRecord(NamedTuple):
    """How one test ended."""

    asset: str
    test: str  # its name
    outcome: Outcome = "passed"
    headlines: Sequence[str] = ()  # of a failure's causes; for a known failure, the reason
    message: str = ""  # the whole of a failure
    fault: str = ""  # the same for all the tests that fail for one authored fault; see `fault_of`


class RunSummary(NamedTuple):
    outcomes: Mapping[Outcome, int]
    coverage: Sequence[str]  # what was checked and what was not, as lines
    # The tests that fail for each cause. The first of them tells it.
    failures: Sequence[Sequence[TestRecord]]
    known: Sequence[TestRecord]
    assets: Mapping[str, AssetSummary]
    failed_otherwise: bool = False  # the run is red, though none of these tests is


def summarise_run(
    tests: Iterable[TestRecord], assets: Mapping[str, AssetSummary], coverage: Sequence[str]
) -> RunSummary:
    tests = sorted(tests, key=lambda test: (test.asset, test.test))
    by_fault: dict[object, list[TestRecord]] = {}
    for test in tests:
        if test.outcome == "failed":
            by_fault.setdefault(test.fault or (test.asset, test.test), []).append(test)
    return RunSummary(
        outcomes=dict(sorted(Counter(test.outcome for test in tests).items())),
        coverage=coverage,
        failures=list(map(_own_asset_first, by_fault.values())),
        known=[test for test in tests if test.outcome == "known to fail"],
        assets=dict(sorted(assets.items())),
    )


def failure_record(asset: str, test: str, check: Check, message: str) -> TestRecord:
    headlines = [printable(cause.headline) for cause in check.causes[:_MOST_HEADLINES]]
    return TestRecord(asset, test, "failed", headlines, message, fault_of(asset, check))


def fault_of(asset: str, check: Check) -> str:
    """Say where a failure's causes are authored, and what they are wherever a scene puts them."""
    specs = [fact.source for fact in check.places.values() if fact.source]
    specs += [cause.at for cause in check.causes if cause.at]
    if not specs:  # the headlines of `load` name the file at fault; any other is this asset's own
        headlines = [cause.headline for cause in check.causes]
        return repr(headlines if check.id.rule == "load" else (asset, check.id.subject, headlines))
    causes = [(cause.attribute, _PRIM_PATH.sub("", cause.headline)) for cause in check.causes]
    return repr((check.id.rule, sorted({(spec.file, spec.spec) for spec in specs}), causes))


def _own_asset_first(tests: list[TestRecord]) -> list[TestRecord]:
    """The asset in which a fault is authored tells it better than a scene that places it."""
    return sorted(tests, key=lambda test: repr(test.asset) not in test.fault)

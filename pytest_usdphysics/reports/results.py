"""Checks as plain results, for `check()` and for JSON."""

from __future__ import annotations

import dataclasses

from ..model.checks import Check, Verdict
from ..model.report import AssetReport
from .messages import failure_message


@dataclasses.dataclass(frozen=True)
class Result:
    """What pytest would report as one test."""

    name: str  # such as "nested-body[/Robot/Arm]"
    rule: str
    prim: str  # the path in the name, or "" if the test is about no single prim
    outcome: Verdict
    message: str  # of a failure, or the reason for a skip
    warnings: tuple[str, ...]


def results_of(report: AssetReport) -> list[Result]:
    return [
        result_of(c, failure_message(c, report.locator) if c.verdict == "fail" else c.reason)
        for c in report.checks
    ]


def result_of(check: Check, message: str) -> Result:
    return Result(
        name=check.id.name,
        rule=check.id.rule,
        prim=check.id.subject if check.id.subject.startswith("/") else "",
        outcome=check.verdict,
        message=message,
        warnings=tuple(check.warnings),
    )

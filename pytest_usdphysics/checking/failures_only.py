"""--usdphysics-failures-only: passing checks get no test, and `load` speaks for them."""

from __future__ import annotations

from collections.abc import Container

from ..model.checks import Check
from ..model.report import SelectionReport


def drop_passes(judgement: SelectionReport, keep: Container[str]) -> SelectionReport:
    """`keep` names the tests to make all the same."""
    kept: list[Check] = []
    load, warnings = judgement.load, list(judgement.load.warnings)
    for check in judgement.checks_to_test:
        if check.verdict != "pass" or check.id.name in keep:
            kept.append(check)
        else:
            warnings += check.warnings
    properties = {
        **load.properties,
        "passed_checks": str(len(judgement.checks_to_test) - len(kept)),
    }
    load = load._replace(warnings=warnings, properties=properties)
    return judgement._replace(load=load, checks_to_test=kept)

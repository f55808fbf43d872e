"""Running the chosen rules on one stage, and keeping the causes that count."""

from __future__ import annotations

from collections.abc import Iterator

from .. import rules
from ..model.checks import Check, CheckId
from ..rules.context import Context
from .incomplete import MissingLayers


def run_rules(context: Context) -> tuple[list[Check], list[tuple[str, CheckId]]]:
    """Return the checks, and the faults that harm only an engine that the policy doesn't name."""
    policy, missing = context.policy, MissingLayers(context.stage.problems)
    checks: list[Check] = []
    unnamed: list[tuple[str, CheckId]] = []
    for name in policy.rules:
        for check in _checks_of(name, context):
            if check.verdict == "fail":
                for engine in sorted({c.engine for c in check.causes} - {"", *policy.engine}):
                    if missing.excuse(_only(check, engine)).verdict == "fail":
                        unnamed.append((engine, check.id))
                check = _only(check, "", *policy.engine)
                if rules.module_of(name).RULE.skips_if_incomplete:
                    check = missing.excuse(check)
            checks.append(check)
    for name in policy.counted_rules:
        engine = rules.module_of(name).RULE.strict_for_engine
        judged = map(missing.excuse, _checks_of(name, context))
        unnamed += [(engine, check.id) for check in judged if check.verdict == "fail"]
    return checks, unnamed


def _checks_of(name: str, context: Context) -> Iterator[Check]:
    module = rules.module_of(name)
    if not module.RULE.spans_selections and (context.stage.bodies or not module.RULE.needs_bodies):
        yield from module.check(context)


def _only(failure: Check, *engines: str) -> Check:
    causes = [cause for cause in failure.causes if cause.engine in engines]
    return failure._replace(causes=causes, verdict="fail" if causes else "pass")

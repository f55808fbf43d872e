"""Running the chosen rules on one stage, and keeping the causes that count."""

from __future__ import annotations

from collections.abc import Iterator

from ..checking import rule_loader as rules
from ..model.checks import Check, CheckId
from ..model.engines import Engine
from ..rules.shared.context import Context
from ..rules.shared.missing_layers import MissingLayers


def run_rules(context: Context) -> tuple[list[Check], list[tuple[Engine, CheckId]]]:
    """Return the checks, and the faults that harm only an engine that the policy doesn't name."""
    policy, missing = context.settings, MissingLayers(context.stage.problems)
    checks: list[Check] = []
    unnamed: list[tuple[Engine, CheckId]] = []
    for name in policy.rules:
        for check in _checks_of(name, context):
            if check.verdict == "fail":
                for engine in sorted({e for c in check.causes for e in c.harms} - {*policy.engine}):
                    if missing.excuse(_only(check, engine)).verdict == "fail":
                        unnamed.append((engine, check.id))
                check = _only(check, *policy.engine)
                if rules.module_of(name).RULE.skips_if_incomplete:
                    check = missing.excuse(check)
            checks.append(check)
    for name in policy.counted_rules:
        only = rules.module_of(name).RULE.strict_for_engine
        judged = map(missing.excuse, _checks_of(name, context))
        unnamed += [(only, check.id) for check in judged if only and check.verdict == "fail"]
    return checks, unnamed


def _checks_of(name: str, context: Context) -> Iterator[Check]:
    module = rules.module_of(name)
    if not module.RULE.spans_selections and (context.stage.bodies or not module.RULE.needs_bodies):
        yield from module.check(context)


def _only(failure: Check, *engines: Engine) -> Check:
    causes = [cause for cause in failure.causes if not cause.harms or {*cause.harms} & {*engines}]
    return failure._replace(causes=causes, verdict="fail" if causes else "pass")

"""OpenUSD's own physics validators report no error."""

from __future__ import annotations

from collections.abc import Iterator

from ..model import Check
from ..text import count
from .context import Context

NAME = "openusd"
_MOST_SHOWN = 20


def check(context: Context) -> Iterator[Check]:
    if not context.stage.findings:
        reason = "this build of USD has no physics validators; usd-core 25.8 and later do"
        yield Check(NAME, "", "skip", reason)
    for validator, findings in context.stage.findings.items():
        errors = [finding for finding in findings if finding.is_error]
        warnings = [f"{validator}: {found.message}" for found in findings if not found.is_error]
        if not errors:
            yield Check(NAME, validator, "pass", warnings=warnings[:_MOST_SHOWN])
            continue
        hidden = len(errors) - _MOST_SHOWN
        first, *others = (
            [f"{e.prim}  {context.where(e.source)}", e.message] for e in errors[:_MOST_SHOWN]
        )
        yield context.failure(
            NAME,
            validator,
            errors[0],
            f"OpenUSD's {validator} reports {count(len(errors), 'error')}: {errors[0].message}",
            first[0],
            *others,
            f"... and {hidden:,} more." if hidden > 0 else "",
        )

"""The stage opens and composes completely. This rule always runs."""

from __future__ import annotations

from collections.abc import Sequence

from ..model.checks import Cause, Check, CheckId, Waivers
from ..model.stage import Problem, Stage
from ..text import count, place, printable
from .shared.load_waivers import is_waived, suggested_waivers

NAME = "load"
_MOST_FILES = 8


def check_load(
    stage: Stage, asset: str, allow_missing: Sequence[str], earlier: Sequence[Stage] = ()
) -> Check:
    """A problem that one of the asset's `earlier` selections has is not reported again."""
    old_problems = {(old.file, old.cause) for other in earlier for old in other.problems}
    warnings: list[str] = []
    waived: list[str] = []
    failing: list[Problem] = []
    for problem in stage.problems:
        if (problem.file, problem.cause) in old_problems:
            continue
        if problem.only_warns:
            where = place(problem.file, problem.line)
            warnings.append(printable(f"{where} {problem.cause}. {problem.cure}"))
        elif is_waived(problem, asset, allow_missing):
            waived.append(printable(problem.waiver))
        else:
            failing.append(problem)
    check = Check(
        CheckId(NAME, selection=stage.selection),
        "pass",
        properties={"waived": ", ".join(waived)} if waived else {},
        warnings=warnings,
        detail=Waivers(waived),
    )
    if not failing:
        return check
    suggested = suggested_waivers(asset, [p.waiver for p in failing if p.waiver])
    return check._replace(
        verdict="fail", causes=_causes(failing), detail=Waivers(waived, suggested)
    )


def waivers_of(check: Check) -> Waivers:
    return check.detail if isinstance(check.detail, Waivers) else Waivers()


def _causes(problems: Sequence[Problem]) -> list[Cause]:
    alike: dict[tuple[str, str], list[Problem]] = {}
    for problem in problems:
        alike.setdefault((problem.cause, problem.cure), []).append(problem)
    return list(map(_cause, alike.values()))


def _cause(problems: Sequence[Problem]) -> Cause:
    first, *others = problems
    lines = [f"used by {_use(first)}"] if first.used_by else []
    if others:
        lines.append(f"The same goes for {count(len(others), 'more file')}:")
        for other in others[:_MOST_FILES]:
            used_by = f", used by {_use(other)}" if other.used_by else ""
            lines.append(f"  {place(other.file, other.line)}{used_by}")
        if len(others) > _MOST_FILES:
            lines.append("  ...")
    lines.append(first.cure)
    headline = f"{place(first.file, first.line)} {printable(first.cause)}"
    points_at_user = first.used_by and not first.line
    location = (first.used_by, first.used_at) if points_at_user else (first.file, first.line)
    return Cause(headline, ["\n".join(map(printable, lines))], location=location)


def _use(problem: Problem) -> str:
    times = f" ({problem.uses:,} times)" if problem.uses > 1 else ""
    return place(problem.used_by, problem.used_at) + times

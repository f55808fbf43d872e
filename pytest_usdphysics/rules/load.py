"""The stage opens and composes completely. This rule always runs."""

from __future__ import annotations

import fnmatch
import glob
import shlex
from collections.abc import Sequence

from ..model import Check, Problem, Stage
from ..text import count, place, printable, some

NAME = "load"
_MOST_CAUSES = 10
_MOST_FILES = 8
_MOST_WAIVERS = 50


def check_load(stage: Stage, allow_missing: Sequence[str], authored: Stage | None = None) -> Check:
    """With `authored`, judge a variant: only what the authored selection doesn't have counts."""
    old = {_identity(problem) for problem in authored.problems} if authored else set()
    new = [problem for problem in stage.problems if _identity(problem) not in old]
    waived = [problem for problem in new if _is_waived(problem, allow_missing)]
    failing = [problem for problem in new if not _is_waived(problem, allow_missing)]
    warnings = [text for text in stage.warnings if not (authored and text in authored.warnings)]
    if waived:
        missing = some([printable(problem.waiver) for problem in waived])
        warnings.append(f"Not checked, as usdphysics_allow_missing permits: {missing}")
    if not failing:
        return Check(NAME, "", "pass", warnings=warnings)
    by_cause: dict[tuple[str, str], list[Problem]] = {}
    for problem in failing:
        by_cause.setdefault((problem.cause, problem.cure), []).append(problem)
    paragraphs = list(map(_paragraph, by_cause.values()))
    if len(paragraphs) > _MOST_CAUSES:
        paragraphs[_MOST_CAUSES:] = [f"... and {len(paragraphs) - _MOST_CAUSES:,} more causes."]
    first = failing[0]
    blame_user = first.used_by and not first.line
    at = (first.used_by, first.used_at) if blame_user else (first.file, first.line)
    return Check(NAME, "", "fail", "\n\n".join(paragraphs), warnings=warnings, place=at)


def _identity(problem: Problem) -> tuple[str, str]:
    return problem.file, problem.cause


def _is_waived(problem: Problem, globs: Sequence[str]) -> bool:
    spellings = {problem.waiver, problem.waiver.removeprefix("./")} if problem.waiver else ()
    return any(fnmatch.fnmatchcase(name, pattern) for name in spellings for pattern in globs)


def _paragraph(problems: Sequence[Problem]) -> str:
    first, *others = problems
    lines = [f"used by {_use(first)}"] if first.used_by else []
    if others:
        lines.append(f"The same goes for {count(len(others), 'more file')}:")
        lines += [
            f"  {place(other.file, other.line)}"
            + (f", used by {_use(other)}" * bool(other.used_by))
            for other in others[:_MOST_FILES]
        ]
        lines += ["  ..."] * (len(others) > _MOST_FILES)
    lines.append(first.cure)
    if first.waiver:
        globs = [shlex.quote(glob.escape(problem.waiver)) for problem in problems]
        lines.append("Or, if no body or joint depends on it, waive it in the ini file:")
        lines.append(f"  usdphysics_allow_missing = {' '.join(globs[:_MOST_WAIVERS])}")
    headline = f"{place(first.file, first.line)} {first.cause}"
    return "\n  ".join([headline, *map(printable, lines)])


def _use(problem: Problem) -> str:
    times = f" ({problem.uses:,} times)" if problem.uses > 1 else ""
    return place(problem.used_by, problem.used_at) + times

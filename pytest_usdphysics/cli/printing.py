"""The output of `usdphysics check` for a person: each cause once, then what was checked."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from ..model.settings import Settings
from ..reports.coverage import waivers_to_pass
from ..reports.summary import RunSummary, TestRecord
from ..text import count, indented, some
from .findings import Findings
from .terminal import Terminal
from .wording import waiver_flags

_MOST_OTHER_TESTS = 10  # that are named for one cause
_MOST_WARNINGS = 10
_MOST_SKIP_REASONS = 5


def print_findings(findings: Findings, run: RunSummary, settings: Settings, out: Terminal) -> None:
    for first, *others in run.failures:
        out.line(f"FAILED {first.asset}::{first.test}", "red")
        out.line(indented(first.message).replace("\n  \n", "\n\n") + _also_failing(others) + "\n")
    for line in _warnings(findings.warnings):
        out.line(line, "yellow")
    if settings.tree:
        from ..reports.tree import draw_trees

        for line, style in draw_trees(run.assets, out.encoding):
            out.line(line, style)
    out.line("\n".join([*run.coverage, *_skips(findings), *_next_steps(findings, run, settings)]))
    totals = ", ".join(f"{number:,} {outcome}" for outcome, number in run.outcomes.items())
    if 0 < len(run.failures) < run.outcomes.get("failed", 0):
        totals += f" ({count(len(run.failures), 'cause')})"
    out.line(totals, "red" if run.failures else "green")


def _also_failing(tests: Sequence[TestRecord]) -> str:
    if not tests:
        return ""
    names = [f"{test.asset}::{test.test}" for test in tests[:_MOST_OTHER_TESTS]]
    if rest := tests[_MOST_OTHER_TESTS:]:
        assets = some(list(dict.fromkeys(test.asset for test in rest)), most=20)
        names.append(f"and {len(rest):,} more, in {assets}")
    return "\n\n  The same fault also fails:" + "".join(f"\n    {name}" for name in names)


def _warnings(warnings: Mapping[str, Sequence[str]]) -> Iterator[str]:
    for text, assets in list(warnings.items())[:_MOST_WARNINGS]:
        yield f"WARNING {some(list(dict.fromkeys(assets)), most=2)}: {text}"
    if len(warnings) > _MOST_WARNINGS:
        yield f"... and {count(len(warnings) - _MOST_WARNINGS, 'more warning')}; --json has all."


def _skips(findings: Findings) -> Iterator[str]:
    for reason, number in findings.skips.most_common(_MOST_SKIP_REASONS):
        yield f"{number:,} skipped: {reason}"
    if (more := len(findings.skips) - _MOST_SKIP_REASONS) > 0:
        yield f"... and {count(more, 'more reason')} for skips; --json has all."


def _next_steps(findings: Findings, run: RunSummary, settings: Settings) -> Iterator[str]:
    if waivers := waivers_to_pass(run.assets, settings):
        yield "To waive all that is missing, if no body or joint depends on it, use:"
        yield f"    {waiver_flags(waivers)}"
    if findings.fixes:
        yield (
            "This command changes no file. To apply a fix, run pytest with the same rules and "
            f"--usdphysics-fix=NAME. These failures offer: {', '.join(findings.fixes)}"
        )

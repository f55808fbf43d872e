"""`usdphysics check`: the one pipeline over files and folders, with each fault told once."""

from __future__ import annotations

import argparse
import os
from collections import Counter, defaultdict
from typing import TYPE_CHECKING

from ..model.settings import Settings, keys_of
from ..reports.faults import Failure, Fault, failure_of, faults_of, others
from ..reports.messages import describe_fixes, failure_message, result_of
from ..reports.summary import AssetSummary, RunSummary, Summariser, excused
from ..text import count, indented, printable, some
from ..usda import LineFinder
from .arguments import add_settings, checker_for, find_assets, reports_on, settings_from
from .terminal import Terminal, UsageError

if TYPE_CHECKING:
    from ..checking.checker import Checker
    from ..fixes.fixer import Fixer
    from ..model.checks import AssetReport, Check, Locator

EXAMPLES = """\
examples:
  usdphysics check robot.usd
  usdphysics check robots/ --engine physx --html report.html
  usdphysics check robot.usd --engine newton --simulate
  usdphysics check robot.usd --source robot.urdf
  usdphysics check robot.usd --fix convex-hull,retype

exit code: 0 if all is sound, 1 if a check fails, 2 for bad usage"""
_OUTCOMES = {"pass": "passed", "fail": "failed", "skip": "skipped"}
_MOST_OTHERS = 20  # failures that are listed below the one that tells their fault
_MOST_WARNINGS = 10
_MOST_SKIP_REASONS = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="A USD file, or a folder of them")
    parser.add_argument("--simulate", action="store_true", help="Also run each asset in the engine")
    parser.add_argument("--json", action="store_true", help="Print every result as JSON")
    parser.add_argument(
        "-v", "--verbose", action="store_true", help="Tell everything in full, with the settings"
    )
    keys = [*keys_of("asset", "reading"), "files", "fix", "tree", "summary", "html", "workers"]
    add_settings(parser, keys)


def run(arguments: argparse.Namespace, out: Terminal) -> int:
    settings = settings_from(arguments)
    if arguments.json and (settings.tree or settings.fix):
        flag = "--tree" if settings.tree else "--fix"
        raise UsageError(f"{flag} can't be used with --json, which prints nothing but JSON")
    summariser, findings = Summariser(settings), _Findings(keeps_results=arguments.json)
    with checker_for(settings, out, summariser.facts) as checker:
        assets = find_assets(arguments.paths, checker)
        fixer = _fixer(settings, checker)
        for report, parts in zip(reports_on(assets, checker, out), assets.values(), strict=True):
            findings.add(report, summariser.summarise(report)._replace(parts=parts))
            if fixer:
                fixer.add(report)
        summary = findings.summary(settings, checker.run.locator, each_in_full=arguments.verbose)
        if fixer:  # only now, since a fix may move the lines that the messages name
            out.progress.show("trying the fixes")
            mended = fixer.mend(findings.failed_checks)
            findings.fixed += describe_fixes(mended, LineFinder(os.getcwd()))
    exit_code = 1 if summary.faults else 0
    if arguments.json:
        out.json({"format": 1, "results": findings.results})
    else:
        _print(findings, summary, out, verbose=arguments.verbose)
    try:
        summary.write_reports(exit_code)
    except OSError as error:
        raise UsageError(f"could not write: {error}") from None
    return exit_code


def _fixer(settings: Settings, checker: Checker) -> Fixer | None:
    if not settings.fix:
        return None
    from ..fixes.fixer import Fixer  # it imports USD

    return Fixer(settings.fix, checker)


class _Findings:
    """What is kept of each asset's report, until all are there."""

    def __init__(self, *, keeps_results: bool) -> None:
        self.failures: list[Failure] = []
        self.warnings: dict[str, list[str]] = defaultdict(list)  # the assets that get each
        self.skips: Counter[str] = Counter()  # by their reason
        self.failed_checks: list[tuple[str, Check]] = []  # each with its asset
        self.fixed: list[str] = []  # what --fix did, in words
        self.results: list[dict[str, object]] = []
        self._keeps_results = keeps_results
        self._outcomes: Counter[str] = Counter()
        self._assets: dict[str, AssetSummary] = {}

    def add(self, report: AssetReport, summary: AssetSummary) -> None:
        asset, locator = printable(report.asset), report.locator
        self._assets[asset] = summary
        in_summary = excused(report)  # which counts these skips
        for check in report.checks:
            self._outcomes[_OUTCOMES[check.verdict]] += 1
            if check.verdict == "fail":
                self.failures.append(failure_of(report.asset, check, locator, ""))
                self.failed_checks.append((report.asset, check))
            elif check.verdict == "skip" and check.id not in in_summary:
                self.skips[printable(check.reason)] += 1
            for text in check.warnings:
                self.warnings[printable(text)].append(asset)
            if self._keeps_results:
                result = result_of(check, locator, "command")
                self.results.append({"asset": report.asset, **vars(result)})

    def summary(self, settings: Settings, locator: Locator, *, each_in_full: bool) -> RunSummary:
        """Word only the failures that are told in full. Thousands may be one fault."""
        pairs = zip(self.failures, self.failed_checks, strict=True)
        checks = {id(failure): check for failure, (_, check) in pairs}  # two may have one name

        def worded(failure: Failure) -> Failure:
            message = failure_message(checks[id(failure)], locator, "command")
            return failure._replace(message=message)

        faults = faults_of(self.failures)
        for fault in faults:
            fault.first = worded(fault.first)
        if each_in_full:
            self.failures = list(map(worded, self.failures))
        assets, outcomes = dict(sorted(self._assets.items())), self._outcomes
        return RunSummary(settings, assets, outcomes.total(), outcomes, faults)


def _print(findings: _Findings, summary: RunSummary, out: Terminal, *, verbose: bool) -> None:
    for fault in map(Fault, findings.failures) if verbose else summary.faults:
        paragraphs = [fault.first.message]
        for heading, lines in others(fault, _MOST_OTHERS):
            paragraphs.append("\n  ".join([heading, *lines]))
        out.line(f"FAILED {fault.first.id}", "red")
        out.line(indented("\n\n".join(paragraphs)) + "\n")
    warnings = [
        f"WARNING {some(list(dict.fromkeys(assets)), most=2)}: {text}"
        for text, assets in findings.warnings.items()
    ]
    for line in warnings if verbose else _first(_MOST_WARNINGS, warnings, "more warning"):
        out.line(line, "yellow")
    if summary.settings.tree:
        from ..reports.tree import for_terminal

        for line, style in for_terminal(summary.assets, out.encoding):
            out.line(line, style)
    skips = [f"{number:,} skipped: {reason}" for reason, number in findings.skips.most_common()]
    lines = skips if verbose else _first(_MOST_SKIP_REASONS, skips, "more reason")
    out.line("\n".join([*lines, *summary.closing_lines(verbose=verbose)]))
    if findings.fixed:
        out.line("\n".join(findings.fixed))
    elif names := summary.fixes_on_offer(summary.assets):
        out.line(f"To apply the first fix that each failure offers, add --fix={names}")
    totals = summary.totals()
    if len(summary.faults) < len(findings.failures) and not verbose:
        totals += f" ({count(len(summary.faults), 'fault')}; -v tells every failure in full)"
    out.line(totals, "red" if summary.faults else "green")


def _first(most: int, lines: list[str], noun: str) -> list[str]:
    left = len(lines) - most
    return [*lines[:most], f"... and {count(left, noun)}; -v shows all"] if left > 0 else lines

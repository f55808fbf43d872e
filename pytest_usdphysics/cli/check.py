"""`usdphysics check`: the one pipeline over files and folders."""

from __future__ import annotations

import argparse
import contextlib
import os

from ..checking.checker import Checker, without_garbage_collection
from ..model.settings import keys_of
from ..reports.summariser import Summariser
from .arguments import add_settings, settings_from
from .assets import find_assets
from .terminal import Terminal, UsageError

EXAMPLES = """\
examples:
  usdphysics check robot.usd
  usdphysics check robots/ --engine physx --html report.html
  usdphysics check robot.usd --engine newton --simulate
  usdphysics check robot.usd --source robot.urdf

exit code: 0 if all is sound, 1 if a check fails, 2 for bad usage"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="A USD file, or a folder of them")
    parser.add_argument("--simulate", action="store_true", help="Also run each asset in the engine")
    parser.add_argument("--json", action="store_true", help="Print every result as JSON")
    keys = [*keys_of("asset", "reading"), "files", "tree", "summary", "html", "workers"]
    add_settings(parser, keys)


def run(arguments: argparse.Namespace, out: Terminal) -> int:
    paths, as_json, settings = arguments.paths, arguments.json, settings_from(arguments)
    if as_json and settings.tree:
        raise UsageError("--tree can't be used with --json, which prints nothing but JSON")
    summariser = Summariser(settings)
    checker = Checker(
        os.getcwd(),
        settings,
        lambda _path: settings,
        show_progress=out.progress.show,
        more_facts=summariser.facts,
    )
    with contextlib.closing(checker):
        assets = find_assets(paths, checker)
        # These are imported while the readers start.
        from ..reports.files import write_reports
        from .findings import Findings
        from .printing import print_findings

        findings = Findings(keeps_results=as_json)
        for done, (path, parts) in enumerate(assets.items()):
            out.progress.show(f"{done} of {len(assets)} assets checked")
            with without_garbage_collection():
                report = checker.check(path, settings)
                findings.add(report, summariser.summarise(report)._replace(parts=parts))
    whole = findings.summary()
    exit_code = 1 if whole.failures else 0
    if as_json:
        out.line(findings.as_json())
    else:
        print_findings(findings, whole, settings, out)
    try:
        write_reports(settings, whole, exit_code)
    except OSError as error:
        raise UsageError(f"could not write: {error}") from None
    return exit_code

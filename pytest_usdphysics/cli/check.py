"""`usdphysics check`: the one pipeline over files and folders."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Sequence

from ..checking.checker import Checker, without_garbage_collection
from ..model.settings import Settings
from ..reports.summariser import Summariser
from .assets import find_assets
from .terminal import Terminal, UsageError


def check(paths: Sequence[str], settings: Settings, out: Terminal, *, as_json: bool) -> int:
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
    run = findings.summary()
    exit_code = 1 if run.failures else 0
    if as_json:
        out.line(findings.as_json())
    else:
        print_findings(findings, run, settings, out)
    try:
        write_reports(settings, run, exit_code)
    except OSError as error:
        raise UsageError(f"could not write: {error}") from None
    return exit_code

"""Writing the reports that the settings ask for."""

from __future__ import annotations

import os
from pathlib import Path

from ..files import write_atomically
from ..model.settings import Settings
from .summary import RunSummary


def write_reports(settings: Settings, run: RunSummary, exit_code: int) -> None:
    """It may raise an OSError."""
    if exit_code and not run.failures:  # so that a report never looks greener than its run
        why = f"The run failed for another reason (exit code {exit_code:d}). See the log."
        run = run._replace(coverage=[why, *run.coverage], failed_otherwise=True)
    if settings.summary:
        _append_markdown(settings.summary, run)
    if settings.html:
        _write_html(settings.html, run)


def _append_markdown(path: str, run: RunSummary) -> None:
    from . import markdown

    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with open(path, "ab") as file:
        room = markdown.PAGE_BYTES - os.fstat(file.fileno()).st_size
        file.write(markdown.render(run, room).encode())


def _write_html(path: str, run: RunSummary) -> None:
    from .html.page import render

    Path(path).parent.mkdir(parents=True, exist_ok=True)
    write_atomically(os.path.realpath(path), render(run).encode(errors="backslashreplace"))

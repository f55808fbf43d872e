"""The end of a run, in the main process: the closing summary, and the files that it writes."""

from __future__ import annotations

import contextlib
import functools
import io
import os
import sys
from collections.abc import Generator, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from ..files import absolute
from ..text import count, printable
from .arguments import Arguments
from .results import Results
from .run import Run

if TYPE_CHECKING:
    from ..reports.coverage import FileRecord

_MANY_FAILURES = 20


class Summary:
    def __init__(self, run: Run, results: Results) -> None:
        self._run, self._results = run, results
        self.closing_lines: list[str] = []

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        options = self._run.options
        if self._run.shard.is_empty and not session.testscollected:
            self.closing_lines.append("This shard has no tests; the files are in other shards.")
        if self._run.scans.had_to_read_in_process:
            self.closing_lines.append(
                f"sys.executable ({sys.executable}) starts no Python, so files were read in this "
                "process, without a time limit or protection from crashes."
            )
        if session.config.option.collectonly:
            return
        try:
            if options.known and options.update_known and not self._run.refusal.message:
                self._update_known(options.known)
            if options.update_snapshots and self._results.notes:
                self._finish_snapshots(session)
            if options.summary:
                self._append_markdown(options.summary, session.exitstatus)
        except (OSError, ValueError) as error:
            self.closing_lines.append(f"ERROR: could not write: {printable(str(error))}")
            session.exitstatus = pytest.ExitCode.USAGE_ERROR

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(
        self, terminalreporter: pytest.TerminalReporter
    ) -> Generator[None, None, None]:
        with _escaping_what_stdout_lacks() if self._results.notes else contextlib.nullcontext():
            with self._without_empty_reports(terminalreporter):
                yield
            if self._run.options.tree:
                self._draw_trees(terminalreporter)
            if lines := [*self._coverage(), *self.closing_lines]:
                terminalreporter.write_sep("-", "usdphysics")
                for line in lines:
                    terminalreporter.write_line(line)

    @contextlib.contextmanager
    def _without_empty_reports(self, terminal: pytest.TerminalReporter) -> Iterator[None]:
        """For each failure, pytest searches all setup and teardown reports for output to show.

        Ours have none, so hide them meanwhile, or thousands of failures take minutes.
        """
        reports, ours = terminal.stats.get(""), self._results.notes
        if not reports or self._results.outcomes["failed"] < _MANY_FAILURES:
            yield
            return
        terminal.stats[""] = [r for r in reports if r.sections or r.nodeid not in ours]
        try:
            yield
        finally:
            terminal.stats[""] = reports

    @functools.cached_property
    def _records(self) -> dict[str, FileRecord]:
        notes = self._results.notes.values()
        encoded = {note["asset"]: note["record"] for note in notes if "record" in note}
        if not encoded:
            return {}
        from ..model.codec import decode
        from ..reports.coverage import FileRecord

        return {asset: decode(FileRecord, record) for asset, record in sorted(encoded.items())}

    def _coverage(self) -> list[str]:
        if not self._records:
            return []
        from ..reports.coverage import describe

        notes = self._results.notes.items()
        tests_run = sum(test.startswith(f"{note['asset']}::") for test, note in notes)
        return list(describe(list(self._records.values()), tests_run))

    def _draw_trees(self, terminal: pytest.TerminalReporter) -> None:
        from ..reports.tree import draw

        ascii_only = "utf" not in (sys.stdout.encoding or "").lower()
        terminal.write_sep("-", "usdphysics: bodies and joints")
        for asset, record in self._records.items():
            for tag, rows in record.trees.items():
                terminal.write_line(_title(asset, tag), bold=True)
                for line, is_at_fault in draw(rows, ascii_only):
                    terminal.write_line(line, red=is_at_fault)

    def _update_known(self, path: Path) -> None:
        from ..checking import known_file

        entries = (note["entry"] for note in self._results.notes.values() if "entry" in note)
        failing = {(asset, name): fails for asset, name, fails in entries}
        arguments, root = Arguments(self._run.config), self._run.root

        def is_gone(file: str) -> bool:
            path = absolute(file, root)
            return not os.path.lexists(path) and arguments.runs_folder_of(path)

        added, removed = known_file.update(path, failing, is_gone)
        self.closing_lines.append(
            f"{printable(path.name)}: {count(added, 'known failure')} added, {removed:,} removed"
        )

    def _finish_snapshots(self, session: pytest.Session) -> None:
        """The tests have written theirs. Those of deleted assets have no test to remove them."""
        from ..snapshots.comparison import remove_if_orphaned

        config, notes = session.config, self._results.notes.values()
        if not any(record.has_snapshot_rule for record in self._records.values()):
            self.closing_lines.append(
                "ERROR: no asset has the rule snapshot, so none was written. Add it to the rules, "
                "as in --usdphysics-rules=strict,snapshot"
            )
            session.exitstatus = pytest.ExitCode.USAGE_ERROR
            return
        removed = sum(map(remove_if_orphaned, Arguments(config).files_in_folders()))
        changed = sum(note.get("changed_snapshot", False) for note in notes)
        self.closing_lines.append(
            f"{count(changed, 'snapshot')} updated, {removed:,} of deleted assets removed"
        )

    def _append_markdown(self, path: Path, exit_code: int) -> None:
        from ..reports import markdown

        results, records = self._results, self._records

        def entries(headlines: Mapping[str, str]) -> Iterator[markdown.Entry]:
            for test, headline in sorted(headlines.items()):
                note = results.notes[test]
                lines = [printable(headline), *note.get("details", ())]
                yield markdown.Entry(note["asset"], note["test"], lines)

        failures, coverage = list(entries(results.headlines)), self._coverage()
        if exit_code and not failures:
            other_reason = f"The run failed for another reason (exit code {exit_code:d})."
            coverage.insert(0, f"{other_reason} See the log.")
        failing = {failure.asset for failure in failures}
        page = markdown.Page(
            outcomes=dict(sorted(results.outcomes.items())),
            coverage=coverage,
            failures=failures,
            known=list(entries(results.known_reasons)),
            waived=[markdown.Entry(a, "load", r.waived) for a, r in records.items() if r.waived],
            trees={
                _title(asset, tag): record.trees[tag]
                for asset, record in records.items()
                for tag in record.broken_structures
                if asset in failing and tag in record.trees
            },
        )
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab") as file:
            room = markdown.PAGE_BYTES - os.fstat(file.fileno()).st_size
            file.write(markdown.render(page, room).encode())


def _title(asset: str, tag: str) -> str:
    return f"{asset} with {printable(tag)}" if tag else asset


@contextlib.contextmanager
def _escaping_what_stdout_lacks() -> Iterator[None]:
    """For one character that it can't print, pytest would escape a whole message's line ends."""
    stream = sys.stdout
    if not isinstance(stream, io.TextIOWrapper):
        yield
        return
    errors = stream.errors
    stream.reconfigure(errors="backslashreplace")
    try:
        yield
    finally:
        stream.reconfigure(errors=errors)

"""The end of a run: the closing summary, and the files that the settings ask for."""

from __future__ import annotations

import contextlib
import functools
import sys
import warnings
from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING

import pytest

from .. import UsdPhysicsWarning
from ..text import escaping_what_it_cant_encode, printable
from .notes import Note, attach_note, failure_of, label_of, note_of
from .run import PytestRun

if TYPE_CHECKING:
    from ..reports.asset_summary import AssetSummary
    from ..reports.summary import TestRecord

_MANY_FAILURES = 20


class Summary:
    def __init__(self, run: PytestRun) -> None:
        self._run = run
        self._notes: dict[str, Note] = {}  # by test id
        self._not_passed: dict[str, pytest.TestReport] = {}

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if call.when == "call" or (call.when == "setup" and not report.passed):
            attach_note(item, report)
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if note := note_of(report):
            self._notes[report.nodeid] = note
        if not report.passed and report.nodeid in self._notes:
            self._not_passed[report.nodeid] = report

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        run, option = self._run, session.config.option
        if run.findings["empty_shard"] and session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
            session.exitstatus = pytest.ExitCode.OK
            run.closing_lines.append("This shard has no tests; the files are in other shards.")
        if run.findings["no_python"]:
            run.closing_lines.append(
                f"sys.executable ({sys.executable}) starts no Python, so files were read in this "
                "process, without a time limit or protection from crashes."
            )
        is_dry_run = option.collectonly or getattr(option, "setuponly", False)
        if run.is_xdist_worker or is_dry_run:
            return
        self._warn_once_of_waivers()
        try:
            self._write_files(session)
        except (OSError, ValueError) as error:
            run.closing_lines.append(f"ERROR: could not write: {printable(str(error))}")
            session.exitstatus = pytest.ExitCode.USAGE_ERROR

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> Generator[None]:
        # For one character that it can't print, pytest would escape a whole message's line ends.
        with escaping_what_it_cant_encode(sys.stdout if self._notes else None):
            with self._without_empty_reports(terminalreporter):
                yield
            if self._run.settings.tree:
                from ..reports.tree import draw_trees

                terminalreporter.write_sep("-", "usdphysics: bodies and joints")
                for line, style in draw_trees(self._assets, sys.stdout.encoding or ""):
                    terminalreporter.write_line(line, bold=style == "bold", red=style == "red")
            if lines := [*self._coverage(), *self._waivers_to_paste(), *self._run.closing_lines]:
                terminalreporter.write_sep("-", "usdphysics")
                terminalreporter.write_line("\n".join(lines))

    @contextlib.contextmanager
    def _without_empty_reports(self, terminal: pytest.TerminalReporter) -> Iterator[None]:
        """For each failure, pytest searches all setup and teardown reports for output to show.

        Ours have none, so hide them meanwhile, or thousands of failures take minutes.
        """
        reports = terminal.stats.get("", [])
        if len(self._not_passed) >= _MANY_FAILURES:
            terminal.stats[""] = [r for r in reports if r.sections or r.nodeid not in self._notes]
        try:
            yield
        finally:
            terminal.stats[""] = reports

    @functools.cached_property
    def _assets(self) -> dict[str, AssetSummary]:
        if not (notes := [note for note in self._notes.values() if "summary" in note]):
            return {}
        from ..model.codec import decode
        from ..reports.asset_summary import AssetSummary

        return {printable(n["asset"]): decode(AssetSummary, n["summary"].encode()) for n in notes}

    def _coverage(self) -> list[str]:
        if not self._assets:
            return []
        from ..reports.coverage import coverage_lines

        ran = sum(test.startswith(f"{label_of(n['asset'])}::") for test, n in self._notes.items())
        return coverage_lines([self._assets[name] for name in sorted(self._assets)], ran)

    def _waivers_to_paste(self) -> list[str]:
        if not self._assets:
            return []
        from ..reports.coverage import ini_block, waivers_to_pass

        return ini_block(waivers_to_pass(self._assets, self._run.settings))

    def _warn_once_of_waivers(self) -> None:
        if waived := {path for note in self._notes.values() for path in note.get("waived", ())}:
            from ..rules.load import waiver_warning

            warning = UsdPhysicsWarning(waiver_warning(sorted(waived)))
            message = warnings.WarningMessage(warning, UsdPhysicsWarning, "usdphysics", 0)
            self._run.config.hook.pytest_warning_recorded.call_historic(
                kwargs={
                    "warning_message": message,
                    "when": "runtest",
                    "nodeid": "",
                    "location": None,
                }
            )

    def _write_files(self, session: pytest.Session) -> None:
        run, settings, notes = self._run, self._run.settings, self._notes.values()
        if run.known and settings.update_known and not run.findings["usage_error"]:
            entries = {(n["asset"], n["entry"][0]): n["entry"][1] for n in notes if "entry" in n}
            run.closing_lines.append(run.known.update(entries, run.root, run.targets))
        if settings.update_snapshots and notes:
            from ..checking.stored_files import finish_update

            rules = {rule for asset in self._assets.values() for rule in asset.rules}
            changed = sum("changed_file" in note for note in notes)
            run.closing_lines.append(finish_update(rules, run.targets, changed))
        if settings.summary or settings.html:
            from ..reports.files import write_reports
            from ..reports.summary import summarise_run

            summary = summarise_run(map(self._record, self._notes), self._assets, self._coverage())
            write_reports(settings, summary, session.exitstatus)

    def _record(self, test_id: str) -> TestRecord:
        from ..reports.summary import TestRecord

        note, report = self._notes[test_id], self._not_passed.get(test_id)
        names = printable(note["asset"]), note["test"]
        if not report:
            return TestRecord(*names)
        if report.failed:
            headlines, message, fault = note.get("failure") or failure_of(report)
            return TestRecord(*names, "failed", headlines, message, fault)
        if hasattr(report, "wasxfail"):
            reason = printable(report.wasxfail.removeprefix("known failure: "))
            return TestRecord(*names, "known to fail", [reason])
        return TestRecord(*names, "skipped")

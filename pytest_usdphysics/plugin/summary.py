"""The end of a run: the closing summary, and the files that the settings ask for."""

from __future__ import annotations

import contextlib
import functools
import json
import sys
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypedDict

import pytest

from ..files import has_python
from ..text import escaping_what_it_cant_encode, printable, printable_lines, shell_word
from .run import PytestRun, label_of

if TYPE_CHECKING:
    from ..reports.summary import RunSummary

_MANY_FAILURES = 20


class Note(TypedDict, total=False):
    """What a test tells the end of the run. Under xdist it travels on the report, as JSON."""

    asset: str
    test: str
    failure: Sequence[Any]  # the fields of a `faults.Failure`, or the first few
    entry: tuple[str, bool]  # its name among the known failures, and whether it is to be listed
    changed_file: bool
    summary: str  # the encoded AssetSummary, with the first of the asset's tests
    finished: int  # how many of the asset's tests have their verdict in that summary


# Each of our tests has such a function. It may correct the test's report, and returns its note.
FINISH_REPORT = pytest.StashKey[Callable[[pytest.TestReport], Note]]()


def failure_of(report: pytest.TestReport) -> tuple[list[str], str, str]:
    """Describe a failure that is no check's, such as that of a user's assertion."""
    crash = getattr(report.longrepr, "reprcrash", None)
    said = crash.message if crash else str(report.longrepr)
    return [printable(said.partition("\n")[0])], printable_lines(said), ""


class Summary:
    def __init__(self, run: PytestRun) -> None:
        self._run = run
        self._notes: dict[str, Note] = {}  # by test id
        self._not_passed: dict[str, pytest.TestReport] = {}

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        has_verdict = report.when == "call" or (report.when == "setup" and not report.passed)
        if has_verdict and FINISH_REPORT in item.stash:
            note = item.stash[FINISH_REPORT](report)
            # xdist crashes on a file name that is not valid UTF-8. JSON escapes it.
            vars(report)["usdphysics"] = json.dumps(note) if self._run.is_xdist_worker else note
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if note := getattr(report, "usdphysics", None):
            self._notes[report.nodeid] = json.loads(note) if isinstance(note, str) else note
            self._not_passed.pop(report.nodeid, None)  # a plugin may have run it before
        if not report.passed and report.nodeid in self._notes:
            self._not_passed[report.nodeid] = report

    @pytest.hookimpl(trylast=True)  # another plugin may turn the run red, which reports must show
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        run = self._run
        if run.findings["empty_shard"] and session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
            session.exitstatus = pytest.ExitCode.OK
            run.closing_lines.append("This shard has no tests; the files are in other shards.")
        if self._notes and run.settings.workers != 0 and not has_python():
            run.closing_lines.append(
                f"sys.executable ({sys.executable}) starts no Python, so files were read in this "
                "process, without a time limit or protection from crashes."
            )
        if run.is_xdist_worker or run.is_dry:
            return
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
            run, lines = self._run, []
            if run.settings.tree:
                from ..reports.tree import for_terminal

                terminalreporter.write_sep("-", "usdphysics: bodies and joints")
                for line, style in for_terminal(self._summary.assets, sys.stdout.encoding or ""):
                    terminalreporter.write_line(line, bold=style == "bold", red=style == "red")
            if self._notes:
                lines = self._summary.closing_lines(verbose=run.config.option.verbose > 0)
                lines += self._command_to_fix()
            if lines := [*lines, *run.closing_lines]:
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
    def _summary(self) -> RunSummary:
        from ..model.codec import decode
        from ..reports.summary import AssetSummary, RunSummary

        notes = [note for note in self._notes.values() if "summary" in note]
        notes.sort(key=lambda note: (note["asset"], note.get("finished", 0)))  # the last one wins
        assets = {printable(n["asset"]): decode(AssetSummary, n["summary"].encode()) for n in notes}
        ran = sum(test.startswith(f"{label_of(n['asset'])}::") for test, n in self._notes.items())
        return RunSummary(self._run.settings, assets, ran)

    def _command_to_fix(self) -> list[str]:
        """Give this run's own command, so that the fixes go to just the tests that it ran."""
        config, settings = self._run.config, self._run.settings
        failed = (test for test, report in self._not_passed.items() if report.failed)
        assets = {printable(self._notes[test]["asset"]) for test in failed}
        names = self._summary.fixes_on_offer(assets & self._summary.assets.keys())
        if not names or settings.fix or settings.update_known or settings.update_snapshots:
            return []
        words = ["pytest", *map(str, config.invocation_params.args), f"--usdphysics-fix={names}"]
        if self._run.uses_xdist:
            words.append("-n0")
        command = printable(" ".join(map(shell_word, words)))
        return ["To apply the first fix that each failure offers:", f"    {command}"]

    def _write_files(self, session: pytest.Session) -> None:
        run, settings, notes = self._run, self._run.settings, self._notes.values()
        if run.known and settings.update_known and not run.findings["usage_error"]:
            entries = {(n["asset"], n["entry"][0]): n["entry"][1] for n in notes if "entry" in n}
            run.closing_lines.append(run.known.update(entries, run.root, run.targets))
        if settings.update_snapshots and notes:
            from ..snapshots.files import finish_update

            rules = {rule for asset in self._summary.assets.values() for rule in asset.rules}
            changed = sum("changed_file" in note for note in notes)
            files = run.targets.files_in_folders()
            run.closing_lines.append(finish_update(rules, files, changed))
        if settings.summary or settings.html:
            self._summary_with_outcomes().write_reports(session.exitstatus)

    def _summary_with_outcomes(self) -> RunSummary:
        from ..reports.faults import Failure, faults_of

        outcomes, failures, known = Counter[str](), [], []
        for test_id, note in self._notes.items():
            asset, test = printable(note["asset"]), note["test"]
            report = self._not_passed.get(test_id)
            if report and report.failed:
                failure = Failure(*(note.get("failure") or failure_of(report)))
                failures.append(failure._replace(asset=asset, test=test))
                outcomes["failed"] += 1
            elif report and hasattr(report, "wasxfail"):
                reason = printable(report.wasxfail.removeprefix("known failure: "))
                known.append((asset, test, reason))
                outcomes["known to fail"] += 1
            else:
                outcomes["skipped" if report else "passed"] += 1
        faults = faults_of(failures)
        return self._summary._replace(outcomes=outcomes, faults=faults, known=sorted(known))

"""The hooks that gather results and write the summaries, with or without xdist."""

from __future__ import annotations

import os
import sys
from collections import Counter
from collections.abc import Generator
from typing import TYPE_CHECKING, Any

import pytest

from .run import TOKEN_KEY, Run
from .text import count, printable

if TYPE_CHECKING:
    from .reporting.coverage import FileRecord

NOTE = "usdphysics"  # the attribute of a report that xdist carries to the controller for us


class Notes:
    """Where tests run: attach what the summaries need to each test's first report."""

    def __init__(self, run: Run) -> None:
        self._run = run

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if call.when == "setup" and item.get_closest_marker("usdphysics"):
            setattr(report, NOTE, self._note(item))
        return report

    def _note(self, item: pytest.Item) -> tuple[str, FileRecord | None, object] | None:
        from .nodes import UsdFile, UsdItem

        file = item.parent
        if not (isinstance(item, UsdItem) and isinstance(file, UsdFile)):  # a user's own test
            asset = dict(item.user_properties).get("asset")
            return (str(asset), None, None) if asset else None
        record, file.record = file.record, None  # once per file and process is enough
        if record:
            record["parts"] = len(self._run.parts_of.get(str(file.path), ()))
        listing = None
        if self._run.settings.update_known and item.check.rule != "load":
            from .reporting.known import escape

            listing = escape(file.asset), item.name, item.check.verdict == "fail"
        return file.label, record, listing


class Summaries:
    """In the main process, which under xdist collects nothing and sees only reports."""

    def __init__(self, run: Run) -> None:
        self._run, self._settings = run, run.settings
        self._token = os.urandom(12).hex()
        self._files: dict[str, FileRecord] = {}
        self._asset_of: dict[str, str] = {}
        self._outcomes: Counter[str] = Counter()
        self._failures: dict[str, str] = {}
        self._listings: dict[tuple[str, str], bool] = {}
        self._closing_lines: list[str] = []

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput[TOKEN_KEY] = self._token

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        error, left_out = getattr(node, "workeroutput", {}).get(NOTE, ("", False))
        self._run.refuse(error)
        self._run.left_to_other_shards |= left_out

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if note := getattr(report, NOTE, None):
            asset, record, listing = note
            self._asset_of[report.nodeid] = asset
            if record:
                self._files[asset] = record
            if listing:
                self._listings[listing[0], listing[1]] = listing[2]
        if (report.when == "call" or not report.passed) and report.nodeid in self._asset_of:
            is_known = hasattr(report, "wasxfail")
            self._outcomes["known to fail" if is_known else report.outcome] += 1
            if report.failed and self._settings.summary:
                crash = getattr(report.longrepr, "reprcrash", None)
                said = crash.message if crash else str(report.longrepr)
                self._failures[report.nodeid] = printable(said.partition("\n")[0])

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        settings = self._settings
        empty = session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED
        if empty and self._run.left_to_other_shards:
            session.exitstatus = pytest.ExitCode.OK
            self._closing_lines.append("This shard has no tests; the files are in other shards.")
        if session.config.option.collectonly:
            return
        try:
            if settings.known and settings.update_known and not self._run.usage_error:
                from .reporting import known

                added, removed = known.update(settings.known, self._listings)
                self._closing_lines.append(
                    f"{printable(settings.known.name)}: {count(added, 'known failure')} added, "
                    f"{removed:,} removed"
                )
            self._append_markdown(session.exitstatus)
        except (OSError, ValueError) as error:
            self._closing_lines.append(f"ERROR: could not write: {printable(str(error))}")
            session.exitstatus = pytest.ExitCode.USAGE_ERROR

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(
        self, terminalreporter: pytest.TerminalReporter
    ) -> Generator[None, None, None]:
        # For each failure pytest searches all setup and teardown reports for output to show.
        # Ours have none, so hide them meanwhile, or thousands of failures take minutes.
        stats = terminalreporter.stats
        everything = stats.get("") if self._outcomes["failed"] > 20 else None
        if everything:
            stats[""] = [r for r in everything if r.sections or r.nodeid not in self._asset_of]
        try:
            yield
        finally:
            if everything:
                stats[""] = everything
        if self._settings.tree:
            self._draw_trees(terminalreporter)
        if lines := [*self._coverage(), *self._closing_lines]:
            terminalreporter.write_sep("-", "usdphysics")
            for line in lines:
                terminalreporter.write_line(line)

    def _coverage(self) -> list[str]:
        if not self._files:
            return []
        from .reporting.coverage import describe

        ran = sum(test.startswith(f"{asset}::") for test, asset in self._asset_of.items())
        return describe(list(self._files.values()), ran, self._settings.rules)

    def _trees(self) -> Generator[tuple[str, str, list[Any]]]:
        from .reporting.tree import Row

        for asset, record in sorted(self._files.items()):
            for tag, rows in record["trees"].items():
                title = f"{asset} with {printable(tag)}" if tag else asset
                yield asset, title, [Row(*row) for row in rows]

    def _draw_trees(self, terminal: pytest.TerminalReporter) -> None:
        from .reporting.tree import draw

        ascii_only = "utf" not in (sys.stdout.encoding or "").lower()
        terminal.write_sep("-", "usdphysics: bodies and joints")
        for _, title, rows in self._trees():
            terminal.write_line(title, bold=True)
            for line, loose in draw(rows, ascii_only):
                terminal.write_line(line, red=loose)

    def _append_markdown(self, exit_code: int) -> None:
        path = self._settings.summary
        if not path:
            return
        from .reporting import markdown

        failures = [
            markdown.Failure(self._asset_of[test], test.partition("::")[2], headline)
            for test, headline in sorted(self._failures.items())
        ]
        failing = {failure.asset for failure in failures}
        trees = {title: rows for asset, title, rows in self._trees() if asset in failing}
        outcomes = dict(sorted(self._outcomes.items()))
        lines = self._coverage()
        if exit_code and not failures:
            lines.insert(
                0, f"The run failed for another reason (exit code {exit_code:d}). See the log."
            )
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab") as file:
            room = markdown.PAGE_BYTES - os.fstat(file.fileno()).st_size
            file.write(markdown.render(outcomes, lines, failures, trees, room).encode())

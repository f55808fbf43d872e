"""Users' own tests as known failures. Only running one tells whether it fails."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator

import pytest

from ..checking.known import PlannedTest, gone, stale
from ..checking.known_file import key_of
from ..files import relative
from ..model.checks import CheckId
from ..text import printable
from .nodes import UsdItem, label_of
from .results import NOTE_MAKER, Note
from .run import Run
from .shard import SHARD_FILE


def apply_entry(run: Run, asset: str, report: pytest.TestReport, note: Note) -> None:
    """Turn the report of a test that has run into that of a known failure, or of a stale one."""
    if report.skipped:  # which says nothing about the asset
        return
    entry, updating = run.known.get(asset, {}).get(report.nodeid), run.options.update_known
    if updating:
        note["entry"] = *key_of(asset, report.nodeid), report.failed
    if report.failed and (entry or updating):
        crash = getattr(report.longrepr, "reprcrash", None)
        reason = (entry and entry.reason) or (crash.message.partition("\n")[0] if crash else "")
        report.outcome, report.wasxfail = "skipped", printable(f"known failure: {reason}")
    elif entry and not updating:
        cause = stale(printable(report.nodeid), "now passes")
        report.outcome, report.longrepr = "failed", f"{cause.headline}\n\n  {cause.advice[0]}"


def vanished_tests(
    run: Run, parent: pytest.Collector, function: str, paths: Iterable[str], made: Container[str]
) -> Iterator[UsdItem]:
    """Yield a test for each entry of a function, on these assets, that has none of `made`."""
    for path in paths:
        asset = relative(path, run.root)
        for test in run.known.get(asset, ()):
            if test.startswith(f"{parent.nodeid}::{function}[") and test not in made:
                yield _stand_in(run, parent, path, test)


def _stand_in(run: Run, parent: pytest.Collector, path: str, test: str) -> UsdItem:
    asset, name = relative(path, run.root), test.removeprefix(f"{parent.nodeid}::")
    check = gone(CheckId("usd_assets"), name, updating=run.options.update_known)
    item = UsdItem.make(parent, printable(name), PlannedTest(check), asset, run)
    note = Note(asset=label_of(asset), test=item.name, entry=(*key_of(asset, test), False))
    item.stash[NOTE_MAKER], item.stash[SHARD_FILE] = lambda: note, path
    return item

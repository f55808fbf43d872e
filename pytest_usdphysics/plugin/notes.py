"""What a test tells the end of the run. Under xdist, the main process sees nothing but reports."""

from __future__ import annotations

import functools
import json
import sys
from collections.abc import Callable, Sequence
from typing import Any, TypedDict

import pytest

from ..text import printable, printable_lines


class Note(TypedDict, total=False):
    """Plain values only, which xdist can carry on a report."""

    asset: str
    test: str
    failure: Sequence[Any]  # the fields of a `faults.Failure`, or the first few
    summary: str  # the encoded AssetSummary, with the first of the asset's tests
    entry: tuple[str, bool]  # its name among the known failures, and whether it is to be listed
    changed_file: bool
    finished: int  # how many of the asset's late checks that summary includes


NOTE_MAKER = pytest.StashKey[Callable[[], Note]]()


def attach_note(item: pytest.Item, report: pytest.TestReport) -> None:
    if NOTE_MAKER in item.stash:
        note = item.stash[NOTE_MAKER]()
        # xdist crashes on a file name that is not valid UTF-8. JSON escapes it.
        has_to_travel = hasattr(item.config, "workerinput")
        vars(report)["usdphysics"] = json.dumps(note) if has_to_travel else note


def note_of(report: pytest.TestReport) -> Note | None:
    carried: Note | str | None = getattr(report, "usdphysics", None)
    note: Note | None = json.loads(carried) if isinstance(carried, str) else carried
    return note


def failure_of(report: pytest.TestReport) -> tuple[list[str], str, str]:
    """Describe a failure that is no check's, such as that of a user's assertion."""
    crash = getattr(report.longrepr, "reprcrash", None)
    said = crash.message if crash else str(report.longrepr)
    return [printable(said.partition("\n")[0])], printable_lines(said), ""


@functools.lru_cache(maxsize=256)
def label_of(asset: str) -> str:
    """Return the path as test ids give it.

    pytest splits an id at "::" and at "[", and pytest-html takes a "<" in one for markup.
    """
    return id_text(asset).replace("::", r"\x3a\x3a").replace("[", r"\x5b").replace("<", r"\x3c")


def id_text(text: str) -> str:
    """pytest puts each test's id in an environment variable, which the locale has to allow."""
    encoding = sys.getfilesystemencoding()
    return printable(text).encode(encoding, "backslashreplace").decode(encoding)

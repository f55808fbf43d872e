"""The known-failures file. Users commit it, so every later release must read this format."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote

from .. import rules
from ..files import write_atomically
from ..model.checks import CheckId
from ..text import closest, printable

FORMAT = 1
# Rules whose failures have a cure of their own.
UNLISTABLE = {"load": "usdphysics_allow_missing", "snapshot": "--usdphysics-update-snapshots"}
_HEADER = "# pytest-usdphysics known failures, format "
_ENTRY = re.compile(
    r"(?P<asset>.+?)::(?P<rule>[\w-]+)(?:\[(?P<inside>[^\s\[\]]+)\])?(?:\s+#\s*(?P<reason>.*))?"
)


class Entry(NamedTuple):
    id: CheckId
    reason: str = ""
    comments: tuple[str, ...] = ()  # the comment lines above it


class KnownFailures(NamedTuple):
    entries: dict[str, dict[str, Entry]]  # by asset, then by test name
    last_comments: tuple[str, ...] = ()


def read(path: Path, missing_ok: bool) -> KnownFailures:
    """A ValueError names the file and the line at fault."""
    entries: dict[str, dict[str, Entry]] = {}
    comments: list[str] = []
    lines = [(n, line.strip()) for n, line in enumerate(_lines(path, missing_ok), 1)]
    for index, (number, line) in enumerate(entry for entry in lines if entry[1]):
        try:
            if index == 0:
                _check_header(line)
            elif line.startswith("#"):
                comments.append(line)
            else:
                asset, name, entry = _parse(line)
                twin = entries.setdefault(asset, {}).get(name, entry)  # as a merge leaves them
                reason = "; ".join(dict.fromkeys(filter(None, (twin.reason, entry.reason))))
                all_comments = (*twin.comments, *comments)
                entries[asset][name] = entry._replace(reason=reason, comments=all_comments)
                comments = []
        except ValueError as error:
            raise ValueError(f"{path}:{number}: {error}: {printable(line[:200])}") from None
    return KnownFailures(entries, tuple(comments))


def update(path: Path, failing: Mapping[tuple[str, str], bool]) -> tuple[int, int]:
    """Apply the outcomes of the tests that ran, by escaped asset and name.

    Return how many entries were added and removed.
    """
    known = read(path, missing_ok=True)
    old = {
        (escape(asset), name): entry
        for asset, tests in known.entries.items()
        for name, entry in tests.items()
    }
    keys = sorted(key for key in {*old, *failing} if failing.get(key, True))
    lines = [f"{_HEADER}{FORMAT}"]
    for key in keys:
        entry = old.get(key)
        lines += entry.comments if entry else ()
        lines.append("::".join(key) + (f"  # {entry.reason}" if entry and entry.reason else ""))
    text = "".join(f"{line}\n" for line in [*lines, *known.last_comments])
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(os.path.realpath(path), text.encode())
    return len(set(keys) - set(old)), len(set(old) - set(keys))


def escape(asset: str) -> str:
    """Percent-encode only what would break the line's syntax, or not be seen in a diff."""
    return "".join(
        quote(char, errors="surrogatepass")
        if char in "%:" or not char.isprintable() or (index == 0 and char in "# ")
        else char
        for index, char in enumerate(asset)
    )


def _lines(path: Path, missing_ok: bool) -> list[str]:
    try:
        data = path.read_bytes()
        return re.split("\r\n?|\n", data.decode("utf-8-sig"))
    except FileNotFoundError:
        if missing_ok:
            return []
        raise ValueError(f"{path} does not exist; --usdphysics-update-known creates it") from None
    except OSError as error:
        raise ValueError(f"{path} can't be read: {error.strerror}") from None
    except UnicodeDecodeError as error:
        number = data.count(b"\n", 0, error.start) + 1
        raise ValueError(f"{path}:{number}: not valid UTF-8; save the file as UTF-8") from None


def _check_header(line: str) -> None:
    header = re.fullmatch(rf"{_HEADER}(\d+)", line)
    if not header:
        raise ValueError(f"the first line must be '{_HEADER}1', not")
    if int(header[1]) != FORMAT:
        raise ValueError(f"this release reads format {FORMAT}; upgrade pytest-usdphysics to read")


def _parse(line: str) -> tuple[str, str, Entry]:
    """Return an entry with its asset and its test's name."""
    match = _ENTRY.fullmatch(line)
    if not match:
        raise ValueError("expected 'file::rule[prim]', then perhaps '  # a reason', not")
    rule = match["rule"]
    if rule in UNLISTABLE:
        raise ValueError(f"a {rule} failure can't be listed (see {UNLISTABLE[rule]})")
    if rule not in rules.NAMES:
        raise ValueError(f"unknown rule (did you mean {closest(rule, rules.NAMES)!r}?)")
    selection = match["inside"].split("+") if match["inside"] else []
    has_subject = selection and ":" not in selection[0]  # every choice has a colon
    subject = selection.pop(0) if has_subject else ""
    entry = Entry(CheckId(rule, subject, tuple(selection)), match["reason"] or "")
    return unquote(match["asset"], errors="surrogatepass"), entry.id.name, entry

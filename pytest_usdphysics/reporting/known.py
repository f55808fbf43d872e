"""The known-failures file. Users commit it, so every later release must read this format."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote

from ..files import write_atomically
from ..rules import RULES
from ..text import closest, printable

FORMAT = 1
_HEADER = f"# pytest-usdphysics known failures, format {FORMAT}"
_ANY_HEADER = re.compile(r"# pytest-usdphysics known failures, format (\d+)")
_ENTRY = re.compile(
    r"(?P<asset>.+?)::(?P<test>(?P<rule>[\w-]+)(?:\[[^\s\[\]]+\])?)(?:\s+#\s*(?P<reason>.*))?"
)


class Entry(NamedTuple):
    reason: str = ""
    comments: tuple[str, ...] = ()  # the comment lines above it


class KnownFailures(NamedTuple):
    entries: dict[str, dict[str, Entry]]  # by asset, then by test name
    last_comments: tuple[str, ...] = ()


def read(path: Path, missing_ok: bool) -> KnownFailures:
    """A ValueError names the file and the line at fault."""
    try:
        data = path.read_bytes()
        text = data.decode("utf-8-sig")
    except FileNotFoundError:
        if missing_ok:
            return KnownFailures({})
        raise ValueError(f"{path} does not exist; --usdphysics-update-known creates it") from None
    except OSError as error:
        raise ValueError(f"{path} can't be read: {error.strerror}") from None
    except UnicodeDecodeError as error:
        number = data.count(b"\n", 0, error.start) + 1
        raise ValueError(f"{path}:{number}: not valid UTF-8; save the file as UTF-8") from None
    entries: dict[str, dict[str, Entry]] = {}
    comments: list[str] = []
    lines = [(n, line.strip()) for n, line in enumerate(re.split("\r\n?|\n", text), 1)]
    for index, (number, line) in enumerate(entry for entry in lines if entry[1]):
        try:
            if index == 0:
                _check_header(line)
            elif line.startswith("#"):
                comments.append(line)
            else:
                asset, test, reason = _parse(line)
                twin = entries.setdefault(asset, {}).get(test, Entry())  # as a merge leaves them
                reason = "; ".join(dict.fromkeys(filter(None, (twin.reason, reason))))
                entries[asset][test] = Entry(reason, (*twin.comments, *comments))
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
        (escape(asset), test): entry
        for asset, tests in known.entries.items()
        for test, entry in tests.items()
    }
    keys = sorted(key for key in {*old, *failing} if failing.get(key, True))
    lines = [_HEADER]
    for key in keys:
        reason, comments = old.get(key, Entry())
        lines += [*comments, "::".join(key) + (f"  # {reason}" if reason else "")]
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


def _check_header(line: str) -> None:
    header = _ANY_HEADER.fullmatch(line)
    if not header:
        raise ValueError(f"the first line must be {_HEADER!r}, not")
    if int(header[1]) != FORMAT:
        raise ValueError(f"this release reads format {FORMAT}; upgrade pytest-usdphysics to read")


def _parse(line: str) -> tuple[str, str, str]:
    entry = _ENTRY.fullmatch(line)
    if not entry:
        raise ValueError("expected 'file::rule[prim]', then perhaps '  # a reason', not")
    if entry["rule"] == "load":
        raise ValueError("a load failure can't be listed (see usdphysics_allow_missing)")
    if entry["rule"] not in RULES:
        raise ValueError(f"unknown rule (did you mean {closest(entry['rule'], RULES)!r}?)")
    return unquote(entry["asset"], errors="surrogatepass"), entry["test"], entry["reason"] or ""

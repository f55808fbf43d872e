"""The known-failures file. Users commit it, so every later release must read this format."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote

from ..files import write_atomically
from ..text import closest, printable
from . import rule_loader

NEWEST_FORMAT = 2  # written only for entries of users' own tests, which format 1 lacks
_HEADER = "# pytest-usdphysics known failures, format "
_ENTRY = re.compile(
    r"(?P<asset>.+?)::(?P<test>(?P<rule>[\w-]+)(?:\[(?P<inside>[^\s\[\]]+)\])?)"
    r"(?:\s+#\s*(?P<reason>.*))?"
)
_OWN_TEST = re.compile(r"(?P<asset>[^:]+)::(?P<test>[^#:]+::[^#]*[^#\s])(?:\s+#\s*(?P<reason>.*))?")


class Entry(NamedTuple):
    """One line. It is matched to a test by its whole name, whatever the brackets hold."""

    rule: str = ""  # "" for one of the user's own tests, whose name is its pytest id
    # These two only tell whether a test that is missing from a run could have been in it.
    subject: str = ""
    choices: tuple[str, ...] = ()
    reason: str = ""
    comments: tuple[str, ...] = ()  # the comment lines above it


class Contents(NamedTuple):
    entries: dict[str, dict[str, Entry]]  # by asset, then by test name
    last_comments: tuple[str, ...] = ()


def read(path: str, missing_ok: bool) -> Contents:
    """A ValueError names the file and the line at fault."""
    entries: dict[str, dict[str, Entry]] = {}
    comments: list[str] = []
    version = 1
    lines = [(n, line.strip()) for n, line in enumerate(_lines(path, missing_ok), 1)]
    for index, (number, line) in enumerate(entry for entry in lines if entry[1]):
        try:
            if index == 0:
                version = _format_of(line)
            elif line.startswith("#"):
                comments.append(line)
            else:
                asset, name, entry = _parse(line, version)
                twin = entries.setdefault(asset, {}).get(name, entry)  # as a merge leaves them
                reason = "; ".join(dict.fromkeys(filter(None, (twin.reason, entry.reason))))
                all_comments = (*twin.comments, *comments)
                entries[asset][name] = entry._replace(reason=reason, comments=all_comments)
                comments = []
        except ValueError as error:
            raise ValueError(f"{path}:{number}: {error}: {printable(line[:200])}") from None
    return Contents(entries, tuple(comments))


def instead_of_listing(rule: str) -> str:
    """Return what to use for a rule whose entry would hide its next fault too, or else ""."""
    if rule not in rule_loader.NAMES:
        return "usdphysics_allow_missing"  # for `load`, be it an asset's test or a user's own
    return rule_loader.rule_named(rule).instead_of_listing


def update(
    path: str, failing: Mapping[tuple[str, str], bool], is_gone: Callable[[str], bool]
) -> tuple[int, int]:
    """Apply the outcomes of the tests that ran, by asset and test. Return the added and removed.

    `is_gone` tells whether a file, given from the rootdir, has been deleted.
    """
    known = read(path, missing_ok=True)
    old, outcomes = {}, {_spelt(*test): fails for test, fails in failing.items()}
    for asset, tests in known.entries.items():
        for name, entry in tests.items():
            old[key := _spelt(asset, name)] = entry
            if is_gone(asset) or (not entry.rule and is_gone(name.partition("::")[0])):
                outcomes[key] = False
    keys = sorted(key for key in {*old, *outcomes} if outcomes.get(key, True))
    has_own_tests = any("::" in name for _, name in keys)
    lines = [f"{_HEADER}{NEWEST_FORMAT if has_own_tests else 1}"]
    for key in keys:
        entry = old.get(key, Entry())
        lines += [*entry.comments, "::".join(key) + (entry.reason and f"  # {entry.reason}")]
    text = "".join(f"{line}\n" for line in [*lines, *known.last_comments])
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    write_atomically(os.path.realpath(path), text.encode(), durably=True)
    return len(set(keys) - set(old)), len(set(old) - set(keys))


def _spelt(asset: str, name: str) -> tuple[str, str]:
    """Return an entry's asset and test as the file spells them."""
    asset = re.sub("^[# ]", lambda start: quote(start[0]), _escape(asset, "%:"))
    return asset, _escape(name, "%#") if "::" in name else name


def _escape(text: str, reserved: str) -> str:
    """Percent-encode only what would break the line's syntax, or not be seen in a diff."""
    return "".join(
        quote(char, errors="surrogatepass") if char in reserved or not char.isprintable() else char
        for char in text
    )


def _lines(path: str, missing_ok: bool) -> list[str]:
    try:
        data = Path(path).read_bytes()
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


def _format_of(line: str) -> int:
    header = re.fullmatch(rf"{_HEADER}(\d+)", line)
    if not header:
        raise ValueError(f"the first line must be '{_HEADER}1', not")
    if not 1 <= int(header[1]) <= NEWEST_FORMAT:
        newest = f"this release reads up to format {NEWEST_FORMAT}"
        raise ValueError(f"{newest}; upgrade pytest-usdphysics to read")
    return int(header[1])


def _parse(line: str, version: int) -> tuple[str, str, Entry]:
    """Return an entry with its asset and its test's name."""
    if version >= 2 and (own := _OWN_TEST.fullmatch(line)):
        asset, test = (unquote(own[part], errors="surrogatepass") for part in ("asset", "test"))
        return asset, test, Entry(reason=own["reason"] or "")
    match = _ENTRY.fullmatch(line)
    if not match:
        raise ValueError("expected 'file::rule[prim]', then perhaps '  # a reason', not")
    rule = match["rule"]
    if rule not in ("load", *rule_loader.NAMES):
        raise ValueError(f"unknown rule (did you mean {closest(rule, rule_loader.NAMES)!r}?)")
    if instead := instead_of_listing(rule):
        raise ValueError(f"a {rule} failure can't be listed (see {instead})")
    words = (match["inside"] or "").split("+")
    choices = tuple(word for word in words if ":" in word)  # no subject has a colon
    subject = "+".join(word for word in words if word not in choices)
    asset = unquote(match["asset"], errors="surrogatepass")
    return asset, match["test"], Entry(rule, subject, choices, match["reason"] or "")

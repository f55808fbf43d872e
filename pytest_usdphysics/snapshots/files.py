"""Snapshot files: where they lie, their header, and format 2, which an update writes.

Users commit them, so every later release must read them.
"""

import contextlib
import functools
import os
import re
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple
from urllib.parse import unquote

from ..files import open_layer, write_atomically
from ..model.checks import FileChange
from ..text import count, percent_encoded, printable
from .description import APPLIED, DescribedPrim, Prims

FOLDER, SUFFIX = "__snapshots__", ".snap"
HEADER = "# pytest-usdphysics snapshot, format "
NEWEST_FORMAT = 2

_LONGEST_LINE = 160
_GOES_ON = "      "  # starts a line that continues a long value
_escaped = functools.partial(percent_encoded, reserved=" =")
_BREAK = re.compile(r"(?<=[,;]) (?=\S)")


class BadSnapshot(Exception):
    """The cause follows the name of the file."""

    def __init__(self, line: int, cause: str, *, is_newer: bool = False) -> None:
        self.line, self.cause, self.is_newer = line, cause, is_newer


def bad_line(number: int, line: str) -> BadSnapshot:
    return BadSnapshot(number, f"has a line that is no part of a snapshot: {printable(line[:80])}")


def snapshot_path(asset: str) -> str:
    folder, name = os.path.split(asset)
    return os.path.join(folder, FOLDER, name + SUFFIX)


def has_our_header(data: bytes) -> bool:
    """Other tools keep .snap files in folders of that name too."""
    return data.removeprefix(b"\xef\xbb\xbf").startswith(HEADER.encode())


def format_and_lines(data: bytes) -> tuple[int, list[str]]:
    """Return the number in the header, and the lines after it."""
    try:
        header, *lines = re.split("\r\n?|\n", data.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise BadSnapshot(data.count(b"\n", 0, error.start) + 1, "is not valid UTF-8") from None
    if not (number := re.fullmatch(rf"{HEADER}([1-9]\d{{0,8}})\s*", header)):
        raise BadSnapshot(1, f"doesn't start with '{HEADER}{NEWEST_FORMAT}'")
    if int(number[1]) > NEWEST_FORMAT:
        cause = f"has format {number[1]}, and this release reads up to format {NEWEST_FORMAT}"
        raise BadSnapshot(1, cause, is_newer=True)
    return int(number[1]), lines


def make_change(change: FileChange) -> None:
    """It may raise an OSError."""
    folder = os.path.dirname(change.path)
    if change.content is None:
        os.unlink(change.path)
        with contextlib.suppress(OSError):  # it holds other files
            os.rmdir(folder)
    else:
        os.makedirs(folder, exist_ok=True)
        write_atomically(os.path.realpath(change.path), change.content, durably=True)


def finish_update(rules: Container[str], files_in_run: Iterable[str], changed: int) -> str:
    """Remove the snapshots of deleted assets, which have no test to do so. Say what was done."""
    if "snapshot" not in rules:
        raise ValueError(
            "no asset has the rule snapshot, so none was written. Add it to the rules, "
            "as in --usdphysics-rules=strict,snapshot"
        )
    orphans = list(filter(_is_orphan, files_in_run))
    for path in orphans:
        make_change(FileChange(path, None))
    removed = f", {len(orphans):,} of deleted assets removed" if orphans else ""
    return f"{count(changed, 'snapshot')} updated{removed}"


def _is_orphan(path: str) -> bool:
    """Tell whether a file is our snapshot of an asset that is gone."""
    folder, name = os.path.split(path)
    asset = os.path.join(os.path.dirname(folder), name.removesuffix(SUFFIX))
    if snapshot_path(asset) != path or os.path.lexists(asset):
        return False
    with open_layer(path) as file:
        return has_our_header(file.read(100))


class PrimChange(NamedTuple):
    """What a variant makes of one prim. A role of "" removes the prim, and None a value."""

    role: str
    values: Mapping[str, str | None] = {}


class Snapshot(NamedTuple):
    covers: Sequence[str]  # the topics of a description that it records
    authored: Prims
    variants: Mapping[str, Mapping[str, PrimChange]]  # by tag, and then by path
    missing: Sequence[str] = ()  # the files that were missing, and waived, when it was written
    is_format_1: bool = False

    def with_variant(self, tag: str) -> Prims:
        return _changed(self.authored, self.variants.get(tag, {}))


def _changed(authored: Prims, changes: Mapping[str, PrimChange]) -> Prims:
    prims = dict(authored)
    for path, change in changes.items():
        values = {**prims.pop(path, DescribedPrim("", {})).values, **change.values}
        if change.role:
            kept = {key: text for key, text in values.items() if text is not None}
            prims[path] = DescribedPrim(change.role, kept)
    return prims


def render(snapshot: Snapshot) -> bytes:
    lines = [f"{HEADER}2", f"covers {' '.join(snapshot.covers)}"]
    lines += (f"missing {_escaped(path)}" for path in sorted(snapshot.missing))
    for path, prim in sorted(snapshot.authored.items()):
        lines += _prim_lines(path, PrimChange(prim.role, prim.values))
    for tag, changes in sorted(snapshot.variants.items()):
        lines += ["", f"variant {_escaped(tag)}"]
        for path, change in sorted(changes.items()):
            lines += _prim_lines(path, change)
    return "".join(f"{line}\n" for line in lines).encode()


def _prim_lines(path: str, change: PrimChange) -> Iterator[str]:
    yield ""
    yield f"{change.role or 'no'} {_escaped(path)}"
    for key, text in change.values.items():
        if text is None:
            yield f"  no {_escaped(key)}"
        elif text == APPLIED:
            yield f"  {_escaped(key)}"
        else:
            yield from _wrapped(f"  {_escaped(key)} =", percent_encoded(text, ""))


def _wrapped(line: str, text: str) -> Iterator[str]:
    for part in _BREAK.split(text):
        if len(line) + 1 + len(part) <= _LONGEST_LINE:
            line += f" {part}"
        else:
            yield line
            line = _GOES_ON + part
    yield line


def parse(lines: Sequence[str]) -> Snapshot:
    """`lines` are those after the header. One that is out of place, as after a merge, is bad."""
    covers, missing, tag = list[str](), [], ""
    sections: dict[str, dict[str, PrimChange]] = {"": {}}  # by tag
    values: dict[str, str | None] | None = None  # of the prim that is being read
    for number, line in _whole_lines(lines):
        if line[0].isspace():
            key, text = _key_and_text(line.strip())
            if not key or values is None or key in values or (text is None and not tag):
                raise bad_line(number, line)
            values[key] = text
            continue
        values, section = None, sections[tag]
        match list(map(unquote, line.split())):
            case ["covers", *topics] if not covers:
                covers = topics
            case ["missing", path]:
                missing.append(path)
            case ["variant", name] if name not in sections:
                tag, sections[name] = name, {}
            case ["no", path] if tag and path not in section:
                section[path] = PrimChange("")
            case [role, path] if role.isalpha() and path.startswith("/") and path not in section:
                section[path] = PrimChange(role, values := {})
            case _:
                raise bad_line(number, line)
    authored = _changed({}, sections.pop(""))
    if not (covers and authored):
        raise BadSnapshot(len(lines), "ends before it has described anything")
    return Snapshot(covers, authored, sections, missing)


def _whole_lines(lines: Sequence[str]) -> list[tuple[int, str]]:
    """Join the lines of each long value, and give each line its number."""
    whole: list[tuple[int, str]] = []
    for number, line in enumerate(lines, 2):
        if whole and line.startswith(_GOES_ON):
            whole[-1] = whole[-1][0], f"{whole[-1][1]} {line.strip()}"
        elif line.strip():
            whole.append((number, line.rstrip()))
    return whole


def _key_and_text(line: str) -> tuple[str, str | None]:
    """The key is "" if the line is none of a prim's."""
    match line.split(" ", 2):
        case [key]:
            return unquote(key), APPLIED
        case ["no", key]:
            return unquote(key), None
        case [key, "=", *text]:
            return unquote(key), unquote("".join(text))
    return "", None

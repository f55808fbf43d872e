"""The snapshot file. Users commit it, so every later release must read this format."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from urllib.parse import quote, unquote

from ..text import printable
from .fields import Fields, Snapshot, Subject

FORMAT = 1
FOLDER, SUFFIX = "__snapshots__", ".snap"
_HEADER = "# pytest-usdphysics snapshot, format "
_KINDS = ("stage", "missing", "body", "joint", "root")


class BadSnapshot(Exception):
    def __init__(self, line: int, cause: str, *, is_newer: bool = False) -> None:
        self.line, self.cause, self.is_newer = line, cause, is_newer


def snapshot_path(asset: str) -> str:
    folder, name = os.path.split(asset)
    return os.path.join(folder, FOLDER, name + SUFFIX)


def is_ours(data: bytes) -> bool:
    """Other tools keep .snap files in folders of that name too."""
    return data.removeprefix(b"\xef\xbb\xbf").startswith(_HEADER.encode())


def render(snapshot: Snapshot) -> bytes:
    lines = [f"{_HEADER}{FORMAT}"]
    sections: dict[str, Mapping[Subject, Fields | None]] = {"": snapshot.authored}
    sections.update(sorted(snapshot.variants.items()))
    for tag, entries in sections.items():
        if tag:
            lines += ["", f"variant {_escape(tag)}"]
        for subject in sorted(entries, key=lambda each: (_KINDS.index(each.kind), each.name)):
            lines.append(line_of(subject, entries[subject]))
    return "".join(f"{line}\n" for line in lines).encode()


def line_of(subject: Subject, fields: Fields | None) -> str:
    start = f"{subject.kind} {_escape(subject.name)}"
    if fields is None:
        return f"no {start}"
    return " ".join([start, *(f"{_escape(key)}={_escape(text)}" for key, text in fields.items())])


def parse(data: bytes) -> Snapshot:
    try:
        header, *lines = re.split("\r\n?|\n", data.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise BadSnapshot(data.count(b"\n", 0, error.start) + 1, "is not valid UTF-8") from None
    if not (version := re.fullmatch(rf"{_HEADER}(\d+)\s*", header)):
        raise BadSnapshot(1, f"doesn't start with '{_HEADER}{FORMAT}'")
    if int(version[1]) != FORMAT:
        cause = f"has format {version[1]}, and this release reads format {FORMAT}"
        raise BadSnapshot(1, cause, is_newer=int(version[1]) > FORMAT)
    snapshot, tag = Snapshot({}, {}), ""
    for number, line in enumerate(lines, 2):
        try:
            tag = _add_line(snapshot, tag, line.split())
        except ValueError:
            cause = f"has a line that is no part of a snapshot: {printable(line[:80])}"
            raise BadSnapshot(number, cause) from None
    return snapshot


def _add_line(snapshot: Snapshot, tag: str, words: list[str]) -> str:
    """Return the tag of the section that the next line is in."""
    match words:
        case []:
            pass
        case ["variant", name] if unquote(name) not in snapshot.variants:
            tag = unquote(name)
            snapshot.variants[tag] = {}
        case ["no", kind, name] if tag and kind in _KINDS:
            snapshot.variants[tag][Subject(kind, unquote(name))] = None
        case [kind, name, *pairs] if kind in _KINDS:
            subject = Subject(kind, unquote(name))
            if subject in (snapshot.variants[tag] if tag else snapshot.authored):
                raise ValueError
            fields = {unquote(k): unquote(text) for k, text in (pair.split("=") for pair in pairs)}
            if tag:
                snapshot.variants[tag][subject] = fields
            else:
                snapshot.authored[subject] = fields
        case _:
            raise ValueError
    return tag


def _escape(word: str) -> str:
    """Percent-encode only what would break a line's syntax, or not be seen in a diff."""
    return "".join(
        quote(char, errors="replace") if char in " %=" or not char.isprintable() else char
        for char in word
    )

"""The lines of a format 1 file."""

from __future__ import annotations

from collections.abc import Sequence
from urllib.parse import unquote

from ..files import bad_line
from .fields import Snapshot, Subject

_KINDS = ("stage", "missing", "body", "joint", "root")


def parse(lines: Sequence[str]) -> Snapshot:
    """`lines` are those after the header."""
    snapshot, tag = Snapshot({}, {}), ""
    for number, line in enumerate(lines, 2):
        try:
            tag = _add_line(snapshot, tag, line.split())
        except ValueError:
            raise bad_line(number, line) from None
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

"""The line of a prim in a text layer. USD has no API for it."""

from __future__ import annotations

import os
import re

from ..files import layer_text
from ..model import Source

_COMMENT = r"\#[^\n]*|//[^\n]*|/\*.*?\*/"
_STRING = "|".join(
    [rf"{q * 3}(?:\\.|[^\\])*?{q * 3}" for q in "\"'"]
    + [rf"{q}(?:\\.|[^\\{q}\n])*{q}" for q in "\"'"]
)
_TOKEN = re.compile(
    rf"""
      {_COMMENT}
    | \[[^\]\["'@<\#/]*\]                # an array of numbers, in one step
    | @@@(?:\\@@@|.)*?@@@(?!@) | @[^@\n]*@ | <[^>\n]*>
    | (?<![\w:])variantSet(?:[ \t]|/\*.*?\*/)+ (?P<set>{_STRING}) (?:\s|/\*.*?\*/)* =
    | (?P<string>{_STRING})
    | (?P<mark>[()\[\]{{}}=])
    """,
    re.VERBOSE | re.DOTALL,
)


class LineFinder:
    """Reads each layer once, and only when one of its lines is asked for."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._lines: dict[str, dict[str, int]] = {}

    def __call__(self, source: Source) -> int:
        """Return the line, or 0 for a binary layer."""
        if source.file not in self._lines:
            self._lines[source.file] = prim_lines(layer_text(os.path.join(self._root, source.file)))
        return self._lines[source.file].get(source.spec, 0)


def prim_lines(text: str) -> dict[str, int]:
    """Map the path of every prim and variant spec to its line.

    No keyword needs reading: outside brackets, a string that is followed by a brace with
    no `=` between them names a prim or a variant. Any other brace holds values.
    """
    lines: dict[str, int] = {}
    scopes: list[str] = ["/"]  # the path of each open brace; that of a variant set ends in "="
    opening = ""  # the path that a brace would open now
    opening_at = nesting = counted = 0
    line = 1
    for token in _TOKEN.finditer(text):
        mark = token["mark"]
        if nesting:
            nesting += (mark in ("(", "[", "{")) - (mark in (")", "]", "}"))
        elif token["set"]:
            opening = f"{scopes[-1]}{{{_unquote(token['set'])}="
        elif token["string"]:
            scope, name = scopes[-1], _unquote(token["string"])
            joiner = "" if scope[-1] in "/}=" else "/"
            opening, opening_at = scope + joiner + name + "}" * (scope[-1] == "="), token.start()
        elif mark == "{" and opening:
            if opening[-1] != "=":
                line, counted = line + text.count("\n", counted, opening_at), opening_at
                lines[opening] = line
            scopes.append(opening)
            opening = ""
        elif mark in ("(", "[", "{"):
            nesting = 1
        elif mark:
            opening = ""
            if mark == "}" and len(scopes) > 1:
                scopes.pop()
    return lines


def _unquote(string: str) -> str:
    return string.strip(string[0])

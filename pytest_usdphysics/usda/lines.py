"""The line of a prim or a property in a text layer. USD has no API for it."""

from __future__ import annotations

import re

COMMENT = r"\#[^\n]*|//[^\n]*|/\*.*?\*/"
STRING = "|".join(
    [rf"{q * 3}(?:\\.|[^\\])*?{q * 3}" for q in "\"'"]
    + [rf"{q}(?:\\.|[^\\{q}\n])*{q}" for q in "\"'"]
)
NUMBERS = r"""\[[^\]\["'@<\#/]*\]"""  # a whole array: a mesh has too many to take one by one
PATH = r"@@@(?:\\@@@|.)*?@@@(?!@)|@[^@\n]*@|<[^>\n]*>"  # of a file or of a prim
_TOKEN = re.compile(
    rf"""
      {COMMENT} | {NUMBERS} | {PATH}
    | (?<![\w:])variantSet(?:[ \t]|/\*.*?\*/)+ (?P<set>{STRING}) (?:\s|/\*.*?\*/)* =
    | (?P<string>{STRING})
    | (?<![\w:])(?P<property>\w+:[\w:]+)  # those that we point at all have a namespace
    | (?P<mark>[()\[\]{{}}=])
    """,
    re.VERBOSE | re.DOTALL,
)


def spec_lines(text: str) -> dict[str, int]:
    """Map the path of every prim, variant and namespaced property to its line.

    No keyword needs reading: outside brackets, a string that is followed by a brace with
    no `=` between them names a prim or a variant. Any other brace holds values.
    """
    lines: dict[str, int] = {}
    scopes: list[str] = ["/"]  # the path of each open brace; that of a variant set ends in "="
    opening = ""  # the path that a brace would open now
    opening_line = line = 1
    depth = counted = 0  # of brackets that hold values; of the text whose lines are counted
    for token in _TOKEN.finditer(text):
        mark = token["mark"]
        if depth:
            depth += (mark in ("(", "[", "{")) - (mark in (")", "]", "}"))
            continue
        line, counted = line + text.count("\n", counted, token.start()), token.start()
        if token["property"]:
            lines.setdefault(f"{scopes[-1]}.{token['property']}", line)
        elif token["set"]:
            opening = f"{scopes[-1]}{{{unquote(token['set'])}="
        elif token["string"]:
            opening, opening_line = child_path(scopes[-1], unquote(token["string"])), line
        elif mark == "{" and opening:
            if not opening.endswith("="):
                lines[opening] = opening_line
            scopes.append(opening)
            opening = ""
        elif mark in ("(", "[", "{"):
            depth = 1
        elif mark:
            opening = ""
            if mark == "}" and len(scopes) > 1:
                scopes.pop()
    return lines


def child_path(scope: str, name: str) -> str:
    if scope.endswith("="):  # in a variant set, so it names a variant
        return f"{scope}{name}}}"
    return scope + name if scope.endswith(("/", "}")) else f"{scope}/{name}"


def unquote(string: str) -> str:
    return string.strip(string[0])

"""Where each prim, property and list of schemas stands in a text layer. USD has no API for it."""

from __future__ import annotations

import bisect
import functools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from .files import absolute, layer_text
from .model.paths import Source
from .text import place, printable, shown

COMMENT = r"\#[^\n]*|//[^\n]*|/\*.*?\*/"
STRING = "|".join(
    [rf"{q * 3}(?:\\.|[^\\])*?{q * 3}" for q in "\"'"]
    + [rf"{q}(?:\\.|[^\\{q}\n])*{q}" for q in "\"'"]
)
PATH = r"@@@(?:\\@@@|.)*?@@@(?!@)|@[^@\n]*@|<[^>\n]*>"  # of a file or of a prim
# A whole array or tuple of numbers is one token: a mesh has too many to take one by one.
_NUMBERS = r"""\[[^\]\["'@<\#/]*\] | \([-+\d.,e ]+\)"""
_TOKEN = re.compile(
    rf"""[ \t]* (?: (?P<word> [^\s()\[\]{{}}=,;"'@<\#/]+ | [=,;\n] | {STRING} | {PATH} )
    | (?P<numbers> {_NUMBERS} ) | (?P<opening> [(\[{{] ) | (?P<closing> [)\]}}] ) | {COMMENT} )""",
    re.VERBOSE | re.DOTALL,
)


class Token(NamedTuple):
    """A word, a string, a mark, or a pair of brackets with all that is between them."""

    start: int
    end: int
    text: str  # of brackets, only the opening one
    inside: Sequence[Token] = ()

    @property
    def is_string(self) -> bool:
        return self.text[0] in "\"'"

    @property
    def unquoted(self) -> str:
        return self.text.strip(self.text[0])


class Statement(NamedTuple):
    """A property or a piece of metadata, as in `prepend rel physics:body0 = </Base>`."""

    start: int
    end: int
    declaration: Sequence[Token]  # what comes before the `=`, the name last
    value: Token | None

    @property
    def name(self) -> str:
        return self.words[-1].partition(".")[0] if self.words else ""  # without `.timeSamples`

    @property
    def words(self) -> list[str]:
        return [token.text for token in self.declaration]


class Block(NamedTuple):
    """A prim or a variant."""

    start: int
    name: Token
    metadata: Token | None  # its parentheses
    body: Token  # its braces

    def properties(self) -> list[Statement]:
        return [_statement(line) for line in _lines(self.body.inside) if not _has_body(line)]

    def statements_of(self, name: str) -> list[Statement]:
        return [each for each in self.properties() if each.name == name]

    def schema_lists(self) -> dict[str, Statement]:
        """Return the `apiSchemas` statements by their first word, such as "prepend"."""
        statements = map(_statement, _lines(self.metadata.inside if self.metadata else ()))
        return {each.words[0]: each for each in statements if each.name == "apiSchemas"}


class LayerText:
    """Only the prims on the way to one that is asked for are taken apart."""

    def __init__(self, text: str) -> None:
        self._line_ends = [match.start() for match in re.finditer("\n", text)]
        self._children = {"": dict(_blocks_in(_tokens(text)))}  # by path, and then by last step

    def block(self, path: str) -> Block | None:
        """Find a prim or a variant by its path in the layer."""
        parent, step = split_path(path)
        unread = []
        above = parent
        while above not in self._children:
            unread.append(above)
            above = split_path(above)[0]
        for each in reversed(unread):
            block = self.block(each)
            self._children[each] = dict(_blocks_in(block.body.inside)) if block else {}
        return self._children[parent].get(step)

    def line(self, path: str, attribute: str = "") -> int:
        """Return the line of a prim's property, or else of the prim; 0 if it isn't there."""
        if not (block := self.block(path)):
            return 0
        statements = block.statements_of(attribute) if attribute else ()
        name = statements[0].declaration[-1] if statements else block.name
        return bisect.bisect(self._line_ends, name.start) + 1


def split_path(path: str) -> tuple[str, str]:
    """Split off the last step, as "/Robot{kit=a}" and "Arm". Above a root prim is ""."""
    start = path.rfind("{") if path.endswith("}") else max(map(path.rfind, "/}")) + 1
    return path[:start].removesuffix("/"), path[start:]


def _tokens(text: str) -> list[Token]:
    tokens: list[Token] = []
    around: list[tuple[int, list[Token]]] = []  # each open bracket, with the tokens before it
    new = functools.partial(tuple.__new__, Token)  # as Token(), in half the time
    for match in _TOKEN.finditer(text):
        kind = match.lastgroup
        if kind == "word":
            tokens.append(new((match.start(kind), match.end(), match[kind], ())))
        elif kind == "numbers":
            tokens.append(Token(start := match.start(kind), match.end(), text[start]))
        elif kind == "opening":
            around.append((match.start(kind), tokens))
            tokens = []
        elif kind == "closing" and around:
            inside, (start, tokens) = tokens, around.pop()
            tokens.append(Token(start, match.end(), text[start], inside))
    return around[0][1] if around else tokens


def _blocks_in(tokens: Sequence[Token]) -> Iterator[tuple[str, Block]]:
    """Yield the prims and variants among some tokens, each with the last step of its path."""
    for line in filter(_has_body, _lines(tokens)):
        is_set = line[0].text == "variantSet" and len(line) > 1
        for header in _lines(line[-1].inside, are_variants=True) if is_set else [line]:
            if name := next((token for token in header if token.is_string), None):
                metadata = next((token for token in header if token.text == "("), None)
                step = f"{{{line[1].unquoted}={name.unquoted}}}" if is_set else name.unquoted
                yield step, Block(header[0].start, name, metadata, header[-1])


def _lines(tokens: Sequence[Token], *, are_variants: bool = False) -> Iterator[list[Token]]:
    """Split tokens into statements. A prim or a variant goes on to the end of its braces."""
    line: list[Token] = []
    for token in tokens:
        is_separator = token.text in ("\n", ";")
        if not is_separator:
            line.append(token)
        if line and (token.text == "{" if are_variants or _has_body(line) else is_separator):
            yield line
            line = []
    if line:
        yield line


def _has_body(line: Sequence[Token]) -> bool:
    return line[0].text in ("def", "over", "class", "variantSet")


def _statement(line: Sequence[Token]) -> Statement:
    words = [token.text for token in line]
    if "=" in words[:-1]:
        equals = words.index("=")
        return Statement(line[0].start, line[-1].end, line[:equals], line[equals + 1])
    declaration = [token for token in line if token.text != "("]
    return Statement(line[0].start, line[-1].end, declaration, None)


class LineFinder:
    """Reads each layer once, and only when one of its lines is asked for."""

    def __init__(self, root: str, unsaved: Iterable[str] = ()) -> None:
        """The files of the `unsaved` layers don't hold what was checked, so give no lines."""
        self._root = root
        self._texts: dict[str, LayerText | None] = dict.fromkeys(unsaved)

    def line(self, source: Source, attribute: str = "") -> int:
        """Return the line of a prim, or of one of its properties; 0 in a binary layer."""
        if source.line:
            return source.line
        if source.file not in self._texts:
            text = layer_text(absolute(source.file, self._root))
            self._texts[source.file] = LayerText(text) if text else None
        layer = self._texts[source.file]
        return layer.line(source.spec, attribute) if layer else 0

    def where(self, source: Source | None, attribute: str = "") -> str:
        """Return `file:line`, or where there are no lines, the prim's path in that layer."""
        if not source:
            return ""
        if line := self.line(source, attribute):
            return place(source.file, line)
        return f"{printable(source.file)} {shown(source.spec)}"

"""Where each prim, property and list of schemas stands in the text of a layer that USD accepts."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .lines import COMMENT, NUMBERS, PATH, STRING, child_path, unquote

_TOKEN = re.compile(
    rf"""{COMMENT} | (?P<token> {NUMBERS} | {PATH} | {STRING} | [()\[\]{{}}=,;\n]
    | [^\s()\[\]{{}}=,;"'@<\#/]+ )""",
    re.VERBOSE | re.DOTALL,
)


class Token(NamedTuple):
    """A word, a string, a mark, or a pair of brackets with all that is between them."""

    start: int
    end: int
    text: str  # of brackets, only the opening one
    inside: Sequence[Token] = ()


class Statement(NamedTuple):
    """A property or a piece of metadata, as in `prepend rel physics:body0 = </Base>`."""

    start: int
    end: int
    declaration: Sequence[Token]  # what comes before the `=`, the name last
    value: Token | None

    @property
    def name(self) -> str:
        return self.declaration[-1].text.partition(".")[0]  # without `.timeSamples`

    @property
    def words(self) -> list[str]:
        return [token.text for token in self.declaration]


@dataclasses.dataclass
class Block:
    """A prim or a variant."""

    start: int
    name: Token
    metadata: Token | None  # its parentheses
    body: Token  # its braces
    parent: str  # the path of the block around it; "/" for a root prim
    properties: list[Statement] = dataclasses.field(default_factory=list)

    def statements_of(self, name: str) -> list[Statement]:
        return [each for each in self.properties if each.name == name]

    def schema_lists(self) -> dict[str, Statement]:
        """Return the `apiSchemas` statements by their first word, such as "prepend"."""
        statements = map(_statement, _lines(self.metadata.inside if self.metadata else ()))
        return {each.words[0]: each for each in statements if each.name == "apiSchemas"}


def find_blocks(text: str) -> dict[str, Block]:
    """Return every prim and variant, by its path in the layer."""
    blocks: dict[str, Block] = {}
    scopes: list[tuple[str, Sequence[Token]]] = [("/", _tokens(text))]
    for path, tokens in scopes:
        for line in _lines(tokens):
            if line[0].text == "variantSet":
                variant_set = f"{path}{{{unquote(line[1].text)}="
                children = [(variant_set, each) for each in _variants(line[-1].inside)]
            elif line[0].text in ("def", "over", "class"):
                children = [(path, line)]
            else:
                children = []
                if path in blocks:
                    blocks[path].properties.append(_statement(line))
            for scope, header in children:
                name = next(token for token in header if token.text[0] in "\"'")
                metadata = next((token for token in header if token.text == "("), None)
                child = child_path(scope, unquote(name.text))
                blocks[child] = Block(header[0].start, name, metadata, header[-1], path)
                scopes.append((child, header[-1].inside))
    return blocks


def _tokens(text: str) -> list[Token]:
    open_brackets: list[Token] = []
    levels: list[list[Token]] = [[]]
    for match in _TOKEN.finditer(text):
        if not (word := match["token"]):
            continue
        if word in ("(", "[", "{"):
            open_brackets.append(Token(*match.span(), word))
            levels.append([])
        elif word in (")", "]", "}"):
            inside = levels.pop()
            levels[-1].append(open_brackets.pop()._replace(end=match.end(), inside=inside))
        else:
            levels[-1].append(Token(*match.span(), "[" if word[0] == "[" else word))
    return levels[0]


def _lines(tokens: Sequence[Token]) -> Iterator[list[Token]]:
    """Split tokens into statements. A prim or a variant set goes on to the end of its braces."""
    line: list[Token] = []
    for token in tokens:
        has_body = bool(line) and line[0].text in ("def", "over", "class", "variantSet")
        is_separator = token.text in ("\n", ";")
        if not is_separator:
            line.append(token)
        if line and (token.text == "{" if has_body else is_separator):
            yield line
            line = []
    if line:
        yield line


def _variants(tokens: Sequence[Token]) -> Iterator[list[Token]]:
    header: list[Token] = []
    for token in tokens:
        if token.text not in ("\n", ";"):
            header.append(token)
        if token.text == "{":
            yield header
            header = []


def _statement(line: Sequence[Token]) -> Statement:
    words = [token.text for token in line]
    if "=" in words:
        equals = words.index("=")
        return Statement(line[0].start, line[-1].end, line[:equals], line[equals + 1])
    declaration = [token for token in line if token.text != "("]
    return Statement(line[0].start, line[-1].end, declaration, None)

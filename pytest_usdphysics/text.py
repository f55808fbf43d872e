"""Wording helpers, and the escapes that keep text from assets inert."""

import contextlib
import difflib
import io
import os
import re
import shlex
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal
from urllib.parse import quote

FrontEnd = Literal["pytest", "command", "python"]
LONGEST_PATH = 120


def printable(text: str) -> str:
    """Escape what a terminal, XML, xdist or a CI log would act on or choke on."""
    if not text.isprintable():
        text = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
    if "::" in text or "##" in text:
        # GitHub obeys "::name::" at the start of a line; it and Azure obey "##[" anywhere.
        text = re.sub(r"^(\s*):(?=:)", r"\1\\x3a", text)
        text = re.sub(r"#(?=#(vso)?\[)", r"\\x23", text)
    return text


def printable_lines(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))


def percent_encoded(text: str, reserved: str) -> str:
    """Encode only what would break a stored line's syntax, or not be seen in a diff."""
    special = {char for char in set(text) if char in f"%{reserved}" or not char.isprintable()}
    return text.translate({ord(char): quote(char, errors="surrogatepass") for char in special})


def indented(text: str) -> str:
    return textwrap.indent(text, "  ")


def place(file: str, line: int) -> str:
    return printable(f"{file}:{line}" if line else file)


def short(path: str) -> str:
    """Drop names from the middle of a very deep prim path.

    The start says which robot is meant, and the end which part of it. Most room goes to the
    start, since the robot may lie deep in a scene.
    """
    names = path.split("/")
    if len(path) <= LONGEST_PATH or len(names) <= 7:
        return path
    end, kept = names[-2:], 4
    while len("/".join([*names[: kept + 1], "...", *end])) <= LONGEST_PATH:
        kept += 1
    return "/".join([*names[:kept], "...", *end])


def shown(path: str) -> str:
    """Write a prim path for a sentence, as USDA does."""
    return f"<{short(path)}>"


def as_list(value: object) -> list[object]:
    """Read a setting that may be one value or a collection of them."""
    is_collection = isinstance(value, Iterable) and not isinstance(value, str | bytes)
    return list(value) if is_collection else [value]  # type: ignore[call-overload]


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def some(words: Sequence[str], most: int = 5, between: str = ", ") -> str:
    more = f" and {len(words) - most:,} more" if len(words) > most else ""
    return between.join(words[:most]) + more


def at_most(most: int, lines: Sequence[str]) -> list[str]:
    """Cut a list of lines short, and end it with how many are left out."""
    return [*lines[:most], *([f"... and {len(lines) - most:,} more"] if lines[most:] else ())]


def closest(word: str, choices: Iterable[str], cutoff: float = 0.0) -> str:
    """Return the choice most like the word in any letter case, or "" if none is like enough."""
    return next((choice for _, choice in ranked(word, choices, cutoff)), "")


def ranked(word: str, choices: Iterable[str], cutoff: float) -> list[tuple[float, str]]:
    """Return the two choices most like the word, each with its likeness from 0 to 1."""
    choices = list(choices)
    best = difflib.get_close_matches(word.lower(), map(str.lower, choices), n=2, cutoff=cutoff)
    scored = [
        (difflib.SequenceMatcher(None, choice.lower(), word.lower()).ratio(), choice)
        for choice in choices
        if choice.lower() in best
    ]
    return sorted(scored, reverse=True)[:2]


def vector(numbers: Sequence[float]) -> str:
    """Write numbers as USDA does, without rounding noise such as 1e-17 or -0."""
    return f"({', '.join(f'{round(number, 9) + 0.0:.8g}' for number in numbers)})"


def option(front_end: FrontEnd, key: str, value: str = "") -> str:
    """Name a setting as the user has to type it. Without a value, pytest's is its ini key."""
    if front_end == "python":
        return f"{key}={value!r}" if value else key
    if front_end == "pytest" and not value:
        return f"usdphysics_{key}"
    flag = ("--usdphysics-" if front_end == "pytest" else "--") + key.replace("_", "-")
    return f"{flag}={shell_word(value)}" if value else flag


def shell_word(word: str) -> str:
    """Quote a word of a command that the user may paste."""
    if os.name == "nt":
        # No quotes keep both cmd and PowerShell from acting on these four. A glob takes the "?".
        word = re.sub(r'["$`%]', "?", word)
        return word if re.fullmatch(r"[\w=:./-]+", word) else f'"{word}"'
    return shlex.quote(word)


@contextlib.contextmanager
def escaping_what_it_cant_encode(stream: object) -> Iterator[None]:
    """Let a stream print any character, if only as an escape."""
    if not isinstance(stream, io.TextIOWrapper):
        yield
        return
    errors = stream.errors
    stream.reconfigure(errors="backslashreplace")
    try:
        yield
    finally:
        stream.reconfigure(errors=errors)

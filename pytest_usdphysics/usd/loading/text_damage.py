"""What is wrong with a text layer: how it was saved, or what it says."""

from __future__ import annotations

import re

from pxr import Sdf, Tf

from ...files import as_text, encoding_of
from ...model.facts import Problem
from ...text import printable
from .hints import CR_LINE_ENDS
from .usd_errors import brief, usd_says

UPGRADE = "Upgrade usd-core (and your simulator), or export the file for an older USD."
_HEADER = re.compile(r"(?:[ \t]*(?:#[^\n]*)?\n)*?[ \t]*(#usda [^\n]*)")


def saving_problem(data: bytes, file: str) -> Problem | None:
    """Find what is wrong with how a text layer was saved, rather than with what it says."""
    text = as_text(data)
    if not _HEADER.match(text):
        return None
    resave = "Save it as UTF-8 without a BOM, with LF or CRLF line ends."
    encoding = encoding_of(data)
    if not encoding.startswith("utf-8"):
        return Problem(file, f"is saved as {encoding[:6].upper()}, which USD refuses", resave)
    if encoding == "utf-8-sig":
        return Problem(file, "starts with a byte-order mark (BOM), which USD refuses", resave, 1)
    if not text.startswith("#usda"):
        cure = "Make `#usda 1.0` the very start of the first line."
        return Problem(file, "has something before its #usda header", cure, 1)
    if CR_LINE_ENDS.match(data):
        return Problem(file, "has CR line ends, which USD refuses or reads as empty", resave, 1)
    try:
        data.decode("utf-8")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        return Problem(file, "is not valid UTF-8 (saved as Latin-1?)", resave, line)
    return None


def clean_text(data: bytes) -> str:
    """Return a text layer as it should have been saved. Each line keeps its number."""
    text = as_text(data)
    header = _HEADER.match(text)
    return f"{header[1]} {text}" if header and not text.startswith("#usda") else text


def text_problem(data: bytes, file: str) -> Problem | None:
    text = clean_text(data)
    if marker := re.search(r"^(<{7}|>{7})( |$)", text, re.MULTILINE):
        line = text.count("\n", 0, marker.start()) + 1
        return Problem(file, "has merge conflict markers", "Resolve the conflict.", line)
    if not text.startswith("#usda"):
        cause = "is not a USD file: its first line is not `#usda 1.0`"
        return Problem(file, cause, "Add that line if the text is USD, or restore the file.", 1)
    try:
        Sdf.Layer.CreateAnonymous(".usda").ImportFromString(text)
    except Tf.ErrorException as error:
        return _syntax_problem(text, file, usd_says(error))
    return None


def _syntax_problem(text: str, file: str, reason: str) -> Problem:
    lines = text.rstrip().split("\n")
    if "maximum supported version" in reason:
        cause = f"is written in a newer version of the format (`{printable(lines[0][:20])}`)"
        return Problem(file, cause, UPGRADE, 1)
    match = re.search(r":(\d+):\d+: (.*)", reason, re.DOTALL)
    if not match:
        return Problem(file, f"can't be parsed: {brief(reason, file)}", "Correct what USD names.")
    number, complaint = int(match[1]), match[2]
    opened, closed = (sum(map(text.count, brackets)) for brackets in ("{(", "})"))
    if number >= len(lines) and opened > closed:
        cure = "Close the open bracket. If the file was cut short, get it again."
        return Problem(file, "ends before its last bracket is closed", cure, len(lines))
    line = lines[min(number, len(lines)) - 1].strip()
    complaint = re.split(r" at '| in <", complaint)[0]
    cure = "Correct that line." if "parse error" in complaint else f"{brief(complaint, file)}."
    if "apiSchemas" in line:
        cure = 'apiSchemas = ["..."] belongs in the parentheses before the braces.'
    elif odd := re.search("[\u2018\u2019\u201c\u201d\xa0\ufeff\u200b\u2212]", line):
        cure = f"Replace the typographic character U+{ord(odd[0]):04X} with a plain one."
    return Problem(file, f"has a syntax error at `{printable(line[:80])}`", cure, number)

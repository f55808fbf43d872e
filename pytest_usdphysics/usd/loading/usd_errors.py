"""The text of USD's errors, made fit for a message."""

from __future__ import annotations

import os
import re

from pxr import Tf

from ...files import as_text
from ...text import printable

# A position in quotes is one inside a bad name, not one in the file.
AT_LINE = re.compile(r".*?(?<!'):(?P<line>\d+):\d+: (?P<complaint>.*)", re.DOTALL)


def usd_says(error: object) -> str:
    """Return the text of one of USD's errors, without addresses and C++ namespaces."""
    try:
        if isinstance(error, Tf.ErrorException):
            # One syntax error can raise several errors. Prefer the one that gives the line.
            texts = [str(getattr(each, "commentary", each)) for each in error.args]
            error = next(filter(AT_LINE.match, texts), texts[0])
        text = str(error)
    except UnicodeDecodeError as undecodable:  # it quotes a file that isn't UTF-8
        text = as_text(bytes(undecodable.object))
    text = re.sub(r",@anon:[^@]*@| <0x[0-9a-f]+>|pxrInternal_\w+::", "", text)
    return text.strip()


def brief(text: str, root: str, most: int = 300) -> str:
    """Return one line, with paths from the root."""
    text = " ".join(text.replace(root.replace(os.sep, "/") + "/", "").split())
    return printable(text if len(text) <= most else f"{text[:most]}...")

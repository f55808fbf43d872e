"""Messages name settings as pytest's users know them. Here they become the command's flags."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ..model.settings import keys_of
from ..text import printable, shell_word

FLAGS = {
    key: f"--{key.replace('_', '-')}"
    for key in (*keys_of("asset", "reading"), "files", "tree", "summary", "html", "workers")
}


def with_flags(text: str) -> str:
    """Turn both `usdphysics_max_objects` and `--usdphysics-max-objects` into `--max-objects`."""
    if "usdphysics" not in text:  # most have none, and the search below is slow
        return text
    return re.sub(
        r"(?<![\w/-])(?:usdphysics_|--usdphysics-)([a-z_-]+)",
        lambda match: FLAGS.get(match[1].replace("-", "_"), match[0]),
        text,
    )


def waiver_flags(waivers: Sequence[str]) -> str:
    return printable(" ".join(f"{FLAGS['allow_missing']}={shell_word(w)}" for w in waivers))

"""The command `usdphysics`. It imports no pytest, and reads no ini file or conftest."""

from __future__ import annotations

import sys
from collections.abc import Sequence

from ..text import printable_lines
from .arguments import parse, settings_from
from .terminal import Terminal, UsageError
from .wording import with_flags

_BAD_USAGE, _INTERRUPTED = 2, 130


def main(words: Sequence[str] | None = None) -> int:
    """Return the exit code: 0 for sound or the same, 1 for not, 2 for bad usage."""
    try:
        arguments = parse(sys.argv[1:] if words is None else words)
        settings = settings_from(arguments)
        with Terminal() as out:
            if arguments.command == "diff":
                from .diff import diff

                return diff([arguments.old, arguments.new], settings, out)
            from .check import check

            return check(arguments.paths, settings, out, as_json=arguments.json)
    except UsageError as error:
        print(f"usdphysics: error: {printable_lines(with_flags(str(error)))}", file=sys.stderr)
        return _BAD_USAGE
    except KeyboardInterrupt:
        return _INTERRUPTED

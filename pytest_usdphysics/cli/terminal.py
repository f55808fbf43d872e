"""Where the command prints: results to standard output, and progress to standard error."""

import contextlib
import errno
import os
import sys

from ..reports.progress import Progress
from ..text import escaping_what_it_cant_encode

_STYLES = {"bold": "1", "red": "1;31", "green": "1;32", "yellow": "33"}


class UsageError(Exception):
    """The command can't do what it was asked. It says why, and exits with 2."""


class Terminal(contextlib.ExitStack):
    def __init__(self) -> None:
        super().__init__()
        self.encoding = sys.stdout.encoding or ""
        self._has_colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
        # The old console of Windows would print the codes. Its successor sets WT_SESSION.
        self._has_colour &= os.environ.get("TERM") != "dumb" and (
            os.name != "nt" or "WT_SESSION" in os.environ
        )
        self.progress = Progress(
            lambda text: print(text, end="", file=sys.stderr, flush=True),
            is_terminal=sys.stderr.isatty(),
        )
        self.enter_context(escaping_what_it_cant_encode(sys.stdout))
        self.callback(self.progress.clear)

    def note(self, text: str) -> None:
        """Say something beside the results, which may be going into a file."""
        self.progress.clear()
        print(f"usdphysics: {text}", file=sys.stderr)

    def json(self, value: object) -> None:
        import json

        # GitHub and Azure obey "##[" anywhere in a log. JSON readers undo the escape.
        self.line(json.dumps(value, indent=2, allow_nan=False).replace("##", r"#\u0023"))

    def line(self, text: str = "", style: str = "") -> None:
        """Text from assets must have been made `printable`. The styles are those of _STYLES."""
        self.progress.clear()
        if style and self._has_colour:
            text = f"\x1b[{_STYLES[style]}m{text}\x1b[0m"
        try:
            print(text, flush=True)
        except OSError as error:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            # After `| head` the pipe is closed, but the exit code must still give the verdict.
            if error.errno not in (errno.EPIPE, errno.EINVAL):  # Windows gives EINVAL
                raise UsageError(f"could not print: {error}") from None

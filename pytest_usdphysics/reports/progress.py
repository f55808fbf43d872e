"""A line that shows that long work is going on."""

import shutil
import time
from collections.abc import Callable

from ..text import printable

_SECONDS_BETWEEN_LOG_LINES = 20


class Progress:
    """On a terminal it rewrites one line. A log gets a line now and then, and a short run none."""

    def __init__(
        self, write: Callable[[str], object], *, is_terminal: bool, column: Callable[[], int] = int
    ) -> None:
        """`column` tells how much of the line holds another's text, such as pytest's dots."""
        self._write, self._is_terminal, self._column = write, is_terminal, column
        self._last_logged, self._is_showing = time.monotonic(), False

    def show(self, text: str) -> None:
        line = f"usdphysics: {printable(text)}"
        if self._is_terminal:
            self._rewrite(line)
        elif time.monotonic() - self._last_logged > _SECONDS_BETWEEN_LOG_LINES:
            self._last_logged = time.monotonic()
            self._write("\n" * bool(self._column()) + f"{line}\n")

    def clear(self) -> None:
        if self._is_showing:
            self._rewrite("")

    def _rewrite(self, line: str) -> None:
        """Leave the cursor where it was."""
        width = shutil.get_terminal_size().columns - 1
        if not (column := self._column()):
            self._write(f"\r{line:<{width}.{width}}\r")
        elif (room := width - column - 1) > 0:
            narrow = line.encode("ascii", "backslashreplace").decode()  # a column a character
            self._write(f" {narrow:<{room}.{room}}" + "\b" * (room + 1))
        self._is_showing = bool(line)

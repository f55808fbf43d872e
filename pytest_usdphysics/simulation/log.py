"""What an engine prints. PhysX reports most errors in no other way."""

from __future__ import annotations

import re

_ERROR = re.compile(r"\W*(error|fatal|coding error|runtime error)\b", re.IGNORECASE)
# These are printed whatever the asset, as on every machine that has no NVIDIA driver.
_NOISE = re.compile(
    r"\bCUDA (driver|error|device|context|librar)|libcuda|nvcuda\.dll"
    r"|\[CoACD\]|carb\.tasking|tensor bindings are deprecated"
)


def is_error(line: str) -> bool:
    return bool(_ERROR.match(line))


class Log:
    """Reads the file that an engine's process prints to."""

    def __init__(self, path: str) -> None:
        self._path, self._read_to = path, 0

    def new_lines(self) -> list[str]:
        """Return the different lines that were printed since the last call."""
        with open(self._path, "rb") as file:
            file.seek(self._read_to)
            lines = file.read().decode(errors="replace").splitlines()
            self._read_to = file.tell()
        return [line for line in dict.fromkeys(map(str.strip, lines)) if _is_news(line)]


def _is_news(line: str) -> bool:
    return bool(line) and not _NOISE.search(line)

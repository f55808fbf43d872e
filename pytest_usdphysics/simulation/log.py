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
    """The file that an engine's process prints to. That process must have opened it to append."""

    def __init__(self, path: str) -> None:
        self._path = path

    def take_lines(self) -> list[str]:
        """Return the different lines that were printed since the last call, and empty the file."""
        with open(self._path, "r+", encoding="utf-8", errors="replace") as file:
            lines = dict.fromkeys(map(str.strip, file))
            file.truncate(0)
        return [line for line in lines if line and not _NOISE.search(line)]

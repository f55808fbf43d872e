"""Where a prim or a value is written, as `file:line`."""

from __future__ import annotations

from collections.abc import Iterable

from ..files import absolute, layer_text
from ..model.paths import Source
from ..text import place, printable, shown
from ..usda import LayerText


class LineFinder:
    """Reads each layer once, and only when one of its lines is asked for."""

    def __init__(self, root: str, unsaved: Iterable[str] = ()) -> None:
        """The files of the `unsaved` layers don't hold what was checked, so give no lines."""
        self._root = root
        self._texts: dict[str, LayerText | None] = dict.fromkeys(unsaved)

    def line(self, source: Source, attribute: str = "") -> int:
        """Return the line of a prim, or of one of its properties; 0 in a binary layer."""
        if source.line:
            return source.line
        if source.file not in self._texts:
            text = layer_text(absolute(source.file, self._root))
            self._texts[source.file] = LayerText(text) if text else None
        layer = self._texts[source.file]
        return layer.line(source.spec, attribute) if layer else 0

    def where(self, source: Source | None, attribute: str = "") -> str:
        """Return `file:line`, or where there are no lines, the prim's path in that layer."""
        if not source:
            return ""
        if line := self.line(source, attribute):
            return place(source.file, line)
        return f"{printable(source.file)} {shown(source.spec)}"

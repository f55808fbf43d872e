"""Which files are part layers, and through which asset each is checked."""

from __future__ import annotations

from collections.abc import Callable, Container, Sequence

from ..files import relative
from .layout import Layout


class Owners:
    def __init__(
        self, layout: Layout, in_run: Container[str], parts_of: Callable[[str], Sequence[str]]
    ) -> None:
        """Only a file `in_run` can own a part. `parts_of` scans one, and lists its parts."""
        self._layout, self._in_run, self._parts_of = layout, in_run, parts_of
        self._by_folder: dict[str, dict[str, str]] = {}

    def may_have_owner(self, path: str) -> bool:
        """Tell, without a scan, whether this file could be a part of an asset in the run."""
        return any(owner in self._in_run for owner in self._candidates(path))

    def owner_of(self, path: str) -> str:
        """Return the asset that this part layer is checked through, or "" if it is none."""
        if not self._layout.looks_like_part(path):
            return ""
        folder = self._layout.owner_folder(path)
        if folder not in self._by_folder:
            self._by_folder[folder] = {
                part: owner
                for owner in reversed(self._candidates(path))  # so that the first one wins
                if owner in self._in_run
                for part in self._parts_of(owner)
            }
        return self._by_folder[folder].get(relative(path, self._layout.root), "")

    def _candidates(self, path: str) -> list[str]:
        folder = self._layout.looks_like_part(path) and self._layout.owner_folder(path)
        return self._layout.owners_in(folder) if folder else []

"""What goes into a scan, besides the asset."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from ..layout import PART_FILES, USD_FILES, Layout
from ..model import Extra


class ScanOptions(NamedTuple):
    """The settings that can change a scan. Joint types and waivers apply to its result."""

    root: str
    files: Sequence[str] = USD_FILES
    parts: Sequence[str] = PART_FILES
    extras: Sequence[Extra] = ()
    variants: bool = True
    max_variants: int = 256
    max_objects: int = 1_000_000
    timeout: float = 120.0

    def layout(self) -> Layout:
        return Layout(self.root, self.files, self.parts)


class Inputs(NamedTuple):
    """What a finished scan depended on."""

    files: Mapping[str, bool]  # every path that was or might have been read, and whether it was
    ownership: Collection[str]  # the part layers whose owner's folder made a difference
    relocatable: bool  # the scan holds wherever the repository is checked out

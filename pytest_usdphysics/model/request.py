"""What goes into a scan besides the asset, and what it turned out to depend on."""

from __future__ import annotations

import fnmatch
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from ..text import FrontEnd

USD_FILES = ("*.usd", "*.usda", "*.usdc", "*.usdz")
PART_FILES = ("Payload/*", "payloads/*", "configuration/*")


class ScanOptions(NamedTuple):
    """The settings that can change a scan, and are the same for a whole run."""

    root: str
    files: Sequence[str] = USD_FILES
    parts: Sequence[str] = PART_FILES
    search_path: Sequence[str] = ()  # folders from the root, in which USD looks for bare paths
    max_variants: int = 256
    max_objects: int = 1_000_000
    timeout: float = 120.0
    sees_unsaved_edits: bool = False  # to an asset that this process has open, or else its file
    front_end: FrontEnd = "pytest"  # so that advice names a setting as the user has to type it


class Request(NamedTuple):
    """What to read from one asset."""

    facts: Sequence[str] = ()  # the optional ones, by their names in Stage
    variants: str = "each"
    skip_variants: Sequence[str] = ()
    only_pairs: bool = False  # of a stage without a nested pair, keep only the counts

    def skips(self, label: str) -> bool:
        """Tell whether a choice is left untried. A glob need not give the prim of the set."""
        label = label.replace(".7c.", "|")
        without_prim = label.partition(":")[2] if label.startswith("/") else label
        return any(
            fnmatch.fnmatchcase(spelling, glob.replace(".7c.", "|"))
            for glob in self.skip_variants
            for spelling in (label, without_prim)
        )

    def serves(self, other: Request) -> bool:
        """Tell whether a scan for this request will do for the other."""
        return (
            set(self.facts) >= set(other.facts)
            and (other.only_pairs or not self.only_pairs)
            and self.variants == other.variants
            and set(self.skip_variants) == set(other.skip_variants)
        )


class Inputs(NamedTuple):
    """What a finished scan, or another result, depended on."""

    files: Mapping[str, bool]  # every path that was or might have been read, and whether it was
    ownership: Collection[str] = ()  # the part layers whose owner's folder made a difference
    relocatable: bool = False  # the result holds wherever the repository is checked out

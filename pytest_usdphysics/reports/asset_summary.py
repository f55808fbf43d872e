"""What the end of a run needs to know about one asset, once its report is gone."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..model.checks import Remark
from .tree_row import TreeRow


class AssetSummary(NamedTuple):
    """Plain data, since under xdist it travels to the main process with a test's report."""

    bodies: int
    joints: int
    pairs: int
    variant_pairs: int  # those that the authored selection lacks
    selections: int
    skipped_choices: int
    load: str  # how much of it could be read: "whole", "partial" or "none"
    rules: Sequence[str]
    has_other_checks: bool  # than those of `load`
    settings: Mapping[str, str]  # in words, by their label in the summary
    other_engines_faults: Mapping[str, int]  # by the name of the engine that they harm
    waived: Sequence[str]
    waivers_to_pass: Sequence[str]  # those that it has and those that it lacks, if it lacks any
    excused: int  # checks that are skipped because a missing layer could explain their failure
    remarks: Sequence[Remark]
    tests: int = 0
    untested_passes: int = 0
    parts: int = 0
    trees: Mapping[str, Sequence[TreeRow]] = {}  # by variant tag
    broken_structures: Sequence[str] = ()  # the tags of the trees that have a fault to draw
    pictures: Sequence[tuple[str, str, Sequence[str]]] = ()  # each an `html.pictures.Picture`

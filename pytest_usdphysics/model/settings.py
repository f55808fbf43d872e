"""The settings that apply to one asset."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from .engines import Engine
from .joint_types import JointTypes


class Settings(NamedTuple):
    rules: Sequence[str] = ("nested-body",)
    engine: Sequence[Engine] = ()
    # `strict` would take these in for an engine that is not named. Their faults are only counted.
    counted_rules: Sequence[str] = ()
    joint_types: JointTypes = JointTypes()
    # Real robots are either well within these tolerances, or far off.
    tolerance_mm: float = 1.0
    tolerance_degrees: float = 1.0
    variants: str = "each"
    skip_variants: Sequence[str] = ()
    allow_missing: Sequence[str] = ()
    rate: float | None = None
    source: str = ""
    source_ignore: Sequence[str] = ()
    origins: Mapping[str, str] = {}  # where each setting was given, if it was

"""The settings that apply to one asset."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from .joint_types import JointTypes


class Policy(NamedTuple):
    rules: Sequence[str] = ("nested-body",)
    joint_types: JointTypes = JointTypes()
    # Real robots are either well within these tolerances, or far off.
    tolerance_mm: float = 1.0
    tolerance_degrees: float = 1.0
    variants: str = "each"
    skip_variants: Sequence[str] = ()
    allow_missing: Sequence[str] = ()
    origins: Mapping[str, str] = {}  # where each setting was given, if it was

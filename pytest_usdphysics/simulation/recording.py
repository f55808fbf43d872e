"""What happened in one run of an engine, as plain data in metres, kilograms and seconds."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..model.rig import Array
from .log import is_error
from .simulator import BuiltBody, Overlap


class Recording(NamedTuple):
    rate: float  # steps per second
    # By body: its pose at the start, and then after each step. A pose is a 4 x 4 matrix.
    poses: Mapping[str, Array] = {}
    knows_start: bool = False  # if not, the first pose is the authored one
    not_finite: Sequence[str] = ()  # bodies whose pose became NaN, in the step after the last
    refusal: str = ""  # the exception with which the engine gave up
    loading_log: Sequence[str] = ()  # up to the end of the first step
    running_log: Sequence[str] = ()
    bodies: Mapping[str, BuiltBody] = {}
    joint_order: Sequence[str] = ()
    overlaps: Sequence[Overlap] = ()  # at the start, the deepest first; only if asked for

    @property
    def log(self) -> list[str]:
        return [*self.loading_log, *self.running_log]

    @property
    def errors(self) -> list[str]:
        return list(filter(is_error, self.log))

"""Physics values that an engine may ignore or reject."""

from __future__ import annotations

from ...model.facts import Stage
from ...model.odd_values import OddValues
from .view import StageView


def read_odd_values(view: StageView, stage: Stage) -> OddValues:
    return OddValues()

"""The shapes that the pictures draw."""

from __future__ import annotations

from ...model.facts import Stage
from ...model.outlines import Outlines
from .view import StageView


def read_outlines(view: StageView, stage: Stage) -> Outlines:
    return Outlines()

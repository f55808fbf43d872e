"""All that an engine could notice in a stage."""

from __future__ import annotations

from ...model.description import Description
from ...model.facts import Stage
from .view import StageView


def read_description(view: StageView, stage: Stage) -> Description:
    return Description()

"""What the model of a robot needs, beyond the rules' facts."""

from __future__ import annotations

from ...model.facts import Stage
from ...model.robot_facts import RobotFacts
from .view import StageView


def read_robot_facts(view: StageView, stage: Stage) -> RobotFacts:
    return RobotFacts()

"""What the model of a robot needs, beyond the rules' facts."""

from __future__ import annotations

from typing import NamedTuple


class RobotFacts(NamedTuple):
    pass

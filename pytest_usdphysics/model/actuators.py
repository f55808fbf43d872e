"""What MuJoCo's actuators give a joint, be they written in MJCF or in USD."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple


class Actuator(NamedTuple):
    """One that moves a joint directly. A bound that is not given is infinite."""

    gear: float
    force: float
    control: float
    gain: float
    bias: Sequence[float]  # the constant, and the factors of position and speed; or empty
    is_direct: bool  # its force is its gain times its control, and nothing else

    @property
    def effort(self) -> float:
        """A plain motor is also bounded by the range of its control."""
        by_control = self.control * abs(self.gain) if self.is_direct and self.gain else math.inf
        return min(self.force, by_control) * abs(self.gear) if self.gear else 0.0


def actuated(actuators: Sequence[Actuator]) -> dict[str, float]:
    """Return the effort and the gains of all a joint's actuators together, where they give any."""
    servos = [actuator for actuator in actuators if actuator.bias]
    values = {
        "effort": sum(actuator.effort for actuator in actuators),
        "drive stiffness": sum(-servo.bias[1] * servo.gear**2 for servo in servos),
        "drive damping": sum(-servo.bias[2] * servo.gear**2 for servo in servos),
    }
    return {quantity: number for quantity, number in values.items() if number not in (0, math.inf)}

"""What MuJoCo's actuators give a joint, be they written in MJCF or in USD."""

from __future__ import annotations

import math
from collections.abc import Sequence

from ..model.robot_facts import Actuator
from .blueprint import Place, Stated


def actuated(actuators: Sequence[Actuator], place: Place) -> dict[str, Stated]:
    """Return the effort and the gains of all a joint's actuators together, in the file's units."""
    servos = [actuator for actuator in actuators if actuator.bias]
    values = {
        "effort": sum(map(_effort, actuators)) if actuators else math.inf,
        "drive stiffness": sum(-servo.bias[1] * servo.gear**2 for servo in servos),
        "drive damping": sum(-servo.bias[2] * servo.gear**2 for servo in servos),
    }
    return {
        kind: Stated(number, place)
        for kind, number in values.items()
        if number not in (0, math.inf)
    }


def _effort(actuator: Actuator) -> float:
    """A plain motor is also bounded by the range of its control."""
    is_bounded = actuator.is_direct and actuator.gain
    by_control = actuator.control * abs(actuator.gain) if is_bounded else math.inf
    return min(actuator.force, by_control) * abs(actuator.gear) if actuator.gear else 0.0

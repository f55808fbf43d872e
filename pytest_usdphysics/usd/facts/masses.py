"""The mass properties of bodies and colliders."""

from __future__ import annotations

import math

from ...model.facts import MASS_API, Stage
from ...model.optional_facts import Mass
from .values import Values
from .view import StageView

_DEFAULT = Mass()
_NO_CENTRE = (-math.inf,) * 3


def read_masses(view: StageView, stage: Stage) -> dict[str, Mass]:
    return {body.path: mass_of(view.values(body.path)) for body in stage.bodies}


def mass_of(values: Values) -> Mass:
    centre = values.get("physics:centerOfMass", "point3f", _NO_CENTRE)
    return Mass(
        is_applied=MASS_API in values.schemas,
        mass=values.get("physics:mass", "float", _DEFAULT.mass),
        density=values.get("physics:density", "float", _DEFAULT.density),
        inertia=values.get("physics:diagonalInertia", "float3", _DEFAULT.inertia),
        axes=values.get("physics:principalAxes", "quatf", _DEFAULT.axes),
        centre=centre if all(map(math.isfinite, centre)) else (),
    )

"""The mass properties of bodies and colliders."""

from __future__ import annotations

import math
from collections.abc import Iterator

from pxr import Usd, UsdShade

from ...model.facts import COLLISION_API, MASS_API, Stage
from ...model.optional_facts import Mass, Material
from ...model.paths import Prim
from ..walking import walk
from .values import Values, applied_schemas
from .view import StageView

_DEFAULT = Mass()
_NO_CENTRE = (-math.inf,) * 3


def read_masses(view: StageView, stage: Stage) -> dict[str, Mass]:
    return {body.path: mass_of(view.values(body.path)) for body in stage.bodies}


def read_ignored_masses(view: StageView, stage: Stage) -> dict[str, list[Prim]]:
    """Find the masses that engines pass over, in the bodies that have no mass of their own."""
    bodies = {body.path for body in stage.bodies}

    def ignored_in(body: str) -> Iterator[Prim]:
        top = view.prim(body)
        for prim in walk(top, lambda prim: prim != top and str(prim.GetPath()) in bodies):
            schemas = applied_schemas(prim)
            if prim != top and MASS_API in schemas and COLLISION_API not in schemas:
                path = str(prim.GetPath())
                values = view.values(path, MASS_API)
                if (mass := mass_of(values)).mass or mass.density:
                    yield Prim(path, values.source)

    unweighed = (b.path for b in stage.bodies if not mass_of(view.values(b.path)).mass)
    return {body: prims for body in unweighed if (prims := list(ignored_in(body)))}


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


def dense_material(view: StageView, collider: Usd.Prim) -> Material | None:
    """Return a collider's physics material, if that gives a density."""
    material, _ = UsdShade.MaterialBindingAPI(collider).ComputeBoundMaterial("physics")
    if not (material and "PhysicsMaterialAPI" in applied_schemas(material.GetPrim())):
        return None
    path = str(material.GetPath())
    values = view.values(path, "PhysicsMaterialAPI")
    density = values.get("physics:density", "float", 0.0)
    return Material(path=path, density=density, source=values.source) if density else None

"""API schemas that bring others with them. USD knows this only where their package is installed.

It is apart from the vendors' table, because every run needs it.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

# Each lists all that it brings, also by way of another.
INCLUDED: Mapping[str, Sequence[str]] = {
    "NewtonArticulationRootAPI": ("PhysicsArticulationRootAPI",),
    "NewtonMassAPI": ("PhysicsMassAPI",),
    "NewtonCollisionAPI": ("PhysicsCollisionAPI",),
    "NewtonMeshCollisionAPI": (
        "NewtonCollisionAPI",
        "PhysicsCollisionAPI",
        "PhysicsMeshCollisionAPI",
    ),
    "NewtonSDFCollisionAPI": ("NewtonCollisionAPI", "PhysicsCollisionAPI"),
    "NewtonMaterialAPI": ("PhysicsMaterialAPI",),
    "NewtonMPMMaterialAPI": ("PhysicsMaterialAPI",),
    "NewtonCurvesDeformableMaterialAPI": ("PhysicsMaterialAPI",),
    "NewtonKaminoSceneAPI": ("NewtonSceneAPI",),
    "NewtonMPMSceneAPI": ("NewtonSceneAPI",),
    "NewtonVbdSceneAPI": ("NewtonSceneAPI",),
    "NewtonXpbdSceneAPI": ("NewtonSceneAPI",),
}


def with_included(schemas: Iterable[str]) -> list[str]:
    """Return the schemas, each followed by those that it brings, and none twice."""
    return list(dict.fromkeys(each for name in schemas for each in (name, *INCLUDED.get(name, ()))))

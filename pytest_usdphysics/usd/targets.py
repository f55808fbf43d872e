"""What a relationship points at."""

from __future__ import annotations

from pxr import Sdf, Usd


def targets_of(prim: Usd.Prim, name: str) -> list[str]:
    """Return none if a layer has it as an attribute: USD would raise an error."""
    relationship = prim.GetRelationship(name)
    specs = relationship.GetPropertyStack()
    if not specs or not all(isinstance(spec, Sdf.RelationshipSpec) for spec in specs):
        return []
    return list(map(str, relationship.GetTargets()))


def dropped_target(prim: Usd.Prim, name: str) -> str:
    """Return a target as its layer writes it, if USD drops it with no more than a warning."""
    specs = [spec for spec in prim.GetProperty(name).GetPropertyStack() if _has_targets(spec)]
    written = specs[0].targetPathList.GetAddedOrExplicitItems() if specs else ()
    return str(written[0]) if written and not targets_of(prim, name) else ""


def _has_targets(spec: Sdf.PropertySpec) -> bool:
    return isinstance(spec, Sdf.RelationshipSpec) and bool(spec.HasInfo("targetPaths"))

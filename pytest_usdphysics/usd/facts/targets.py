"""What a relationship points at."""

from __future__ import annotations

from pxr import Sdf, Tf, Usd


def targets_of(prim: Usd.Prim, name: str) -> list[Sdf.Path]:
    """Return none if it is authored as an attribute."""
    relationship = prim.GetRelationship(name)
    try:
        return list(relationship.GetTargets()) if relationship else []
    except Tf.ErrorException:
        return []


def dropped_target(prim: Usd.Prim, name: str) -> str:
    """Return a target as its layer writes it, if USD drops it with no more than a warning."""
    specs = [spec for spec in prim.GetProperty(name).GetPropertyStack() if _has_targets(spec)]
    written = specs[0].targetPathList.GetAddedOrExplicitItems() if specs else ()
    return str(written[0]) if written and not targets_of(prim, name) else ""


def _has_targets(spec: Sdf.PropertySpec) -> bool:
    return isinstance(spec, Sdf.RelationshipSpec) and bool(spec.HasInfo("targetPaths"))

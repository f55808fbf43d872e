"""A composed stage as facts."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import Any

from pxr import Usd, UsdGeom

from ..model import Body, Extra, Root, Stage, nested_pairs
from ..text import short, some
from .ends import Ends
from .gaps import find_gaps
from .geometry import Poses
from .joints import Authored, joints_below_inactive, read_joint
from .layers import Layers
from .prims import Found, find_physics, walk
from .survey import BODY_API, misspells_body_api


def extract(
    stage: Usd.Stage, layers: Layers, extras: Collection[Extra], limit: int, warnings: Any
) -> Stage:
    found = find_physics(stage, limit)
    live = [entry for entry in found if entry.state == "enabled"]
    prims = {entry.path: entry.prim for entry in found}
    bodies = [_body(entry) for entry in live if entry.is_body]
    dormant = {entry.path for entry in found if entry.is_body and entry.state != "enabled"}
    ends, poses = Ends(stage, bodies, dormant, warnings), Poses(stage)
    joints = [
        read_joint(entry, entry.joint_kind, ends, poses, extras)
        for entry in found
        if entry.joint_kind
    ]
    roots = [Root(entry.path) for entry in live if entry.is_root]
    pairs = nested_pairs(bodies)
    if pairs or "sources" in extras:  # otherwise nothing can fail, and no place is asked for
        resets = {
            child.path
            for parent, child in pairs
            if "resets" in extras and _resets_xform(prims[child.path], prims[parent.path])
        }
        bodies = [
            Body(*body[:3], body.path in resets, layers.source(prims[body.path], BODY_API))
            for body in bodies
        ]
        joints = [joint._replace(source=layers.source(prims[joint.path])) for joint in joints]
        api = "PhysicsArticulationRootAPI"
        roots = [Root(root.path, layers.source(prims[root.path], api)) for root in roots]
        pairs = nested_pairs(bodies)
    skeletons = [entry.path for entry in live if entry.type_name == "Skeleton"]
    gaps = find_gaps(stage, pairs, joints, skeletons, layers)
    if (gaps or "sources" in extras) and layers.in_use.has_inactive:
        for prim in stage.TraverseAll():
            if not prim.IsActive():
                joints += joints_below_inactive(prim, ends, layers)
    findings = {}
    if "validators" in extras:
        from .validators import validate

        findings = validate(stage, found, layers)
    default_prim = stage.GetDefaultPrim()
    return Stage(
        default_prim=str(default_prim.GetPath()) if default_prim else "",
        meters_per_unit=UsdGeom.GetStageMetersPerUnit(stage),
        bodies=bodies,
        joints=sorted(joints, key=lambda joint: joint.path),
        roots=roots,
        gaps=gaps,
        findings=findings,
    )


def misspelt_bodies(stage: Usd.Stage) -> Iterator[str]:
    """Warn about schema names that USD ignores in silence, leaving the prim no body."""
    prims: dict[str, list[str]] = {}
    for prim in walk(stage.GetPseudoRoot()):
        schemas = prim.GetPrimTypeInfo().GetAppliedAPISchemas()
        if BODY_API not in schemas:
            for name in filter(misspells_body_api, schemas):
                prims.setdefault(name, []).append(f"<{short(str(prim.GetPath()))}>")
    for name, paths in prims.items():
        yield (
            f"USD ignores the unknown schema {name!r}, so there is no rigid body at "
            f"{some(paths)}. Did you mean {BODY_API!r}?"
        )


def _body(found: Found) -> Body:
    values = Authored(found.prim)
    enabled = values.get("physics:rigidBodyEnabled", True)
    return Body(found.path, enabled, values.get("physics:kinematicEnabled", False))


def _resets_xform(prim: Usd.Prim, parent: Usd.Prim) -> bool:
    while prim != parent:
        if prim.IsA(UsdGeom.Xformable) and UsdGeom.Xformable(prim).GetResetXformStack():
            return True
        prim = prim.GetParent()
    return False

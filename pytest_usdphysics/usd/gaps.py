"""What a failure message needs to know about a pair that has no joint."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence

from pxr import Sdf, Usd, UsdGeom, UsdPhysics

from ..model import Gap, Joint, Pair, Source, ancestors
from .geometry import Poses
from .layers import Layers
from .prims import walk


def find_gaps(
    stage: Usd.Stage,
    pairs: Sequence[Pair],
    joints: Sequence[Joint],
    skeletons: Sequence[str],
    layers: Layers,
) -> dict[str, Gap]:
    joined = {
        (joint.end0.body, joint.end1.body)
        for joint in joints
        if joint.state == "enabled" and joint.kind not in ("unknown", "vendor")
    }
    poses, gaps = Poses(stage), {}
    collides: dict[str, bool] = {}
    skeleton_below = {top: path for path in reversed(skeletons) for top in ancestors(path)}
    numbering: dict[tuple[str, str], Iterator[int]] = defaultdict(itertools.count)
    for pair in pairs:
        paths = pair.parent.path, pair.child.path
        if paths in joined or paths[::-1] in joined:
            continue
        prims = list(map(stage.GetPrimAtPath, paths))
        for path, prim in zip(paths, prims, strict=True):
            if path not in collides:
                collides[path] = _has_own_collider(prim)
        home, holder, targets = _home(stage, pair, layers)
        # Joints that are pasted side by side need different names.
        stem = f"{prims[1].GetName()}_joint"
        names = (f"{stem}{number or ''}" for number in numbering[str(holder.GetPath()), stem])
        name = next(name for name in names if not holder.GetChild(name))
        beside = paths[0].rpartition("/")[0]
        gaps[pair.child.path] = Gap(
            home,
            holder == prims[1],
            name,
            targets,
            *poses.mount(*paths),
            collides=[collides[path] for path in paths],
            unplaced=[str(prim.GetPath()) for prim in prims if not prim.IsA(UsdGeom.Xformable)],
            skeleton=skeleton_below.get(paths[0]) or skeleton_below.get(beside, ""),
        )
    return gaps


def _has_own_collider(body: Usd.Prim) -> bool:
    def is_other_body(prim: Usd.Prim) -> bool:
        api = prim != body and prim.HasAPI(UsdPhysics.RigidBodyAPI)
        return bool(api and UsdPhysics.RigidBodyAPI(prim).GetRigidBodyEnabledAttr().Get())

    return any(prim.HasAPI(UsdPhysics.CollisionAPI) for prim in walk(body, is_other_body))


def _home(stage: Usd.Stage, pair: Pair, layers: Layers) -> tuple[Source, Usd.Prim, list[str]]:
    """Choose where a joint belongs: the spec, its prim on the stage, and the two targets there.

    If a variant or another file brings in both bodies, the joint goes inside the child's spec,
    and so comes and goes with it. Otherwise it goes in the asset, where references keep it.
    """
    parent, child = pair
    if parent.source and child.source and parent.source.file == child.source.file:
        targets = [
            str(Sdf.Path(source.spec).StripAllVariantSelections())
            for source in (parent.source, child.source)
        ]
        same_nesting = targets[1] == targets[0] + child.path[len(parent.path) :]
        if same_nesting and child.source != (layers.name(stage.GetRootLayer()), child.path):
            return child.source, stage.GetPrimAtPath(child.path), targets
    holder = stage.GetPrimAtPath("/" + child.path.split("/")[1])
    default_prim = stage.GetDefaultPrim()
    if default_prim and Sdf.Path(parent.path).HasPrefix(default_prim.GetPath()):
        holder = default_prim
    home = Source(layers.name(stage.GetRootLayer()), str(holder.GetPath()))
    return home, holder, [parent.path, child.path]

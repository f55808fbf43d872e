"""What a failure message needs to know about a pair that has no joint."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pxr import Sdf, UsdGeom

from ..model.geometry import Quaternion, Vector
from ..model.mechanism import Mechanism, Pair
from ..model.paths import Source, ancestors, is_within, name_of, parent_of
from ..model.stage import UnjoinedPair
from .shapes import parts_of
from .transforms import numbers, quaternion
from .view import StageView, is_collider
from .walking import instances_above


class _Home(NamedTuple):
    """Where a new joint belongs."""

    source: Source
    holder: str  # that spec's prim on the stage
    targets: Sequence[str]  # the two bodies, as that layer calls them


def read_unjoined(view: StageView, mechanism: Mechanism) -> dict[str, UnjoinedPair]:
    if not (pairs := [pair for pair in mechanism.pairs if not _is_joined(mechanism, pair)]):
        return {}
    # Joints that are added side by side need different names.
    suffixes: dict[tuple[str, str], Iterator[int]] = defaultdict(itertools.count)
    skeleton_below = {
        above: skeleton.path
        for skeleton in reversed(view.of_type("Skeleton"))
        for above in ancestors(skeleton.path)
    }

    @functools.cache
    def collides(body: str) -> bool:
        return any(map(is_collider, parts_of(mechanism, view.prim(body))))

    def describe(pair: Pair) -> UnjoinedPair:
        parent, child = both = pair.parent.path, pair.child.path
        home, stem = _home(view, pair), f"{name_of(child)}_joint"
        names = (f"{stem}{number or ''}" for number in suffixes[home.holder, stem])
        position, rotation = _frame_at_child(view, parent, child)
        instances = instances_above(view.prim(child))
        return UnjoinedPair(
            home=home.source,
            joint_name=next(name for name in names if not view.prim(home.holder).GetChild(name)),
            targets=home.targets,
            position=position,
            rotation=rotation,
            parent_collides=collides(parent),
            instance=str(instances[-1].GetPath()) if instances else "",
            without_transform=[path for path in both if not view.prim(path).IsA(UsdGeom.Xformable)],
            skeleton=skeleton_below.get(parent) or skeleton_below.get(parent_of(parent), ""),
        )

    return {pair.child.path: describe(pair) for pair in pairs}


def _is_joined(mechanism: Mechanism, pair: Pair) -> bool:
    joints = mechanism.between(pair)
    return any(j.state == "enabled" and j.kind not in ("unknown", "vendor") for j in joints)


def _frame_at_child(view: StageView, parent: str, child: str) -> tuple[Vector, Quaternion]:
    """Return the localPos0 and localRot0 of a joint at the child's origin, if unsheared."""
    above, below = map(view.transforms.placement, (parent, child))
    if above.is_sheared or below.is_sheared:
        return (), ()
    position = above.matrix.GetInverse().Transform(below.position)
    return numbers(position), quaternion(above.rotation.GetInverse() * below.rotation)


def _home(view: StageView, pair: Pair) -> _Home:
    """Choose a spec that comes and goes with the two bodies, or else one that references keep."""
    parent, child = pair
    root_file = view.layers.name(view.stage.GetRootLayer())
    if parent.source and child.source and parent.source.file == child.source.file:
        targets = [_without_variants(parent.source), _without_variants(child.source)]
        if targets[1] == targets[0] + child.path.removeprefix(parent.path):  # nested there too
            if "{" in parent.source.spec and "{" not in child.source.spec:
                return _Home(parent.source, parent.path, targets)
            if child.source != Source(root_file, child.path):
                return _Home(child.source, child.path, targets)
    targets = [parent.path, child.path]
    own_layers = view.stage.GetLayerStack(includeSessionLayers=False)
    for path in (child.path, parent.path):
        for spec in view.prim(path).GetPrimStack():
            is_in_variant = spec.path.ContainsPrimVariantSelection() and spec.layer in own_layers
            if is_in_variant and spec.path.StripAllVariantSelections() == Sdf.Path(path):
                return _Home(view.layers.source(spec), path, targets)
    default_prim = view.stage.GetDefaultPrim()
    holder = str(default_prim.GetPath()) if default_prim else ""
    if not (holder and is_within(parent.path, holder)):
        holder = [*ancestors(child.path)][-1]
    return _Home(Source(root_file, holder), holder, targets)


def _without_variants(source: Source) -> str:
    spec = source.spec
    return str(Sdf.Path(spec).StripAllVariantSelections()) if "{" in spec else spec

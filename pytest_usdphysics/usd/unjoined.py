"""What a failure message needs to know about a pair that has no joint."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pxr import Sdf, Usd, UsdGeom, UsdPhysics

from ..model.mechanism import Mechanism, Pair
from ..model.paths import Source, ancestors, is_within, name_of, parent_of
from ..model.stage import UnjoinedPair
from .transforms import numbers, quaternion
from .view import StageView
from .walking import instances_above, walk


class _Home(NamedTuple):
    """Where a new joint belongs."""

    source: Source
    holder: str  # that spec's prim on the stage
    targets: Sequence[str]  # the two bodies, as that layer calls them


def read_unjoined(view: StageView, mechanism: Mechanism) -> dict[str, UnjoinedPair]:
    joined = {
        (joint.end0.body, joint.end1.body)
        for joint in mechanism.joints.values()
        if joint.state == "enabled" and joint.kind not in ("unknown", "vendor")
    }
    describer = _Describer(view, mechanism)
    return {
        child.path: describer.describe(Pair(parent, child))
        for parent, child in mechanism.pairs
        if (parent.path, child.path) not in joined and (child.path, parent.path) not in joined
    }


class _Describer:
    def __init__(self, view: StageView, mechanism: Mechanism) -> None:
        self._view, self._bodies = view, mechanism.bodies
        self._collides: dict[str, bool] = {}
        self._numbers: dict[tuple[str, str], Iterator[int]] = defaultdict(itertools.count)

    def describe(self, pair: Pair) -> UnjoinedPair:
        parent, child = pair.parent.path, pair.child.path
        prims = {path: self._view.prim(path) for path in (parent, child)}
        home = _home(self._view, pair)
        position, rotation = self._frame_at_child(parent, child)
        instances = instances_above(prims[child])
        skeletons = self._skeleton_below
        return UnjoinedPair(
            home=home.source,
            joint_name=self._free_name(home.holder, f"{name_of(child)}_joint"),
            targets=home.targets,
            position=position,
            rotation=rotation,
            parent_collides=self._has_own_collider(parent),
            instance=str(instances[-1].GetPath()) if instances else "",
            without_transform=[p for p, prim in prims.items() if not prim.IsA(UsdGeom.Xformable)],
            skeleton=skeletons.get(parent) or skeletons.get(parent_of(parent), ""),
        )

    def _frame_at_child(self, parent: str, child: str) -> tuple[Sequence[float], Sequence[float]]:
        """Return the localPos0 and localRot0 of a joint at the child's origin, if unsheared."""
        above, below = map(self._view.transforms.placement, (parent, child))
        if above.is_sheared or below.is_sheared:
            return (), ()
        position = above.matrix.GetInverse().Transform(below.matrix.ExtractTranslation())
        return numbers(position), quaternion(above.rotation.GetInverse() * below.rotation)

    def _free_name(self, holder: str, stem: str) -> str:
        """Joints that are added side by side need different names."""
        names = (f"{stem}{number or ''}" for number in self._numbers[holder, stem])
        return next(name for name in names if not self._view.prim(holder).GetChild(name))

    def _has_own_collider(self, body: str) -> bool:
        def is_other_body(prim: Usd.Prim) -> bool:
            other = self._bodies.get(str(prim.GetPath()))
            return other is not None and other.enabled and other.path != body

        if body not in self._collides:
            prims = walk(self._view.prim(body), is_other_body)
            self._collides[body] = any(prim.HasAPI(UsdPhysics.CollisionAPI) for prim in prims)
        return self._collides[body]

    @functools.cached_property
    def _skeleton_below(self) -> dict[str, str]:
        return {
            above: skeleton.path
            for skeleton in reversed(self._view.of_type("Skeleton"))
            for above in ancestors(skeleton.path)
        }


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

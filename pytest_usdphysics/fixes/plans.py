"""From failed checks to the changes that would mend them, and the layers to write those in."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pxr import Sdf, Usd

from ..model.checks import Cause, CheckId
from ..model.edits import Assignment, CannotFix, Edit, Fix
from ..model.paths import Source, ancestors
from ..usd.values import defining_spec
from ..usd.walking import instances_above, node_of, path_in_layer
from .kinds import declared_edits
from .live_stage import LiveStage
from .remove_body import merged_mass


class Plan(NamedTuple):
    """How to mend a check, in one selection of variants."""

    ids: Sequence[CheckId]  # several, where bodies become part of the same parent
    names: Sequence[str]  # of the fixes
    changes: Sequence[Edit]  # as they are declared for the stage
    # The first way edits the layers that hold the fault. The others are overrides.
    ways: Sequence[Sequence[Edit]]
    prims: set[str]  # two plans that have one of these in common take turns
    objections: Sequence[str] = ()  # one for each way that has been tried and given up

    @property
    def id(self) -> CheckId:
        return self.ids[0]

    @property
    def edits(self) -> Sequence[Edit]:
        """Those of the way to try next."""
        return self.ways[min(len(self.objections), len(self.ways) - 1)]


def chosen_fixes(causes: Sequence[Cause], names: Sequence[str]) -> list[Fix]:
    """For each cause, take the fix that the user names first."""
    chosen = []
    for cause in causes:
        if named := [fix for fix in cause.fixes if fix.name in names and (fix.edits or fix.prims)]:
            chosen.append(min(named, key=lambda fix: names.index(fix.name)))
    return chosen


def fix_names(fixes: Sequence[Fix]) -> list[str]:
    return list(dict.fromkeys(fix.name for fix in fixes))


def make_plan(ids: Sequence[CheckId], fixes: Sequence[Fix], stage: LiveStage) -> Plan:
    changes: list[Edit] = []
    at_origin: list[Edit] = []
    for fix in fixes:
        declared = declared_edits(fix, stage)
        changes += declared
        # The rule has chosen the place of a new joint.
        at_origin += fix.edits if fix.name == "add-joint" else _placed(stage, declared)
    masses = merged_mass([fix for fix in fixes if fix.name == "remove-body"], stage)
    changes += masses
    at_origin += _placed(stage, masses)
    ways = {frozenset(edit.at for edit in at_origin): at_origin}
    for edits in _overriding_edits(stage, changes) if changes else ():
        ways.setdefault(frozenset(edit.at for edit in edits), edits)
    prims = {edit.changed_prim for edit in changes}
    # Two new joints to one group of jointed bodies could together weld a hinge in it.
    prims |= {stage.facts.mechanism.piece_of(edit.prim).base for edit in changes if edit.new_name}
    return Plan(ids, fix_names(fixes), changes, list(ways.values()), prims)


def _placed(stage: LiveStage, changes: Sequence[Edit]) -> list[Edit]:
    return [edit for change in changes for edit in _edits_at_origin(stage, change)]


def _edits_at_origin(stage: LiveStage, change: Edit) -> Iterator[Edit]:
    """Edit each value and schema in the spec that has it now."""
    prim = stage.usd.GetPrimAtPath(change.prim)
    home = change.at if change.at.file else _home(stage, change)
    if change.add_apis:
        yield Edit(home, add_apis=change.add_apis, prim=change.prim)
    for spec in prim.GetPrimStack():
        listed = spec.GetInfo("apiSchemas").GetAddedOrExplicitItems()
        apis = tuple(api for api in change.remove_apis if api in listed)
        names = tuple(name for name in change.removals if name in spec.properties)
        if apis or names:
            yield Edit(stage.source(spec), removals=names, remove_apis=apis, prim=change.prim)
    for assignment in change.assignments:
        origin = next((s for s in prim.GetPrimStack() if _has_value(s, assignment.name)), None)
        if assignment.type_name == "rel":
            assignment = _in_layer(stage, change, origin, assignment)
        yield Edit(stage.source(origin) if origin else home, (assignment,), prim=change.prim)


def _overriding_edits(stage: LiveStage, changes: Sequence[Edit]) -> list[list[Edit]]:
    """Return the ways to make the changes in the asset's own file, the widest first.

    They are: outside any variant, and inside each selected variant that holds all the prims.
    """
    paths = [change.prim for change in changes]
    prims = [stage.usd.GetPrimAtPath(path) for path in paths]
    if any(prim.IsInstanceProxy() for prim in prims):  # USD ignores an override there
        return []
    holders = set.intersection(*({path, *ancestors(path)} for path in paths))
    own_layers = stage.usd.GetLayerStack(includeSessionLayers=False)
    variants = [
        spec
        for holder in sorted(holders)
        for spec in stage.usd.GetPrimAtPath(holder).GetPrimStack()
        if spec.layer in own_layers and spec.path.IsPrimVariantSelectionPath()
        if spec.path.StripAllVariantSelections() == Sdf.Path(holder)
    ]
    outside = [stage.usd.GetRootLayer().pseudoRoot]
    # Outside, the override of a prim that only a variant has would be left over in the others.
    places = [*variants, *outside] if any(map(_comes_by_variant, prims)) else [*outside, *variants]
    return [[_override(stage, change, place) for change in changes] for place in places]


def _override(stage: LiveStage, change: Edit, place: Sdf.PrimSpec) -> Edit:
    path = Sdf.Path(change.prim)
    path = path.ReplacePrefix(place.path.StripAllVariantSelections(), place.path)
    removed = stage.read_all(change.prim, change.removals)
    blocks = [each._replace(value=() if each.type_name == "rel" else None) for each in removed]
    at = Source(stage.name_of(place.layer), str(path))
    return change._replace(
        at=at, assignments=(*change.assignments, *blocks), removals=(), is_override=True
    )


def _home(stage: LiveStage, change: Edit) -> Source:
    """Return the place for what no layer has an opinion on yet. It may be a new `over`."""
    prim = stage.usd.GetPrimAtPath(change.prim)
    above, spec = _beside(stage, change)
    if above != prim and _may_be_absent(prim, above, spec):  # an `over` would be of nothing
        return stage.source(_definitions(prim)[-1])
    layer = spec.layer
    instance = next(iter(instances_above(prim)), None)
    if instance and instance.GetPath().HasPrefix(above.GetPath()):
        # Only what an instance references has a say below it, so the `over` goes there.
        step = prim.GetPath().GetPrefixes()[instance.GetPath().pathElementCount]
        above = stage.usd.GetPrimAtPath(step)
        spec = above.GetPrimStack()[0]
        node = node_of(above, spec)
        layer = layer if node and layer in node.layerStack.layers else spec.layer
    path = prim.GetPath().ReplacePrefix(above.GetPath(), spec.path)
    return Source(stage.name_of(layer), str(path))


def _may_be_absent(prim: Usd.Prim, above: Usd.Prim, spec: Sdf.PrimSpec) -> bool:
    """Tell whether only a variant or a stronger layer adds a prim to the one above it."""
    stack = above.GetPrimStack()
    stronger = {each.layer for each in stack[: stack.index(spec)]}
    is_added = _definitions(prim)[-1].layer in stronger - {spec.layer}
    is_optional = _comes_by_variant(prim) and not _comes_by_variant(above)
    return is_optional or (is_added and spec.specifier == Sdf.SpecifierDef)


def _beside(stage: LiveStage, change: Edit) -> tuple[Usd.Prim, Sdf.PrimSpec]:
    path, api = change.beside or (change.prim, "")
    prim = stage.usd.GetPrimAtPath(path)
    return prim, defining_spec(prim.GetPrimStack(), api)


def _in_layer(
    stage: LiveStage, change: Edit, origin: Sdf.PrimSpec | None, relationship: Assignment
) -> Assignment:
    """Say a relationship's targets in the paths of the layer that is going to have it."""
    prim, spec = (
        (stage.usd.GetPrimAtPath(change.prim), origin) if origin else _beside(stage, change)
    )
    targets = tuple(path_in_layer(prim, spec, target) for target in relationship.targets)
    if not all(targets):
        file = stage.name_of(spec.layer)
        raise CannotFix(f"{relationship.name} would need a target that {file} can't reach")
    return relationship._replace(value=targets)


def _has_value(spec: Sdf.PrimSpec, name: str) -> bool:
    found = spec.properties.get(name)
    return bool(found and (found.HasInfo("default") or found.HasInfo("targetPaths")))


def _comes_by_variant(prim: Usd.Prim) -> bool:
    def is_in_variant(spec: Sdf.PrimSpec) -> bool:
        node = node_of(prim, spec)
        while node and not node.path.ContainsPrimVariantSelection():
            node = node.parent
        return bool(node)

    return all(map(is_in_variant, _definitions(prim)))


def _definitions(prim: Usd.Prim) -> list[Sdf.PrimSpec]:
    return [spec for spec in prim.GetPrimStack() if spec.specifier == Sdf.SpecifierDef]

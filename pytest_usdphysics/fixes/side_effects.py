"""What an edit did to a stage, beyond what the fixes of that stage's own faults declare."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from ..model.edits import Change
from ..model.included_schemas import with_included
from ..snapshots.description import NAMESPACES, Description, Difference, is_same, topic_of
from ..usd.editing.live_stage import LiveStage


def what_differs(before: Description, after: Description) -> list[Difference]:
    """List each value and schema that is new, gone or changed.

    A pose or a shape is described only for a prim that matters to an engine. It comes and goes
    with a schema or a target, which is listed itself, so it counts only if it changes.
    """
    found, old_prims, new_prims = [], before.in_world().prims, after.in_world().prims
    for path in sorted({*old_prims, *new_prims}):
        old, new = (prims[path].values if path in prims else {} for prims in (old_prims, new_prims))
        for key in {**old, **new} if old != new else ():
            if key in old and key in new:
                differs = not is_same(old[key], new[key])
            else:
                differs = topic_of(key) in NAMESPACES
            if differs:
                found.append(Difference(path, key, old.get(key), new.get(key)))
    return found


def undeclared(
    differences: Sequence[Difference], offers: Sequence[Sequence[Change]], stage: LiveStage
) -> list[Difference]:
    """Return the differences that no fix accounts for.

    `offers` are the fixes that the stage's faults had before the edit. One accounts for its
    differences only if the stage now has all of it, with the values that it needs on this stage.
    """
    touched = {difference.path for difference in differences}
    declared: set[tuple[str, str]] = set()
    assigned: set[tuple[str, str]] = set()
    for changes in offers:
        if touched.isdisjoint(change.prim for change in changes) or changes[0].new_type:
            continue
        values = {(change.prim, each.name) for change in changes for each in change.assignments}
        # If two fixes each add to one mass, the mass can't be right for both.
        if assigned.isdisjoint(values) and all(map(stage.has, changes)):
            assigned |= values
            declared |= {(c.prim, name) for c in changes for name in with_included(c.names)}
    new_joints = set(_declared_new_joints(differences, offers, stage))
    return [d for d in differences if (d.path, d.key) not in declared and d.path not in new_joints]


def _declared_new_joints(
    differences: Sequence[Difference], offers: Sequence[Sequence[Change]], stage: LiveStage
) -> Iterator[str]:
    """A new joint is known by its bodies. Its path depends on the layer that it is added to."""
    wanted: dict[tuple[str, ...], list[Change]] = defaultdict(list)
    for change in (change for changes in offers for change in changes if change.new_type):
        body1 = next(each for each in change.assignments if each.name == "physics:body1")
        wanted[body1.targets].append(change)
    for path, key, before, _ in differences:
        if key == "physics:body1" and before is None:
            changes = wanted.pop(stage.value(path, key), ())  # one joint for each, and no more
            if any(stage.has(change._replace(prim=path)) for change in changes):
                yield path

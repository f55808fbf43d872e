"""What a rule is given: one stage's facts, the asset's settings, and help with wording."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from ...model.checks import Cause, Located, Locator
from ...model.edits import Assignment, Edit, Fix, rounded
from ...model.engines import NEWTON, PHYSX
from ...model.facts import Joint, Stage
from ...model.mechanism import Mechanism, Pair
from ...model.optional_facts import Limit
from ...model.paths import Prim, Source, ancestors
from ...model.settings import Settings
from ...text import short, shown


class Context:
    def __init__(self, stage: Stage, settings: Settings, locator: Locator) -> None:
        self.stage, self.settings, self.locator = stage, settings, locator
        self.mechanism = Mechanism(stage)

    @functools.cached_property
    def in_physx(self) -> Mechanism:
        """The mechanism without the roots that are switched off. It needs `vendor_flags`."""
        off = set(self.stage.vendor_flags.switched_off_roots)
        roots = [root for root in self.stage.roots if root.path not in off]
        return Mechanism(self.stage._replace(roots=roots)) if off else self.mechanism

    @functools.cached_property
    def in_newton(self) -> Mechanism:
        """The mechanism with MuJoCo's equalities outside its trees. It needs `vendor_flags`."""
        if not (equalities := set(self.stage.vendor_flags.equalities)):
            return self.mechanism
        joints = [
            j._replace(excluded=True) if j.path in equalities else j for j in self.stage.joints
        ]
        return Mechanism(self.stage._replace(joints=joints))

    def in_each_engine(self, find: Callable[[Mechanism], Iterable[Cause]]) -> list[Cause]:
        """Look for faults in the mechanism that each engine builds, which is most often one."""
        if self.in_physx is self.in_newton:
            return list(find(self.mechanism))
        physx, newton = list(find(self.in_physx)), list(find(self.in_newton))
        shared = [cause for cause in physx if cause in newton]
        return shared + [
            cause._replace(harms=(engine,))
            for engine, causes in ((PHYSX, physx), (NEWTON, newton))
            for cause in causes
            if cause not in shared and (not cause.harms or engine in cause.harms)
        ]

    def effects(self, **by_engine: str) -> str:
        """Say what the engines that are named make of a fault; if none is, what each does."""
        named = [engine.name for engine in self.settings.engine if engine.name in by_engine]
        return " ".join(by_engine[name] for name in named or by_engine)

    def named(self, fact: Located) -> str:
        """Return a prim's path with its file and line."""
        where = self.locator.where(fact.source)
        return f"{short(fact.path)} ({where})" if where else short(fact.path)

    def origin(self, fact: Located, attribute: str) -> Source | None:
        """Return the spec that gives a prim one of its values, or else the prim's own."""
        return self.stage.origins.get(fact.path, {}).get(attribute, fact.source)

    def bad_value(
        self, fact: Located, attribute: str, headline: str, *advice: str, **details: Any
    ) -> Cause:
        """Make a cause that points at the layer in which a value is authored.

        `details` are further fields of the Cause.
        """
        at = self.origin(fact, attribute)
        return Cause(headline, advice, at=at, attribute=attribute, **details)

    def setting(self, fact: Located, attribute: str, type_name: str, value: Any) -> list[Edit]:
        """Return the edit that sets a value in the layer where it is authored."""
        at = self.origin(fact, attribute)
        if isinstance(value, list | tuple):
            value = rounded(value)
        elif isinstance(value, float):
            (value,) = rounded([value])
        assignment = Assignment(attribute, type_name, value)
        return [Edit(at, assignments=(assignment,), prim=fact.path)] if at else []

    def missing_api(
        self, fact: Located, attribute: str, apis: Sequence[str], headline: str, *effect: str
    ) -> Cause:
        """Make a cause for values that are ignored because their schemas are not applied."""
        at = self.origin(fact, attribute)
        edits = [Edit(at, add_apis=tuple(apis), prim=fact.path)] if at else []
        names = ", ".join(f'"{api}"' for api in apis)
        cure = " ".join([*effect, f"Add {names} to its apiSchemas, or remove the values."])
        fix = Fix("apply-api", "make the values count", edits)
        return self.bad_value(fact, attribute, headline, cure, fixes=[fix])

    def mistyped(self, fact: Located, *prefixes: str) -> Iterator[Cause]:
        """Yield a cause for each value of the wrong type whose name has one of the prefixes."""
        for value in sorted(self.stage.mistyped.get(fact.path, ()), key=lambda v: v.attribute):
            name, right_type = value.attribute, value.right_type
            if not name.startswith(prefixes):
                continue
            fixes = []
            if value.converted is not None:
                edits = self.setting(fact, name, right_type, value.converted)
                fixes.append(Fix("retype", "keep the value, in the right type", edits))
            yield self.bad_value(
                fact,
                name,
                f"{shown(fact.path)} has its {name} as {value.authored_type}, not {right_type}",
                "USD's own physics parser ignores a value of the wrong type, and an engine may "
                f"or may not convert it. Write it as `{right_type} {name}`.",
                fixes=fixes,
                rests_on="a value",
            )

    def ignored_transforms(self, path: str) -> Iterator[Cause]:
        """Yield a cause for each transform op, at or above a prim, that USD can't apply."""
        if self.stage.mistyped:
            for above in (path, *ancestors(path)):
                yield from self.mistyped(Prim(above), "xformOp:")

    def beyond(self, limit: Limit, value: float, *, is_angle: bool) -> str:
        """Say how far a value is outside a range, or return "" if within the tolerance."""
        excess = max(limit.low - value, value - limit.high)
        if is_angle:
            return "" if excess <= self.settings.tolerance_degrees else f"{excess:.1f} degrees"
        millimetres = excess * self.stage.meters_per_unit * 1000
        return "" if millimetres <= self.settings.tolerance_mm else f"{millimetres:.1f} mm"

    def joint_places(self, joint: Joint) -> dict[str, Located]:
        bodies = self.mechanism.bodies
        ends = {f"body{side}": bodies[end.body] for side, end in enumerate(joint.ends) if end.body}
        return {"joint": joint, **ends}


def pair_properties(pair: Pair, joint: Joint | None = None) -> dict[str, str]:
    properties = {"parent": pair.parent.path, "child": pair.child.path}
    if joint:
        properties["joint"] = joint.path
    return properties


def pair_places(pair: Pair) -> dict[str, Located]:
    return {"parent": pair.parent, "child": pair.child}


def why_no_pair(pair: Pair) -> str:
    """Return why an engine sees no pair here, or "" if it does."""
    if not pair.child.enabled:
        return f"{shown(pair.child.path)} is disabled (physics:rigidBodyEnabled is false)"
    if not pair.parent.enabled:
        child = shown(pair.child.path)
        return f"every body above {child} is disabled (physics:rigidBodyEnabled is false)"
    return ""


def why_unjudged(joint: Joint) -> str:
    """Return why the rules about joints skip this one, or "" if they don't."""
    if joint.state == "disabled":
        return "the joint is disabled (physics:jointEnabled is false)"
    if joint.kind in ("vendor", "unknown"):
        return f"what a {joint.type_name or 'prim without a type'} constrains is not known"
    return ""


def prims_of(joint: Joint) -> list[str]:
    """Return a joint's path, and those that it targets."""
    return [joint.path, *(end.target for end in joint.ends if end.target)]

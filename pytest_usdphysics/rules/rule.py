"""What a rule is, what it is given, and how it makes its checks.

A rule is one module with a `RULE`. Its docstring explains it, with an example that a test runs.

- `rules/my_name.py` has a `StageRule`. It is run on each variant selection, with a `Context`.
  Its docstring is its section of `docs/rules.md`.
- `<feature>/my_name_rule.py` has an `AssetRule`. It judges an `Asset` as a whole, after the others.
"""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from ..model.attributes import TRAVEL
from ..model.checks import Cause, Check, CheckId, Later, Located, Locator, SelectionReport, Tally
from ..model.edits import Assignment, Edit, Fix
from ..model.engines import ENGINES, Engine
from ..model.mechanism import Mechanism, Pair
from ..model.parts import Axis, Body, Joint, Mistyped
from ..model.paths import Prim, ancestors, is_within
from ..model.request import ScanOptions
from ..model.settings import Settings
from ..model.stage import Scan, Stage
from ..text import printable, short, shown, some

if TYPE_CHECKING:
    from ..scanning.cache import Cache
    from ..scanning.pool import Pool

RECOMMENDED = ("recommended", "strict", "all")  # gains no rule: an upgrade must not fail a gate
STRICT = ("strict", "all")
OPTIONAL = ("all",)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Rule:
    name: str
    sets: Sequence[str]
    needs: Sequence[str] = ()  # the depth to read to, such as SHAPES, and the names of Extras
    strict_for_engine: Engine | None = None  # with this engine named, `strict` takes it in too
    needs_bodies: bool = False  # it makes no test on a stage without any
    is_structural: bool = False  # its faults show in a diagram of bodies and joints
    skips_if_incomplete: bool = True  # where a missing layer could be the reason for a failure
    needs_file: bool = False  # it can't judge a stage that is only in memory
    instead_of_listing: str = ""  # if its failures can't be known failures, what to use instead

    def judge(
        self,
        subject: str,
        causes: Iterable[Cause] = (),
        places: Mapping[str, Located] = {},
        properties: Mapping[str, str] = {},
        warnings: Iterable[str] = (),
    ) -> Check:
        """Make a check that fails for these causes, or passes if there are none."""
        warnings = list(warnings)
        check = Check(CheckId(self.name, subject), "pass", properties=properties, warnings=warnings)
        if causes := list(causes):
            return check._replace(verdict="fail", causes=causes, places=places)
        return check

    def judge_body(
        self, body: Body, causes: Iterable[Cause], warnings: Iterable[str] = ()
    ) -> Check:
        return self.judge(body.path, causes, {"body": body}, {"body": body.path}, warnings)

    def judge_joint(
        self,
        joint: Joint,
        causes: Iterable[Cause],
        why_skipped: str = "",
        bodies: Mapping[str, Located] = {},
        warnings: Iterable[str] = (),
    ) -> Check:
        """If there is a reason to skip the joint, no generator of causes or warnings is started."""
        properties = {"joint": joint.path}
        if why_skipped:
            return self.skipped(joint.path, why_skipped, properties)
        return self.judge(joint.path, causes, {"joint": joint, **bodies}, properties, warnings)

    def skipped(self, subject: str, reason: str, properties: Mapping[str, str] = {}) -> Check:
        return Check(CheckId(self.name, subject), "skip", reason=reason, properties=properties)


@dataclasses.dataclass(frozen=True, kw_only=True)
class StageRule(Rule):
    check: Callable[[Context], Iterable[Check]]


class Run(NamedTuple):
    """What the assets of one run share, be it of pytest, of the command or of one `check()`."""

    options: ScanOptions
    locator: Locator
    pool: Pool
    cache: Cache
    reads_in_process: bool  # the user wants no child process but an engine's
    updates_files: bool = False  # the user asks to update the files that rules compare with


class Asset(NamedTuple):
    path: str  # absolute; "" for a stage that `check()` was given
    name: str  # from the root, as messages give it
    settings: Settings
    scan: Scan
    selections: Sequence[SelectionReport]  # what the other rules said; the authored one first
    run: Run

    @property
    def authored(self) -> SelectionReport:
        return self.selections[0]

    @property
    def failed_loads(self) -> list[Check]:
        return [each.load for each in self.selections if each.load.verdict == "fail"]


@dataclasses.dataclass(frozen=True, kw_only=True)
class AssetRule(Rule):
    check: Callable[[Asset], Iterable[Check | Tally | Later]]
    # The facts that it needs of the asset at this absolute path, beside its `needs`.
    needs_of: Callable[[str], Iterable[str]] = lambda _path: ()
    # It raises a ValueError, which is a usage error, if the rule can't run with these settings.
    validate: Callable[[Settings], None] = lambda _settings: None
    # Would these settings test this subject at all? If not, its known failure is not stale.
    is_tried: Callable[[str, Settings], bool] = lambda _subject, _settings: True


class Context:
    """One stage's mechanism, the asset's settings, and help with wording."""

    def __init__(self, stage: Stage, settings: Settings, locator: Locator) -> None:
        self.stage, self.settings, self.locator = stage, settings, locator
        self.mechanism = stage.mechanism

    def in_each_engine(self, find: Callable[[Mechanism], Iterable[Cause]]) -> list[Cause]:
        """Look for faults in the mechanism that each engine builds, which is most often one."""
        built = {engine: self.mechanism.in_engine(engine) for engine in ENGINES}
        if all(each is self.mechanism for each in built.values()):
            return list(find(self.mechanism))
        found = {engine: list(find(each)) for engine, each in built.items()}
        shared = [c for c in found[ENGINES[0]] if all(c in causes for causes in found.values())]
        return shared + [
            cause._replace(harms=(engine,))
            for engine, causes in found.items()
            for cause in causes
            if cause not in shared and (not cause.harms or engine in cause.harms)
        ]

    def is_switched_off(self, path: str) -> bool:
        """Tell whether a variant called "none" or "off" is being tried above or below a prim."""
        prims = (c.prim for c in self.stage.choices if c.variant.lower() in ("none", "off"))
        return any(is_within(path, prim) or is_within(prim, path) for prim in prims)

    def bodies_of(self, joint: Joint) -> dict[str, Located]:
        bodies = self.mechanism.bodies
        return {f"body{side}": bodies[end.body] for side, end in enumerate(joint.ends) if end.body}

    def effects(self, **by_engine: str) -> str:
        """Say what the engines that are named make of a fault; if none is, what each does."""
        named = [engine.name for engine in self.settings.engine if engine.name in by_engine]
        return " ".join(by_engine[name] for name in named or by_engine)

    def named(self, *prims: Located) -> str:
        """List prims, each with its file and line."""
        places = ((short(prim.path), self.locator.where(prim.source)) for prim in prims)
        return some([f"{path} ({where})" if where else path for path, where in places])

    def bad_value(
        self, prim: Located, attribute: str, headline: str, *advice: str, **details: Any
    ) -> Cause:
        """Make a cause that points at where a value is authored. `details` are more fields."""
        at = self.mechanism.origin(prim, attribute)
        return Cause(headline, advice, at=at, attribute=attribute, **details)

    def wrong_value(
        self, prim: Located, attribute: str, headline: str, advice: str, **details: Any
    ) -> Cause:
        """The same, for a value that is wrong whatever a missing layer may hold."""
        return self.bad_value(prim, attribute, headline, advice, rests_on="a value", **details)

    def setting(self, prim: Located, attribute: str, type_name: str, value: Any) -> list[Edit]:
        """Return the edit that sets a value in the layer where it is authored."""
        at = self.mechanism.origin(prim, attribute)
        value = tuple(value) if isinstance(value, list) else value  # the cache gives a list
        assignment = Assignment(attribute, type_name, value)
        return [Edit(at, assignments=(assignment,), prim=prim.path)] if at else []

    def missing_api(
        self, prim: Located, attribute: str, apis: Sequence[str], headline: str, effect: str
    ) -> Cause:
        """Make a cause for values that are ignored because their schemas are not applied."""
        at = self.mechanism.origin(prim, attribute)
        edits = [Edit(at, add_apis=tuple(apis), prim=prim.path)] if at else []
        names = ", ".join(f'"{api}"' for api in apis)
        advice = f"{effect} Add {names} to the prim's apiSchemas, or remove what is ignored."
        fix = Fix("apply-api", "apply the missing schema", edits)
        return self.bad_value(prim, attribute, headline, advice, fixes=[fix])

    def wrong_type(self, prim: Located, value: Mistyped, effect: str) -> Cause:
        name, authored, right, converted = value
        headline = f"{shown(prim.path)} has its {name} as {printable(authored)}, not {right}"
        edits = self.setting(prim, name, right, converted)
        fixes = [] if converted is None else [Fix("retype", "give the value the right type", edits)]
        advice = f"{effect} Write it as `{right} {name}`.".lstrip()
        return self.wrong_value(prim, name, headline, advice, fixes=fixes)

    def mistyped(self, prim: Located, *prefixes: str) -> list[Cause]:
        """Return a cause for each value of the wrong type whose name has one of the prefixes."""
        values = sorted(self.mechanism.mistyped.get(prim.path, ()), key=lambda v: v.attribute)
        effect = "USD's physics parser ignores a value of the wrong type, and so may an engine."
        return [
            self.wrong_type(prim, v, effect) for v in values if v.attribute.startswith(prefixes)
        ]

    def ignored_transforms(self, path: str) -> Iterator[Cause]:
        """Yield a cause for each transform op, at or above a prim, that USD can't apply."""
        for above in (path, *ancestors(path)) if self.mechanism.mistyped else ():
            yield from self.mistyped(Prim(above), "xformOp:")

    def in_file_units(self, axis: Axis, *positions: float) -> list[float]:
        """Return positions on an axis as the file would give them: in degrees, or its length."""
        factor = self.mechanism.units.factor(TRAVEL, turns=axis.turns)
        return [position / factor + 0.0 for position in positions]

    def beyond_tolerance(self, meters: float = 0, radians: float = 0) -> str:
        """Word the amounts that are over their tolerance, such as "2.0 mm". A NaN is."""
        amounts = (
            (meters * 1000, self.settings.tolerance_mm, "mm"),
            (math.degrees(radians), self.settings.tolerance_degrees, "degrees"),
        )
        return " and ".join(f"{n:.1f} {unit}" for n, most, unit in amounts if not n <= most)

    def beyond_limits(self, axis: Axis, position: float) -> str:
        """Say how far a position is outside the limits, or return "" if within the tolerance."""
        excess = max(axis.low - position, position - axis.high)
        return self.beyond_tolerance(0, excess) if axis.turns else self.beyond_tolerance(excess)


def pair_properties(pair: Pair, joint: Joint | None = None) -> dict[str, str]:
    properties = {"parent": pair.parent.path, "child": pair.child.path}
    return {**properties, "joint": joint.path} if joint else properties


def why_no_pair(pair: Pair) -> str:
    """Return why an engine sees no pair here, or "" if it does."""
    if pair.child.enabled and pair.parent.enabled:
        return ""
    which = "every body above " if pair.child.enabled else ""
    return f"{which}{shown(pair.child.path)} is disabled (physics:rigidBodyEnabled is false)"


def why_unjudged(joint: Joint) -> str:
    """Return why the rules about joints skip this one, or "" if they don't."""
    if joint.state == "disabled":
        return "the joint is disabled (physics:jointEnabled is false)"
    if joint.kind in ("vendor", "unknown"):
        return f"{type_in_words(joint.type_name)} is none of the joints of UsdPhysics"
    return ""


def is_instancers_pattern(mechanism: Mechanism, joint: Joint) -> bool:
    """Tell whether a joint is a prototype that leaves its bodies to the instancer."""
    return mechanism.is_prototype(joint.path) and not any(end.target for end in joint.ends)


def prims_of(*joints: Joint) -> list[str]:
    """Return the joints' paths, and those that they target."""
    return [path for j in joints for path in (j.path, j.end0.target, j.end1.target) if path]


def type_in_words(type_name: str) -> str:
    """Name a prim's type with its article, as in "an Xform"."""
    name = printable(type_name) or "prim without a type"
    return f"{'an' if name[0] in 'AEIOX' else 'a'} {name}"


def size_in_words(*meters: float) -> str:
    """Write a length, or the sides of a box, as in "7 by 7 by 10 cm"."""
    longest = max(meters)
    factor, unit = (1, "m") if longest >= 1 else (100, "cm") if longest >= 0.01 else (1000, "mm")
    return " by ".join(f"{float(f'{side * factor:.3g}'):,g}" for side in meters) + f" {unit}"

"""Runs the asset in the real engine, on the CPU. It needs the setting `engine`, and the extra of
that name. [Simulating](simulate.md) has its tests.

Here two bodies start inside each other, and fly apart:

```diff
 def Sphere "Left" (prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI"]) {}
 def Sphere "Right" (prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI"]) {
-    double3 xformOp:translate = (1.5, 0, 0)
+    double3 xformOp:translate = (2.5, 0, 0)
     uniform token[] xformOpOrder = ["xformOp:translate"]
 }
```
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from ..model.checks import Cause, Check, CheckId, EndPoses, Later, Located, MissingLayers, Tally
from ..model.engines import Engine
from ..model.settings import Settings
from ..rules.rule import Asset, AssetRule
from ..text import indented, option, printable, printable_lines
from .outcomes import AGREE, SCENARIOS, Outcome
from .simulations import Simulations, missing_packages, version

_MOST_PLACES = 6


def validate(settings: Settings) -> None:
    if not settings.engine:
        in_file = ", or set usdphysics_engine in pytest.ini" * (settings.front_end == "pytest")
        flag = option(settings.front_end, "engine", "physx")
        raise ValueError(
            f"the rule simulate needs an engine: physx, newton or both. Add {flag}{in_file}, and "
            'install its extra: pip install "pytest-usdphysics[physx]"'
        )
    missing = {engine.name: missing_packages(engine) for engine in settings.engine}
    if extras := [name for name, packages in missing.items() if packages]:
        packages = dict.fromkeys(package for name in extras for package in missing[name])
        raise ValueError(
            f"the rule simulate needs packages that are not installed ({', '.join(packages)}). "
            f'Run: pip install "pytest-usdphysics[{",".join(extras)}]", or in a checkout: '
            f'pip install ".[{",".join(extras)}]"'
        )


def is_tried(subject: str, settings: Settings) -> bool:
    if subject == AGREE:
        return len(settings.engine) > 1
    return subject.partition("-")[0] in [engine.name for engine in settings.engine]


def check(asset: Asset) -> Iterator[Check | Later]:
    mechanism, engines = asset.scan.authored.mechanism, asset.settings.engine
    bodies = [body for path, body in mechanism.bodies.items() if not mechanism.is_prototype(path)]
    if not any(body.is_dynamic for body in bodies):
        has_disabled = any(not (body.enabled or body.kinematic) for body in bodies)
        engines = tuple(each for each in engines if has_disabled and each.may_move_disabled_bodies)
    work = [_in_engines(asset, [engine]) for engine in engines]
    work += [_in_engines(asset, engines)] if len(engines) > 1 else []
    if reason := _why_not(asset):
        ids = [check_id for later in work for check_id in later.ids]
        yield from (Check(each, "skip", reason=reason, undecided=True) for each in ids)
    else:
        yield from work


def _why_not(asset: Asset) -> str:
    if asset.authored.load.verdict == "fail":
        return "load failed"
    if unsaved := asset.scan.unsaved_layers:
        return f"the engine reads files, and {unsaved[0]} has edits that are not saved"
    return ""


def _in_engines(asset: Asset, engines: Sequence[Engine]) -> Later:
    """Return the six tests of one engine, or the one that compares two."""
    simulations = Simulations(asset)
    ids = {name: CheckId(RULE.name, f"{engines[0].name}-{name}") for name in SCENARIOS}
    if len(engines) > 1:
        ids = {AGREE: CheckId(RULE.name, AGREE)}

    def finish() -> Iterator[Check | Tally]:
        outcomes = {each.scenario: each for each in simulations.outcomes(engines)}
        failed = [name for name, each in outcomes.items() if each.verdict == "fail"]
        for name, check_id in ids.items():
            if outcome := outcomes.get(name):
                yield _check_of(check_id, outcome, asset, engines)
                yield from outcome.tallies
            else:
                stopped = ids["rest" if "rest" in failed else failed[-1]]
                reason = f"{stopped.name} failed, and has to be mended first"
                yield Check(check_id, "skip", reason=reason, undecided=True)
        if len(engines) == 1 and (variants := outcomes["load"].variants):
            choice = f"in {engines[0].title} with the variant {', '.join(variants)}"
            yield Tally(f"asset is simulated {choice}", f"assets are simulated {choice}")

    def seconds() -> Mapping[CheckId, float]:
        outcomes = simulations.outcomes(engines)
        return {ids[each.scenario]: each.seconds for each in outcomes if each.seconds}

    return Later(list(ids.values()), lambda: simulations.start(engines), finish, seconds)


def _check_of(
    check_id: CheckId, outcome: Outcome, asset: Asset, engines: Sequence[Engine]
) -> Check:
    properties = {"engine": ", ".join(map(version, engines))}
    if outcome.rate:
        properties["rate"] = f"{outcome.rate:g}"
    check = Check(
        check_id,
        outcome.verdict,
        reason=printable(outcome.reason),
        undecided=outcome.undecided,
        properties=properties,
    )
    if outcome.verdict != "fail":
        return check
    explained = _explained(check, outcome, asset, engines[0] if len(engines) == 1 else None)
    return MissingLayers(asset.scan.authored.problems).excuse(explained)


def _explained(check: Check, outcome: Outcome, asset: Asset, engine: Engine | None) -> Check:
    """Give a failure its causes, with the files and lines of their prims."""
    mechanism = asset.scan.authored.mechanism
    parts: dict[str, Located] = {**mechanism.bodies, **mechanism.joints}
    causes = [
        Cause(
            printable(f"In {engine.title}, {finding.what}" if engine else finding.what),
            list(map(printable_lines, finding.advice)),
            at=next((parts[prim].source for prim in finding.prims if prim in parts), None),
            attribute=finding.attribute,
            fixes=finding.fixes,
            involves=finding.prims[:1] if finding.attribute else finding.prims,
        )
        for finding in outcome.findings
    ]
    places, numbers = {}, Counter[str]()
    for prim in [prim for prim in outcome.findings[0].prims if prim in parts][:_MOST_PLACES]:
        kind = "body" if prim in mechanism.bodies else "joint"
        numbers[kind] += 1
        places[f"{kind} {numbers[kind]}" if numbers[kind] > 1 else kind] = parts[prim]
    settings = {"engine": check.properties["engine"]}
    if outcome.rate:
        settings["rate"] = f"{outcome.rate:,g} steps a second"
    if outcome.variants:
        settings["variant"] = printable(", ".join(outcome.variants))
    closing = list(outcome.tried)
    if outcome.curing_rate:
        setting = option(asset.settings.front_end, "rate", f"{outcome.curing_rate:g}")
        closing.append(f"If your simulator runs that fast, say so with {setting}.")
    if outcome.log:
        closing.append("The engine printed:\n" + indented("\n".join(outcome.log)))
    return check._replace(
        causes=causes,
        places=places,
        settings=settings,
        closing=printable_lines("\n\n".join(closing)),
        detail=EndPoses(outcome.end_poses) if outcome.end_poses else None,
    )


RULE = AssetRule(
    name="simulate",
    sets=(),
    needs_bodies=True,
    needs_file=True,
    check=check,
    validate=validate,
    is_tried=is_tried,
)

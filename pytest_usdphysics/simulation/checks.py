"""An engine's outcomes as checks: with their files and lines, and the static failures nearby."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from ..model.checks import Cause, Check, CheckId, EndPoses, Located, MissingLayers
from ..model.engines import Engine
from ..rules.shared.asset import Asset
from ..text import printable, some
from . import installed
from .outcomes import SCENARIOS, Outcome

_MOST_PLACES = 6


def checks_of(rule: str, asset: Asset, engine: Engine, said: Sequence[Outcome]) -> Iterator[Check]:
    """Yield the four checks. Those that the engine didn't reach are skipped."""
    outcomes = {outcome.scenario: outcome for outcome in said}
    missing_layers = MissingLayers(asset.scan.authored.problems)
    for scenario in SCENARIOS:
        check_id = CheckId(rule, f"{engine.name}-{scenario}")
        if not (outcome := outcomes.get(scenario)):
            stopped_at = CheckId(rule, f"{engine.name}-{said[-1].scenario}")
            yield Check(check_id, "skip", reason=f"{stopped_at.name} failed", undecided=True)
            continue
        properties = {"engine": installed.version(engine)}
        if outcome.rate:
            properties["rate"] = f"{outcome.rate:g}"
        check = Check(
            check_id,
            outcome.verdict,
            reason=outcome.reason,
            undecided=outcome.undecided,
            properties=properties,
        )
        if outcome.verdict == "fail":
            check = missing_layers.excuse(_explained(check, asset, engine, outcome))
        yield check


def _explained(check: Check, asset: Asset, engine: Engine, outcome: Outcome) -> Check:
    stage = asset.scan.authored
    facts: dict[str, tuple[str, Located]] = {
        body.path: ("body", body) for body in stage.mechanism.bodies.values()
    }
    facts |= {joint.path: ("joint", joint) for joint in stage.mechanism.joints.values()}
    causes, advised = [], set()
    for finding in outcome.findings:
        sources = [facts[prim][1].source for prim in finding.prims if prim in facts]
        advice = [text for text in finding.advice if text not in advised]  # say each thing once
        advised.update(advice)
        headline = printable(f"In {engine.title}, {finding.what}")
        causes.append(Cause(headline, advice, next(iter(sources), None), involves=finding.prims))
    places, numbers = {}, Counter[str]()
    for prim in [prim for prim in outcome.findings[0].prims if prim in facts][:_MOST_PLACES]:
        kind, fact = facts[prim]
        numbers[kind] += 1
        places[f"{kind} {numbers[kind]}" if numbers[kind] > 1 else kind] = fact
    settings = {"engine": check.properties["engine"]}
    if outcome.rate:
        settings["rate"] = f"{outcome.rate:,g} steps a second"
    closing = []
    if outcome.log:
        closing.append("\n  ".join([f"{engine.title} printed:", *map(printable, outcome.log)]))
    if static := _static_failures(asset, outcome):
        closing.append(f"This may be the cause, as it fails too: {some(static, 3)}")
    return check._replace(
        causes=causes,
        places=places,
        settings=settings,
        closing="\n\n".join(closing),
        detail=EndPoses(outcome.end_poses) if outcome.end_poses else None,
    )


def _static_failures(asset: Asset, outcome: Outcome) -> list[str]:
    """Name the other rules' failures of the same prims, or any of them if no prim is known."""
    prims = {prim for finding in outcome.findings for prim in finding.prims}
    return [
        check.id.name
        for check in asset.authored.checks
        if check.verdict == "fail" and not outcome.undecided
        if not prims or prims & {check.id.subject, *(each.path for each in check.places.values())}
    ]

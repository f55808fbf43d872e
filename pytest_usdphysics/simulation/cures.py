"""Simulates one asset in an engine's process, and tries the usual cures on what fails.

A cure is named only if it mends every failed scenario, and no other one newly fails. The failure
stays, since a cure can hide a fault: an armature calms colliders that overlap, for one.
"""

import os
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ..files import relative
from ..model.parts import Axis
from ..text import count, indented, shown, some
from .outcomes import Contact, Finding, Job, Outcome, figure, length
from .overlay import Overlay
from .recorder import Recorder
from .scenarios import Scenarios
from .specimen import FLOOR, Setup
from .verdicts import quoted

RATE_FACTOR = 4
LEAST_ARMATURES = {True: 0.01, False: 0.1}  # kg m^2 for an axis that turns, and kg for a slider
_LEAST_DEPTH = 0.0001
_MOST_NAMED = 3


class Cure(NamedTuple):
    name: str  # follows "with"
    lines: Sequence[str] = ()  # paragraphs that say how to apply it
    filters: Mapping[str, Iterable[str]] = {}
    armatures: Sequence[Axis] = ()
    rate: float | None = None


def simulate(recorder: Recorder, job: Job) -> Iterator[Outcome]:
    """Give each outcome as soon as it is known, so that a later crash doesn't lose it."""
    overlay, began = recorder.overlay, time.monotonic()
    scenarios, outcomes = Scenarios(overlay.specimen, recorder.record), []
    files = [relative(f, os.path.dirname(job.path)) for f in overlay.files if overlay.variants]
    for outcome in _broken_variant(overlay) or scenarios.run_all():
        seconds, began = time.monotonic() - began, time.monotonic()
        outcomes.append(outcome._replace(seconds=seconds, variants=overlay.variants, files=files))
        yield outcomes[-1]
    if curable := [each for each in outcomes if any(f.tries_cures for f in each.findings)]:
        passed = [each.scenario for each in outcomes if each.verdict == "pass"]
        explained = _with_trials(recorder, curable, passed, scenarios.failed_setups)
        share = (time.monotonic() - began) / len(curable)
        yield from (each._replace(seconds=each.seconds + share) for each in explained)


def _broken_variant(overlay: Overlay) -> list[Outcome]:
    advice = f"This engine gets the variant {some(overlay.variants)}."
    findings = [
        Finding(f"a part of the asset is missing: {quoted(error)}", advice=[advice])
        for error in overlay.broken_arcs
    ]
    if overlay.variants and not (findings or overlay.specimen.mechanism.bodies):
        findings = [Finding("the asset has no rigid body", advice=[advice])]
    return [Outcome("load", "fail", findings)] if findings else []


def _with_trials(
    recorder: Recorder,
    failed: Sequence[Outcome],
    passed: Sequence[str],
    failed_setups: Mapping[str, Setup],
) -> list[Outcome]:
    """Return the failed outcomes, with what the cures showed."""
    higher_rate = recorder.rate * RATE_FACTOR
    cures = [
        *_filters(recorder, failed, failed_setups),
        Cure(f"{figure(higher_rate)} steps a second", rate=higher_rate),
        *_armatures(recorder.overlay),
    ]
    for cure in cures:
        if cured := _try(recorder, cure, failed, passed):
            return cured
    tried = f"It does not pass with {', nor with '.join(cure.name for cure in cures)}."
    return [each._replace(tried=[tried]) for each in failed]


def _try(
    recorder: Recorder, cure: Cure, failed: Sequence[Outcome], passed: Sequence[str]
) -> list[Outcome]:
    """Return the failed outcomes with this cure named, or nothing if it doesn't work."""
    overlay = recorder.overlay
    with overlay.temporarily():
        for body, others in cure.filters.items():
            overlay.filter_pairs(body, others)
        for axis in cure.armatures:
            overlay.write_axis(axis, "newton:armature", LEAST_ARMATURES[axis.turns])
        overlay.read()
        recorder = recorder._replace(rate=cure.rate or recorder.rate)
        run = Scenarios(overlay.specimen, recorder.record).run
        if run("load").verdict != "pass":
            return []
        cured = []
        for before in failed:
            # What no cure is meant for, such as a loose body, may stay or come to light.
            after = run(before.scenario)
            if after.verdict == "skip" or any(each.tries_cures for each in after.findings):
                return []
            cured.append(_with_cure(before, after, cure))
        return [] if any(run(name).verdict == "fail" for name in passed) else cured


def _filters(
    recorder: Recorder, failed: Sequence[Outcome], setups: Mapping[str, Setup]
) -> Iterator[Cure]:
    """Filter what overlaps at the start of the failed runs, and what was in a joint's way."""
    overlaps: dict[tuple[str, str], Contact] = {}
    for outcome in failed:
        setup = setups[outcome.scenario]._replace(seconds=0, reports_contacts=True)
        for each in recorder.record(setup).first_contacts:
            if each.depth > _LEAST_DEPTH and FLOOR not in each:
                overlaps.setdefault((each.first, each.second), each)
    in_the_way = [c for each in failed for f in each.findings for c in f.contacts]
    specimen, filters = recorder.overlay.specimen, dict[str, dict[str, None]]()
    for _, *colliders in [*overlaps.values(), *in_the_way]:
        ends = [specimen.body_of(collider) or collider for collider in colliders]
        body, other = sorted(ends, key=lambda end: (end not in specimen.dynamic, end))
        filters.setdefault(body, {})[other] = None
    if not filters:
        return
    lines = [_overlapping(sorted(overlaps.values(), reverse=True))] if overlaps else []
    lines.append("Shrink or move the colliders, or else keep their bodies from colliding.")
    for body, others in filters.items():
        line = f"prepend rel physics:filteredPairs = [{', '.join(f'<{o}>' for o in others)}]"
        lines.append(_to_paste(shown(body), "PhysicsFilteredPairsAPI", line))
    pairs = sum(map(len, filters.values()))
    name = "a collision filter" if pairs == 1 else f"collision filters on {pairs} pairs of bodies"
    yield Cure(name, lines, filters=filters)


def _armatures(overlay: Overlay) -> Iterator[Cure]:
    specimen = overlay.specimen
    light = [
        axis
        for axis in specimen.axes
        if axis.value("armature", specimen.engine) < LEAST_ARMATURES[axis.turns]
    ]
    by_line: dict[str, list[str]] = {}
    for axis in {axis.joint: axis for axis in light}.values():  # a joint has one for all axes
        value = LEAST_ARMATURES[axis.turns] / overlay.units_in_si(axis, "newton:armature")
        by_line.setdefault(f"float newton:armature = {value:.3g}", []).append(axis.joint)
    lines = [
        _to_paste(", ".join(map(shown, joints)), "NewtonJointAPI", line)
        for line, joints in by_line.items()
    ]
    if light:
        about = "That is the inertia which a geared motor adds. Both engines read this one."
        yield Cure("an armature", [about, *lines], armatures=light)


def _with_cure(before: Outcome, after: Outcome, cure: Cure) -> Outcome:
    result = f"It passes with {cure.name}."
    if after.findings:
        result = f"With {cure.name}, it fails only because {after.findings[0].what}."
    if cure.filters:  # a contact is the cause, so what else was said of that would mislead
        findings = [
            each._replace(advice=()) if each.tries_cures and not each.contacts else each
            for each in before.findings
        ]
        before = before._replace(findings=findings)
    return before._replace(tried=[result, *cure.lines], curing_rate=cure.rate)


def _overlapping(overlaps: Sequence[Contact]) -> str:
    lines = [
        f"{shown(each.first)} and {shown(each.second)}, by {length(each.depth)}"
        for each in overlaps[:_MOST_NAMED]
    ]
    if len(overlaps) > _MOST_NAMED:
        lines.append(f"and {count(len(overlaps) - _MOST_NAMED, 'more pair')}")
    return "These colliders overlap at the start:\n" + indented("\n".join(lines))


def _to_paste(prims: str, schema: str, line: str) -> str:
    return f"On {prims}:\n" + indented(f'add "{schema}" to apiSchemas\n{line}')

"""One file's scan as its tests: every rule, on the authored selection and on each variant."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from . import rules
from .joint_types import JointTypes
from .model import Check, Scan, Source
from .reporting.coverage import FileRecord
from .reporting.known import Entry
from .reporting.tree import rows_of
from .rules.context import Context
from .rules.load import check_load
from .settings import Settings


class Test(NamedTuple):
    check: Check
    known_as: str | None = None  # the reason why it is expected to fail


def judge(
    scan: Scan,
    settings: Settings,
    joint_types: JointTypes,
    line_of: Callable[[Source], int],
    known: Mapping[str, Entry],
) -> tuple[list[Test], FileRecord]:
    authored = scan.stages[0]
    record = FileRecord(
        bodies=len(authored.bodies),
        joints=sum(joint.on_stage for joint in authored.joints),
        pairs=0,
        variant_pairs=0,
        selections=len(scan.stages) - 1,
        parts=0,
        tests=0,
        folded=0,
        load="whole" if authored.readable else "none",
        joint_types=str(joint_types),
        trees={},
    )
    checks: list[Check] = []
    baseline: dict[tuple[str, str], Check] = {}
    for stage in scan.stages:
        context = Context(stage, joint_types, line_of)
        load = check_load(stage, settings.allow_missing, authored if stage.tag else None)
        found = [
            check for name in settings.rules if stage.readable for check in rules.run(name, context)
        ]
        own, warnings = found, list(load.warnings)
        if not stage.tag:
            authored_pairs = {(pair.parent.path, pair.child.path) for pair in context.pairs}
            record["pairs"] = len(authored_pairs)
            baseline = {check[:2]: check for check in found if len(scan.stages) > 1}
        else:
            record["variant_pairs"] += sum(
                (pair.parent.path, pair.child.path) not in authored_pairs for pair in context.pairs
            )
            own = []
            for check in found:
                before = baseline.get(check[:2])
                if before and _outcome(before) == _outcome(check):
                    warnings += [text for text in check.warnings if text not in before.warnings]
                else:
                    own.append(check._replace(tag=stage.tag))
        if settings.failures_only:
            passed = [check for check in own if check.verdict == "pass" and check.name not in known]
            own = [check for check in own if check.verdict != "pass" or check.name in known]
            warnings += [text for check in passed for text in check.warnings]
            load = load._replace(properties={"passed_checks": str(len(passed))})
            record["folded"] += len(passed)
        if load.verdict == "fail" and record["load"] == "whole":
            record["load"] = "partial"
        checks += [load._replace(tag=stage.tag, warnings=warnings), *own]
        fails = any(check.verdict == "fail" for check in own)
        is_drawn = (fails and settings.summary) or (settings.tree and (fails or not stage.tag))
        if stage.bodies and is_drawn:
            record["trees"][stage.tag] = [(*row,) for row in rows_of(context, found)]
    tests = list(_expect_known(checks, known, settings))
    record["tests"] = len(tests)
    return tests, record


def _outcome(check: Check) -> tuple[str, str | None]:
    return check.verdict, check.properties.get("parent")


def _expect_known(
    checks: list[Check], known: Mapping[str, Entry], settings: Settings
) -> Iterator[Test]:
    if not known and not settings.update_known:
        yield from map(Test, checks)
        return
    # What a stage with errors lacks may only be out of sight, so it makes no entry stale.
    broken = {check.tag for check in checks if check.rule == "load" and check.verdict == "fail"}
    for check in checks:
        listed = check.name in known
        if check.rule == "load" or not (listed or settings.update_known):
            yield Test(check)
        elif check.verdict == "fail":
            reason = known[check.name].reason if listed else ""
            yield Test(check, f"known failure: {reason or check.message.splitlines()[0]}")
        elif listed:
            now = "passes" if check.verdict == "pass" else f"is skipped ({check.message})"
            yield Test(check if settings.update_known else _stale(check, f"now {now}"))
        else:
            yield Test(check)
    for name in sorted(known.keys() - {check.name for check in checks}):
        rule, _, inside = name.removesuffix("]").partition("[")
        subject, _, tag = inside.partition("+")
        if ":" in subject:  # a test with no subject, in a variant
            subject, tag = "", inside
        ran = rule in settings.rules and (settings.scan.variants or not tag)
        if ran and broken.isdisjoint({"", tag}):
            gone = Check(rule, subject, "skip", "gone, so taken off the known failures", tag=tag)
            yield Test(gone if settings.update_known else _stale(gone, "no longer exists"))


def _stale(check: Check, what: str) -> Check:
    message = (
        f"Stale known failure: {check.name} {what}\n\n"
        "  Delete its line from the known-failures file, or run with --usdphysics-update-known."
    )
    return check._replace(verdict="fail", message=message)

"""Checks and fixes in words, and the `Result` that Python code and JSON get."""

import dataclasses
import json
import re
import shlex
from collections.abc import Iterator, Sequence

from ..model.checks import Cause, Check, Locator, Verdict
from ..model.edits import Assignment, Edit, Fix, FixOutcome, Mended
from ..rules.load import waivers_of
from ..text import (
    LONGEST_PATH,
    FrontEnd,
    at_most,
    count,
    indented,
    option,
    printable,
    printable_lines,
    shown,
    some,
)

_MOST_CURES = 5  # that one message explains
_MOST_ALIKE = 8  # further causes that are listed below one with the same cure
MOST_WAIVERS = 20  # the closing summary has them all
_MOST_HEADLINES = 40  # of further causes


@dataclasses.dataclass(frozen=True)
class Result:
    """What pytest would report as one test."""

    name: str  # such as "nested-body[/Robot/Arm]"
    rule: str
    prim: str  # the path in the name, or "" if the test is about no single prim
    outcome: Verdict
    message: str  # of a failure, or the reason for a skip
    warnings: tuple[str, ...]


def result_of(check: Check, locator: Locator, front_end: FrontEnd) -> Result:
    fails, waived = check.verdict == "fail", waivers_of(check).waived
    return Result(
        name=check.id.name,
        rule=check.id.rule,
        prim=check.id.subject if check.id.subject.startswith("/") else "",
        outcome=check.verdict,
        message=failure_message(check, locator, front_end) if fails else check.reason,
        warnings=(*check.warnings, *([waiver_warning(waived, front_end)] if waived else ())),
    )


def failure_message(check: Check, locator: Locator, front_end: FrontEnd = "pytest") -> str:
    """One line that stands alone, then indented paragraphs. Further causes follow alike."""
    by_cure: dict[str, list[Cause]] = {}
    for cause in check.causes:
        by_cure.setdefault(cause.advice[-1] if cause.advice else cause.headline, []).append(cause)
    groups = list(by_cure.values())
    paragraphs: list[str] = []
    for first, *alike in groups[:_MOST_CURES]:
        details = [] if paragraphs else ["\n".join(_table(check, locator))]
        details += _details(first, check, locator)
        lines = [f"The same goes for {len(alike):,} more:"] if alike else []
        for cause in alike[:_MOST_ALIKE]:
            own = [indented(t) for t in _details(cause, check, locator) if t not in details]
            lines += map(indented, [cause.headline, *own])
        lines += map(indented, at_most(_MOST_HEADLINES, [c.headline for c in alike[_MOST_ALIKE:]]))
        paragraphs += [first.headline, *map(indented, filter(None, [*details, "\n".join(lines)]))]
    if further := [cause.headline for group in groups[_MOST_CURES:] for cause in group]:
        paragraphs.append("Also:\n" + indented("\n".join(at_most(_MOST_HEADLINES, further))))
    if check.closing:
        paragraphs.append(indented(check.closing))
    if waivers := waivers_of(check).suggested[:MOST_WAIVERS]:
        advice = "If no body or joint depends on what is missing, you may waive it"
        paragraphs.append(f"  {advice} {how_to_waive(waivers, front_end)}")
    return printable_lines("\n\n".join(paragraphs))


def waiver_warning(waived: Sequence[str], front_end: FrontEnd = "pytest") -> str:
    return f"Not checked, as {option(front_end, 'allow_missing')} permits: {some(waived)}"


def how_to_waive(waivers: Sequence[str], front_end: FrontEnd, *, is_block: bool = False) -> str:
    """End a sentence with what to paste. It is one setting: an ini file has a key only once."""
    if front_end == "python":
        return f"with:\n    allow_missing={list(waivers)!r}"
    if front_end == "command":
        flags = " ".join(option(front_end, "allow_missing", waiver) for waiver in waivers)
        return f"by adding:\n    {printable(flags)}"
    # pytest splits an ini value as a shell would, but expands no `*`.
    words = [printable(shlex.quote(w) if re.search(r"""[\s'"\\#]""", w) else w) for w in waivers]
    if is_block:
        return "in the ini file:\nusdphysics_allow_missing =\n    " + "\n    ".join(words)
    return f"in the ini file:\n    usdphysics_allow_missing = {' '.join(words)}"


def location_of(check: Check, locator: Locator) -> tuple[str, int] | None:
    """Return the file and the line (0 for none) to look at first."""
    if not check.causes:
        return None
    if (cause := check.causes[0]).location:
        return cause.location
    if cause.at:
        return cause.at.file, locator.line(cause.at, cause.attribute)
    subject = next((f for f in check.places.values() if f.path == check.id.subject), None)
    source = subject.source if subject else None
    return (source.file, locator.line(source)) if source else None


def _table(check: Check, locator: Locator) -> Iterator[str]:
    """Lay out prims and their places. Only here are deep paths given whole."""
    label_width = max(map(len, [*check.places, *check.settings, "parent"]))
    width = max((len(fact.path) for fact in check.places.values()), default=0)
    for label, fact in check.places.items():
        start, where = f"{label:<{label_width}}  ", locator.where(fact.source)
        if width <= LONGEST_PATH / 2:
            yield f"{start}{fact.path:<{width}}  {where}".rstrip()
        else:
            yield f"{start}{fact.path}\n{' ' * len(start)}  {where}".rstrip()
    for label, text in check.settings.items():
        yield f"{label:<{label_width}}  {text}"


def _details(cause: Cause, check: Check, locator: Locator) -> Iterator[str]:
    where = locator.where(cause.at, cause.attribute)
    in_table = any(where == locator.where(fact.source) for fact in check.places.values())
    if where and not in_table and not any(f"({where})" in text for text in cause.advice):
        yield f"See {cause.attribute} in {where}." if cause.attribute else f"See {where}."
    yield from cause.advice
    yield from (describe_fix(fix, locator) for fix in cause.fixes)


# Fixes: those on offer, and what came of those that were asked for


def describe_fix(fix: Fix, locator: Locator) -> str:
    """Return a paragraph for a failure's message."""
    offer = f"Fix {fix.name}: {fix.purpose}."
    if fix.obstacle:
        offer = f"By hand: {fix.purpose}. No fix is offered, because {fix.obstacle}."
    return "\n".join([offer, *describe_edits(fix.edits, locator)])


def describe_fixes(mended: Mended, locator: Locator) -> Iterator[str]:
    outcomes, written, without_fix = mended
    for outcome in outcomes:
        yield from _describe_outcome(outcome, locator)
    if without_fix:
        yield f"None of these fixes was on offer for {count(without_fix, 'other failure')}"
    yield from (f"Changed {printable(file)}" for file in written)
    yield "Run again to check the changed files." if written else "No file was changed."


def _describe_outcome(outcome: FixOutcome, locator: Locator) -> Iterator[str]:
    names, test = ", ".join(outcome.names), printable(f"{outcome.asset}::{outcome.test}")
    if outcome.refusal:
        yield f"Refused {names or 'a fix'} for {test}"
        yield printable(f"  because {outcome.refusal}")
        if outcome.edits:
            yield "  The change, to make by hand:"
            text = printable_lines("\n".join(describe_edits(outcome.edits, locator)))
            yield from (f"  {line}" for line in text.split("\n"))
        return
    how = f"by {names}" if names else "along with another test"
    yield f"{'Partly fixed' if outcome.other_faults else 'Fixed'} {test}, {how}"
    if outcome.other_faults:
        yield printable(f"  It has another fault: {outcome.other_faults[0]}")
    if outcome.why_overridden:
        at = outcome.edits[0].at
        yield printable(f"  as an override in {at.file}, on {shown(at.spec)},")
        yield printable(f"  because where the fault is authored, {outcome.why_overridden}")


def describe_edits(edits: Sequence[Edit], locator: Locator) -> Iterator[str]:
    """Yield paragraphs that say which layer to change, at which of its paths, and how."""
    last = None
    for edit in edits:
        if edit.at != last:
            line = locator.line(edit.at)
            file = f"{edit.at.file}:{line}" if line else edit.at.file
            spec = shown(edit.at.spec) if line else f"<{edit.at.spec}>"
            yield f"In {file}, {'inside' if edit.new_name else 'on'} {spec}:"
        last = edit.at
        yield indented("\n".join(_usda(edit)))


def _usda(edit: Edit) -> list[str]:
    lines = list(map(_assignment, edit.assignments))
    apis = ", ".join(f'"{api}"' for api in edit.add_apis)
    if edit.new_name:
        metadata = f" (prepend apiSchemas = [{apis}])" if apis else ""
        header = f'def {edit.new_type} "{edit.new_name}"{metadata}'
        return [header, "{", *(f"    {line}" for line in lines), "}"]
    if apis:
        lines.insert(0, f"add {apis} to apiSchemas")
    how = 'add "{}" to `delete apiSchemas`' if edit.is_override else 'remove "{}" from apiSchemas'
    removals = map(how.format, edit.remove_apis)
    return [*removals, *(f"remove {name}" for name in edit.removals), *lines]


def _assignment(assignment: Assignment) -> str:
    name, type_name, value, is_uniform = assignment
    if type_name == "rel":
        text = ", ".join(f"<{target}>" for target in assignment.targets)
        text = text if len(assignment.targets) == 1 else f"[{text}]"
    elif isinstance(value, tuple) and type_name.endswith("[]"):
        text = f"[{', '.join(map(_literal, value))}]"
    else:
        text = _literal(value)
    return f"{'uniform ' * is_uniform}{type_name} {name} = {text}"


def _literal(value: object) -> str:
    """Write a value as USDA does. That is how Python writes None, and USD its own types."""
    if isinstance(value, bool | str):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, tuple):
        return f"({', '.join(map(_literal, value))})"
    return f"{value + 0.0:.8g}" if isinstance(value, float) else str(value)

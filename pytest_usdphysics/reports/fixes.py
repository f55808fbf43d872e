"""Fixes in words: those on offer, and what came of those that were asked for."""

from collections.abc import Iterator, Sequence

from ..model.checks import Locator
from ..model.edits import Assignment, Edit, Fix, FixOutcome, Mended
from ..text import count, indented, printable, printable_lines, shown, vector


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
    removals = [f'remove "{api}" from apiSchemas' for api in edit.remove_apis]
    return [*removals, *(f"remove {name}" for name in edit.removals), *lines]


def _assignment(assignment: Assignment) -> str:
    name, type_name, value, is_uniform = assignment
    if type_name == "rel":
        text = ", ".join(f"<{target}>" for target in assignment.targets)
        text = text if len(assignment.targets) == 1 else f"[{text}]"
    elif isinstance(value, bool):
        text = "true" if value else "false"
    elif isinstance(value, str):
        text = f'"{value}"'
    else:
        text = vector(value) if isinstance(value, tuple) else f"{value:.8g}"
    return f"{'uniform ' * is_uniform}{type_name} {name} = {text}"

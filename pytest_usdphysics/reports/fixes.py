"""What --usdphysics-fix did, and what it refused."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..model.checks import Locator
from ..model.edits import Assignment, Edit, FixOutcome
from ..text import count, indented, printable, printable_lines, shown, vector


def describe_fixes(
    outcomes: Sequence[FixOutcome], written: Sequence[str], without_fix: int, locator: Locator
) -> Iterator[str]:
    """`without_fix` counts the failures that have none of the fixes named."""
    for outcome in outcomes:
        names = ", ".join(dict.fromkeys(fix.name for fix in outcome.fixes))
        test = printable(f"{outcome.asset}::{outcome.test}")
        if not outcome.refusal:
            yield f"Fixed {test}, {f'by {names}' if names else 'along with another test'}"
            continue
        yield f"Refused {names or 'a fix'} for {test}"
        yield printable(f"  because {outcome.refusal}")
        if edits := [edit for fix in outcome.fixes for edit in fix.edits]:
            yield "  The change, to make by hand:"
            text = printable_lines("\n".join(describe_edits(edits, locator)))
            yield from (f"  {line}" for line in text.split("\n"))
    if without_fix:
        yield f"{count(without_fix, 'other failure')} had none of these fixes"
    yield from (f"Changed {printable(file)}" for file in written)
    yield "Run again to check the changed files." if written else "No file was changed."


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
    if edit.remove_api:
        lines.insert(0, f'remove "{edit.remove_api}" from apiSchemas')
    return lines


def _assignment(assignment: Assignment) -> str:
    name, type_name, value = assignment
    if type_name == "rel":
        text = f"<{value}>"
    elif isinstance(value, bool):
        text = "true" if value else "false"
    elif isinstance(value, str):
        text = f'"{value}"'
    else:
        text = vector(value) if isinstance(value, tuple) else f"{value:.8g}"
    return f"{type_name} {name} = {text}"

"""A failed check in words."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..model.checks import Cause, Check, Locator
from ..model.edits import Assignment, Edit, Fix
from ..text import LONGEST_PATH, printable_lines, shown, vector

_MOST_CAUSES = 5  # that are explained
_MOST_HEADLINES = 40  # of further causes


def failure_message(check: Check, locator: Locator) -> str:
    """One line that stands alone, then indented paragraphs. Further causes follow alike."""
    paragraphs: list[str] = []
    for cause in check.causes[:_MOST_CAUSES]:
        details = [] if paragraphs else ["\n".join(_table(check, locator))]
        details += _details(cause, check, locator)
        paragraphs += [cause.headline, *(_indented(text) for text in details if text)]
    if further := [cause.headline for cause in check.causes[_MOST_CAUSES:]]:
        if len(further) > _MOST_HEADLINES:
            further[_MOST_HEADLINES:] = [f"... and {len(further) - _MOST_HEADLINES:,} more."]
        paragraphs.append("Also:\n" + _indented("\n".join(further)))
    if check.closing:
        paragraphs.append(_indented(check.closing))
    return printable_lines("\n\n".join(paragraphs))


def location_of(check: Check, locator: Locator) -> tuple[str, int] | None:
    """Return the file and the line (0 for none) to look at first."""
    if check.location or not check.causes:
        return check.location
    if (cause := check.causes[0]).at:
        return cause.at.file, locator.line(cause.at, cause.attribute)
    subject = next((f for f in check.places.values() if f.path == check.id.subject), None)
    source = subject.source if subject else None
    return (source.file, locator.line(source)) if source else None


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
        yield _indented("\n".join(_usda(edit)))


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
    if where and all(where != locator.where(fact.source) for fact in check.places.values()):
        yield f"{cause.attribute or 'It'} is authored in {where}."
    yield from cause.advice
    for fix in cause.fixes:
        yield _fix(fix, locator)


def _fix(fix: Fix, locator: Locator) -> str:
    return "\n".join([f"Fix {fix.name}: {fix.purpose}.", *describe_edits(fix.edits, locator)])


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


def _indented(text: str) -> str:
    return "  " + text.replace("\n", "\n  ")

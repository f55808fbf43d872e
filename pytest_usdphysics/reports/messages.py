"""A failed check in words."""

from __future__ import annotations

import re
import shlex
from collections.abc import Callable, Iterator

from ..model.checks import Cause, Check, Locator
from ..model.edits import Fix
from ..rules.load import waivers_of
from ..text import LONGEST_PATH, indented, printable, printable_lines
from .fixes import describe_edits

_MOST_CAUSES = 5  # that are explained
_MOST_WAIVERS = 20  # the closing summary has them all
_MOST_HEADLINES = 40  # of further causes


def _in_the_ini_file(waivers: list[str]) -> str:
    """All go in one line, since an ini file can have the key only once."""
    line = printable(" ".join(map(ini_word, waivers)))
    return f"in the ini file:\n    usdphysics_allow_missing = {line}"


def failure_message(
    check: Check, locator: Locator, how_to_waive: Callable[[list[str]], str] = _in_the_ini_file
) -> str:
    """One line that stands alone, then indented paragraphs. Further causes follow alike."""
    paragraphs: list[str] = []
    for cause in check.causes[:_MOST_CAUSES]:
        details = [] if paragraphs else ["\n".join(_table(check, locator))]
        details += _details(cause, check, locator)
        paragraphs += [cause.headline, *(indented(text) for text in details if text)]
    if further := [cause.headline for cause in check.causes[_MOST_CAUSES:]]:
        if len(further) > _MOST_HEADLINES:
            further[_MOST_HEADLINES:] = [f"... and {len(further) - _MOST_HEADLINES:,} more."]
        paragraphs.append("Also:\n" + indented("\n".join(further)))
    if check.closing:
        paragraphs.append(indented(check.closing))
    if waivers := list(waivers_of(check).suggested[:_MOST_WAIVERS]):
        advice = "If no body or joint depends on what is missing, you may waive it"
        paragraphs.append(f"  {advice} {how_to_waive(waivers)}")
    return printable_lines("\n\n".join(paragraphs))


def ini_word(word: str) -> str:
    """pytest splits an ini value as a shell would, but expands no `*`."""
    return shlex.quote(word) if re.search(r"""[\s'"\\#]""", word) else word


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
    if where and all(where != locator.where(fact.source) for fact in check.places.values()):
        yield f"{cause.attribute or 'It'} is authored in {where}."
    yield from cause.advice
    for fix in cause.fixes:
        yield _fix(fix, locator)


def _fix(fix: Fix, locator: Locator) -> str:
    return "\n".join([f"Fix {fix.name}: {fix.purpose}.", *describe_edits(fix.edits, locator)])

"""What --usdphysics-fix did, and what it refused."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..model.checks import Locator
from ..model.edits import FixOutcome
from ..text import count, printable, printable_lines
from .messages import describe_edits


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

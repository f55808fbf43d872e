"""Facts and settings in, checks out. Rules import neither pytest nor pxr, and read no file."""

from __future__ import annotations

import importlib
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from ..model import Check, Extra
from ..text import closest

if TYPE_CHECKING:
    from .context import Context


class Rule(NamedTuple):
    recommended: bool
    needs: tuple[Extra, ...] = ()


# Each rule is the module of that name, with a function check(context). It is imported when used.
RULES = {
    "nested-body": Rule(True),
    "joint-frames": Rule(True, ("sources", "limits", "frames")),
    "joint-limits": Rule(True, ("sources", "limits")),
    "articulation": Rule(True, ("sources",)),
    "openusd": Rule(True, ("validators",)),
    "loose-body": Rule(False, ("sources",)),
    "start-pose": Rule(False, ("sources", "limits", "frames")),
    "joint-direction": Rule(False, ("sources",)),
    "xform-reset": Rule(False, ("resets",)),
    "simready": Rule(False),
}
_SETS = {
    "recommended": [name for name, rule in RULES.items() if rule.recommended],
    "all": list(RULES),
    "load": [],  # always runs
}


def select(words: Iterable[str], origin: str) -> tuple[str, ...]:
    """Return the named rules in the table's order. A ValueError names the fault."""
    names = " ".join(words).replace(",", " ").lower().split()
    if not names:
        raise ValueError(f"{origin}: the list of rules is empty; 'load' runs no other rule")
    for name in names:
        if name not in RULES and name not in _SETS:
            raise ValueError(
                f"{origin}: unknown rule {name!r}. Did you mean "
                f"{closest(name, [*RULES, *_SETS])!r}? Choose from {', '.join([*RULES, *_SETS])}."
            )
    chosen = {rule for name in names for rule in _SETS.get(name, [name])}
    return tuple(name for name in RULES if name in chosen)


def run(name: str, context: Context) -> Iterator[Check]:
    yield from importlib.import_module(f".{name.replace('-', '_')}", __name__).check(context)

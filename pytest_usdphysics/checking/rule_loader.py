"""Finding the rules by the names of their files. Each is imported when it is first used."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..rules import ORDER

if TYPE_CHECKING:
    from ..rules.shared.rule import RuleModule

SETS = ("recommended", "strict", "all")
_PACKAGE = Path(__file__).parents[1]


def _modules_like(glob: str) -> dict[str, str]:
    """Map the name of each rule whose file the glob matches to its module."""
    return {
        file.stem.removesuffix("_rule").replace("_", "-"): f"..{file.parent.name}.{file.stem}"
        for file in sorted(_PACKAGE.glob(glob))
        if file.stem not in ("__init__", "load")  # `load` always runs, before any rule
    }


_STAGE_RULES, _ASSET_RULES = _modules_like("rules/*.py"), _modules_like("*/*_rule.py")
_MODULES = {**_STAGE_RULES, **_ASSET_RULES}
NAMES = tuple(name for name in dict.fromkeys([*ORDER, *_MODULES]) if name in _MODULES)


@functools.cache
def module_of(name: str) -> RuleModule:
    module: RuleModule = importlib.import_module(_MODULES[name], __package__)
    if module.RULE.name != name:
        raise TypeError(f"{module} must declare the rule {name!r}, not {module.RULE.name!r}")
    return module


def judges_whole_asset(name: str) -> bool:
    return name in _ASSET_RULES


def functions_named(function: str, rules: Iterable[str]) -> list[Callable[..., Any]]:
    """Return one of the optional functions of a rule, from those of these rules that have it."""
    return [
        getattr(module, function) for module in map(module_of, rules) if function in vars(module)
    ]

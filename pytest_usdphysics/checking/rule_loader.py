"""Finding the rules by the names of their files. Each is imported when it is first used."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, cast

from ..rules import ORDER

if TYPE_CHECKING:
    from ..rules.shared.asset import AssetRule
    from ..rules.shared.rule import Rule, StageRule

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


def module_of(name: str) -> ModuleType:
    return importlib.import_module(_MODULES[name], __package__)


@functools.cache
def rule_named(name: str) -> Rule:
    rule: Rule = module_of(name).RULE
    if rule.name != name:
        raise TypeError(f"{_MODULES[name]} must declare the rule {name!r}, not {rule.name!r}")
    return rule


def judges_whole_asset(name: str) -> bool:
    return name in _ASSET_RULES


def stage_rules(names: Iterable[str]) -> list[StageRule]:
    return [cast("StageRule", rule_named(name)) for name in names if name in _STAGE_RULES]


def asset_rules(names: Iterable[str]) -> list[AssetRule]:
    return [cast("AssetRule", rule_named(name)) for name in names if name in _ASSET_RULES]

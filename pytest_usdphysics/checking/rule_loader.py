"""The list of all rules. Each is imported when it is first used."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Iterable
from types import ModuleType
from typing import TYPE_CHECKING, cast

if TYPE_CHECKING:
    from ..rules.rule import AssetRule, Rule, StageRule

SETS = ("recommended", "strict", "all")
# In the order of their tests. Each has a module in `rules/`. `load` always runs, before them all.
_STAGE_RULES = (
    *("nested-body", "joint-frames", "joint-limits", "articulation", "openusd"),
    *("one-piece", "joint-ends", "links", "mass", "colliders", "drives", "mimic", "values"),
    *("units", "default-prim", "lost-prims"),
    *("complete-body", "loose-body", "start-pose", "joint-direction", "xform-reset", "simready"),
)
_ASSET_RULES = {
    "simulate": "simulation.simulate_rule",
    "snapshot": "snapshots.snapshot_rule",
    "source": "sources.source_rule",
}
NAMES = (*_STAGE_RULES, *_ASSET_RULES)


def module_of(name: str) -> ModuleType:
    module = _ASSET_RULES.get(name) or f"rules.{name.replace('-', '_')}"
    return importlib.import_module(f"..{module}", __package__)


@functools.cache
def rule_named(name: str) -> Rule:
    rule: Rule = module_of(name).RULE
    return rule


def judges_whole_asset(name: str) -> bool:
    return name in _ASSET_RULES


def stage_rules(names: Iterable[str]) -> list[StageRule]:
    return [cast("StageRule", rule_named(name)) for name in names if name in _STAGE_RULES]


def asset_rules(names: Iterable[str]) -> list[AssetRule]:
    return [cast("AssetRule", rule_named(name)) for name in names if name in _ASSET_RULES]

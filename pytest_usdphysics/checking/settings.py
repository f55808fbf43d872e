"""The settings that may differ from asset to asset, however they are given."""

from __future__ import annotations

import math
import shlex
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from ..checking import rule_loader as rules
from ..model.engines import ENGINES, Engine
from ..model.joint_types import JointTypes
from ..model.request import Request
from ..model.settings import Settings
from ..text import as_list, closest


class Given(NamedTuple):
    """A setting's value as the user wrote it."""

    value: object
    origin: str  # for messages: a flag, an ini key or a conftest


def make_policy(settings: Mapping[str, Given], joint_types: JointTypes) -> Settings:
    """A ValueError names the setting at fault."""
    values = {}
    for key, given in settings.items():
        if key not in _PARSERS:
            raise ValueError(
                f"{given.origin}: unknown setting {key!r}. Did you mean "
                f"{closest(str(key), KEYS)!r}? Choose from {', '.join(KEYS)}."
            )
        try:
            values[key] = _PARSERS[key](given.value)
        except ValueError as error:
            names_key = key in given.origin.replace("-", "_")
            origin = given.origin if names_key else f"{key} in {given.origin}"
            raise ValueError(f"{origin}: {error}") from None
    if "rules" in values:
        values["rules"], values["counted_rules"] = _for_engines(
            values["rules"], values.get("engine", ())
        )
    origins = {key: given.origin for key, given in settings.items()}
    return Settings(**values, joint_types=joint_types, origins=origins)


def request_for(policy: Settings) -> Request:
    names = (*policy.rules, *policy.counted_rules)
    facts = {fact for name in names for fact in rules.module_of(name).RULE.needs}
    return Request(sorted(facts), policy.variants, policy.skip_variants)


def _for_engines(
    chosen: Mapping[str, str], engines: Sequence[Engine]
) -> tuple[list[str], list[str]]:
    """Return the rules that make tests, and those whose faults are only counted."""
    tested = [
        name for name, engine in chosen.items() if not engine or engine in [e.name for e in engines]
    ]
    return tested, [name for name in chosen if name not in tested]


def _rules(value: object) -> dict[str, str]:
    """Return the chosen rules, each with the engine that it is chosen for, or ""."""
    words = _words(value)
    added = [word for word in words if not word.startswith("-")]
    removed = [word.removeprefix("-") for word in words if word.startswith("-")]
    if "load" in removed:
        raise ValueError("'load' always runs, and can't be taken out")
    if not added:
        example = f"name a set too, as in 'all,-{removed[0]}'" if removed else ""
        raise ValueError(f"the list of rules is empty; {example or 'load runs no other rule'}")
    chosen = {name: "" for word in added for name in _rules_in(word)}
    if "strict" in added:
        for name in rules.NAMES:
            if engine := rules.module_of(name).RULE.strict_for_engine:
                chosen.setdefault(name, engine.name)
    unwanted = {name for word in removed for name in _rules_in(word)}
    return {name: chosen[name] for name in rules.NAMES if name in chosen and name not in unwanted}


def _rules_in(word: str) -> list[str]:
    if word in rules.SETS:
        return [name for name in rules.NAMES if word in rules.module_of(name).RULE.sets]
    choices = [*rules.SETS, *rules.NAMES, "load"]
    if word not in choices:
        raise ValueError(
            f"unknown rule {word!r}. Did you mean {closest(word, choices)!r}? "
            f"Choose from {', '.join(choices)}."
        )
    return [word]


def _engines(value: object) -> tuple[Engine, ...]:
    words = _words(value)
    for word in words:
        if word not in (*(e.name for e in ENGINES), "both", "none"):
            raise ValueError(
                f"unknown engine {word!r}. Did you mean {closest(word, dict(ENGINES))!r}? "
                "Choose physx, newton, both or none."
            )
    return tuple(engine for engine in ENGINES if engine.name in words or "both" in words)


def _variants(value: object) -> str:
    words = _words(value)
    if words not in (["each"], ["none"], ["all"]):
        raise ValueError(f"expected each, none or all, got {value!r}")
    return words[0]


def _tolerance(value: object) -> float:
    try:
        is_plain = isinstance(value, str | int | float) and not isinstance(value, bool)
        number = float(value) if is_plain else math.nan  # type: ignore[arg-type]
    except ValueError:
        number = math.nan
    if not 0 < number < math.inf:
        raise ValueError(f"expected a number above 0, got {value!r}")
    return number


def _globs(value: object) -> tuple[str, ...]:
    """A string is split as the ini file's is. The entries of a list are taken whole."""
    return tuple(shlex.split(value) if isinstance(value, str) else _strings(value))


def _choices(value: object) -> tuple[str, ...]:
    return tuple(glob for entry in _globs(value) for glob in entry.split(",") if glob)


def _words(value: object) -> list[str]:
    return " ".join(_strings(value)).replace(",", " ").lower().split()


def _strings(value: object) -> list[str]:
    entries = as_list(value)
    strings = [entry for entry in entries if isinstance(entry, str)]
    if len(strings) < len(entries) or isinstance(value, Mapping):
        raise ValueError(f"expected a string or a list of strings, got {value!r}")
    return strings


_PARSERS: dict[str, Callable[[object], Any]] = {
    "rules": _rules,
    "engine": _engines,
    "tolerance_mm": _tolerance,
    "tolerance_degrees": _tolerance,
    "variants": _variants,
    "skip_variants": _choices,
    "allow_missing": _globs,
}
KEYS = tuple(_PARSERS)

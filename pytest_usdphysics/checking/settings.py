"""From what the user gave to an asset's settings, and from those to what has to be read."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ..files import relative
from ..model import joint_types
from ..model.edits import FIX_NAMES
from ..model.request import USD_FILES, Request, ScanOptions
from ..model.settings import ROWS, Given, Settings, chosen_from
from . import rule_loader


def make_settings(
    flags: Mapping[str, Given], weaker: Mapping[str, Given] = {}, base: Settings | None = None
) -> Settings:
    """`flags` outrank the `weaker` settings, and those the `base`. A ValueError names the fault.

    Keywords count as flags. A flag that is named like a rule, as `source` is, turns that rule on.
    """
    base, givens = base or Settings(), {**weaker, **flags}
    values: dict[str, Any] = {key: _parsed(key, given) for key, given in givens.items()}
    origins = {**base.origins, **{key: given.origin for key, given in givens.items()}}
    asked = values.get("rules", base.rules_asked_for)
    settings = dataclasses.replace(base, **values, rules_asked_for=asked, origins=origins)
    try:
        return _with_rules(settings, [*asked, *(key for key in flags if key in rule_loader.NAMES)])
    except ValueError as error:
        raise _blaming("rules", origins["rules"], error) from None


def with_its_source(settings: Settings, path: str) -> Settings:
    """Give an asset the source that the ini file has for it, unless it has one already."""
    if settings.source or path not in settings.sources:
        return settings
    return dataclasses.replace(settings, source=settings.sources[path])


def refuse_unknown_keys(givens: Mapping[str, Given], keys: Sequence[str]) -> None:
    for key, given in givens.items():
        try:
            chosen_from(keys, str(key), "setting")
        except ValueError as error:
            raise ValueError(f"{given.origin}: {error}") from None


def validate(settings: Settings) -> Settings:
    """Let each rule refuse an asset's settings, with a ValueError, if it can't run with them."""
    for rule in rule_loader.asset_rules(settings.rules):
        rule.validate(settings)
    return settings


def validate_run(settings: Settings) -> None:
    """Refuse requests that can't be met together."""
    for name in settings.fix or [""] * ("fix" in settings.origins):
        try:
            chosen_from(FIX_NAMES, name, "fix")
        except ValueError as error:
            raise _blaming("fix", settings.origins["fix"], error) from None
    if settings.update_known and not settings.known:
        raise ValueError(
            "--usdphysics-update-known needs a file: give --usdphysics-known=FILE, "
            "or set usdphysics_known in the ini file"
        )
    if settings.update_known and settings.fix:
        raise ValueError(
            "--usdphysics-fix can't be used with --usdphysics-update-known, which makes every "
            "failure a known one and so leaves nothing to fix. Fix first, and update afterwards."
        )
    if settings.update_snapshots and settings.fix:
        raise ValueError(
            "--usdphysics-fix can't be used with --usdphysics-update-snapshots, which would record "
            "the assets as they are before the fixes. Fix first, and update afterwards."
        )


def flag_arguments(key: str) -> dict[str, Any]:
    """Return what argparse needs to know about a setting's flag."""
    row = ROWS[key]
    text = row.help.format(
        sets=", ".join(rule_loader.SETS),
        rules=", ".join(rule_loader.NAMES),
        joint_types=", ".join(joint_types.BUILT_IN),
        fixes=", ".join(FIX_NAMES),
    )
    if not row.metavar:
        return {"help": text, "default": None, "action": "store_true"}
    # A path may hold spaces and backslashes, so each one gets a flag of its own.
    if row.metavar in ("GLOBS", "FOLDERS") or row.ini_type == "linelist":
        text = f"{text}. Repeat the flag to give several"
        return {"help": text, "action": "append", "metavar": row.metavar.removesuffix("S")}
    return {"help": text, "metavar": row.metavar}


def request_for(settings: Settings, more_facts: Iterable[str] = (), path: str = "") -> Request:
    """`path` is that of the asset, if it has one."""
    names = (*settings.rules, *settings.counted_rules)
    facts = {fact for name in names for fact in rule_loader.rule_named(name).needs}
    for rule in rule_loader.asset_rules(names) if path else ():
        facts.update(rule.needs_of(path))
    return Request(sorted({*facts, *more_facts}), settings.variants, settings.skip_variants)


def scan_options(settings: Settings, root: str) -> ScanOptions:
    return ScanOptions(
        root=root,
        files=settings.files or USD_FILES,  # users' own tests still need to tell parts from owners
        parts=settings.parts,
        search_path=[relative(folder, root) for folder in settings.search_path],
        max_variants=settings.max_variants,
        max_objects=settings.max_objects,
        timeout=settings.timeout,
        front_end=settings.front_end,
    )


def _parsed(key: str, given: Given) -> object:
    try:
        return ROWS[key].parse(given)
    except ValueError as error:
        raise _blaming(key, given.origin, error) from None


def _blaming(key: str, origin: str, error: ValueError) -> ValueError:
    names_key = key in origin.replace("-", "_")
    what = str(error).removeprefix(f"{origin}: ")
    return ValueError(f"{origin if names_key else f'{key} in {origin}'}: {what}")


def _with_rules(settings: Settings, chosen: Sequence[str]) -> Settings:
    """Spell out sets and `-name` as the rules that make tests, and those that are only counted."""
    added = [word for word in chosen if not word.startswith("-")]
    removed = [word.removeprefix("-") for word in chosen if word.startswith("-")]
    if "load" in removed:
        raise ValueError("'load' always runs, and can't be taken out")
    if not added:
        example = f"name a set too, as in 'all,-{removed[0]}'" if removed else ""
        raise ValueError(f"the list of rules is empty; {example or 'load runs no other rule'}")
    tested, counted = _rules_in(added), set[str]()
    for rule in rule_loader.stage_rules(rule_loader.NAMES) if "strict" in added else ():
        if engine := rule.strict_for_engine:
            (tested if engine in settings.engine else counted).add(rule.name)
    unwanted = _rules_in(removed)
    return dataclasses.replace(
        settings,
        rules=[name for name in rule_loader.NAMES if name in tested - unwanted],
        counted_rules=[name for name in rule_loader.NAMES if name in counted - tested - unwanted],
    )


def _rules_in(chosen: Iterable[str]) -> set[str]:
    names: set[str] = set()
    for word in chosen:
        if word in rule_loader.SETS:
            rules = rule_loader.stage_rules(rule_loader.NAMES)  # the others are in no set
            names.update(rule.name for rule in rules if word in rule.sets)
        else:
            names.add(chosen_from([*rule_loader.SETS, *rule_loader.NAMES, "load"], word, "rule"))
    return names

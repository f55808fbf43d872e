"""The table of settings. A setting's flag, ini key, hook key and keyword follow from its row.

The table, `Settings`, is at the end. The functions before it each read one kind of value as the
user wrote it, or raise a ValueError that says what was expected.
"""

import dataclasses
import math
import os
import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from ..text import FrontEnd, as_list, closest
from . import joint_types
from .engines import BOTH, ENGINES, Engine
from .joint_types import JointTypes
from .request import PART_FILES, USD_FILES

_LONGEST_TIMEOUT = 1_000_000  # the clocks of threads overflow on much more


class Given(NamedTuple):
    value: object
    origin: str  # for messages: a flag, an ini key or a conftest
    folder: str = ""  # where a relative path starts


def switch(given: Given) -> bool:
    return bool(given.value)


def positive(given: Given) -> float:
    value = given.value
    try:
        is_number = isinstance(value, str | int | float) and not isinstance(value, bool)
        number = float(str(value)) if is_number else math.nan
    except ValueError:
        number = math.nan
    if not 0 < number < math.inf:
        raise ValueError(f"expected a number above 0, got {value!r}")
    return number


def whole_number(given: Given) -> int:
    if not positive(given).is_integer():
        raise ValueError(f"expected a whole number, got {given.value!r}")
    return int(positive(given))


def seconds(given: Given) -> float:
    is_endless = str(given.value) == "inf"
    return _LONGEST_TIMEOUT if is_endless else min(positive(given), _LONGEST_TIMEOUT)


def words(given: Given) -> tuple[str, ...]:
    """Commas and spaces both separate them, and letter case makes no difference."""
    return tuple(" ".join(_strings(given)).replace(",", " ").lower().split())


def chosen_from(choices: Sequence[str], word: str, noun: str) -> str:
    if word not in choices:
        raise ValueError(
            f"unknown {noun} {word!r}. Did you mean {closest(word, choices)!r}? "
            f"Choose from {', '.join(choices)}."
        )
    return word


def globs(given: Given) -> tuple[str, ...]:
    """A string is split as the ini file's is. The entries of a list are taken whole."""
    return tuple(shlex.split(given.value) if isinstance(given.value, str) else _strings(given))


def variant_globs(given: Given) -> tuple[str, ...]:
    return tuple(glob for entry in globs(given) for glob in entry.split(",") if glob)


def engines(given: Given) -> tuple[Engine, ...]:
    meanings = {**{engine.name: (engine,) for engine in ENGINES}, "both": BOTH, "none": ()}
    named = [meanings[chosen_from([*meanings], word, "engine")] for word in words(given)]
    return tuple(engine for engine in ENGINES if any(engine in some for some in named))


def types_of_joint(given: Given) -> JointTypes:
    return joint_types.parse(given.value, given.origin)


def variant_mode(given: Given) -> str:
    if words(given) not in (("each",), ("none",), ("all",)):
        raise ValueError(f"expected each, none or all, got {given.value!r}")
    return words(given)[0]


def workers(given: Given) -> int | None:
    word = str(given.value).strip().lower()
    if not re.fullmatch("auto|[0-9]+", word):
        raise ValueError(f"expected auto or a number, got {given.value!r}")
    return None if word == "auto" else int(word)


def share(given: Given) -> tuple[int, int]:
    numbers = re.fullmatch(r"([0-9]+)/([0-9]+)", str(given.value).strip())
    if not numbers or not 1 <= int(numbers[1]) <= int(numbers[2]):
        raise ValueError(f"expected I/N with I from 1 to N, got {given.value!r}")
    return int(numbers[1]), int(numbers[2])


def path(given: Given) -> str:
    """Return an absolute path, or "" for none."""
    if not isinstance(given.value, str | os.PathLike):
        raise ValueError(f"expected a path, got {given.value!r}")
    text = os.path.expanduser(given.value)
    return os.path.normpath(os.path.join(given.folder, text)) if text else ""


def file_to_write(given: Given) -> str:
    if os.path.isdir(file := path(given)):
        raise ValueError(f"{file} is a folder, not a file")
    # A flag whose value was forgotten takes the next word, which may be the asset to check.
    for name in (file, os.path.realpath(file)):
        if re.search(r"\.(usd[acz]?|urdf|xml|mjcf)$", name, re.IGNORECASE):
            raise ValueError(f"{name} is named like an asset, and a report must not overwrite one")
    return file


def folders(given: Given) -> tuple[str, ...]:
    entries = globs(given) if isinstance(given.value, str) else as_list(given.value)
    paths = tuple(path(given._replace(value=entry)) for entry in entries)
    for folder in paths:
        if not os.path.isdir(folder):
            raise ValueError(f"{folder} is no folder")
    return paths


def sources_by_asset(given: Given) -> dict[str, str]:
    sources: dict[str, str] = {}
    for line in _strings(given):
        asset, source = (path(given._replace(value=s.strip())) for s in line.partition("::")[::2])
        if not asset or not source:
            raise ValueError(f"expected ASSET::SOURCE on each line, got {line!r}")
        if not os.path.isfile(asset):
            raise ValueError(f"there is no asset {asset}")
        if sources.setdefault(asset, source) != source:
            raise ValueError(f"{asset} is given two sources")
    return sources


def _strings(given: Given) -> list[str]:
    entries = as_list(given.value)
    strings = [entry for entry in entries if isinstance(entry, str)]
    if len(strings) < len(entries) or isinstance(given.value, Mapping):
        raise ValueError(f"expected a string or a list of strings, got {given.value!r}")
    return strings


# Every setting has a flag. One of an "asset" is also a key of the settings hook, and with those
# of "reading" a keyword of `check()`. Those of the "run" mean something only for many files.
Scope = Literal["asset", "reading", "run"]
IniType = Literal["args", "linelist", "string", "bool", "float", "int"]


class Row(NamedTuple):
    scope: Scope
    parse: Callable[[Given], object]
    ini_type: IniType | None  # None if it has no ini key
    metavar: str  # "" for a switch
    help: str
    label: str = ""  # under which the closing summary shows it, if it does


def _row(default: object, *columns: Any) -> Any:
    """Make a field of `Settings`. The columns are those of a Row."""
    return dataclasses.field(default_factory=lambda: default, metadata={"row": Row(*columns)})


# fmt: off
@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Settings:
    rules: Sequence[str] = _row(
        ("nested-body",), "asset", words, "args", "RULES",
        "Sets ({sets}) and rules ({rules}); -RULE takes one out")
    engine: Sequence[Engine] = _row(
        (), "asset", engines, "args", "physx|newton|both",
        "Also fail on what harms only this engine, and simulate in it", "Engine")
    joint_types: JointTypes = _row(
        JointTypes(), "asset", types_of_joint, "args", "TYPES",
        "Joints that hold a nested body: any (default), {joint_types}")
    # Real robots are either well within these two tolerances, or far off.
    tolerance_mm: float = _row(
        1.0, "asset", positive, "float", "MM",
        "How far frames and poses may be off (default: 1)", "Tolerance in mm")
    tolerance_degrees: float = _row(
        1.0, "asset", positive, "float", "DEGREES",
        "How far frames and poses may be turned (default: 1)", "Tolerance in degrees")
    variants: str = _row(
        "each", "asset", variant_mode, "string", "each|none|all",
        "Try each variant (default), none, or all together", "Variants")
    skip_variants: Sequence[str] = _row(
        (), "asset", variant_globs, "args", "GLOBS",
        "Variants that are not tried, such as 'colour:*'", "Variants skipped")
    allow_missing: Sequence[str] = _row(
        (), "asset", globs, "args", "GLOBS",
        "Missing asset paths or prim paths that only warn", "Waivers")
    rate: float | None = _row(
        None, "asset", positive, "float", "HZ",
        "Steps per second to simulate (default: the scene's own, else 240)", "Steps per second")
    source: str = _row(
        "", "asset", path, None, "FILE",
        "The URDF or MJCF file to compare the asset with")
    source_ignore: Sequence[str] = _row(
        (), "asset", words, "args", "KINDS",
        "Differences from the source that are meant, such as damping", "Not compared with sources")

    search_path: Sequence[str] = _row(
        (), "reading", folders, "args", "FOLDERS",
        "Folders in which USD looks for bare asset paths")
    timeout: float = _row(
        120.0, "reading", seconds, "float", "SECONDS",
        "Time to read one file, or for one test of simulate (default: 120)")
    max_objects: int = _row(
        1_000_000, "reading", whole_number, "int", "N",
        "Most bodies and joints in a stage (default: 1000000)")
    max_variants: int = _row(
        256, "reading", whole_number, "int", "N",
        "Most variant selections in a file (default: 256)")
    parts: Sequence[str] = _row(
        PART_FILES, "reading", globs, "args", "GLOBS",
        f"Layers that are checked through their asset (default: {' '.join(PART_FILES)})")

    files: Sequence[str] = _row(
        USD_FILES, "run", globs, "args", "GLOBS",
        f"The files to check (default: {' '.join(USD_FILES)})")
    sources: Mapping[str, str] = _row(
        {}, "run", sources_by_asset, "linelist", "ASSET::SOURCE",
        "An asset and the URDF or MJCF file that it came from")
    only: bool = _row(
        False, "run", switch, "bool", "",
        "Collect no Python file, so that scripts are never imported")
    known: str = _row(
        "", "run", path, "string", "FILE",
        "Treat the failures listed in FILE as strict xfails")
    update_known: bool = _row(
        False, "run", switch, None, "",
        "Write this run's failures to the known-failures file")
    update_snapshots: bool = _row(
        False, "run", switch, None, "",
        "Write the snapshots of the assets that have the rule snapshot")
    fix: Sequence[str] = _row(
        (), "run", words, None, "NAMES",
        "Write these fixes to the assets that fail: {fixes}")
    tree: bool = _row(
        False, "run", switch, "bool", "",
        "Draw each asset's bodies and joints")
    summary: str = _row(
        "", "run", file_to_write, "string", "FILE",
        "Append a Markdown summary to FILE, for a CI job page")
    html: str = _row(
        "", "run", file_to_write, "string", "FILE",
        "Write a report with pictures to FILE")
    failures_only: bool = _row(
        False, "run", switch, "bool", "",
        "Make no test for a rule check that passes")
    shard: tuple[int, int] | None = _row(
        None, "run", share, None, "I/N",
        "Run only share I of N of the files")
    workers: int | None = _row(
        None, "run", workers, "string", "auto|N",
        "Reader processes (default: auto); 0 reads in-process")
    no_cache: bool = _row(
        False, "run", switch, "bool", "",
        "Neither read nor write the cache")

    rules_asked_for: Sequence[str] = ("nested-body",)  # `rules` spells out their sets
    # Rules that `strict` has only for an engine that is not named. Their faults are just counted.
    counted_rules: Sequence[str] = ()
    origins: Mapping[str, str] = dataclasses.field(default_factory=dict)  # who gave each setting
    front_end: FrontEnd = "pytest"  # so that advice names a setting as the user has to type it
# fmt: on


ROWS: Mapping[str, Row] = {
    field.name: field.metadata["row"] for field in dataclasses.fields(Settings) if field.metadata
}


def keys_of(*scopes: Scope) -> list[str]:
    return [key for key, row in ROWS.items() if row.scope in scopes]

"""The table of settings. A setting's flag, ini key, hook key and keyword follow from its row."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from ..text import FrontEnd
from . import setting_values as read
from .engines import Engine
from .joint_types import JointTypes
from .request import PART_FILES, USD_FILES

# Every setting has a flag. One of an "asset" is also a key of the settings hook, and with those
# of "reading" a keyword of `check()`. Those of the "run" mean something only for many files.
Scope = Literal["asset", "reading", "run"]
IniType = Literal["args", "linelist", "string", "bool", "float", "int"]


class Row(NamedTuple):
    scope: Scope
    parse: Callable[[read.Given], object]
    ini_type: IniType | None  # None if it has no ini key
    metavar: str  # "" for a switch
    help: str
    label: str  # under which the closing summary shows it, if it does


def _row(
    default: object,
    scope: Scope,
    parse: Callable[[read.Given], object],
    ini_type: IniType | None,
    metavar: str,
    help: str,
    label: str = "",
) -> Any:
    row = Row(scope, parse, ini_type, metavar, help, label)
    return dataclasses.field(default_factory=lambda: default, metadata={"row": row})


# fmt: off
@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Settings:
    rules: Sequence[str] = _row(
        ("nested-body",), "asset", read.words, "args", "RULES",
        "Sets ({sets}) and rules ({rules}); -RULE takes one out")
    engine: Sequence[Engine] = _row(
        (), "asset", read.engines, "args", "physx|newton|both",
        "Also fail on what harms only this engine, and simulate in it", "Engine")
    joint_types: JointTypes = _row(
        JointTypes(), "asset", read.joint_types, "args", "TYPES",
        "Joints that hold a nested body: any (default), {joint_types}")
    # Real robots are either well within these two tolerances, or far off.
    tolerance_mm: float = _row(
        1.0, "asset", read.positive, "float", "MM",
        "How far frames and poses may be off (default: 1)", "Tolerance in mm")
    tolerance_degrees: float = _row(
        1.0, "asset", read.positive, "float", "DEGREES",
        "How far frames and poses may be turned (default: 1)", "Tolerance in degrees")
    variants: str = _row(
        "each", "asset", read.variant_mode, "string", "each|none|all",
        "Try each variant (default), none, or all together", "Variants")
    skip_variants: Sequence[str] = _row(
        (), "asset", read.variant_globs, "args", "GLOBS",
        "Variants that are not tried, such as 'colour:*'", "Variants skipped")
    allow_missing: Sequence[str] = _row(
        (), "asset", read.globs, "args", "GLOBS",
        "Missing asset paths or prim paths that only warn", "Waivers")
    rate: float | None = _row(
        None, "asset", read.positive, "float", "HZ",
        "Steps per second to simulate (default: the scene's own, else 240)", "Steps per second")
    source: str = _row(
        "", "asset", read.path, None, "FILE",
        "The URDF or MJCF file to compare the asset with")
    source_ignore: Sequence[str] = _row(
        (), "asset", read.words, "args", "KINDS",
        "Differences from the source that are meant, such as damping", "Not compared with sources")

    search_path: Sequence[str] = _row(
        (), "reading", read.folders, "args", "FOLDERS",
        "Folders in which USD looks for bare asset paths")
    timeout: float = _row(
        120.0, "reading", read.seconds, "float", "SECONDS",
        "Time to read or to simulate one file (default: 120)")
    max_objects: int = _row(
        1_000_000, "reading", read.whole_number, "int", "N",
        "Most bodies and joints in a stage (default: 1000000)")
    max_variants: int = _row(
        256, "reading", read.whole_number, "int", "N",
        "Most variant selections in a file (default: 256)")
    parts: Sequence[str] = _row(
        PART_FILES, "reading", read.globs, "args", "GLOBS",
        f"Layers that are checked through their asset (default: {' '.join(PART_FILES)})")

    files: Sequence[str] = _row(
        USD_FILES, "run", read.globs, "args", "GLOBS",
        f"The files to check (default: {' '.join(USD_FILES)})")
    sources: Mapping[str, str] = _row(
        {}, "run", read.sources_by_asset, "linelist", "ASSET::SOURCE",
        "An asset and the URDF or MJCF file that it came from")
    only: bool = _row(
        False, "run", read.switch, "bool", "",
        "Collect no Python file, so that scripts are never imported")
    known: str = _row(
        "", "run", read.path, "string", "FILE",
        "Treat the failures listed in FILE as strict xfails")
    update_known: bool = _row(
        False, "run", read.switch, None, "",
        "Write this run's failures to the known-failures file")
    update_snapshots: bool = _row(
        False, "run", read.switch, None, "",
        "Write the snapshots of the assets that have the rule snapshot")
    fix: Sequence[str] = _row(
        (), "run", read.words, None, "NAMES",
        "Write these fixes to the assets that fail: {fixes}")
    tree: bool = _row(
        False, "run", read.switch, "bool", "",
        "Draw each asset's bodies and joints")
    summary: str = _row(
        "", "run", read.file_to_write, "string", "FILE",
        "Append a Markdown summary to FILE, for a CI job page")
    html: str = _row(
        "", "run", read.file_to_write, "string", "FILE",
        "Write a report with pictures to FILE")
    failures_only: bool = _row(
        False, "run", read.switch, "bool", "",
        "Make no test for a rule check that passes")
    shard: tuple[int, int] | None = _row(
        None, "run", read.share, None, "I/N",
        "Run only share I of N of the files")
    workers: int | None = _row(
        None, "run", read.workers, "string", "auto|N",
        "Reader processes (default: auto); 0 reads in-process")
    no_cache: bool = _row(
        False, "run", read.switch, "bool", "",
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

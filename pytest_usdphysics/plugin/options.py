"""The command line and the ini file, as one validated, frozen value."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pytest

from ..checking import rule_loader as rules
from ..checking.settings import KEYS, Given, make_policy
from ..model import joint_types
from ..model.edits import FIX_NAMES
from ..model.joint_types import JointTypes
from ..model.request import PART_FILES, USD_FILES, ScanOptions
from ..text import closest

_DEFAULTS = ScanOptions(root="")
_LONGEST_TIMEOUT = 1_000_000  # the clocks of threads overflow on much more


class Options(NamedTuple):
    scan: ScanOptions
    collects: bool
    only: bool
    # What a conftest may set for an asset. A flag outranks it, and it outranks the ini file.
    flag_settings: Mapping[str, Given]
    ini_settings: Mapping[str, Given]
    flag_joint_types: JointTypes | None
    ini_joint_types: JointTypes
    workers: int | None  # None for auto
    use_cache: bool
    failures_only: bool
    shard: tuple[int, int] | None
    known: Path | None
    update_known: bool
    update_snapshots: bool
    fixes: Sequence[str]
    tree: bool
    summary: Path | None


def add_options(parser: pytest.Parser) -> None:
    group = parser.getgroup("usdphysics", "USD physics assets")

    def flag(name: str, metavar: str, text: str) -> None:
        """Without a metavar, the flag is a switch."""
        shape: Any = {"metavar": metavar} if metavar else {"action": "store_true"}
        group.addoption(f"--usdphysics-{name}", default=None, help=text, **shape)

    def ini(name: str, ini_type: Any, text: str) -> None:
        parser.addini(f"usdphysics_{name.replace('-', '_')}", text, ini_type, default=None)

    def both(name: str, metavar: str, ini_type: Any, text: str) -> None:
        flag(name, metavar, text)
        ini(name, ini_type, f"Default for --usdphysics-{name}")

    both(
        "rules",
        "RULES",
        "args",
        f"Sets ({', '.join(rules.SETS)}) and rules ({', '.join(rules.NAMES)}); -RULE takes one "
        "out. Default: nested-body",
    )
    both("engine", "physx|newton|both", "args", "Also fail on what harms only this engine")
    kinds = ", ".join(joint_types.BUILT_IN)
    both("joint-types", "TYPES", "args", f"Joints that hold a nested body: any (default), {kinds}")
    both("variants", "each|none|all", "string", "Try each variant (default), none, or all together")
    both("only", "", "bool", "Collect no Python file, so that scripts are never imported")
    both("known", "FILE", "string", "Treat the failures listed in FILE as strict xfails")
    flag("update-known", "", "Write this run's failures to the known-failures file")
    flag("update-snapshots", "", "Write the snapshots of the assets that have the rule snapshot")
    flag("fix", "NAMES", f"Write these fixes to the assets that fail: {', '.join(FIX_NAMES)}")
    both("tree", "", "bool", "Draw each asset's bodies and joints")
    both("summary", "FILE", "string", "Append a Markdown summary to FILE, for a CI job page")
    both("failures-only", "", "bool", "Make no test for a rule check that passes")
    flag("shard", "I/N", "Run only share I of N of the files")
    both("workers", "auto|N", "string", "Reader processes (default: auto); 0 reads in-process")
    both("no-cache", "", "bool", "Neither read nor write the scan cache")
    ini("files", "args", f"Globs of the files to check (default: {' '.join(USD_FILES)})")
    ini("parts", "args", f"Globs of part layers (default: {' '.join(PART_FILES)})")
    ini("allow-missing", "args", "Globs of missing asset paths or prim paths that only warn")
    ini("search-path", "args", "Folders, from the rootdir, in which USD looks for bare asset paths")
    ini("skip-variants", "args", "Globs of variants that are not tried, such as Physics:None")
    ini("tolerance-mm", "float", "How far frames and poses may be off (default: 1)")
    ini("tolerance-degrees", "float", "How far frames and poses may be turned (default: 1)")
    ini("timeout", "float", f"Seconds to read one file (default: {_DEFAULTS.timeout:g})")
    ini("max-objects", "int", f"Most bodies and joints per stage ({_DEFAULTS.max_objects})")
    ini("max-variants", "int", f"Most variant selections per file ({_DEFAULTS.max_variants})")


def read_options(config: pytest.Config) -> Options:
    """A ValueError names the setting at fault."""
    source = _FlagsAndIni(config)
    flag_settings = {key: given for key in KEYS if (given := source.flag(key))}
    ini_settings = {key: given for key in KEYS if (given := source.ini(key))}
    make_policy({**ini_settings, **flag_settings}, JointTypes())  # to refuse a bad value now
    types = source.given("joint_types")
    parsed_types = joint_types.parse(*types) if types else JointTypes()
    files = source.value("files", USD_FILES)
    options = Options(
        scan=ScanOptions(
            root=str(config.rootpath),
            files=files or USD_FILES,  # users' own tests still need to tell parts from owners
            parts=source.value("parts", PART_FILES),
            search_path=source.value("search_path", ()),
            max_variants=source.positive("max_variants", _DEFAULTS.max_variants),
            max_objects=source.positive("max_objects", _DEFAULTS.max_objects),
            timeout=min(source.positive("timeout", _DEFAULTS.timeout), _LONGEST_TIMEOUT),
        ),
        collects=bool(files),
        only=source.value("only", False),
        flag_settings=flag_settings,
        ini_settings=ini_settings,
        flag_joint_types=parsed_types if source.flag("joint_types") else None,
        ini_joint_types=parsed_types,
        workers=_workers(source.given("workers")),
        use_cache=not source.value("no_cache", False),
        failures_only=source.value("failures_only", False),
        shard=_shard(source.flag("shard")),
        known=source.path("known"),
        update_known=bool(source.flag("update_known")),
        update_snapshots=bool(source.flag("update_snapshots")),
        fixes=_fixes(source.flag("fix")),
        tree=source.value("tree", False),
        summary=source.path("summary"),
    )
    for folder in options.scan.search_path:
        if not (config.rootpath / folder).is_dir():
            raise ValueError(f"usdphysics_search_path: {config.rootpath / folder} is no folder")
    if options.update_known and not options.known:
        raise ValueError(
            "--usdphysics-update-known needs a file: give --usdphysics-known=FILE, "
            "or set usdphysics_known in the ini file"
        )
    if options.fixes and config.getoption("dist", "no") != "no":
        raise ValueError(
            "--usdphysics-fix is refused under xdist, whose workers could write one file at once. "
            "Run it with -n0."
        )
    if options.summary and options.summary.is_dir():
        raise ValueError(f"--usdphysics-summary: {options.summary} is a folder, not a file")
    return options


class _FlagsAndIni:
    """Names are those of the ini keys, without `usdphysics_`."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config

    def flag(self, name: str) -> Given | None:
        value = self._config.getoption(f"usdphysics_{name}", None)
        return None if value is None else Given(value, f"--usdphysics-{name.replace('_', '-')}")

    def ini(self, name: str) -> Given | None:
        key, file = f"usdphysics_{name}", self._config.inipath
        try:
            value = self._config.getini(key)
        except (TypeError, ValueError, pytest.UsageError) as error:
            raise ValueError(f"{key}: {error}") from None
        return None if value is None else Given(value, f"{key} in {file.name}" if file else key)

    def given(self, name: str) -> Given | None:
        return self.flag(name) or self.ini(name)

    def value(self, name: str, default: Any) -> Any:
        given = self.given(name)
        return given.value if given else default

    def positive(self, name: str, default: float) -> Any:
        value = self.value(name, default)
        if not value > 0:  # so written that NaN fails
            raise ValueError(f"usdphysics_{name}: expected a number above 0, got {value!r}")
        return value

    def path(self, name: str) -> Path | None:
        """A flag's path starts where pytest was run; the ini file's, at the rootdir."""
        value = self.value(name, "")
        start = self._config.invocation_params.dir if self.flag(name) else self._config.rootpath
        return start / os.path.expanduser(value) if value else None


def _workers(given: Given | None) -> int | None:
    word = str(given.value).strip().lower() if given else "auto"
    if given and not re.fullmatch("auto|[0-9]+", word):
        raise ValueError(f"{given.origin}: expected auto or a number, got {given.value!r}")
    return None if word == "auto" else int(word)


def _fixes(given: Given | None) -> list[str]:
    if not given:
        return []
    names = str(given.value).replace(",", " ").lower().split()
    for name in names or [""]:
        if name not in FIX_NAMES:
            raise ValueError(
                f"{given.origin}: unknown fix {name!r}. Did you mean "
                f"{closest(name, FIX_NAMES)!r}? Choose from {', '.join(FIX_NAMES)}."
            )
    return names


def _shard(given: Given | None) -> tuple[int, int] | None:
    if not given:
        return None
    numbers = re.fullmatch(r"([0-9]+)/([0-9]+)", str(given.value).strip())
    if not numbers or not 1 <= int(numbers[1]) <= int(numbers[2]):
        raise ValueError(f"{given.origin}: expected I/N with I from 1 to N, got {given.value!r}")
    return int(numbers[1]), int(numbers[2])

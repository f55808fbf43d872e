"""The command line and the ini file, as one validated, frozen value."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pytest

from . import joint_types, rules
from .files import relative
from .joint_types import JointTypes
from .layout import PART_FILES, USD_FILES
from .scanning.options import ScanOptions
from .text import printable

_DEFAULTS = ScanOptions("")
_LONGEST_TIMEOUT = 1_000_000  # the clocks of threads overflow on much more


class BadSetting(Exception):
    """A conftest's answer is at fault, as opposed to an exception in its code."""


class Settings(NamedTuple):
    scan: ScanOptions
    collects: bool
    rules: Sequence[str]
    forced_joint_types: JointTypes | None  # from the command line
    fallback_joint_types: JointTypes  # where no conftest answers
    allow_missing: Sequence[str]
    workers: int | None  # None for auto
    use_cache: bool
    failures_only: bool
    shard: tuple[int, int] | None
    known: Path | None
    update_known: bool
    tree: bool
    summary: Path | None


def add_options(parser: pytest.Parser) -> None:
    group = parser.getgroup("usdphysics", "USD physics assets")

    def add(name: str, metavar: str, ini_type: Any, text: str) -> None:
        """Add a flag (without a metavar, a switch) and, with a type, the ini key of that name."""
        shape: Any = {"metavar": metavar} if metavar else {"action": "store_true"}
        group.addoption(f"--usdphysics-{name}", default=None, help=text, **shape)
        if ini_type:
            ini(name, ini_type, f"Default for --usdphysics-{name}")

    def ini(name: str, ini_type: Any, text: str) -> None:
        parser.addini(f"usdphysics_{name.replace('-', '_')}", text, ini_type, default=None)

    kinds = ", ".join(joint_types.BUILT_IN)
    add("joint-types", "TYPES", "args", f"Joints that count: any (default), {kinds}")
    names = ", ".join(list(rules.RULES)[1:])
    add("rules", "RULES", "args", f"recommended, all, or some of nested-body (default), {names}")
    add("variants", "each|none", "string", "Try each variant (default), or none but the authored")
    add("known", "FILE", "string", "Treat the failures listed in FILE as strict xfails")
    add("update-known", "", None, "Write this run's failures to the known-failures file")
    add("tree", "", "bool", "Draw each asset's bodies and joints")
    add("summary", "FILE", "string", "Append a Markdown summary to FILE, for a CI job page")
    add("failures-only", "", "bool", "Make no test for a rule check that passes")
    add("shard", "I/N", None, "Run only share I of N of the files")
    add("workers", "auto|N", "string", "Reader processes (default: auto); 0 reads in-process")
    add("no-cache", "", "bool", "Neither read nor write the scan cache")
    ini("files", "args", f"Globs of the files to check (default: {' '.join(USD_FILES)})")
    ini("parts", "args", f"Globs of part layers (default: {' '.join(PART_FILES)})")
    ini("allow-missing", "args", "Globs of missing asset paths or prim paths that only warn")
    ini("timeout", "float", f"Seconds to read one file (default: {_DEFAULTS.timeout:g})")
    ini("max-objects", "int", f"Most bodies and joints per stage ({_DEFAULTS.max_objects})")
    ini("max-variants", "int", f"Most variant selections per file ({_DEFAULTS.max_variants})")


def read_settings(config: pytest.Config) -> Settings:
    """A ValueError names the setting at fault."""
    given = _Given(config)
    value, origin = given.get("rules", "nested-body")
    selected = rules.select([value] if isinstance(value, str) else value, origin)
    value, origin = given.get("joint-types", None)
    types = JointTypes() if value is None else joint_types.parse(value, origin)
    workers = given.matching("workers", "auto", r"auto|[0-9]+", "auto or a number")
    files = given.get("files", USD_FILES)[0]
    scan = ScanOptions(
        root=str(config.rootpath),
        files=files or USD_FILES,  # users' own tests still need to tell parts from owners
        parts=given.get("parts", PART_FILES)[0],
        extras=sorted({extra for name in selected for extra in rules.RULES[name].needs}),
        variants=given.matching("variants", "each", "each|none", "each or none") == "each",
        max_variants=given.positive("max-variants", _DEFAULTS.max_variants),
        max_objects=given.positive("max-objects", _DEFAULTS.max_objects),
        timeout=min(given.positive("timeout", _DEFAULTS.timeout), _LONGEST_TIMEOUT),
    )
    settings = Settings(
        scan=scan,
        collects=bool(files),
        rules=selected,
        forced_joint_types=types if origin.startswith("--") else None,
        fallback_joint_types=types,
        allow_missing=given.get("allow-missing", ())[0],
        workers=None if workers == "auto" else int(workers),
        use_cache=not given.get("no-cache", False)[0],
        failures_only=given.get("failures-only", False)[0],
        shard=_shard(config.getoption("usdphysics_shard")),
        known=given.path("known"),
        update_known=bool(config.getoption("usdphysics_update_known")),
        tree=given.get("tree", False)[0],
        summary=given.path("summary"),
    )
    if settings.update_known and not settings.known:
        raise ValueError(
            "--usdphysics-update-known needs a file: give --usdphysics-known=FILE, "
            "or set usdphysics_known in the ini file"
        )
    if settings.summary and settings.summary.is_dir():
        raise ValueError(f"--usdphysics-summary: {settings.summary} is a folder, not a file")
    return settings


def joint_types_for(node: pytest.File, settings: Settings) -> JointTypes:
    """Ask the conftests above a file."""
    if settings.forced_joint_types:
        return settings.forced_joint_types
    hook = node.ihook.pytest_usdphysics_joint_types  # config.hook would ask sibling folders too
    answer = hook(path=node.path)
    if answer is None:
        return settings.fallback_joint_types
    # pluggy doesn't tell who answered, so ask again, in its order, if several could have.
    *nearer, farthest = hook.get_hookimpls()[::-1]
    author = next(
        (
            impl
            for impl in nearer
            if not (impl.wrapper or impl.hookwrapper)
            and impl.function(*[node.path] * len(impl.argnames)) is not None
        ),
        farthest,
    )
    is_conftest = os.path.isabs(author.plugin_name)
    origin = relative(author.plugin_name, settings.scan.root) if is_conftest else author.plugin_name
    try:
        return joint_types.parse(answer, printable(origin))
    except ValueError as error:
        raise BadSetting(f"pytest_usdphysics_joint_types in {error}") from None


class _Given:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config

    def get(self, name: str, default: Any) -> tuple[Any, str]:
        """Return the flag's value, else the ini key's, else the default; and where it was set."""
        key = f"usdphysics_{name.replace('-', '_')}"
        if (value := self._config.getoption(key, None)) is not None:
            return value, f"--usdphysics-{name}"
        try:
            value = self._config.getini(key)
        except (TypeError, ValueError, pytest.UsageError) as error:
            raise ValueError(f"{key}: {error}") from None
        origin = f"{key} in {self._config.inipath.name}" if self._config.inipath else key
        return default if value is None else value, origin

    def matching(self, name: str, default: str, pattern: str, expected: str) -> str:
        value, origin = self.get(name, default)
        if not re.fullmatch(pattern, word := str(value).strip().lower()):
            raise ValueError(f"{origin}: expected {expected}, got {value!r}")
        return word

    def positive(self, name: str, default: float) -> Any:
        value, origin = self.get(name, default)
        if not value > 0:  # so written that NaN fails
            raise ValueError(f"{origin}: expected a number above 0, got {value!r}")
        return value

    def path(self, name: str) -> Path | None:
        """A flag's path starts where pytest was run; the ini file's, at the rootdir."""
        value, origin = self.get(name, "")
        is_flag = origin.startswith("--")
        start = self._config.invocation_params.dir if is_flag else self._config.rootpath
        return start / os.path.expanduser(value) if value else None


def _shard(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    numbers = re.fullmatch(r"([0-9]+)/([0-9]+)", text.strip())
    if not numbers or not 1 <= int(numbers[1]) <= int(numbers[2]):
        raise ValueError(f"--usdphysics-shard: expected I/N with I from 1 to N, got {text!r}")
    return int(numbers[1]), int(numbers[2])

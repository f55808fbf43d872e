"""`check` and `read_robots`, for code that runs without pytest."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from .checking.pipeline import check_asset
from .checking.rule_loader import rule_named
from .checking.settings import (
    make_settings,
    refuse_unknown_keys,
    request_for,
    scan_options,
    validate,
)
from .files import relative
from .model.mechanism import VOLUMES
from .model.request import Request, ScanOptions
from .model.settings import Given, Settings, keys_of
from .model.stage import Scan
from .reports.messages import Result, result_of
from .rules.load import check_load
from .rules.rule import Run
from .scanning.cache import Cache
from .scanning.layout import Layout
from .scanning.pool import Pool
from .scanning.reader import Job, read_file
from .text import printable, some
from .usda import LineFinder

if TYPE_CHECKING:
    from pxr import Usd

    from .model.robot import Robot


def check(asset: str | os.PathLike[str] | Usd.Stage, /, **settings: object) -> list[Result]:
    """Check a USD file with its variants, or a stage as it is now.

    The stage and its layers stay as they were. Files are named from the working directory.

    :param settings: Ini keys without their ``usdphysics_``, such as ``rules="recommended"``.
    :raises ValueError: for a bad setting. A bad file gives a failed ``load`` instead.
    """
    chosen = validate(_settings(settings, keys_of("asset", "reading"), "check()", asset))
    for rule in (rule_named(name) for name in chosen.rules):
        if rule.needs_file and not isinstance(asset, str | os.PathLike):
            raise ValueError(f"check(): the rule {rule.name} needs a file's path, not a stage")
    options = scan_options(chosen, os.getcwd())
    path = os.path.abspath(asset) if isinstance(asset, str | os.PathLike) else ""
    name, scan = _scan(asset, options, request_for(chosen, path=path))
    locator = LineFinder(options.root, unsaved=scan.unsaved_layers)
    with contextlib.closing(Pool()) as pool:
        run = Run(options, locator, pool, Cache(options.root), reads_in_process=True)
        checks = check_asset(name, scan, chosen, run).checks
    return [result_of(each, locator, "python") for each in checks]


def read_robots(asset: str | os.PathLike[str] | Usd.Stage, /, **settings: object) -> list[Robot]:
    """Read the robots of a USD, URDF or MJCF file, or of a stage as it is now.

    :param settings: For USD: ``allow_missing``, ``search_path`` and ``max_objects``.
    :raises ValueError: with the cause, if the file can't be read whole.
    """
    from .model.robot import robots_of, why_unmeasured
    from .sources import reading

    keys = ["allow_missing", "search_path", "max_objects"]
    chosen = _settings(settings, keys, "read_robots()", asset)
    if isinstance(asset, str | os.PathLike) and not reading.is_usd(asset):
        return reading.source_robots(asset)
    options = scan_options(chosen, os.getcwd())
    name, scan = _scan(asset, options, Request(VOLUMES, "none", ()))
    if (load := check_load(scan.authored, name, chosen.allow_missing)).verdict == "fail":
        raise ValueError(printable(some([cause.headline for cause in load.causes], most=3)))
    if why := why_unmeasured(scan.authored.mechanism):
        raise ValueError(printable(f"{name}: {why}"))
    return robots_of(scan.authored.mechanism)


def _settings(
    keywords: Mapping[str, object], keys: Sequence[str], function: str, asset: object
) -> Settings:
    givens = {k: Given(v, function, os.getcwd()) for k, v in keywords.items() if v is not None}
    refuse_unknown_keys(givens, keys)
    source = keywords.get("source")
    if isinstance(asset, str | os.PathLike) and source and not os.path.exists(str(source)):
        # As the hook gives it: from the asset's folder.
        givens["source"] = Given(source, function, os.path.dirname(os.path.abspath(asset)))
    return make_settings(givens, base=Settings(front_end="python"))


def _scan(
    asset: str | os.PathLike[str] | Usd.Stage, options: ScanOptions, request: Request
) -> tuple[str, Scan]:
    """Read a file or a stage in this process. Also return its name for messages."""
    if not isinstance(asset, str | os.PathLike):
        from .usd.scan import scan_stage

        return scan_stage(asset, options, request)
    job = Job(os.path.abspath(asset), request)
    scan, _ = read_file(job, options, Layout(options), from_its_folder=False)
    return relative(job.path, options.root), scan

"""What a usd_assets marker stands for: one case for each stage, body or joint that it matches."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from glob import iglob
from pathlib import Path
from typing import NamedTuple

import pytest

from ..files import relative
from ..model.checks import Cause, Check, CheckId, Located
from ..model.facts import Choice, Scan, Stage
from ..model.request import USD_FILES
from ..rules.load import check_load
from ..scanning.layout import Layout
from ..scanning.owners import Owners
from .arguments import is_passed_over
from .nodes import label_of
from .policies import load_conftests_above
from .run import Run


class Case(NamedTuple):
    name: str
    path: str = ""  # of the asset
    prim: Located | None = None
    choices: Sequence[Choice] = ()
    failure: Check | None = None  # stands in for a test that can't run


class Cases(NamedTuple):
    cases: Sequence[Case]
    # The files whose every case is here, so that a known failure with none has gone stale.
    complete: Sequence[str] = ()


def cases_for(run: Run, markers: Sequence[pytest.Mark], fixtures: Sequence[str]) -> Cases:
    """Nothing passes by being empty: where there is no case to give, a failing one stands in."""
    kinds = [kind for kind in ("body", "joint") if f"usd_{kind}" in fixtures]
    if misuse := _misuse(markers, fixtures, kinds):
        return Cases([_refusal("misused", misuse)])
    kind = kinds[0] if kinds else "stage"
    matches = {glob: _match(run, glob) for marker in markers for glob in marker.args}
    refusals = [
        _refusal(
            f"no-match:{label_of(glob)}",
            f"usd_assets({glob!r}) matches no USD file under {run.root}",
        )
        for glob, paths in matches.items()
        if not paths
    ]
    files = {path for paths in matches.values() for path in paths}
    with_variants = {
        path
        for marker in markers
        if marker.kwargs.get("variants")
        for glob in marker.args
        for path in matches[glob]
    }
    cases: list[Case] = []
    complete = []
    for path in _assets(run, files):
        policy, scan = run.policies.without_joint_types(path), run.scans.scan(path)
        stages = [scan.authored, *(scan.variant_stages() if path in with_variants else ())]
        own = [case for stage in stages for case in _cases_of(run, path, scan, stage, kind)]
        cases += own
        lacks_variants = path in with_variants and (
            scan.skipped_choices or policy.variants == "none"
        )
        if not lacks_variants and not any(case.failure for case in own):
            complete.append(path)
    if files and not cases:
        if elsewhere := [path for path in files if not run.shard.has(path)]:
            cases = [Case("other-shard", min(elsewhere))]  # it may have some; the shard drops this
        else:
            cases = [_refusal("nothing", f"The files {', '.join(matches)} have no {kind}")]
    return Cases([*refusals, *cases], complete)


def _misuse(markers: Sequence[pytest.Mark], fixtures: Sequence[str], kinds: Sequence[str]) -> str:
    if len(kinds) > 1 or "usd_stage" not in fixtures:
        needed = "usd_stage, or usd_body or usd_joint but not both"
        return f"A test that is marked usd_assets must take {needed}"
    for marker in markers:
        if set(marker.kwargs) - {"variants"} or {*map(type, marker.args)} != {str}:
            return 'usd_assets takes globs, as in usd_assets("robots/*.usda", variants=True)'
    return ""


def _assets(run: Run, files: set[str]) -> list[str]:
    """Return this shard's files, less the parts that one of them owns."""
    owners = Owners(run.layout, files, lambda path: run.scans.scan(path).parts)
    paths = sorted(filter(run.shard.has, files))
    for path in paths:
        load_conftests_above(run.config, Path(path))
        if not owners.may_have_owner(path):
            run.scans.start(path)
    return [path for path in paths if not owners.owner_of(path)]


def _cases_of(run: Run, path: str, scan: Scan, stage: Stage, kind: str) -> Iterator[Case]:
    asset, waivers = relative(path, run.root), run.policies.without_joint_types(path).allow_missing
    label, tag = label_of(asset), "".join(f"+{choice}" for choice in stage.selection)
    load = check_load(scan.authored, asset, waivers)
    if stage.choices and load.verdict == "fail":
        return  # the authored selection's case says so
    if stage.choices:
        load = check_load(stage, asset, waivers, [scan.authored])
    if load.verdict == "fail":
        yield Case(label + tag, path, failure=load._replace(warnings=()))
    elif kind == "stage":
        yield Case(label + tag, path, choices=stage.choices)
    else:
        for prim in _prims(stage, kind):
            yield Case(f"{label}:{prim.path}{tag}", path, prim, stage.choices)


def _prims(stage: Stage, kind: str) -> Sequence[Located]:
    return stage.bodies if kind == "body" else [joint for joint in stage.joints if joint.on_stage]


def _match(run: Run, glob: str) -> list[str]:
    scan = run.options.scan
    layout = Layout(scan._replace(files=[*USD_FILES, *scan.files]))

    def is_skipped(folder: Path) -> bool:
        """As pytest would pass it over, unless the glob spells it out."""
        is_spelt_out = folder.name in glob.split("/")
        return not is_spelt_out and is_passed_over(run.config, os.path.join(run.root, folder))

    # Like pytest's collection, and unlike Path.glob, this follows links to folders.
    paths = (
        os.path.normpath(os.path.join(run.root, match))
        for match in iglob(glob, root_dir=run.root, recursive=True)
        if not any(map(is_skipped, Path(match).parents[:-1]))
    )
    return [path for path in paths if layout.is_usd(path) and not os.path.isdir(path)]


def _refusal(name: str, message: str) -> Case:
    return Case(name, failure=Check(CheckId("usd_assets"), "fail", causes=[Cause(message)]))

"""`check`: the verdicts of the plugin, for code that runs without pytest."""

from __future__ import annotations

import dataclasses
import os
from typing import TYPE_CHECKING

from .checking.line_finder import LineFinder
from .checking.selections import checks_to_test, judge_scan
from .checking.settings import Given, make_policy, request_for
from .files import absolute, relative
from .model import joint_types as joint_type_names
from .model.checks import Check, Verdict
from .model.joint_types import JointTypes
from .model.request import ScanOptions
from .reports.messages import failure_message
from .scanning.layout import Layout
from .scanning.reader import Job, read_file
from .snapshots.comparison import AssetSnapshot, with_snapshot

if TYPE_CHECKING:
    from pxr import Usd

_ORIGIN = "check()"


@dataclasses.dataclass(frozen=True)
class Result:
    """What pytest would report as one test."""

    name: str  # such as "nested-body[/Robot/Arm]"
    rule: str
    prim: str  # the path in the name, or "" if the test is about no single prim
    outcome: Verdict
    message: str  # of a failure, or the reason for a skip
    warnings: tuple[str, ...]


def check(
    source: str | os.PathLike[str] | Usd.Stage, *, joint_types: object = None, **settings: object
) -> list[Result]:
    """Check a USD file with its variants, or a stage as it is now.

    The stage and its layers stay as they were. Files are named from the working directory.

    :param joint_types: The joints that hold a nested body; any by default.
    :param settings: Ini keys without their ``usdphysics_``, such as ``rules="recommended"``.
    :raises ValueError: for a bad setting. A bad file gives a failed ``load`` instead.
    """
    types = JointTypes() if joint_types is None else joint_type_names.parse(joint_types, _ORIGIN)
    given = {key: Given(value, _ORIGIN) for key, value in settings.items() if value is not None}
    policy = make_policy(given, types)
    options, request = ScanOptions(root=os.getcwd()), request_for(policy)
    if isinstance(source, str | os.PathLike):
        job = Job(os.path.abspath(source), request)
        asset = relative(job.path, options.root)
        scan, _ = read_file(job, options, Layout(options), from_its_folder=False)
    elif "snapshot" in policy.rules:
        raise ValueError(f"{_ORIGIN}: the rule snapshot needs a file's path, not a stage")
    else:
        from .usd.scan import scan_stage

        asset, scan = scan_stage(source, options, request)
    locator = LineFinder(options.root, unsaved=scan.unsaved_layers)
    judgements = judge_scan(scan, asset, policy, locator)
    if "snapshot" in policy.rules:
        snapshot = AssetSnapshot(absolute(asset, options.root), asset, judgements, policy)
        judgements = with_snapshot(judgements, snapshot.check(updating=False))
    return [_result(each, locator) for each in checks_to_test(judgements)]


def _result(check: Check, locator: LineFinder) -> Result:
    return Result(
        name=check.id.name,
        rule=check.id.rule,
        prim=check.id.subject if check.id.subject.startswith("/") else "",
        outcome=check.verdict,
        message=failure_message(check, locator) if check.verdict == "fail" else check.reason,
        warnings=tuple(check.warnings),
    )

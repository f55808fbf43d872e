"""The cases of a user's own test: one for each stage, robot, link, body or joint of some assets."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Collection, Iterator, Sequence
from glob import iglob
from pathlib import Path
from typing import Any, NamedTuple

from ..files import relative
from ..model.checks import Cause, Check, CheckId, Located
from ..model.mechanism import VOLUMES
from ..model.request import USD_FILES
from ..model.stage import Choice, Scan, Stage
from ..rules.load import check_load
from ..scanning.layout import Layout, Owners
from .checker import Checker
from .targets import Targets


class Case(NamedTuple):
    path: str = ""  # of the asset
    name: str = ""  # follows the asset's in the test's id
    prim: Located | None = None
    choices: Sequence[Choice] = ()
    failure: Check | None = None  # stands in for a test that can't run
    build: Callable[[], Any] | None = None  # gives its Robot or its Link, when a test asks


class Cases(NamedTuple):
    cases: Sequence[Case]
    # The files that have all their cases here, so that a known failure without one is stale.
    complete: Sequence[str] = ()


class CaseFinder(NamedTuple):
    checker: Checker
    targets: Targets
    is_in_shard: Callable[[str], bool]
    load_settings: Callable[[str], None]  # of an asset, before it is read

    def cases(self, kind: str, globs: Sequence[str], with_variants: Collection[str]) -> Cases:
        """Nothing passes by being empty: where there is no case to give, a failing one stands in.

        The assets of the globs that are also in `with_variants` get cases for their variants too.
        """
        matches, root = {glob: self._match(glob) for glob in globs}, self.checker.layout.root
        refusals = [
            refusal(f"no-match:{glob}", f"usd_assets({glob!r}) matches no USD file under {root}")
            for glob, paths in matches.items()
            if not paths
        ]
        files = {path for paths in matches.values() for path in paths}
        varied = {path for glob in with_variants for path in matches[glob]}
        cases: list[Case] = []
        complete = []
        facts = VOLUMES if kind in ("robot", "link") else ()
        for path in self._assets(files, facts):
            scan = self.checker.scan(path, facts)
            stages = [scan.authored, *(scan.variant_stages() if path in varied else ())]
            own = [case for stage in stages for case in self._cases_of(path, scan, stage, kind)]
            cases += own
            lacks_variants = (
                scan.skipped_choices or self.checker.settings_of(path).variants == "none"
            )
            if not (path in varied and lacks_variants) and not any(case.failure for case in own):
                complete.append(path)
        if files and not cases:
            if elsewhere := [path for path in files if not self.is_in_shard(path)]:
                cases = [Case(min(elsewhere))]  # it may have some; this shard drops the test
            else:
                cases = [refusal("nothing", f"The files {', '.join(matches)} have no {kind}")]
        return Cases([*refusals, *cases], complete)

    def _assets(self, files: set[str], facts: Sequence[str]) -> list[str]:
        """Return this shard's files, less the parts that one of them owns."""
        owners = Owners(self.checker.layout, files, self.checker.parts_of)
        paths = sorted(filter(self.is_in_shard, files))
        for path in paths:
            self.load_settings(path)
            if not owners.may_have_owner(path):
                self.checker.start_reading(path, facts)
        return [path for path in paths if not owners.owner_of(path)]

    def _cases_of(self, path: str, scan: Scan, stage: Stage, kind: str) -> Iterator[Case]:
        asset = relative(path, self.checker.layout.root)
        waivers = self.checker.settings_of(path).allow_missing
        tag = "".join(f"+{choice}" for choice in stage.selection)
        load = check_load(scan.authored, asset, waivers)
        if stage.choices and load.verdict == "fail":
            return  # the authored selection's case says so
        if stage.choices:
            load = check_load(stage, asset, waivers, [scan.authored])
        if load.verdict == "fail":
            yield Case(path, tag, failure=load._replace(warnings=()))
        elif kind == "stage":
            yield Case(path, tag, choices=stage.choices)
        elif kind in ("robot", "link"):
            yield from _measured_cases(path, stage, tag, kind)
        else:
            joints = [joint for joint in stage.mechanism.joints.values() if joint.on_stage]
            for prim in stage.mechanism.bodies.values() if kind == "body" else joints:
                yield Case(path, f":{prim.path}{tag}", prim, stage.choices)

    def _match(self, glob: str) -> list[str]:
        options = self.checker.run.options
        root, layout = options.root, Layout(options._replace(files=[*USD_FILES, *options.files]))

        def is_skipped(folder: Path) -> bool:
            """As pytest would pass it over, unless the glob spells it out."""
            is_spelt_out = folder.name in glob.split("/")
            return not is_spelt_out and self.targets.passes_over(os.path.join(root, folder))

        # Like pytest's collection, and unlike Path.glob, this follows links to folders.
        paths = (
            os.path.normpath(os.path.join(root, match))
            for match in iglob(glob, root_dir=root, recursive=True)
            if not any(map(is_skipped, Path(match).parents[:-1]))
        )
        return [path for path in paths if layout.is_usd(path) and not os.path.isdir(path)]


def refusal(name: str, message: str) -> Case:
    return Case(name=name, failure=Check(CheckId("usd_assets"), "fail", causes=[Cause(message)]))


def _measured_cases(path: str, stage: Stage, tag: str, kind: str) -> Iterator[Case]:
    """A link's test is named after its body, and a robot's after its base."""
    from ..model import robot

    mechanism = stage.mechanism
    bodies = robot.robot_ids(mechanism) if kind == "robot" else robot.link_ids(mechanism)
    if bodies and (why := robot.why_unmeasured(mechanism)):
        yield refusal(tag, why)._replace(path=path)
        return
    build_all = robot.robots_of if kind == "robot" else robot.links_of
    built = functools.cache(lambda: build_all(mechanism))
    for index, body in enumerate(bodies):
        build = functools.partial(lambda index: built()[index], index)
        yield Case(path, f":{body}{tag}", mechanism.bodies[body], stage.choices, build=build)

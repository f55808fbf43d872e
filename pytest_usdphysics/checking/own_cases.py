"""The cases of a user's own test: one for each stage, robot, link, body or joint of some assets."""

import functools
import os
from collections.abc import Callable, Collection, Iterator, Sequence
from glob import iglob
from pathlib import Path
from typing import Any, NamedTuple

from ..files import relative
from ..model.checks import Cause, Check, CheckId, Located
from ..model.mechanism import TOPOLOGY, VOLUMES
from ..model.request import USD_FILES
from ..model.stage import Choice, Scan, Stage
from ..rules.load import check_load
from ..scanning.layout import Layout
from .checker import Checker
from .targets import Targets

_FACTS = {"robot": VOLUMES, "link": VOLUMES, "body": TOPOLOGY, "joint": TOPOLOGY}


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
        files = sorted({path for paths in matches.values() for path in paths})
        varied = {path for glob in with_variants for path in matches[glob]}
        own_files = list(filter(self.is_in_shard, files))  # a part is in the shard of its owner
        for path in own_files:
            self.load_settings(path)
        cases: list[Case] = []
        complete = []
        for path in self.checker.assets_among(own_files, more_facts=_FACTS.get(kind, ())):
            of_asset, is_complete = self._cases_in(path, kind, with_variants=path in varied)
            cases += of_asset
            complete += [path] * is_complete
        if files and not cases:
            elsewhere = (path for path in files if not self.is_in_shard(path))
            having = (p for p in elsewhere if self._cases_in(p, kind, with_variants=p in varied)[0])
            if path := next(having, ""):
                cases = [Case(path)]  # another shard has the test, so this one drops it
            else:
                cases = [refusal("nothing", f"The files {', '.join(matches)} have no {kind}")]
        return Cases([*refusals, *cases], complete)

    def _cases_in(self, path: str, kind: str, *, with_variants: bool) -> tuple[list[Case], bool]:
        """Return an asset's cases, and whether another run could find no more."""
        scan = self.checker.scan(path, _FACTS.get(kind, ()))
        stages = [scan.authored, *(scan.variant_stages() if with_variants else ())]
        cases = [case for stage in stages for case in self._cases_of(path, scan, stage, kind)]
        lacks_variants = scan.skipped_choices or self.checker.settings_of(path).variants == "none"
        return cases, not (with_variants and lacks_variants) and not any(c.failure for c in cases)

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

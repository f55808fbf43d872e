"""The usd_assets marker and its fixtures: users' own tests, one per stage, body or joint."""

from __future__ import annotations

import fnmatch
import os
from collections.abc import Generator, Iterator
from glob import iglob
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import pytest

from .files import relative
from .layout import USD_FILES, Layout
from .model import Check
from .run import Run
from .text import printable

if TYPE_CHECKING:
    from pxr import Usd

    from .usd.sandbox import Sandbox

_CASE = "_usd_case"


class Case(NamedTuple):
    path: str = ""  # of the asset
    prim: str = ""
    failure: Check | None = None  # stands in for a test that can't run


class UserTests:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._sandbox: Sandbox | None = None

    @pytest.fixture
    def usd_stage(self, _usd_case: Case) -> Iterator[Usd.Stage]:
        """Each stage that @pytest.mark.usd_assets matches. Edits are undone after the test."""
        from .usd.sandbox import Sandbox

        if not self._sandbox or self._sandbox.path != _usd_case.path:
            self._close()
            self._sandbox = Sandbox(_usd_case.path)
        yield self._sandbox.stage
        self._sandbox.reset()

    @pytest.fixture
    def usd_body(self, usd_stage: Usd.Stage, _usd_case: Case) -> Usd.Prim:
        """Each rigid body of the stages that @pytest.mark.usd_assets matches."""
        return usd_stage.GetPrimAtPath(_usd_case.prim)

    @pytest.fixture
    def usd_joint(self, usd_stage: Usd.Stage, _usd_case: Case) -> Usd.Prim:
        """Each physics joint of the stages that @pytest.mark.usd_assets matches."""
        return usd_stage.GetPrimAtPath(_usd_case.prim)

    @pytest.fixture
    def _usd_case(self, request: pytest.FixtureRequest) -> Case:
        if not hasattr(request, "param"):
            pytest.fail(
                "usd_stage, usd_body and usd_joint must be arguments of a test (or of its "
                'fixtures) that is marked, as in @pytest.mark.usd_assets("robots/**/*.usda")',
                pytrace=False,
            )
        case: Case = request.param
        return case

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        marked = list(metafunc.definition.iter_markers_with_node("usd_assets"))
        # A module's or a class's marker may cover tests that have no use for it.
        if marked and marked[0][0] is metafunc.definition and _CASE not in metafunc.fixturenames:
            metafunc.fixturenames.append(_CASE)
        if marked and _CASE in metafunc.fixturenames:
            nearest = [marker for node, marker in marked if node is marked[0][0]]
            cases = dict(self._cases(nearest, metafunc.fixturenames))
            metafunc.parametrize(_CASE, list(cases.values()), indirect=True, ids=list(cases))

    @pytest.hookimpl(wrapper=True)
    def pytest_pycollect_makeitem(self) -> Generator[None, Any, Any]:
        made = yield
        return list(map(self._finish, made)) if isinstance(made, list) else made

    def pytest_sessionfinish(self) -> None:
        self._close()

    def _close(self) -> None:
        if self._sandbox:
            self._sandbox.close()
        self._sandbox = None

    def _finish(self, item: Any) -> Any:
        """Name the asset for JUnit. Where there is no stage to give, make a plain failure."""
        case = _case_of(item)
        if not case:
            return item
        asset = relative(case.path or item.path, self._run.settings.scan.root)
        if not case.failure:
            item.user_properties.append(("asset", printable(asset)))
            item.add_marker(pytest.mark.usdphysics)
            return item
        from .judging import Test
        from .nodes import UsdItem, label_of

        failing = UsdItem.make(item.parent, item.name, Test(case.failure), asset, label_of(asset))
        failing.own_markers += item.own_markers
        failing.stash[_ASSET] = case.path
        return failing

    def _cases(self, markers: list[pytest.Mark], fixtures: list[str]) -> Iterator[tuple[str, Case]]:
        from .nodes import label_of
        from .rules.load import check_load

        run = self._run
        kinds = [name for name in ("usd_body", "usd_joint") if name in fixtures]
        if len(kinds) > 1 or "usd_stage" not in fixtures:
            needed = "usd_stage, or usd_body or usd_joint but not both"
            yield _refusal("misused", f"A test that is marked usd_assets must take {needed}")
            return
        globs = [glob for marker in markers for glob in marker.args]
        if any(m.kwargs or not m.args for m in markers) or {*map(type, globs)} != {str}:
            yield _refusal("misused", 'usd_assets takes globs, as in usd_assets("robots/*.usda")')
            return
        matched = {glob: self._match(glob) for glob in globs}
        for glob in (glob for glob, paths in matched.items() if not paths):
            message = f"usd_assets({glob!r}) matches no USD file under {run.settings.scan.root}"
            yield _refusal(f"no-match:{label_of(glob)}", message)
        everything = {path for paths in matched.values() for path in paths}
        paths = sorted(filter(run.is_in_shard, everything))
        for path in paths:
            if everything.isdisjoint(run.layout.possible_owners(path)):
                run.scanner.prefetch(path)
        found = False
        for path in (path for path in paths if not run.scanner.owner_of(path, everything)):
            stage = run.scanner.scan(path).stages[0]
            label = label_of(relative(path, run.settings.scan.root))
            load = check_load(stage, run.settings.allow_missing)
            if load.verdict == "fail":
                cases = [Case(path, failure=load._replace(warnings=()))]
            elif kinds == ["usd_body"]:
                cases = [Case(path, body.path) for body in stage.bodies]
            elif kinds == ["usd_joint"]:
                cases = [Case(path, joint.path) for joint in stage.joints if joint.on_stage]
            else:
                cases = [Case(path)]
            found |= bool(cases)
            yield from ((f"{label}:{case.prim}" if case.prim else label, case) for case in cases)
        if everything and not found:
            if len(paths) < len(everything):  # another shard may have some; this one is dropped
                yield "other-shard", Case(min(everything - set(paths)))
            else:
                what = kinds[0].removeprefix("usd_") if kinds else "stage"
                yield _refusal("nothing", f"The files {', '.join(globs)} have no {what}")

    def _match(self, glob: str) -> list[str]:
        config = self._run.config
        usd = Layout(str(config.rootpath), [*USD_FILES, *self._run.settings.scan.files], ())
        skipped = config.getini("norecursedirs")

        def is_skipped(folder: Path) -> bool:
            """As pytest would pass it over, unless the glob spells it out."""
            return folder.name not in glob.split("/") and (
                any(fnmatch.fnmatch(folder.name, pattern) for pattern in skipped)
                or (config.rootpath / folder / "pyvenv.cfg").exists()
            )

        # Like pytest's collection, and unlike Path.glob, this follows links to folders.
        matches = iglob(glob, root_dir=config.rootpath, recursive=True)
        paths = (
            os.path.normpath(config.rootpath / match)
            for match in matches
            if not any(map(is_skipped, Path(match).parents[:-1]))
        )
        return [path for path in paths if usd.is_usd(path) and not os.path.isdir(path)]


_ASSET = pytest.StashKey[str]()


def asset_of(item: pytest.Item) -> str:
    """Return the asset that a user's test is about, or ""."""
    case = _case_of(item)
    return case.path if case else item.stash.get(_ASSET, "")


def _case_of(item: object) -> Case | None:
    case: Case | None = getattr(getattr(item, "callspec", None), "params", {}).get(_CASE)
    return case


def _refusal(name: str, message: str) -> tuple[str, Case]:
    return name, Case(failure=Check("usd_assets", "", "fail", message))

"""The usd_assets marker and its fixtures: users' own tests of stages, robots and their parts."""

from __future__ import annotations

from collections.abc import Generator, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import pytest

from ..checking.settings import scan_options
from ..files import relative
from ..text import printable
from .conftests import BadSetting
from .run import SHARD_FILE, PytestRun, label_of
from .summary import FINISH_REPORT, Note, failure_of

if TYPE_CHECKING:
    from pxr import Usd

    from ..checking.own_cases import Case
    from ..model.checks import Locator
    from ..model.robot import Link, Robot
    from ..usd.sandbox import Sandbox

_CASE = "_usd_case"


class OwnTests:
    def __init__(self, run: PytestRun) -> None:
        self._run = run
        self._sandbox: Sandbox | None = None
        self._locator: Locator | None = None
        self._complete: dict[str, Sequence[str]] = {}  # see Cases; by the test function's id

    @pytest.fixture
    def usd_stage(self, _usd_case: Case) -> Iterator[Usd.Stage]:
        """Each stage that @pytest.mark.usd_assets matches. Edits are undone after the test."""
        from ..usd.sandbox import Sandbox

        if not self._sandbox or self._sandbox.path != _usd_case.path:
            self.pytest_sessionfinish()
            self._sandbox = Sandbox(
                _usd_case.path, scan_options(self._run.settings, self._run.root)
            )
        self._sandbox.select(_usd_case.choices)
        yield self._sandbox.stage
        self._sandbox.reset()

    @pytest.fixture
    def usd_robot(self, _usd_case: Case) -> Robot:
        """Each robot of the stages that @pytest.mark.usd_assets matches."""
        robot: Robot = _given(_usd_case.build)()
        return robot

    @pytest.fixture
    def usd_link(self, _usd_case: Case) -> Link:
        """Each enabled rigid body of the stages that @pytest.mark.usd_assets matches, measured."""
        link: Link = _given(_usd_case.build)()
        return link

    @pytest.fixture
    def usd_body(self, usd_stage: Usd.Stage, _usd_case: Case) -> Usd.Prim:
        """Each rigid body of the stages that @pytest.mark.usd_assets matches."""
        return usd_stage.GetPrimAtPath(_given(_usd_case.prim).path)

    @pytest.fixture
    def usd_joint(self, usd_stage: Usd.Stage, _usd_case: Case) -> Usd.Prim:
        """Each physics joint of the stages that @pytest.mark.usd_assets matches."""
        return usd_stage.GetPrimAtPath(_given(_usd_case.prim).path)

    @pytest.fixture
    def _usd_case(self, request: pytest.FixtureRequest) -> Any:
        return _given(getattr(request, "param", None))

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        if not (marked := list(metafunc.definition.iter_markers_with_node("usd_assets"))):
            return
        run, fixtures, nearest = self._run, metafunc.fixturenames, marked[0][0]
        if _CASE not in fixtures and nearest is not metafunc.definition:
            return  # a module's or a class's marker may cover tests that have no use for it
        from ..checking.own_cases import CaseFinder, Cases, refusal

        markers = [marker for node, marker in marked if node is nearest]
        kinds = [kind for kind in ("robot", "link", "body", "joint") if f"usd_{kind}" in fixtures]
        kinds = ["link"] if kinds == ["link", "body"] else kinds  # two views of the same body
        finder = CaseFinder(run.checker, run.targets, run.is_in_shard, run.conftests.load_above)
        if misuse := _misuse(markers, len(kinds) < 2 and _CASE in fixtures):
            cases, complete = Cases([refusal("misused", misuse)])
            fixtures += [_CASE] * (_CASE not in fixtures)
        else:
            globs = [glob for marker in markers for glob in marker.args]
            varied = [glob for m in markers if m.kwargs.get("variants") for glob in m.args]
            try:
                cases, complete = finder.cases(kinds[0] if kinds else "stage", globs, varied)
            except BadSetting as error:
                run.refuse(error)
                return
        self._complete[metafunc.definition.nodeid] = complete
        self._locator = run.checker.run.locator
        ids = [
            label_of(relative(case.path, run.root)) + case.name
            if case.path
            else label_of(case.name)
            for case in cases
        ]
        metafunc.parametrize(_CASE, cases, indirect=True, ids=ids)

    @pytest.hookimpl(wrapper=True)
    def pytest_pycollect_makeitem(
        self, collector: pytest.Collector, name: str
    ) -> Generator[None, Any, Any]:
        made = yield
        complete = self._complete.pop(f"{collector.nodeid}::{name}", None)
        if complete is None or not isinstance(made, list):
            return made
        return [*map(self._finish, made), *self._vanished(collector, name, complete, made)]

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        if self._sandbox:
            self._sandbox.close()
        self._sandbox = None

    def _finish(self, item: Any) -> Any:
        """Name the asset for JUnit. Where there is no stage to give, make a plain failure."""
        if not (case := _case_of(item)):
            return item
        from .items import PlannedTest, UsdItem

        asset, markers = relative(case.path or item.path, self._run.root), item.own_markers
        if case.failure:
            item = UsdItem.make(item.parent, PlannedTest(item.name, case.failure), asset, self._run)
            item.own_markers += markers
        else:
            item.user_properties.append(("asset", printable(asset)))
            item.add_marker(self._run.marker)
            if case.choices:
                item.user_properties.append(("variant", "+".join(c.label for c in case.choices)))
            item.stash[FINISH_REPORT] = lambda report: self._note(report, case, asset, item.name)
        item.stash[SHARD_FILE] = case.path or str(item.path)
        return item

    def _note(self, report: pytest.TestReport, case: Case, asset: str, test: str) -> Note:
        """Name the prim in a failure, and hold the outcome against the known failures."""
        note, headline = Note(asset=asset, test=test), ""
        if report.when != "call" or report.skipped:
            return note  # this says nothing about the asset, or about its known failure
        if report.failed:
            [headline], message, _ = failure_of(report)
            if case.prim and self._locator and hasattr(report.longrepr, "addsection"):
                place = f"{case.prim.path}  {self._locator.where(case.prim.source)}"
                report.longrepr.addsection("the prim under test", place)  # type: ignore[union-attr]
                note["failure"] = [headline, place], f"{message}\n\n{place}", ""
        if known := self._run.known:
            note["entry"] = report.nodeid, report.failed
            verdict: Any = "fail" if report.failed else "pass"
            reason, stale = known.expectation(asset, report.nodeid, verdict, headline)
            if reason is not None:
                report.outcome, report.wasxfail = "skipped", printable(f"known failure: {reason}")
            elif stale:
                report.outcome = "failed"
                report.longrepr = f"{printable(stale.headline)}\n\n  {stale.advice[0]}"
        return note

    def _vanished(
        self, parent: pytest.Collector, function: str, paths: Sequence[str], made: list[Any]
    ) -> Iterator[pytest.Item]:
        """Yield a test for each known failure of this function that has no case any more."""
        from ..model.checks import CheckId
        from .items import PlannedTest, UsdItem

        if not (known := self._run.known):
            return
        ids, start = {item.nodeid for item in made}, f"{parent.nodeid}::"
        for path in paths:
            asset = relative(path, self._run.root)
            for test in (entry.test for entry in known.entries_of(asset)):
                if test.startswith(f"{start}{function}[") and test not in ids:
                    name = test.removeprefix(start)
                    check = known.stand_in(CheckId("usd_assets"), name)
                    gone = PlannedTest(name, check, entry=(test, False))
                    item = UsdItem.make(parent, gone, asset, self._run)
                    item.stash[SHARD_FILE] = path
                    yield item


def _misuse(markers: Sequence[pytest.Mark], takes_right_fixtures: bool) -> str:
    if not takes_right_fixtures:
        needed = "usd_stage, or one of usd_robot, usd_link, usd_body and usd_joint"
        return f"A test that is marked usd_assets must take {needed}"
    if any(set(m.kwargs) - {"variants"} or {*map(type, m.args)} != {str} for m in markers):
        return 'usd_assets takes globs, as in usd_assets("robots/*.usda", variants=True)'
    return ""


def _given(value: Any) -> Any:
    if value is None:
        pytest.fail(
            "usd_stage, usd_robot, usd_link, usd_body and usd_joint must be arguments of a test "
            "(or of its fixtures) that is marked, as in "
            '@pytest.mark.usd_assets("robots/**/*.usda")',
            pytrace=False,
        )
    return value


def _case_of(item: object) -> Case | None:
    case: Case | None = getattr(getattr(item, "callspec", None), "params", {}).get(_CASE)
    return case

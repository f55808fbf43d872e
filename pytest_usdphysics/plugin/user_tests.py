"""The usd_assets marker and its fixtures: users' own tests, one per stage, body or joint."""

from __future__ import annotations

from collections.abc import Generator, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import pytest

from ..files import relative
from ..text import printable
from .policies import BadSetting
from .results import NOTE_MAKER, Note
from .run import Run
from .shard import SHARD_FILE

if TYPE_CHECKING:
    from pxr import Usd

    from ..usd.sandbox import Sandbox
    from .user_cases import Case

_CASE = "_usd_case"


class UserTests:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._sandbox: Sandbox | None = None
        self._complete: dict[str, Sequence[str]] = {}  # see Cases; by the test function's id

    @pytest.fixture
    def usd_stage(self, _usd_case: Case) -> Iterator[Usd.Stage]:
        """Each stage that @pytest.mark.usd_assets matches. Edits are undone after the test."""
        from ..usd.sandbox import Sandbox

        if not self._sandbox or self._sandbox.path != _usd_case.path:
            self._close()
            self._sandbox = Sandbox(_usd_case.path, self._run.options.scan)
        self._sandbox.select(_usd_case.choices)
        yield self._sandbox.stage
        self._sandbox.reset()

    @pytest.fixture
    def usd_body(self, usd_stage: Usd.Stage, _usd_case: Case) -> Usd.Prim:
        """Each rigid body of the stages that @pytest.mark.usd_assets matches."""
        return _prim(usd_stage, _usd_case)

    @pytest.fixture
    def usd_joint(self, usd_stage: Usd.Stage, _usd_case: Case) -> Usd.Prim:
        """Each physics joint of the stages that @pytest.mark.usd_assets matches."""
        return _prim(usd_stage, _usd_case)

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
        if not marked:
            return
        nearest, _ = marked[0]
        if _CASE not in metafunc.fixturenames:
            if nearest is not metafunc.definition:
                return  # a module's or a class's marker may cover tests that have no use for it
            metafunc.fixturenames.append(_CASE)
        from .user_cases import cases_for

        markers = [marker for node, marker in marked if node is nearest]
        try:
            cases, complete = cases_for(self._run, markers, metafunc.fixturenames)
        except BadSetting as error:
            self._run.refusal.note(str(error))
            return
        self._complete[metafunc.definition.nodeid] = complete
        metafunc.parametrize(_CASE, cases, indirect=True, ids=[case.name for case in cases])

    @pytest.hookimpl(wrapper=True)
    def pytest_pycollect_makeitem(
        self, collector: pytest.Collector, name: str
    ) -> Generator[None, Any, Any]:
        made = yield
        complete = self._complete.pop(f"{collector.nodeid}::{name}", None)
        if complete is None or not isinstance(made, list):
            return made
        from .user_known import vanished_tests

        ids = {item.nodeid for item in made}
        return [
            *map(self._finish, made),
            *vanished_tests(self._run, collector, name, complete, ids),
        ]

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if call.when == "call" and (case := _case_of(item)):
            from .user_known import apply_entry

            note = item.stash[NOTE_MAKER]()
            if report.failed and case.prim and hasattr(report.longrepr, "addsection"):
                place = f"{case.prim.path}  {self._run.scans.locator.where(case.prim.source)}"
                report.longrepr.addsection("the prim under test", place)  # type: ignore[union-attr]
                note["details"] = [place]
            apply_entry(self._run, relative(case.path, self._run.root), report, note)
        return report

    @pytest.hookimpl(tryfirst=True)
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
        from ..checking.known import PlannedTest
        from .nodes import UsdItem, label_of

        asset = relative(case.path or item.path, self._run.root)
        if case.failure:
            markers = item.own_markers
            item = UsdItem.make(item.parent, item.name, PlannedTest(case.failure), asset, self._run)
            item.own_markers += markers
        else:
            item.user_properties.append(("asset", printable(asset)))
            item.add_marker(pytest.mark.usdphysics)
            if case.choices:
                item.user_properties.append(("variant", "+".join(c.label for c in case.choices)))
            note = Note(asset=label_of(asset), test=item.name)
            item.stash[NOTE_MAKER] = lambda: note
        if case.path:
            item.stash[SHARD_FILE] = case.path
        return item


def _prim(stage: Usd.Stage, case: Case) -> Usd.Prim:
    if not case.prim:
        pytest.fail("usd_body and usd_joint can't be requested dynamically", pytrace=False)
    return stage.GetPrimAtPath(case.prim.path)


def _case_of(item: object) -> Case | None:
    case: Case | None = getattr(getattr(item, "callspec", None), "params", {}).get(_CASE)
    return case

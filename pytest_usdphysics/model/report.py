"""All that the pipeline says of one asset. Every front end and report starts from this."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from .checks import Check, CheckId, Locator, Remark
from .engines import Engine
from .mechanism import Mechanism
from .settings import Settings
from .stage import Scan, Stage


class SelectionReport(NamedTuple):
    """The checks of an asset with one selection of variants."""

    stage: Stage
    mechanism: Mechanism
    load: Check
    checks: Sequence[Check]  # all but `load`
    # A variant gets a test only for those checks that differ from the authored selection's.
    checks_to_test: Sequence[Check]
    # The checks that would fail if the settings named another engine, each with that engine.
    other_engines_faults: Sequence[tuple[Engine, CheckId]] = ()


class Later(NamedTuple):
    """Checks that take slow work, such as an engine's, which is done only if a test needs it."""

    ids: Sequence[CheckId]
    # It queues the work, so that this can go on while other tests run. It may be called again.
    start: Callable[[], object]
    finish: Callable[[], Iterable[Check | Remark]]  # waits, and gives one check for each id
    # After `finish`: how long the work for each test took. Its wait may have been much shorter.
    seconds: Callable[[], Mapping[CheckId, float]] = dict


class AssetReport(NamedTuple):
    asset: str  # its path from the root, with forward slashes
    settings: Settings
    scan: Scan
    locator: Locator
    # The authored selection comes first. Checks about the whole asset are among its checks.
    selections: Sequence[SelectionReport]
    remarks: Sequence[Remark] = ()
    later: Sequence[Later] = ()  # these are among the checks only once they are finished

    @property
    def checks(self) -> list[Check]:
        """The checks that get a test, in their order."""
        return [check for each in self.selections for check in (each.load, *each.checks_to_test)]

"""What a rule declares about itself, and how it makes its checks.

A rule is one module with a `RULE`. The module's docstring is its section of the manual.

- `rules/my_name.py` has a `StageRule`, which is run on each variant selection.
- `<feature>/my_name_rule.py` has an `AssetRule` (see `asset.py`), which judges an asset as a
  whole, after the others.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable, Mapping, Sequence

from ...model.checks import Cause, Check, CheckId, Located
from ...model.engines import Engine
from .context import Context

RECOMMENDED = ("recommended", "strict", "all")  # gains no rule: an upgrade must not fail a gate
STRICT = ("strict", "all")
OPTIONAL = ("all",)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Rule:
    name: str
    one_test_per: str
    sets: Sequence[str]
    needs: Sequence[str] = ()  # the depth to read to, such as SHAPES, and the names of Extras
    strict_for_engine: Engine | None = None  # with this engine named, `strict` takes it in too
    needs_bodies: bool = False  # it makes no test on a stage without any
    is_structural: bool = False  # its faults show in a diagram of bodies and joints
    skips_if_incomplete: bool = True  # where a missing layer could be the reason for a failure
    needs_file: bool = False  # it can't judge a stage that is only in memory
    instead_of_listing: str = ""  # if its failures can't be known failures, what to use instead
    simready: str = ""  # the SimReady requirements that it covers

    def judge(
        self,
        subject: str,
        causes: Iterable[Cause],
        places: Mapping[str, Located],
        properties: Mapping[str, str],
        warnings: Iterable[str] = (),
    ) -> Check:
        """Make a check that fails for these causes, or passes if there are none."""
        check = self.passed(subject, properties, list(warnings))
        if causes := list(causes):
            return check._replace(verdict="fail", causes=causes, places=places)
        return check

    def passed(
        self, subject: str, properties: Mapping[str, str], warnings: Sequence[str] = ()
    ) -> Check:
        return Check(CheckId(self.name, subject), "pass", properties=properties, warnings=warnings)

    def skipped(self, subject: str, reason: str, properties: Mapping[str, str]) -> Check:
        return Check(CheckId(self.name, subject), "skip", reason=reason, properties=properties)


@dataclasses.dataclass(frozen=True, kw_only=True)
class StageRule(Rule):
    check: Callable[[Context], Iterable[Check]]

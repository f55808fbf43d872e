"""From failed tests to faults, so that each is told once.

One slip can fail many tests: on each link that has it, under each rule that looks at that value,
and in each scene that places the robot. pytest shows them all. The command, the Markdown and the
HTML tell one in full, and list the others.
"""

import dataclasses
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ..checking.rule_loader import NAMES
from ..model.checks import Cause, Check, CheckId, Locator, LooseBodies
from ..model.paths import name_of
from ..text import at_most, count, place, printable, short, some
from .messages import location_of

_MOST_HEADLINES = 25  # of one test
_FRAME = ("physics:localPos", "physics:localRot")
_KNOW_NO_CURE = ("openusd", "snapshot")  # so another rule tells a fault better, if it sees it


class Failure(NamedTuple):
    """A failed test. Plain values only, which xdist can carry from a worker."""

    headlines: Sequence[str]
    message: str
    where: str = ""  # the file and line to look at
    subject: str = ""
    rule: str = ""
    kind: str = ""  # the same for the failures that have the same cause and cure
    origin: str = ""  # the same for one authored fault, wherever its layer is placed
    is_authored_here: bool = False  # in the asset's own file
    values: Sequence[str] = ()  # the value that each cause is about, or "" if it names none
    asset: str = ""
    test: str = ""

    @property
    def id(self) -> str:
        return f"{self.asset}::{self.test}"


@dataclasses.dataclass
class Fault:
    first: Failure  # the one that is told in full
    alike: list[Failure] = dataclasses.field(default_factory=list)  # on other prims or files
    echoes: list[Failure] = dataclasses.field(default_factory=list)  # under other rules
    repeats: list[Failure] = dataclasses.field(default_factory=list)  # in assets that place it

    @property
    def failures(self) -> list[Failure]:
        return [self.first, *self.alike, *self.echoes, *self.repeats]


def failure_of(asset: str, check: Check, locator: Locator, message: str) -> Failure:
    location = location_of(check, locator)
    return Failure(
        headlines=[printable(cause.headline) for cause in check.causes[:_MOST_HEADLINES]],
        message=message,
        where=place(*location) if location else "",
        subject=printable(check.id.subject),
        rule=check.id.rule,
        kind=check.kind,
        origin=_origin(check),
        is_authored_here=bool(location and location[0] == asset),
        values=[_value(cause, check) for cause in check.causes],
        asset=printable(asset),
        test=printable(check.id.name),
    )


def _origin(check: Check) -> str:
    """Two failures are one if they are authored in the same places, and say the same of them.

    A scene may change what it places. The failure then says something else, and is told apart.
    """
    rule, subject, _ = check.id
    headlines = [cause.headline for cause in check.causes]
    if rule in ("load", "lost-prims"):
        return repr(headlines)  # they name the files at fault
    sources = [*(prim.source for prim in check.places.values()), *(c.at for c in check.causes)]
    if not (specs := sorted({(source.file, source.spec) for source in sources if source})):
        return ""
    part_of_rule = "" if subject.startswith("/") else subject  # such as "physx-rest"
    loose = check.detail.paths if isinstance(check.detail, LooseBodies) else ()
    return repr((rule, part_of_rule, specs, _words(headlines), [*map(name_of, loose)]))


def _words(headlines: Sequence[str]) -> list[str]:
    """Leave out the paths, which depend on where a scene puts a prim."""
    return [word for word in " ".join(headlines).split() if "/" not in word]


def _value(cause: Cause, check: Check) -> str:
    subject, attribute = check.id.subject, cause.attribute
    prim = subject if subject.startswith("/") else "".join(cause.involves[:1])
    edits = cause.fixes[0].edits if cause.fixes else ()
    if not attribute and len(edits) == 1 and len(edits[0].assignments) == 1:
        # A body is loose, say, and the fix shows that a joint's target is why.
        prim, attribute = edits[0].prim, edits[0].assignments[0].name
    if attribute.startswith(_FRAME):
        attribute = "frames"  # either side may be blamed for a gap
    return f"{prim}.{attribute}" if prim and attribute else ""


def faults_of(failures: Iterable[Failure]) -> list[Fault]:
    """Group failures. The result doesn't depend on their order, which xdist shuffles."""
    by_origin: dict[str, list[Failure]] = {}
    # The asset in which a fault is authored tells it better than a scene that places it.
    for each in sorted(failures, key=lambda f: (not f.is_authored_here, f.asset, _order(f))):
        by_origin.setdefault(each.origin or each.id, []).append(each)
    faults: list[Fault] = []
    by_kind: dict[tuple[str, str], Fault] = {}
    by_value: dict[tuple[str, str], Fault] = {}
    for same in sorted(by_origin.values(), key=lambda same: _order(same[0])):
        failure, *twins = [each for each in same if each.asset == same[0].asset]
        # Files that can't be read for one reason, such as Git LFS, are one fault as well.
        kind = "" if failure.rule == "load" else failure.asset, failure.kind
        told = [by_value.get((failure.asset, value)) for value in failure.values]
        if told and all(told) and (fault := told[0]) and fault.first.rule != failure.rule:
            fault.echoes += [failure, *twins]
        elif failure.kind and (fault := by_kind.get(kind)):
            fault.alike += [failure, *twins]
        else:
            by_kind[kind] = fault = Fault(failure, alike=twins)
            faults.append(fault)
        fault.repeats += [each for each in same if each.asset != failure.asset]
        for each in same:
            for value in filter(None, each.values):
                by_value.setdefault((each.asset, value), fault)
    return sorted(faults, key=lambda fault: fault.first.asset)


def _order(failure: Failure) -> tuple[bool, int, str, str]:
    """Follow the order of the rules, and put Link2 before Link10."""
    rank = NAMES.index(failure.rule) if failure.rule in NAMES else -1
    subject = re.sub(r"\d+", lambda digits: digits[0].zfill(12), failure.subject)
    return failure.rule in _KNOW_NO_CURE, rank, subject, failure.test


def others(fault: Fault, most: int) -> Iterator[tuple[str, list[str]]]:
    """Yield a heading and its lines, for each sort of failure that is not told in full."""
    if alike := fault.alike:
        # A file that doesn't load is named nowhere else, so none of those is left out.
        lines = at_most(len(alike) if fault.first.rule == "load" else most, _alike_lines(fault))
        yield f"The same goes for {len(alike):,} more:", lines
    if echoes := fault.echoes:
        lines = [f"{failure.test}: {some(failure.headlines, 3, '; ')}" for failure in echoes]
        yield "Other rules fail for the same value:", at_most(most, lines)
    if repeats := fault.repeats:
        lines, left = [failure.id for failure in repeats[: most // 2]], repeats[most // 2 :]
        if assets := list(dict.fromkeys(failure.asset for failure in left)):
            lines.append(f"... and {len(left):,} more, in {some(assets, most)}")
        yield f"It also fails {count(len(repeats), 'test')} where the same layer is used:", lines


def _alike_lines(fault: Fault) -> list[str]:
    """List the prims. If their headlines have figures of their own, list those instead."""
    first, alike = fault.first, fault.alike

    def where(failure: Failure) -> str:
        file, _, line = failure.where.rpartition(":")
        if failure.where in (first.where, "") or failure.where in failure.headlines[0]:
            return ""
        return f"  line {line}" if first.where.startswith(f"{file}:") else f"  {failure.where}"

    def headlines(failure: Failure) -> str:
        # The test's name is needed if it says more than the prim: an engine, or a variant.
        prim = failure.subject if failure.subject.startswith("/") else ""
        says_more = failure.test != CheckId(failure.rule, prim).name
        return f"{failure.test}: " * says_more + some(failure.headlines, 3, "; ")

    words = _words(first.headlines)
    if all(f.subject.startswith("/") and _words(f.headlines) == words for f in alike):
        return [short(f.test.partition("[")[2].removesuffix("]")) + where(f) for f in alike]
    return [headlines(failure) + where(failure) for failure in alike]

"""From failed tests to faults, so that each is told once.

One slip can fail many tests: on each link that has it, under each rule that looks at that value,
and in each scene that places the robot. pytest shows them all. The command, the Markdown and the
HTML tell one in full, and list the others.
"""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ..checking.rule_loader import NAMES
from ..model.checks import Cause, Check, Locator
from ..text import count, place, printable, short, some
from .messages import location_of

_MOST_HEADLINES = 25  # of one test
_FRAME = ("physics:localPos", "physics:localRot")


class Failure(NamedTuple):
    """A failed test. Plain values only, which xdist can carry from a worker."""

    headlines: Sequence[str]
    message: str
    where: str = ""  # the file and line to look at
    subject: str = ""
    rule: str = ""
    kind: str = ""  # the same for the failures that have the same cause and cure
    origin: str = ""  # the same for one authored fault, in whichever asset it shows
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
    repeats: list[Failure] = dataclasses.field(default_factory=list)  # wherever else it is placed

    @property
    def failures(self) -> list[Failure]:
        return [self.first, *self.alike, *self.echoes, *self.repeats]


def failure_of(asset: str, check: Check, locator: Locator, message: str) -> Failure:
    headlines = [printable(cause.headline) for cause in check.causes[:_MOST_HEADLINES]]
    sources = [*(prim.source for prim in check.places.values()), *(c.at for c in check.causes)]
    specs = sorted({(source.file, source.spec) for source in sources if source})
    # Advice may name prims, whose paths depend on where a scene puts them, so it is left out.
    causes = sorted({(cause.attribute, cause.kind) for cause in check.causes})
    origin = repr((check.id.rule, specs, causes)) if specs else ""
    if check.id.rule == "load" and not specs:
        origin = repr(headlines)  # they name the file at fault
    location = location_of(check, locator)
    return Failure(
        headlines,
        message,
        where=place(*location) if location else "",
        subject=printable(check.id.subject),
        rule=check.id.rule,
        kind=check.kind,
        origin=origin,
        is_authored_here=bool(location and location[0] == asset),
        values=[_value(cause, check) for cause in check.causes],
        asset=printable(asset),
        test=printable(check.id.name),
    )


def _value(cause: Cause, check: Check) -> str:
    """A joint's frames count as one value, since either side may be blamed for a gap."""
    prim = check.id.subject or "".join(cause.involves[:1])
    attribute = "frames" if cause.attribute.startswith(_FRAME) else cause.attribute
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
    for failure, *repeats in sorted(by_origin.values(), key=lambda same: _order(same[0])):
        # Files that can't be read for one reason, such as Git LFS, are one fault as well.
        kind = "" if failure.rule == "load" else failure.asset, failure.kind
        told = [by_value.get((failure.asset, value)) for value in failure.values]
        if told and all(told) and (fault := told[0]) and fault.first.rule != failure.rule:
            fault.echoes.append(failure)
        elif failure.kind and (fault := by_kind.get(kind)):
            fault.alike.append(failure)
        else:
            faults.append(fault := Fault(failure))
            by_kind[kind] = fault
        fault.repeats += repeats
        for each in (failure, *repeats):
            for value in filter(None, each.values):
                by_value.setdefault((each.asset, value), fault)
    return sorted(faults, key=lambda fault: fault.first.asset)


def _order(failure: Failure) -> tuple[bool, int, str, str]:
    """Put the rules first that best know the cure, and Link2 before Link10."""
    rank = NAMES.index(failure.rule) if failure.rule in NAMES else -1
    subject = re.sub(r"\d+", lambda digits: digits[0].zfill(12), failure.subject)
    return failure.rule == "snapshot", rank, subject, failure.test


def others(fault: Fault, most: int, *, all_repeats: bool = True) -> Iterator[tuple[str, list[str]]]:
    """Yield a heading and its lines, for each sort of failure that is not told in full."""
    if alike := fault.alike:
        lines = _alike_lines(fault.first, alike[:most])
        rest = [short(failure.subject) or failure.id for failure in alike[most:]]
        yield f"The same goes for {len(alike):,} more:", lines + _and(rest)
    if echoes := fault.echoes:
        lines = [f"{failure.test}: {failure.headlines[0]}" for failure in echoes[:most]]
        rest = [failure.test for failure in echoes[most:]]
        yield "Other rules fail for the same value:", lines + _and(rest)
    # A scene may change what it places, so a failure that reads differently is quoted.
    told = {_words(failure) for failure in (fault.first, *alike, *echoes)}
    repeats = sorted(fault.repeats, key=lambda failure: _words(failure) in told)
    if repeats := [f for f in repeats if all_repeats or _words(f) not in told]:
        listed, left = repeats[: most // 2], repeats[most // 2 :]
        lines = [f.id if _words(f) in told else f"{f.id}: {f.headlines[0]}" for f in listed]
        if assets := list(dict.fromkeys(failure.asset for failure in left)):
            lines.append(f"and {len(left):,} more, in {some(assets, most)}")
        yield f"It also fails {count(len(repeats), 'test')} where the same layer is used:", lines


def _alike_lines(first: Failure, alike: Sequence[Failure]) -> list[str]:
    """List the prims. If their headlines have figures of their own, list those instead."""

    def where(failure: Failure) -> str:
        file, _, line = failure.where.rpartition(":")
        if failure.where in (first.where, "") or failure.where in failure.headlines[0]:
            return ""
        return f"  line {line}" if first.where.startswith(f"{file}:") else f"  {failure.where}"

    if any(not f.subject.startswith("/") or _words(f) != _words(first) for f in alike):
        return [some(failure.headlines, 3, "; ") + where(failure) for failure in alike]
    # The test's name has the prim, and also the variant if only that has the fault.
    return [short(f.test.partition("[")[2].removesuffix("]")) + where(f) for f in alike]


def _words(failure: Failure) -> frozenset[str]:
    """Return what a failure's headlines say, other than which prims they are about."""
    return frozenset(word for word in " ".join(failure.headlines).split() if "</" not in word)


def _and(names: Sequence[str]) -> list[str]:
    return [f"and {some(names, 3)}"] if names else []

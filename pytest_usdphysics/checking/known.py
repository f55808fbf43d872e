"""Known failures: which tests are expected to fail, and which entries have gone stale.

Users commit the file that lists them, so every later release must read its formats.
"""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote

from ..files import absolute, write_atomically
from ..model.checks import AssetReport, Cause, Check, CheckId, Verdict
from ..text import closest, count, percent_encoded, printable
from . import rule_loader
from .pipeline import is_no_physics
from .settings import request_for
from .targets import Targets

NEWEST_FORMAT = 2  # written only for entries of users' own tests, which format 1 lacks
_HEADER = "# pytest-usdphysics known failures, format "
_ENTRY = re.compile(
    r"(?P<asset>.+?)::(?P<test>(?P<rule>[\w-]+)(?:\[(?P<inside>[^\s\[\]]+)\])?)"
    r"(?:\s+#\s*(?P<reason>.*))?"
)
_OWN_TEST = re.compile(r"(?P<asset>[^:]+)::(?P<test>[^#:]+::[^#]*[^#\s])(?:\s+#\s*(?P<reason>.*))?")


class Entry(NamedTuple):
    """One line. It is matched to a test by its name; see `_key`."""

    test: str
    rule: str = ""  # "" for one of the user's own tests, whose name is its pytest id
    # These two only tell whether a test that is missing from a run could have been in it.
    subject: str = ""
    choices: tuple[str, ...] = ()
    reason: str = ""
    comments: tuple[str, ...] = ()  # the comment lines above it


class Expectation(NamedTuple):
    """What the list of known failures makes of one test's outcome."""

    known_reason: str | None = None  # given if it fails, and is expected to
    stale: Cause | None = None  # given if it is listed, but no longer fails


class KnownFailures:
    """While `updating`, every failure counts as known, and no entry fails for being stale."""

    def __init__(self, path: str, *, updating: bool) -> None:
        """A ValueError names what is wrong with the file."""
        self._path, self._updating = path, updating
        self._entries, _ = _read(path, missing_ok=updating)

    def entries_of(self, asset: str) -> list[Entry]:
        return sorted(self._entries.get(asset, {}).values())

    def entry_of(self, asset: str, test: str) -> Entry | None:
        return self._entries[asset].get(_key(test)) if asset in self._entries else None

    def can_list(self, check: Check) -> bool:
        """Tell whether a check's outcome decides its entry."""
        return not check.undecided and not _instead_of_listing(check.id.rule)

    def expectation(self, asset: str, test: str, verdict: Verdict, said: str) -> Expectation:
        """`said` is the headline of a failure, or the reason for a skip."""
        entry = self.entry_of(asset, test)
        if verdict == "fail" and (entry or self._updating):
            return Expectation(known_reason=(entry and entry.reason) or said)
        if entry and not self._updating:
            now = "passes" if verdict == "pass" else f"is skipped ({said})"
            return Expectation(stale=_stale(test, f"now {now}"))
        return Expectation()

    def stand_in(self, check_id: CheckId, test: str) -> Check:
        """Make the check that stands in for a listed test that no longer exists."""
        if self._updating:
            return Check(check_id, "skip", reason="gone, so taken off the known failures")
        return Check(check_id, "fail", causes=[_stale(test, "no longer exists")])

    def vanished(self, report: AssetReport) -> Iterator[tuple[str, Check]]:
        """Yield a name and a stand-in for each listed test that this run should have made."""
        if not (entries := self.entries_of(report.asset)):
            return
        ids = [*(check.id for check in report.checks), *_still_failing(report)]
        ids += [each for later in report.later for each in later.ids]
        alive = {_key(each.name) for each in ids}
        for entry in entries:
            if entry.rule and _key(entry.test) not in alive and _was_tried(entry, report):
                check_id = CheckId(entry.rule, selection=entry.choices)
                yield entry.test, self.stand_in(check_id, entry.test)

    def update(self, failing: Mapping[tuple[str, str], bool], root: str, targets: Targets) -> str:
        """Write the outcomes of the tests that ran, by asset and test. Say what has changed."""

        def is_gone(file: str) -> bool:
            path = absolute(file, root)
            return not os.path.lexists(path) and targets.would_check(path)

        entries, last_comments = _read(self._path, missing_ok=True)  # a shard may have written it
        old = {(asset, key): e for asset, tests in entries.items() for key, e in tests.items()}
        new = {
            (asset, key): entry
            for (asset, key), entry in old.items()
            if not is_gone(asset) and (entry.rule or not is_gone(entry.test.partition("::")[0]))
        }
        for (asset, test), fails in failing.items():
            if fails:
                new.setdefault((asset, _key(test)), Entry(test))
            else:
                new.pop((asset, _key(test)), None)
        _write(self._path, [(asset, entry) for (asset, _), entry in new.items()], last_comments)
        added, removed = len(new.keys() - old.keys()), len(old.keys() - new.keys())
        name = printable(os.path.basename(self._path))
        return f"{name}: {count(added, 'known failure')} added, {removed:,} removed"


def _stale(test: str, what: str) -> Cause:
    cure = "Delete its line from the known-failures file, or run with --usdphysics-update-known."
    return Cause(f"Stale known failure: {test} {what}", [cure])


def _still_failing(report: AssetReport) -> Iterator[CheckId]:
    """Find the variants' checks that fail for another engine, or as the authored selection does."""
    for each in report.selections[1:]:
        for check in each.checks:
            if check.verdict == "fail" or check.undecided:
                yield check.id._replace(selection=each.stage.selection)


def _was_tried(entry: Entry, report: AssetReport) -> bool:
    settings, choices = report.settings, entry.choices
    if entry.rule not in settings.rules or any(map(is_no_physics, choices)):
        return False
    if not all(r.is_tried(entry.subject, settings) for r in rule_loader.asset_rules([entry.rule])):
        return False
    for each in report.selections:
        if set(each.stage.selection) in (set(), set(choices)) and any(
            _may_hide_tests(check, entry.rule) for check in (each.load, *each.checks)
        ):
            return False
    tried = {each.stage.selection for each in report.selections}
    is_combination = len(choices) > 1 and all((choice,) in tried for choice in choices)
    if is_combination and settings.variants != "all" and choices not in tried:
        return False
    skips = request_for(settings).skips
    return not choices or (settings.variants != "none" and not any(map(skips, choices)))


def _may_hide_tests(check: Check, rule: str) -> bool:
    """After a failed `load`, or a rule's failure as a whole, tests may only be out of sight."""
    is_whole = check.id.rule in ("load", rule) and not check.id.subject
    return is_whole and (check.verdict == "fail" or check.undecided)


def _read(path: str, missing_ok: bool) -> tuple[dict[str, dict[str, Entry]], list[str]]:
    """Return the entries, by asset and then by `_key`, and the comments that follow the last.

    A ValueError names the file and the line at fault.
    """
    entries: dict[str, dict[str, Entry]] = {}
    comments: list[str] = []
    version = 1
    lines = [(n, line.strip()) for n, line in enumerate(_lines(path, missing_ok), 1)]
    for index, (number, line) in enumerate(entry for entry in lines if entry[1]):
        try:
            if index == 0:
                version = _format_of(line)
            elif line.startswith("#"):
                comments.append(line)
            else:
                asset, entry = _parse(line, version)
                name = _key(entry.test)
                twin = entries.setdefault(asset, {}).get(name, entry)  # as a merge leaves them
                reason = "; ".join(dict.fromkeys(filter(None, (twin.reason, entry.reason))))
                all_comments = (*twin.comments, *comments)
                entries[asset][name] = entry._replace(reason=reason, comments=all_comments)
                comments = []
        except ValueError as error:
            raise ValueError(f"{path}:{number}: {error}: {printable(line[:200])}") from None
    return entries, comments


def _instead_of_listing(rule: str) -> str:
    """Return what to use for a rule whose entry would hide its next fault too, or else ""."""
    if rule not in rule_loader.NAMES:
        return "usdphysics_allow_missing"  # for `load`, be it an asset's test or a user's own
    return rule_loader.rule_named(rule).instead_of_listing


def _write(path: str, entries: Sequence[tuple[str, Entry]], last_comments: Sequence[str]) -> None:
    has_own_tests = any("::" in entry.test for _, entry in entries)
    lines = [f"{_HEADER}{NEWEST_FORMAT if has_own_tests else 1}"]
    for name, entry in sorted((_spelt(asset, entry.test), entry) for asset, entry in entries):
        lines += [*entry.comments, "::".join(name) + (entry.reason and f"  # {entry.reason}")]
    text = "".join(f"{line}\n" for line in [*lines, *last_comments])
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    write_atomically(os.path.realpath(path), text.encode(), durably=True)


def _key(test: str) -> str:
    """The order of a test's choices makes no difference. Releases have written both orders."""
    rule, _, inside = test.removesuffix("]").partition("[")
    return test if "::" in test else "+".join([rule, *sorted(inside.split("+"))])


def _spelt(asset: str, name: str) -> tuple[str, str]:
    """Return an entry's asset and test as the file spells them."""
    asset = re.sub("^[# ]", lambda start: quote(start[0]), percent_encoded(asset, ":"))
    return asset, percent_encoded(name, "#") if "::" in name else name


def _lines(path: str, missing_ok: bool) -> list[str]:
    try:
        data = Path(path).read_bytes()
        return re.split("\r\n?|\n", data.decode("utf-8-sig"))
    except FileNotFoundError:
        if missing_ok:
            return []
        raise ValueError(f"{path} does not exist; --usdphysics-update-known creates it") from None
    except OSError as error:
        raise ValueError(f"{path} can't be read: {error.strerror}") from None
    except UnicodeDecodeError as error:
        number = data.count(b"\n", 0, error.start) + 1
        raise ValueError(f"{path}:{number}: not valid UTF-8; save the file as UTF-8") from None


def _format_of(line: str) -> int:
    header = re.fullmatch(rf"{_HEADER}(\d+)", line)
    if not header:
        raise ValueError(f"the first line must be '{_HEADER}1', not")
    if not 1 <= int(header[1]) <= NEWEST_FORMAT:
        newest = f"this release reads up to format {NEWEST_FORMAT}"
        raise ValueError(f"{newest}; upgrade pytest-usdphysics to read")
    return int(header[1])


def _parse(line: str, version: int) -> tuple[str, Entry]:
    """Return an entry with its asset."""
    if version >= 2 and (own := _OWN_TEST.fullmatch(line)):
        asset, test = (unquote(own[part], errors="surrogatepass") for part in ("asset", "test"))
        return asset, Entry(test, reason=own["reason"] or "")
    match = _ENTRY.fullmatch(line)
    if not match:
        raise ValueError("expected 'file::rule[prim]', then perhaps '  # a reason', not")
    rule = match["rule"]
    if rule not in ("load", *rule_loader.NAMES):
        raise ValueError(f"unknown rule (did you mean {closest(rule, rule_loader.NAMES)!r}?)")
    if instead := _instead_of_listing(rule):
        raise ValueError(f"a {rule} failure can't be listed (see {instead})")
    words = (match["inside"] or "").split("+")
    choices = tuple(word for word in words if ":" in word)  # no subject has a colon
    subject = "+".join(word for word in words if word not in choices)
    asset = unquote(match["asset"], errors="surrogatepass")
    return asset, Entry(match["test"], rule, subject, choices, match["reason"] or "")

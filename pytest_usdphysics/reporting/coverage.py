"""What a run covered. Under xdist, these records travel with the test reports."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import TypedDict

from ..text import count, some


class FileRecord(TypedDict):
    bodies: int
    joints: int
    pairs: int
    variant_pairs: int  # those that the authored selection lacks
    selections: int
    parts: int
    tests: int
    folded: int  # passing checks that got no test
    load: str  # "whole", "partial" or "none"
    joint_types: str
    trees: dict[str, list[tuple[int, str, str, bool]]]  # by variant tag


def describe(files: Sequence[FileRecord], tests_run: int, rules: Sequence[str]) -> list[str]:
    total: Counter[str] = Counter()
    for file in files:
        total.update({key: value for key, value in file.items() if isinstance(value, int)})
    loads = Counter(file["load"] for file in files)
    lines = [
        f"{count(len(files), 'file')}: {count(total['bodies'], 'rigid body', 'rigid bodies')}, "
        f"{count(total['joints'], 'joint')}, {count(total['pairs'], 'nested pair')}"
    ]
    if not total["pairs"] and not total["variant_pairs"] and "nested-body" in rules:
        where = "" if loads["whole"] == len(files) else " in what could be read"
        lines.append(
            f"No nested rigid-body pairs were found{where}, so nested-body checked nothing."
        )
    if loads["none"]:
        lines.append(f"{count(loads['none'], 'file')} could not be checked")
    if loads["partial"]:
        lines.append(
            f"{count(loads['partial'], 'file')} checked only as far as a failing load allowed"
        )
    if total["selections"]:
        more = total["variant_pairs"]
        added = f", with {count(more, 'more nested pair')}" if more else ""
        lines.append(f"{count(total['selections'], 'variant selection')} tried{added}")
    if total["parts"]:
        owners = "its owner" if total["parts"] == 1 else "their owners"
        lines.append(f"{count(total['parts'], 'part layer')} checked through {owners}")
    if total["folded"]:
        lines.append(f"{count(total['folded'], 'check')} passed without a test (failures only)")
    if tests_run < total["tests"]:
        lines.append(f"Only {tests_run:,} of these files' {total['tests']:,} tests ran")
    lines.append(f"Rules: {', '.join(['load', *rules])}")
    types = Counter(file["joint_types"] for file in files)
    uses = [f"{text} in {count(number, 'file')}" for text, number in sorted(types.items())]
    lines.append(f"Joint types: {some(uses, 10) if len(uses) > 1 else ''.join(types)}")
    return lines

"""One codec carries every fact, by its annotations alone."""

import math
import random
import typing
from collections.abc import Mapping, Sequence
from types import UnionType

import pytest

from pytest_usdphysics.checking import rule_loader as rules
from pytest_usdphysics.model.codec import UNREAD, UnreadFact, decode, encode
from pytest_usdphysics.model.facts import Scan, Stage
from pytest_usdphysics.usd.facts import READERS

PLAIN = {
    str: ["", "/A/b", "腕", "\udcff", '\0\n"'],
    float: [0.1, -1e300, math.inf, math.nan],
    int: [0, 7],
    bool: [False, True],
    typing.Any: [None, 1.5, "x"],
}


def sample(annotation, rng):
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if hasattr(annotation, "_fields"):
        hints = typing.get_type_hints(annotation)
        return annotation(**{name: sample(hint, rng) for name, hint in hints.items()})
    if origin in (UnionType, typing.Union):
        return rng.choice([None, sample(arguments[0], rng)])
    if origin is Sequence:
        return [sample(arguments[0], rng) for _ in range(rng.randint(0, 2))]
    if origin is Mapping:
        return {sample(str, rng): sample(arguments[1], rng) for _ in range(rng.randint(0, 2))}
    return rng.choice(arguments if origin is typing.Literal else PLAIN[annotation])


@pytest.mark.parametrize("seed", range(20))
def test_any_scan_survives_the_round_trip(seed):
    scan = sample(Scan, random.Random(seed))
    line = encode(scan)
    assert line.isascii()
    assert b"\n" not in line
    assert repr(decode(Scan, line)) == repr(scan)  # which shows the types, and equates NaNs


@pytest.mark.parametrize("use", [bool, list, len, lambda f: f["/A"], lambda f: f.get("/A")])
def test_a_fact_that_was_not_read_raises(use):
    stage = decode(Stage, encode(Stage()))
    with pytest.raises(UnreadFact):
        use(stage.motions)


def test_every_optional_fact_has_a_reader_and_a_rule_that_needs_it():
    optional = {name for name, default in Stage._field_defaults.items() if default is UNREAD}
    needed = {fact for name in rules.NAMES for fact in rules.module_of(name).RULE.needs}
    assert optional == set(READERS) >= needed

"""One codec carries every fact, by its annotations alone."""

import dataclasses
import math
import random
import typing
from collections.abc import Collection, Mapping, Sequence
from types import NoneType, UnionType
from typing import Literal, NamedTuple

import pytest

from pytest_usdphysics.model.codec import UNREAD, UnreadFact, decode, encode
from pytest_usdphysics.model.mechanism import Mechanism
from pytest_usdphysics.model.parts import Body
from pytest_usdphysics.model.stage import Scan, Stage

PLAIN = {
    str: ["", "/A/b", "腕", "\udcff", '\0\n"'],
    float: [0.1, -1e300, math.inf, math.nan],
    int: [0, 7],
    bool: [False, True],
    NoneType: [None],
    typing.Any: [None, 1.5, "x"],
}


def sample(annotation, rng):
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if hasattr(annotation, "_fields") or dataclasses.is_dataclass(annotation):
        hints = typing.get_type_hints(annotation)
        return annotation(**{name: sample(hint, rng) for name, hint in hints.items()})
    if origin in (UnionType, typing.Union):
        return sample(rng.choice(arguments), rng)
    if origin in (Mapping, dict):
        key, value = arguments
        return {sample(key, rng): sample(value, rng) for _ in range(rng.randint(0, 2))}
    if origin is tuple and ... not in arguments:
        return tuple(sample(argument, rng) for argument in arguments)
    if origin in (Sequence, Collection, list, tuple, set, frozenset):
        items = [sample(arguments[0], rng) for _ in range(rng.randint(0, 2))]
        if origin in (set, frozenset):
            return origin(sorted(items))
        return tuple(items) if origin is tuple else items
    return rng.choice(arguments if origin is Literal else PLAIN[annotation])


class Box(NamedTuple):
    name: str
    size: tuple[float, float, float]


class Ball(NamedTuple):
    radius: float


def holding(annotation, default=None):
    class Holder(NamedTuple):
        field: annotation = default

    return Holder


@pytest.mark.parametrize(
    "annotation",
    [
        list[Box],
        Collection[Box],
        tuple[Box, ...],
        tuple[float, ...],
        tuple[str, Box, Ball | None],
        dict[str, list[Box]],
        Mapping[Literal["a", "b"], tuple[int, int]],
        frozenset[str],
        set[tuple[int, int]],
        None | Box,
        float | str | tuple[float, ...] | dict[str, Box],
        Sequence[float] | Sequence[str],
    ],
    ids=str,
)
def test_containers_come_back_as_their_annotation_says(annotation):
    record, rng = holding(annotation), random.Random(0)
    for value in (sample(record, rng) for _ in range(20)):
        assert repr(decode(record, encode(value))) == repr(value)
        assert repr(decode(annotation, encode(value.field))) == repr(value.field)


@pytest.mark.parametrize(
    "annotation",
    [bytes, complex, list, tuple, dict[int, str], list[object], Box | Ball, Box | Sequence[int]],
    ids=str,
)
def test_an_annotation_that_json_cannot_carry_is_refused_by_name(annotation):
    with pytest.raises(TypeError, match=r"the codec can't .*, in Holder\.field"):
        decode(holding(annotation), b"[null]")


def test_an_optional_fact_that_may_be_none_is_refused():
    with pytest.raises(TypeError, match="can't tell None from a fact that was not read"):
        decode(holding(Box | None, UNREAD), b"[null]")


def test_a_value_that_is_not_plain_data_is_refused():
    with pytest.raises(TypeError, match="can't carry a complex"):
        encode(Ball(1j))


@pytest.mark.parametrize("seed", range(20))
def test_any_scan_survives_the_round_trip(seed):
    scan = sample(Scan, random.Random(seed))
    line = encode(scan)
    assert line.isascii()
    assert b"\n" not in line
    assert repr(decode(Scan, line)) == repr(scan)  # which shows the types, and equates NaNs


def test_the_defaults_at_the_end_of_a_body_are_left_out_and_come_back():
    bodies = {"/A": Body("/A"), "/B": Body("/B", scene="/S")}
    line = encode(Mechanism(bodies))
    assert b'"/A":["/A"]' in line
    assert repr(decode(Mechanism, line).bodies["/A"]) == repr(bodies["/A"])
    assert decode(Mechanism, line).bodies["/B"].scene == "/S"
    assert decode(Mechanism, line).bodies["/B"].pose is UNREAD


@pytest.mark.parametrize("use", [bool, list, len, lambda f: f["/A"], lambda f: f.get("/A")])
def test_a_fact_that_was_not_read_raises(use):
    stage = decode(Stage, encode(Stage()))
    with pytest.raises(UnreadFact):
        use(stage.mechanism.static_colliders)

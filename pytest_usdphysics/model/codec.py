"""Facts as JSON, for the way from a reader process and to the cache.

JSON writes a named tuple as a list. The way back follows from the annotations, so a new field
needs no code here. Python's JSON is used because it carries NaN and lone surrogates too.
"""

from __future__ import annotations

import functools
import json
import typing
from collections.abc import Callable, Mapping, Sequence
from types import UnionType
from typing import Any, NoReturn, TypeVar

T = TypeVar("T")
Decoder = Callable[[Any], Any]


class UnreadFact(Exception):
    """A rule used a fact that it doesn't list in its `needs`."""


class Unread:
    """Stands for a fact that nobody asked for. An empty default would be a false pass."""

    def _refuse(self, *_: object) -> NoReturn:
        raise UnreadFact("this fact was not read; add its name to the rule's `needs`")

    __bool__ = __iter__ = __len__ = __contains__ = __getitem__ = _refuse

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):  # Python and debuggers probe for such names
            raise AttributeError(name)
        self._refuse()


UNREAD: Any = Unread()


def encode(value: object) -> bytes:
    """Return one line of ASCII."""
    return json.dumps(value, separators=(",", ":"), check_circular=False, default=_null).encode()


def decode(kind: type[T], line: bytes) -> T:
    record: Any = kind
    value: T = _record_decoder(record)(json.loads(line))
    return value


def _null(value: object) -> None:
    if value is not UNREAD:
        raise TypeError(f"{type(value)} is not plain data")


def _decoder(annotation: Any) -> Decoder | None:
    """Return what turns JSON's value into one of this type, or None if it is one already."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if hasattr(annotation, "_fields"):
        return _record_decoder(annotation)
    if origin in (UnionType, typing.Union):  # only `X | None` can hold a record
        present = _decoder(arguments[0])
        return present and (lambda value: None if value is None else present(value))
    if origin is Sequence:
        item = _decoder(arguments[0])
        return item and (lambda values: list(map(item, values)))
    if origin is Mapping:
        entry = _decoder(arguments[1])
        return entry and (lambda values: {key: entry(value) for key, value in values.items()})
    return None


@functools.cache
def _record_decoder(record: Any) -> Decoder:
    steps: list[tuple[int, Decoder]] = []
    for index, (name, annotation) in enumerate(typing.get_type_hints(record).items()):
        if record._field_defaults.get(name) is UNREAD:
            steps.append((index, functools.partial(_decode_if_read, annotation)))
        elif decoder := _decoder(annotation):
            steps.append((index, decoder))

    def decode_record(values: list[Any]) -> Any:
        for index, decoder in steps:
            values[index] = decoder(values[index])
        return record._make(values)

    return decode_record


def _decode_if_read(annotation: Any, value: Any) -> Any:
    if value is None:
        return UNREAD
    decoder = _decoder(annotation)
    return decoder(value) if decoder else value

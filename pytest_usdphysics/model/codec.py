"""Facts as JSON, to send them from a child process and to keep them in the cache.

JSON writes a named tuple as a list. Its annotations say how to rebuild it, so a new field needs
no code here. Python's JSON is used because it also carries NaN and lone surrogates.
"""

import dataclasses
import functools
import json
import typing
from collections.abc import Callable, Collection, Mapping, Sequence
from types import NoneType, UnionType
from typing import Any, Literal, NoReturn, TypeVar

T = TypeVar("T")
Decoder = Callable[[Any], Any]

# JSON gives these back as they were. `Any` is for such values, and for lists of them.
_PLAIN = (str, int, float, bool, NoneType, None, Any)
_LISTS = (list, Sequence, Collection)
_DICTS = (dict, Mapping)
_UNIONS = (UnionType, typing.Union)


class UnreadFact(Exception):
    """A rule used a part of the mechanism that lies deeper than its `needs` say."""


class Unread:
    """Stands for a fact that nobody asked for. An empty default would be a false pass."""

    def _refuse(self, *_: object) -> NoReturn:
        raise UnreadFact("this was not read; give the rule's `needs` a greater depth")

    __bool__ = __iter__ = __len__ = __contains__ = __getitem__ = _refuse

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):  # Python and debuggers probe for such names
            raise AttributeError(name)
        self._refuse()


UNREAD: Any = Unread()


def encode(value: object) -> bytes:
    """Return one line of ASCII."""
    return _ENCODER.encode(value).encode()


def decode(kind: type[T], line: bytes) -> T:
    """Rebuild a value of this type. An annotation that JSON can't carry raises a TypeError."""
    value: T = json.loads(line)
    decoder = _decoder(kind)
    return decoder(value) if decoder else value


def _as_json(value: object) -> object:
    if value is UNREAD:
        return None
    if isinstance(value, set | frozenset):
        return sorted(value)
    if dataclasses.is_dataclass(value):
        fields = (getattr(value, field.name) for field in dataclasses.fields(value))
        return [_with_short_records(each) if isinstance(each, dict) else each for each in fields]
    raise TypeError(f"the codec can't carry a {type(value).__name__}; use plain data")


def _with_short_records(records: dict[str, Any]) -> dict[str, Any]:
    """Leave out the defaults at each one's end. Most fields of most bodies and joints have them."""
    short = dict(records)
    for key, record in records.items():
        if hasattr(record, "_fields"):
            defaults, end = _defaults_of(record.__class__), len(record)
            while end and record[end - 1] is defaults[end - 1]:
                end -= 1
            short[key] = record[:end]
    return short


@functools.cache
def _defaults_of(record: Any) -> list[Any]:
    """Return one for each field."""
    if issubclass(record, tuple):
        return [record._field_defaults.get(name, dataclasses.MISSING) for name in record._fields]
    return [field.default for field in dataclasses.fields(record)]


_ENCODER = json.JSONEncoder(separators=(",", ":"), check_circular=False, default=_as_json)


def _decoder(annotation: Any) -> Decoder | None:
    """Return what turns JSON's value into one of this type, or None if it is one already."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if annotation in _PLAIN or (origin is Literal and all(type(a) in _PLAIN for a in arguments)):
        return None
    if hasattr(annotation, "_fields") or dataclasses.is_dataclass(annotation):
        return _record_decoder(annotation)
    if origin in _UNIONS:
        return _union_decoder(annotation)
    if origin in _LISTS and arguments:
        item = _decoder(arguments[0])
        return item and (lambda values: list(map(item, values)))
    if (origin in (set, frozenset) and arguments) or (origin is tuple and ... in arguments):
        member = _decoder(arguments[0]) or _unchanged
        return lambda values: origin(map(member, values))
    if origin is tuple and arguments:
        items = [_decoder(argument) or _unchanged for argument in arguments]
        return lambda values: tuple(each(value) for each, value in zip(items, values, strict=True))
    if origin in _DICTS and arguments and _is_text(arguments[0]):  # JSON's keys are strings
        entry = _decoder(arguments[1])
        return entry and (lambda values: {key: entry(value) for key, value in values.items()})
    raise TypeError(f"the codec can't carry {annotation!r}")


def _union_decoder(union: Any) -> Decoder | None:
    """JSON tells only a list, a dict and a plain value apart, so that has to be enough."""
    decoders: dict[type, Decoder | None] = {}
    for member in typing.get_args(union):
        origin, decoder = typing.get_origin(member), _decoder(member)
        if member not in _PLAIN and origin is not Literal:
            json_type = dict if origin in _DICTS else list
            if decoders.setdefault(json_type, decoder) is not decoder:
                raise TypeError(f"the codec can't tell the members of {union!r} apart")
    if not any(decoders.values()):
        return None
    return lambda value: (decoders.get(type(value)) or _unchanged)(value)


@functools.cache
def _record_decoder(record: Any) -> Decoder:
    is_tuple, defaults, steps = issubclass(record, tuple), _defaults_of(record), []
    for index, (name, annotation) in enumerate(typing.get_type_hints(record).items()):
        try:
            if decoder := (_fact_decoder if defaults[index] is UNREAD else _decoder)(annotation):
                steps.append((index, decoder))
        except TypeError as error:
            raise TypeError(f"{error}, in {record.__name__}.{name}") from None

    def decode_record(values: list[Any]) -> Any:
        given = len(values)
        for index, decoder in steps:
            if index < given:
                values[index] = decoder(values[index])
        values += defaults[given:]
        # This does what `record._make` does, in half the time.
        return tuple.__new__(record, values) if is_tuple else record(*values)

    return decode_record


def _fact_decoder(annotation: Any) -> Decoder:
    """The fact's own decoder is made only if the fact was read, which few are in most runs."""
    if typing.get_origin(annotation) in _UNIONS and NoneType in typing.get_args(annotation):
        raise TypeError("the codec can't tell None from a fact that was not read")
    decoder = functools.cache(lambda: _decoder(annotation) or _unchanged)
    return lambda value: UNREAD if value is None else decoder()(value)


def _is_text(annotation: Any) -> bool:
    is_literal = typing.get_origin(annotation) is Literal
    return annotation is str or (is_literal and {*map(type, typing.get_args(annotation))} == {str})


def _unchanged(value: T) -> T:
    return value

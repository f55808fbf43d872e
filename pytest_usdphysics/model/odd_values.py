"""Physics values that an engine ignores or rejects."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from .engines import Engine
from .paths import Source

Fault = Literal[
    "api",  # its schema is not applied
    "type",
    "token",
    "range",
    "default",  # it is the default, written out, and an engine takes that literally
    "missing target",
    "dropped target",  # USD drops one that lies outside what a reference brings in
    "wrong target",  # a prim of another type
    "unbound",  # it is a material's value, on a prim that is not used as a material
]


class OddValue(NamedTuple):
    attribute: str
    schema: str  # its name in the vendors' table
    fault: Fault
    harms: Sequence[Engine]
    value: Any = None  # a plain value, or a target's path
    type_name: str = ""  # the wrong type of the value or of the target
    meant: Any = None  # the value in the right type, or the target that it most likely means
    at: Source | None = None  # where it is authored


class OddPrim(NamedTuple):
    path: str
    source: Source | None
    values: Sequence[OddValue]


OddValues = Sequence[OddPrim]  # sorted by path

"""What a layer's bytes reveal without USD, so that needless searches of the stage are skipped.

To learn whether any prim has a variant set or a misspelt schema, we would have to visit every
prim from Python. But a layer that never mentions the word can't have one.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable
from typing import IO, NamedTuple

from ...files import by_version, open_layer
from ...model.facts import BODY_API
from ...model.included_schemas import INCLUDED
from ...text import closest
from . import crate

CR_LINE_ENDS = re.compile(rb"[^\r\n]*\r+[^\r\n]")  # the first line ends in CR without LF
_INCLUDING_SCHEMAS = frozenset(name.encode() for name in INCLUDED)


class Hints(NamedTuple):
    """The defaults are for a layer about which nothing is known."""

    may_have_variants: bool = True
    may_have_dependencies: bool = True
    may_misspell_body_api: bool = True
    may_have_inactive_prims: bool = True
    may_include_schemas: bool = True  # it applies a vendor's schema that brings a UsdPhysics one
    has_cr_line_ends: bool = False


@by_version
def read_hints(layer: str) -> Hints:
    try:
        with open_layer(layer) as file:
            start = file.read(len(crate.MAGIC))
            if start == crate.MAGIC:
                return _hints_in_crate(file)
            if start.startswith(b"#usda"):
                return _hints_in_text(start + file.read())
    except (OSError, ValueError):
        pass
    return Hints()


def combined(hints: Iterable[Hints]) -> Hints:
    """Return the hints for a stage, given those of its layers."""
    return Hints(*map(any, zip(*hints, strict=True)))


@functools.lru_cache(maxsize=1024)
def misspells_body_api(name: str) -> bool:
    lower = name.lower()
    if name == BODY_API or lower.startswith("physx"):  # PhysxRigidBodyAPI is PhysX's own
        return False
    return lower in ("rigidbodyapi", "rigidbody") or bool(closest(name, [BODY_API], 0.86))


def _any_misspells_body_api(words: set[bytes]) -> bool:
    suspects = filter(re.compile(rb"rigid|body", re.IGNORECASE).search, words)
    return any(misspells_body_api(word.decode("latin-1")) for word in suspects)


def _hints_in_text(data: bytes) -> Hints:
    # The list is optional in the pattern. Otherwise each `apiSchemas = None` would start a
    # search to the end of the file that fails.
    schema_lists = b" ".join(set(re.findall(rb"apiSchemas[^\[]*(?:\[([^\]]*))?", data)))
    schemas = set(re.split(rb"[\"']", schema_lists))
    return Hints(
        may_have_variants=b"variantSet" in data,
        may_have_dependencies=b"@" in data,
        may_misspell_body_api=_any_misspells_body_api(schemas),
        may_have_inactive_prims=b"active" in data,
        may_include_schemas=not schemas.isdisjoint(_INCLUDING_SCHEMAS),
        has_cr_line_ends=bool(CR_LINE_ENDS.match(data)),
    )


def _hints_in_crate(file: IO[bytes]) -> Hints:
    names = crate.read_names(file)
    return Hints(
        may_have_variants=not names.isdisjoint((b"variantSetNames", b"variantSetChildren")),
        may_have_dependencies=not names.isdisjoint((b"references", b"payload", b"subLayers")),
        may_misspell_body_api=_any_misspells_body_api(names),
        may_have_inactive_prims=b"active" in names,
        may_include_schemas=not names.isdisjoint(_INCLUDING_SCHEMAS),
    )

"""A quick look at a layer's bytes, to learn which slow searches of the stage are needless.

USD can't say whether any prim has a variant set or a misspelt schema without a visit to
every prim. A layer that never mentions the word can't have one. In doubt, the answer is yes.
"""

from __future__ import annotations

import functools
import re
from typing import IO, NamedTuple

from ...files import by_version, open_layer
from ...model.facts import BODY_API
from ...text import closest
from . import crate


class Survey(NamedTuple):
    has_variants: bool = True
    has_dependencies: bool = True
    has_misspelling: bool = True
    has_inactive: bool = True
    has_cr_line_ends: bool = False


@by_version
def survey(layer: str) -> Survey:
    try:
        with open_layer(layer) as file:
            start = file.read(len(crate.MAGIC))
            if start == crate.MAGIC:
                return _survey_crate(file)
            if start.startswith(b"#usda"):
                return _survey_text(start + file.read())
    except (OSError, ValueError):
        pass
    return Survey()


@functools.lru_cache(maxsize=1024)
def misspells_body_api(name: str) -> bool:
    lower = name.lower()
    if name == BODY_API or lower.startswith("physx"):  # PhysxRigidBodyAPI is PhysX's own
        return False
    return lower in ("rigidbodyapi", "rigidbody") or bool(closest(name, [BODY_API], 0.86))


def _has_misspelling(words: set[bytes]) -> bool:
    suspects = filter(re.compile(rb"rigid|body", re.IGNORECASE).search, words)
    return any(misspells_body_api(word.decode("latin-1")) for word in suspects)


def _survey_text(data: bytes) -> Survey:
    # A list that never comes, as in `apiSchemas = None`, must not be searched for again and again.
    schema_lists = b" ".join(set(re.findall(rb"apiSchemas[^\[]*(?:\[([^\]]*))?", data)))
    return Survey(
        has_variants=b"variantSet" in data,
        has_dependencies=b"@" in data,
        has_misspelling=_has_misspelling(set(re.split(rb"[\"']", schema_lists))),
        has_inactive=b"active" in data,
        has_cr_line_ends=bool(re.match(rb"[^\r\n]*\r+[^\r\n]", data)),
    )


def _survey_crate(file: IO[bytes]) -> Survey:
    tokens = crate.read_tokens(file)
    return Survey(
        has_variants=not tokens.isdisjoint((b"variantSetNames", b"variantSetChildren")),
        has_dependencies=not tokens.isdisjoint((b"references", b"payload", b"subLayers")),
        has_misspelling=_has_misspelling(tokens),
        has_inactive=b"active" in tokens,
    )

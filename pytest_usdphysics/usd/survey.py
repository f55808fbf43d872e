"""A quick look at a layer's bytes, to learn which slow searches of the stage are needless.

USD can't say whether any prim has a variant set or a misspelt schema without a visit to
every prim. A layer that never mentions the word can't have one. In doubt, the answer is yes.
"""

from __future__ import annotations

import functools
import re
import struct
from typing import IO, NamedTuple

from ..files import open_layer
from ..text import closest

CRATE_MAGIC = b"PXR-USDC"
BODY_API = "PhysicsRigidBodyAPI"
_LARGEST_TOKEN_TABLE = 4_000_000  # past this, unpacking in Python saves nothing


class Survey(NamedTuple):
    has_variants: bool = True
    has_dependencies: bool = True
    has_misspelling: bool = True
    has_inactive: bool = True
    has_cr_line_ends: bool = False


def survey(layer: str) -> Survey:
    try:
        with open_layer(layer) as file:
            start = file.read(len(CRATE_MAGIC))
            if start == CRATE_MAGIC:
                return _survey_crate(file)
            if start.startswith(b"#usda"):
                return _survey_text(start + file.read())
    except (OSError, ValueError, IndexError, OverflowError, struct.error):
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
    schema_lists = b" ".join(set(re.findall(rb"apiSchemas[^\[]*\[([^\]]*)", data)))
    return Survey(
        has_variants=b"variantSet" in data,
        has_dependencies=b"@" in data,
        has_misspelling=_has_misspelling(set(re.split(rb"[\"']", schema_lists))),
        has_inactive=b"active" in data,
        has_cr_line_ends=bool(re.match(rb"[^\r\n]*\r+[^\r\n]", data)),
    )


def _survey_crate(file: IO[bytes]) -> Survey:
    tokens = _read_tokens(file)
    return Survey(
        has_variants=not tokens.isdisjoint((b"variantSetNames", b"variantSetChildren")),
        has_dependencies=not tokens.isdisjoint((b"references", b"payload", b"subLayers")),
        has_misspelling=_has_misspelling(tokens),
        has_inactive=b"active" in tokens,
    )


def _read_tokens(file: IO[bytes]) -> set[bytes]:
    """Read the table that holds every name in a binary layer, field names included."""
    major, minor, contents = struct.unpack("<BB6xq", file.read(16))
    file.seek(contents)
    name, start = struct.unpack("<8x16sq", file.read(32))
    file.seek(start)
    number, size, packed_size = struct.unpack("<QQQ", file.read(24))
    known = major == 0 and minor >= 4 and name.startswith(b"TOKENS\0")
    if not known or max(size, packed_size) > _LARGEST_TOKEN_TABLE:
        raise ValueError("not a token table that we can read quickly")
    table = _unpack_lz4(file.read(packed_size)[1:], size)  # the first byte counts the chunks
    if len(table) != size or table.count(0) != number:
        raise ValueError("the token table doesn't match its header")
    return set(table.split(b"\0"))


def _unpack_lz4(block: bytes, size: int) -> bytes:
    """Expand one LZ4 block: runs of literal bytes, each followed by a copy of earlier output."""
    output, at = bytearray(), 0

    def length(start: int) -> int:
        nonlocal at
        total, more = start, start == 15
        while more:
            total, more, at = total + block[at], block[at] == 255, at + 1
        return total

    while len(output) < size:
        lengths, at = block[at], at + 1
        literals = length(lengths >> 4)
        output += block[at : at + literals]
        at += literals
        if at >= len(block):
            break
        back, at = block[at] | block[at + 1] << 8, at + 2
        copied = min(length(lengths & 15) + 4, size)
        piece = output[-back:] if back <= copied else output[-back : copied - back]
        output += (piece * (copied // max(len(piece), 1) + 1))[:copied]
    return bytes(output)

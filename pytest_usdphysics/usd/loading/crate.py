"""The table of names in a binary (crate) layer. USD has no API for it."""

from __future__ import annotations

import struct
from typing import IO

MAGIC = b"PXR-USDC"
_LARGEST_TOKEN_TABLE = 4_000_000  # past this, unpacking in Python saves nothing


def read_tokens(file: IO[bytes]) -> set[bytes]:
    """Read every name in the layer, field names included. A ValueError means that we can't."""
    try:
        file.seek(len(MAGIC))
        major, minor, contents_offset = struct.unpack("<BB6xq", file.read(16))
        file.seek(contents_offset)
        first_section, section_offset = struct.unpack("<8x16sq", file.read(32))
        file.seek(section_offset)
        number, size, packed_size = struct.unpack("<QQQ", file.read(24))
        is_known = major == 0 and minor >= 4 and first_section.startswith(b"TOKENS\0")
        if not is_known or max(size, packed_size) > _LARGEST_TOKEN_TABLE:
            raise ValueError("not a token table that we can read quickly")
        file.read(1)  # the number of LZ4 blocks; only tables of gigabytes have several
        table = _unpack_lz4(file.read(packed_size - 1), size)
    except (IndexError, OverflowError, struct.error) as error:
        raise ValueError("the token table is damaged") from error
    if len(table) != size or table.count(0) != number:
        raise ValueError("the token table doesn't match its header")
    return set(table.split(b"\0"))


def _unpack_lz4(block: bytes, size: int) -> bytes:
    """Expand one LZ4 block: runs of literal bytes, each followed by a copy of earlier output."""
    output, at = bytearray(), 0
    while len(output) < size:
        literal_length, copy_length = divmod(block[at], 16)
        at += 1
        if literal_length == 15:
            literal_length, at = _long_length(block, at)
        output += block[at : at + literal_length]
        at += literal_length
        if at >= len(block):  # the last run has no copy
            break
        distance = block[at] | block[at + 1] << 8
        at += 2
        if copy_length == 15:
            copy_length, at = _long_length(block, at)
        copy_length = min(copy_length + 4, size)  # the shortest copy is 4 bytes
        start = len(output) - distance
        piece = output[start : start + copy_length]
        if 0 < len(piece) < copy_length:  # it overlaps its own output, and so repeats
            piece = (piece * (copy_length // len(piece) + 1))[:copy_length]
        output += piece
    return bytes(output)


def _long_length(block: bytes, at: int) -> tuple[int, int]:
    """Read a length of 15 or more, which goes on until a byte under 255. Also return its end."""
    length = 15
    while block[at] == 255:
        length, at = length + 255, at + 1
    return length + block[at], at + 1

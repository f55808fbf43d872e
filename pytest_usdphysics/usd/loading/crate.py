"""The table of names in a binary (crate) layer. USD has no API for it."""

from __future__ import annotations

import struct
from typing import IO

MAGIC = b"PXR-USDC"
_LARGEST_TABLE = 100_000_000  # bytes; a damaged header could claim any size


def read_names(file: IO[bytes]) -> set[bytes]:
    """Read every name in the layer, field names included. A ValueError means that we can't."""
    import lz4.block

    try:
        file.seek(len(MAGIC))
        major, minor, contents_offset = struct.unpack("<BB6xq", file.read(16))
        file.seek(contents_offset)
        first_section, section_offset = struct.unpack("<8x16sq", file.read(32))
        file.seek(section_offset)
        # The last byte of the header counts LZ4 blocks. Only tables of gigabytes have several.
        number, size, packed_size = struct.unpack("<QQQx", file.read(25))
        is_known = major == 0 and minor >= 4 and first_section.startswith(b"TOKENS\0")
        if not (is_known and size <= _LARGEST_TABLE and 0 < packed_size <= _LARGEST_TABLE):
            raise ValueError("the table of names has an unknown format, or is too large")
        table: bytes = lz4.block.decompress(file.read(packed_size - 1), uncompressed_size=size)
    except (OverflowError, struct.error, lz4.block.LZ4BlockError) as error:
        raise ValueError("the table of names is damaged") from error
    if len(table) != size or table.count(0) != number:
        raise ValueError("the table of names doesn't match its header")
    return set(table.split(b"\0"))

"""What a layer's bytes reveal without USD, so that needless searches of the stage are skipped.

To learn whether any prim has a variant set or a misspelt schema, we would have to visit every
prim from Python. But a layer that never mentions the word can't have one.
"""

import functools
import os
import re
import struct
from collections.abc import Collection, Iterable
from typing import IO, NamedTuple

from ...files import by_version, open_layer
from ...model.parts import BODY_API, COLLISION_API, ROOT_API
from ...model.vendors import INCLUDED
from ...usda import COMMENT, STRING

CR_LINE_ENDS = re.compile(rb"[^\r\n]*\r+[^\r\n]")  # the first line ends in CR without LF
_INCLUDING_SCHEMAS = frozenset(name.encode() for name in INCLUDED)
SCHEMAS = tuple(
    f"Physics{name}API"
    for name in (
        *("RigidBody", "Collision", "MeshCollision", "Mass", "ArticulationRoot"),
        *("Drive", "Limit", "Material", "FilteredPairs"),
    )
)
_WITH_INSTANCES = ("PhysicsDriveAPI", "PhysicsLimitAPI")  # USD drops any other that has a ":name"
_USUAL_GUESSES = {
    **{
        part.lower(): name
        for name in SCHEMAS
        if name != "PhysicsMaterialAPI"  # many a prim is named PhysicsMaterial
        for part in (name.removeprefix("Physics"), name.removesuffix("API"))
    },
    "rigidbody": BODY_API,
    "physicscolliderapi": COLLISION_API,
    "physicsarticulationapi": ROOT_API,
}
_LIKE_A_SCHEMA = re.compile(rb"ph|ics|api|rigid", re.IGNORECASE)  # two slips leave one of these
_BEFORE_AN_AXIS = re.compile(r"API[:._ ]+(?=angular|linear|(rot|trans)[XYZ])")
# The list is optional. Otherwise each `apiSchemas = None` would start a search to the end of the
# file that fails. A "]" in a comment or a string doesn't end it.
_SCHEMA_LIST = re.compile(
    rf"apiSchemas[^\[]*(?:\[((?:{STRING}|{COMMENT}|[^\]])*))?".encode(), re.DOTALL
)
_STRING_OR_COMMENT = re.compile(f"({STRING})|{COMMENT}".encode(), re.DOTALL)
CRATE_MAGIC = b"PXR-USDC"
_LARGEST_TABLE = 100_000_000  # bytes; a damaged header could claim any size


class Hints(NamedTuple):
    """The defaults are for a layer about which nothing is known."""

    may_have_variants: bool = True
    may_have_dependencies: bool = True
    may_misspell_schemas: bool = True
    may_have_inactive_prims: bool = True
    may_include_schemas: bool = True  # it applies a vendor's schema that brings a UsdPhysics one
    may_have_instancers: bool = True
    # Damage that USD may overlook:
    has_cr_line_ends: bool = False
    has_damaged_names: bool = False  # it takes the missing ones from whatever was in its memory

    @property
    def show_damage(self) -> bool:
        return self.has_cr_line_ends or self.has_damaged_names


class _DamagedNames(ValueError):
    """A binary layer's table of names is not what its header says."""


@by_version
def read_hints(layer: str) -> Hints:
    try:
        with open_layer(layer) as file:
            start = file.read(len(CRATE_MAGIC))
            if start == CRATE_MAGIC:
                return _hints_in_crate(file)
            if start.startswith(b"#usda"):
                return _hints_in_text(start + file.read())
    except _DamagedNames:
        return Hints(has_damaged_names=True)
    except (OSError, ValueError):
        pass
    return Hints()


def combined(hints: Iterable[Hints]) -> Hints:
    """Return the hints for a stage, given those of its layers."""
    return Hints(*map(any, zip(*hints, strict=True)))


def mentions(layer: str, word: str) -> bool:
    """Tell whether a layer's text, or its table of names, has the word."""
    try:
        with open_layer(layer) as file:
            start = file.read(len(CRATE_MAGIC))
            texts = _names_in_crate(file) if start == CRATE_MAGIC else [start + file.read()]
    except (OSError, ValueError):
        return False
    return os.fsencode(word) in b"\0".join(texts)


@functools.lru_cache(maxsize=4096)
def meant_schemas(entry: str) -> list[str]:
    """Return the entries that a faulty one of apiSchemas should have been, or else nothing."""
    text = _BEFORE_AN_AXIS.sub("API:", entry)
    if meant := meant_schema(text):
        return [] if meant == entry else [meant]
    words = re.findall(r"\w+?API(?::\w+)?", text)  # it may hold several, or quotes
    return list(dict.fromkeys(filter(None, map(meant_schema, words)))) if words != [entry] else []


@functools.lru_cache(maxsize=4096)
def meant_schema(entry: str) -> str:
    """Return the right spelling of one schema of UsdPhysics, or "" if it is no such schema."""
    name, _, instance = entry.partition(":")
    if not re.fullmatch(r"[\w:]*", instance):
        return ""
    if name not in SCHEMAS:
        name = _USUAL_GUESSES.get(name.lower()) or within_two_edits(name, SCHEMAS)
    return f"{name}:{instance}" if instance and name in _WITH_INSTANCES else name


def within_two_edits(word: str, names: Collection[str]) -> str:
    """Return the name that differs from the word in two letters at most, ignoring their case."""
    if word in names or word.lower().startswith("physx"):  # PhysxRigidBodyAPI is PhysX's own
        return ""
    word = word.lower().removeprefix("usd")
    return next((name for name in names if _is_within(word, name.lower(), edits=2)), "")


def _is_within(one: str, other: str, edits: int) -> bool:
    if one == other or not edits or abs(len(one) - len(other)) > edits:
        return one == other
    if one[:1] == other[:1]:
        return _is_within(one[1:], other[1:], edits)
    rests = (one[1:], other[1:]), (one[1:], other), (one, other[1:])  # replace, delete or insert
    return any(_is_within(*rest, edits - 1) for rest in rests)


def _may_misspell_schemas(words: set[bytes]) -> bool:
    suspects = filter(_LIKE_A_SCHEMA.search, words)
    return any(meant_schemas(word.decode("latin-1")) for word in suspects)


def _hints_in_text(data: bytes) -> Hints:
    lists = set(_SCHEMA_LIST.findall(data))
    strings = {string for each in lists for string in _STRING_OR_COMMENT.findall(each)}
    schemas = {string.strip(string[:1]) for string in strings}
    return Hints(
        may_have_variants=b"variantSet" in data,
        may_have_dependencies=b"@" in data,
        may_misspell_schemas=_may_misspell_schemas(schemas),
        may_have_inactive_prims=b"active" in data,
        may_include_schemas=not schemas.isdisjoint(_INCLUDING_SCHEMAS),
        may_have_instancers=b"PointInstancer" in data,
        has_cr_line_ends=bool(CR_LINE_ENDS.match(data)),
    )


def _hints_in_crate(file: IO[bytes]) -> Hints:
    names = _names_in_crate(file)
    return Hints(
        may_have_variants=not names.isdisjoint((b"variantSetNames", b"variantSetChildren")),
        may_have_dependencies=not names.isdisjoint((b"references", b"payload", b"subLayers")),
        may_misspell_schemas=_may_misspell_schemas(names),
        may_have_inactive_prims=b"active" in names,
        may_include_schemas=not names.isdisjoint(_INCLUDING_SCHEMAS),
        may_have_instancers=b"PointInstancer" in names,
    )


def _names_in_crate(file: IO[bytes]) -> set[bytes]:
    """Read a binary layer's table of names, for which USD has no API, or raise a ValueError."""
    import lz4.block

    try:
        file.seek(len(CRATE_MAGIC))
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
        raise ValueError("the table of names can't be unpacked, which USD tells too") from error
    if len(table) < size:
        raise _DamagedNames
    if table.count(0) != number:
        raise ValueError("the table of names doesn't match its header")
    return set(table.split(b"\0"))

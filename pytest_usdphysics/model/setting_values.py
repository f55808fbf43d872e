"""Reading a setting's value as the user wrote it. A ValueError says what was expected."""

from __future__ import annotations

import math
import os
import re
import shlex
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..text import as_list, closest
from . import joint_types as joint_type_names
from .engines import BOTH, ENGINES, Engine
from .joint_types import JointTypes

_LONGEST_TIMEOUT = 1_000_000  # the clocks of threads overflow on much more


class Given(NamedTuple):
    value: object
    origin: str  # for messages: a flag, an ini key or a conftest
    folder: str = ""  # where a relative path starts


def switch(given: Given) -> bool:
    return bool(given.value)


def positive(given: Given) -> float:
    value = given.value
    try:
        is_number = isinstance(value, str | int | float) and not isinstance(value, bool)
        number = float(str(value)) if is_number else math.nan
    except ValueError:
        number = math.nan
    if not 0 < number < math.inf:
        raise ValueError(f"expected a number above 0, got {value!r}")
    return number


def whole_number(given: Given) -> int:
    if not positive(given).is_integer():
        raise ValueError(f"expected a whole number, got {given.value!r}")
    return int(positive(given))


def seconds(given: Given) -> float:
    is_endless = str(given.value) == "inf"
    return _LONGEST_TIMEOUT if is_endless else min(positive(given), _LONGEST_TIMEOUT)


def words(given: Given) -> tuple[str, ...]:
    """Commas and spaces both separate them, and letter case makes no difference."""
    return tuple(" ".join(_strings(given)).replace(",", " ").lower().split())


def chosen_from(choices: Sequence[str], word: str, noun: str) -> str:
    if word not in choices:
        raise ValueError(
            f"unknown {noun} {word!r}. Did you mean {closest(word, choices)!r}? "
            f"Choose from {', '.join(choices)}."
        )
    return word


def globs(given: Given) -> tuple[str, ...]:
    """A string is split as the ini file's is. The entries of a list are taken whole."""
    return tuple(shlex.split(given.value) if isinstance(given.value, str) else _strings(given))


def variant_globs(given: Given) -> tuple[str, ...]:
    return tuple(glob for entry in globs(given) for glob in entry.split(",") if glob)


def engines(given: Given) -> tuple[Engine, ...]:
    meanings = {**{engine.name: (engine,) for engine in ENGINES}, "both": BOTH, "none": ()}
    named = [meanings[chosen_from([*meanings], word, "engine")] for word in words(given)]
    return tuple(engine for engine in ENGINES if any(engine in some for some in named))


def joint_types(given: Given) -> JointTypes:
    return joint_type_names.parse(given.value, given.origin)


def variant_mode(given: Given) -> str:
    if words(given) not in (("each",), ("none",), ("all",)):
        raise ValueError(f"expected each, none or all, got {given.value!r}")
    return words(given)[0]


def workers(given: Given) -> int | None:
    word = str(given.value).strip().lower()
    if not re.fullmatch("auto|[0-9]+", word):
        raise ValueError(f"expected auto or a number, got {given.value!r}")
    return None if word == "auto" else int(word)


def share(given: Given) -> tuple[int, int]:
    numbers = re.fullmatch(r"([0-9]+)/([0-9]+)", str(given.value).strip())
    if not numbers or not 1 <= int(numbers[1]) <= int(numbers[2]):
        raise ValueError(f"expected I/N with I from 1 to N, got {given.value!r}")
    return int(numbers[1]), int(numbers[2])


def path(given: Given) -> str:
    """Return an absolute path, or "" for none."""
    if not isinstance(given.value, str | os.PathLike):
        raise ValueError(f"expected a path, got {given.value!r}")
    text = os.path.expanduser(given.value)
    return os.path.normpath(os.path.join(given.folder, text)) if text else ""


def file_to_write(given: Given) -> str:
    if os.path.isdir(file := path(given)):
        raise ValueError(f"{file} is a folder, not a file")
    # A flag whose value was forgotten takes the next word, which may be the asset to check.
    for name in (file, os.path.realpath(file)):
        if re.search(r"\.(usd[acz]?|urdf|xml|mjcf)$", name, re.IGNORECASE):
            raise ValueError(f"{name} is named like an asset, and a report must not overwrite one")
    return file


def folders(given: Given) -> tuple[str, ...]:
    entries = globs(given) if isinstance(given.value, str) else as_list(given.value)
    paths = tuple(path(given._replace(value=entry)) for entry in entries)
    for folder in paths:
        if not os.path.isdir(folder):
            raise ValueError(f"{folder} is no folder")
    return paths


def sources_by_asset(given: Given) -> dict[str, str]:
    sources: dict[str, str] = {}
    for line in _strings(given):
        asset, source = (path(given._replace(value=s.strip())) for s in line.partition("::")[::2])
        if not asset or not source:
            raise ValueError(f"expected ASSET::SOURCE on each line, got {line!r}")
        if not os.path.isfile(asset):
            raise ValueError(f"there is no asset {asset}")
        if sources.setdefault(asset, source) != source:
            raise ValueError(f"{asset} is given two sources")
    return sources


def _strings(given: Given) -> list[str]:
    entries = as_list(given.value)
    strings = [entry for entry in entries if isinstance(entry, str)]
    if len(strings) < len(entries) or isinstance(given.value, Mapping):
        raise ValueError(f"expected a string or a list of strings, got {given.value!r}")
    return strings

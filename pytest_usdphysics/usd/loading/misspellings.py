"""Names that USD passes over in silence, though they were meant as physics."""

from __future__ import annotations

from collections.abc import Iterator

from pxr import Usd

from ...model.facts import BODY_API
from ...text import shown, some
from ..walking import walk
from .hints import misspells_body_api


def misspelt_bodies(stage: Usd.Stage) -> Iterator[str]:
    prims: dict[str, list[str]] = {}
    for prim in walk(stage.GetPseudoRoot()):
        schemas = prim.GetPrimTypeInfo().GetAppliedAPISchemas()
        if BODY_API not in schemas:
            for name in filter(misspells_body_api, schemas):
                prims.setdefault(name, []).append(shown(str(prim.GetPath())))
    for name, paths in prims.items():
        yield (
            f"USD ignores the unknown schema {name!r}, so there is no rigid body at "
            f"{some(paths)}. Did you mean {BODY_API!r}?"
        )

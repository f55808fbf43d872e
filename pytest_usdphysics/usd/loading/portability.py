"""Asset paths that load here, but won't on another machine."""

from __future__ import annotations

import os
from collections.abc import Iterator

from pxr import Ar, Usd

from ...files import ignores_case, other_spelling, relative
from ...model.facts import Problem
from . import damage
from .inputs import is_bare
from .layers import Dependency, Layers, file_of


def unportable_paths(stage: Usd.Stage, layers: Layers) -> Iterator[Problem]:
    """Find the paths that would not load on Linux, or from another working directory."""
    ignores_letter_case = bool(layers.dependencies) and ignores_case(layers.asset)
    suspects = [
        dependency
        for dependency in layers.dependencies
        if ignores_letter_case or not os.path.isabs(dependency.anchored)
    ]
    if not suspects:
        return
    identifiers = {layer.identifier for layer in stage.GetUsedLayers()}
    used = {_comparable(file_of(layer)) for layer in stage.GetUsedLayers()}
    for dependency in suspects:
        path = str(Ar.GetResolver().Resolve(dependency.anchored))
        is_used = path and dependency.user in identifiers and _comparable(path) in used
        if is_used and (problem := _problem(dependency, os.path.normpath(path), layers)):
            yield problem._replace(
                used_by=layers.name_of(dependency.user),
                used_at=layers.line_of(dependency.user, f"@{dependency.authored}@"),
                waiver=dependency.authored,
            )


def _problem(dependency: Dependency, path: str, layers: Layers) -> Problem | None:
    authored = dependency.authored
    if "\\" in authored:
        return damage.backslashes(authored)
    is_in_working_directory = is_bare(authored) and path == os.path.abspath(authored)
    if is_in_working_directory and path not in layers.inputs.search_results:
        cause = "is found only through the working directory"
        return Problem(authored, cause, "Write the path relative to the layer that uses it.")
    # Compare only the names in the authored path. The layer isn't to blame for its own folders.
    names = [name for name in authored.split("/") if name not in ("", ".", "..")]
    true_path = other_spelling(path)
    if true_path and true_path.split(os.sep)[-len(names) :] != path.split(os.sep)[-len(names) :]:
        return Problem(relative(path, layers.root), *damage.wrong_case(true_path, layers.root))
    return None


def _comparable(path: str) -> str:
    return os.path.normpath(path).lower()

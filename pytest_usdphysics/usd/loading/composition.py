"""What keeps a stage from composing completely, here or on another machine.

USD gives its composition errors only as text, so they are parsed.
"""

import itertools
import os
import re
from collections.abc import Iterator

from pxr import Ar, Sdf, Usd

from ...files import ignores_case, other_spelling, outer_file, relative
from ...model.stage import Problem
from ...text import closest, option, printable, shown, some
from ..walking import composition_nodes, instances_above, walk
from . import damage
from .damage import brief, usd_says
from .layers import URL, Dependency, Layers, file_of, is_bare, path_of, without_arguments

_UNOPENED = re.compile(
    r"Could not (?:open asset|load sublayer) @(?P<path>.*?)@ (?:for \w+ introduced by|of layer) "
    r"@(?P<user>.*?)@(?:<[^>]*>)?(?: -- (?P<reason>.*))?(?:\.|; skipping\.)",
    re.DOTALL,
)
_UNRESOLVED = re.compile(
    r"Unresolved \w+ prim path @(?P<path>.*?)@<(?P<prim>[^>]*)> introduced by @(?P<user>.*?)@<",
    re.DOTALL,
)
_MOST_SUGGESTIONS = 20
_MOST_INSTANCES = 10_000


def composition_problems(stage: Usd.Stage, layers: Layers) -> list[Problem]:
    """Return one Problem for each thing at fault, however many prims use it."""
    problems: dict[tuple[str, ...], Problem] = {}
    sites: dict[tuple[str, ...], list[Sdf.Path]] = {}
    errors = [(usd_says(error), error.rootSite.path) for error in stage.GetCompositionErrors()]
    for text, site in sorted(errors):
        key: tuple[str, ...]
        if match := _UNOPENED.fullmatch(text):
            key = (match["path"], layers.authored(match["user"], match["path"]))
            if key not in problems:
                problems[key] = _unopened(match, layers)
        elif match := _UNRESOLVED.match(text):
            key = (match["path"], match["prim"])
            if key not in problems:
                problems[key] = _unresolved(match, layers, len(problems) < _MOST_SUGGESTIONS)
        else:
            key = (re.sub(r"<[^>]*>", "", text),)
            if key not in problems:
                problems[key] = _other(text, layers)
        sites.setdefault(key, []).append(site)
    return [
        problem._replace(
            uses=len(sites[key]), prims=_incomplete_prims(stage, layers, problem, sites[key])
        )
        for key, problem in problems.items()
    ]


def _incomplete_prims(
    stage: Usd.Stage, layers: Layers, problem: Problem, sites: list[Sdf.Path]
) -> list[str]:
    """Return the prims at which a layer should have come in, or "" for the whole stage."""
    if problem.only_warns:
        return []
    if Sdf.Path.absoluteRootPath not in sites:
        return sorted({path for site in sites for path in _in_every_instance(stage, site)})
    # A sublayer is missing. USD doesn't say which prims lack it, so find those that reference
    # the layer that names it.
    if not problem.used_by or problem.used_by in map(layers.name, stage.GetLayerStack()):
        return [""]
    users = [
        prim.GetPath()
        for prim in walk(stage.GetPseudoRoot())
        if prim.HasAuthoredReferences() or prim.HasAuthoredPayloads()
        if any(
            problem.used_by in map(layers.name, node.layerStack.layers)
            for node in composition_nodes(prim)
        )
    ]
    return sorted({path for site in users for path in _in_every_instance(stage, site)})


def _in_every_instance(stage: Usd.Stage, site: Sdf.Path) -> list[str]:
    """USD reports an error inside a prototype for only one of its instances."""
    prim, paths = stage.GetPrimAtPath(site), [site]
    for instance in instances_above(prim) if prim else ():
        siblings = instance.GetPrototype().GetInstances()
        old = instance.GetPath()
        copies = (
            path.ReplacePrefix(old, sibling.GetPath())
            for path in list(paths)
            for sibling in siblings
            if not sibling.IsInPrototype()
        )
        paths += itertools.islice(copies, _MOST_INSTANCES)
    return list(map(str, paths))


def left_out(stage: Usd.Stage, file: str) -> Iterator[Problem]:
    """Warn about what is unloaded, muted or masked in a stage that the user has opened."""
    unloaded = []
    if stage.GetLoadRules() != Usd.StageLoadRules.LoadAll():  # the search visits every instance
        unloaded = sorted(map(str, set(stage.FindLoadable()) - set(stage.GetLoadSet())))
    cure = "What is left out is not checked."
    if unloaded:
        cause = f"has unloaded payloads at {some([*map(shown, unloaded)])}"
        yield Problem(file, cause, cure, only_warns=True, prims=unloaded)
    if muted := stage.GetMutedLayers():
        yield Problem(file, f"mutes {printable(some(muted))}", cure, only_warns=True, prims=[""])
    if stage.GetPopulationMask() != Usd.StagePopulationMask.All():
        yield Problem(file, "has a population mask", cure, only_warns=True, prims=[""])


def _unopened(error: re.Match[str], layers: Layers) -> Problem:
    path, user = error["path"], error["user"]
    authored = layers.authored(user, path)
    path = without_arguments(path)
    layers.inputs.add(path)
    if URL.match(authored):
        cause = "is a URL, and no resolver here can open it"
        cure = "Copy the asset into the repository, and refer to it by a relative path."
        problem = Problem(authored, cause, cure, waiver=authored)
    elif "\\" in authored:
        problem = damage.backslashes(authored)
    else:
        if not os.path.isabs(path):
            resolved = str(Ar.GetResolver().Resolve(path))
            path = resolved or os.path.join(os.path.dirname(outer_file(path_of(user))), path)
        problem = damage.diagnose(path, layers.root, error["reason"] or "", waiver=authored)
        if problem.cause.startswith(damage.MISSING) and re.match(r"/|[A-Za-z]:/", authored):
            problem = problem._replace(file=authored)
        elif problem.cause == damage.MISSING and is_bare(authored):
            search_path = option(layers.front_end, "search_path")
            cure = f"Add the file, correct the path, or add its folder to {search_path}."
            problem = problem._replace(cure=cure)
    line = layers.line_of(user, f"@{authored}@")
    return problem._replace(used_by=layers.name_of(user), used_at=line)


def _unresolved(error: re.Match[str], layers: Layers, suggest: bool) -> Problem:
    path, prim, user = error["path"], error["prim"], error["user"]
    authored = layers.authored(user, path)
    layer = Sdf.Layer.Find(path)
    if prim == "defaultPrim":
        cause, waiver = "has no defaultPrim", authored
        cure = "Set its defaultPrim, or name a prim in the reference."
    else:
        cause, waiver, cure = f"has no prim <{prim}>", prim, "Add the prim, or correct the path."
        parent, _, name = prim.rpartition("/")
        spec = layer.GetPrimAtPath(parent or "/") if layer and suggest else None
        if spec and (near := closest(name, spec.nameChildren.keys(), 0.8)):
            cause += f" (the closest is <{parent}/{near}>)"
    return Problem(
        layers.name_of(path),
        printable(cause),
        cure,
        used_by=layers.name_of(user),
        used_at=layers.line_of(user, f"<{prim}>", f"@{authored}@"),
        waiver=waiver,
    )


def _other(text: str, layers: Layers) -> Problem:
    named = re.search(r"@([^@]+)@", text)
    file = relative(named[1] if named else layers.asset, layers.root)
    said = brief(text, layers.root)
    if "cycle" in text.lower():
        cure = "Remove one of the references, payloads or sublayers that form the cycle."
        return Problem(file, f"is part of a cycle (USD says: {said})", cure)
    return Problem(file, f"doesn't compose (USD says: {said})", "Correct what USD names.")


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
        if is_used and (problem := _unportable(dependency, os.path.normpath(path), layers)):
            yield problem._replace(
                used_by=layers.name_of(dependency.user),
                used_at=layers.line_of(dependency.user, f"@{dependency.authored}@"),
                waiver=dependency.authored,
            )


def _unportable(dependency: Dependency, path: str, layers: Layers) -> Problem | None:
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

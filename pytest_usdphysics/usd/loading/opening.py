"""Opening a file as a stage, the same from any working directory and without noise."""

import contextlib
import itertools
import os
from collections.abc import Iterator
from typing import Any

from pxr import Ar, Sdf, Tf, Usd, UsdGeom, UsdUtils

from ...files import absolute, open_layer, path_text, relative
from ...model.request import ScanOptions
from ...model.stage import Problem
from ..walking import instances_above, walk
from . import damage
from .damage import clean_text, saving_problem, text_problem, usd_says
from .hints import Hints

_OPENINGS = itertools.count()


class Refused(Exception):
    """The stage can't be checked at all; the arguments are Problems."""


@contextlib.contextmanager
def in_folder_of(path: str) -> Iterator[None]:
    """Work from an asset's folder.

    USD looks for a bare path such as `@x.usda@` in the asset's folder, and also in the working
    directory. Making them the same keeps the verdict from depending on where the run started.
    """
    Ar.GetUnderlyingResolver()  # makes USD resolve a relative search path before we move
    before = os.getcwd()
    with contextlib.suppress(OSError):
        os.chdir(absolute(os.path.dirname(path)))
    try:
        yield
    finally:
        os.chdir(before)


@contextlib.contextmanager
def caught_diagnostics() -> Iterator[Any]:
    """Keep USD's warnings off the terminal. They go to this object for as long as it lives."""
    yield UsdUtils.CoalescingDiagnosticDelegate()


def resolver_context(path: str, options: ScanOptions) -> Ar.ResolverContext:
    """Return USD's usual context for an asset, with the search path after the asset's folder."""
    path = path_text(path)
    if not options.search_path:
        return Ar.GetResolver().CreateDefaultContextForAsset(path)
    folders = [os.path.dirname(path), *search_folders(options)]
    return Ar.ResolverContext(Ar.DefaultResolverContext(folders))


def search_folders(options: ScanOptions) -> list[str]:
    return [path_text(absolute(folder, options.root)) for folder in options.search_path]


def open_sound_stage(path: str, options: ScanOptions) -> Usd.Stage:
    """Open a stage that a scan has shown to load. It shares its layers with this process."""
    return Usd.Stage.Open(path_text(path), resolver_context(path, options), Usd.Stage.LoadAll)


def open_stage(path: str, options: ScanOptions, hints: Hints) -> tuple[Usd.Stage, list[Problem]]:
    """Open a stage. If only its encoding or line ends are wrong, report that and read it anyway."""
    root = options.root
    file, reason = relative(path, root), ""
    try:
        path.encode("utf-8")
        with open_layer(path):
            pass
    except UnicodeEncodeError:
        cause = "has a path that is not valid UTF-8"
        raise Refused(Problem(file, cause, "Rename it.")) from None
    except OSError:
        raise Refused(damage.diagnose(path, root)) from None
    if not hints.show_damage:
        try:
            # If this process has the layer open, it may be stale or have unsaved edits. Given an
            # argument that is new to it, USD reads the file again instead of sharing that layer.
            is_open = not options.sees_unsaved_edits and Sdf.Layer.Find(path)
            arguments = {"usdphysics": str(next(_OPENINGS))} if is_open else {}
            if layer := Sdf.Layer.FindOrOpen(path, arguments):
                return Usd.Stage.Open(layer, resolver_context(path, options), Usd.Stage.LoadAll), []
        except (Tf.ErrorException, UnicodeDecodeError) as error:
            reason = usd_says(error)
    problem = damage.diagnose(path, root, reason)
    with open_layer(path) as stream:
        data = stream.read()
    if problem != saving_problem(data, file):
        raise Refused(problem)
    if further := text_problem(data, file):
        raise Refused(problem, further)
    if Sdf.Layer.Find(path):  # other code has it open, so we must not replace its content
        raise Refused(problem)
    layer = Sdf.Layer.New(Sdf.FileFormat.FindById("usda"), path)
    layer.ImportFromString(clean_text(data))
    return Usd.Stage.Open(layer, resolver_context(path, options), Usd.Stage.LoadAll), [problem]


def scratch_copy(stage: Usd.Stage) -> Usd.Stage:
    """Return a stage that composes as this one does. Edits to it go to a layer of its own."""
    session = Sdf.Layer.CreateAnonymous()
    if original := stage.GetSessionLayer():
        session.subLayerPaths.append(original.identifier)
        for key in set(original.pseudoRoot.ListInfoKeys()) - {"subLayers", "subLayerOffsets"}:
            session.pseudoRoot.SetInfo(key, original.pseudoRoot.GetInfo(key))  # such as the units
    context, mask = stage.GetPathResolverContext(), stage.GetPopulationMask()
    copy = Usd.Stage.OpenMasked(stage.GetRootLayer(), session, context, mask, Usd.Stage.LoadNone)
    copy.MuteAndUnmuteLayers(stage.GetMutedLayers(), [])
    copy.SetLoadRules(stage.GetLoadRules())
    copy.SetEditTarget(session)
    return copy


def made_editable(copy: Usd.Stage, path: Sdf.Path) -> Usd.Prim:
    """Return a prim of a scratch copy. USD ignores edits inside an instance, so undo those."""
    for instance in [each.GetPath() for each in instances_above(copy.GetPrimAtPath(path))][::-1]:
        copy.GetPrimAtPath(instance).SetInstanceable(False)
    return copy.GetPrimAtPath(path)


def with_prototypes(stage: Usd.Stage) -> Usd.Stage:
    """Return the stage, or a copy on which the prototypes of its PointInstancers are defined.

    USD's manual puts them below an `over`, where no walk of the stage meets them. An engine
    simulates their copies all the same.
    """
    copy = stage
    while hidden := _hidden_prototypes(copy):  # a prototype may hold another instancer
        copy = scratch_copy(stage) if copy is stage else copy
        to_define = {
            step
            for path in hidden
            for step in path.GetPrefixes()
            if not _is_defined(made_editable(copy, step))
        }
        beside = {
            child.GetPath()
            for step in to_define - hidden
            for child in copy.GetPrimAtPath(step).GetAllChildren()
            if not hidden.intersection(step.GetPrefixes()) and child.GetPath() not in to_define
        }
        specifiers = dict.fromkeys(beside, Sdf.SpecifierClass)  # these stay off the stage
        for step in to_define:
            if copy.GetPrimAtPath(step).GetSpecifier() != Sdf.SpecifierDef:
                specifiers[step] = Sdf.SpecifierDef
        with Sdf.ChangeBlock():
            for path, specifier in specifiers.items():
                Sdf.CreatePrimInLayer(copy.GetSessionLayer(), path).specifier = specifier
    return copy


def _hidden_prototypes(stage: Usd.Stage) -> set[Sdf.Path]:
    """Return those that have physics, and are not on the stage."""
    hidden: set[Sdf.Path] = set()
    instanced: set[Sdf.Path] = set()  # each instance of these has to be entered
    for prim in walk(stage.GetPseudoRoot(), repeat=instanced):
        if prim.GetTypeName() == "PointInstancer":
            targets = UsdGeom.PointInstancer(prim).GetPrototypesRel().GetTargets()
            if found := [path for path in targets if _hides_physics(stage.GetPrimAtPath(path))]:
                hidden.update(found)
                instanced.update(each.GetPrototype().GetPath() for each in instances_above(prim))
    return hidden


def _hides_physics(prototype: Usd.Prim) -> bool:
    if not prototype or _is_defined(prototype):
        return False
    prims = walk(prototype, predicate=Usd.PrimIsActive)
    return any(has_physics(prim) or prim.GetTypeName() == "PointInstancer" for prim in prims)


def _is_defined(prim: Usd.Prim) -> bool:
    return bool(prim.IsDefined() and not prim.IsAbstract())


def has_physics(prim: Usd.Prim) -> bool:
    """Tell whether a prim has a type or a schema of UsdPhysics, or of an engine."""
    names = prim.GetTypeName(), *prim.GetPrimTypeInfo().GetAppliedAPISchemas()
    return any(name.startswith(("Physics", "Physx", "Newton", "Mjc")) for name in names)

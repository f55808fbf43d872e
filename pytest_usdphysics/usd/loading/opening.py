"""Opening a file as a stage, the same from any working directory and without noise."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from typing import Any

from pxr import Ar, Sdf, Tf, Usd, UsdUtils

from ...files import absolute, open_layer, os_path, path_text, relative
from ...model.facts import Problem
from ...model.request import ScanOptions
from . import damage
from .survey import Survey
from .text_damage import clean_text, saving_problem, text_problem
from .usd_errors import usd_says


class Refused(Exception):
    """The stage can't be checked at all; the arguments are Problems."""


@contextlib.contextmanager
def in_folder_of(path: str) -> Iterator[None]:
    """Work from an asset's folder.

    A bare `@x.usda@` is also looked up in the working directory. USD searches the asset's
    folder anyway, so from there the lookup finds nothing more.
    """
    Ar.GetUnderlyingResolver()  # anchors a relative search path before we move
    before = os.getcwd()
    with contextlib.suppress(OSError):
        os.chdir(os_path(os.path.dirname(path)))
    try:
        yield
    finally:
        os.chdir(before)


@contextlib.contextmanager
def caught_diagnostics() -> Iterator[Any]:
    """Keep USD's warnings off the terminal, for as long as the object that holds them lives."""
    yield UsdUtils.CoalescingDiagnosticDelegate()


def resolver_context(path: str, options: ScanOptions) -> Ar.ResolverContext:
    """Return USD's usual context for an asset, with the search path after the asset's folder."""
    if not options.search_path:
        return Ar.GetResolver().CreateDefaultContextForAsset(path)
    folders = [os.path.dirname(path), *search_folders(options)]
    return Ar.ResolverContext(Ar.DefaultResolverContext(folders))


def search_folders(options: ScanOptions) -> list[str]:
    return [path_text(absolute(folder, options.root)) for folder in options.search_path]


def open_stage(path: str, options: ScanOptions, survey: Survey) -> tuple[Usd.Stage, list[Problem]]:
    """Open a stage. A file that is only saved wrongly is read from its cleaned text."""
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
    if not survey.has_cr_line_ends:
        try:
            # With an argument of our own, USD reads the file again instead of sharing its layer.
            is_open = not options.sees_unsaved_edits and Sdf.Layer.Find(path)
            if layer := Sdf.Layer.FindOrOpen(path, {"usdphysics": "fresh"} if is_open else {}):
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
    if Sdf.Layer.Find(path):  # somebody else has it open, and it must stay as it is
        raise Refused(problem)
    layer = Sdf.Layer.New(Sdf.FileFormat.FindById("usda"), path)
    layer.ImportFromString(clean_text(data))
    return Usd.Stage.Open(layer, resolver_context(path, options), Usd.Stage.LoadAll), [problem]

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
from .damage import clean_text, saving_problem, text_problem
from .hints import Hints
from .usd_errors import usd_says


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
        os.chdir(os_path(os.path.dirname(path)))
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
    if not options.search_path:
        return Ar.GetResolver().CreateDefaultContextForAsset(path)
    folders = [os.path.dirname(path), *search_folders(options)]
    return Ar.ResolverContext(Ar.DefaultResolverContext(folders))


def search_folders(options: ScanOptions) -> list[str]:
    return [path_text(absolute(folder, options.root)) for folder in options.search_path]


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
    if not hints.has_cr_line_ends:
        try:
            # If this process has the layer open, it may have unsaved edits. Given an extra
            # argument, USD reads the file again instead of sharing that layer.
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
    if Sdf.Layer.Find(path):  # other code has it open, so we must not replace its content
        raise Refused(problem)
    layer = Sdf.Layer.New(Sdf.FileFormat.FindById("usda"), path)
    layer.ImportFromString(clean_text(data))
    return Usd.Stage.Open(layer, resolver_context(path, options), Usd.Stage.LoadAll), [problem]

"""The layers that a file names, in any variant, without composing it."""

from __future__ import annotations

import contextlib

from pxr import Ar, Sdf, Tf

from ...files import path_text, relative
from ...model.request import ScanOptions
from ..loading.opening import in_folder_of, resolver_context


def named_layers(path: str, options: ScanOptions) -> list[str]:
    """Return the file and all that it may bring in, by their paths from the root."""
    waiting, found = [path_text(path)], []
    with in_folder_of(path), Ar.ResolverContextBinder(resolver_context(path_text(path), options)):
        for identifier in waiting:
            with contextlib.suppress(Tf.ErrorException):  # a damaged layer brings in nothing
                if layer := Sdf.Layer.FindOrOpen(identifier):
                    found.append(relative(layer.realPath, options.root))
                    named = filter(None, layer.GetCompositionAssetDependencies())
                    waiting += set(map(layer.ComputeAbsolutePath, named)) - set(waiting)
    return found

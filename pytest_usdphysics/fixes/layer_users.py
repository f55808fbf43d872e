"""Which assets below the root compose a layer, so that an edit to it could harm them."""

import contextlib
import os
from collections import defaultdict
from collections.abc import Collection, Iterator

from pxr import Ar, Sdf, Tf

from ..checking.targets import is_environment
from ..files import absolute, path_text, relative
from ..model.request import Request, ScanOptions
from ..scanning.layout import Layout
from ..scanning.scanner import Scanner
from ..usd.loading.opening import in_folder_of, resolver_context


class LayerUsers:
    """Reads each USD file below the root once. Files are named by their paths from the root."""

    def __init__(
        self, options: ScanOptions, scanner: Scanner, known_assets: Collection[str]
    ) -> None:
        """`known_assets` are those of the run, whatever their names suggest."""
        self._root, layout = options.root, Layout(options)
        self._real_paths: dict[str, str] = {}
        self._users: dict[str, dict[str, None]] = defaultdict(dict)  # by real path, in order
        self._names: dict[str, dict[str, None]] = defaultdict(dict)
        any_usd = Layout(ScanOptions(options.root))  # also what this repository doesn't test
        files = (path for path in _walk(layout.root) if layout.is_usd(path) or any_usd.is_usd(path))
        names = sorted({*known_assets, *(relative(path, self._root) for path in files)})
        paths = [absolute(name, self._root) for name in names]
        may_be_parts, used = [], set()
        for path in paths:
            scanner.start(path, Request())
        for name, path in zip(names, paths, strict=True):
            scan = scanner.scan(path, Request())
            layers = scan.layers
            if scan.authored.readable and not layers:  # it has too many variants to try
                layers = _named_layers(path, options)
            for layer in layers:
                self._users[self.real_path(layer)][name] = None
                self._names[self.real_path(layer)][layer] = None
            used |= set(map(self.real_path, layers)) - {self.real_path(name)}
            is_part = layout.looks_like_part(path) and name not in known_assets
            # A file with bodies of its own may be simulated alone, also without a defaultPrim.
            is_library = not (scan.authored.default_prim or scan.authored.mechanism.bodies)
            if is_part or (scan.layers and is_library):
                may_be_parts.append(name)
        # A part or a library of shapes means nothing alone. The assets that use it speak for it.
        self._parts = {name for name in may_be_parts if self.real_path(name) in used}

    def of(self, layer: str, *, with_parts: bool = False) -> list[str]:
        """Return the assets that compose a layer, in any variant and by any name."""
        users = self._users[self.real_path(layer)]
        return [name for name in users if with_parts or name not in self._parts]

    def names_of(self, layer: str) -> list[str]:
        """Return a layer's name, and the others that symbolic links give it."""
        return list({layer: None, **self._names[self.real_path(layer)]})

    def real_path(self, layer: str) -> str:
        if layer not in self._real_paths:
            self._real_paths[layer] = os.path.realpath(absolute(layer, self._root))
        return self._real_paths[layer]


def _named_layers(path: str, options: ScanOptions) -> list[str]:
    """Return the file and all that it may bring in, by their paths from the root."""
    waiting, found = [path_text(path)], []
    with in_folder_of(path), Ar.ResolverContextBinder(resolver_context(path, options)):
        for identifier in waiting:
            with contextlib.suppress(Tf.ErrorException):  # a damaged layer brings in nothing
                if layer := Sdf.Layer.FindOrOpen(identifier):
                    found.append(relative(layer.realPath, options.root))
                    named = filter(None, layer.GetCompositionAssetDependencies())
                    waiting += set(map(layer.ComputeAbsolutePath, named)) - set(waiting)
    return found


def _walk(root: str) -> Iterator[str]:
    """Yield every file, also in folders that pytest passes over, such as `build`.

    A folder is entered once, and by its own name rather than by a link's.
    """
    tops, entered = [root], set()
    for top in tops:
        for folder, below, names in os.walk(top):
            if (folder != root and is_environment(folder)) or os.path.realpath(folder) in entered:
                below.clear()
                continue
            entered.add(os.path.realpath(folder))
            below[:] = sorted(set(below) - {".git", ".hg", ".svn"})
            tops += filter(os.path.islink, (os.path.join(folder, name) for name in below))
            yield from (os.path.join(folder, name) for name in names)

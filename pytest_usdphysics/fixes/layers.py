"""The layers that a run edits, and the assets that use them, which an edit could harm.

Edits are in memory while fixes are tried, and reach the disk only at the end.
"""

import contextlib
import functools
import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from pxr import Ar, Sdf, Tf

from ..checking.obstacles import why_unwritable
from ..checking.targets import is_environment
from ..files import absolute, digest_of, outer_file, path_text, relative
from ..model.edits import CannotFix, Edit
from ..model.request import Request, ScanOptions
from ..scanning.layout import Layout
from ..scanning.scanner import Scanner
from ..usd.loading.damage import brief, usd_says
from ..usd.loading.opening import in_folder_of, resolver_context
from .patching import apply_edits, edited_content
from .replacing import locked, replace_together


class LayerUsers:
    """Reads each USD file below the root once. Files are named by their paths from the root."""

    def __init__(
        self, options: ScanOptions, scanner: Scanner, known_assets: Collection[str]
    ) -> None:
        """`known_assets` are those of the run, whatever their names suggest."""
        root, layout = options.root, Layout(options)
        self.real_path = functools.cache(lambda layer: os.path.realpath(absolute(layer, root)))
        self._users: dict[str, set[str]] = defaultdict(set)  # both by a layer's real path
        self._names: dict[str, set[str]] = defaultdict(set)
        any_usd = Layout(ScanOptions(root))  # also what this repository doesn't test
        files = (path for path in _walk(layout.root) if layout.is_usd(path) or any_usd.is_usd(path))
        names = sorted({*known_assets, *(relative(path, root) for path in files)})
        paths = [absolute(name, root) for name in names]
        may_be_parts, used = [], set()
        for path in paths:
            scanner.start(path, Request())
        for name, path in zip(names, paths, strict=True):
            scan = scanner.scan(path, Request())
            layers = scan.layers
            if scan.authored.readable and not layers:  # it has too many variants to try
                layers = _named_layers(path, options)
            for layer in layers:
                self._users[self.real_path(layer)].add(name)
                self._names[self.real_path(layer)].add(layer)
            used |= set(map(self.real_path, layers)) - {self.real_path(name)}
            is_part = layout.looks_like_part(path) and name not in known_assets
            # A file with bodies of its own may be simulated alone, also without a defaultPrim.
            is_library = not (scan.authored.default_prim or scan.authored.mechanism.bodies)
            if is_part or (scan.layers and is_library):
                may_be_parts.append(name)
        # A part or a library of shapes means nothing alone. The assets that use it speak for it.
        self._parts = {name for name in may_be_parts if self.real_path(name) in used}

    def of(self, edits: Iterable[Edit], *, with_parts: bool = False) -> set[str]:
        """Return the assets that compose the edited layers, in any variant and by any name."""
        paths = {self.real_path(edit.at.file) for edit in edits}
        users = {user for path in paths for user in self._users[path]}
        return users if with_parts else users - self._parts

    def names_of(self, layer: str) -> list[str]:
        """Return a layer's name, and the others that symbolic links give it."""
        return sorted({layer, *self._names[self.real_path(layer)]})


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


class EditedLayers:
    """USD shares a layer within a process, so stages that are opened meanwhile see the edits."""

    def __init__(self, root: str, users: LayerUsers, digests: Mapping[str, str]) -> None:
        """`digests` are those of the layers when the run read them, by name."""
        self._root, self._users, self._digests = root, users, digests
        # All by real path. Behind a symbolic link, USD sees the same file as another layer.
        self._layers: dict[str, list[Sdf.Layer]] = {}
        self._kept: dict[str, list[Edit]] = defaultdict(list)
        self._tried: dict[str, list[Edit]] = defaultdict(list)
        self._contents: dict[str, bytes] = {}
        self.unwritable: dict[Edit, str] = {}  # why `keep` has turned an edit down, by its target

    def try_edits(self, edits: Iterable[Edit]) -> None:
        """Make edits in memory. Several placements of one asset ask for the same: make it once."""
        by_path: dict[str, dict[Edit, Edit]] = defaultdict(dict)
        for edit in edits:
            nameless = edit.target._replace(at=edit.at._replace(file=""))
            by_path[self._users.real_path(edit.at.file)].setdefault(nameless, edit)
        for path, distinct in by_path.items():
            its_edits = list(distinct.values())
            with self._refusing(name := its_edits[0].at.file):
                self._layers[path] = self._layers.get(path) or self._open(name)
                self._tried[path] += its_edits
                for layer in self._layers[path]:
                    apply_edits(layer, its_edits)

    @property
    def on_trial(self) -> str:
        """A key for the edits being tried."""
        return repr(self._tried)

    def keep(self) -> None:
        """Keep the edits being tried, unless one of their files can't take them."""
        contents = {}
        for path, edits in self._tried.items():
            try:
                if why := why_unwritable(name := edits[0].at.file, self._root):
                    raise CannotFix(why)
                with self._refusing(name), open(path, "rb") as file:
                    contents[path] = edited_content(file.read(), [*self._kept[path], *edits])
            except CannotFix as error:
                self.unwritable.update((edit.target, str(error)) for edit in edits)
                raise
        self._contents.update(contents)
        for path in contents:
            self._kept[path] += self._tried.pop(path)

    def undo(self) -> None:
        """Take back the edits being tried."""
        while self._tried:
            path, _ = self._tried.popitem()
            for layer in self._layers[path]:
                layer.Reload(True)
                apply_edits(layer, self._kept[path])

    def close(self) -> None:
        """Leave the layers as their files are, and let go: Windows can't replace an open file."""
        while self._layers:
            for layer in self._layers.popitem()[1]:
                with contextlib.suppress(Tf.ErrorException):  # the file may be gone by now
                    layer.Reload(True)

    def refuse_if_changed(self, layers: Iterable[str]) -> None:
        for layer in layers:
            if digest_of(self._users.real_path(outer_file(layer))) != self._digests[layer]:
                raise CannotFix(f"{layer} has changed since it was read: run again")

    def write(self, relied_on: Sequence[str]) -> list[str]:
        """Write all the edited files or none, unless one of the layers `relied_on` has changed."""
        if not self._contents:
            return []
        try:
            with locked(self._users.real_path(outer_file(layer)) for layer in relied_on):
                self.refuse_if_changed(relied_on)
                replace_together(self._contents)
        except OSError as error:
            file = relative(error.filename or "a file", os.path.realpath(self._root))
            raise CannotFix(f"{file} can't be written: {error.strerror}") from None
        return sorted(self._kept[path][0].at.file for path in self._contents)

    def _open(self, name: str) -> list[Sdf.Layer]:
        paths = (path_text(absolute(each, self._root)) for each in self._users.names_of(name))
        if not all(layers := list(map(Sdf.Layer.FindOrOpen, paths))):
            raise CannotFix(f"{name} is gone")
        for layer in layers:
            layer.Reload(True)  # this process may have it from before
        return layers

    @contextlib.contextmanager
    def _refusing(self, name: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise CannotFix(f"{name} can't be written: {error.strerror}") from None
        except (Tf.ErrorException, UnicodeDecodeError) as error:
            said = brief(usd_says(error), self._root)
            raise CannotFix(f"USD refuses the edit to {name} ({said})") from None

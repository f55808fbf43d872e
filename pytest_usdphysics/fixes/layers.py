"""The layers that a run edits: in memory while fixes are tried, and on disk only at the end."""

import contextlib
import os
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from pxr import Sdf, Tf

from ..checking.obstacles import why_unwritable
from ..files import absolute, digest_of, outer_file, path_text, relative
from ..model.edits import Assignment, CannotFix, Edit
from ..usd.loading.damage import brief, usd_says
from ..usd.loading.hints import CRATE_MAGIC
from .layer_users import LayerUsers
from .patching import patched
from .replacing import locked, replace_together

_CRATE_HEADER = len(CRATE_MAGIC) + 3  # with its version
_LISTS = ("addedItems", "prependedItems", "appendedItems")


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


def edited_content(original: bytes, edits: Sequence[Edit]) -> bytes:
    """Return what a layer's file should hold after these edits."""
    name, is_crate = edits[0].at.file, original.startswith(CRATE_MAGIC)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        copy = Path(folder, "copy.usdc" if is_crate else "copy.usda")
        copy.write_bytes(original)
        layer = Sdf.Layer.FindOrOpen(path_text(str(copy)))
        apply_edits(layer, edits)
        if is_crate:  # saving keeps its crate version, where an export would raise it
            if not (layer.Save() and Sdf.Layer.OpenAsAnonymous(layer.identifier)):
                raise CannotFix(f"USD can't write {name}")
            del layer
            if (content := copy.read_bytes())[:_CRATE_HEADER] != original[:_CRATE_HEADER]:
                raise CannotFix(f"USD would raise the crate version of {name}")
            return content
        wanted = layer.ExportToString()
        text = patched(original.decode("utf-8", "surrogateescape"), wanted, edits)
        copy.write_bytes(content := text.encode("utf-8", "surrogateescape"))
        with contextlib.suppress(Tf.ErrorException):
            if Sdf.Layer.OpenAsAnonymous(layer.identifier).ExportToString() == wanted:
                return content
    raise CannotFix(f"the text of {name} is laid out in a way that we can't edit in place")


def apply_edits(layer: Sdf.Layer, edits: Sequence[Edit]) -> None:
    with Sdf.ChangeBlock():
        for edit in edits:
            _apply(layer, edit)


def _apply(layer: Sdf.Layer, edit: Edit) -> None:
    spec = Sdf.CreatePrimInLayer(layer, edit.at.spec)  # the layer may have no `over` yet
    if edit.new_name:
        if edit.new_name in spec.nameChildren:
            raise CannotFix(f"{edit.at.file} already has a prim {edit.new_name} there")
        spec = Sdf.PrimSpec(spec, edit.new_name, Sdf.SpecifierDef, edit.new_type)
    if edit.add_apis or edit.remove_apis:
        _change_schemas(spec, edit)
    for name in edit.removals:
        if name in spec.properties:
            spec.RemoveProperty(spec.properties[name])
    for assignment in edit.assignments:
        if assignment.type_name == "rel":
            _set_targets(spec, assignment)
        else:
            _set_value(spec, assignment)


def _change_schemas(spec: Sdf.PrimSpec, edit: Edit) -> None:
    schemas = spec.GetInfo("apiSchemas")
    for name in ("explicitItems",) if schemas.isExplicit else _LISTS:
        setattr(schemas, name, [a for a in getattr(schemas, name) if a not in edit.remove_apis])
    new = [api for api in edit.add_apis if api not in schemas.GetAddedOrExplicitItems()]
    if schemas.isExplicit:
        schemas.explicitItems = [*schemas.explicitItems, *new]
    else:
        schemas.prependedItems = [*schemas.prependedItems, *new]
        deleted = [*schemas.deletedItems, *(edit.remove_apis if edit.is_override else ())]
        schemas.deletedItems = [a for a in dict.fromkeys(deleted) if a not in edit.add_apis]
    if schemas == Sdf.TokenListOp():
        spec.ClearInfo("apiSchemas")
    else:
        spec.SetInfo("apiSchemas", schemas)


def _set_targets(spec: Sdf.PrimSpec, assignment: Assignment) -> None:
    relationship = spec.relationships.get(assignment.name)
    if not relationship:
        relationship = Sdf.RelationshipSpec(spec, assignment.name, custom=False)
    relationship.targetPathList.ClearEditsAndMakeExplicit()
    relationship.targetPathList.explicitItems = list(map(Sdf.Path, assignment.targets))


def _set_value(spec: Sdf.PrimSpec, assignment: Assignment) -> None:
    name, type_name, value, is_uniform = assignment
    value_type = Sdf.ValueTypeNames.Find(type_name)
    attribute = spec.attributes.get(name)
    if not attribute:
        variability = Sdf.VariabilityUniform if is_uniform else Sdf.VariabilityVarying
        attribute = Sdf.AttributeSpec(spec, name, value_type, variability)
    elif attribute.typeName.type != value_type.type:
        attribute.ClearDefaultValue()
        attribute.SetInfo("typeName", type_name)
    if value is None:
        value = Sdf.ValueBlock()
    elif value_type.isArray:
        value = value_type.type.pythonClass(value)
    elif isinstance(value, tuple):
        value = value_type.type.pythonClass(*value)
    attribute.default = value

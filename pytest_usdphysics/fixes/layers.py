"""The layers that a run edits: in memory while fixes are tried, and on disk only at the end."""

from __future__ import annotations

import contextlib
import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence

from pxr import Sdf, Tf

from ..checking.obstacles import why_unwritable
from ..files import absolute, digest_of, outer_file, path_text, relative
from ..model.edits import Assignment, CannotFix, Edit
from ..usd.loading import crate
from ..usd.loading.usd_errors import brief, usd_says
from .layer_users import LayerUsers
from .patching import patched
from .replacing import locked, replace_together

_CRATE_HEADER = len(crate.MAGIC) + 3  # with its version
_UNIFORM = ("physics:approximation", "physics:axis", "physics:excludeFromArticulation")
_LISTS = ("addedItems", "prependedItems", "appendedItems")


class EditedLayers:
    def __init__(self, root: str, users: LayerUsers, digests: Mapping[str, str]) -> None:
        """`digests` are those of the layers when the run read them, by name."""
        self._root, self._users, self._digests = root, users, digests
        self._open: dict[str, EditedLayer] = {}  # by real path, as are the next two
        self._tried: dict[str, list[Edit]] = {}
        self._contents: dict[str, bytes] = {}
        self._unwritable: dict[Edit, str] = {}

    def try_edits(self, edits: Iterable[Edit]) -> None:
        """Make edits in memory. Several placements of one asset ask for the same: make it once."""
        distinct: dict[tuple[str, Edit], Edit] = {}
        for edit in edits:
            path = self._users.real_path(edit.at.file)
            nameless = edit.target._replace(at=edit.at._replace(file=""))
            distinct.setdefault((path, nameless), edit)
            if path not in self._open:
                self._open[path] = EditedLayer(self._users.names_of(edit.at.file), self._root)
        by_path: dict[str, list[Edit]] = {}
        for (path, _), edit in distinct.items():
            by_path.setdefault(path, []).append(edit)
        for path, its_edits in by_path.items():
            self._tried.setdefault(path, []).extend(its_edits)
            self._open[path].try_edits(its_edits)

    def keep(self) -> bool:
        """Keep the edits being tried, if all their files can take them."""
        contents = {}
        for path, edits in self._tried.items():
            try:
                if why := why_unwritable(self._open[path].name, self._root):
                    raise CannotFix(why)
                contents[path] = self._open[path].content()
            except CannotFix as error:
                self._unwritable.update((edit.target, str(error)) for edit in edits)
                return False
        for path in contents:
            self._open[path].keep()
        self._contents.update(contents)
        self._tried.clear()
        return True

    def why_unwritable(self, edits: Iterable[Edit]) -> str:
        """Return why `keep` has turned down one of these edits before, or ""."""
        return next(filter(None, (self._unwritable.get(edit.target) for edit in edits)), "")

    def undo(self) -> None:
        """Take back the edits being tried."""
        while self._tried:
            self._open[self._tried.popitem()[0]].undo()

    def close(self) -> None:
        for layer in self._open.values():
            layer.close()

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
        return sorted(self._open[path].name for path in self._contents)


class EditedLayer:
    """USD shares a layer within a process, so stages that are opened meanwhile see the edits."""

    def __init__(self, names: Sequence[str], root: str) -> None:
        """`names` are all those of one file. Behind a symbolic link, USD sees another layer."""
        self.name, self._root = names[0], root
        self._kept: list[Edit] = []
        self._tried: list[Edit] = []
        with self._usd_errors("can't read"):
            self._layers = [Sdf.Layer.FindOrOpen(path_text(absolute(n, root))) for n in names]
            if not all(self._layers):
                raise CannotFix(f"{self.name} is gone")
            self.undo()  # this process may have it from before

    def try_edits(self, edits: Sequence[Edit]) -> None:
        """Make edits in memory, until `keep` or `undo`."""
        self._tried += edits
        with self._usd_errors("refuses the edit to"):
            for layer in self._layers:
                _apply(layer, edits)

    def keep(self) -> None:
        self._kept, self._tried = [*self._kept, *self._tried], []

    def undo(self) -> None:
        self._tried = []
        for layer in self._layers:
            layer.Reload(True)
            _apply(layer, self._kept)

    def close(self) -> None:
        """Leave the layer as its file has it, and let go: Windows can't replace an open file."""
        while self._layers:
            with contextlib.suppress(Tf.ErrorException):  # the file may be gone by now
                self._layers.pop().Reload(True)

    def content(self) -> bytes:
        """Return what the file should hold, with the edits that are kept or being tried."""
        edits = [*self._kept, *self._tried]
        try:
            with open(absolute(self.name, self._root), "rb") as file:
                original = file.read()
            with self._usd_errors("can't write"):
                if original.startswith(crate.MAGIC):
                    return self._edited_crate(original, edits)
                return self._edited_text(original, edits)
        except OSError as error:
            raise CannotFix(f"{self.name} can't be written: {error.strerror}") from None

    def _edited_text(self, original: bytes, edits: Sequence[Edit]) -> bytes:
        changed: dict[str, dict[str, None]] = {}  # the properties by prim, both in their order
        for edit in edits:
            path = Sdf.Path(edit.at.spec)
            path = path.AppendChild(edit.new_name) if edit.new_name else path
            names = [*(assignment.name for assignment in edit.assignments), *edit.removals]
            changed.setdefault(str(path), {}).update(dict.fromkeys(names))
        wanted = self._layers[0].ExportToString()
        text = patched(original.decode("utf-8", "surrogateescape"), wanted, changed)
        content = text.encode("utf-8", "surrogateescape")
        with _temporary_file("copy.usda", content) as copy, contextlib.suppress(Tf.ErrorException):
            if Sdf.Layer.OpenAsAnonymous(path_text(copy)).ExportToString() == wanted:
                return content
        raise CannotFix(f"the text of {self.name} is laid out in a way that we can't edit in place")

    def _edited_crate(self, original: bytes, edits: Sequence[Edit]) -> bytes:
        """Edit a copy and save it. That keeps its crate version, where an export would raise it."""
        with _temporary_file("copy.usdc", original) as copy:
            layer = Sdf.Layer.FindOrOpen(path_text(copy))
            _apply(layer, edits)
            is_saved = layer.Save()
            del layer
            if not (is_saved and Sdf.Layer.OpenAsAnonymous(path_text(copy))):
                raise CannotFix(f"USD can't write {self.name}")
            with open(copy, "rb") as file:
                content = file.read()
        if content[:_CRATE_HEADER] != original[:_CRATE_HEADER]:
            raise CannotFix(f"USD would raise the crate version of {self.name}")
        return content

    @contextlib.contextmanager
    def _usd_errors(self, verb: str) -> Iterator[None]:
        try:
            yield
        except (Tf.ErrorException, UnicodeDecodeError) as error:
            said = brief(usd_says(error), self._root)
            raise CannotFix(f"USD {verb} {self.name} ({said})") from None


def _apply(layer: Sdf.Layer, edits: Sequence[Edit]) -> None:
    with Sdf.ChangeBlock():
        for edit in edits:
            apply_edit(layer, edit)


@contextlib.contextmanager
def _temporary_file(name: str, content: bytes) -> Iterator[str]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        path = os.path.join(folder, name)
        with open(path, "wb") as file:
            file.write(content)
        yield path


def apply_edit(layer: Sdf.Layer, edit: Edit) -> None:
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
        is_uniform = is_uniform or name in _UNIFORM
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

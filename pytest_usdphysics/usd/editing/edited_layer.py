"""A layer that is being mended: edited in memory, and turned into the new content of its file."""

from __future__ import annotations

import contextlib
import os
import tempfile
from collections.abc import Iterator, Sequence

from pxr import Sdf, Tf

from ...files import absolute, path_text
from ...model.edits import CannotFix, Edit
from ...usda.patching import patched
from ..loading import crate
from ..loading.usd_errors import brief, usd_says
from .edits import apply_edit

_CRATE_HEADER = len(crate.MAGIC) + 3  # with its version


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

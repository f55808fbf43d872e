"""A layer that is being mended: edited in memory, and only then written to its file."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Sequence

from pxr import Sdf, Tf

from ...files import absolute, digest_of, outer_file, path_text, write_atomically
from ...model.edits import Edit
from ..loading import crate
from ..loading.usd_errors import brief, usd_says
from .edits import CannotEdit, apply_edit

_CRATE_HEADER = len(crate.MAGIC) + 3  # with its version


class Draft:
    """USD shares a layer within a process, so stages that are opened meanwhile see the edits."""

    def __init__(self, file: str, root: str, digest: str) -> None:
        """`digest` is the file's when the run read it. A CannotEdit says why it must stay."""
        self._file, self._root, self._digest = file, root, digest
        self._path = absolute(file, root)
        self.edits: list[Edit] = []  # those that have been accepted
        self._refuse_by_place()
        self._refuse_if_changed()
        self._layer = Sdf.Layer.FindOrOpen(path_text(self._path))
        self._layer.Reload(True)  # this process may have it from before
        with open(self._path, "rb") as stream:
            start = stream.read(len(crate.MAGIC))
            self._is_text = start != crate.MAGIC
            if self._is_text and start + stream.read() != self._layer.ExportToString().encode():
                raise CannotEdit(
                    f"{file} is text that USD wouldn't write back byte for byte, so it could lose "
                    "comments or its layout (if you don't mind, let USD save it once)"
                )

    def apply(self, edits: Sequence[Edit]) -> None:
        try:
            for edit in edits:
                apply_edit(self._layer, edit)
        except Tf.ErrorException as error:
            raise CannotEdit(f"USD refuses it ({brief(usd_says(error), self._root)})") from None

    def undo_unaccepted(self) -> None:
        self._layer.Reload(True)
        self.apply(self.edits)

    def close(self) -> None:
        """Let go of the layer. Windows can't replace a file that is open."""
        if self._layer:
            self._layer.Reload(True)
        self._layer = None

    def write(self) -> None:
        """Replace the file in one step, or leave it whole and raise CannotEdit."""
        try:
            data = self._layer.ExportToString().encode() if self._is_text else self._edited_crate()
            self.close()
            self._refuse_if_changed()
            write_atomically(os.path.realpath(self._path), data, durably=True)
        except OSError as error:
            raise CannotEdit(f"{self._file} can't be written: {error.strerror}") from None
        except Tf.ErrorException as error:
            said = brief(usd_says(error), self._root)
            raise CannotEdit(f"USD can't write {self._file} ({said})") from None

    def _edited_crate(self) -> bytes:
        """Edit a copy and save it. That keeps its crate version, where an export would raise it."""
        with open(self._path, "rb") as stream:
            original = stream.read()
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            copy = os.path.join(folder, "copy.usdc")
            with open(copy, "wb") as stream:
                stream.write(original)
            layer = Sdf.Layer.FindOrOpen(path_text(copy))
            for edit in self.edits:
                apply_edit(layer, edit)
            is_saved = layer.Save()
            del layer
            if not (is_saved and Sdf.Layer.OpenAsAnonymous(path_text(copy))):
                raise CannotEdit(f"USD can't write {self._file}")
            with open(copy, "rb") as stream:
                data = stream.read()
        if data[:_CRATE_HEADER] != original[:_CRATE_HEADER]:
            raise CannotEdit(f"USD would raise the crate version of {self._file}")
        return data

    def _refuse_by_place(self) -> None:
        if outer_file(self._file).lower().endswith(".usdz"):
            raise CannotEdit(f"{outer_file(self._file)} is a package: edit its source, and repack")
        inside = os.path.join(os.path.realpath(absolute(".", self._root)), "")
        if not os.path.normcase(os.path.realpath(self._path)).startswith(os.path.normcase(inside)):
            raise CannotEdit(f"{self._file} lies outside the rootdir")
        if os.path.exists(self._path) and not os.access(self._path, os.W_OK):
            raise CannotEdit(f"{self._file} is read-only")

    def _refuse_if_changed(self) -> None:
        if not self._digest or digest_of(self._path) != self._digest:
            raise CannotEdit(f"{self._file} has changed since it was read: run again")

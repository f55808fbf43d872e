"""The layers that a run edits: in memory while fixes are tried, and on disk only at the end."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence

from ..checking.layer_users import LayerUsers
from ..files import digest_of, outer_file, relative
from ..files.replacing import is_read_only, locked, replace_together
from ..model.edits import CannotFix, Edit
from ..usd.editing.edited_layer import EditedLayer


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
        for (path, _), edit in distinct.items():
            self._tried.setdefault(path, []).append(edit)
        for path, tried in self._tried.items():
            self._open[path].try_edits(tried)

    def keep(self) -> bool:
        """Keep the edits being tried, if all their files can take them."""
        contents = {}
        for path, edits in self._tried.items():
            try:
                self._refuse_by_place(self._open[path].name, path)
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

    def _refuse_by_place(self, name: str, path: str) -> None:
        if outer_file(name).lower().endswith(".usdz"):
            raise CannotFix(f"{outer_file(name)} is a package: edit its source, and repack")
        inside = os.path.join(self._users.real_path("."), "")
        if not os.path.normcase(path).startswith(os.path.normcase(inside)):
            raise CannotFix(f"{name} lies outside the rootdir")
        if is_read_only(path):
            raise CannotFix(f"{name} is read-only")

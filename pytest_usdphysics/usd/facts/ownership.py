"""Which body each collider belongs to."""

from __future__ import annotations

from collections.abc import Iterator

from ...model.facts import Stage
from ...model.paths import nearest, paths_below
from .prims import is_collider
from .search import TooMany
from .view import StageView


class Ownership:
    """A collider belongs to the nearest enabled body at or above it."""

    def __init__(self, view: StageView, stage: Stage) -> None:
        self._view = view
        self._sorted_bodies = [body.path for body in stage.bodies if body.enabled]
        self._bodies = set(self._sorted_bodies)

    def body_of(self, path: str) -> str:
        return nearest(path, self._bodies)

    def colliders(self) -> Iterator[tuple[str, str]]:
        """Yield each collider with its body. An instance without bodies stands for all in it."""
        search, limit = self._view.collider_search, self._view.limit
        prims = list(filter(is_collider, search.candidates))
        with_bodies, without_bodies = [], []
        for instance in search.instances:
            path = str(instance.GetPath())
            if self.body_of(path) or paths_below(self._sorted_bodies, path):
                with_bodies.append(instance)
            else:
                without_bodies.append(path)
        yield from ((path, "") for path in sorted(without_bodies))
        if (total := sum(map(search.weight_in, with_bodies))) > limit:
            raise TooMany(total, "colliders in instances")
        prims += (prim for instance in with_bodies for prim in search.prims_in(instance))
        for path in sorted(str(prim.GetPath()) for prim in prims):
            yield path, self.body_of(path)

    def colliders_by_body(self) -> dict[str, list[str]]:
        colliders: dict[str, list[str]] = {body: [] for body in self._sorted_bodies}
        for path, body in self.colliders() if colliders else ():
            if body:
                colliders[body].append(path)
        return colliders

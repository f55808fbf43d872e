"""Which body a joint's relationship stands for, or why it stands for none.

OpenUSD's physics parser is not used: its handling of disabled bodies differs by release.
"""

from __future__ import annotations

import functools
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from pxr import Sdf, Tf, Usd, UsdGeom, UsdPhysics

from ..model import Body, End, Fault, ancestors
from ..text import closest

_OUTSIDE = re.compile(r"target <([^>]*)> from .* outside the scope", re.DOTALL)
_MOST_GUESSES = 200  # a guess compares names, which is slow among thousands of siblings


class Ends:
    def __init__(
        self, stage: Usd.Stage, bodies: Sequence[Body], dormant: set[str], warnings: Any
    ) -> None:
        self._stage, self._warnings = stage, warnings
        self._faults: dict[str, Fault] = dict.fromkeys(dormant, "dormant")
        self._faults.update((body.path, "" if body.enabled else "disabled") for body in bodies)
        self._guesses = 0
        self._known: dict[str, End] = {}

    def read(self, joint: Usd.Prim, name: str) -> End:
        relationship = joint.GetRelationship(name)
        if not relationship:
            return End(fault="attribute" if joint.HasAttribute(name) else "empty")
        try:
            targets = relationship.GetTargets()
        except Tf.ErrorException as error:  # the schema has it as a relationship, the layer not
            if "is not a relationship" not in str(error):
                raise
            return End(fault="attribute")
        return self.resolve(list(map(str, targets))) if targets else self._no_target(relationship)

    def resolve(self, targets: Sequence[str]) -> End:
        if not targets:
            return End(fault="empty")
        if targets[0] not in self._known:
            self._known[targets[0]] = self._resolve_first(targets[0])
        end = self._known[targets[0]]
        if len(targets) > 1:
            end = end._replace(meant=[*end.meant, *filter(None, map(self._body, targets[1:]))])
        return end

    def _resolve_first(self, target: str) -> End:
        if "." in target:
            return self._broken(target, "property", target.partition(".")[0])
        prim = self._stage.GetPrimAtPath(target)
        if not prim:
            return self._broken(target, "missing", self._guess(target))
        is_mesh = prim.IsA(UsdGeom.Mesh) and prim.HasAPI(UsdPhysics.CollisionAPI)
        body = self._body(target)
        fault = self._faults[body] if body else "static"
        if is_mesh and body == target and not fault:  # perhaps meant as its parent's collider
            return End(target, body, meant=[target.rpartition("/")[0]], collision_mesh=True)
        if not fault:
            return End(target, body, collision_mesh=is_mesh)
        return End(target, "", fault, body, collision_mesh=is_mesh)

    def _no_target(self, relationship: Usd.Relationship) -> End:
        """Tell an empty end from one whose target USD dropped, with no more than a warning."""
        self._warnings.TakeUncoalescedDiagnostics()
        relationship.GetTargets()
        for warning in self._warnings.TakeUncoalescedDiagnostics():
            if dropped := _OUTSIDE.search(warning.commentary):
                return self._broken(dropped[1], "outside", self._namesake(dropped[1]))
        return End(fault="empty")

    def _broken(self, target: str, fault: Fault, nearest: str) -> End:
        body = self._body(nearest)
        return End(target, "", fault, nearest, [body] if body else [])

    def _body(self, path: str) -> str:
        if path in self._faults:
            return path
        return next((above for above in ancestors(path) if above in self._faults), "")

    def _guess(self, target: str) -> str:
        """Find the path that was meant: a body that has moved, or else a mistyped name."""
        self._guesses += 1
        if (moved := self._namesake(target)) or self._guesses > _MOST_GUESSES:
            return moved
        prim = self._stage.GetPseudoRoot()
        for name in Sdf.Path(target).GetPrefixes():
            child = prim.GetChild(name.name)
            if not child:
                names = prim.GetFilteredChildrenNames(Usd.TraverseInstanceProxies())
                if not (near := closest(name.name, names, 0.6)):
                    return ""
                child = prim.GetChild(near)
            prim = child
        return str(prim.GetPath())

    def _namesake(self, target: str) -> str:
        paths = self._by_name.get(target.rpartition("/")[2], [])
        return paths[0] if len(paths) == 1 else ""

    @functools.cached_property
    def _by_name(self) -> dict[str, list[str]]:
        by_name = defaultdict(list)
        for path, fault in self._faults.items():
            if fault != "dormant":
                by_name[path.rpartition("/")[2]].append(path)
        return by_name

"""Which body a joint's relationship stands for, or why it stands for none.

OpenUSD's physics parser is not used: its handling of disabled bodies differs by release.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence

from pxr import Tf, Usd, UsdGeom, UsdPhysics

from ...model.parts import BODY_API, Body, End, EndFault
from ...model.paths import Correction, ancestors, nearest
from .corrections import Corrector, locate_target
from .values import Values, is_deleted
from .view import StageView

_DROPPED = re.compile(r"target <([^>]*)> from .* outside the scope", re.DOTALL)


class Ends:
    def __init__(self, view: StageView, bodies: Sequence[Body]) -> None:
        self._view = view
        # For each prim with the body API, the fault of an end that names it; "" if it is sound.
        self._faults: dict[str, EndFault] = {
            entry.path: "dormant" for entry in view.physics if entry.is_body
        }
        self._faults.update((body.path, "" if body.enabled else "disabled") for body in bodies)
        self._corrector = Corrector(view.stage, [body.path for body in bodies])
        self._by_target: dict[str, End] = {}

    def read(self, joint: Values, name: str) -> End:
        if name not in joint.names:
            return End(fault="empty")
        relationship = joint.prim.GetRelationship(name)
        try:
            targets = relationship.GetTargets()
        except Tf.ErrorException as error:  # the layer has an attribute by this name
            if "is not a relationship" not in str(error):
                raise
            return End(fault="attribute")
        end = self.resolve(list(map(str, targets))) if targets else self._no_target(relationship)
        if end.fault or len(targets) > 1:
            end = end._replace(correction=locate_target(joint, relationship, end.correction))
        return end

    def resolve(self, targets: Sequence[str]) -> End:
        if not targets:
            return End(fault="empty")
        first, *others = targets
        if first not in self._by_target:
            self._by_target[first] = self._resolve_one(first)
        end = self._by_target[first]
        if others:
            likely = [*end.likely_bodies, *filter(None, map(self._body_at, others))]
            end = end._replace(likely_bodies=likely, more_targets=len(others))
        return end

    def _resolve_one(self, target: str) -> End:
        if "." in target:
            owner = target.partition(".")[0]
            return self._broken(target, "property", Correction(owner, owner))
        prim = self._view.prim(target)
        if not prim:
            return self._broken(target, "missing", self._corrector.guess(target))
        is_mesh = _is_mesh(self._view.type_name(target)) and prim.HasAPI(UsdPhysics.CollisionAPI)
        body = self._body_at(target)
        if fault := self._faults[body] if body else "static":
            return End(
                target=target,
                fault=fault,
                idle_body=body,
                is_collision_mesh=is_mesh,
                former_body="" if body else self._with_mass_api(target),
            )
        # If the body is a collision mesh, the author may have meant the mesh's parent.
        likely = [*ancestors(target)][:1] if is_mesh and body == target else []
        return End(target=target, body=body, likely_bodies=likely, is_collision_mesh=is_mesh)

    def _with_mass_api(self, target: str) -> str:
        paths = (target, *ancestors(target))
        path = next((p for p in paths if self._view.prim(p).HasAPI(UsdPhysics.MassAPI)), "")
        return "" if path and is_deleted(self._view.prim(path), BODY_API) else path

    def _no_target(self, relationship: Usd.Relationship) -> End:
        """USD drops a target outside a reference's scope, and tells of it only in a warning."""
        diagnostics = self._view.diagnostics
        diagnostics.TakeUncoalescedDiagnostics()
        relationship.GetTargets()
        for warning in diagnostics.TakeUncoalescedDiagnostics():
            if dropped := _DROPPED.search(warning.commentary):
                return self._broken(dropped[1], "outside", self._corrector.namesake(dropped[1]))
        return End(fault="empty")

    def _broken(self, target: str, fault: EndFault, correction: Correction | None) -> End:
        body = self._body_at(correction.path) if correction else ""
        likely = [body] if body else []
        return End(target=target, fault=fault, correction=correction, likely_bodies=likely)

    def _body_at(self, path: str) -> str:
        return nearest(path, self._faults)


@functools.lru_cache(maxsize=1024)
def _is_mesh(type_name: str) -> bool:
    return bool(Usd.SchemaRegistry.GetConcreteTypeFromSchemaTypeName(type_name).IsA(UsdGeom.Mesh))

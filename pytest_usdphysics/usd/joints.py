"""A joint's two ends: which body each stands for, or why it stands for none, and its frame.

OpenUSD's physics parser is not used: its handling of disabled bodies differs by release.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pxr import Gf, Sdf, Tf, Usd, UsdGeom, UsdPhysics

from ..model.attributes import FORCE, TORQUE
from ..model.geometry import Pose
from ..model.mechanism import Mechanism
from ..model.parts import BODY_API, MASS_API, Body, End, EndFault, Joint, Kind, as_bound
from ..model.paths import Correction, ancestors, nearest
from .axes import lets_drift
from .corrections import Corrector, locate_target
from .transforms import numbers, quaternion
from .values import Values, applied_schemas, is_deleted
from .view import PhysicsPrim, StageView
from .walking import node_of

_ROUNDING = 1e-9


def read_joint(view: StageView, entry: PhysicsPrim, kind: Kind, ends: Ends) -> Joint:
    values = view.values(entry.path)
    state = entry.state
    if state == "enabled" and not values.read("physics:jointEnabled"):
        state = "disabled"
    joint = Joint(
        path=entry.path,
        type_name=entry.type_name,
        kind=kind,
        state=state,
        end0=ends.read(values, "physics:body0"),
        end1=ends.read(values, "physics:body1"),
        excluded=values.read("physics:excludeFromArticulation"),
        breaks={
            name: as_bound(values.read(f"physics:{name}")) * values.factor(unit)
            for name, unit in (("breakForce", FORCE), ("breakTorque", TORQUE))
            if f"physics:{name}" in values.names
        },
        source=values.source,
    )
    return joint._replace(lets_drift=True) if lets_drift(values, joint) else joint


class _Frame(NamedTuple):
    """One of a joint's frames, in the stage's units."""

    matrix: Gf.Matrix4d  # what places a localPos in the world
    turn: Gf.Quatd  # what turns a localRot into the world
    position: Gf.Vec3d  # in the world
    rotation: Gf.Quatd

    def onto(self, other: _Frame) -> Pose:
        position = self.matrix.GetInverse().Transform(other.position)
        return Pose(numbers(position), quaternion(self.turn.GetInverse() * other.rotation))


def with_frames(view: StageView, joint: Joint) -> Joint:
    """Give each frame as its body sees it, whichever prim in the body the joint targets."""
    first, second = frames = [_frame(view, joint, side) for side in (0, 1)]
    on_bodies = []
    for end, frame in zip(joint.ends, frames, strict=True):
        body = view.transforms.placement(end.body)
        into_body = body.rotation.GetInverse()
        position = into_body.Transform(frame.position - body.position) * view.meters
        on_bodies.append(Pose(numbers(position), quaternion(into_body * frame.rotation)))
    turn = Pose(rotation=quaternion(first.rotation.GetInverse() * second.rotation))
    meet = (first.position - second.position).GetLength() * view.meters + turn.angle < _ROUNDING
    can_close = not meet and all(end.is_sound for end in joint.ends)
    closing = [first.onto(second), second.onto(first)] if can_close else ()
    return joint._replace(frames=on_bodies, closing_frames=closing)


def _frame(view: StageView, joint: Joint, side: int) -> _Frame:
    """These are the formulas that PhysX and Newton were measured to use."""
    values, end = view.values(joint.path), joint.ends[side]
    target = view.transforms.placement(end.target if end.is_sound else "")
    turn = target.rotation
    if end.body and end.body != end.target:
        body = view.transforms.placement(end.body)
        inside = (target.matrix * body.matrix.GetInverse()).RemoveScaleShear()
        turn = (body.rotation * inside.ExtractRotationQuat()).GetNormalized()
    return _Frame(
        matrix=target.matrix,
        turn=turn,
        position=target.matrix.Transform(Gf.Vec3d(*values.read(f"physics:localPos{side}"))),
        rotation=turn * Gf.Quatd(*values.read(f"physics:localRot{side}")).GetNormalized(),
    )


def read_hidden_joints(view: StageView, mechanism: Mechanism) -> list[Joint]:
    """Find the joints below inactive prims. USD doesn't compose them, so read their specs."""
    if not (mechanism.bodies and view.layers.hints.may_have_inactive_prims):
        return []
    ends = Ends(view, list(mechanism.bodies.values()))
    return [
        joint
        for prim in view.stage.TraverseAll()
        if not prim.IsActive()
        for top in prim.GetPrimStack()
        for joint in _joints_below(view, prim, top, ends)
    ]


def _joints_below(
    view: StageView, prim: Usd.Prim, top: Sdf.PrimSpec, ends: Ends
) -> Iterator[Joint]:
    def stage_path(path: Sdf.Path) -> str:
        in_layer = path.StripAllVariantSelections()
        return str(node_of(prim, top).mapToRoot.MapSourceToTarget(in_layer)) or str(in_layer)

    def targets(spec: Sdf.PrimSpec, name: str) -> list[str]:
        relationship = spec.relationships.get(name)
        paths = relationship.targetPathList.GetAddedOrExplicitItems() if relationship else []
        return list(map(stage_path, paths))

    specs = list(top.nameChildren)
    for spec in specs:
        specs += spec.nameChildren
        if spec.typeName.endswith("Joint"):
            yield Joint(
                path=stage_path(spec.path),
                type_name=spec.typeName,
                kind="unknown",
                state="inactive",
                end0=ends.resolve(targets(spec, "physics:body0")),
                end1=ends.resolve(targets(spec, "physics:body1")),
                source=view.layers.source(spec),
            )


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
        is_mesh = prim.IsA(UsdGeom.Mesh) and prim.HasAPI(UsdPhysics.CollisionAPI)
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
        path = next((p for p in paths if MASS_API in applied_schemas(self._view.prim(p))), "")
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

"""The facts about joints that every rule may use."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from pxr import Gf, Sdf, Usd

from ...model.geometry import Pose
from ...model.mechanism import Mechanism
from ...model.parts import End, Joint, Kind, as_bound
from ...model.vendors.rows import FORCE, TORQUE
from .axes import lets_drift
from .ends import Ends
from .prims import PhysicsPrim
from .transforms import numbers, quaternion
from .view import StageView

_ROUNDING = 1e-9


def read_joint(view: StageView, entry: PhysicsPrim, kind: Kind, ends: Ends) -> Joint:
    values = view.values(entry.path)
    state = entry.state
    if state == "enabled" and not values.read("physics:jointEnabled"):
        state = "disabled"
    return Joint(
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
        lets_drift=lets_drift(values, kind),
        source=values.source,
    )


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
    closing = (
        ()
        if meet or not all(map(_is_sound, joint.ends))
        else [first.onto(second), second.onto(first)]
    )
    return joint._replace(frames=on_bodies, closing_frames=closing)


def _is_sound(end: End) -> bool:
    return bool(end.body) or end.is_world


def _frame(view: StageView, joint: Joint, side: int) -> _Frame:
    """These are the formulas that PhysX and Newton were measured to use."""
    values, end = view.values(joint.path), joint.ends[side]
    target = view.transforms.placement(end.target if _is_sound(end) else "")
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
    # A reference renames the start of a path. Drop the common ending to find the two starts.
    in_layer, on_stage = top.path.StripAllVariantSelections(), prim.GetPath()
    while in_layer.name == on_stage.name and in_layer.name:
        in_layer, on_stage = in_layer.GetParentPath(), on_stage.GetParentPath()

    def stage_path(path: Sdf.Path) -> str:
        return str(path.StripAllVariantSelections().ReplacePrefix(in_layer, on_stage))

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

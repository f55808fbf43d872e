"""Reading a composed stage into a Mechanism, to the depth that is asked for."""

import dataclasses
import math
import pkgutil
import sys
from collections.abc import Collection, Iterator

from pxr import Usd, UsdGeom

from ..model.codec import encode
from ..model.engines import Engine
from ..model.geometry import AXES, ORIGIN, Vector, normalised, times
from ..model.mechanism import PHYSICS, SHAPES, VOLUMES, Mechanism
from ..model.parts import ROOT_API, Body, Joint, Root
from ..model.paths import name_of
from ..model.request import ScanOptions
from ..model.stage import Stage
from ..model.vendors import with_included
from .axes import AxisReader
from .joints import Ends, read_hidden_joints, read_joint, with_frames
from .loading.layers import Layers, file_of
from .loading.opening import caught_diagnostics
from .shapes import Shapes
from .transforms import numbers
from .unjoined import read_unjoined
from .values import Values, defining_spec, listed_schemas
from .view import StageView
from .walking import in_stage_order

_EARTHS_GRAVITY = 9.81
_EQUALITIES = frozenset({"MjcEqualityConnectAPI", "MjcEqualityWeldAPI"})


def read_stage(view: StageView, needs: Collection[str]) -> Stage:
    """`needs` has a depth, and the names of the Extras to read."""
    mechanism = read_mechanism(view, needs)
    unjoined = read_unjoined(view, mechanism)
    if unjoined and PHYSICS[-1] not in needs:  # one of these may be the joint that a pair lacks
        mechanism.hidden_joints = read_hidden_joints(view, mechanism)
    top = view.stage.GetDefaultPrim()
    stage = Stage(
        default_prim=str(top.GetPath()) if top else "", mechanism=mechanism, unjoined=unjoined
    )
    extras = {name: _read_extra(name, view, stage) for name in needs if ":" in name}
    return stage._replace(extras=extras)


def _read_extra(name: str, view: StageView, stage: Stage) -> str:
    return encode(pkgutil.resolve_name(f"pytest_usdphysics.{name}")(view, stage)).decode()


def read_mechanism(view: StageView, depth: Collection[str] = ()) -> Mechanism:
    """`depth` is PHYSICS, SHAPES or VOLUMES, or empty for the topology. It may have other words."""
    mechanism = _topology(view)
    if PHYSICS[-1] in depth:
        mechanism = _with_physics(view, mechanism)
    if SHAPES[-1] in depth:
        from .colliders import with_shapes  # the default run imports only what it uses

        mechanism = with_shapes(view, mechanism)
    if VOLUMES[-1] in depth:
        from .volumes import with_masses

        mechanism = with_masses(view, mechanism)
    return mechanism


def read_open_stage(
    stage: Usd.Stage, depth: Collection[str], engine: Engine | None = None
) -> Mechanism:
    """Read a stage that has been found to load, without editing it. Files get absolute names."""
    options = ScanOptions(root="")
    layers = Layers(file_of(stage.GetRootLayer()), options)
    with caught_diagnostics() as diagnostics:
        view = StageView(
            stage, layers, Shapes(), diagnostics, sys.maxsize, may_edit=False, engine=engine
        )
        return read_mechanism(view, depth)


def _topology(view: StageView) -> Mechanism:
    present = [entry for entry in view.physics if entry.state == "enabled"]
    bodies = [_body(view.values(entry.path)) for entry in present if entry.is_body]
    ends = Ends(view, bodies)
    return Mechanism(
        bodies={body.path: body for body in bodies},
        joints={
            entry.path: read_joint(view, entry, entry.joint_kind, ends)
            for entry in view.physics
            if entry.joint_kind
        },
        roots=[_root(view, entry.path) for entry in present if entry.is_root],
        prototypes=sorted(set(_prototypes(view))),
        units=view.units,
        values=view.value_log.values,  # every later reading adds to these three
        origins=view.value_log.origins,
        mistyped=view.value_log.mistyped,
    )


def _body(values: Values) -> Body:
    enabled = values.read("physics:rigidBodyEnabled")
    return Body(values.path, enabled, values.read("physics:kinematicEnabled"), values.source)


def _root(view: StageView, path: str) -> Root:
    return Root(path, view.layers.source(defining_spec(view.prim(path).GetPrimStack(), ROOT_API)))


def _prototypes(view: StageView) -> Iterator[str]:
    for instancer in view.of_type("PointInstancer"):
        yield from instancer.targets("prototypes")
        yield from (str(child.GetPath()) for child in instancer.prim.GetAllChildren())
    for instancer in view.of_type("PhysxPhysicsJointInstancer"):
        yield from instancer.targets("physics:prototypes")


def _with_physics(view: StageView, topology: Mechanism) -> Mechanism:
    scenes = in_stage_order(view.stage, (scene.path for scene in view.of_type("PhysicsScene")))
    scene = view.values(scenes[0]) if scenes else None
    parents = {child.path: parent.path for parent, child in topology.pairs}
    bodies = {
        path: _placed_body(view, body, parents.get(path, ""), scenes)
        for path, body in topology.bodies.items()
    }
    on_stage = [joint for joint in topology.joints.values() if joint.on_stage]
    axes = AxisReader(view, on_stage, scene)
    joints = {**topology.joints, **{j.path: axes.with_axes(_named(view, j)) for j in on_stage}}
    for joint in (joints[each.path] for each in on_stage):
        joints[joint.path] = with_frames(view, joint)._replace(mimics=axes.mimics(joint, joints))
    return dataclasses.replace(
        topology,
        bodies=bodies,
        joints=joints,
        roots=[_switched_root(view.values(root.path), root) for root in topology.roots],
        file_order=in_stage_order(view.stage, {*bodies, *(joint.path for joint in on_stage)}),
        scenes=scenes,
        gravity=_gravity(view, scene),
        has_gravity=not (scene and _switches_gravity_off(scene)),
        hidden_joints=read_hidden_joints(view, topology),
    )


def _placed_body(view: StageView, body: Body, parent: str, scenes: list[str]) -> Body:
    values, placement = view.values(body.path), view.transforms.placement(body.path)
    scale, owners = numbers(placement.scale), values.targets("physics:simulationOwner")
    mass = values.mass()
    is_weightless = "PhysxRigidBodyAPI" in values.schemas and values.read(
        "physxRigidBody:disableGravity"
    )
    return body._replace(
        name=name_of(body.path),
        display_name=_display_name(values.prim),
        pose=placement.pose(view.meters),
        scale=scale,
        is_sheared=placement.is_sheared,
        resets_transform=bool(parent) and _resets_below(values.prim, view.prim(parent)),
        mass=mass._replace(centre=[a * b for a, b in zip(mass.centre, scale, strict=False)]),
        velocity=times(values.read("physics:velocity"), view.meters),
        has_gravity=not is_weightless,
        scene=", ".join(sorted(owners)) or scenes[0] if len(scenes) > 1 else "",
    )


def _resets_below(prim: Usd.Prim, parent: Usd.Prim) -> bool:
    """Tell whether a prim, or one between it and its parent, resets the transform stack."""
    while prim != parent:
        if prim.IsA(UsdGeom.Xformable) and UsdGeom.Xformable(prim).GetResetXformStack():
            return True
        prim = prim.GetParent()
    return False


def _named(view: StageView, joint: Joint) -> Joint:
    values = view.values(joint.path)
    return joint._replace(
        name=name_of(joint.path),
        display_name=_display_name(values.prim),
        is_equality=not _EQUALITIES.isdisjoint(values.schemas),
    )


def _display_name(prim: Usd.Prim) -> str:
    """Newer USD has it as a hint."""
    hints = prim.GetAllAuthoredMetadata()
    return str(hints.get("uiHints", {}).get("displayName") or hints.get("displayName", ""))


def _switched_root(values: Values, root: Root) -> Root:
    has_api = "PhysxArticulationAPI" in values.schemas
    listed = listed_schemas(values.prim)
    of_physx = (name for name in values.names if name.startswith("physxArticulation:"))
    return root._replace(
        schemas=tuple(schema for schema in listed if ROOT_API in with_included([schema])),
        is_off_in_physx=has_api and not values.read("physxArticulation:articulationEnabled"),
        unapplied_values=() if has_api or values.lost("PhysxArticulationAPI") else tuple(of_physx),
    )


def _gravity(view: StageView, scene: Values | None) -> Vector:
    direction = scene.read("physics:gravityDirection") if scene else ORIGIN
    if not math.hypot(*direction) > 0:
        direction = times(AXES[2 if view.units.up_axis == "Z" else 1], -1)
    strength = scene.in_si("physics:gravityMagnitude") if scene else 0.0
    return times(normalised(direction), strength if 0 < strength < math.inf else _EARTHS_GRAVITY)


def _switches_gravity_off(scene: Values) -> bool:
    return scene.read("physics:gravityMagnitude") == 0 or not scene.read("newton:gravityEnabled")

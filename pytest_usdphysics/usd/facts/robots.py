"""What the model of a robot needs, beyond the rules' facts."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from pxr import Gf, Usd

from ...model.facts import Stage
from ...model.optional_facts import Pose
from ...model.robot_facts import Actuator, JointFacts, LinkFacts, RobotFacts
from ..walking import in_stage_order
from .masses import mass_of
from .ownership import Ownership
from .scenes import read_scenes
from .solids import read_solids
from .transforms import numbers, quaternion
from .values import Values, stage_number
from .vendor_flags import mujoco_actuators
from .view import StageView

if TYPE_CHECKING:
    from ...model.vendors import Quantity

_GRAVITY = 9.81
_QUANTITIES: tuple[Quantity, ...] = (
    "effort",
    "velocity limit",
    "damping",
    "stiffness",
    "friction",
    "armature",
    "drive stiffness",
    "drive damping",
)


def read_robot_facts(view: StageView, stage: Stage) -> RobotFacts:
    bodies = [body.path for body in stage.bodies if body.enabled]
    joints = [joint.path for joint in stage.joints if joint.state == "enabled"]
    colliders = Ownership(view, stage).colliders_by_body()
    scenes = list(map(view.values, read_scenes(view, stage)[:1]))
    return RobotFacts(
        gravity=_gravity(view, stage, scenes),
        has_radian_references=any(
            scene.get("mjc:compiler:angle", "token", "") == "radian" for scene in scenes
        ),
        kilograms_per_unit=stage_number(view.stage, "kilogramsPerUnit", 1.0),
        links={
            path: _link(view, path, colliders[path]) for path in in_stage_order(view.stage, bodies)
        },
        joints={path: _joint(view.values(path)) for path in in_stage_order(view.stage, joints)},
        actuators=_actuators(view) if joints else {},
    )


def _link(view: StageView, path: str, colliders: list[str]) -> LinkFacts:
    values, placement = view.values(path), view.transforms.placement(path)
    mass = mass_of(values)
    states_all = mass.is_applied and mass.mass > 0 and mass.centre and any(mass.inertia)
    return LinkFacts(
        pose=Pose(numbers(placement.position), quaternion(placement.rotation)),
        scale=numbers(placement.scale),
        display_name=_display_name(values.prim),
        colliders=colliders,
        solids=[] if states_all else list(read_solids(view, path, colliders)),
        newton_inertia=_array(values, "newton:inertia"),
    )


def _joint(values: Values) -> JointFacts:
    return JointFacts(_display_name(values.prim), dict(_joint_values(values)))


def _joint_values(values: Values) -> Iterator[tuple[str, float]]:
    from ...model import vendors  # the default run has no use for its tables

    for name in values.names:
        for row in vendors.attributes_named(name):
            if row.quantity not in _QUANTITIES:
                continue
            is_drive = row.schema == "PhysicsDriveAPI"
            number = values.get(name, "float", None) if is_drive else values.number(name, math.inf)
            is_applied = row.api(vendors.instance_in(name)) in values.schemas
            # Newton reads its own and MuJoCo's values without their schemas.
            if number is not None and (is_applied or name.startswith(("newton:", "mjc:"))):
                yield name, number
    if reference := values.number("mjc:ref", 0.0):
        yield "mjc:ref", reference


def _actuators(view: StageView) -> dict[str, list[Actuator]]:
    actuators: dict[str, list[Actuator]] = {}
    for values in mujoco_actuators(view):
        for joint in values.targets("mjc:target")[:1]:
            actuators.setdefault(joint, []).append(_actuator(values))
    return actuators


def _actuator(values: Values) -> Actuator:
    def token(name: str, fallback: str) -> str:
        word: str = values.get(f"mjc:{name}", "token", fallback)
        return word

    def bound(name: str) -> float:
        low, high = (values.number(f"mjc:{name}Range:{end}", 0.0) for end in ("min", "max"))
        is_limited = low < high and token(f"{name}Limited", "auto") != "false"
        return max(-low, high) if is_limited else math.inf

    kinds = token("gainType", "fixed"), token("biasType", "none"), token("dynType", "none")
    return Actuator(
        gear=[*_array(values, "mjc:gear"), 1.0][0],
        force=bound("force"),
        control=bound("ctrl"),
        gain=[*_array(values, "mjc:gainPrm"), 1.0][0],
        bias=[*_array(values, "mjc:biasPrm"), 0.0, 0.0, 0.0][:3] if kinds[1] == "affine" else (),
        is_direct=kinds == ("fixed", "none", "none"),
        source=values.source,
    )


def _gravity(view: StageView, stage: Stage, scenes: list[Values]) -> Sequence[float]:
    """That of the first scene. One that switches gravity off doesn't make a robot weightless."""
    down = -Gf.Vec3d.ZAxis() if view.stage.GetMetadata("upAxis") == "Z" else -Gf.Vec3d.YAxis()
    strength = _GRAVITY
    for scene in scenes:
        direction = Gf.Vec3d(*scene.get("physics:gravityDirection", "float3", (0, 0, 0)))
        magnitude = scene.get("physics:gravityMagnitude", "float", 0.0)
        down = direction.GetNormalized() if direction.GetLength() > 0 else down
        strength = magnitude * stage.meters_per_unit if 0 < magnitude < math.inf else strength
    return numbers(down * strength)


def _display_name(prim: Usd.Prim) -> str:
    """Converters keep a name here that is no valid name for a prim. Newer USD has it as a hint."""
    hints = prim.GetAllAuthoredMetadata()
    return str(hints.get("uiHints", {}).get("displayName") or hints.get("displayName", ""))


def _array(values: Values, name: str) -> list[float]:
    attribute = values.prim.GetAttribute(name) if name in values.names else None
    is_array = attribute and attribute.GetTypeName() in ("double[]", "float[]")
    return list(attribute.Get() or ()) if attribute and is_array else []

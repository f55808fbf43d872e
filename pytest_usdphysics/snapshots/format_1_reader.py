"""A stage as the lines of a format 1 snapshot. It is read only for an asset that has such a file.

Stored files hold what release 0.1 read, right or wrong, in the stage's units. So only poses and
ends come from the Mechanism, whose other readings follow the engines and may be corrected.
"""

import functools
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

from pxr import Gf, Usd, UsdShade

from ..model.geometry import Pose, times
from ..model.parts import COLLISION_API, MASS_API, MESH_COLLISION_API, ROOT_API, Body, Joint
from ..model.paths import nearest, parent_of
from ..model.stage import Stage
from ..usd.values import Values, applied_schemas, listed_schemas
from ..usd.view import StageView
from ..usd.walking import TooMany
from .described_values import decimals_for
from .describing import find_physics, is_plainly_defined
from .description import STAGE, Prims, numbers_text, rotation_text, rounded_text
from .format_1 import Fields, Lines, Readings, described

_LENGTHS = ("pos", "pos0", "pos1", "com", "size", "centre", "mean", "colliderCom")
_SAME_SHARE = 1.5e-4  # a little over the last of a stored number's five digits
_LONGEST_PATH = 50
_NO_LIMIT = 0.5e38
_ENDLESS = 1e15  # exporters write such forces for "no limit"
_FREE = -math.inf, math.inf
_Schemas = Callable[[Usd.Prim], list[str]]


def read(view: StageView, stage: Stage) -> Readings:
    """The stage is read to the depth PHYSICS."""
    try:
        prims = list(filter(is_plainly_defined, find_physics(view.stage, view.limit)))
    except TooMany:  # the description says so
        return Readings({}, {})
    readers = (_Reader(view, stage, prims, each) for each in (listed_schemas, applied_schemas))
    return Readings(*(reader.describe() for reader in readers))


class _Reader:
    def __init__(
        self, view: StageView, stage: Stage, prims: list[Usd.Prim], schemas_of: _Schemas
    ) -> None:
        mechanism = self._mechanism = stage.mechanism
        self._view, self._schemas_of = view, schemas_of
        self._prims = {str(prim.GetPath()): prim for prim in prims}
        self._decimals = decimals_for(view.units.meters)
        joints = (path for path, joint in mechanism.joints.items() if joint.on_stage)
        self._joints = _short_names(j for j in joints if is_plainly_defined(view.prim(j)))
        self._bodies = _short_names(path for path in mechanism.bodies if path in self._prims)
        self._enabled = {path for path in self._bodies if mechanism.bodies[path].enabled}

    def describe(self) -> Prims:
        def having(api: str) -> list[str]:
            return [path for path, prim in self._prims.items() if api in self._schemas_of(prim)]

        colliders: dict[str, list[Values]] = {body: [] for body in ("", *self._bodies)}
        for path in having(COLLISION_API):
            colliders[nearest(path, self._enabled)].append(self._view.values(path))
        units, default_prim = self._view.units, self._view.stage.GetDefaultPrim()
        lines: Lines = {}
        lines["stage", STAGE] = {
            "metersPerUnit": numbers_text([units.meters]),
            "kilogramsPerUnit": numbers_text([units.kilograms]),
            "upAxis": units.up_axis,
            "defaultPrim": str(default_prim.GetPath()) if default_prim else "",
        }
        for path, name in self._bodies.items():
            own = self._body(self._mechanism.bodies[path])
            lines["body", _title(path, name)] = {**own, **self._colliders(path, colliders[path])}
        for path, name in self._joints.items():
            lines["joint", _title(path, name)] = self._joint(self._mechanism.joints[path])
        for path, name in _short_names(having(ROOT_API)).items():
            lines["root", _title(path, name)] = {}
        tolerances = dict.fromkeys(_LENGTHS, 1.5 * 10**-self._decimals)
        return {
            name: prim._replace(tolerances=tolerances, same_share=_SAME_SHARE)
            for name, prim in described(lines).items()
        }

    def _lengths(self, numbers: Iterable[float]) -> str:
        return rounded_text(numbers, self._decimals)

    def _pose(self, pose: Pose, ending: object = "") -> Fields:
        position = self._lengths(times(pose.position, 1 / self._view.meters))
        return {f"pos{ending}": position, f"rot{ending}": rotation_text(pose.rotation)}

    def _body(self, body: Body) -> Fields:
        values, parent = self._view.values(body.path), parent_of(body.path)
        above = nearest(parent, self._enabled) or nearest(parent, self._bodies)
        fields = {
            "disabled": "" if body.enabled else "yes",
            "kinematic": "yes" if body.kinematic else "",
            **self._pose(self._mechanism.pose_of(above).inverse() @ body.pose),
            "scale": numbers_text(body.scale),
        }
        if MASS_API in listed_schemas(values.prim):
            axes = Gf.Quatd(*values.read("physics:principalAxes")).GetNormalized()
            fields |= {
                "mass": _unless_zero(values.read("physics:mass")),
                "density": _unless_zero(values.read("physics:density")),
                "com": self._lengths(_centre_of_mass(values)),
                "inertia": _unless_zero(*values.read("physics:diagonalInertia")),
                "axes": rotation_text([axes.real, *axes.imaginary]),
            }
        return fields

    def _colliders(self, body: str, colliders: Sequence[Values]) -> Fields:
        view = self._view
        into_body = view.transforms.placement(body).without_scale().GetInverse()
        boxes, centres_of_mass, densities = [], [], set()
        for each in colliders:
            matrix = view.transforms.matrix(each.prim) * into_body
            if (bounds := view.shapes.of(each.prim).bounds) is not None:
                boxes.append(Gf.BBox3d(bounds, matrix).ComputeAlignedRange())
            if each.path != body and (centre := _centre_of_mass(each)):
                centres_of_mass.append(matrix.Transform(Gf.Vec3d(*centre)))
            if not (_has_mass(each) or _has_mass(view.values(body))):
                densities.add(self._material_density(each.prim))
        weighed = [c for c in colliders if c.path != body and MASS_API in listed_schemas(c.prim)]
        densities |= {each.read("physics:density") for each in weighed}
        inertias = [each.read("physics:diagonalInertia") for each in weighed]
        kinds = Counter(map(_kind_of, colliders))
        box = functools.reduce(Gf.Range3d.GetUnion, boxes, Gf.Range3d())
        return {
            "colliders": "+".join(f"{n}*{k}" if n > 1 else k for k, n in sorted(kinds.items())),
            "size": self._lengths(box.GetSize()) if boxes else "",
            "centre": self._lengths(box.GetMidpoint()) if boxes else "",
            "mean": self._lengths(_mean([b.GetMidpoint() for b in boxes])) if boxes[1:] else "",
            "colliderCom": self._lengths(_mean(centres_of_mass)),
            "colliderInertia": _unless_zero(*_mean(inertias)),
            "colliderMass": _unless_zero(sum(each.read("physics:mass") for each in weighed)),
            "colliderDensity": _unless_zero(*sorted(densities - {0})),
        }

    def _material_density(self, collider: Usd.Prim) -> float:
        material, _ = UsdShade.MaterialBindingAPI(collider).ComputeBoundMaterial("physics")
        if not (material and "PhysicsMaterialAPI" in self._schemas_of(material.GetPrim())):
            return 0
        return float(self._view.values(str(material.GetPath())).read("physics:density"))

    def _joint(self, joint: Joint) -> Fields:
        values = self._view.values(joint.path)
        fields = {
            "type": joint.type_name if joint.kind in ("vendor", "unknown") else joint.kind,
            "disabled": "yes" if joint.state == "disabled" else "",
            "excluded": "yes" if joint.excluded else "",
            **dict(_limits(values, joint.kind)),
            **self._mimics(values),
        }
        for side, (end, frame) in enumerate(zip(joint.ends, joint.frames, strict=True)):
            is_world = end.fault in ("empty", "static")
            no_body = "world" if is_world else f"{end.fault or 'dormant'}:{end.target}"
            fields[f"body{side}"] = self._bodies.get(end.body, no_body)
            fields |= self._pose(frame, side)
        if joint.kind in ("revolute", "prismatic", "spherical"):
            fields["axis"] = "XYZ"[joint.direction]
        for name in ("breakForce", "breakTorque"):
            fields[name] = _unless_endless(values.read(f"physics:{name}"))
        usual = {"revolute": "angular", "prismatic": "linear"}.get(joint.kind)
        for name in values.instances_of("PhysicsDriveAPI"):
            prefix = "" if name == usual else f"{name}."
            fields |= {prefix + key: text for key, text in _drive(values, name).items()}
        return fields

    def _mimics(self, joint: Values) -> Fields:
        leaders, gearings, offsets = [], [], []
        for name, _, axis in (schema.partition(":") for schema in joint.schemas):
            if name == "PhysxMimicJointAPI":
                prefix, words = f"physxMimicJoint:{axis}:", ("referenceJoint", "gearing", "offset")
            elif name == "NewtonMimicAPI" and joint.read("newton:mimicEnabled"):
                prefix, words = "newton:mimic", ("Joint", "Coef1", "Coef0")
            else:
                continue
            leader = next(iter(joint.targets(prefix + words[0])), "")
            leaders.append(self._joints.get(leader, f"missing:{leader}"))
            gearings.append(joint.read(prefix + words[1]))
            offsets.append(joint.read(prefix + words[2]))
        return {
            "mimics": "+".join(leaders),
            "gearing": numbers_text(gearings),
            "mimicOffset": _unless_zero(*offsets),
        }


def _title(path: str, short_name: str) -> str:
    """A nested robot's paths reach hundreds of characters, so the middle of a long one goes."""
    shortened = f"/{path.split('/')[1]}/.../{short_name}"
    return shortened if len(path) > max(_LONGEST_PATH, len(shortened)) else path


def _short_names(paths: Iterable[str]) -> dict[str, str]:
    """Name each prim by as few of its path's last names as tell it from the others."""
    names, unnamed, length = {}, list(paths), 0
    while unnamed:
        length += 1
        tails = {path: "/".join(path.split("/")[-length:]) for path in unnamed}
        uses = Counter(tails.values())
        names.update({path: tail for path, tail in tails.items() if uses[tail] == 1})
        unnamed = [path for path in unnamed if path not in names]
    return names


def _limits(joint: Values, kind: str) -> Iterator[tuple[str, str]]:
    if kind in ("revolute", "prismatic"):
        limits = _range(joint, "physics:lowerLimit", "physics:upperLimit")
        yield "limits", numbers_text(limits) if limits != _FREE else ""
    elif kind == "spherical":
        angles = [joint.read(f"physics:coneAngle{n}Limit") for n in "01"]
        yield "limits", "" if max(angles) < 0 else numbers_text(angles)
    elif kind == "distance":
        yield "limits", numbers_text(joint.read(f"physics:{end}Distance") for end in ("min", "max"))
    elif kind == "generic":
        locked = []
        for axis in sorted(joint.instances_of("PhysicsLimitAPI")):
            low, high = _range(joint, f"limit:{axis}:physics:low", f"limit:{axis}:physics:high")
            if low > high:
                locked.append(axis)
            elif (low, high) != _FREE:
                yield f"{axis}.limits", numbers_text([low, high])
        yield "locked", "+".join(locked)


def _range(joint: Values, low_name: str, high_name: str) -> tuple[float, float]:
    low, high = joint.read(low_name), joint.read(high_name)
    if math.isinf(low) and math.isinf(high):  # in either order
        return _FREE
    return -math.inf if low <= -_NO_LIMIT else low, math.inf if high >= _NO_LIMIT else high


def _drive(joint: Values, name: str) -> Fields:
    prefix = f"drive:{name}:physics:"
    return {
        "drive": "acceleration" if joint.read(f"{prefix}type") == "acceleration" else "force",
        "stiffness": _unless_zero(joint.read(f"{prefix}stiffness")),
        "damping": _unless_zero(joint.read(f"{prefix}damping")),
        "maxForce": _unless_endless(joint.read(f"{prefix}maxForce")),
        "target": _unless_zero(joint.read(f"{prefix}targetPosition")),
        "speed": _unless_zero(joint.read(f"{prefix}targetVelocity")),
    }


def _kind_of(collider: Values) -> str:
    kind: str = collider.prim.GetTypeName() or "untyped"
    approximation = collider.read("physics:approximation")
    if MESH_COLLISION_API in listed_schemas(collider.prim) and approximation not in ("", "none"):
        kind += f":{approximation}"
    return kind if collider.read("physics:collisionEnabled", True) else f"{kind}:off"


def _centre_of_mass(values: Values) -> Sequence[float]:
    centre: Sequence[float] = values.read("physics:centerOfMass")
    return centre if all(map(math.isfinite, centre)) else ()


def _has_mass(values: Values) -> bool:
    is_stated = values.read("physics:mass") or values.read("physics:density")
    return bool(is_stated) and MASS_API in listed_schemas(values.prim)


def _unless_zero(*numbers: float) -> str:
    text = numbers_text(numbers)
    return text if text.strip("0, ") else ""


def _unless_endless(number: float) -> str:
    return "" if number >= _ENDLESS else numbers_text([number])


def _mean(vectors: Sequence[Iterable[float]]) -> list[float]:
    return [sum(axis) / len(axis) for axis in zip(*vectors, strict=True)]

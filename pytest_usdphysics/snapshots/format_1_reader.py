"""A stage as the lines of a format 1 snapshot. It is read only for an asset that has such a file.

These are the values that release 0.1 read, right or wrong. So they don't come from the Mechanism,
whose readings follow the engines and may be corrected.
"""

from __future__ import annotations

import functools
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from pxr import Gf, Sdf, Usd, UsdGeom, UsdShade, Vt

from ..model.parts import (
    BODY_API,
    COLLISION_API,
    MASS_API,
    MESH_COLLISION_API,
    ROOT_API,
    End,
    Joint,
)
from ..model.paths import nearest, parent_of
from ..model.stage import Stage
from ..model.vendors import with_included
from ..usd.search import TooMany
from ..usd.shapes import START, mesh_arrays
from ..usd.values import stage_number, targets_of
from ..usd.view import StageView
from .describing import find_physics, is_plainly_defined, without_prototypes
from .format_1 import Fields, Line, Readings, Writer

_LONGEST_PATH = 50
_NO_LIMIT = 0.5e38
_ZERO = (0.0, 0.0, 0.0)


def read(view: StageView, stage: Stage) -> Readings:
    unit = stage_number(view.stage, "metersPerUnit", 0.01)
    try:
        prims = {
            str(p.GetPath()): p for p in without_prototypes(find_physics(view.stage, view.limit))
        }
    except TooMany:  # the description says so
        return Readings(unit, ())
    reader = _Reader(view, stage, prims, Writer(unit))
    may_differ = any(with_included(_listed(prim)) != _listed(prim) for prim in prims.values())
    return Readings(unit, reader.lines(False), reader.lines(True) if may_differ else None)


class _Placement(NamedTuple):
    matrix: Gf.Matrix4d
    rotation: Gf.Quatd

    def seen(self, position: Gf.Vec3d, rotation: Gf.Quatd) -> tuple[Gf.Vec3d, list[float]]:
        """Return a pose in the world as it is seen from here."""
        back = self.rotation.GetInverse()
        turn = back * rotation
        offset = position - self.matrix.ExtractTranslation()
        return back.Transform(offset), [turn.real, *turn.imaginary]


class _Reader:
    def __init__(
        self, view: StageView, stage: Stage, prims: dict[str, Usd.Prim], writer: Writer
    ) -> None:
        self._view, self._prims, self._write = view, prims, writer
        joints = stage.mechanism.joints.values()
        self._joints = {j.path: j for j in joints if j.on_stage and self._is_seen(j.path)}
        self._bodies = _short_names(self._having(BODY_API, is_installed=True))
        self._enabled = {
            b for b in self._bodies if _get(prims[b], "physics:rigidBodyEnabled", True)
        }
        self._joint_names = _short_names(self._joints)

    def lines(self, is_installed: bool) -> list[Line]:
        """`is_installed` tells whether USD knew the vendors' schemas."""
        stage, write = self._view.stage, self._write
        colliders: dict[str, list[Usd.Prim]] = {body: [] for body in ("", *self._bodies)}
        for path in self._having(COLLISION_API, is_installed):
            colliders[nearest(path, self._enabled)].append(self._prims[path])
        default_prim = stage.GetDefaultPrim()
        about_stage = {
            "metersPerUnit": write.numbers(stage_number(stage, "metersPerUnit", 0.01)),
            "kilogramsPerUnit": write.numbers(stage_number(stage, "kilogramsPerUnit", 1)),
            "upAxis": str(stage.GetMetadata("upAxis")),
            "defaultPrim": str(default_prim.GetPath()) if default_prim else "",
        }
        roots = _short_names(self._having(ROOT_API, is_installed))
        return [
            _line("stage", "/", "", about_stage),
            *(
                _line(
                    "body",
                    path,
                    name,
                    {**self._body(path), **self._colliders(path, colliders[path])},
                )
                for path, name in self._bodies.items()
            ),
            *(
                _line("joint", path, name, self._joint(self._joints[path]))
                for path, name in self._joint_names.items()
            ),
            *(_line("root", path, name, {}) for path, name in roots.items()),
        ]

    def _is_seen(self, path: str) -> bool:
        return path in self._prims or is_plainly_defined(self._view.prim(path))

    def _having(self, api: str, is_installed: bool) -> list[str]:
        schemas = _schemas if is_installed else _listed
        return sorted(path for path, prim in self._prims.items() if api in schemas(prim))

    def _placement(self, path: str) -> _Placement:
        matrix = self._view.transforms.matrix(self._view.prim(path)) if path else Gf.Matrix4d(1)
        return _Placement(matrix, Gf.Transform(matrix).GetRotation().GetQuat())

    def _body(self, path: str) -> Fields:
        prim, write, own = self._prims[path], self._write, self._placement(path)
        above = nearest(parent_of(path), self._enabled) or nearest(parent_of(path), self._bodies)
        position, rotation = self._placement(above).seen(
            own.matrix.ExtractTranslation(), own.rotation
        )
        scale = write.numbers(*Gf.Transform(own.matrix).GetScale())
        fields = {
            "disabled": "" if path in self._enabled else "yes",
            "kinematic": "yes" if _get(prim, "physics:kinematicEnabled", False) else "",
            "pos": write.offset(position),
            "rot": write.rotation(rotation),
            "scale": "" if scale == "1,1,1" else scale,
        }
        if MASS_API in _listed(prim):
            axes = _get(prim, "physics:principalAxes", (0.0, *_ZERO))
            fields |= {
                "mass": write.unless_zero(_get(prim, "physics:mass", 0.0)),
                "density": write.unless_zero(_get(prim, "physics:density", 0.0)),
                "com": write.lengths(_centre_of_mass(prim)),
                "inertia": write.unless_zero(*_get(prim, "physics:diagonalInertia", _ZERO)),
                "axes": write.rotation(axes) if any(axes) else "",
            }
        return fields

    def _colliders(self, path: str, colliders: Sequence[Usd.Prim]) -> Fields:
        body, write, place = self._prims[path], self._write, self._placement(path)
        frame = Gf.Matrix4d(1).SetRotateOnly(place.rotation)
        into_body = frame.SetTranslateOnly(place.matrix.ExtractTranslation()).GetInverse()
        boxes, centres_of_mass, densities = [], [], set()
        for prim in colliders:
            matrix = self._view.transforms.matrix(prim) * into_body
            if (bounds := _bounds(prim)) is not None:
                boxes.append(Gf.BBox3d(bounds, matrix).ComputeAlignedRange())
            if prim != body and (centre := _centre_of_mass(prim)):
                centres_of_mass.append(tuple(matrix.Transform(Gf.Vec3d(*centre))))
            if not (_has_mass(prim) or _has_mass(body)):
                densities.add(_material_density(prim))
        weighed = [prim for prim in colliders if prim != body and MASS_API in _listed(prim)]
        densities |= {_get(prim, "physics:density", 0.0) for prim in weighed}
        inertias = [_get(prim, "physics:diagonalInertia", _ZERO) for prim in weighed]
        kinds = Counter(map(_kind_of, colliders))
        box = functools.reduce(Gf.Range3d.GetUnion, boxes, Gf.Range3d())
        centres = [tuple(each.GetMidpoint()) for each in boxes]
        return {
            "colliders": "+".join(f"{n}*{k}" if n > 1 else k for k, n in sorted(kinds.items())),
            "size": write.lengths(box.GetSize()) if boxes else "",
            "centre": write.offset(box.GetMidpoint()) if boxes else "",
            "mean": write.offset(_mean(centres)) if len(centres) > 1 else "",
            "colliderCom": write.lengths(_mean(centres_of_mass)),
            "colliderInertia": write.unless_zero(*_mean(inertias)),
            "colliderMass": write.unless_zero(sum(_get(p, "physics:mass", 0.0) for p in weighed)),
            "colliderDensity": write.unless_zero(*sorted(densities - {0})),
        }

    def _joint(self, joint: Joint) -> Fields:
        prim, write = self._view.prim(joint.path), self._write
        fields = {
            "type": joint.type_name if joint.kind in ("vendor", "unknown") else joint.kind,
            "disabled": "" if _get(prim, "physics:jointEnabled", True) else "yes",
            "excluded": "yes" if _get(prim, "physics:excludeFromArticulation", False) else "",
            **self._end(prim, 0, joint.end0),
            **self._end(prim, 1, joint.end1),
            **dict(self._limits(prim, joint.kind)),
            **self._mimics(prim),
        }
        if joint.kind in ("revolute", "prismatic", "spherical"):
            axis = _get(prim, "physics:axis", "X")
            fields["axis"] = axis if axis in ("Y", "Z") else "X"
        for name in ("breakForce", "breakTorque"):
            fields[name] = write.unless_endless(_get(prim, f"physics:{name}", math.inf))
        usual = {"revolute": "angular", "prismatic": "linear"}.get(joint.kind)
        for name in _instances(prim, "PhysicsDriveAPI"):
            prefix = "" if name == usual else f"{name}."
            drive = self._drive(prim, f"drive:{name}:physics:")
            fields |= {prefix + key: text for key, text in drive.items()}
        return fields

    def _end(self, prim: Usd.Prim, side: int, end: End) -> Fields:
        """The frame is given as its body sees it, whichever prim in the body is the target."""
        position = _get(prim, f"physics:localPos{side}", _ZERO)
        rotation = _get(prim, f"physics:localRot{side}", (1.0, *_ZERO))
        if end.body in self._bodies or end.is_world:
            target, body = self._placement(end.target), self._placement(end.body)
            turn = target.rotation
            if end.body and end.body != end.target:
                inside = (target.matrix * body.matrix.GetInverse()).RemoveScaleShear()
                turn = (body.rotation * inside.ExtractRotationQuat()).GetNormalized()
            turn = turn * Gf.Quatd(*rotation).GetNormalized()
            position, rotation = body.seen(target.matrix.Transform(Gf.Vec3d(*position)), turn)
        fault = (
            "world"
            if end.fault in ("empty", "static")
            else f"{end.fault or 'dormant'}:{end.target}"
        )
        return {
            f"body{side}": self._bodies.get(end.body, fault),
            f"pos{side}": self._write.offset(position),
            f"rot{side}": self._write.rotation(rotation),
        }

    def _limits(self, prim: Usd.Prim, kind: str) -> Iterator[tuple[str, str]]:
        write, free = self._write, (-math.inf, math.inf)
        if kind in ("revolute", "prismatic"):
            limits = _range(prim, "physics:lowerLimit", "physics:upperLimit")
            yield "limits", write.numbers(*limits) if limits != free else ""
        elif kind == "spherical":
            angles = [_get(prim, f"physics:coneAngle{n}Limit", -1.0) for n in "01"]
            yield "limits", "" if max(angles) < 0 else write.numbers(*angles)
        elif kind == "distance":
            lengths = (_get(prim, f"physics:{end}Distance", -1.0) for end in ("min", "max"))
            yield "limits", write.numbers(*lengths)
        elif kind == "generic":
            locked = []
            for axis in sorted(_instances(prim, "PhysicsLimitAPI")):
                low, high = _range(prim, f"limit:{axis}:physics:low", f"limit:{axis}:physics:high")
                if low > high:
                    locked.append(axis)
                elif (low, high) != free:
                    yield f"{axis}.limits", write.numbers(low, high)
            yield "locked", "+".join(locked)

    def _drive(self, prim: Usd.Prim, prefix: str) -> Fields:
        write, is_acceleration = self._write, _get(prim, f"{prefix}type", "") == "acceleration"
        return {
            "drive": "acceleration" if is_acceleration else "force",
            "stiffness": write.unless_zero(_get(prim, f"{prefix}stiffness", 0.0)),
            "damping": write.unless_zero(_get(prim, f"{prefix}damping", 0.0)),
            "maxForce": write.unless_endless(_get(prim, f"{prefix}maxForce", math.inf)),
            "target": write.unless_zero(_get(prim, f"{prefix}targetPosition", 0.0)),
            "speed": write.unless_zero(_get(prim, f"{prefix}targetVelocity", 0.0)),
        }

    def _mimics(self, prim: Usd.Prim) -> Fields:
        leaders, gearings, offsets = [], [], []
        for name, _, axis in (schema.partition(":") for schema in _schemas(prim)):
            if name == "PhysxMimicJointAPI":
                prefix, words = f"physxMimicJoint:{axis}:", ("referenceJoint", "gearing", "offset")
            elif name == "NewtonMimicAPI" and _any_number(prim, "newton:mimicEnabled", 1):
                prefix, words = "newton:mimic", ("Joint", "Coef1", "Coef0")
            else:
                continue
            leader = next(iter(targets_of(prim, prefix + words[0])), "")
            leaders.append(self._joint_names.get(leader, f"missing:{leader}"))
            gearings.append(_any_number(prim, prefix + words[1], 1))
            offsets.append(_any_number(prim, prefix + words[2], 0))
        return {
            "mimics": "+".join(leaders),
            "gearing": self._write.numbers(*gearings),
            "mimicOffset": self._write.unless_zero(*offsets),
        }


def _line(kind: str, path: str, short_name: str, fields: Fields) -> Line:
    """A nested robot's paths reach hundreds of characters, so the middle of a long one goes."""
    shortened = f"/{path.split('/')[1]}/.../{short_name}"
    name = shortened if len(path) > max(_LONGEST_PATH, len(shortened)) else path
    return Line(kind, name, path, {key: text for key, text in fields.items() if text})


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


def _listed(prim: Usd.Prim) -> list[str]:
    return list(prim.GetPrimTypeInfo().GetAppliedAPISchemas())


def _schemas(prim: Usd.Prim) -> list[str]:
    return with_included(_listed(prim))


def _instances(prim: Usd.Prim, api: str) -> list[str]:
    return [name.partition(":")[2] for name in _listed(prim) if name.startswith(f"{api}:")]


def _get(prim: Usd.Prim, name: str, fallback: Any) -> Any:
    """Return the strongest value that has the schema's type, which the fallback shows."""
    shape = len(fallback) if isinstance(fallback, tuple) else type(fallback)
    type_name = {bool: "bool", float: "float", str: "token", 3: "float3", 4: "quatf"}[shape]
    attribute = prim.GetAttribute(name)
    for spec in attribute.GetPropertyStack() if attribute else ():
        if not isinstance(spec, Sdf.AttributeSpec) or (value := spec.default) is None:
            continue
        if isinstance(value, Sdf.ValueBlock):
            break
        if spec.typeName.type == Sdf.ValueTypeNames.Find(type_name).type:
            return (
                (value.real, *value.imaginary)
                if shape == 4
                else tuple(value)
                if shape == 3
                else value
            )
    return fallback


def _any_number(prim: Usd.Prim, name: str, fallback: float) -> float:
    value = attribute.Get() if (attribute := prim.GetAttribute(name)) else None
    return float(value) if isinstance(value, int | float) else fallback


def _range(prim: Usd.Prim, low_name: str, high_name: str) -> tuple[float, float]:
    low, high = _get(prim, low_name, -math.inf), _get(prim, high_name, math.inf)
    if math.isinf(low) and math.isinf(high):  # in either order
        return -math.inf, math.inf
    return -math.inf if low <= -_NO_LIMIT else low, math.inf if high >= _NO_LIMIT else high


def _centre_of_mass(prim: Usd.Prim) -> Sequence[float]:
    centre: Sequence[float] = _get(prim, "physics:centerOfMass", (-math.inf,) * 3)
    return centre if all(map(math.isfinite, centre)) else ()


def _has_mass(prim: Usd.Prim) -> bool:
    is_stated = _get(prim, "physics:mass", 0.0) or _get(prim, "physics:density", 0.0)
    return bool(is_stated) and MASS_API in _schemas(prim)


def _material_density(collider: Usd.Prim) -> float:
    material = UsdShade.MaterialBindingAPI(collider).ComputeBoundMaterial("physics")[0].GetPrim()
    is_physical = material and "PhysicsMaterialAPI" in _schemas(material)
    return float(_get(material, "physics:density", 0.0)) if is_physical else 0.0


def _kind_of(collider: Usd.Prim) -> str:
    kind: str = collider.GetTypeName() or "untyped"
    approximation = _get(collider, "physics:approximation", "")
    if MESH_COLLISION_API in _listed(collider) and approximation not in ("", "none"):
        kind += f":{approximation}"
    return kind if _get(collider, "physics:collisionEnabled", True) else f"{kind}:off"


def _bounds(prim: Usd.Prim) -> Gf.Range3d | None:
    """Return the box in a collider's own space, or None if it is empty."""
    if not prim.IsA(UsdGeom.Gprim):
        cache = UsdGeom.BBoxCache(START, UsdGeom.Imageable.GetOrderedPurposeTokens(), False, True)
        bounds = cache.ComputeUntransformedBound(prim).ComputeAlignedRange()
        return None if bounds.IsEmpty() else bounds
    if prim.IsA(UsdGeom.Mesh):
        points, indices, counts = (array.Get(START) for array in mesh_arrays(prim))
        is_typed = isinstance(points, Vt.Vec3fArray) and isinstance(indices, Vt.IntArray)
        if not (is_typed and len(points) and len(indices) and counts):
            return None
    extent = UsdGeom.Boundable.ComputeExtentFromPlugins(UsdGeom.Boundable(prim), START)
    return Gf.Range3d(Gf.Vec3d(extent[0]), Gf.Vec3d(extent[1])) if extent else None


def _mean(vectors: Sequence[Sequence[float]]) -> list[float]:
    return [sum(axis) / len(axis) for axis in zip(*vectors, strict=True)]

"""A stage as the lines of a format 1 snapshot."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from ...model.facts import Body, End, Joint, Stage
from ...model.optional_facts import Collider, Drive, Motion, bounds_of
from .fields import Fields, Mechanics, Subject, Writer, short_names

_LONGEST_PATH = 50


def describe(stage: Stage) -> tuple[Mechanics, dict[Subject, str]]:
    """Return what a snapshot says of one selection, and the path of each prim in it."""
    return _Describer(stage).describe()


class _Describer:
    def __init__(self, stage: Stage) -> None:
        self._stage, self._write = stage, Writer(stage.meters_per_unit)
        self._joints = [joint for joint in stage.joints if joint.on_stage]
        self._body_names = short_names(body.path for body in stage.bodies)
        self._joint_names = short_names(joint.path for joint in self._joints)

    def describe(self) -> tuple[Mechanics, dict[Subject, str]]:
        stage, units = self._stage, self._stage.units
        root_names = short_names(root.path for root in stage.roots)
        about_stage = {
            "metersPerUnit": self._write.numbers(stage.meters_per_unit),
            "kilogramsPerUnit": self._write.numbers(units.kilograms_per_unit),
            "upAxis": units.up_axis,
            "defaultPrim": stage.default_prim,
        }
        prims: list[tuple[str, str, str, Fields]] = [
            *(("body", b.path, self._body_names[b.path], self._body(b)) for b in stage.bodies),
            *(("joint", j.path, self._joint_names[j.path], self._joint(j)) for j in self._joints),
            *(("root", root.path, root_names[root.path], {}) for root in stage.roots),
        ]
        mechanics, paths = {Subject("stage", "/"): _given(about_stage)}, {}
        for kind, path, name, fields in prims:
            subject = Subject(kind, _title(path, name))
            mechanics[subject], paths[subject] = _given(fields), path
        return mechanics, paths

    def _body(self, body: Body) -> Fields:
        stage, write = self._stage, self._write
        pose, mass = stage.poses[body.path], stage.masses[body.path]
        scale = write.numbers(*pose.scale)
        fields = {
            "disabled": "" if body.enabled else "yes",
            "kinematic": "yes" if body.kinematic else "",
            "pos": write.offset(pose.position),
            "rot": write.rotation(pose.rotation),
            "scale": "" if scale == "1,1,1" else scale,
        }
        if mass.is_applied:
            fields |= {
                "mass": write.unless_zero(mass.mass),
                "density": write.unless_zero(mass.density),
                "com": write.lengths(mass.centre),
                "inertia": write.unless_zero(*mass.inertia),
                "axes": write.rotation(mass.axes) if any(mass.axes) else "",
            }
        return {**fields, **self._colliders(stage.colliders[body.path])}

    def _colliders(self, colliders: Sequence[Collider]) -> Fields:
        write, box = self._write, bounds_of(colliders)
        kinds = Counter(map(_kind_of, colliders))
        masses = [collider.mass for collider in colliders if collider.mass.is_applied]
        centres = [collider.box.centre for collider in colliders if collider.box]
        densities = {mass.density for mass in masses} | {
            collider.material.density for collider in colliders if collider.material
        }
        return {
            "colliders": "+".join(f"{n}*{k}" if n > 1 else k for k, n in sorted(kinds.items())),
            "size": write.lengths(box.size) if box else "",
            "centre": write.offset(box.centre) if box else "",
            "mean": write.offset(_mean(centres)) if len(centres) > 1 else "",
            "colliderCom": write.lengths(_mean([c.centre_of_mass for c in colliders])),
            "colliderInertia": write.unless_zero(*_mean([mass.inertia for mass in masses])),
            "colliderMass": write.unless_zero(sum(mass.mass for mass in masses)),
            "colliderDensity": write.unless_zero(*sorted(densities - {0})),
        }

    def _joint(self, joint: Joint) -> Fields:
        write, motion = self._write, self._stage.motions[joint.path]
        has_axis = joint.kind in ("revolute", "prismatic", "spherical")
        fields = {
            "type": joint.type_name if joint.kind in ("vendor", "unknown") else joint.kind,
            "disabled": "yes" if joint.state == "disabled" else "",
            "excluded": "yes" if joint.excluded else "",
            "body0": self._end(joint.end0),
            "body1": self._end(joint.end1),
            "axis": "XYZ"[motion.axis] if has_axis else "",
            **dict(self._limits(joint, motion)),
        }
        for side, pose in enumerate(self._stage.frames_on_bodies[joint.path]):
            fields[f"pos{side}"] = write.offset(pose.position)
            fields[f"rot{side}"] = write.rotation(pose.rotation)
        for name, strength in joint.breaks.items():
            fields[name] = write.unless_endless(strength)
        usual = {"revolute": "angular", "prismatic": "linear"}.get(joint.kind)
        for name, drive in motion.drives.items():
            if drive.is_applied:
                prefix = "" if name == usual else f"{name}."
                fields |= {prefix + key: text for key, text in self._drive(drive).items()}
        if mimics := self._stage.mimics.get(joint.path):
            leaders = (self._joint_names.get(m.leader, f"missing:{m.leader}") for m in mimics)
            fields["mimics"] = "+".join(leaders)
            fields["gearing"] = write.numbers(*(mimic.gearing for mimic in mimics))
            fields["mimicOffset"] = write.unless_zero(*(mimic.offset for mimic in mimics))
        return fields

    def _end(self, end: End) -> str:
        if end.body:
            return self._body_names[end.body]
        return "world" if end.fault in ("empty", "static") else f"{end.fault}:{end.target}"

    def _limits(self, joint: Joint, motion: Motion) -> Iterator[tuple[str, str]]:
        locked = []
        for axis, limit in sorted(motion.limits.items()):
            if joint.kind == "generic" and limit.low > limit.high:
                locked.append(axis)
            elif limit != (-math.inf, math.inf) and not (axis == "cone" and max(limit) < 0):
                key = f"{axis}.limits" if joint.kind == "generic" else "limits"
                yield key, self._write.numbers(*limit)
        yield "locked", "+".join(locked)

    def _drive(self, drive: Drive) -> Fields:
        write = self._write
        return {
            "drive": "acceleration" if drive.is_acceleration else "force",
            "stiffness": write.unless_zero(drive.stiffness),
            "damping": write.unless_zero(drive.damping),
            "maxForce": write.unless_endless(drive.max_force),
            "target": write.unless_zero(drive.target_position),
            "speed": write.unless_zero(drive.target_velocity),
        }


def _title(path: str, short_name: str) -> str:
    """A nested robot's paths reach hundreds of characters, so drop the middle of a long one."""
    top = path.split("/")[1]
    shortened = f"/{top}/.../{short_name}"
    return shortened if len(path) > max(_LONGEST_PATH, len(shortened)) else path


def _mean(vectors: Sequence[Sequence[float]]) -> list[float]:
    return [sum(axis) / len(axis) for axis in zip(*filter(None, vectors), strict=True)]


def _kind_of(collider: Collider) -> str:
    kind = collider.type_name or "untyped"
    if collider.has_mesh_api and collider.approximation not in ("", "none"):
        kind += f":{collider.approximation}"
    return kind if collider.enabled else f"{kind}:off"


def _given(fields: Mapping[str, str]) -> Fields:
    return {key: text for key, text in fields.items() if text}

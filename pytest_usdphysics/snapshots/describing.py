"""Reading a stage's description.

Values are taken by their namespace, on any prim, so no list of attributes has to keep up with the
engines. Only what is authored counts: a fallback would depend on which schemas are installed.
"""

import functools
from collections.abc import Iterator

from pxr import Sdf, Usd, UsdGeom, UsdShade

from ..model.parts import BODY_API, COLLISION_API, ROOT_API
from ..model.paths import ancestors, parent_of
from ..model.stage import Stage
from ..model.vendors import with_included
from ..usd.values import applied_schemas, listed_schemas, targets_of
from ..usd.view import StageView
from ..usd.walking import Search, TooMany, in_stage_order, state_of, walk
from .described_values import (
    PoseDescriber,
    ShapeDescriber,
    animated_transform,
    animation_texts,
    default_text,
    value_text,
)
from .description import (
    APPLIED,
    EXPLICIT,
    NAMESPACES,
    STAGE,
    DescribedPrim,
    Description,
    idle_default,
    numbers_text,
    paths_text,
    topic_of,
)

_PHYSICS_BINDING = "material:binding:physics"
_ROLES_BY_SCHEMA = {BODY_API: "body", COLLISION_API: "collider"}
_ROLES_BY_TYPE = {
    "Material": "material",
    "PhysicsScene": "scene",
    "PhysicsCollisionGroup": "group",
    "PointInstancer": "instancer",
    "MjcActuator": "actuator",
    "MjcTendon": "tendon",
}
# The order of these targets means nothing, and neither does where they stand in the world.
_SETS_OF_PRIMS = ("physics:filtered", "collection:", "material:")
# The prim in whose space each of these positions is given; None for the prim that has it.
_POSITIONS = {
    "physics:localPos0": "physics:body0",
    "physics:localPos1": "physics:body1",
    "physics:centerOfMass": None,
}
_MASSES = ("physics:mass", "physics:density", "physics:diagonalInertia")
_LOOKS = ("visibility", "purpose", "proxyPrim", "extent", "xformOpOrder")


def describe(view: StageView, stage: Stage) -> Description:
    try:
        prims = find_physics(view.stage, view.limit)
        description = Description(_Describer(view).describe(prims))
        if len(fewer := _without_prototypes(prims)) < len(prims):
            return description._replace(without_prototypes=_Describer(view).describe(fewer))
    except TooMany as error:
        cause = f"has {error.number:,} {error.what}, more than the limit of {view.limit:,}"
        return Description(too_large=cause)
    return description


class _Entry:
    """A prim, with what has been described of it so far."""

    def __init__(self, prim: Usd.Prim, role: str) -> None:
        self.prim = prim
        # Those that are authored, whether they are installed or not.
        self.schemas = sorted(filter(_is_physics_schema, listed_schemas(prim)))
        self.role = role or _role_of(prim, self.schemas)
        self.values = {"type": prim.GetTypeName() or "none"} | dict.fromkeys(self.schemas, APPLIED)
        self.tolerances: dict[str, float] = {}

    @property
    def is_body(self) -> bool:
        return BODY_API in self.schemas and state_of(self.prim) == "enabled"

    @property
    def has_shape(self) -> bool:
        if self.role == "shape":  # MuJoCo's converter marks the meshes that are only to be seen
            return self.schemas != ["MjcImageableAPI"]
        if self.role == "body":
            return COLLISION_API in with_included(self.schemas)
        return self.role in ("collider", "instancer")

    def has_pose(self, *, is_target: bool) -> bool:
        if self.role == "target" or (is_target and self.role in ("prim", "root", "shape")):
            return True
        is_marked = self.role == "prim" and bool(self.schemas)
        return BODY_API in self.schemas or (is_marked and self.prim.IsA(UsdGeom.Xformable))


class _Describer:
    def __init__(self, view: StageView) -> None:
        self._view, self._poses, self._shapes = view, PoseDescriber(view), ShapeDescriber()
        self._entries: dict[str, _Entry] = {}
        self._targets: set[str] = set()  # the prims that joints, tendons and the like hold on to

    def describe(self, prims: list[Usd.Prim]) -> dict[str, DescribedPrim]:
        entries = self._entries
        for prim in prims:
            self._add(prim)
        self._add_bare_shapes()
        for prim in filter(None, map(self._view.prim, self._targets - entries.keys())):
            self._add(prim, role="target")
        shaped = [path for path, entry in entries.items() if entry.has_shape]
        self._add_materials(shaped)
        self._add_groups(shaped)
        placed = {p for p, entry in entries.items() if entry.has_pose(is_target=p in self._targets)}
        placed.update(shaped)
        self._add_animations(placed)
        self._add_binding_schemas()
        self._mark_explicit_defaults()

        bodies = {path for path in placed if entries[path].is_body}
        described = {STAGE: DescribedPrim("stage", self._stage_values())}
        for path, entry in sorted(entries.items()):
            prim = DescribedPrim(entry.role, entry.values, entry.tolerances)
            described[path] = self._poses.add_to(prim, path, bodies) if path in placed else prim
        return described

    def _add(self, prim: Usd.Prim, role: str = "") -> None:
        self._entries[str(prim.GetPath())] = entry = _Entry(prim, role)
        type_name, schemas = prim.GetTypeName(), entry.schemas
        has_members = type_name == "PhysicsCollisionGroup" or any("Merge" in s for s in schemas)
        for name in sorted(prim.GetAuthoredPropertyNames()):
            if _is_physics_property(name):
                self._add_property(entry, name, name)
            elif has_members and name.startswith("collection:"):
                self._add_property(entry, name, f"groups:{name}")
            elif type_name.startswith("Physx") and ":" not in name and name not in _LOOKS:
                self._add_property(entry, name, f"physx:{name}")  # as on a particle system
        if entry.has_shape or role == "subset":
            shape = self._shapes.describe(prim)
            entry.values.update(shape.values)
            entry.tolerances.update(shape.tolerances)

    def _add_property(self, entry: _Entry, name: str, key: str) -> None:
        found = entry.prim.GetProperty(name)
        if isinstance(found, Usd.Attribute):
            decimals = self._decimals_of(entry.prim, name) if name in _POSITIONS else None
            if text := default_text(found, decimals):
                entry.values[key] = text
                if decimals is not None:
                    entry.tolerances[key] = 1.5 * 10**-decimals
            entry.values |= animation_texts(found, key)
        elif targets := targets_of(entry.prim, name):
            if name.startswith(_SETS_OF_PRIMS):
                targets.sort()
            else:
                self._targets.update(target for target in targets if "." not in target)
            entry.values[key] = paths_text(targets)

    def _decimals_of(self, prim: Usd.Prim, name: str) -> int:
        end = _POSITIONS[name]
        space = next(iter(targets_of(prim, end)), "") if end else str(prim.GetPath())
        return self._poses.decimals_in(space)

    def _add_bare_shapes(self) -> None:
        """PhysX may make a collider of a shape below a collider that is no shape itself."""
        visited = 0
        for prim in [entry.prim for entry in self._entries.values()]:
            if prim.IsA(UsdGeom.Gprim) or COLLISION_API not in applied_schemas(prim):
                continue
            for below in Usd.PrimRange(prim, Usd.TraverseInstanceProxies()):
                if (visited := visited + 1) > self._view.limit:
                    raise TooMany(visited, "or more prims inside colliders")
                if below.IsA(UsdGeom.Gprim) and str(below.GetPath()) not in self._entries:
                    self._add(below)

    def _add_materials(self, shaped: list[str]) -> None:
        """A shape may get its material from a prim above, or from a binding meant for looks."""
        entries = self._entries
        everything = (entry.values for entry in entries.values())
        if not any("PhysicsMaterialAPI" in v or v["type"] == "Material" for v in everything):
            return
        prims = [entries[path].prim for path in shaped]
        subsets = [
            child
            for prim in prims
            for child in prim.GetFilteredChildren(Usd.TraverseInstanceProxies())
            if child.IsA(UsdGeom.Subset)
        ]
        prims += subsets
        materials, _ = UsdShade.MaterialBindingAPI.ComputeBoundMaterials(prims, "physics")
        bound = {
            str(prim.GetPath()): name if (name := str(material.GetPath())) in entries else ""
            for prim, material in zip(prims, materials, strict=True)
        }
        for subset in subsets:
            path = str(subset.GetPath())
            if bound[path] != bound[parent_of(path)] or path in entries:
                self._add(subset, role="subset")
        for path, material in bound.items():
            if material and path in entries:
                entries[path].values["material"] = paths_text([material])

    def _add_binding_schemas(self) -> None:
        """Newton finds a material only with this schema. Where it binds just a look, it is idle."""
        for entry in self._entries.values():
            has_material = _PHYSICS_BINDING in entry.values or "material" in entry.values
            if has_material and entry.prim.HasAPI(UsdShade.MaterialBindingAPI):
                entry.values["MaterialBindingAPI"] = APPLIED

    def _mark_explicit_defaults(self) -> None:
        """Find the values that read like a default which no engine notices, and yet count."""
        entries = self._entries.values()
        # With this flag off, Newton lets jointed links collide unless their joint says otherwise.
        joints_decide = any(each.values.get("mjc:flag:filterparent") == "false" for each in entries)
        for entry in entries:
            for key in (*_MASSES, "physics:collisionEnabled"):
                if entry.values.get(key) != idle_default(key, entry.role):
                    continue
                if key in _MASSES:  # a tiny one is written as 0, but only 0 means "compute it"
                    counts = entry.prim.GetAttribute(key).Get() not in (0, (0, 0, 0))
                else:
                    counts = joints_decide and entry.role == "joint"
                if counts:
                    entry.values[key] += EXPLICIT

    def _add_groups(self, shaped: list[str]) -> None:
        """A group's collection may take in other collections, so ask USD who is in it."""
        queries = {
            path: Usd.CollectionAPI(entry.prim, "colliders").ComputeMembershipQuery()
            for path, entry in self._entries.items()
            if entry.role == "group"
        }
        for path in shaped:
            if groups := [group for group, query in queries.items() if query.IsPathIncluded(path)]:
                self._entries[path].values["groups"] = paths_text(sorted(groups))

    def _add_animations(self, placed: set[str]) -> None:
        """A pose is that of the default time. An animation above a prim moves it too."""
        for path in placed.union(*map(ancestors, placed)):
            if animation := animated_transform(prim := self._view.prim(path)):
                if path not in self._entries:
                    self._add(prim)
                self._entries[path].values.update(animation)

    def _stage_values(self) -> dict[str, str]:
        stage, units, entries = self._view.stage, self._view.units, self._entries
        values = {
            "stage:metersPerUnit": f"{units.meters:.6g}",
            "stage:kilogramsPerUnit": f"{units.kilograms:.6g}",
            "stage:upAxis": value_text(stage.GetMetadata("upAxis")),
        }
        if default_prim := stage.GetDefaultPrim():
            values["stage:defaultPrim"] = paths_text([default_prim.GetPath()])
        scenes = [path for path, entry in entries.items() if entry.values["type"] == "PhysicsScene"]
        if len(scenes) > 1:  # an engine that knows only one takes the first
            values["stage:firstScene"] = paths_text(in_stage_order(stage, scenes)[:1])
        if any("." in key for entry in entries.values() for key in entry.values):  # it is animated
            values["stage:timeCodesPerSecond"] = numbers_text([stage.GetTimeCodesPerSecond()])
        return values


def find_physics(stage: Usd.Stage, limit: int) -> list[Usd.Prim]:
    """Return the prims that have physics of their own, and the instancers that copy such prims."""
    search = Search(stage, "", lambda prim: 1 if _has_or_copies_physics(prim) else None)
    prims = list(filter(_has_or_copies_physics, search.candidates))
    if (total := sum(map(search.weight_in, search.instances))) > limit:
        raise TooMany(total, "prims with physics in instances")
    return prims + [prim for instance in search.instances for prim in search.prims_in(instance)]


def _without_prototypes(prims: list[Usd.Prim]) -> list[Usd.Prim]:
    """Keep those that a snapshot holds even if it doesn't cover the topic `prototypes`."""

    def is_kept(prim: Usd.Prim) -> bool:
        if prim.GetTypeName() != "PointInstancer" or _has_physics(prim):
            return True
        return not prim.IsInstanceProxy() and any(map(is_plainly_defined, _copied_physics(prim)))

    if not any(prim.GetTypeName() == "PointInstancer" for prim in prims):
        return prims
    return list(filter(is_kept, filter(is_plainly_defined, prims)))


def is_plainly_defined(prim: Usd.Prim) -> bool:
    """It is not if it is on the stage only because `with_prototypes` has put it there."""
    session = prim.GetStage().GetSessionLayer()
    specs = filter(None, map(session.GetPrimAtPath, prim.GetPath().GetPrefixes()))
    return all(spec.specifier != Sdf.SpecifierDef for spec in specs)


def _role_of(prim: Usd.Prim, schemas: list[str]) -> str:
    type_name, schemas = prim.GetTypeName(), with_included(schemas)
    if type_name.endswith("Joint"):
        return "joint"
    for schema, role in _ROLES_BY_SCHEMA.items():
        if schema in schemas:
            return role
    if type_name in _ROLES_BY_TYPE:
        return _ROLES_BY_TYPE[type_name]
    if ROOT_API in schemas:
        return "root"
    return "shape" if prim.IsA(UsdGeom.Gprim) else "prim"


@functools.lru_cache(maxsize=4096)
def _is_physics_property(name: str) -> bool:
    is_in_namespace = ":" in name and name[0].islower() and topic_of(name) in NAMESPACES
    return is_in_namespace or name == _PHYSICS_BINDING


def _is_physics_schema(name: str) -> bool:
    """Tell whether a prim type or an API schema belongs to UsdPhysics or to an engine."""
    return name.startswith(("Physics", "Physx", "OmniPhysics", "Newton", "Mjc"))


def _has_physics(prim: Usd.Prim) -> bool:
    return (
        _is_physics_schema(prim.GetTypeName())
        or any(map(_is_physics_schema, listed_schemas(prim)))
        or any(map(_is_physics_property, prim.GetAuthoredPropertyNames()))
    ) and state_of(prim) == "enabled"


def _has_or_copies_physics(prim: Usd.Prim) -> bool:
    is_instancer = prim.GetTypeName() == "PointInstancer" and state_of(prim) == "enabled"
    return _has_physics(prim) or (is_instancer and any(_copied_physics(prim)))


def _copied_physics(instancer: Usd.Prim) -> Iterator[Usd.Prim]:
    targets = targets_of(instancer, "prototypes")
    for prototype in filter(None, map(instancer.GetStage().GetPrimAtPath, targets)):
        yield from filter(_has_physics, walk(prototype))

"""Reading a stage's description.

Values are taken by their namespace, on any prim, so no list of attributes has to keep up with the
engines. Only what is authored counts: a fallback would depend on which schemas are installed.
"""

import functools
from collections.abc import Iterator

from pxr import Sdf, Usd, UsdGeom, UsdShade

from ..model.parts import BODY_API, COLLISION_API, ROOT_API
from ..model.paths import ancestors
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
        description = Description(_Describer(view, prims).describe())
        if len(fewer := _without_prototypes(prims)) < len(prims):
            return description._replace(without_prototypes=_Describer(view, fewer).describe())
    except TooMany as error:
        cause = f"has {error.number:,} {error.what}, more than the limit of {view.limit:,}"
        return Description(too_large=cause)
    return description


class _Describer:
    def __init__(self, view: StageView, prims: list[Usd.Prim]) -> None:
        self._usd_stage, self._limit = view.stage, view.limit
        self._prims = {str(prim.GetPath()): prim for prim in prims}
        self._units, self._poses, self._shapes = view.units, PoseDescriber(view), ShapeDescriber()
        self._values: dict[str, dict[str, str]] = {}
        self._tolerances: dict[str, dict[str, float]] = {}
        self._roles: dict[str, str] = {}
        self._targets: set[str] = set()  # the prims that joints, tendons and the like hold on to

    def describe(self) -> dict[str, DescribedPrim]:
        for path, prim in list(self._prims.items()):
            self._add(path, prim)
        self._add_bare_shapes()
        for path in self._targets - self._prims.keys():
            if prim := self._usd_stage.GetPrimAtPath(path):
                self._add(path, prim, role="target")
        shaped = list(filter(self._has_shape, self._prims))
        self._add_materials(shaped)
        self._add_groups(shaped)
        placed = {*shaped, *filter(self._has_pose, self._prims)}
        self._add_animations(placed)
        self._add_binding_schemas()
        self._mark_explicit_defaults()

        bodies = {path for path in placed if self._is_body(path)}
        described = {STAGE: DescribedPrim("stage", self._stage_values())}
        for path, values in sorted(self._values.items()):
            prim = DescribedPrim(self._roles[path], values, self._tolerances[path])
            described[path] = self._poses.add_to(prim, path, bodies) if path in placed else prim
        return described

    def _add(self, path: str, prim: Usd.Prim, role: str = "") -> None:
        schemas, type_name = _schemas_of(prim), prim.GetTypeName()
        self._prims[path], self._roles[path] = prim, role or _role_of(prim, schemas)
        self._values[path] = values = {"type": type_name or "none"}
        self._tolerances[path] = {}
        values.update(dict.fromkeys(schemas, APPLIED))
        has_members = type_name == "PhysicsCollisionGroup" or any("Merge" in s for s in schemas)
        for name in sorted(prim.GetAuthoredPropertyNames()):
            if _is_physics_property(name):
                self._add_property(path, name, name)
            elif has_members and name.startswith("collection:"):
                self._add_property(path, name, f"groups:{name}")
            elif type_name.startswith("Physx") and ":" not in name and name not in _LOOKS:
                self._add_property(path, name, f"physx:{name}")  # as on a particle system
        if self._has_shape(path) or role == "subset":
            shape = self._shapes.describe(prim)
            values.update(shape.values)
            self._tolerances[path].update(shape.tolerances)

    def _add_property(self, path: str, name: str, key: str) -> None:
        values, found = self._values[path], self._prims[path].GetProperty(name)
        if isinstance(found, Usd.Attribute):
            decimals = self._decimals_of(path, name) if name in _POSITIONS else None
            if text := default_text(found, decimals):
                values[key] = text
                if decimals is not None:
                    self._tolerances[path][key] = 1.5 * 10**-decimals
            values.update((key + ending, text) for ending, text in animation_texts(found))
        elif targets := targets_of(found.GetPrim(), found.GetName()):
            if name.startswith(_SETS_OF_PRIMS):
                targets.sort()
            else:
                self._targets.update(target for target in targets if "." not in target)
            values[key] = paths_text(targets)

    def _decimals_of(self, path: str, name: str) -> int:
        if end := _POSITIONS[name]:
            path = next(iter(targets_of(self._prims[path], end)), "")
        return self._poses.decimals_in(path)

    def _is_body(self, path: str) -> bool:
        return BODY_API in self._values[path] and state_of(self._prims[path]) == "enabled"

    def _has_shape(self, path: str) -> bool:
        """MuJoCo's converter marks the meshes that are only there to be seen."""
        values = self._values[path]
        if self._roles[path] == "shape":
            return [key for key in values if key[0].isupper()] != ["MjcImageableAPI"]
        return self._roles[path] in ("collider", "instancer") or (
            self._roles[path] == "body" and COLLISION_API in with_included(list(values))
        )

    def _has_pose(self, path: str) -> bool:
        role, values = self._roles[path], self._values[path]
        if role in ("prim", "root", "shape") and path in self._targets:
            return True
        is_marked = role == "prim" and any(key[0].isupper() for key in values)
        return (
            role == "target"
            or BODY_API in values
            or (is_marked and self._prims[path].IsA(UsdGeom.Xformable))
        )

    def _add_bare_shapes(self) -> None:
        """PhysX may make a collider of a shape below a collider that is no shape itself."""
        visited = 0
        for prim in list(self._prims.values()):
            if prim.IsA(UsdGeom.Gprim) or COLLISION_API not in applied_schemas(prim):
                continue
            for below in Usd.PrimRange(prim, Usd.TraverseInstanceProxies()):
                if (visited := visited + 1) > self._limit:
                    raise TooMany(visited, "or more prims inside colliders")
                if below.IsA(UsdGeom.Gprim) and (path := str(below.GetPath())) not in self._prims:
                    self._add(path, below)

    def _add_materials(self, shaped: list[str]) -> None:
        """A shape may get its material from a prim above, or from a binding meant for looks."""
        if not any(
            "PhysicsMaterialAPI" in v or v["type"] == "Material" for v in self._values.values()
        ):
            return
        prims = [self._prims[path] for path in shaped]
        subsets = [
            child
            for prim in prims
            for child in prim.GetFilteredChildren(Usd.TraverseInstanceProxies())
            if child.IsA(UsdGeom.Subset)
        ]
        prims += subsets
        materials, _ = UsdShade.MaterialBindingAPI.ComputeBoundMaterials(prims, "physics")
        bound = {
            str(prim.GetPath()): name if (name := str(material.GetPath())) in self._prims else ""
            for prim, material in zip(prims, materials, strict=True)
        }
        for subset in subsets:
            path = str(subset.GetPath())
            if bound[path] != bound[next(ancestors(path))] or path in self._prims:
                self._add(path, subset, role="subset")
        for path, material in bound.items():
            if material and path in self._values:
                self._values[path]["material"] = paths_text([material])

    def _add_binding_schemas(self) -> None:
        """Newton finds a material only with this schema. Where it binds just a look, it is idle."""
        for path, values in self._values.items():
            has_material = _PHYSICS_BINDING in values or "material" in values
            if has_material and self._prims[path].HasAPI(UsdShade.MaterialBindingAPI):
                values["MaterialBindingAPI"] = APPLIED

    def _mark_explicit_defaults(self) -> None:
        """Find the values that read like a default which no engine notices, and yet count."""
        # With this flag off, Newton lets jointed links collide unless their joint says otherwise.
        joints_decide = any(
            v.get("mjc:flag:filterparent") == "false" for v in self._values.values()
        )
        for path, values in self._values.items():
            role = self._roles[path]
            for key in (*_MASSES, "physics:collisionEnabled"):
                if values.get(key) != idle_default(key, role):
                    continue
                if key in _MASSES:  # a tiny one is written as 0, but only 0 means "compute it"
                    counts = self._prims[path].GetAttribute(key).Get() not in (0, (0, 0, 0))
                else:
                    counts = joints_decide and role == "joint"
                if counts:
                    values[key] += EXPLICIT

    def _add_groups(self, shaped: list[str]) -> None:
        """A group's collection may take in other collections, so ask USD who is in it."""
        queries = {
            path: Usd.CollectionAPI(self._prims[path], "colliders").ComputeMembershipQuery()
            for path in sorted(self._roles)
            if self._roles[path] == "group"
        }
        for path in shaped:
            if groups := [group for group, query in queries.items() if query.IsPathIncluded(path)]:
                self._values[path]["groups"] = paths_text(groups)

    def _add_animations(self, placed: set[str]) -> None:
        """A pose is that of the default time. An animation above a prim moves it too."""
        for path in placed.union(*map(ancestors, placed)):
            prim = self._prims.get(path) or self._usd_stage.GetPrimAtPath(path)
            if animation := animated_transform(prim):
                if path not in self._prims:
                    self._add(path, prim)
                self._values[path].update(animation)

    def _stage_values(self) -> dict[str, str]:
        stage = self._usd_stage
        values = {
            "stage:metersPerUnit": f"{self._units.meters:.6g}",
            "stage:kilogramsPerUnit": f"{self._units.kilograms:.6g}",
            "stage:upAxis": value_text(stage.GetMetadata("upAxis")),
        }
        if default_prim := stage.GetDefaultPrim():
            values["stage:defaultPrim"] = paths_text([default_prim.GetPath()])
        scenes = [path for path, values in self._values.items() if values["type"] == "PhysicsScene"]
        if len(scenes) > 1:  # an engine that knows only one takes the first
            values["stage:firstScene"] = paths_text(in_stage_order(stage, scenes)[:1])
        if any("." in key for prim in self._values.values() for key in prim):  # it is animated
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


def _schemas_of(prim: Usd.Prim) -> list[str]:
    """Return the physics schemas that are authored, whether they are installed or not."""
    return sorted(filter(_is_physics_schema, listed_schemas(prim)))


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

"""All that an engine could notice in a stage.

Values are taken by their namespace, on any prim, so no list of attributes has to keep up with the
engines. Only what is authored counts: a fallback would depend on which schemas are installed.
"""

from __future__ import annotations

from pxr import Usd, UsdGeom, UsdShade

from ...model.description import APPLIED, STAGE, DescribedPrim, Description
from ...model.facts import BODY_API, COLLISION_API, Stage
from ...model.included_schemas import with_included
from ...model.paths import ancestors
from ..targets import targets_of
from ..walking import in_stage_order
from .described_poses import PoseDescriber, animated_transform
from .described_prims import (
    PHYSICS_BINDING,
    find_described,
    is_physics_property,
    role_of,
    schemas_of,
)
from .described_shapes import ShapeDescriber
from .search import TooMany
from .value_text import animation_texts, default_text, numbers_text, paths_text, value_text
from .values import stage_number
from .view import StageView

# The order of these targets means nothing, and neither does where they stand in the world.
_SETS_OF_PRIMS = ("physics:filtered", "collection:", "material:")
# The prim in whose space each of these positions is given; None for the prim that has it.
_POSITIONS = {
    "physics:localPos0": "physics:body0",
    "physics:localPos1": "physics:body1",
    "physics:centerOfMass": None,
}
_LOOKS = ("visibility", "purpose", "proxyPrim", "extent", "xformOpOrder")


def read_description(view: StageView, stage: Stage) -> Description:
    try:
        prims = find_described(view.stage, view.limit)
    except TooMany as error:
        cause = f"has {error.number:,} {error.what}, more than the limit of {view.limit:,}"
        return Description(too_large=cause)
    return _Describer(view, stage, prims).describe()


class _Describer:
    def __init__(self, view: StageView, stage: Stage, prims: dict[str, Usd.Prim]) -> None:
        self._usd_stage, self._stage, self._prims = view.stage, stage, prims
        self._poses, self._shapes = PoseDescriber(view, stage), ShapeDescriber()
        self._values: dict[str, dict[str, str]] = {}
        self._tolerances: dict[str, dict[str, float]] = {}
        self._roles: dict[str, str] = {}
        self._targets: set[str] = set()  # the prims that joints, tendons and the like hold on to

    def describe(self) -> Description:
        for path, prim in list(self._prims.items()):
            self._add(path, prim)
        for path in self._targets - self._prims.keys():
            if prim := self._usd_stage.GetPrimAtPath(path):
                self._add(path, prim, role="target")
        shaped = list(filter(self._has_shape, self._prims))
        self._add_materials(shaped)
        self._add_groups(shaped)
        placed = {*shaped, *filter(self._has_pose, self._prims)}
        self._add_animations(placed)
        self._add_binding_schemas()

        described = {STAGE: DescribedPrim("stage", self._stage_values())}
        for path, values in sorted(self._values.items()):
            prim = DescribedPrim(self._roles[path], values, self._tolerances[path])
            described[path] = self._poses.add_to(prim, path) if path in placed else prim
        return Description(described)

    def _add(self, path: str, prim: Usd.Prim, role: str = "") -> None:
        schemas, type_name = schemas_of(prim), prim.GetTypeName()
        self._prims[path], self._roles[path] = prim, role or role_of(prim, schemas)
        self._values[path] = values = {"type": type_name or "none"}
        self._tolerances[path] = {}
        values.update(dict.fromkeys(schemas, APPLIED))
        has_members = type_name == "PhysicsCollisionGroup" or any("Merge" in s for s in schemas)
        for name in sorted(prim.GetAuthoredPropertyNames()):
            if is_physics_property(name):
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
            has_material = PHYSICS_BINDING in values or "material" in values
            if has_material and self._prims[path].HasAPI(UsdShade.MaterialBindingAPI):
                values["MaterialBindingAPI"] = APPLIED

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
            "stage:metersPerUnit": f"{self._stage.meters_per_unit:.6g}",
            "stage:kilogramsPerUnit": f"{stage_number(stage, 'kilogramsPerUnit', 1):.6g}",
            "stage:upAxis": value_text(stage.GetMetadata("upAxis")),
        }
        if self._stage.default_prim:
            values["stage:defaultPrim"] = paths_text([self._stage.default_prim])
        scenes = [path for path, values in self._values.items() if values["type"] == "PhysicsScene"]
        if len(scenes) > 1:  # an engine that knows only one takes the first
            values["stage:firstScene"] = paths_text(in_stage_order(stage, scenes)[:1])
        if any("." in key for prim in self._values.values() for key in prim):  # it is animated
            values["stage:timeCodesPerSecond"] = numbers_text([stage.GetTimeCodesPerSecond()])
        return values

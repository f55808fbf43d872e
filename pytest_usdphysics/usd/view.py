"""One composed stage: which of its prims bear on the physics, and what its readers share."""

import functools
from typing import Any, NamedTuple

from pxr import Gf, Usd, UsdPhysics

from ..model.engines import PHYSX, Engine
from ..model.mechanism import Units
from ..model.parts import BODY_API, COLLISION_API, ROOT_API, Kind, Mass, State
from .loading.hints import meant_schema
from .loading.layers import Layers
from .shapes import Shapes
from .transforms import Transforms, numbers
from .values import ValueLog, Values, applied_schemas, stage_number
from .walking import Search, TooMany, state_of

# A prim of no known type may be a vendor's joint, or a misspelt one.
_PHYSICS = f"hasAPI:{BODY_API} or isa:PhysicsJoint or hasAPI:{ROOT_API} or not isa:Typed"
# These bear on the physics too, or on the advice about a missing joint.
OTHER_TYPES = (
    "PhysicsScene",
    "Skeleton",
    "PointInstancer",
    "PhysxPhysicsJointInstancer",
    "MjcActuator",
    "MjcTendon",
    "NewtonActuator",
)
_KINDS: dict[Kind, type] = {
    "fixed": UsdPhysics.FixedJoint,
    "revolute": UsdPhysics.RevoluteJoint,
    "prismatic": UsdPhysics.PrismaticJoint,
    "spherical": UsdPhysics.SphericalJoint,
    "distance": UsdPhysics.DistanceJoint,
    "vendor": UsdPhysics.Joint,
}


class PhysicsPrim(NamedTuple):
    path: str
    prim: Usd.Prim
    state: State
    type_name: str
    is_body: bool
    joint_kind: Kind | None
    is_root: bool

    @property
    def objects(self) -> int:
        """What it counts towards usdphysics_max_objects.

        A prim with a schema's name as its type counts too, or `load` would miss it in an instance.
        """
        counts_by_type = bool(self.joint_kind or meant_schema(self.type_name))
        return self.is_body + counts_by_type if self.state == "enabled" else 0


def find_physics(
    stage: Usd.Stage, limit: int, *, may_edit: bool, may_include_schemas: bool
) -> list[PhysicsPrim]:
    """Return what bears on the physics, sorted by path, in every instance that has any."""
    # `hasAPI` misses a root that comes with a vendor's schema, unless that schema is installed.
    expression = f"{_PHYSICS} or not isa:Gprim" if may_include_schemas else _PHYSICS
    expression += "".join(f" or isa:{name}" for name in OTHER_TYPES if not _kind_of_type(name))
    classifier = _Classifier()
    search = Search(stage, f"//{{{expression}}}" if may_edit else "", classifier.weigh)
    physics = list(filter(None, map(classifier.classify, search.candidates)))
    total = sum(entry.objects for entry in physics) + sum(map(search.weight_in, search.instances))
    if total > limit:
        raise TooMany(total, "bodies and joints")
    for instance in search.instances:
        physics += filter(None, map(classifier.classify, search.prims_in(instance)))
    return sorted(physics, key=lambda entry: entry.path)


def is_collider(prim: Usd.Prim) -> bool:
    return COLLISION_API in _all_schemas(prim) and state_of(prim) == "enabled"


class _Classifier:
    def __init__(self) -> None:
        # USD is slow to list a prim's schemas, which follow from its type and those it applies.
        self._schemas: dict[tuple[str, ...], list[str]] = {}

    def weigh(self, prim: Usd.Prim) -> int | None:
        entry = self.classify(prim)
        return entry.objects if entry else None

    def classify(self, prim: Usd.Prim) -> PhysicsPrim | None:
        type_info = prim.GetPrimTypeInfo()
        type_name = type_info.GetTypeName()
        kind = _kind_of_type(type_name)
        is_other = type_name in OTHER_TYPES or (kind == "unknown" and meant_schema(type_name))
        if kind == "unknown" and not (
            type_name.endswith("Joint")
            or prim.HasProperty("physics:body0")
            or prim.HasProperty("physics:body1")
        ):
            kind = None
        key = type_name, *type_info.GetAppliedAPISchemas()
        if key not in self._schemas:
            self._schemas[key] = _all_schemas(prim)
        is_body, is_root = BODY_API in self._schemas[key], ROOT_API in self._schemas[key]
        if not (kind or is_body or is_root or is_other):
            return None
        path = prim.GetPath().pathString
        return PhysicsPrim(path, prim, state_of(prim), type_name, is_body, kind, is_root)


def _all_schemas(prim: Usd.Prim) -> list[str]:
    """Return the schemas that USD finds on a prim, and those that uninstalled ones would bring."""
    return [*prim.GetAppliedSchemas(), *applied_schemas(prim)]


@functools.lru_cache(maxsize=1024)
def _kind_of_type(type_name: str) -> Kind | None:
    """Return None for a type that USD knows to be no joint."""
    schema = Usd.SchemaRegistry.GetConcreteTypeFromSchemaTypeName(type_name)
    if not schema:
        return "unknown"
    if type_name == "PhysicsJoint":
        return "generic"
    return next((kind for kind, base in _KINDS.items() if schema.IsA(base)), None)


class StageView:
    def __init__(
        self,
        stage: Usd.Stage,
        layers: Layers,
        shapes: Shapes,
        diagnostics: Any,
        limit: int,
        *,
        may_edit: bool,
        engine: Engine | None = None,
    ) -> None:
        """`diagnostics` catches USD's warnings. `may_edit` is false for a stage of the user's.

        With an `engine`, values that the engines read differently are read as that one does.
        """
        self.stage, self.layers, self.diagnostics = stage, layers, diagnostics
        self.shapes, self.limit, self.may_edit = shapes, limit, may_edit
        self.physics = find_physics(
            stage, limit, may_edit=may_edit, may_include_schemas=layers.hints.may_include_schemas
        )
        self.engine = engine
        self.units = Units(
            meters=stage_number(stage, "metersPerUnit", 0.01),
            kilograms=stage_number(stage, "kilogramsPerUnit", 1.0),
            up_axis=str(stage.GetMetadata("upAxis")),
        )
        self.meters = self.units.usable.meters
        self.value_log = ValueLog(layers, self.units, converts=engine == PHYSX)
        self.transforms = Transforms(stage, self.value_log)
        self._by_path = {entry.path: entry for entry in self.physics}
        self._into_bodies: dict[str, Gf.Matrix4d] = {}
        self._values: dict[str, Values] = {}

    def prim(self, path: str) -> Usd.Prim:
        entry = self._by_path.get(path)
        return entry.prim if entry else self.stage.GetPrimAtPath(path)

    def of_type(self, type_name: str) -> list[Values]:
        """Return the scenes, the actuators or others of OTHER_TYPES, sorted by path."""
        return [self.values(entry.path) for entry in self._others if entry.type_name == type_name]

    def into_body(self, prim: Usd.Prim, body: str) -> Gf.Matrix4d:
        """Return what takes a prim's points into a body's frame, or the world's, and to metres."""
        if body not in self._into_bodies:
            unplaced = self.transforms.placement(body).without_scale().GetInverse()
            self._into_bodies[body] = unplaced * Gf.Matrix4d().SetScale(self.meters)
        return self.transforms.matrix(prim) * self._into_bodies[body]

    def placed_mass(self, values: Values, body: str) -> Mass:
        """Return what a body or a collider of it states, with the centre in the body's frame."""
        mass = values.mass()
        if not mass.centre:
            return mass
        written = Gf.Vec3d(*mass.centre) / self.meters
        return mass._replace(centre=numbers(self.into_body(values.prim, body).Transform(written)))

    @functools.cached_property
    def _others(self) -> list[PhysicsPrim]:
        return [e for e in self.physics if e.type_name in OTHER_TYPES and e.state == "enabled"]

    @functools.cached_property
    def collider_search(self) -> Search:
        def weigh(prim: Usd.Prim) -> int | None:
            return 1 if is_collider(prim) else None

        # `hasAPI` misses a collider that comes with a vendor's schema, unless that is installed.
        can_narrow = self.may_edit and not self.layers.hints.may_include_schemas
        return Search(self.stage, f"//{{hasAPI:{COLLISION_API}}}" if can_narrow else "", weigh)

    def values(self, path: str, api: str = "") -> Values:
        """Its `source` is the spec that applies `api`, or for a body, the one that makes it so."""
        if path not in self._values:
            entry = self._by_path.get(path)
            api = BODY_API if entry and entry.is_body else api
            self._values[path] = Values(self.prim(path), path, api, self.value_log)
        return self._values[path]

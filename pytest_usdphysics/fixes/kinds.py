"""What each fix does to the stage. That is its declared effect: the trial allows nothing else.

The trial compares what is authored. So it is here that a fix must refuse where a value would stay
as it is but mean something else, or where the author plainly wanted what the fix would change.
"""

import math
from collections.abc import Callable, Mapping, Sequence

from ..model.attributes import TRAVEL
from ..model.edits import Assignment, CannotFix, Edit, Fix, rounded
from ..model.parts import BODY_API, COLLISION_API, MASS_API, MESH_COLLISION_API, Joint, Mimic
from ..model.paths import ancestors
from ..model.vendors import with_included
from ..rules.mimic import ties_of
from ..rules.units import FULL_TURN
from .live_stage import LiveStage
from .remove_body import remove_body

_FRICTIONS = ("physics:staticFriction", "physics:dynamicFriction")
_BINDING_API = "MaterialBindingAPI"
_ONLY_FOR_MESHES = ("Mesh", "Convex", "SDF", "SphereFill")  # in the name of a schema

_POSITIONS = (
    "drive:angular:physics:targetPosition",
    "state:angular:physics:position",
    "newton:angular:position",
)
_SPEEDS = (
    "drive:angular:physics:targetVelocity",
    "state:angular:physics:velocity",
    "newton:angular:velocity",
)
_FASTEST = 30  # radians a second. A hinge with limits would cross them in a tenth of a second.


def declared_edits(fix: Fix, stage: LiveStage) -> tuple[Edit, ...]:
    try:
        edits = tuple(KINDS[fix.name](fix, stage))
    except (TypeError, ValueError, LookupError, ArithmeticError) as error:
        # An asset may give any value any type. That must cost no more than this one fix.
        raise CannotFix(f"one of the values that it needs is unusable ({error})") from None
    for edit in edits:
        stage.refuse_to_overrule(edit)
    return edits


def _retype(fix: Fix, _stage: LiveStage) -> Sequence[Edit]:
    return fix.edits


def _apply_api(fix: Fix, stage: LiveStage) -> Sequence[Edit]:
    """Values that were ignored now count. So do the schema's defaults for the others."""
    for edit in fix.edits:
        is_material = "PhysicsMaterialAPI" in with_included(edit.add_apis)
        if is_material and not stage.read_all(edit.prim, _FRICTIONS):
            raise CannotFix(f"<{edit.prim}> gives no friction, which the schema would make 0")
    return fix.edits


def _retarget(fix: Fix, stage: LiveStage) -> list[Edit]:
    """Each broken relationship has its candidate as its one target."""
    edits = []
    for edit, candidate in zip(fix.edits, fix.prims, strict=True):
        (relationship,) = edit.assignments
        target, *others = stage.value(edit.prim, relationship.name, [""])
        if others:
            raise CannotFix(f"{relationship.name} would lose its other target, <{others[0]}>")
        for path in (target, *ancestors(target)):
            if (above := stage.usd.GetPrimAtPath(path)) and not above.IsActive():
                raise CannotFix(f"<{target}> is not misnamed, but switched off with <{path}>")
        edits.append(edit._replace(assignments=(relationship._replace(value=candidate),)))
    return edits


def _move_frame(fix: Fix, stage: LiveStage) -> Sequence[Edit]:
    """One of the joint's frames lies on the other."""
    _joint, *targets = fix.prims
    stage.refuse_animated_poses(targets)
    return fix.edits


def _add_joint(fix: Fix, stage: LiveStage) -> list[Edit]:
    """One new joint holds the two bodies in their pose."""
    stage.refuse_animated_poses(fix.prims)
    (edit,), (parent, child) = fix.edits, fix.prims
    ends = {"physics:body0": parent, "physics:body1": child}
    values = [each._replace(value=ends.get(each.name, each.value)) for each in edit.assignments]
    return [edit._replace(prim=child, assignments=tuple(values))]


def _degrees(fix: Fix, stage: LiveStage) -> list[Edit]:
    """A hinge's limits, targets and start state are in degrees."""
    (joint,) = fix.prims
    _refuse_ties_in_doubt(stage, joint)
    # The limits are those of the failure's message, which takes 1.57 for 90 degrees.
    values = {each.name: each.value for edit in fix.edits for each in edit.assignments}
    ends = [values.get(f"physics:{end}Limit", 0.0) for end in ("lower", "upper")]
    for name, number in _in_radians(stage, joint, *map(math.radians, ends)).items():
        degrees = round(math.degrees(number), 3)
        near = [end for end in ends if name in _POSITIONS and abs(degrees - end) < 0.5]
        values[name] = near[0] if near else degrees
    assignments = (Assignment(name, "float", number) for name, number in values.items())
    return [Edit(prim=joint, assignments=tuple(assignments))]


def _in_radians(stage: LiveStage, joint: str, low: float, high: float) -> dict[str, float]:
    """Return a hinge's positions and speeds if they are in radians, and none if in degrees."""
    numbers = {n: number for n in (*_POSITIONS, *_SPEEDS) if (number := stage.value(joint, n, 0))}
    likely_radians, plainly_degrees = [], []
    for name, number in numbers.items():
        is_position = name in _POSITIONS
        if (low - 0.01 <= number <= high + 0.01) if is_position else abs(number) <= FULL_TURN:
            likely_radians.append(name)
        elif abs(number) > (FULL_TURN if is_position else _FASTEST):
            plainly_degrees.append(name)
    if len(likely_radians) == len(numbers):
        return numbers
    if plainly_degrees and not likely_radians:
        return {}
    name = next(n for n in numbers if n not in (plainly_degrees or likely_radians))
    raise CannotFix(f"its {name} of {numbers[name]:g} could be in radians or in degrees")


def _refuse_ties_in_doubt(stage: LiveStage, hinge: str) -> None:
    joints = stage.facts.mechanism.joints
    for tie in _ties(joints[hinge]):
        _gearing, offset, _sign = _names_in(tie)
        if 0 < abs(stage.value(hinge, offset, 0)) <= FULL_TURN:
            raise CannotFix(f"its {offset} may be in radians too, or may be in degrees")
    for follower in (hinge, *(owner for owner, _ in stage.pointing_at(hinge))):
        for tie in _ties(joints.get(follower)):
            if "PhysicsPrismaticJoint" in (stage.type_of(follower), stage.type_of(tie.leader)):
                gearing = _names_in(tie)[0]
                raise CannotFix(f"the {gearing} of <{follower}> may be meant for radians too")


def _ties(joint: Joint | None) -> list[Mimic]:
    return [tie for tie in ties_of(joint) if tie.leader] if joint else []


def _names_in(tie: Mimic) -> tuple[str, str, int]:
    """Return the attributes of a tie's gearing and offset, and the sign that they have there."""
    if tie.schema == "NewtonMimicAPI":
        return "newton:mimicCoef1", "newton:mimicCoef0", 1
    start = tie.relationship.removesuffix("referenceJoint")
    return f"{start}gearing", f"{start}offset", -1


def _flatten_mimic(fix: Fix, stage: LiveStage) -> list[Edit]:
    """A follower of a follower follows the first leader, and moves as it did."""
    joints = stage.facts.mechanism.joints
    joint = joints[fix.prims[0]]
    return [_flattened(stage, joint, tie) for tie in _ties(joint) if _ties(joints.get(tie.leader))]


def _flattened(stage: LiveStage, joint: Joint, own: Mimic) -> Edit:
    mechanism, tie = stage.facts.mechanism, own
    chain, multiplier, offset = [joint], own.multiplier, own.offset
    while True:
        leader = mechanism.joints.get(tie.leader)
        if not leader or leader.state != "enabled" or leader in chain:
            raise CannotFix(f"<{chain[-1].path}> follows <{tie.leader}>, which is no first leader")
        chain.append(leader)
        if not (ties := _ties(leader)):
            break
        if len({(each.leader, rounded([each.multiplier, each.offset])) for each in ties}) > 1:
            raise CannotFix(f"<{leader.path}> has ties that differ, so engines move it differently")
        tie = ties[0]
        multiplier, offset = multiplier * tie.multiplier, offset + multiplier * tie.offset
    if others := [each.path for each in chain if len(each.free_axes) != 1]:
        raise CannotFix(f"<{others[0]}> is no hinge or slider, so its axis is in doubt")
    for each in chain:  # to refuse if one of these is animated
        stage.read_all(
            each.path, (n for n in stage.physics_names(each.path) if "mimic" in n.lower())
        )
    # From SI units and MuJoCo's zero back to what the file says.
    ours, theirs = (each.free_axes[0] for each in (joint, leader))
    unit, their_unit = (mechanism.units.factor(TRAVEL, turns=a.turns) for a in (ours, theirs))
    offset += multiplier * theirs.reference - ours.reference
    gearing_name, offset_name, sign = _names_in(own)
    numbers = rounded([sign * multiplier * their_unit / unit, sign * offset / unit])
    has_mujocos = stage.read_all(joint.path, ["mjc:coef0", "mjc:coef1"])
    values = [Assignment(own.relationship, "rel", leader.path)]
    for name, number, default in zip((gearing_name, offset_name), numbers, (1.0, 0.0), strict=True):
        # Where its own value is absent, Newton falls back on MuJoCo's.
        if number != stage.value(joint.path, name, None if has_mujocos else default):
            values.append(Assignment(name, "float", number))
    return Edit(prim=joint.path, assignments=tuple(values), beside=(joint.path, own.schema))


def _convex_hull(fix: Fix, stage: LiveStage) -> list[Edit]:
    """The mesh collides as its convex hull."""
    (mesh,) = fix.prims
    hull = Assignment("physics:approximation", "token", "convexHull", is_uniform=True)
    apis = () if stage.has_api(mesh, MESH_COLLISION_API) else (MESH_COLLISION_API,)
    return [Edit(prim=mesh, assignments=(hull,), add_apis=apis, beside=(mesh, COLLISION_API))]


def _move_collider(fix: Fix, stage: LiveStage) -> list[Edit]:
    """The shapes below a prim are colliders in its place, with its schemas and values."""
    groups = [group for group in fix.prims if stage.has_api(group, COLLISION_API)]
    return [edit for group in groups for edit in _moved_to_shapes(stage, group)]


def _moved_to_shapes(stage: LiveStage, group: str) -> list[Edit]:
    if not (below := stage.shapes_below(group)):
        raise CannotFix(f"there is no shape below <{group}>")
    shapes = [shape for shape in below if _nearest_collider(stage, shape) == group]
    schemas = [schema for schema in stage.schemas(group) if "Collision" in schema]
    if len(shapes) > 1 and any("Merge" in schema for schema in schemas):
        raise CannotFix(f"<{group}> merges its meshes into one shape, which they can't do singly")
    if not stage.has_api(group, BODY_API):  # on a body, these are the body's
        if filters := stage.filters_naming(group):
            raise CannotFix(f"<{filters[0]}> filters the contacts of <{group}>, not of its shapes")
        _refuse_to_share_mass(stage, group, shapes)
        schemas += [s for s in stage.schemas(group) if s.endswith(("MassAPI", "FilteredPairsAPI"))]
    moved = tuple(value.name for value in stage.values_of(group, schemas))
    edits = [Edit(prim=group, removals=moved, remove_apis=tuple(schemas))]
    for shape in shapes:
        fitting = [schema for schema in schemas if "Merge" not in schema]
        if stage.type_of(shape) != "Mesh":
            fitting = [s for s in fitting if not any(word in s for word in _ONLY_FOR_MESHES)]
        if COLLISION_API not in with_included(fitting):
            fitting.insert(0, COLLISION_API)
        if any(stage.read(path, "material:binding:physics") for path in ancestors(shape)):
            fitting.append(_BINDING_API)  # Newton asks for a collider's material only through it
        new = tuple(schema for schema in fitting if schema not in stage.schemas(shape))
        values = stage.values_of(group, fitting)
        for value in values:
            if stage.value(shape, value.name, value.value) != value.value:
                raise CannotFix(f"<{shape}> has a {value.name} of its own, unlike <{group}>")
        edits.append(Edit(prim=shape, assignments=values, add_apis=new, beside=(group, schemas[0])))
    return edits


def _nearest_collider(stage: LiveStage, shape: str) -> str:
    return next(path for path in (shape, *ancestors(shape)) if stage.has_api(path, COLLISION_API))


def _refuse_to_share_mass(stage: LiveStage, group: str, shapes: Sequence[str]) -> None:
    """A density suits any shapes, and a mass one shape. The rest is tied to the group's frame."""
    if not stage.has_api(group, MASS_API):
        return
    movable = ["physics:density", *["physics:mass"] * (len(shapes) == 1)] if shapes else []
    for value in stage.values_of(group, [MASS_API]):
        if value.name not in movable and value.value not in (0, (0, 0, 0), (0, 0, 0, 0)):
            raise CannotFix(f"the {value.name} of <{group}> can't be given to the shapes below it")


KINDS: Mapping[str, Callable[[Fix, LiveStage], Sequence[Edit]]] = {
    "retype": _retype,
    "apply-api": _apply_api,
    "retarget": _retarget,
    "degrees": _degrees,
    "flatten-mimic": _flatten_mimic,
    "move-collider": _move_collider,
    "convex-hull": _convex_hull,
    "move-frame0": _move_frame,
    "move-frame1": _move_frame,
    "remove-body": remove_body,
    "add-joint": _add_joint,
}

"""Short ways to write USDA text, and OpenUSD's own reading of it."""

from pxr import Sdf, Usd, UsdPhysics

from pytest_usdphysics import check

EXCLUDED = "bool physics:excludeFromArticulation = 1"
HINGE = "PhysicsRevoluteJoint"
KINEMATIC = "bool physics:kinematicEnabled = 1"
DISABLED_BODY = "bool physics:rigidBodyEnabled = 0"
DISABLED_JOINT = "bool physics:jointEnabled = 0"
ROOT_API = "PhysicsArticulationRootAPI"
ARM, HAND = "/Robot/Arm", "/Robot/Arm/Hand"
PAIR = f"nested-body[{HAND}]"


def prim(name, *inside, kind="Xform", apis=(), meta="", specifier="def"):
    schemas = "prepend apiSchemas = [" + ", ".join(f'"{api}"' for api in apis) + "]"
    metadata = "\n".join(filter(None, [schemas if apis else "", meta]))
    head = f'{specifier} {kind} "{name}"' + (f" (\n{metadata}\n)" if metadata else "")
    return "\n".join([head, "{", *inside, "}"])


def collider(name="Shape", kind="Cube"):
    return prim(name, kind=kind, apis=["PhysicsCollisionAPI"])


def body(name, *inside, apis=(), solid=True, **options):
    inside = [*inside, collider()] if solid else inside
    return prim(name, *inside, apis=["PhysicsRigidBodyAPI", *apis], **options)


def joint(body0=ARM, body1=HAND, *inside, name="Wrist", kind="PhysicsFixedJoint", **options):
    """An end is a path, a list of paths, or None."""
    ends = [
        f"rel physics:body{index} = [{', '.join(f'<{path}>' for path in paths)}]"
        for index, end in enumerate((body0, body1))
        if (paths := [end] if isinstance(end, str) else end)
    ]
    return prim(name, *ends, *inside, kind=kind, **options)


def layer(*prims, default="Robot", meta=""):
    default_prim = f'defaultPrim = "{default}"' if default else ""
    return "\n".join(["#usda 1.0", "(", default_prim, "metersPerUnit = 1", meta, ")", *prims, ""])


def robot(*inside, arm=(), hand=(), outside=(), **options):
    """The body Hand nested in the body Arm, and whatever else is given."""
    bodies = body("Arm", *arm, body("Hand", *hand))
    return layer(prim("Robot", bodies, *inside, **options), *outside)


def pose(translate=(0, 0, 0), rotate=(0, 0, 0), scale=(1, 1, 1)):
    return (
        f"double3 xformOp:translate = {tuple(translate)}\n"
        f"double3 xformOp:rotateXYZ = {tuple(rotate)}\n"
        f"double3 xformOp:scale = {tuple(scale)}\n"
        'uniform token[] xformOpOrder = ["xformOp:translate", "xformOp:rotateXYZ", "xformOp:scale"]'
    )


def variant_set(name, **variants):
    choices = (f'"{choice}" {{\n{text}\n}}' for choice, text in variants.items())
    return "\n".join([f'variantSet "{name}" = {{', *choices, "}"])


def selecting(**selections):
    """The metadata that declares these variant sets and selects in them."""
    names = ", ".join(f'"{name}"' for name in selections)
    chosen = "\n".join(f'string {name} = "{choice}"' for name, choice in selections.items())
    return f"prepend variantSets = [{names}]\nvariants = {{\n{chosen}\n}}"


def referring(*paths, arc="references"):
    prims = (
        prim(f"Use{index}", meta=f"prepend {arc} = @{path}@") for index, path in enumerate(paths)
    )
    return layer(prim("Robot", *prims))


def doubling(levels, leaf, instanced):
    """A stage with 2 ** levels copies of the leaf."""
    flag = "instanceable = true" if instanced else ""
    classes = [prim("L0", leaf, specifier="class")]
    for level in range(1, levels + 1):
        twins = (prim(name, meta=f"references = </L{level - 1}>\n{flag}") for name in "AB")
        classes.append(prim(f"L{level}", *twins, specifier="class"))
    return layer(prim("Robot", meta=f"references = </L{levels}>"), *classes)


def as_layer(text):
    parsed = Sdf.Layer.CreateAnonymous(".usda")
    parsed.ImportFromString(text)
    return parsed


def parsed_joints(path):
    """Return the enabled joints as OpenUSD's physics parser describes them."""
    stage = Usd.Stage.Open(str(path))
    parse = getattr(UsdPhysics, "UsdPhysicsLoadStageFromPrimRange", None)
    parsed = (parse or UsdPhysics.LoadUsdPhysicsFromRange)(stage, [Sdf.Path("/")])
    return [
        description
        for kind, (_, descriptions) in parsed.items()
        if str(kind).endswith("Joint")
        for description in descriptions
        if description.jointEnabled
    ]


SOUND = robot(joint())
LOOSE = robot()


def judged(text, rules, **settings):
    """Check USDA text in memory. Return the results by name, less a passing load."""
    results = check(Usd.Stage.Open(as_layer(text)), rules=rules, **settings)
    return {r.name: r for r in results if (r.name, r.outcome) != ("load", "pass")}


def failures(text, rules, **settings):
    """Return the messages of the failures, by name."""
    results = judged(text, rules, **settings).values()
    return {result.name: result.message for result in results if result.outcome == "fail"}


def link(ends, *inside, **options):
    """A joint between two of a flat robot's bodies, such as "AB"; "_" is the world."""
    paths = [None if end == "_" else f"/Robot/{end}" for end in ends[:2]]
    return joint(*paths, *inside, name=ends, **options)


def flat(*inside, roots=("Robot",), **contents):
    """The bodies A, B and C side by side, with what the keywords of those names give them."""
    bodies = [body(n, contents.get(n, ""), apis=[ROOT_API] * (n in roots)) for n in "ABC"]
    return layer(prim("Robot", *bodies, *inside, apis=[ROOT_API] * ("Robot" in roots)))


CHAIN = link("AB"), link("BC")

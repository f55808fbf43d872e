"""What the strict rules say. `engine_faults.py` has the faults whose effects the engines show."""

import re

import pytest
from pxr import Sdf, Usd, UsdGeom, UsdPhysics

from pytest_usdphysics import check
from pytest_usdphysics.checking import rule_loader as rules

from stages import (
    CHAIN,
    DISABLED_BODY,
    EXCLUDED,
    HINGE,
    KINEMATIC,
    ROOT_API,
    as_layer,
    body,
    collider,
    failures,
    flat,
    joint,
    judged,
    layer,
    link,
    pose,
    prim,
)

MASS, MESH_API = "PhysicsMassAPI", "PhysicsMeshCollisionAPI"
TETRAHEDRON = "[(0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1)]"
LIMITS = "float physics:lowerLimit = -90\nfloat physics:upperLimit = 90"


def physics(values, namespace="physics"):
    """Turn "float mass = 1; ..." into lines of USDA."""
    return "\n".join(
        value.replace(" ", f" {namespace}:", 1) for value in values.split("; ") if value
    )


def weighing(values, *inside, solid=True, apis=(MASS,)):
    return layer(body("Robot", physics(values), *inside, apis=apis, solid=solid))


def mesh(approximation="convexHull", *inside, points=TETRAHEDRON, last=3, apis=(MESH_API,)):
    return prim(
        "Mesh",
        f"point3f[] points = {points}",
        "int[] faceVertexCounts = [3, 3]",
        f"int[] faceVertexIndices = [0, 1, 2, 0, 1, {last}]",
        f'uniform token physics:approximation = "{approximation}"' if approximation else "",
        *inside,
        kind="Mesh",
        apis=["PhysicsCollisionAPI", *apis],
    )


def shaped(*shapes):
    return layer(body("Robot", *shapes, solid=False))


def driven(values, name="angular", *, applied=True, kind=HINGE, more=""):
    apis = [f"PhysicsDriveAPI:{name}"] * applied
    drive = physics(values, f"drive:{name}:physics")
    return flat(link("AB", drive, LIMITS, more, kind=kind, apis=apis), link("BC"))


def following(leader, *others, api="PhysxMimicJointAPI:rotX", limits=LIMITS):
    name = f"physxMimicJoint:{api[-4:]}:referenceJoint" if ":" in api else "newton:mimicJoint"
    target = f"rel {name} = </Robot/{leader}>" if leader else ""
    return flat(
        link("BC", target, limits, kind=HINGE, apis=[api]),
        *(others or [link("AB", LIMITS, kind=HINGE)]),
    )


def rotor(*apis):
    gains = "float drive:angular:physics:damping = 1"
    return flat(link("AB", gains, kind=HINGE, apis=apis), link("BC"))


def hinged(values):
    return flat(link("AB", values, kind=HINGE), link("BC"))


LOCKS = [f"PhysicsLimitAPI:trans{axis}" for axis in "XY"]
LOCKED = "\n".join(
    physics("float low = 1; float high = -1", f"limit:trans{a}:physics") for a in "XY"
)
SCENES = prim("S1", kind="PhysicsScene"), prim("S2", kind="PhysicsScene")
FRAME = body("D", solid=False)
# Rule, engine, words of the message, and the stage.
HUGE_INERTIA = "float3 diagonalInertia = (1e6, 1e6, 1e6)"
AIMED = "float targetPosition = 45; float stiffness = 1"


def weighted(values):
    return prim("Lump", physics(values), kind="Cube", apis=["PhysicsCollisionAPI", MASS])


def ball(radius):
    return prim("Ball", f"double radius = {radius}", kind="Sphere", apis=["PhysicsCollisionAPI"])


FAULTS = [
    ("mass", "", "times its size", weighing(f"float density = 0.1; {HUGE_INERTIA}")),
    ("mass", "", "at most 3", weighing(HUGE_INERTIA, weighted("float mass = 1"), solid=False)),
    ("mass", "", "of </Robot/Lump>, (", shaped(weighted("point3f centerOfMass = (500, 0, 0)"))),
    ("drives", "", "only brakes", driven("float targetPosition = 45; float damping = 1")),
    ("drives", "", "a finite number", driven("float targetPosition = inf; float stiffness = 1")),
    (
        "drives",
        "",
        "named linear",
        driven(AIMED, "linear", more="float drive:angular:physics:damping = 1"),
    ),
    *(("colliders", "", "size that is zero", shaped(ball(size))) for size in ("0", "-1", "nan")),
    ("mimic", "", "a fixed joint", following("AB", link("AB"))),
    ("mimic", "", "excluded", following("AC", link("AB"), link("AC", EXCLUDED, kind=HINGE))),
    (
        "joint-ends",
        "",
        "does not exist. Did you mean </Robot/C>?",
        flat(joint("/Robot/B", "/Old/C")),
    ),
    ("joint-ends", "", "is a property", flat(joint("/Robot/A", "/Robot/B.visibility"))),
    ("joint-ends", "", "has 2 targets", flat(joint("/Robot/A", ["/Robot/B", "/Robot/C"]))),
    ("joint-ends", "", "on the same body", flat(joint("/Robot/A", "/Robot/A/Shape"))),
    ("joint-ends", "", "at neither end", flat(joint(None, "/Robot"))),
    ("joint-ends", "", "disabled body", flat(link("AB"), B=DISABLED_BODY)),
    ("joint-ends", "", "lost its PhysicsRigidBodyAPI", flat(prim("D", apis=[MASS]), link("DA"))),
    (
        "joint-ends",
        "physx",
        "no rotation",
        flat(link("AB", physics("quatf localRot0 = (0, 0, 0, 0)"))),
    ),
    (
        "joint-ends",
        "physx",
        "different physics scenes",
        flat(link("AB"), *SCENES, B="rel physics:simulationOwner = </Robot/S2>"),
    ),
    ("joint-ends", "physx", "500.0 mm", flat(link("_A"), roots="A", A=pose((0, 0, 0.5)))),
    ("links", "", "link </Robot/B> of an articulation is kinematic", flat(*CHAIN, B=KINEMATIC)),
    ("links", "", "distance joint", flat(link("AB", kind="PhysicsDistanceJoint"))),
    ("links", "", "breakTorque of 50", flat(link("AB", "float physics:breakTorque = 50"))),
    (
        "links",
        "physx",
        "base </Robot/A> of an articulation is kinematic",
        flat(*CHAIN, A=KINEMATIC),
    ),
    ("links", "physx", "slide along Z", flat(link("AB", LOCKED, kind="PhysicsJoint", apis=LOCKS))),
    (
        "links",
        "physx",
        "without PhysxArticulationAPI",
        flat(*CHAIN, "bool physxArticulation:enabledSelfCollisions = 0"),
    ),
    ("links", "newton", "The 3 jointed bodies at </Robot/A> have no", flat(*CHAIN, roots=())),
    ("links", "newton", "closes no loop", flat(link("AB"), link("BC", EXCLUDED))),
    ("links", "newton", "2 joints tie", flat(*CHAIN, link("_A"), link("_C"))),
    ("mass", "", "mass of -1", weighing("float mass = -1")),
    ("mass", "", "mass of nan", weighing("float mass = nan")),
    ("mass", "", "density of inf", weighing("float density = inf")),
    ("mass", "", "as double, not float", weighing("double mass = 2")),
    ("mass", "", "without PhysicsMassAPI", weighing("float mass = 2", apis=())),
    ("mass", "", "a moment is negative", weighing("float3 diagonalInertia = (1, -1, 1)")),
    ("mass", "", "zero, but not all", weighing("float3 diagonalInertia = (0, 1, 1)")),
    ("mass", "", "1.5 times the sum", weighing("float3 diagonalInertia = (1, 3, 1)")),
    ("mass", "", "100 m from its colliders", weighing("point3f centerOfMass = (100, 0, 0)")),
    (
        "mass",
        "",
        "can have at most 3",
        weighing("float mass = 1; float3 diagonalInertia = (1e6, 1e6, 1e6)"),
    ),
    (
        "mass",
        "",
        "</Robot/Mesh> has a mass of -2",
        shaped(mesh("convexHull", physics("float mass = -2"), apis=[MASS])),
    ),
    ("mass", "", "no mass and no collider", flat(FRAME, link("AD", kind=HINGE))),
    ("mass", "physx", "PhysX gives it 1 kg", flat(FRAME, link("AD"))),
    ("mass", "physx", "length of 2", weighing("quatf principalAxes = (2, 0, 0, 0)")),
    ("colliders", "", "empty mesh", shaped(mesh(points="[]"))),
    ("colliders", "", "zero scale", shaped(collider(), pose(scale=(1, 0, 1)))),
    ("colliders", "", "Did you mean 'convexHull'?", shaped(mesh("convex_hull"))),
    ("colliders", "", "is mirrored", flat(*CHAIN, B=pose(scale=(1, -1, 1)))),
    (
        "colliders",
        "physx",
        "triangle mesh (physics:approximation is not set)",
        shaped(mesh("", apis=())),
    ),
    ("colliders", "physx", "triangle mesh", shaped(mesh("meshSimplification"))),
    ("colliders", "physx", f"without {MESH_API}", shaped(mesh(apis=()))),
    (
        "colliders",
        "newton",
        "is an Xform, which has no shape",
        shaped(prim("Group", prim("Box", kind="Cube"), apis=["PhysicsCollisionAPI"])),
    ),
    ("colliders", "newton", "is mirrored", shaped(mesh("convexHull", pose(scale=(-1, 1, 1))))),
    (
        "colliders",
        "newton",
        "is flat",
        shaped(mesh(points="[(1,0,0), (0,1,0), (0,0,1), (1,1,-1)]")),
    ),
    ("colliders", "newton", "past its 4 points", shaped(mesh(last=4))),
    ("colliders", "newton", "past its 4 points", shaped(mesh(last=-1))),
    ("drives", "", "named linear", driven("float stiffness = 5", "linear")),
    ("drives", "", "stiffness of -5", driven("float stiffness = -5")),
    ("drives", "", "maxForce of nan", driven("float maxForce = nan")),
    ("drives", "", "as double, not float", driven("double stiffness = 5")),
    (
        "drives",
        "",
        "10.0 degrees outside",
        driven("float stiffness = 5; float targetPosition = 100"),
    ),
    ("drives", "", "no stiffness or damping", driven("float targetPosition = 9")),
    (
        "drives",
        "",
        "maxForce of 0",
        driven("float stiffness = 5; float targetPosition = 9; float maxForce = 0"),
    ),
    ("drives", "", "no PhysicsDriveAPI:angular", driven("float targetPosition = 9", applied=False)),
    ("drives", "", "no PhysicsDriveAPI:angular", rotor("PhysicsDriveAPI")),
    ("drives", "", "no PhysicsDriveAPI:angular", rotor("PhysicsDriveAPI:Angular")),
    ("drives", "newton", "maxForce of 0", driven("float maxForce = 0")),
    ("mimic", "", "mimics no joint", following("")),
    ("mimic", "", "Did you mean </Robot/AB>?", following("ABx", api="NewtonMimicAPI")),
    ("mimic", "", "which is no joint", following("A")),
    ("mimic", "", "mimics itself", following("BC")),
    (
        "mimic",
        "",
        "another articulation",
        following("DE", body("D"), body("E"), link("DE", kind=HINGE)),
    ),
    ("mimic", "physx", "no finite limits", following("AB", limits="")),
    (
        "mimic",
        "newton",
        "a follower itself",
        following(
            "AB",
            link("_A", LIMITS, kind=HINGE),
            link(
                "AB",
                "rel newton:mimicJoint = </Robot/_A>",
                LIMITS,
                kind=HINGE,
                apis=["NewtonMimicAPI"],
            ),
        ),
    ),
    ("units", "", "has no metersPerUnit", flat().replace("metersPerUnit = 1", "")),
    ("units", "", "no length", flat().replace("metersPerUnit = 1", "metersPerUnit = 0")),
    (
        "units",
        "",
        "are -90 and 360",
        hinged(physics("float lowerLimit = -1.57; float upperLimit = 6.28")),
    ),
    (
        "units",
        "newton",
        "to 0.00698132",
        hinged("float newton:damping = 0.4\ndouble mjc:damping = 0.4"),
    ),
    ("default-prim", "", 'defaultPrim = "Robot"', layer(body("Robot"), default="")),
    ("default-prim", "", "no such prim", layer(body("Robot"), default="Gone")),
    ("complete-body", "", "default density", weighing("")),
    ("complete-body", "", "no collider", shaped(prim("Look", kind="Cube"))),
    ("complete-body", "", "neither an inertia", weighing("float mass = 1", solid=False)),
]
STEEL = prim("Steel", "float physics:density = 7800", kind="Material", apis=["PhysicsMaterialAPI"])
BOUND = prim(
    "Shape",
    "rel material:binding:physics = </Robot/Steel>",
    kind="Cube",
    apis=["PhysicsCollisionAPI", "MaterialBindingAPI"],
)
SOUND = [
    ("joint-ends", flat(link("_A"), A=pose((0, 0, 0.5)))),
    (
        "joint-ends",
        flat(
            prim("Wall", pose((1, 0, 0))),
            joint("/Robot/Wall", "/Robot/A"),
            A=pose((1, 0, 0)),
            roots=(),
        ),
    ),
    ("joint-ends", flat(link("AB"), *SCENES, B="rel physics:simulationOwner = </Robot/S1>")),
    ("links", flat(link("AB", "float physics:breakForce = 3.4e38"))),
    ("links", flat(*CHAIN, link("CA", EXCLUDED, "float physics:breakForce = 5"))),
    ("links", flat(link("AB"), link("BC", EXCLUDED), roots="AC")),
    ("links", flat(link("_A", kind="PhysicsJoint"), *CHAIN)),
    ("mass", weighing("float mass = 0; float3 diagonalInertia = (0, 0, 0)")),
    (
        "mass",
        weighing(
            "float3 diagonalInertia = (1, 1, 2.01); quatf principalAxes = (0.707, 0.707, 0, 0)"
        ),
    ),
    ("mass", weighing("point3f centerOfMass = (-inf, -inf, -inf)")),
    (
        "mass",
        weighing(
            "point3f centerOfMass = (100, 0, 0)",
            prim("Far", pose((100, 0, 0)), collider()),
            solid=False,
        ),
    ),
    ("colliders", shaped(mesh("sdf", apis=[MESH_API, "PhysxSDFMeshCollisionAPI"]))),
    ("colliders", shaped(mesh("none", "bool physics:collisionEnabled = 0", points="[]"))),
    ("drives", driven("float stiffness = 0; float damping = 0")),
    ("drives", rotor()),
    ("drives", driven("float stiffness = 5; float targetPosition = 90.5")),
    ("drives", driven("float stiffness = 5", "rotY", kind="PhysicsJoint")),
    ("mimic", following("AB")),
    ("units", hinged(physics("float lowerLimit = -2; float upperLimit = 2"))),
    ("units", hinged(physics("float lowerLimit = -0.001; float upperLimit = 0.001"))),
    ("default-prim", layer(body("Robot"), SCENES[0], default="")),
    ("complete-body", shaped(STEEL, BOUND)),
    ("complete-body", shaped(prim("Site", 'uniform token purpose = "guide"', kind="Sphere"))),
]


@pytest.mark.parametrize(
    ("rule", "engine", "words", "text"), FAULTS, ids=[f"{f[0]}: {f[2]}" for f in FAULTS]
)
def test_a_fault_fails_for_the_engines_that_it_harms(rule, engine, words, text):
    for named in ("none", "physx", "newton"):
        messages = list(failures(text, rule, engine=named).values())
        expected = [True] if engine in ("", named) else []
        assert [words in message for message in messages] == expected, (named, messages)


@pytest.mark.parametrize(("rule", "text"), SOUND, ids=[rule for rule, _ in SOUND])
def test_what_is_sound_passes_for_both_engines(rule, text):
    results = judged(text, rule, engine="both").values()
    assert {result.outcome for result in results} == {"pass"}


def test_the_sets_of_the_first_release_have_gained_no_rule():
    def chosen(words, **settings):
        return {
            r.rule for r in judged(flat(*CHAIN, body("D", body("E"))), words, **settings).values()
        }

    first = {"nested-body", "joint-frames", "joint-limits", "articulation", "openusd"}
    assert chosen("recommended", engine="both") == first
    assert chosen(None) == {"nested-body"}
    assert chosen("strict", engine="newton") - chosen("strict") == {"joint-direction"}
    assert "joint-direction" not in chosen("strict,-joint-direction", engine="newton")


def test_the_manual_lists_each_rule_with_its_smallest_set(project):
    page = (project / "docs/rules.md").read_text(encoding="utf-8")
    listed = dict(re.findall(r"^\| \[`([\w-]+)`\]\S+ \| [^|]+ \| ([^|]+) \|", page, re.MULTILINE))
    expected = {}
    for rule in map(rules.rule_named, rules.NAMES):
        expected[rule.name] = f"`{rule.sets[0]}`" if rule.sets else "none"
        if rule.strict_for_engine:
            expected[rule.name] = f"`strict` with `{rule.strict_for_engine.name}`"
    assert listed == expected


def test_a_stage_without_bodies_gets_no_test():
    text = layer(prim("Robot", joint(), apis=[ROOT_API]), default="")
    about_stages = (name for name in rules.NAMES if not rules.judges_whole_asset(name))
    names = [name for name in about_stages if rules.rule_named(name).needs_bodies]
    assert len(names) >= 8
    assert judged(text, names) == {}


def test_the_parser_reads_an_approximation_only_with_its_api():
    parse = getattr(UsdPhysics, "UsdPhysicsLoadStageFromPrimRange", None)
    for apis, approximation in (((), "none"), ((MESH_API,), "convexHull")):
        stage = Usd.Stage.Open(as_layer(shaped(mesh(apis=apis))))
        parsed = (parse or UsdPhysics.LoadUsdPhysicsFromRange)(stage, [Sdf.Path("/")])
        assert parsed[UsdPhysics.ObjectType.MeshShape][1][0].approximation == approximation


@pytest.mark.parametrize("suffix", ["usda", "usdc"])
def test_a_bad_value_is_traced_to_the_layer_that_authors_it(repo, suffix):
    repo.write("links.usda", weighing("float mass = 1"))
    tuned = prim("Tuned", "float physics:mass = -1", meta="references = @./links.usda@")
    repo.write(f"tuning.{suffix}", layer(tuned, default="Tuned"))
    repo.write("robot.usda", layer(prim("Robot", meta=f"references = @./tuning.{suffix}@")))
    place = f":{repo.line_of('tuning.usda', 'mass')}" if suffix == "usda" else " </Tuned>"
    message = check("robot.usda", rules="mass")[1].message
    assert f"See physics:mass in tuning.{suffix}{place}." in message


def test_colliders_in_instances_count_for_each_body(repo):
    repo.write("shape.usdc", layer(prim("Robot", mesh("none"))))
    instance = prim("Shape", meta="references = @./shape.usdc@\ninstanceable = true")
    repo.write("robot.usda", layer(prim("Robot", *(body(n, instance, solid=False) for n in "AB"))))
    results = check("robot.usda", rules="mass,colliders", engine="physx")
    assert [r.name for r in results if r.outcome == "fail"] == [
        f"colliders[/Robot/{n}]" for n in "AB"
    ]


@pytest.mark.parametrize(
    ("metadata", "placement", "complaint"),
    [
        ("metersPerUnit = 0.01", "", "100 times too large"),
        ("metersPerUnit = 0.01", pose(scale=(0.01,) * 3), ""),
        ('upAxis = "Y"', pose(rotate=(0, 0, 90)), "lies on its side"),
        ('upAxis = "Y"', pose(rotate=(90, 0, 0)), ""),
        ("metersPerUnit = 0.001", pose(scale=(0.01,) * 3), "10 times too large"),
        ('upAxis = "Y"', pose(rotate=(0, 2, 0)), "lies on its side"),
        ('upAxis = "Y"', pose(rotate=(-90, 0, 0)), "stands on its head"),
        ("kilogramsPerUnit = 0.001", "", "kilogramsPerUnit of 0.001"),
        ("", "", ""),
    ],
)
def test_a_referenced_files_units(repo, metadata, placement, complaint):
    repo.write("part.usda", flat(*CHAIN).replace("metersPerUnit = 1", metadata))
    tool = prim("Tool", placement, meta="references = @./part.usda@")
    repo.write("robot.usda", layer(prim("Robot", tool), meta='upAxis = "Z"'))
    _, result = check("robot.usda", rules="units")
    assert result.outcome == ("fail" if complaint else "pass")
    assert complaint in result.message
    assert result.message.count("placed at </Robot/Tool>") == bool(complaint)


def test_a_payload_that_gives_no_units_has_those_of_the_file_that_has_it(repo):
    repo.write("links.usda", flat(*CHAIN).replace("metersPerUnit = 1", ""))
    part = layer(prim("Robot", meta="payload = @./links.usda@"))
    repo.write("part.usda", part.replace("metersPerUnit = 1", "metersPerUnit = 0.01"))
    repo.write("robot.usda", layer(prim("Robot", meta="references = @./part.usda@")))
    assert "100 times too large" in check("robot.usda", rules="units")[1].message
    assert check("part.usda", rules="units")[1].outcome == "pass"


def test_a_collider_with_nothing_in_it_fails_for_physx():
    (message,) = failures(shaped(collider(kind="Xform")), "colliders", engine="physx").values()
    assert "has no geometry below it" in message


def test_the_summary_leads_to_strict_and_to_the_engines(repo, xdist):
    text = flat(link("AB"), link("CB"), FRAME, link("AD"))
    assert "add --usdphysics-rules=strict" in repo.check(text, *xdist).text
    result = repo.run("--usdphysics-rules=strict", *xdist)
    assert result.code == 0
    assert "more fault affects only PhysX. To see it, add --usdphysics-engine=physx" in result.text
    assert "1 more fault affects only Newton" in result.text
    result = repo.run("--usdphysics-rules=strict", "--usdphysics-engine=physx", "--usdphysics-tree")
    assert result.failed == ["mass[/Robot/D]"]
    assert "only PhysX" not in result.text
    assert "D  [fixed AD]  FAILS mass" in result.text


@pytest.mark.parametrize("unit", ["inf", "5e-324", "nan", "1e308"])
def test_an_absurd_unit_raises_nothing(repo, unit):
    repo.write("part.usda", flat(*CHAIN).replace("metersPerUnit = 1", f"metersPerUnit = {unit}"))
    tool = prim("Tool", pose(scale=(0.5,) * 3), meta="references = @./part.usda@")
    repo.write("robot.usda", layer(prim("Robot", tool)))
    for name in ("part.usda", "robot.usda"):
        assert "Traceback" not in "".join(result.message for result in check(name, rules="all"))


@pytest.mark.parametrize("rule", ["mass", "colliders", "complete-body", "loose-body"])
def test_a_check_about_one_body_names_it_for_junit(repo, rule):
    report = repo.check(flat(*CHAIN), f"--usdphysics-rules={rule}").reports[f"{rule}[/Robot/B]"]
    assert dict(report.user_properties).keys() == {"asset", "rule", "body"}


def test_faulty_materials_are_told_in_the_order_of_their_colliders():
    names = "ABCDE"
    materials = (STEEL.replace("Steel", f"M{name}").replace("7800", "-1") for name in names)
    shapes = (BOUND.replace("Steel", f"M{name}").replace("Shape", name) for name in names)
    (message,) = failures(shaped(*materials, *shapes), "mass").values()
    assert re.findall(r"</Robot/M(.)> has a density", message) == list(names)


def test_a_size_of_the_wrong_type_is_not_called_zero_nor_its_collider_missing():
    cube = prim("Cube", "float size = 0.1", kind="Cube", apis=["PhysicsCollisionAPI"])
    text = layer(body("Robot", cube, solid=False))
    found = failures(text, "colliders, mass", engine="physx")
    assert "has its size as float, not double" in found["colliders[/Robot]"]
    assert "zero" not in found["colliders[/Robot]"]
    stage = Usd.Stage.CreateInMemory()
    stage.GetRootLayer().ImportFromString(text)
    shape = UsdGeom.Boundable.Get(stage, "/Robot/Cube")
    if UsdGeom.Boundable.ComputeExtentFromPlugins(shape, Usd.TimeCode.EarliestTime()):
        assert "mass[/Robot]" not in found  # usd-core 25.5 measures it at the fallback size
    else:
        assert "USD can't measure its colliders" in found["mass[/Robot]"]


@pytest.mark.parametrize(("engine", "warnings"), [("both", 1), ("physx", 0), ("newton", 0)])
def test_a_hinge_that_mimics_a_slider_suits_only_one_engine(repo, engine, warnings):
    repo.write("robot.usda", following("AB", link("AB", LIMITS, kind="PhysicsPrismaticJoint")))
    (result,) = (r for r in check("robot.usda", rules="mimic", engine=engine) if r.rule == "mimic")
    assert sum("No value suits both" in text for text in result.warnings) == warnings


def test_a_factor_of_zero_suits_both_engines(repo):
    slider = link("AB", LIMITS, kind="PhysicsPrismaticJoint")
    still = f"{LIMITS}\nfloat physxMimicJoint:rotX:gearing = 0"
    repo.write("robot.usda", following("AB", slider, limits=still))
    results = check("robot.usda", rules="mimic", engine="both")
    assert not any("No value suits both" in text for each in results for text in each.warnings)

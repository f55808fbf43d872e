"""The verdicts of the main rule."""

import random

import pytest

from stages import (
    ARM,
    DISABLED_BODY,
    DISABLED_JOINT,
    HAND,
    KINEMATIC,
    LOOSE,
    PAIR,
    SOUND,
    body,
    collider,
    joint,
    judged,
    layer,
    parsed_joints,
    prim,
    robot,
)

HELD = {
    "fixed": SOUND,
    "either order": robot(joint(HAND, ARM)),
    "revolute": robot(joint(kind="PhysicsRevoluteJoint")),
    "prismatic": robot(joint(kind="PhysicsPrismaticJoint")),
    "spherical": robot(joint(kind="PhysicsSphericalJoint")),
    "rope": robot(joint(ARM, HAND, "float physics:maxDistance = 1", kind="PhysicsDistanceJoint")),
    "driven generic": robot(
        joint(
            ARM,
            HAND,
            "float drive:transX:physics:stiffness = 9",
            kind="PhysicsJoint",
            apis=["PhysicsDriveAPI:transX"],
        )
    ),
    "colliders stand for bodies": robot(joint(f"{ARM}/Shape", f"{HAND}/Shape")),
    "a deep site": robot(joint(ARM, f"{HAND}/A/B"), hand=[prim("A", prim("B"))]),
    "first of two targets": robot(joint(ARM, [HAND, "/Robot"])),
    "joint inside the child": robot(hand=[joint()]),
    "a sound joint beside a broken one": robot(
        joint(ARM, HAND, "float physics:breakForce = 0", name="A"), joint(name="B")
    ),
    "no defaultPrim": layer(prim("Robot", body("Arm", body("Hand"))), joint(), default=""),
    "both kinematic": robot(joint(), arm=[KINEMATIC], hand=[KINEMATIC]),
}
NOT_HELD = {
    "no joint": LOOSE,
    "disabled by an int, which USD ignores": robot(hand=["int physics:rigidBodyEnabled = 0"]),
    "disabled joint": robot(joint(ARM, HAND, DISABLED_JOINT)),
    "inactive joint": robot(joint(meta="active = false")),
    "over": robot(joint(specifier="over")),
    "joint in a class": robot(prim("Spare", joint(), specifier="class")),
    "to the world": robot(joint(None, HAND)),
    "dangling": robot(joint(ARM, f"{HAND}/Gone")),
    "property": robot(joint(ARM, f"{HAND}.visibility")),
    "attribute": robot(joint(ARM, None, f'string physics:body1 = "{HAND}"')),
    "second of two targets": robot(joint(ARM, [ARM, HAND])),
    "gear": robot(joint(kind="PhysxPhysicsGearJoint")),
    "unknown type": robot(joint(kind="AcmeCableJoint")),
    "only the child kinematic": robot(hand=[KINEMATIC]),
    "only the parent kinematic": robot(arm=[KINEMATIC]),
    "reset transform stack": robot(hand=['uniform token[] xformOpOrder = ["!resetXformStack!"]']),
    "held through a third body": robot(
        body("Link"), joint(ARM, "/Robot/Link", name="A"), joint("/Robot/Link", HAND, name="B")
    ),
    "outside the defaultPrim": layer(prim("Robot", body("Arm", body("Hand"))), default="Other"),
}


@pytest.mark.parametrize("text", HELD.values(), ids=HELD)
def test_a_joint_that_counts_passes(repo, text):
    result = repo.check(text)
    assert result.outcomes == {"load": "passed", PAIR: "passed"}
    assert (result.code, result.warnings) == (0, [])


@pytest.mark.parametrize("text", NOT_HELD.values(), ids=NOT_HELD)
def test_anything_else_fails_and_names_both_ends(repo, text):
    result = repo.check(text)
    assert result.outcomes == {"load": "passed", PAIR: "failed"}
    assert result.messages[PAIR].splitlines()[0].endswith(f"body0 <{ARM}> and body1 <{HAND}>")
    assert result.code == 1
    assert "Traceback" not in result.text


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (robot(hand=[DISABLED_BODY]), f"<{HAND}> is disabled"),
        (robot(arm=[DISABLED_BODY]), "every body above"),
        (robot(arm=[KINEMATIC], hand=[KINEMATIC]), "both bodies are kinematic"),
    ],
    ids=["child", "parent", "kinematic"],
)
def test_skips_give_their_reason(repo, text, reason):
    result = repo.check(text)
    assert result.outcomes[PAIR] == "skipped"
    assert reason in result.messages[PAIR]


DOUBTFUL = {
    "no limit or drive on translation": robot(joint(kind="PhysicsJoint")),
    "no maximum": robot(joint(kind="PhysicsDistanceJoint")),
    "breakForce is 0": robot(joint(ARM, HAND, "float physics:breakForce = 0")),
    "breakTorque is 0": robot(joint(ARM, HAND, "float physics:breakTorque = 0")),
    "outside the defaultPrim": robot(outside=[joint()]),
}


@pytest.mark.parametrize("doubt", DOUBTFUL)
@pytest.mark.parametrize("options", [[], ["--usdphysics-failures-only"]], ids=["all", "folded"])
def test_a_doubtful_joint_warns_and_can_be_made_an_error(repo, doubt, options):
    result = repo.check(DOUBTFUL[doubt], *options)
    assert result.code == 0
    assert [doubt in warning for warning in result.warnings] == [True]
    strict = repo.run("-W", "error::pytest_usdphysics.UsdPhysicsWarning", *options)
    assert doubt in strict.messages[strict.failed[0]]


@pytest.mark.parametrize("doubt", DOUBTFUL)
def test_what_another_rule_fails_for_is_not_also_a_warning(doubt):
    results = judged(DOUBTFUL[doubt], "strict")
    assert (results[PAIR].outcome, results[PAIR].warnings) == ("pass", ())
    assert "fail" in {result.outcome for result in results.values()}


def test_the_parent_is_the_nearest_enabled_body(repo):
    chain = body("A", prim("Plain", body("B", DISABLED_BODY, body("C", body("D")))))
    c = "/Robot/A/Plain/B/C"
    joints = joint("/Robot/A", c, name="AC"), joint("/Robot/A", f"{c}/D", name="AD")
    assert repo.check(layer(prim("Robot", chain, *joints))).outcomes == {
        "load": "passed",
        "nested-body[/Robot/A/Plain/B]": "skipped",
        f"nested-body[{c}]": "passed",
        f"nested-body[{c}/D]": "failed",
    }


def test_a_mesh_that_is_a_body_stands_for_itself(repo):
    mesh = prim("Mesh", kind="Mesh", apis=["PhysicsRigidBodyAPI", "PhysicsCollisionAPI"])
    assert PAIR in repo.check(robot(joint(ARM, f"{HAND}/Mesh"), hand=[mesh])).failed


def test_inactive_prims_overs_and_classes_are_no_bodies(repo):
    absent = [
        body("Off", body("Below"), meta="active = false"),
        body("Over", body("Below"), specifier="over"),
        body("Class", body("Below"), specifier="class"),
    ]
    assert repo.check(layer(body("Robot", *absent))).outcomes == {"load": "passed"}


@pytest.mark.parametrize("arc", ["references", "payload"])
@pytest.mark.parametrize("instanced", ["true", "false"])
def test_composed_bodies_and_joints_are_seen(repo, arc, instanced):
    repo.write("lib/sound.usdc", SOUND)
    repo.write("lib/loose.usdz", LOOSE)
    uses = [
        prim(name, meta=f"{arc} = @./lib/{file}@\ninstanceable = {instanced}")
        for name, file in [("A", "sound.usdc"), ("B", "loose.usdz"), ("C", "loose.usdz")]
    ]
    assert repo.check(layer(prim("Robot", *uses)), "robot.usda").outcomes == {
        "load": "passed",
        "nested-body[/Robot/A/Arm/Hand]": "passed",
        "nested-body[/Robot/B/Arm/Hand]": "failed",
        "nested-body[/Robot/C/Arm/Hand]": "failed",
    }


def test_a_pair_can_span_nested_instances_and_sublayers(repo):
    repo.write("hand.usda", layer(prim("Robot", body("Hand"))))
    instance = "references = @./{}.usda@\ninstanceable = true".format
    repo.write("mount.usda", layer(prim("Robot", prim("Inner", meta=instance("hand")))))
    mounts = [prim(name, meta=instance("mount")) for name in "AB"]
    repo.write("links.usda", layer(body("Robot", *mounts)))
    text = layer(joint("/Robot", "/Robot/A/Inner/Hand"), meta="subLayers = [@./links.usda@]")
    result = repo.check(text, "robot.usda")
    assert result.outcomes["nested-body[/Robot/A/Inner/Hand]"] == "passed"
    assert result.failed == ["nested-body[/Robot/B/Inner/Hand]"]


def random_mechanism(rng):
    """Return a stage's text, and the body above each nested body."""
    parents, paths = {}, []

    def grow(path, above, depth):
        is_body = rng.random() < 0.65
        paths.extend([path, f"{path}/Shape"])
        if is_body and above:
            parents[path] = above
        children = [
            grow(f"{path}/P{n}", path if is_body else above, depth + 1)
            for n in range(rng.randint(depth < 2, 2) if depth < 4 else 0)
        ]
        apis = ["PhysicsRigidBodyAPI"] * is_body
        return prim(path.rpartition("/")[2], collider(), *children, apis=apis)

    tree = grow("/Robot", "", 0)
    joints = []
    for number, pair in enumerate([*parents.items(), *parents.items()]):
        ends = [
            rng.choice([end, end, f"{end}/Shape", rng.choice(paths), None])
            for end in rng.sample(pair, 2)
        ]
        kind = rng.choice(["Fixed", "Revolute", "Prismatic", "Spherical", "Distance", ""])
        joints.append(
            joint(
                *ends,
                DISABLED_JOINT * (rng.random() < 0.15),
                name=f"J{number}",
                kind=f"Physics{kind}Joint",
                meta="active = false" * (rng.random() < 0.1),
            )
        )
    return layer(tree, *joints), parents


def test_verdicts_agree_with_openusds_physics_parser(repo):
    expected = {}
    for seed in range(60):
        text, parents = random_mechanism(random.Random(seed))
        path = repo.write(f"{seed}.usda", text)
        joined = [{str(found.body0), str(found.body1)} for found in parsed_joints(path)]
        expected[f"{seed}.usda::load"] = "passed"
        for child, parent in parents.items():
            verdict = "passed" if {child, parent} in joined else "failed"
            expected[f"{seed}.usda::nested-body[{child}]"] = verdict
    result = repo.run()
    assert result.outcomes == expected
    assert 50 < len(result.failed) < len(expected) - 110

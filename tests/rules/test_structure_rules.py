"""articulation, loose-body, joint-direction, xform-reset, openusd and simready."""

import pytest
from pxr import Usd

from stages import (
    ARM,
    CHAIN,
    DISABLED_BODY,
    DISABLED_JOINT,
    EXCLUDED,
    HAND,
    HINGE,
    KINEMATIC,
    LOOSE,
    ROOT_API,
    SOUND,
    body,
    doubling,
    failures,
    flat,
    joint,
    layer,
    link,
    prim,
    robot,
    selecting,
    variant_set,
)

RESET = 'uniform token[] xformOpOrder = ["!resetXformStack!"]'


def verdicts(repo, rule, text):
    outcomes = repo.check(text, f"--usdphysics-rules={rule}").outcomes
    assert outcomes.pop("load") == "passed"
    return {name.removeprefix(rule).strip("[]"): outcome for name, outcome in outcomes.items()}


ARTICULATIONS = {
    "root on an ancestor": (flat(*CHAIN), {"/Robot": "passed"}),
    "root on a link": (flat(*CHAIN, roots="B"), {"/Robot/B": "passed"}),
    "root on the world joint": (
        flat(*CHAIN, link("_A", apis=[ROOT_API]), roots=()),
        {"/Robot/_A": "passed"},
    ),
    "root on an inner joint": (
        flat(link("AB", apis=[ROOT_API]), link("BC"), roots=()),
        {"/Robot/AB": "failed"},
    ),
    "root on nothing": (
        flat(*CHAIN, prim("Empty", apis=[ROOT_API]), roots=()),
        {"/Robot/Empty": "failed"},
    ),
    "parallel joints": (flat(*CHAIN, link("BA2")), {"/Robot": "passed"}),
    "loop": (flat(*CHAIN, link("CA")), {"/Robot": "failed"}),
    "excluded loop": (flat(*CHAIN, link("CA", EXCLUDED)), {"/Robot": "passed"}),
    "disabled loop": (flat(*CHAIN, link("CA", DISABLED_JOINT)), {"/Robot": "passed"}),
    "two roots": (flat(*CHAIN, roots=("A", "C")), {"/Robot/A": "failed", "/Robot/C": "failed"}),
    "two mechanisms": (
        flat(link("AB"), link("BC", EXCLUDED), roots=("A", "C")),
        {"/Robot/A": "passed", "/Robot/C": "passed"},
    ),
}


@pytest.mark.parametrize(("text", "expected"), ARTICULATIONS.values(), ids=ARTICULATIONS)
def test_articulation(repo, text, expected):
    assert verdicts(repo, "articulation", text) == expected


@pytest.mark.parametrize("passive", ["AB", "BC", "CA"])
def test_the_hint_for_a_loop_prefers_a_joint_without_a_drive(passive):
    driven = {"kind": HINGE, "apis": ["PhysicsDriveAPI:angular"]}
    gain = "float drive:angular:physics:stiffness = {:d}".format
    joints = [link(ends, gain(ends != passive), **driven) for ends in ("AB", "BC", "CA")]
    message = failures(flat(*joints), "articulation")["articulation[/Robot]"]
    assert f"such as /Robot/{passive} (" in message


def test_loose_body(repo):
    text = flat(link("AB"), body("Lift", KINEMATIC), body("Off", DISABLED_BODY), roots="A")
    expected = {"/Robot/B": "passed", "/Robot/A": "passed", "/Robot/C": "failed"}
    assert verdicts(repo, "loose-body", text) == expected
    assert verdicts(repo, "loose-body", flat(link("AB"), roots=())) == {}


def test_loose_body_names_the_joint_that_comes_close(repo):
    result = repo.check(
        flat(link("AB"), link("BC", DISABLED_JOINT)), "--usdphysics-rules=loose-body"
    )
    assert "for this. It is disabled" in result.messages["loose-body[/Robot/C]"]


def test_joint_direction(repo):
    assert verdicts(repo, "joint-direction", SOUND) == {"/Robot/Wrist": "passed"}
    assert verdicts(repo, "joint-direction", robot(joint(HAND, ARM))) == {"/Robot/Wrist": "failed"}
    text = flat(link("_A"), link("AB"), link("CB"))
    assert verdicts(repo, "joint-direction", text) == {"/Robot/AB": "passed", "/Robot/CB": "failed"}


def test_xform_reset(repo):
    assert verdicts(repo, "xform-reset", SOUND) == {HAND: "failed"}
    assert verdicts(repo, "xform-reset", robot(hand=[RESET])) == {HAND: "passed"}
    assert verdicts(repo, "xform-reset", robot(arm=[RESET])) == {HAND: "failed"}
    between = layer(body("Robot", prim("Mount", RESET, body("Hand"))))
    assert verdicts(repo, "xform-reset", between) == {"/Robot/Mount/Hand": "passed"}


def test_openusd(repo):
    outcomes = verdicts(repo, "openusd", robot(joint(ARM, "/Robot/Gone")))
    if Usd.GetVersion() < (0, 25, 8):
        assert outcomes == {"": "skipped"}
    else:
        assert outcomes.pop("PhysicsJointChecker") == "failed"
        assert outcomes["RigidBodyChecker"] == "passed"


@pytest.mark.parametrize(
    ("text", "why"),
    [
        (LOOSE, "nested-body fails this pair too"),
        (robot(hand=[DISABLED_BODY]), "ignores the enabled and kinematic flags"),
        (robot(outside=[joint()]), "only under the defaultPrim"),
        (robot(joint(ARM, f"{HAND}/Shape")), "takes a target as written"),
    ],
    ids=["loose", "disabled", "outside", "cube"],
)
def test_simready_fails_and_says_how_it_differs(repo, text, why):
    result = repo.check(text, "--usdphysics-rules=simready")
    assert result.failed == [f"simready[{HAND}]"]
    assert why in result.messages[result.failed[0]]


def test_simready_warns_where_it_is_more_lenient(repo):
    result = repo.check(robot(joint(ARM, HAND, DISABLED_JOINT)), "--usdphysics-rules=simready")
    assert result.code == 0
    assert "it ignores physics:jointEnabled" in result.warnings[0]


def test_simready_accepts_a_gear_and_looks_only_under_the_default_prim(repo):
    text = robot(joint(kind="PhysxPhysicsGearJoint"), outside=[body("Crate", body("Lid"))])
    assert verdicts(repo, "simready", text) == {HAND: "passed", "/Crate/Lid": "skipped"}


@pytest.mark.skipif(Usd.GetVersion() < (0, 25, 8), reason="has no physics validators")
def test_openusd_looks_into_instances(repo):
    text = doubling(1, body("Group", kind="Scope"), instanced=True)
    message = repo.check(text, "--usdphysics-rules=openusd").messages["openusd[RigidBodyChecker]"]
    assert "/Robot/A/Group" in message
    assert "/Robot/B/Group" in message


@pytest.mark.skipif(Usd.GetVersion() < (0, 26, 0), reason="has no checks of inertia")
@pytest.mark.parametrize("axes", ["", "quatf physics:principalAxes = (1, 0, 0, 0)"])
@pytest.mark.parametrize(
    ("inertia", "fails"),
    [((1, 1, 1), False), ((0, 0, 0), False), ((0, 1, 1), True), ((1, -1, 1), True)],
)
def test_openusd_fails_only_on_an_inertia_that_harms(axes, inertia, fails):
    link = body(
        "Robot", f"float3 physics:diagonalInertia = {inertia}", axes, apis=["PhysicsMassAPI"]
    )
    assert bool(failures(layer(link), "openusd")) == fails


def test_openusd_does_not_demand_a_reset_transform_stack():
    assert failures(SOUND, "openusd") == {}


def test_simready_needs_a_default_prim(repo):
    assert verdicts(repo, "simready", layer(prim("Robot"), default="")) == {"": "failed"}


def test_an_opt_in_rule_gets_variants_places_properties_and_known_failures(repo):
    weak = joint(ARM, HAND, "float physics:breakForce = 0", name="Weak")
    text = robot(variant_set("grip", firm=joint(), weak=weak), meta=selecting(grip="firm"))
    repo.ini(rules="joint-limits")
    name = "joint-limits[/Robot/Weak+grip:weak]"
    report = repo.check(text).reports[name]
    assert report.location[:2] == ("robot.usda", repo.line_of("robot.usda", "Weak") - 1)
    assert {("joint", "/Robot/Weak"), ("variant", "grip:weak")} < set(report.user_properties)
    repo.run("--usdphysics-known=known.txt", "--usdphysics-update-known")
    assert repo.run("--usdphysics-known=known.txt").outcomes[name] == "xfailed"

"""Snapshots change with the mechanism, and with nothing else."""

import random
import re
from collections import Counter
from pathlib import Path

import pytest

from pytest_usdphysics import check
from pytest_usdphysics.text import percent_encoded

from stages import (
    HINGE,
    ROOT_API,
    SOUND,
    body,
    collider,
    joint,
    layer,
    pose,
    prim,
    selecting,
    variant_set,
)

UPDATE = "--usdphysics-update-snapshots"
# Each is the arm below, as a release wrote it. Users have such files, so these must never change.
FORMAT_1 = Path(__file__).with_name("format_1.snap")
FORMAT_2 = Path(__file__).with_name("format_2.snap")
TODAY = FORMAT_2.read_text().replace(" groups\n", " groups points ignored prototypes\n")
ELBOW = joint(
    "/Robot/Base",
    "/Robot/Fore",
    'point3f physics:localPos0 = (0.3, 0, 0)\nuniform token physics:axis = "Y"',
    "quatf physics:localRot0 = (0.70710678, 0, 0, 0.70710678)",
    "float physics:lowerLimit = -90\nfloat physics:upperLimit = 120",
    "float drive:angular:physics:stiffness = 50\nfloat drive:angular:physics:targetPosition = 45",
    name="Elbow",
    kind=HINGE,
    apis=["PhysicsDriveAPI:angular"],
)
CUP = (
    body("Cup")
    + "\n"
    + joint(
        "/Robot/Fore",
        "/Robot/Cup",
        "rel newton:mimicJoint = </Robot/Elbow>",
        name="Wrist",
        kind=HINGE,
        apis=["NewtonMimicAPI"],
    )
)
MASS = "float physics:mass = 2\nfloat3 physics:diagonalInertia = (0.01, 0.02, 0.025)"
ARM = layer(
    prim(
        "Robot",
        body("Base", prim("Look", kind="Sphere")),
        body("Fore", pose((0.3, 0, 0), (0, 0, 90)), MASS, collider("Pad"), apis=["PhysicsMassAPI"]),
        joint(None, "/Robot/Base", name="Anchor"),
        ELBOW,
        variant_set("tool", none=body("Cap"), cup=CUP, same=body("Cap")),
        apis=[ROOT_API],
        meta=selecting(tool="none"),
    )
)


@pytest.fixture(params=[FORMAT_1, FORMAT_2], ids=["format 1", "format 2"])
def snap(repo, request):
    """The arm, with its snapshot in each format."""
    repo.ini(rules="snapshot")
    repo.write("robot.usda", ARM)
    return repo.write("__snapshots__/robot.usda.snap", request.param.read_bytes())


only_format_1 = pytest.mark.parametrize("snap", [FORMAT_1], indirect=True, ids=["format 1"])
only_format_2 = pytest.mark.parametrize("snap", [FORMAT_2], indirect=True, ids=["format 2"])


def test_each_format_is_read_and_format_2_is_written(repo, snap, xdist):
    is_old = snap.read_bytes() == FORMAT_1.read_bytes()
    result = repo.run(*xdist)
    assert result.outcomes["snapshot"] == "passed"
    assert ("update-snapshots would cover more" in result.text) == is_old
    repo.write("binary.usdc", ARM)
    assert "There is no snapshot" in repo.run().messages["binary.usdc::snapshot"]
    result = repo.run(UPDATE, "--usdphysics-rules=snapshot,all", "-k", "snapshot", *xdist)
    assert "2 snapshots updated" in result.text
    assert snap.read_text() == TODAY
    assert snap.with_name("binary.usdc.snap").read_text() == TODAY


@only_format_1
@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("mass = 2", "mass = 5000", "The body </Robot/Fore> has changed: mass 2 -> 5000"),
        (ELBOW, "", "The joint </Robot/Elbow> is gone"),
        ("upperLimit = 120", "upperLimit = 121", "limits -90, 120 -> -90, 121"),
        ("stiffness = 50", "stiffness = 0", "stiffness 50 -> none"),
        ("(0, 0, 90)", "(0, 0, 91)", "rot 90 degrees about 0, 0, 1 -> 91 degrees"),
        ('Cube "Pad"', 'Sphere "Pad"', "colliders 2*Cube -> Cube+Sphere"),
        (f'"{ROOT_API}"', '"Other"', "roots </Robot> -> none"),
        (
            "Joint = </Robot/Elbow>",
            "Joint = </Robot/Anchor>",
            "mimics Elbow -> Anchor (with tool:cup)",
        ),
        (CUP, body("Cup"), "</Robot/Wrist> is gone (with tool:cup)"),
    ],
)
def test_format_1_notices_what_it_holds(repo, snap, old, new, said):
    assert said in repo.check(ARM.replace(old, new)).messages["snapshot"].splitlines()[0]


@only_format_1
def test_format_1_passes_what_it_did_not_see(repo, snap):
    """Neither a vendor's value, nor a schema that only comes with a vendor's."""
    extra = prim("Look", kind="Sphere", apis=["NewtonCollisionAPI", "NewtonMassAPI"])
    text = ARM.replace(
        prim("Look", kind="Sphere"), f"float physxRigidBody:linearDamping = 3\n{extra}"
    )
    assert repo.check(text).code == 0


@only_format_2
@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("mass = 2", "mass = 5000", "The body </Robot/Fore> has changed: physics:mass 2 -> 5000"),
        ("upperLimit = 120", "upperLimit = 121", "physics:upperLimit 120 -> 121"),
        ("stiffness = 50", "stiffness = 0", "stiffness 50 -> 0"),
        ("= 45", "= 45\nfloat drive:angular:physics:damping = 2", "damping none -> 2"),
        ("= 45", "= 45\nfloat physxJoint:armature = 2", "armature none -> 2"),
        ("(0, 0, 90)", "(0, 0, 91)", "90 degrees about 0, 0, 1 -> 91 degrees"),
        ('"PhysicsMassAPI"', '"Other"', "PhysicsMassAPI applied -> none"),
        ("metersPerUnit = 1", "metersPerUnit = 2", "The stage has changed"),
        ("Joint = </Robot/Elbow>", "Joint = </Robot/Anchor>", "</Robot/Anchor> (with tool:cup)"),
    ],
)
def test_a_change_is_told_once_in_words_and_numbers_and_moves_one_line(repo, snap, old, new, said):
    result = repo.check(ARM.replace(old, new), "--usdphysics-summary=page.md")
    assert said in result.messages["snapshot"].splitlines()[0]
    assert result.messages["snapshot"].count("has changed") == 1
    assert "has changed" in (repo.path / "page.md").read_text()
    repo.run(UPDATE)
    assert repo.run().code == 0
    before, after = (Counter(text.splitlines()) for text in (TODAY, snap.read_text()))
    assert max((before - after).total(), (after - before).total()) == 1


def headlines(repo, text):
    message = repo.check(text).messages["snapshot"]
    return [line.strip() for line in message.splitlines() if line.strip().startswith("The ")]


@only_format_2
def test_what_is_gone_or_new_is_told_with_its_colliders(repo, snap):
    text = ARM.replace(ELBOW, body("Lamp", pose((5, 0, 0))))
    assert headlines(repo, text) == [
        "The joint </Robot/Elbow> is gone",
        "The body </Robot/Lamp> is new, with 1 collider",
    ]


@only_format_2
def test_a_lost_variant_is_noticed(repo, snap):
    assert headlines(repo, ARM.replace('"cup"', '"mug"'))[0] == "The variant tool:cup is gone"


@only_format_2
def test_a_change_of_behaviour_comes_before_the_renames(repo, snap):
    text = ARM.replace("Fore", "Lower").replace("Base", "Foot").replace("Elbow", "Knee")
    assert headlines(repo, text.replace("(0.70710678, 0, 0, 0.70710678)", "(1, 0, 0, 0)")) == [
        "The joint </Robot/Knee>, renamed from </Robot/Elbow>, has changed: physics:localRot0 "
        "90 degrees about 0, 0, 1 -> 0 degrees",
        "The body </Robot/Base> is renamed to </Robot/Foot>",
        "The body </Robot/Fore> is renamed to </Robot/Lower>",
    ]


@only_format_2
def test_a_new_name_for_the_whole_robot_is_one_rename(repo, snap):
    assert headlines(repo, ARM.replace("Robot", "Machine")) == [
        "The root </Robot> is renamed to </Machine>"
    ]


def test_a_link_that_is_moved_under_another_is_renamed(repo):
    repo.ini(rules="snapshot")
    flat = body("Arm", pose((1, 0, 0))), body("Hand", pose((3, 0, 0)))
    repo.check(layer(prim("Robot", *flat)), UPDATE)
    nested = body("Arm", pose((1, 0, 0)), body("Hand", pose((2, 0, 0))))
    assert headlines(repo, layer(prim("Robot", nested))) == [
        "The body </Robot/Hand> is renamed to </Robot/Arm/Hand>"
    ]


@only_format_2
def test_a_file_is_compared_on_what_it_says_it_covers(repo, snap):
    snap.write_text(snap.read_text().replace(" mjc", ""))
    motor = prim("Motor", "rel mjc:target = </Robot/Elbow>", kind="MjcActuator")
    result = repo.check(
        ARM.replace(ELBOW, f"{ELBOW}\n{motor}").replace("= 45", "= 45\ndouble mjc:damping = 1")
    )
    assert (result.code, "would cover more" in result.text) == (0, True)
    assert repo.check(ARM.replace("mass = 2", "mass = 3")).code == 1
    repo.check(ARM, UPDATE)
    assert snap.read_text() == TODAY


@only_format_2
def test_what_a_later_release_covers_is_passed_over_and_never_dropped(repo, snap):
    later = (
        snap.read_text()
        .replace(" mjc", " mjc acme")
        .replace("mass = 2", "mass = 2\n  acme:glue = 1")
    )
    snap.write_text(later)
    assert repo.run().code == 0
    assert "Upgrade pytest-usdphysics" in repo.run(UPDATE).messages["snapshot"]
    assert snap.read_text() == later


def test_long_and_odd_values_survive_the_file(repo):
    values = [
        f"uniform double[] mjc:gainPrm = {[n / 7 for n in range(60)]}",
        r'string newton:note = "a,  b %41 = \n é; no"',
    ]
    text = layer(body("Robot", *values, apis=["Physx odd=API"]))
    repo.ini(rules="snapshot")
    repo.check(text, UPDATE)
    lines = (repo.path / "__snapshots__/robot.usda.snap").read_text("utf-8").splitlines()
    assert 150 < max(map(len, lines)) <= 160
    assert repo.run().code == 0
    assert repo.check(text.replace(str(59 / 7), "9")).code == 1
    assert repo.check(text.replace("%41", "A")).code == 1


@only_format_2
@pytest.mark.parametrize(
    "spoil",
    [
        lambda text: text.partition("\n")[0],
        lambda text: text.replace("mass = 2", "mass = 9\n  physics:mass = 2"),
        lambda text: text.replace("body /Robot/Cap", "body /Robot/Base"),
        lambda text: text.replace("covers", "  covers"),
        lambda text: text.replace("  physics:mass = 2", "  no physics:mass"),
        lambda text: text + "variant tool:cup\n",
    ],
)
def test_a_spoilt_file_fails_with_its_line(repo, snap, spoil):
    snap.write_text(spoil(snap.read_text()))
    assert "robot.usda.snap" in repo.run().messages["snapshot"].splitlines()[0]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("(0.3, 0, 0)", "(0.30005001, 1e-9, -1e-9)"),
        ("(0.70710678, 0, 0, 0.70710678)", "(-0.7071, 0, 0, -0.7071)"),
        ("(0, 0, 90)", "(180, 180, -90)"),
        ("mass = 2", "mass = 2.000051"),
        ('Sphere "Look"', 'Cone "Other"'),
        ('"same"', '"alike"'),
        ("mass = 2", "mass = 2\nbool physics:kinematicEnabled = 0\nfloat physics:density = 0"),
        ("= 45", "= 45\nbool physics:collisionEnabled = 0\nfloat physics:breakForce = inf"),
    ],
)
def test_noise_and_looks_change_nothing(repo, snap, old, new):
    assert repo.check(ARM.replace(old, new)).code == 0
    snap.write_text(TODAY, newline="\n")
    assert "0 snapshots updated" in repo.run(UPDATE).text
    assert snap.read_text() == TODAY


@only_format_2
def test_an_update_keeps_the_text_of_what_differs_only_by_rounding(repo, snap):
    repo.check(ARM.replace("mass = 2", "mass = 2.000051").replace("= 120", "= 99"), UPDATE)
    assert snap.read_text() == TODAY.replace("= 120", "= 99")


@only_format_2
def test_an_update_of_the_authored_selection_keeps_the_untried_variants(repo, snap):
    repo.check(ARM.replace("= 120", "= 99"), UPDATE, "--usdphysics-skip-variants=tool:cup")
    assert snap.read_text() == FORMAT_2.read_text().replace("= 120", "= 99")


@only_format_1
def test_an_update_says_when_it_has_to_drop_untried_variants(repo, snap):
    result = repo.check(ARM.replace("= 120", "= 99"), UPDATE, "--usdphysics-variants=none")
    assert "The new snapshot lacks them" in result.warnings[0]
    assert repo.run().failed == ["snapshot"]


def test_an_asset_with_only_static_colliders_is_counted(repo):
    result = repo.check(layer(prim("Robot", collider())), "--usdphysics-rules=snapshot")
    assert "1 asset has colliders but no rigid body" in result.text


def test_format_1_has_rotations_as_the_angles_of_a_rotate_xyz(repo):
    rng, bodies, lines = random.Random(0), [], FORMAT_1.read_text().splitlines()[:2]
    for number in range(200):
        angles = [rng.choice([0, 0.002, 90, -90, 180, rng.uniform(-180, 180)]) for _ in "xyz"]
        bodies.append(body(f"B{number}", pose(rotate=angles), solid=False))
        lines.append(f"body /Robot/B{number} rot={','.join(f'{each:.2f}' for each in angles)}")
    repo.ini(rules="snapshot")
    repo.write("__snapshots__/robot.usda.snap", "\n".join(lines))
    assert repo.check(layer(prim("Robot", *bodies))).outcomes["snapshot"] == "passed"


def test_crlf_and_a_bom_compare_equal(repo, snap):
    snap.write_bytes(b"\xef\xbb\xbf" + snap.read_bytes().replace(b"\n", b"\r\n"))
    assert repo.run().code == 0


def test_a_malformed_snapshot_fails_until_an_update(repo, snap):
    snap.write_bytes(snap.read_bytes().replace(b"\nbody", b"\n<<<<<<< HEAD\nbody", 1))
    line = repo.line_of(snap, "<<<")
    assert f"robot.usda.snap:{line} has a line that is no part" in repo.run().messages["snapshot"]
    assert repo.run(UPDATE).code == repo.run().code == 0


def test_a_newer_format_is_neither_read_nor_replaced(repo, snap):
    snap.write_bytes(newer := re.sub(rb"format \d", b"format 3", snap.read_bytes()))
    assert "Upgrade pytest-usdphysics" in repo.run(UPDATE).messages["snapshot"]
    assert snap.read_bytes() == newer


def test_an_asset_that_loses_all_its_bodies_fails(repo, snap):
    assert "lost all its rigid bodies" in repo.check(layer(prim("Robot"))).messages["snapshot"]
    repo.run(UPDATE)
    assert (snap.exists(), list(repo.run().outcomes)) == (False, ["load"])


@pytest.mark.parametrize("arguments", [["--usdphysics-variants=none"], ["-k", "load"], ["--co"]])
def test_an_update_keeps_what_did_not_run(repo, snap, arguments):
    before = snap.read_bytes()
    repo.check(ARM.replace(CUP, ""), UPDATE, *arguments)
    assert snap.read_bytes() == before


@pytest.mark.parametrize(
    "text", ["damaged", layer(body("Robot", meta="references = @./gone.usd@"))]
)
def test_an_update_leaves_the_snapshot_of_an_asset_that_fails_load(repo, snap, text):
    before = snap.read_bytes()
    assert repo.check(text, UPDATE).outcomes == {"load": "failed", "snapshot": "skipped"}
    assert snap.read_bytes() == before


def test_a_layer_that_was_always_waived_hides_no_change(repo):
    repo.ini(rules="snapshot", allow_missing="./gone.usda")
    text = ARM.replace("metersPerUnit = 1", "metersPerUnit = 1\nsubLayers = [@./gone.usda@]")
    repo.check(text, UPDATE)
    assert repo.check(text.replace(ELBOW, "")).failed == ["snapshot"]


def test_an_update_removes_the_snapshots_of_deleted_assets_where_it_ran(repo, snap, xdist):
    ours = snap.read_bytes()
    repo.write("a/r.usda", SOUND)
    gone = repo.write("a/empty/__snapshots__/gone.usd.snap", ours)
    kept = [
        repo.write("b/__snapshots__/gone.usd.snap", ours),
        repo.write("a/__snapshots__/x.snap", "other"),
    ]
    assert "1 of deleted assets removed" in repo.run(UPDATE, "a", *xdist).text
    assert (gone.parent.exists(), all(path.exists() for path in kept)) == (False, True)


def test_an_update_without_the_rule_says_so(repo):
    result = repo.check(SOUND, UPDATE)
    assert (result.code, "no asset has the rule" in result.text) == (
        pytest.ExitCode.USAGE_ERROR,
        True,
    )


def test_check_compares_a_file_too(repo, snap):
    assert [r.outcome for r in check("robot.usda", rules="snapshot") if r.rule == "snapshot"] == [
        "pass"
    ]


def test_an_update_keeps_a_snapshot_whose_bodies_are_only_out_of_sight(repo):
    repo.ini(rules="snapshot", allow_missing="*links.usda")
    sets = variant_set("physics", off="", on=body("Arm"))
    repo.write("chosen.usda", layer(prim("Robot", sets, meta=selecting(physics="off"))))
    repo.write("waived.usda", layer(prim("Robot", meta="references = @./.lib/links.usda@")))
    links = repo.write(".lib/links.usda", SOUND)
    repo.run(UPDATE)
    before = {path: path.read_bytes() for path in repo.path.glob("__snapshots__/*")}
    links.unlink()
    repo.run(UPDATE, "--usdphysics-variants=none")
    assert len(before) == 2
    assert {path: path.read_bytes() for path in repo.path.glob("__snapshots__/*")} == before


def test_an_update_does_not_follow_a_link_into_an_asset(repo, posix):
    repo.ini(rules="snapshot")
    asset = repo.write("robot.usda", SOUND)
    (repo.path / "__snapshots__").mkdir()
    (repo.path / "__snapshots__/robot.usda.snap").symlink_to(asset)
    assert "Move or delete" in repo.run(UPDATE).messages["snapshot"]
    assert asset.read_text() == SOUND


def test_an_update_does_not_delete_another_tools_file(repo):
    repo.ini(rules="snapshot")
    repo.write("look.usda", layer(prim("Robot")))
    other = repo.write("__snapshots__/look.usda.snap", "something else")
    assert "Move or delete" in repo.run(UPDATE).messages["look.usda::snapshot"]
    assert other.exists()


@pytest.mark.parametrize(
    ("old", "new", "field"),
    [
        ("(0.01, 0.01, 0.01)", "(50, 50, 50)", "physics:diagonalInertia"),
        ("(0.5, 0, 0)", "(9, 0, 0)", "physics:centerOfMass"),
        ("(0.1, 0, 0)", "(0.5, 0, 0)", "pose:position"),
        ("-30", "-170", "physics:lowerLimit"),
    ],
)
def test_a_change_in_one_collider_or_beside_a_huge_limit_shows(repo, old, new, field):
    values = (
        "float3 physics:diagonalInertia = (0.01, 0.01, 0.01)\n"
        "point3f physics:centerOfMass = (0.5, 0, 0)"
    )
    lump = prim("Lump", values, kind="Cube", apis=["PhysicsCollisionAPI", "PhysicsMassAPI"])
    inner = prim(
        "Pin", pose((0.1, 0, 0), scale=(0.2,) * 3), kind="Cube", apis=["PhysicsCollisionAPI"]
    )
    limits = "float physics:lowerLimit = -30\nfloat physics:upperLimit = 1e12"
    text = layer(
        prim("Robot", body("Arm", lump, inner), joint(None, "/Robot/Arm", limits, kind=HINGE))
    )
    repo.ini(rules="snapshot")
    repo.check(text, UPDATE)
    assert f"has changed: {field} " in repo.check(text.replace(old, new)).messages["snapshot"]


@only_format_2
def test_a_layer_that_is_waived_since_may_explain_a_change(repo, snap):
    repo.ini(rules="snapshot", allow_missing="./gone.usda")
    text = ARM.replace("metersPerUnit = 1", "metersPerUnit = 1\nsubLayers = [@./gone.usda@]")
    assert repo.check(text.replace(ELBOW, "")).outcomes["snapshot"] == "skipped"


def test_another_first_scene_is_a_change(repo):
    earth, moon = (prim(name, kind="PhysicsScene") for name in ("Earth", "Moon"))
    rules = "--usdphysics-rules=snapshot"
    repo.check(layer(body("Robot"), earth, moon), rules, "--usdphysics-update-snapshots")
    assert "firstScene" in repo.check(layer(body("Robot"), moon, earth), rules).messages["snapshot"]


def test_no_text_from_an_asset_can_start_a_line_of_a_snapshot():
    assert percent_encoded("a\nb\u2028c", "") == "a%0Ab%E2%80%A8c"


YARD = Path(__file__).with_name("yard.usda").read_text()


@pytest.fixture(params=[1, 2], ids=["release 0.1", "release 0.2"])
def yard(repo, request):
    repo.ini(rules="snapshot")
    stored = Path(__file__).with_name(f"yard_format_{request.param}.snap").read_bytes()
    repo.write("__snapshots__/robot.usda.snap", stored)


def test_an_earlier_releases_snapshot_passes_though_it_lacks_what_is_recorded_now(repo, yard):
    result = repo.check(YARD, "-k", "snapshot")
    assert (result.outcomes["snapshot"], "would cover more" in result.text) == ("passed", True)
    without_defaults = re.sub(r".*(BodyEnabled|velocity|restitution|Rot0|Torque) = .*", "", YARD)
    assert repo.check(without_defaults).outcomes["snapshot"] == "passed"
    assert "500 -> 501" in repo.check(YARD.replace("= 500", "= 501")).messages["snapshot"]


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("mass = 4000", "mass = 4", "physics:mass 4000 -> 4"),
        ("size = 48", "size = 4", "shape:size 48 -> 4"),
        ("(200, 0, 50)", "(200, 9, 50)", "The instancer </Yard/Stack> has changed"),
    ],
)
def test_prototypes_below_an_over_and_their_copies_are_recorded(repo, old, new, said):
    repo.ini(rules="snapshot")
    repo.check(YARD, UPDATE)
    assert said in repo.check(YARD.replace(old, new)).messages["snapshot"]


def test_combinations_of_variants_are_covered_once_an_update_has_tried_them(repo):
    wheel = prim("Wheel", "float physics:mass = 5", specifier="over")
    sets = variant_set("a", off="", on=body("Wheel")), variant_set("b", off="", on=wheel)
    text = layer(body("Robot", *sets, meta=selecting(a="off", b="off")))
    heavier, every = text.replace("= 5", "= 6"), "--usdphysics-variants=all"
    repo.ini(rules="snapshot")
    repo.check(text, UPDATE)
    result = repo.run(every)
    assert (result.code, "would cover more" in result.text) == (0, True)
    repo.run(UPDATE, every)
    assert "0 snapshots updated" in repo.run(UPDATE).text
    assert repo.check(heavier).code == 0
    assert "5 -> 6 (with a:on+b:on)" in repo.run(every).messages["snapshot"]

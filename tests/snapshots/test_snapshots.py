"""Snapshots change with the mechanism, and with nothing else."""

import random
from pathlib import Path

import pytest
from pxr import Gf

from pytest_usdphysics import check
from pytest_usdphysics.snapshots.fields import Writer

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
FORMAT_1 = Path(__file__).with_name("format_1.snap")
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


@pytest.fixture
def snap(repo):
    """The arm, with its snapshot in the first format."""
    repo.ini(rules="snapshot")
    repo.write("robot.usda", ARM)
    return repo.write("__snapshots__/robot.usda.snap", FORMAT_1.read_bytes())


def test_format_1_is_read_and_written(repo, snap, xdist):
    assert repo.run().outcomes["snapshot"] == "passed"
    snap.unlink()
    assert "There is no snapshot __snapshots__/robot.usda.snap" in repo.run().messages["snapshot"]
    repo.write("binary.usdc", ARM)
    result = repo.run(UPDATE, "--usdphysics-rules=snapshot,all", "-k", "snapshot", *xdist)
    assert "2 snapshots updated" in result.text
    assert (
        snap.read_bytes()
        == snap.with_name("binary.usdc.snap").read_bytes()
        == FORMAT_1.read_bytes()
    )


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("mass = 2", "mass = 5000", "The body </Robot/Fore> has changed: mass 2 -> 5000"),
        (ELBOW, "", "The joint </Robot/Elbow> is gone"),
        ("upperLimit = 120", "upperLimit = 121", "limits -90,120 -> -90,121"),
        ("stiffness = 50", "stiffness = 0", "stiffness 50 -> none"),
        ("(0, 0, 90)", "(0, 0, 91)", "rot 0,0,90 -> 0,0,91"),
        ('Cube "Pad"', 'Sphere "Pad"', "colliders 2*Cube -> Cube+Sphere"),
        (f'"{ROOT_API}"', '"Other"', "The root </Robot> is gone"),
        (
            "mimicJoint = </Robot/Elbow>",
            "mimicJoint = </Robot/Anchor>",
            "</Robot/Wrist> with tool:cup",
        ),
    ],
)
def test_a_change_is_told_in_words_and_numbers_and_moves_one_line(repo, snap, old, new, said):
    result = repo.check(ARM.replace(old, new), "--usdphysics-summary=page.md")
    assert said in result.messages["snapshot"].splitlines()[0]
    assert said.rpartition(" ")[2] in (repo.path / "page.md").read_text()
    repo.run(UPDATE)
    assert repo.run().code == 0
    before, after = (set(path.read_text().splitlines()) for path in (FORMAT_1, snap))
    assert len(before - after) == 1 or old == ELBOW
    assert len(after - before) <= 1


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("(0.3, 0, 0)", "(0.30005001, 1e-9, -1e-9)"),
        ("(0.70710678, 0, 0, 0.70710678)", "(-0.7071, 0, 0, -0.7071)"),
        ("(0, 0, 90)", "(180, 180, -90)"),
        ("mass = 2", "mass = 2.000051"),
        ('Sphere "Look"', 'Cone "Other"'),
        ('"same"', '"alike"'),
    ],
)
def test_noise_and_looks_change_nothing(repo, snap, old, new):
    assert repo.check(ARM.replace(old, new)).code == 0
    assert "0 snapshots updated" in repo.run(UPDATE).text
    assert snap.read_bytes() == FORMAT_1.read_bytes()


def test_rotations_are_the_angles_of_a_rotate_xyz():
    rng, writer = random.Random(0), Writer(1)
    for _ in range(300):
        angles = [rng.choice([0, 90, -90, 180, rng.uniform(-180, 180)]) for _ in "xyz"]
        x, y, z = (Gf.Rotation(Gf.Vec3d.Axis(n), angle) for n, angle in enumerate(angles))
        turn = (x * y * z).GetQuat()
        written = writer.rotation([turn.real, *turn.imaginary])
        assert written == writer.rotation([-turn.real, *-turn.imaginary])
        assert not writer.changed_fields({"rot": written}, {"rot": ",".join(map(str, angles))})


def test_crlf_and_a_bom_compare_equal(repo, snap):
    snap.write_bytes(b"\xef\xbb\xbf" + snap.read_bytes().replace(b"\n", b"\r\n"))
    assert repo.run().code == 0


def test_a_malformed_snapshot_fails_until_an_update(repo, snap):
    snap.write_bytes(snap.read_bytes().replace(b"\nbody", b"\n<<<<<<< HEAD\nbody", 1))
    assert "robot.usda.snap:3 has a line that is no part" in repo.run().messages["snapshot"]
    assert repo.run(UPDATE).code == repo.run().code == 0


def test_a_newer_format_is_neither_read_nor_replaced(repo, snap):
    snap.write_bytes(newer := snap.read_bytes().replace(b"format 1", b"format 2"))
    assert "Upgrade pytest-usdphysics" in repo.run(UPDATE).messages["snapshot"]
    assert snap.read_bytes() == newer


def test_an_asset_that_loses_all_its_bodies_fails(repo, snap):
    assert "lost all its rigid bodies" in repo.check(layer(prim("Robot"))).messages["snapshot"]
    repo.run(UPDATE)
    assert (snap.exists(), list(repo.run().outcomes)) == (False, ["load"])


@pytest.mark.parametrize("arguments", [["--usdphysics-variants=none"], ["-k", "load"], ["--co"]])
def test_an_update_keeps_what_did_not_run(repo, snap, arguments):
    repo.check(ARM.replace(CUP, ""), UPDATE, *arguments)
    assert snap.read_bytes() == FORMAT_1.read_bytes()


@pytest.mark.parametrize(
    "text", ["damaged", layer(body("Robot", meta="references = @./gone.usd@"))]
)
def test_an_update_leaves_the_snapshot_of_an_asset_that_fails_load(repo, snap, text):
    assert repo.check(text, UPDATE).outcomes == {"load": "failed", "snapshot": "skipped"}
    assert snap.read_bytes() == FORMAT_1.read_bytes()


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


def test_deep_paths_are_shortened_and_stay_apart(repo):
    text = body("Tip")
    for level in range(20):
        text = body(f"link_{level}", text)
    repo.ini(rules="snapshot")
    repo.check(layer(prim("Robot", prim("Left", text), prim("Right", body("Tip")))), UPDATE)
    lines = (repo.path / "__snapshots__/robot.usda.snap").read_text().splitlines()
    assert max(map(len, lines)) < 100
    assert sum(line.startswith("body /Robot/.../link_0/Tip ") for line in lines) == 1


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


def test_an_update_does_not_delete_another_tools_file(repo):
    repo.ini(rules="snapshot")
    repo.write("look.usda", layer(prim("Robot")))
    other = repo.write("__snapshots__/look.usda.snap", "something else")
    assert "Move or delete" in repo.run(UPDATE).messages["look.usda::snapshot"]
    assert other.exists()


@pytest.mark.parametrize(
    ("old", "new", "field"),
    [
        ("(0.01, 0.01, 0.01)", "(50, 50, 50)", "colliderInertia"),
        ("(0.5, 0, 0)", "(9, 0, 0)", "colliderCom"),
        ("(0.1, 0, 0)", "(0.5, 0, 0)", "mean"),
        ("-30", "-170", "limits"),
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

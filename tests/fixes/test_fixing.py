"""--usdphysics-fix writes just what is asked, only when it holds, and never half a file."""

import os
import random
import shlex
import signal
import subprocess
import sys

import pytest
from pxr import Sdf

from stages import (
    ARM,
    HAND,
    HINGE,
    LOOSE,
    PAIR,
    as_layer,
    body,
    joint,
    layer,
    pose,
    prim,
    referring,
    robot,
    selecting,
    variant_set,
)

ADD_JOINT = "--usdphysics-fix=add-joint"


def as_usd_writes(text):
    return as_layer(text).ExportToString()


def specs(path):
    """Return every field of every spec, by the spec's path."""
    opened, fields = Sdf.Layer.OpenAsAnonymous(str(path)), {}

    def note(at):
        if spec := opened.GetObjectAtPath(at):
            fields[str(at)] = {key: str(spec.GetInfo(key)) for key in spec.ListInfoKeys()}

    opened.Traverse("/", note)
    return fields


def changed(before, after):
    return {path for path in before.keys() | after.keys() if before.get(path) != after.get(path)}


def random_pose(rng):
    numbers = ([round(rng.uniform(-n, n), 3) for _ in "xyz"] for n in (2, 180))
    return pose(*numbers, [rng.choice([0.5, 1, 3])] * 3)


def fault(name, rng):
    """Return the prims of a robot with one fault, its rule, and the specs that the fix changes."""

    def links(*joints, hand="", apis=()):
        inner = body("Hand", random_pose(rng), hand, apis=apis)
        return [body("Arm", random_pose(rng), inner), *joints]

    mesh = prim(
        "Mesh",
        "point3f[] points = [(0, 0, 0), (1, 0, 0), (0, 1, 1)]",
        "int[] faceVertexCounts = [3]\nint[] faceVertexIndices = [0, 1, 2]",
        kind="Mesh",
        apis=["PhysicsCollisionAPI"],
    )
    radians = "float physics:lowerLimit = -1.5708\nfloat physics:upperLimit = 3.1416"
    mass, density = ["PhysicsMassAPI"], "physics:density"
    return {
        "add-joint": (links(), "nested-body,joint-frames", ["Hand_joint"]),
        "remove-body": (links(), "nested-body", ["Hand"]),
        "retarget": (links(joint(ARM, f"{ARM}/Hnad")), "nested-body", ["Wrist.physics:body1"]),
        "move-frame0": (
            links(joint()),
            "joint-frames",
            ["Wrist.physics:localPos0", "Wrist.physics:localRot0"],
        ),
        "move-frame1": (
            links(joint()),
            "joint-frames",
            ["Wrist.physics:localPos1", "Wrist.physics:localRot1"],
        ),
        "retype": (links(hand=f"double {density} = 500", apis=mass), "mass", [f"Hand.{density}"]),
        "apply-api": (links(hand=f"float {density} = 500"), "mass", ["Hand"]),
        "convex-hull": (links(hand=mesh), "colliders", ["Mesh", "Mesh.physics:approximation"]),
        "degrees": (
            links(joint(ARM, HAND, radians, kind=HINGE)),
            "units",
            ["Wrist.physics:lowerLimit", "Wrist.physics:upperLimit"],
        ),
    }[name]


@pytest.mark.parametrize(
    "name",
    [
        "add-joint",
        "remove-body",
        "retarget",
        "move-frame0",
        "move-frame1",
        "retype",
        "apply-api",
        "convex-hull",
        "degrees",
    ],
)
def test_a_fix_changes_just_the_intended_specs_and_only_once(repo, name):
    rng, expected = random.Random(name), {}
    arcs = ["", "references", "payload", *["instance"] * (name != "add-joint")]
    for number, (arc, in_variant) in enumerate((a, v) for a in arcs for v in (False, True)):
        prims, rules, intended = fault(name, rng)
        choices = variant_set("physics", off="", on="\n".join(prims))
        top = (
            prim("Robot", choices, meta=selecting(physics="on"))
            if in_variant
            else prim("Robot", *prims)
        )
        file = f"{number}/payloads/links.{rng.choice(['usda', 'usdc'])}"
        path = repo.write(file, as_usd_writes(layer(top)))
        meta = f"{arc.replace('instance', 'references')} = @./{file.partition('/')[2]}@"
        meta += "\ninstanceable = true" * (arc == "instance")
        placed = (prim(twin, random_pose(rng), meta=meta) for twin in ("Left", "Right"))
        if arc:
            repo.write(f"{number}/scene.usda", layer(prim("World", *placed), default="World"))
        expected[path] = specs(path), intended, in_variant, path.read_bytes()[:11]
    repo.ini(rules=rules, engine="physx")
    scenes = {path: path.read_bytes() for path in repo.path.glob("*/scene.usda")}
    result = repo.run(f"--usdphysics-fix={name}")
    assert "Refused" not in result.text
    assert (result.code, result.text.count("\nChanged ")) == (1, len(expected))
    for path, (before, intended, in_variant, header) in expected.items():
        differences = changed(before, specs(path))
        tails = {spec.replace("}", "/").rpartition("/")[2] for spec in differences}
        assert {tail.partition(".")[0] for tail in tails} == {i.partition(".")[0] for i in intended}
        assert name == "add-joint" or tails == set(intended)
        assert all(("{physics=on}" in spec) == in_variant for spec in differences)
        assert path.read_bytes()[:11] == header
    mended = {path: path.read_bytes() for path in expected} | scenes
    assert repo.run(f"--usdphysics-fix={name}").code == 0
    assert {path: path.read_bytes() for path in mended} == mended


def test_the_printed_command_mends_just_its_test(repo):
    repo.write("a b/robot.usdc", robot(arm=[body("Lamp")]))
    message = repo.run("--usdphysics-joint-types=revolute").messages[f"a b/robot.usdc::{PAIR}"]
    (command,) = (line for line in message.splitlines() if line.endswith(ADD_JOINT))
    assert "Changed a b/robot.usdc" in repo.run(*shlex.split(command)[1:]).text
    after = repo.run("--usdphysics-joint-types=revolute")
    assert after.failed == [f"a b/robot.usdc::nested-body[{ARM}/Lamp]"]


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        [ADD_JOINT, "--collect-only"],
        [ADD_JOINT, "-k", "load"],
        [ADD_JOINT, "--usdphysics-known=known.txt"],
        ["--usdphysics-fix=retarget"],
    ],
    ids=" ".join,
)
def test_nothing_is_written_unasked(repo, arguments):
    path = repo.write("robot.usdc", LOOSE)
    repo.write("z.usda", "fails, so that the run does")
    repo.run("--usdphysics-known=known.txt", "--usdphysics-update-known")
    before = path.read_bytes()
    repo.run(*arguments)
    assert path.read_bytes() == before


def test_a_known_failure_that_a_fix_passes_over_is_counted(repo):
    known = "--usdphysics-known=known.txt"
    repo.check(LOOSE, known, "--usdphysics-update-known")
    assert "1 known failure left alone" in repo.run(known, ADD_JOINT).text
    assert "left alone" not in repo.run(known, "--usdphysics-fix=retarget").text


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--usdphysics-fix=add-jont"], "Did you mean 'add-joint'?"),
        ([ADD_JOINT, "-n2"], "-n0"),
        ([ADD_JOINT, "--usdphysics-update-snapshots"], "Fix first, and update afterwards"),
    ],
)
def test_usage_errors(repo, arguments, complaint):
    result = repo.check(LOOSE, *arguments)
    assert (result.code, complaint in result.errors) == (pytest.ExitCode.USAGE_ERROR, True)


@pytest.mark.parametrize(
    ("name", "text", "why"),
    [
        ("robot.usdz", LOOSE, "is a package"),
        ("../outside.usdc", LOOSE, "outside the rootdir"),
        ("robot.usdc", robot(prim("X", meta="references = @./gone.usd@")), "its load fails"),
    ],
    ids=["package", "outside", "load"],
)
def test_a_refusal_says_why_and_what_to_do_by_hand(repo, name, text, why):
    path = repo.write(f"top/{name}", text)
    repo.write("top/scene.usda", referring(f"./{name}"))
    before = path.read_bytes()
    result = repo.run(ADD_JOINT, "--rootdir=top", "top/scene.usda")
    closing = result.text.partition("- usdphysics -")[2]
    assert why in closing
    assert f"In {name}" in closing
    assert f"inside <{HAND}>" in closing
    assert f"rel physics:body1 = <{HAND}>" in closing
    assert path.read_bytes() == before


def test_a_body_inside_an_instance_gets_no_joint(repo):
    path = repo.write("arm.usdc", LOOSE)
    instance = prim("Robot", meta="references = @./arm.usdc@\ninstanceable = true")
    before = path.read_bytes()
    message = repo.check(layer(instance), "robot.usda", ADD_JOINT).messages[PAIR]
    assert "inside the instance </Robot>" in message
    assert "add-joint" not in message
    assert path.read_bytes() == before


@pytest.mark.parametrize("target", ["link7", "fingr"])
def test_a_target_in_doubt_is_not_retargeted(repo, target):
    links = map(body, ["link5", "finger", "fingar"])
    text = layer(prim("Robot", body("Arm"), *links, joint(ARM, f"/Robot/{target}")))
    message = repo.check(text, "--usdphysics-rules=joint-ends").messages["joint-ends[/Robot/Wrist]"]
    assert ("Did you mean" in message, "retarget" in message) == (True, False)


def test_a_file_that_changed_since_it_was_read_is_not_written(repo):
    path, edited = repo.write("robot.usdc", LOOSE), repo.write("other.usdc", robot(body("New")))
    swap = "import shutil\ndef pytest_runtest_setup(): shutil.copy('other.usdc', 'robot.usdc')"
    repo.write("conftest.py", swap)
    assert "has changed since it was read" in repo.run(ADD_JOINT, "robot.usdc").text
    assert path.read_bytes() == edited.read_bytes()


def test_the_mode_and_a_symbolic_link_are_kept(repo, posix):
    path = repo.write("store/robot.bin", repo.write("robot.usdc", LOOSE).read_bytes())
    path.chmod(0o640)
    (repo.path / "robot.usdc").unlink()
    (repo.path / "robot.usdc").symlink_to(path)
    repo.run(ADD_JOINT)
    assert repo.run().code == 0
    assert ((repo.path / "robot.usdc").is_symlink(), path.stat().st_mode & 0o777) == (True, 0o640)


def test_an_old_crate_version_is_kept(repo):
    repo.write("text.txt", LOOSE)
    script = (
        "from pxr import Sdf, Usd; layer = Sdf.Layer.CreateNew('robot.usd'); "
        "layer.ImportFromString(open('text.txt').read()); layer.Save()"
    )
    old = {**os.environ, "USD_WRITE_NEW_USDC_FILES_AS_VERSION": "0.7.0"}
    subprocess.run([sys.executable, "-c", script], env=old, check=True, capture_output=True)
    repo.run(ADD_JOINT)
    assert repo.run().code == 0
    assert (repo.path / "robot.usd").read_bytes()[:11] == b"PXR-USDC\0\7\0"


@pytest.mark.parametrize("accident", ["a kill", "a full disk"])
def test_an_accident_leaves_the_old_file_whole(repo, posix, accident):
    path = repo.write("robot.usda", as_usd_writes(LOOSE))
    before = path.read_bytes()
    kill = "sys.addaudithook(lambda event, _: event == 'os.rename' and os.kill(os.getpid(), 9))"
    fill = f"resource.setrlimit(resource.RLIMIT_FSIZE, ({len(before)}, -1))"
    code = kill if accident == "a kill" else fill
    repo.write("conftest.py", f"import os, resource, sys\ndef pytest_runtest_setup():\n    {code}")
    command = [sys.executable, "-m", "pytest", "-s", "-p", "no:cacheprovider", ADD_JOINT]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == -signal.SIGKILL or "robot.usda can't be written" in done.stdout
    assert path.read_bytes() == before
    (repo.path / "conftest.py").unlink()
    assert list(repo.run().outcomes) == ["load", PAIR]


def test_a_fix_does_not_break_an_asset_outside_the_run(repo):
    shared = repo.write("joints.usdc", layer(prim("Robot", joint(), specifier="over", kind="")))
    for name, length in (("long", 1), ("short", 0)):
        links = prim("Robot", body("Arm", body("Hand", pose((length, 0, 0)))))
        repo.write(f"{name}.usda", layer(links, meta="subLayers = [@./joints.usdc@]"))
    before = shared.read_bytes()
    result = repo.run(
        "long.usda", "--usdphysics-rules=joint-frames", "--usdphysics-fix=move-frame0"
    )
    assert "in short.usda, which mends no fault there" in result.text
    assert shared.read_bytes() == before


@pytest.mark.parametrize(
    ("gone", "there", "is_jointed"),
    [
        ("leftfinger", "rightfinger", False),
        ("wheel_fl", "wheel_fr", False),
        ("thumb", "thumbs", True),
    ],
)
def test_a_joint_is_not_retargeted_to_the_sibling_of_a_link_that_is_gone(
    repo, gone, there, is_jointed
):
    own = [joint(ARM, f"/Robot/{there}", name="Own")] * is_jointed
    text = layer(prim("Robot", body("Arm"), body(there), joint(ARM, f"/Robot/{gone}"), *own))
    (message,) = repo.check(text, "--usdphysics-rules=joint-ends", "-k", "Wrist").messages.values()
    assert f"Did you mean </Robot/{there}>?" in message
    assert "retarget" not in message

"""Every file gets a load verdict that names the file at fault, the cause and the cure."""

import io
import os
import random
import re
import shutil
import struct
import sys
import zipfile

import pytest
from pxr import Usd

from stages import LOOSE, PAIR, SOUND, body, joint, layer, prim, referring, robot

POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n"


def package(compression=zipfile.ZIP_STORED, name="inner.usda", text=SOUND):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", compression) as writer:
        writer.writestr(name, text)
    return archive.getvalue()


DAMAGED = {
    "pointer.usd": (POINTER, "Git LFS pointer", "git lfs pull"),
    "pointer.usdc": (POINTER, "Git LFS pointer", "git lfs pull"),
    "pointer.usdz": (POINTER, "Git LFS pointer", "git lfs pull"),
    "merge.usda": ("#usda 1.0\n\n<<<<<<< HEAD\n=======\n>>>>>>> b\n", ":3 has merge conflict"),
    "syntax.usda": ('#usda 1.0\ndef "A"\n{\n  float x = = 1\n}\n', ":4 has a syntax error"),
    "braces.usda": (
        '#usda 1.0\ndef "A"\n{\n  prepend apiSchemas = ["PhysicsRigidBodyAPI"]\n}\n',
        ":4 has a syntax error",
        "in the parentheses",
    ),
    "quotes.usda": ("#usda 1.0\ndef Xform \u201cA\u201d {}\n", "U+201C"),
    "empty.usda": (b"", "is empty"),
    "cut.usda": (SOUND[:-12], "cut short"),
    "cut.usdc": (b"PXR-USDC\0\x08\0\0\0\0\0\0", "cut short"),
    "cut.usdz": (package()[:200], "cut short"),
    "deflated.usdz": (package(zipfile.ZIP_DEFLATED), "compressed", "usdzip"),
    "flipped.usdz": (package().replace(b"Wrist", b"Wrust"), "fails its checksum"),
    "texture.usdz": (package(name="a.png"), "doesn't start with a USD layer"),
    "text.usdc": (SOUND.encode(), "Rename it to .usda"),
    "page.usd": (b"<!DOCTYPE html><html>", "web page"),
    "bom.usda": (b"\xef\xbb\xbf" + SOUND.encode(), "byte-order mark", "Save it as UTF-8"),
    "cr.usda": (SOUND.replace("\n", "\r"), "CR line ends"),
}


@pytest.mark.parametrize("name", DAMAGED)
def test_damage_is_named_in_the_file_and_in_its_users(repo, name):
    content, *words = DAMAGED[name]
    repo.write(f"lib/{name}", content)
    repo.write("by_reference.usda", referring(f"./lib/{name}"))
    repo.write("by_payload.usdc", referring(f"./lib/{name}", arc="payload"))
    repo.write("by_sublayer.usda", layer(meta=f"subLayers = [@./lib/{name}@]"))
    result = repo.check(SOUND)
    assert result.outcomes[PAIR] == "passed"
    assert [test.partition("::")[2] for test in result.failed] == ["load"] * 4
    for message in map(result.messages.get, result.failed):
        assert message.startswith(f"lib/{name}")
        assert all(word in message for word in words), message
        assert len(message) < 400
        assert not re.search("pxr|::|0x", message)
    assert result.errors == ""


SAVED_WRONGLY = {
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "saved as UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16-be"),
    "Latin-1": lambda text: text.encode("latin-1"),
    "CR line ends": lambda text: text.replace("\n", "\r").encode(),
    "before its #usda header": lambda text: f"\n{text}".encode(),
}


@pytest.mark.parametrize("cause", SAVED_WRONGLY)
def test_a_wrongly_saved_file_fails_load_and_its_pairs_are_still_checked(repo, cause):
    repo.write("lib/lamp.usda", layer(body("Robot")))
    text = robot(joint(), arm=[prim("Lamp", meta='references = @./lib/lamp.usda@\ndoc = "Größe"')])
    data = SAVED_WRONGLY[cause](text)
    result = repo.check(data, "robot.usda")
    assert result.outcomes == {
        "load": "failed",
        PAIR: "passed",
        "nested-body[/Robot/Arm/Lamp]": "failed",
    }
    assert cause in result.messages["load"]
    assert (repo.path / "robot.usda").read_bytes() == data


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('#usda 1.0\ndef "A" {}\n\ndef "A" {}\n', "robot.usda:4 has a syntax error"),
        ('#usda 1.0\ndef "A" {\n  float3 x = (1, 2)\n}\n', "robot.usda:3 has a syntax error"),
        ('#usda 1.0\ndef "A b" {}\n', "robot.usda:2 has a syntax error"),
    ],
)
def test_a_parse_error_has_its_line_and_is_no_damage(repo, text, said):
    message = repo.check(text).messages["load"]
    assert message.startswith(said)
    assert "restore" not in message.lower()


def test_a_newer_format_asks_for_an_upgrade(repo):
    crate = repo.write("binary.usdc", SOUND).read_bytes()
    repo.write("binary.usd", crate[:9] + b"\x63" + crate[10:])
    result = repo.check("#usda 1.99\n")
    assert "Upgrade usd-core" in result.messages["binary.usd::load"]
    if Usd.GetVersion() >= (0, 26, 0):  # earlier releases read any version of text
        assert "Upgrade usd-core" in result.messages["load"]


def test_damage_two_packages_deep_is_not_called_missing(repo):
    inner = io.BytesIO(package(text=referring("./broken.usda")))
    with zipfile.ZipFile(inner, "a") as archive:
        archive.writestr("broken.usda", '#usda 1.0\ndef "A" {\n  float x = = 1\n}\n')
    with zipfile.ZipFile(repo.write("outer.usdz", referring("./inner.usdz")), "a") as archive:
        archive.writestr("inner.usdz", inner.getvalue())
    message = repo.run().messages["outer.usdz::load"]
    assert message.startswith("outer.usdz[inner.usdz[broken.usda]]:3 has a syntax error")
    assert "allow_missing" not in message


def test_materialx_only_warns(repo):
    repo.write("look.mtlx", '<?xml version="1.0"?>\n<materialx/>')
    result = repo.check(referring("./look.mtlx"))
    assert (result.code, "holds no physics" in result.warnings[0]) == (0, True)


def test_crlf_is_fine_and_keeps_its_line_numbers(repo):
    clean = repo.check(LOOSE).messages
    assert repo.check(LOOSE.replace("\n", "\r\n")).messages == clean


@pytest.mark.parametrize(
    ("reference", "cause"),
    [
        ("@./gone.usda@", "gone.usda does not exist"),
        ("@./lib/Part.usda@", "lib/part.usda differs only in letter case"),
        ("@./LIB/part.usda@", "lib/part.usda differs only in letter case"),
        (r"@.\lib\part.usda@", "backslashes"),
        ("@omniverse://server/a b.usd@", "omniverse://server/a b.usd is a URL"),
        ("@./lib/part.usda@</Robo>", "has no prim </Robo> (the closest is </Robot>)"),
        ("</visuals/arm>", "has no prim </visuals/arm>"),
        ("@./lib/bare.usda@", "has no defaultPrim"),
        ("@./lib/mesh.abc@", "has a format (.abc) that this USD can't read"),
    ],
)
def test_what_is_missing_fails_until_the_printed_waiver_is_added(repo, reference, cause):
    repo.write("lib/part.usda", SOUND)
    repo.write("lib/mesh.abc", "Ogawa")
    repo.write("lib/bare.usda", layer(prim("A"), default=""))
    result = repo.check(robot(prim("Extra", meta=f"references = {reference}")), "robot.usda")
    message = result.messages["load"]
    assert cause in message.splitlines()[0]
    assert f"used by robot.usda:{repo.line_of('robot.usda', reference)}" in message
    assert result.failed == ["load", PAIR]
    repo.write("pytest.ini", f"[pytest]\n{message.splitlines()[-1].strip()}\n")
    waived = repo.run("robot.usda")
    assert waived.failed == [PAIR]
    assert "1 missing path waived" in waived.text


def test_a_waiver_covers_neither_other_files_nor_damage(repo):
    repo.ini(allow_missing="omniverse://* lib/*")
    repo.write("lib/pointer.usd", POINTER)
    text = referring("omniverse://a/b.usd", "./lib/pointer.usd", "./gone.usda")
    message = repo.check(text).messages["load"]
    assert "LFS" in message
    assert "gone.usda" in message
    assert "omniverse" not in message


def suggested_waivers(repo, test):
    return repo.run().messages[test].rpartition("usdphysics_allow_missing = ")[2]


def test_the_suggested_waiver_is_for_its_asset_alone_and_shows_everywhere(repo, xdist):
    for name in ("a b/one.usda", "two.usda"):
        repo.write(name, referring("./meshes.usd"))
    repo.ini(allow_missing=suggested_waivers(repo, "a b/one.usda::load"))
    result = repo.run("--junitxml=junit.xml", "--usdphysics-summary=page.md", *xdist)
    assert result.failed == ["two.usda::load"]
    assert "1 missing path waived in 1 asset, and not checked: ./meshes.usd" in result.text
    assert 'name="waived" value="./meshes.usd"' in (repo.path / "junit.xml").read_text()
    page = (repo.path / "page.md").read_text()
    assert "1 missing path waived in 1 asset" in page
    assert "| a b/one.usda | ./meshes.usd |" in page
    repo.ini(allow_missing="*.usda::meshes.*")
    assert repo.run().code == 0


@pytest.mark.parametrize(
    ("pattern", "waiver"),
    [
        ("./meshes/link_{}.usd", "./meshes/link_*.usd"),
        ("../part{}/visuals.usd", "../part*/visuals.usd"),
        ("omniverse://host/props/{0}/{0}.usd", "omniverse://host/props/*.usd"),
    ],
)
def test_many_paths_that_are_alike_are_waived_by_one_glob(repo, pattern, waiver):
    paths = [pattern.format(number) for number in range(40)]
    repo.write("robot.usda", referring(*paths, "./odd.usd"))
    suggested = suggested_waivers(repo, "load")
    assert suggested == f"robot.usda::{waiver} robot.usda::./odd.usd"
    repo.ini(allow_missing=suggested)
    assert repo.run().code == 0
    assert repo.check(referring(*paths, "./new.usd")).failed == ["load"]


def test_one_cause_is_reported_once_with_a_count(repo):
    text = referring(*["./gone.usda"] * 30, *(f"./mesh{number}.usd" for number in range(40)))
    message = repo.check(text).messages["load"]
    assert message.count("gone.usda does not exist") == message.count("Add the file") == 1
    assert "(30 times)" in message
    assert "The same goes for 40 more" in message


@pytest.mark.parametrize(
    "text", [referring("./robot.usda"), layer(meta="subLayers = [@./robot.usda@]")]
)
def test_a_cycle(repo, text):
    assert "robot.usda is part of a cycle" in repo.check(text).messages["load"]


@pytest.mark.skipif(os.name != "posix", reason="needs symbolic links and pipes")
def test_files_that_pytest_would_pass_over(repo):
    (repo.path / "link.usda").symlink_to("nowhere.usda")
    os.mkfifo(repo.path / "pipe.usda")
    result = repo.check(referring("./link.usda"))
    assert "dangling symbolic link to nowhere.usda" in result.messages["link.usda::load"]
    assert "dangling symbolic link" in result.messages["load"]
    assert "not a regular file" in result.messages["pipe.usda::load"]
    assert repo.run("--lf").failed == result.failed


@pytest.mark.skipif(os.name != "posix", reason="needs file modes")
def test_no_permission(repo):
    repo.write("secret.usda", SOUND).chmod(0)
    repo.write("robot.usda", referring("./secret.usda"))
    # root reads anything unless it gives up these capabilities.
    modest = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.geteuid() == 0)
    if modest and not (shutil.which("setpriv") and repo.pytester.run(*modest, "true").ret == 0):
        pytest.skip("root can read any file")
    result = repo.pytester.run(*modest, sys.executable, "-m", "pytest")
    result.assert_outcomes(failed=2)
    assert result.stdout.lines.count("secret.usda can't be read: permission denied") == 2


@pytest.mark.parametrize(
    "line",
    [
        'string physics:jointEnabled = "no"',
        "rel physics:jointEnabled",
        "rel physics:localPos0",
        "float physics:localRot0 = 1",
        "float3 physics:breakForce = (1, 1, 1)",
        "int physics:axis = 1",
    ],
)
def test_a_value_of_the_wrong_type_does_not_cost_the_verdicts(repo, line):
    text = robot(joint("/Robot/Arm", "/Robot/Arm/Hand", line, kind="PhysicsRevoluteJoint"))
    outcomes = repo.check(text, "--usdphysics-rules=nested-body,joint-frames").outcomes
    assert outcomes["load"] == outcomes[PAIR] == "passed"


def test_usds_warnings_stay_off_the_terminal(repo):
    repo.write("robot.usda", referring("./gone.usda"))
    for workers in (0, 1):
        result = repo.pytester.runpytest_subprocess("-s", f"--usdphysics-workers={workers}")
        assert (result.ret, result.stderr.lines) == (1, [])


def test_damaged_copies_always_get_a_load_verdict(repo):
    rng, names = random.Random(1), []
    for suffix in ("usda", "usdc", "usdz"):
        original = repo.write(f"original.{suffix}", SOUND).read_bytes()
        for number in range(25):
            data, at = bytearray(original), rng.randrange(len(original))
            if number % 5 == 0:
                del data[at:]
            else:
                data[at : at + rng.choice([1, 1, 8])] = rng.randbytes(rng.choice([1, 1, 8]))
            names.append(repo.write(f"copy{number}.{suffix}", bytes(data)).name)
    repo.ini(timeout=5)
    result = repo.run(workers=1)
    assert result.code == 1
    assert all(f"{name}::load" in result.outcomes for name in names)
    assert all(result.outcomes[f"original.usd{end}::{PAIR}"] == "passed" for end in "acz")


@pytest.mark.parametrize("names", [("v", "-x.y"), ("v", "a b"), ("v w", "a")])
def test_a_bad_variant_name_is_blamed_on_its_own_line(repo, names):
    text = layer(prim("Robot", 'variantSet "{}" = {{\n"{}" {{\n}}\n}}'.format(*names)))
    message = repo.check(text).messages["load"]
    bad = max(names, key=len)
    line = repo.line_of("robot.usda", f'"{bad}"')
    assert f"robot.usda:{line} has a syntax error" in message


@pytest.mark.parametrize("asset", ["part.usdc", "robot.usda"])
def test_a_table_of_names_that_ends_early_fails_whatever_usd_makes_of_it(repo, asset):
    """USD fills it up with whatever is in its memory, and so refuses it only now and then."""
    data = bytearray(repo.write("part.usdc", SOUND).read_bytes())
    (table,) = struct.unpack_from("<q", data, data.rindex(b"TOKENS\0") + 16)
    (size,) = struct.unpack_from("<q", data, table + 8)
    struct.pack_into("<q", data, table + 8, size + 50_000_000)  # so much memory comes zeroed
    repo.write("part.usdc", bytes(data))
    repo.write("robot.usda", referring("./part.usdc"))
    result = repo.run(asset, workers=1)
    assert result.code == 1
    assert "part.usdc is damaged" in result.text
    assert Usd.Stage.Open(str(repo.path / "part.usdc")).GetPrimAtPath("/Robot/Arm")

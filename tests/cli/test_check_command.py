"""`usdphysics check`, as a person or a script would call it."""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
from importlib.metadata import entry_points, version

import pytest

from pytest_usdphysics.cli import main

from stages import (
    LOOSE,
    PAIR,
    ROOT_API,
    SOUND,
    body,
    doubling,
    joint,
    layer,
    pose,
    prim,
    referring,
    robot,
)

COMMAND = [sys.executable, "-m", "pytest_usdphysics"]
ONE_RULE = "--rules=nested-body"


@pytest.fixture
def command(repo, capsys):
    def run(*words):
        capsys.readouterr()
        code = main(["check", "--workers=0", *words])
        return code, "".join(capsys.readouterr())

    return run


def test_the_command_is_installed():
    (script,) = entry_points(group="console_scripts", name="usdphysics")
    assert script.load() is main


def test_it_is_strict_whatever_the_ini_file_and_the_conftest_say(repo, command):
    repo.ini(rules="load")
    repo.write("conftest.py", "raise SystemExit('imported')")
    repo.write("robot.usdc", robot(joint(), hand=[pose((1, 0, 0))]))
    before = set(repo.path.rglob("*"))
    code, text = command("robot.usdc")
    assert code == 1
    assert "FAILED robot.usdc::joint-frames[/Robot/Wrist]" in text
    assert "add --fix=move-frame0\n" in text
    assert command("robot.usdc", ONE_RULE)[0] == 0
    assert set(repo.path.rglob("*")) == before


def test_the_verdicts_are_pytest_s(example, command):
    _, text = command("--json", "assets", "--engine=both", "broken")
    words = {"pass": "passed", "fail": "failed", "skip": "skipped"}
    results = json.loads(text)["results"]
    ours = {f"{r['asset']}::{r['name']}": words[r["outcome"]] for r in results}
    flags = ["--noconftest", "--usdphysics-only", "--usdphysics-engine=both"]
    theirs = example.run("assets", "broken", *flags, "--usdphysics-rules=strict").outcomes
    assert ours == theirs
    assert len(ours) == len(results)


def test_json_has_the_fields_of_a_result_and_nothing_that_a_log_obeys(repo, command):
    repo.write("##[error].usda", LOOSE)
    code, text = command("--json", ".", ONE_RULE)
    said = json.loads(text)
    assert (code, said["format"]) == (1, 1)
    load, pair = said["results"]
    assert load == {
        "asset": "##[error].usda",
        "name": "load",
        "rule": "load",
        "prim": "",
        "outcome": "pass",
        "message": "",
        "warnings": [],
    }
    assert (pair["name"], pair["outcome"]) == (PAIR, "fail")
    assert "##[" not in text


def test_a_fault_is_told_once_by_the_asset_that_has_it(repo, command):
    repo.write("robot.usda", LOOSE)
    repo.write("other.usda", LOOSE)
    for number in range(15):
        repo.write(f"a{number}.usda", referring("./robot.usda"))
    code, text = command(".", ONE_RULE, "--summary=page.md")
    assert code == 1
    assert re.findall(r"FAILED (\S+)::", text) == ["other.usda", "robot.usda"]
    assert all(f"a{number}.usda" in text for number in range(15))
    assert "17 failed, 17 passed (2 faults; " in text
    assert (repo.path / "page.md").read_text().count("No joint connects") == 2


def test_one_slip_on_many_links_is_one_entry_that_lists_them(repo, command):
    links = (body(f"Link{number}", "float physics:mass = 1") for number in range(12))
    repo.write("robot.usda", layer(prim("Robot", *links)))
    code, text = command(".", "--rules=mass", "--summary=page.md", "--html=page.html")
    assert (code, text.count("FAILED")) == (1, 1)
    assert re.search(r"\n +/Robot/Link11  line \d+\n", text)
    for report in ("page.md", "page.html"):
        page = (repo.path / report).read_text(encoding="utf-8")
        assert "The same goes for 11 more" in page
        assert "/Robot/Link11" in page
    assert "1 fault in 1 asset" in page
    assert command(".", "--rules=mass", "-v")[1].count("FAILED") == 12


def test_listed_prims_keep_their_own_figures(repo, command):
    links = [body("Base"), body("A", pose((1, 0, 0))), body("B", pose((2, 0, 0)))]
    joints = [joint("/Robot/Base", f"/Robot/{name}", name=f"To{name}") for name in "AB"]
    repo.write("robot.usda", layer(prim("Robot", *links, *joints)))
    _, text = command(".", "--rules=joint-frames")
    assert text.count("FAILED") == 1
    assert re.search(r"1 more:\n.*/Robot/ToB.* 2,?000", text)


def test_one_moved_frame_is_one_fault_whichever_rules_see_it(example, command):
    physics = example.path / "assets/arm/payloads/physics.usda"
    physics.write_text(physics.read_text().replace("Pos0 = (0, 0, 0.4)", "Pos0 = (0, 0, 0.45)"))
    _, text = command("assets/arm/arm.usda", "--source=assets/arm/arm.urdf")
    assert re.findall(r"FAILED \S+::(\S+)", text) == ["joint-frames[/Arm/Joints/Elbow]"]
    assert "source[/Arm/Joints/Elbow]: " in text


def test_one_mistyped_target_is_one_fault(example, command):
    _, text = command("broken/mistyped_target.usda", "--rules=nested-body,joint-ends")
    assert text.count("FAILED") == 1
    assert "joint-ends[/Rover/Mount]: " in text


def test_a_scene_that_changes_a_fault_has_it_told_apart(repo, command):
    def scene(*overs):
        return layer(prim("Robot", *overs, meta="references = @./robot.usda@"))

    links = [body("Base"), body("A"), body("B", pose((1, 0, 0)))]
    joints = [joint("/Robot/Base", "/Robot/B", name="ToB")]
    repo.write("robot.usda", layer(prim("Robot", *links, *joints, apis=[ROOT_API])))
    repo.write("same.usda", scene())
    repo.write("moved.usda", scene(prim("B", pose((2, 0, 0)), specifier="over")))
    to_a = prim("ToB", "rel physics:body1 = </Robot/A>", specifier="over", kind="")
    repo.write("other.usda", scene(to_a))
    _, text = command(".", "--rules=joint-frames,one-piece")
    assert sorted(re.findall(r"FAILED (\S+)\[", text)) == [
        "moved.usda::joint-frames",
        "other.usda::one-piece",
        "robot.usda::joint-frames",
        "robot.usda::one-piece",
    ]


def test_many_placements_in_one_scene_are_listed_by_their_prims(repo, command):
    repo.write("payloads/robot.usda", LOOSE)
    copies = (prim(f"R{n}", meta="references = @./payloads/robot.usda@") for n in range(15))
    repo.write("cell.usda", layer(prim("Robot", *copies)))
    _, text = command("cell.usda", ONE_RULE, "--summary=page.md")
    assert text.count("FAILED") == 1
    assert "/Robot/R14/Arm/Hand" in text
    assert "/Robot/R14/Arm/Hand" in (repo.path / "page.md").read_text()


def test_the_causes_of_one_test_share_their_cure_and_hide_no_other(repo, command):
    def group(name):
        return prim(name, prim("Shape", kind="Cube"), apis=["PhysicsCollisionAPI"])

    empty = prim("Z", kind="Mesh", apis=["PhysicsCollisionAPI"])
    repo.write("robot.usda", layer(body("Robot", *(group(f"G{n}") for n in range(12)), empty)))
    _, text = command(".", "--rules=colliders", "--engine=newton")
    assert text.count("Move PhysicsCollisionAPI") == 1
    assert all(f"</Robot/G{n}>" in text for n in range(12))
    assert re.search(r"\n  The collider </Robot/Z>", text)


def test_files_that_cannot_be_read_for_one_reason_are_one_entry(repo, command):
    for name in range(30):
        repo.write(f"{name}.usd", "version https://git-lfs.github.com/spec/v1\n")
    _, text = command(".")
    assert (text.count("git lfs pull"), text.count(".usd is a Git LFS pointer")) == (1, 30)


def test_files_whose_names_are_shown_alike_keep_their_own_messages(repo, command):
    repo.write("a\tb.usda", referring("./one.usda"))
    repo.write("a\\tb.usda", referring("./other.usda"))
    _, text = command(".", ONE_RULE)
    assert "one.usda does not exist" in text
    assert "other.usda does not exist" in text


def test_a_file_that_only_one_asset_lacks_is_not_hidden(repo, command):
    repo.write("a.usda", referring("./common.usda"))
    repo.write("b.usda", referring("./common.usda", "./own.usda"))
    assert "own.usda does not exist" in command(".", ONE_RULE)[1]


def test_it_applies_the_fixes_that_it_offers(repo, command):
    repo.write("loose.usdc", LOOSE)
    repo.write("apart.usda", robot(joint(), hand=[pose((1, 0, 0))]))
    rules = "--rules=nested-body,joint-frames"
    (flag,) = re.findall(r"--fix=\S+", command(".", rules)[1])
    code, text = command(".", rules, flag)
    assert (code, text.count("Changed "), "--fix" in text) == (1, 2, False)
    assert command(".", rules)[0] == 0


def test_it_fixes_no_file_outside_the_working_directory(repo, command, monkeypatch):
    asset = repo.write("robot.usda", LOOSE)
    monkeypatch.chdir(repo.pytester.mkdir("elsewhere"))
    assert "No file was changed" in command("../robot.usda", "--fix=add-joint")[1]
    assert asset.read_text() == LOOSE


def test_the_suggested_waivers_are_flags_that_work(repo, command):
    repo.write("a.usda", referring("./lost one.usda"))
    repo.write("b.usda", referring("./gone.usda"))
    code, text = command(".", ONE_RULE)
    assert code == 1
    assert "usdphysics_" not in text
    assert "ini file" not in text
    code, text = command(".", ONE_RULE, *shlex.split(text.splitlines()[-2]))
    assert code == 0
    assert "2 missing paths waived" in text
    assert "WARNING" not in text


def test_advice_names_the_command_s_own_flag(repo, command):
    repo.write("robot.usda", SOUND)
    code, text = command(".", "--max-objects=1")
    assert code == 1
    assert "Raise --max-objects." in text


def test_a_part_is_checked_through_its_asset_unless_it_is_named(repo, command):
    repo.write("robot.usda", referring("./payloads/base.usda"))
    repo.write("payloads/base.usda", LOOSE)
    assert "1 part layer checked through its owner" in command(".", ONE_RULE)[1]
    assert "2 files" in command(".", "payloads/base.usda", ONE_RULE)[1]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["absent.usda"], "no file or folder 'absent.usda'"),
        (["robot.usda", "empty"], "no USD file in the folder empty"),
        (["empty/robot.urdf"], "is not named like a USD file"),
        (["robot.usda", "--engine=physics"], "--engine: unknown engine 'physics'"),
        (["robot.usda", "--rules=masss"], "Did you mean 'mass'"),
        (["robot.usda", "--json", "--tree"], "--tree can't be used with --json"),
        (["robot.usda", "--json", "--fix=retype"], "--fix can't be used with --json"),
        (["robot.usda", "--fix=add-joints"], "Did you mean 'add-joint'"),
        (["--html", "robot.usda", "."], "must not overwrite"),
        (["robot.usda", "--summary=robot.usda/page.md"], "could not write"),
    ],
)
def test_bad_usage_exits_with_2(repo, command, words, cause):
    repo.write("robot.usda", SOUND)
    repo.write("empty/robot.urdf", "<robot/>")
    code, text = command(*words)
    assert code == 2
    assert cause in text
    assert (repo.path / "robot.usda").read_text() == SOUND


@pytest.mark.parametrize(
    ("words", "code", "said"),
    [
        (["--version"], 0, f"usdphysics {version('pytest-usdphysics')}"),
        (["--help"], 0, "examples:"),
        (["check", "--help"], 0, "--allow-missing GLOB"),
        ([], 2, "COMMAND"),
        (["check"], 2, "PATH"),
    ],
)
def test_help_and_version(capsys, words, code, said):
    with pytest.raises(SystemExit) as stop:
        main(words)
    assert stop.value.code == code
    assert said in "".join(capsys.readouterr())


@pytest.mark.usefixtures("posix")
def test_a_dangling_link_and_a_hang_are_verdicts(repo):
    repo.write("robot.usda", SOUND)
    repo.write("endless.usda", doubling(30, "", instanced=False))
    (repo.path / "link.usda").symlink_to("nowhere.usda")
    run = subprocess.run(
        [*COMMAND, "check", ".", ONE_RULE, "--timeout=4", "--json"], capture_output=True
    )
    loads = {r["asset"]: r for r in json.loads(run.stdout)["results"] if r["name"] == "load"}
    assert run.returncode == 1
    assert [load["outcome"] for load in loads.values()] == ["fail", "fail", "pass"]
    assert "--timeout" in loads["endless.usda"]["message"]


def test_it_imports_no_pytest_and_prints_any_name(repo):
    repo.write("\u30a2.usda", LOOSE)
    environment = {**os.environ, "PYTHONIOENCODING": "ascii"}
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], "check", "."]
    run = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert run.returncode == 1
    assert r"FAILED \u30a2.usda" in run.stdout
    assert "\x1b" not in run.stdout
    assert "pytest_usdphysics.cli" in run.stderr
    assert not re.search(r"\| +_?(pytest|pluggy)\b", run.stderr)


@pytest.mark.usefixtures("posix")
@pytest.mark.parametrize("no_color", ["", "1"])
def test_colour_on_a_terminal(repo, no_color):
    repo.write("robot.usda", SOUND)
    ours, theirs = os.openpty()
    environment = {**os.environ, "NO_COLOR": no_color, "TERM": "xterm"}
    subprocess.run([*COMMAND, "check", ".", ONE_RULE], stdout=theirs, env=environment, check=True)
    os.close(theirs)
    with open(ours, "rb", buffering=0) as screen:
        assert (b"\x1b[1;32m2 passed" in screen.read(10_000)) == (not no_color)


@pytest.mark.usefixtures("posix")
def test_a_closed_pipe_ends_quietly_with_the_verdict(repo):
    repo.write("robot.usda", LOOSE)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "check", "."], **pipes) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 1)


@pytest.mark.usefixtures("posix")
def test_ctrl_c_ends_quietly(repo):
    repo.write("endless.usda", layer(prim("Robot", meta="references = @./deep.usda@")))
    repo.write("deep.usda", doubling(30, "", instanced=False))
    ours, theirs = os.openpty()
    with (
        subprocess.Popen(
            [*COMMAND, "check", "."],
            stderr=theirs,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process,
        open(ours, "rb", buffering=0) as screen,
    ):
        assert b"usdphysics: " in screen.read(1000), "it shows its progress"
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(60) == 130
        os.write(theirs, b".")
        assert b"Traceback" not in screen.read(10_000)
    os.close(theirs)

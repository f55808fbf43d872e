"""What the README and the manual show is what the plugin does."""

import contextlib
import doctest
import io
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from pxr import Usd

from pytest_usdphysics.checking.rule_loader import NAMES, module_of
from pytest_usdphysics.cli import main

from rules_page import up_to_date_page
from stages import layer, prim

PROJECT = Path(__file__).parents[1]
PAGES = {
    path: path.read_text(encoding="utf-8")
    for path in [
        PROJECT / "README.md",
        PROJECT / "CHANGELOG.md",
        *sorted((PROJECT / "docs").glob("*.md")),
    ]
}
TESTED_APART = ("adopting", "simulate")  # below, and in tests/engines
SOURCE = """<robot><link name="Base"/><link name="Arm"/><joint name="Elbow" type="revolute">
<parent link="Base"/><child link="Arm"/><limit upper="0.7854"/></joint></robot>"""
CELL = """#usda 1.0
(
    defaultPrim = "Cell"
    metersPerUnit = 1
    upAxis = "Z"
)
def Xform "Cell" {
    def "Table" (prepend references = @TABLE@) {}
    def "Rover" (prepend references = @../robots/rover.usdc@) {}
}
"""


def page(name):
    return PAGES[PROJECT / name]


def blocks(language, *texts):
    return re.findall(rf"^```{language}\n(.*?)^```", "".join(texts), re.DOTALL | re.MULTILINE)


def follow(repo, text, other_commands=None):
    """Do what a page shows, from top to bottom. `other_commands` stand in for all but pytest."""
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        if language == "console":
            for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
                command, _, shown = step.partition("\n")
                if command.startswith("pytest"):
                    run_as_shown(repo, command, shown)
                elif command.startswith("usdphysics"):
                    command_as_shown(command, shown)
                else:
                    other_commands[command]()
        elif language == "pycon":
            examples = doctest.DocTestParser().get_doctest(block, {}, "the page", None, 0)
            assert doctest.DocTestRunner(verbose=False).run(examples).failed == 0
        elif file := re.match(r"# (\S+\.(?:py|ini))(, continued)?\n", block):
            start = (repo.path / file[1]).read_text(encoding="utf-8") if file[2] else ""
            repo.write(file[1], start + block)
        elif diff := re.fullmatch(r"--- (.*)\n-(.*\n)\+(.*\n)", block):
            name, old, new = diff.groups()
            before = (repo.path / name).read_text(encoding="utf-8")
            assert before.count(old) == 1
            repo.write(name, before.replace(old, new))


def run_as_shown(repo, command, shown):
    """A run must be green unless the page shows that it is not."""
    result = repo.run(*shlex.split(command)[1:])
    assert_shows(result.text, shown)
    assert bool(result.code) == bool(re.search(r"\d failed|FAILED|ERROR", shown)), command


def command_as_shown(command, shown):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        code = main(shlex.split(command)[1:])
    assert_shows(output.getvalue(), shown)
    assert code == bool(re.search(r"\d (failed|changes? of behaviour)|FAIL", shown)), command


def assert_shows(output, shown):
    """Three dots stand for any text."""
    position = 0
    for piece in re.split(r" ?\.\.\.\n?", shown):
        assert piece in output[position:]
        position = output.index(piece, position) + len(piece)


@pytest.mark.parametrize(
    "path",
    [
        path
        for path, text in PAGES.items()
        if blocks("console", text) and path.stem not in TESTED_APART
    ],
    ids=lambda path: path.name,
)
def test_sample_runs(example, path):
    follow(example, PAGES[path])


def test_adopting_it(repo, project):
    examples = project / "example_project"
    for name, source in {
        "robots/arm/arm.usda": "assets/arm/arm.usda",
        "robots/arm/payloads/geometry.usda": "assets/arm/payloads/geometry.usda",
        "robots/arm/payloads/physics.usda": "assets/arm/payloads/physics.usda",
        "robots/camera/camera.usda": "assets/camera/camera.usda",
        "robots/rover.usdc": "broken/no_joint.usdc",
        "robots/shoulder.usda": "broken/shoulder_frames_miss.usda",
    }.items():
        repo.write(name, (examples / source).read_bytes())
    table = "omniverse://assets.example/Props/table.usd"
    repo.write("scenes/cell.usda", CELL.replace("TABLE", table))
    repo.write("robots/gripper.usd", "version https://git-lfs.github.com/spec/v1\n")
    repo.write("robots/test_drive.py", "import sys\nsys.exit('start me in the simulator')\n")
    repo.write("sim/conftest.py", "import a_simulator\n")
    gripper = (examples / "assets/camera/camera.usda").read_bytes()
    git = {
        "git lfs pull": lambda: repo.write("robots/gripper.usd", gripper),
        "git rm robots/rover.usdc": (repo.path / "robots/rover.usdc").unlink,
    }
    follow(repo, page("docs/adopting.md"), git)


def test_the_sample_known_failures_are_read(example):
    follow(example, page("docs/own-tests.md"))
    tests = "broken/no_joint.usda", "tests/test_joints.py"
    for sample, test in zip(blocks("text", page("docs/adopting.md")), tests, strict=True):
        example.write("known.txt", sample)
        result = example.run(test, "--usdphysics-known=known.txt")
        assert (result.code, "xfailed" in result.outcomes.values()) == (0, True)


@pytest.mark.parametrize("rule", [name for name in NAMES if name not in TESTED_APART])
def test_each_rules_example_fails_and_then_passes(repo, rule):
    if rule == "openusd" and Usd.GetVersion() < (0, 25, 8):
        pytest.skip("this usd-core has no physics validators")
    (example,) = blocks("diff", module_of(rule).__doc__)
    for marks, verdict in (("+ ", "passed"), ("- ", "failed")):
        lines = [line[1:] for line in example.splitlines() if line[0] in marks]
        text = "\n".join(lines) if "#usda" in example else layer(prim("Robot", *lines))
        update = ["--usdphysics-update-snapshots"] * ((rule, verdict) == ("snapshot", "passed"))
        if rule == "source":
            repo.write("robot.urdf", SOURCE)
            repo.ini(sources="robot.usda::robot.urdf")
        result = repo.check(text, f"--usdphysics-rules={rule}", "--usdphysics-engine=both", *update)
        assert result.outcomes.pop("load") == "passed"
        assert min(result.outcomes.values()) == verdict


def test_the_rules_page_is_up_to_date():
    assert page("docs/rules.md") == up_to_date_page(), "run: python tests/rules_page.py"


def test_the_sample_ini_files_are_accepted(example):
    """Those that name their file are followed with their page. tests/engines has `simulate`."""
    samples = [text for text in blocks("ini", *PAGES.values()) if text.startswith("[pytest]")]
    samples = [text.replace(" simulate", "") for text in samples]
    for sample in samples:
        example.write("pytest.ini", sample)
        assert example.run("assets/arm", "--strict-config").code == 0
    assert samples


def test_the_settings_page_has_every_option(repo, monkeypatch):
    monkeypatch.setenv("COLUMNS", "400")  # so that no name is wrapped
    options = re.findall(r"usdphysics[-_]([a-z_-]+)", repo.run("--help").text)
    tables = page("docs/settings.md").partition("## Options")[2].partition("\n## ")[0]
    in_tables = re.findall(r"^\| `(\w+)` ", tables, re.MULTILINE)
    assert set(in_tables) == {option.replace("-", "_") for option in options}


def test_links_lead_somewhere():
    for path, text in PAGES.items():
        for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text):
            if target.endswith(".png"):
                assert (path.parent / target).is_file()
                continue
            linked = PAGES[Path(os.path.normpath(path.parent / target)) if target else path]
            headings = re.findall(r"^#+ (.*)", linked.lower(), re.MULTILINE)
            assert not anchor or anchor in [
                re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings
            ]


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_diff_since_a_revision(example, capsys):
    user = ["-c", "user.name=a", "-c", "user.email=a@example.org"]
    for words in (["init", "-q"], ["add", "assets"], ["commit", "-qm", "Start"]):
        subprocess.run(["git", *user, *words], check=True)
    physics = example.path / "assets/arm/payloads/physics.usda"
    physics.write_text(physics.read_text().replace("mass = 2\n", "mass = 5000\n"))
    (example.path / "assets/platform.usda").unlink()
    (block,) = [b for b in blocks("text", page("docs/command-line.md")) if "diff --git" in b]
    command, _, shown = block.partition("\n")
    assert main(command.split()[2:]) == 1
    assert_shows(capsys.readouterr().out, shown)

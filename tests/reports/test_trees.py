"""The tree in the terminal, and the Markdown summary."""

from stages import ARM, LOOSE, SOUND, body, joint, robot

MIXED = robot(
    joint(kind="PhysicsRevoluteJoint"),
    joint(None, ARM, name="Bolt"),
    body("Trailer"),
    joint(ARM, "/Robot/Trailer", name="Hitch"),
    hand=[body("Camera")],
)
TREE = """\
robot.usda
└── /Robot/Arm  [fixed Bolt to the world]
    ├── Hand  [revolute Wrist]
    │   └── Camera  [no joint]  LOOSE
    └── Trailer  [fixed Hitch]
"""


def test_the_tree(repo, xdist):
    assert TREE in repo.check(MIXED, "--usdphysics-tree", *xdist).text


def test_the_tree_in_an_ascii_terminal(repo, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    repo.write("robot.usda", MIXED)
    text = repo.pytester.runpytest_subprocess("--usdphysics-tree").stdout.str()
    assert "    |   `-- Camera  [no joint]  LOOSE" in text


def test_the_summary_is_appended_with_a_diagram_per_failing_asset(repo, xdist):
    page = repo.write("page.md", "earlier step\n")
    repo.write("sound.usda", SOUND)
    repo.check(MIXED, "--usdphysics-summary=page.md", *xdist)
    text = page.read_text()
    assert text.startswith("earlier step\n\n## USD physics: 1 failed, 4 passed\n")
    assert r"| robot.usda | nested-body\[/Robot/Arm/Hand/Camera\] | No joint connects" in text
    assert text.count("```mermaid") == 1
    assert 'n2["Camera"]:::loose\n  n1 -. "missing joint" .-> n2' in text


def test_known_failures_are_folded_and_only_a_broken_structure_is_drawn(repo):
    repo.ini(known="known.txt", rules="nested-body,mass")
    repo.check(LOOSE, "--usdphysics-update-known")
    repo.check(robot(arm=["float physics:mass = 1"]), "--usdphysics-summary=page.md")
    failures, _, folded = (repo.path / "page.md").read_text().partition("<details>")
    assert "without PhysicsMassAPI" in failures
    assert folded.startswith("<summary>1 known failure</summary>")
    assert "No joint connects" in folded
    assert "mermaid" not in folded


def test_the_summary_of_a_red_run_never_looks_green(repo):
    marker = "import pytest\n@pytest.mark.usd_assets('*.usda')\n"
    repo.write("test_own.py", marker + "def test_it(usd_stage): raise ValueError('too heavy')")
    repo.check(SOUND, "--usdphysics-summary=own.md")
    page = (repo.path / "own.md").read_text()
    assert "1 failed, 2 passed" in page
    assert "| ValueError: too heavy |" in page
    repo.write("test_own.py", "def test_it(): assert False")
    repo.run("--usdphysics-summary=other.md")
    assert "## USD physics: the run failed (2 passed)" in (repo.path / "other.md").read_text()


def test_the_summary_stays_within_githubs_limits(repo):
    for number in range(205):
        repo.write(f"loose{number}.usda", LOOSE)
    repo.write("big.usda", robot(arm=[body(f"B{number}") for number in range(600)]))
    repo.run("--usdphysics-summary=page.md", "--tb=no")
    text = (repo.path / "page.md").read_text()
    assert text.partition("<details>")[0].count(".usda |") == 200
    assert " rows. See the log." in text
    assert "Left out: 186 diagrams" in text
    assert max(diagram.count(".->") for diagram in text.split("```mermaid")) < 500
    nearly_full = repo.write("full.md", "x" * (2**20 - 3000))
    repo.run("--usdphysics-summary=full.md", "--tb=no")
    assert 2**20 - 1000 < nearly_full.stat().st_size <= 2**20

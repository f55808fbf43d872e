"""The known-failures file."""

import sys

import pytest

from stages import (
    ARM,
    HAND,
    HINGE,
    LOOSE,
    PAIR,
    SOUND,
    body,
    joint,
    layer,
    prim,
    referring,
    robot,
    selecting,
    variant_set,
)

HEADER = "# pytest-usdphysics known failures, format 1\n"
UPDATE = "--usdphysics-update-known"
LISTED = f"{HEADER}robot.usda::{PAIR}\n"


@pytest.fixture
def known(repo):
    repo.ini(known="known.txt")
    return repo.path / "known.txt"


@pytest.mark.parametrize("options", [[], ["-n2"], ["--usdphysics-failures-only"]], ids=str)
def test_listed_failures_are_xfails_and_new_ones_fail(repo, known, options):
    repo.write("a.usda", LOOSE)
    assert repo.check(LOOSE, UPDATE, *options).code == 0
    assert known.read_text() == f"{HEADER}a.usda::{PAIR}\nrobot.usda::{PAIR}\n"
    result = repo.run(*options)
    assert (result.code, result.outcomes[PAIR]) == (0, "xfailed")
    lamp = f"nested-body[{ARM}/Lamp]"
    assert repo.check(robot(arm=[body("Lamp")]), *options).failed == [lamp]


@pytest.mark.parametrize("options", [[], ["-n2"], ["--usdphysics-failures-only"]], ids=str)
@pytest.mark.parametrize("text", [SOUND, referring()], ids=["mended", "gone"])
def test_a_stale_entry_fails_until_an_update(repo, known, text, options):
    known.write_text(LISTED)
    result = repo.check(text, *options)
    assert result.failed == [PAIR]
    assert result.messages[PAIR].startswith("Stale known failure")
    assert repo.run(UPDATE, *options).code == 0
    assert known.read_text() == HEADER


def test_a_mended_variants_entry_is_stale(repo, known):
    def grippers(other):
        return robot(variant_set("tool", a=joint(), b=other), meta=selecting(tool="a"))

    repo.check(grippers(""), UPDATE)
    assert repo.run("--usdphysics-variants=none").code == 0
    assert repo.check(grippers(joint())).failed == [f"nested-body[{HAND}+tool:b]"]


def test_load_failures_are_never_listed_and_hide_no_entry(repo, known):
    known.write_text(LISTED)
    assert repo.check("damaged", UPDATE).failed == ["load"]
    assert known.read_text() == LISTED


def test_an_update_keeps_reasons_comments_and_what_did_not_run(repo, known):
    text = (
        f"{HEADER}other/a.usda::{PAIR}  # not in this run\n"
        "robot.usda::joint-frames[/Robot/Wrist]\n"
        f"# The vendor has been told.\nrobot.usda::{PAIR}  # ticket #12: a [b]\n"
    )
    known.write_text(text)
    repo.write("other/a.usda", SOUND)
    repo.check(LOOSE, UPDATE, "robot.usda")
    assert known.read_text() == text
    repo.check(SOUND, UPDATE, "-k", "load")
    assert known.read_text() == text
    assert "ticket #12: a [b]" in repo.check(LOOSE, "robot.usda").reports[PAIR].wasxfail


def test_a_file_that_went_through_windows_and_a_merge_is_read(repo, known):
    text = f"\ufeff{HEADER}\nrobot.usda::{PAIR}  # a\nrobot.usda::{PAIR}  # b\n"
    known.write_bytes(text.replace("\n", "\r\n").encode())
    assert repo.check(LOOSE).reports[PAIR].wasxfail == "known failure: a; b"


@pytest.mark.skipif(sys.platform != "linux", reason="needs any character in a file name")
def test_any_file_name_survives(repo, known, xdist):
    names = ["#a", " b", "c  # d", "e::f", "g[1]", "h\ni", "100%41", "Größe", "j\\k", "l\u2028m"]
    for name in names:
        repo.write(f"{name}.usda", LOOSE)
    repo.run(UPDATE, *xdist)
    assert len(known.read_text().splitlines()) == 1 + len(names)
    result = repo.run(*xdist)
    assert (result.code, list(result.outcomes.values()).count("xfailed")) == (0, len(names))


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (f"robot.usda::{PAIR}\n", ":1: the first line must be"),
        (HEADER.replace("1", "3"), ":1: this release reads up to format 2"),
        (f"{LISTED}<<<<<<< HEAD\n", ":3: expected 'file::rule[prim]'"),
        (f"{HEADER}robot.usda::load\n", ":2: a load failure can't be listed"),
        (f"{HEADER}robot.usda::nested-bdy[/A]\n", ":2: unknown rule (did you mean 'nested-body'"),
        (f"{HEADER}\udcff\n", ":2: not valid UTF-8"),
    ],
    ids=["header", "format", "syntax", "load", "rule", "encoding"],
)
def test_a_malformed_file_is_a_usage_error_and_is_kept(repo, known, text, complaint):
    data = text.encode(errors="surrogateescape")
    known.write_bytes(data)
    result = repo.check(LOOSE, UPDATE)
    assert result.code == pytest.ExitCode.USAGE_ERROR
    assert f"known.txt{complaint}" in result.errors
    assert known.read_bytes() == data


HOUSE_RULE = """
import pytest
@pytest.mark.usd_assets("*.usda")
@pytest.mark.parametrize("unit", ["#1 kg"])
def test_mass(usd_body, unit):
    assert usd_body.GetAttribute("physics:mass").Get(), "no mass"
"""
MASS = "float physics:mass = 1"
FORMAT_2 = f"""\
# pytest-usdphysics known failures, format 2
robot.usda::{PAIR}
robot.usda::test_own.py::test_mass[robot.usda:{HAND}-%231 kg]  # not weighed yet
"""


def test_own_tests_are_listed_in_format_2_and_only_they_need_it(repo, known, xdist):
    repo.write("test_own.py", HOUSE_RULE)
    assert repo.check(robot(arm=[MASS]), UPDATE, *xdist).code == 0
    assert known.read_text() == FORMAT_2.replace("  # not weighed yet", "")
    known.write_text(FORMAT_2)
    result = repo.run(*xdist)
    assert (result.code, list(result.outcomes.values()).count("xfailed")) == (0, 2)
    assert repo.run(UPDATE, "robot.usda").code == 0
    assert known.read_text() == FORMAT_2
    assert len(repo.check(LOOSE).failed) == 1
    repo.check(robot(arm=[MASS], hand=[MASS]), UPDATE, *xdist)
    assert known.read_text() == LISTED


@pytest.mark.parametrize(
    ("text", "what"),
    [
        (robot(arm=[MASS], hand=[MASS]), "now passes"),
        (layer(body("Robot", MASS)), "no longer exists"),
    ],
)
def test_the_entry_of_an_own_test_goes_stale_too(repo, known, text, what):
    repo.write("test_own.py", HOUSE_RULE)
    known.write_text(FORMAT_2)
    result = repo.check(text, "test_own.py")
    assert [result.messages[name].splitlines()[0].endswith(what) for name in result.failed] == [
        True
    ]
    assert repo.run(UPDATE, "test_own.py").code == 0
    assert known.read_text() == LISTED


def test_an_update_drops_the_entries_of_assets_that_are_gone_where_it_ran(repo, known):
    entries = [f"{name}.usda::{PAIR}\n" for name in ("a/old/gone", "a/skipped/gone", "b/gone")]
    known.write_text(HEADER + "".join(entries))
    repo.write("a/r.usda", SOUND)
    assert "1 removed" in repo.run(UPDATE, "a", "--ignore=a/skipped").text
    assert known.read_text() == HEADER + "".join(entries[1:])


@pytest.mark.parametrize("dry_run", ["--setup-plan", "--setup-only", "--collect-only"])
def test_a_dry_run_writes_nothing(repo, known, dry_run):
    known.write_text(LISTED)
    repo.check(SOUND, UPDATE, dry_run, "--usdphysics-summary=page.md")
    assert known.read_text() == LISTED
    assert not (repo.path / "page.md").exists()


def test_an_update_is_refused_with_a_fix(repo, known):
    result = repo.check(LOOSE, UPDATE, "--usdphysics-fix=add-joint")
    assert result.code == pytest.ExitCode.USAGE_ERROR
    assert "Fix first" in result.errors


@pytest.mark.parametrize("other", ["none", "newton"])
def test_one_engine_s_entry_outlives_a_run_for_another(repo, known, other):
    one_sided = robot(
        joint(ARM, HAND, "float physics:lowerLimit = -10", kind="PhysicsPrismaticJoint")
    )
    repo.ini(known="known.txt", rules="joint-limits", engine=other)
    repo.check(one_sided, UPDATE, "--usdphysics-engine=physx")
    listed = f"{HEADER}robot.usda::joint-limits[/Robot/Wrist]\n"
    assert known.read_text() == listed
    assert repo.run().code == 0
    repo.run(UPDATE)
    assert known.read_text() == listed
    assert repo.check(SOUND.replace("PhysicsFixedJoint", HINGE)).code == 1, "mended, so stale"


@pytest.mark.parametrize(
    ("test", "flag", "is_stale"),
    [
        ("nested-body[/A+tool:b]", "--usdphysics-variants=each", True),
        ("nested-body[/A+tool:b]", "--usdphysics-skip-variants=tool:b", False),
        ("nested-body[/A+size:y+tool:b]", "--usdphysics-variants=each", False),
        ("nested-body[/A+size:y+tool:b]", "--usdphysics-variants=all", True),
        ("nested-body[/A+tool:gone]", "--usdphysics-variants=each", True),
        ("nested-body[/A+tool:broken]", "--usdphysics-variants=each", False),
        ("nested-body[/A+/B]", "--usdphysics-variants=none", True),
        ("mass[/A]", "--usdphysics-rules=nested-body", False),
    ],
)
def test_a_missing_test_is_stale_only_if_the_run_could_have_made_it(
    repo, known, test, flag, is_stale
):
    broken = prim("Tool", meta="references = @./absent.usda@")
    sets = variant_set("tool", a="", b=body("B"), broken=broken), variant_set("size", x="", y="")
    known.write_text(f"{HEADER}robot.usda::{test}\n")
    result = repo.check(robot(joint(), *sets, meta=selecting(tool="a", size="x")), flag)
    assert (test in result.failed) == is_stale


def test_another_tests_failure_does_not_keep_an_entry_alive(repo, known):
    known.write_text(f"{HEADER}robot.usda::nested-body[/Gone]\n")
    assert repo.check(LOOSE).failed == ["nested-body[/Gone]", PAIR]


@pytest.mark.parametrize("engine", ["physx", "newton"])
def test_a_variants_entry_stays_while_it_fails_like_the_authored_selection(repo, known, engine):
    one_sided = joint(ARM, HAND, "float physics:lowerLimit = -10", kind="PhysicsPrismaticJoint")
    tools = variant_set("tool", a="", b=body("B"))
    tests = ["joint-limits[/Robot/Wrist+tool:b]", "joint-limits[/Robot/Wrist]"]
    known.write_text(HEADER + "".join(f"robot.usda::{test}\n" for test in tests))
    repo.ini(known="known.txt", rules="joint-limits", engine=engine)
    assert repo.check(robot(one_sided, tools, meta=selecting(tool="a"))).code == 0


def test_a_difference_from_a_source_is_not_stale_in_a_run_without_the_source(repo, known):
    known.write_text(f"{HEADER}robot.usda::source[/Robot/Arm]\n")
    assert repo.check(SOUND, "--usdphysics-rules=source").code == 0

"""`usdphysics diff --git`."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from pytest_usdphysics.cli import main

from stages import body, collider, layer, prim, referring, selecting, variant_set

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="needs git")


def crate(mass=1):
    return layer(body("Robot", f"float physics:mass = {mass}", apis=["PhysicsMassAPI"]))


def git(*words, folder="."):
    user = ["-c", "user.name=a", "-c", "user.email=a@example.org"]
    subprocess.run(["git", *user, *words], cwd=folder, check=True, capture_output=True)


def commit(folder="."):
    for words in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Work"]):
        git(*words, folder=folder)


def state_of(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in files}


@pytest.fixture
def diff(repo, capsys, monkeypatch):
    """Each run must leave the work tree, the index and the repository as they were."""
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(repo.path / ".gitconfig"))
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(repo.path.parent))

    def run(*words, revision="HEAD"):
        before = state_of(repo.path)
        capsys.readouterr()
        code = main(["diff", f"--git={revision}", *map(str, words)])
        assert state_of(repo.path) == before
        return code, "".join(capsys.readouterr())

    return run


def test_a_change_shows_in_every_asset_that_composes_the_layer(repo, diff, monkeypatch):
    repo.write("arm/payloads/physics.usdc", crate())
    repo.write("arm/arm.usda", referring("./payloads/physics.usdc"))
    repo.write("cells/cell.usda", referring("../arm/arm.usda"))
    other = repo.write("other.usda", crate())
    commit()
    assert diff() == (0, "Assets since HEAD: 3 the same\n")
    os.utime(other, (1, 1))
    repo.write("arm/payloads/physics.usdc", crate(350))
    assert diff() == (
        1,
        "arm/arm.usda: changed\n"
        "  The body </Robot/Use0> has changed: physics:mass 1 -> 350\n"
        "cells/cell.usda: changed\n"
        "  The body </Robot/Use0/Use0> has changed: physics:mass 1 -> 350\n"
        "Assets since HEAD: 2 changed, 1 the same\n",
    )
    assert diff("other.usda")[0] == 0
    commit()
    monkeypatch.chdir("cells")
    assert diff(revision="HEAD~")[1].startswith("cell.usda: changed")


def test_new_and_deleted_assets_but_not_their_parts_nor_what_has_no_physics(repo, diff):
    repo.write("gone/payloads/deep.usda", crate())
    repo.write("gone/payloads/physics.usda", referring("./deep.usda"))
    repo.write("gone/gone.usda", referring("./payloads/physics.usda"))
    repo.write("look.usda", layer(prim("Robot")))
    repo.write(".gitignore", "ignored.usda\n")
    commit()
    shutil.rmtree("gone")
    repo.write("look.usda", layer(prim("Robot"), meta='upAxis = "Z"'))
    repo.write("ignored.usda", crate())
    repo.write("wall é.usda", layer(prim("Robot", collider())))
    gone = "gone/gone.usda: deleted\n  1 body, 0 joints, 1 collider\n"
    new = "wall é.usda: new\n  0 bodies, 0 joints, 1 collider\n"
    assert diff() == (
        1,
        f"{gone}{new}Assets since HEAD: 1 deleted, 1 new, 1 not in git, 1 the same\n",
    )
    assert diff("gone") == (1, f"{gone}Assets since HEAD: 1 deleted\n")


def test_a_file_that_is_moved_or_renamed_hides_no_change(repo, diff):
    for name in ("old/a.usda", "old/b.usda"):
        repo.write(name, crate())
    repo.write("cup.usda", layer(body("Cup"), default="Cup"))
    commit()
    git("mv", "old", "new")
    git("mv", "cup.usda", "mug.usda")
    repo.write("new/b.usda", crate(2))
    assert diff() == (
        1,
        "mug.usda: renamed\n  Its file was cup.usda\n"
        "new/a.usda: renamed\n  Its file was old/a.usda\n"
        "new/b.usda: changed\n  Its file was old/b.usda\n"
        "  The body </Robot> has changed: physics:mass 1 -> 2\n"
        "Assets since HEAD: 1 changed, 2 renamed\n",
    )


def test_files_that_git_is_told_not_to_look_at(repo, diff):
    repo.write("assumed.usda", crate())
    for mass in (1, 2):
        sparse = repo.write("sparse.usda", crate(mass))
        commit()
    git("update-index", "--assume-unchanged", "assumed.usda")
    git("update-index", "--skip-worktree", "sparse.usda")
    sparse.unlink()
    repo.write("assumed.usda", crate(3))
    code, output = diff(revision="HEAD~")
    assert (code, "1 -> 3" in output, "sparse" in output) == (1, True, False)


def test_variants_and_layers_that_only_the_old_version_uses(repo, diff):
    def robot(**files):
        tools = {name: prim("Tool", meta=f"references = @{file}@") for name, file in files.items()}
        return layer(body("Robot", variant_set("tool", no="", **tools), meta=selecting(tool="no")))

    repo.write(".lib/light.usda", referring("./inner.usda"))
    repo.write(".lib/inner.usda", crate(1))
    repo.write(".lib/heavy.usda", referring("./other.usda"))
    repo.write(".lib/other.usda", crate(9))
    repo.write("robot.usda", robot(cup="./.lib/light.usda", hook="./.lib/light.usda"))
    commit()
    repo.write("robot.usda", robot(cup="./.lib/heavy.usda"))
    code, output = diff()
    assert (code, "mass 1 -> 9 (with tool:cup)" in output) == (1, True)
    assert "The variant tool:hook is gone" in output
    assert diff("--variants=none")[0] == 0


def test_what_cant_be_read_is_told_and_hides_no_other_change(repo, diff):
    part = repo.write(".lib/part.usda", crate())
    repo.write("a.usda", referring("./.lib/part.usda"))
    repo.write("b.usda", crate())
    repo.write("never_opened.usda", "damaged")
    commit()
    assert diff()[0] == 0
    part.unlink()
    repo.write("b.usda", crate(2))
    code, output = diff()
    assert (code, "a.usda: not read whole\n  Now: " in output) == (2, True)
    assert ("</Robot/Use0> is gone" in output, "1 -> 2" in output) == (True, True)


def test_an_absolute_path_into_the_work_tree_does_not_pass_for_no_change(repo, diff):
    part = repo.write(".lib/part.usda", crate())
    repo.write("a.usda", referring(part.as_posix()))
    repo.write("b.usda", referring("part.usda"))
    commit()
    repo.write(".lib/part.usda", crate(2))
    code, output = diff("a.usda")
    assert (code, "absolute path" in output) == (2, True)
    code, output = diff("b.usda", "--search-path=.lib")
    assert (code, "1 -> 2" in output) == (1, True)


def test_links_submodules_and_files_outside_the_repository(repo, diff, posix, monkeypatch):
    repo.write("outside.usda", crate(7))
    repo.write("clone/.library/part.usda", crate(1))
    commit("clone/.library")
    repo.write("clone/.v1/part.usda", crate(3))
    repo.write("clone/.v2/part.usda", crate(4))
    Path("clone/.current").symlink_to(".v1")
    uses = "./.library/part.usda", "./.current/part.usda", "../outside.usda"
    repo.write("clone/robot.usda", referring(*uses))
    commit("clone")
    monkeypatch.chdir("clone")
    assert diff()[0] == 0
    repo.write("clone/.library/part.usda", crate(2))
    commit(".library")
    Path(".current").unlink()
    Path(".current").symlink_to(".v2")
    code, output = diff()
    assert (code, output.count("has changed")) == (1, 2)
    assert ("1 -> 2" in output, "3 -> 4" in output) == (True, True)


def test_a_submodule_that_is_removed_does_not_pass_for_no_change(repo, diff):
    repo.write(".library/part.usda", crate())
    commit(".library")
    repo.write("robot.usda", referring("./.library/part.usda"))
    commit()
    Path(".library").rename(".elsewhere")
    code, output = diff()
    assert (code, "robot.usda: not read whole" in output) == (2, True)


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="needs Git LFS")
def test_git_lfs_also_where_the_old_version_has_to_be_fetched(repo, diff, monkeypatch):
    repo.write("origin/.gitattributes", "*.usdc filter=lfs -text\n")
    git("init", "-q", folder="origin")
    git("lfs", "install", folder="origin")
    repo.write("origin/same.usdc", crate())
    for mass in (1, 2):
        repo.write("origin/robot.usdc", crate(mass))
        commit("origin")
    git("clone", (repo.path / "origin").as_uri(), "clone")
    for folder in ("origin", "clone"):
        monkeypatch.chdir(repo.path / folder)
        repo.write(f"{folder}/robot.usdc", crate(3))
        os.utime("same.usdc")
        code, output = diff(revision="HEAD~")
        assert (code, "mass 1 -> 3" in output, "same.usdc" in output) == (1, True, False)


@pytest.mark.parametrize("revision", ["no-such", "--output=made", "^HEAD", "HEAD..HEAD", ""])
def test_what_is_no_commit_is_refused(repo, diff, revision):
    repo.write("robot.usda", crate())
    assert "not a git repository" in diff()[1]
    commit()
    code, output = diff(revision=revision)
    assert (code, "git knows no commit" in output) == (2, True)


def test_the_summary_keeps_text_as_text_and_every_asset_within_the_page(repo, diff, tmp_path):
    def heap(mass):
        return layer(
            prim("Robot", *(body(f"B{n}", f"float physics:mass = {mass}") for n in range(99)))
        )

    for mass in (1, 2):
        repo.write("[a]_heap.usda", heap(mass))
        repo.write("robot.usda", crate(mass))
        commit()
    page = tmp_path / "page.md"
    page.write_text("x" * (2**20 - 2000))
    assert diff("--summary", page, revision="HEAD~")[0] == 1
    text = page.read_text().lstrip("x")
    assert (len(text) < 2000, "more: see the log" in text) == (True, True)
    assert "### \\[a\\]\\_heap.usda: changed\n\n- The body &lt;/Robot/B0&gt; has" in text
    assert "### robot.usda: changed\n\n- The body" in text


def test_many_changes_of_one_prim_are_listed_below_it(repo, diff, tmp_path):
    repo.write("robot.usda", layer(body("Robot")))
    commit()
    repo.write("robot.usda", layer(body("Robot", *(f"float mjc:{n} = 1" for n in "abcd"))))
    assert "more values\n    mjc:a none -> 1\n" in diff("--summary", tmp_path / "page.md")[1]
    assert "more values\n  - mjc:a none -&gt; 1\n" in (tmp_path / "page.md").read_text()

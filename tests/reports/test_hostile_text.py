"""Text from assets stays text, in the terminal, in XML and in Markdown."""

import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

from pytest_usdphysics import text

from stages import LOOSE, layer, prim, referring, selecting, variant_set

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs any byte in a file name")


def test_names_and_messages_are_inert(repo, xdist):
    names = ["\x1b[31mred", "a\n::error::b", "::error::c", "##[error]d", "<img src=x>|`*"]
    for name in names:
        repo.write(f"{name}.usda", LOOSE)
    repo.write(os.fsdecode(b"\xff.usda"), LOOSE)
    repo.write("line.usda", "#usda 1.0\n::error::e \x1b[2J \x07\n")
    repo.write("uses.usda", referring("::error::f.usda", "./\u202eg.usda"))
    chosen = selecting(tool=r"\n::error::h\x1b")
    repo.write("picks.usda", layer(prim("Robot", variant_set("tool", a=""), meta=chosen)))
    reports = ["--junitxml=junit.xml", "--usdphysics-summary=page.md", "--usdphysics-tree"]
    result = repo.run("-v", "-rA", *reports, *xdist, workers=1)
    assert (result.code, len(result.failed)) == (1, 9)
    assert len(repo.junit()) > 0
    page = (repo.path / "page.md").read_text()
    for said in (result.text, page, (repo.path / "junit.xml").read_text()):
        assert all(line.isprintable() for line in said.split("\n"))
    assert not any(line.lstrip().startswith("::") for line in result.text.splitlines())
    assert "##[" not in result.text
    assert "<img" not in page
    assert r"img src=x&gt;\|\`\*" in page
    assert not any("<" in test for test in result.outcomes), "HTML reports show ids unescaped"


def test_a_pasted_waiver_runs_nothing(repo):
    repo.write("$(touch a).usda", referring("./`touch b`';touch c;'.usda"))
    command = [sys.executable, "-m", "pytest_usdphysics", "check", ".", "--rules=load"]
    said = subprocess.run([*command, "--workers=0"], capture_output=True, text=True).stdout
    (flag,) = (line for line in said.splitlines() if "--allow-missing" in line)
    assert subprocess.run(f"{' '.join(command)} --workers=0 {flag}", shell=True).returncode == 0
    assert not any((repo.path / name).exists() for name in "abc")


def test_a_word_for_windows_has_nothing_that_its_shells_expand(monkeypatch):
    monkeypatch.setattr(text, "os", SimpleNamespace(name="nt"))
    assert text.shell_word('a"&calc&"$(b)%c%.usd') == '"a?&calc&??(b)?c?.usd"'

"""Names beyond ASCII, where the locale or the terminal is not UTF-8."""

import pytest

from stages import body, joint, layer, prim, referring


@pytest.mark.parametrize("workers", [0, 1])
def test_an_ascii_locale(repo, monkeypatch, posix, workers):
    links = layer(prim("Robot", body("腕", body("手"))))
    repo.write("Größe/payloads/腕.usda", links)
    repo.write("Größe/lös.usda", referring("./payloads/腕.usda"))
    repo.write("Größe/fest.usda", layer(body("Robot", body("腕"), joint("/Robot", "/Robot/腕"))))
    for name, value in {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("PYTHONIOENCODING", raising=False)  # tox sets it
    for _ in ("cold", "warm"):
        result = repo.pytester.runpytest_subprocess(f"--usdphysics-workers={workers}")
        result.assert_outcomes(passed=3, failed=1)
        assert r"Gr\xf6\xdfe/payloads/\u8155.usda:" in result.stdout.str()


def test_a_name_that_the_terminal_lacks_leaves_the_lines_of_a_message_apart(repo, monkeypatch):
    repo.write("robot.usda", layer(body("Robot", body("腕"))))
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    lines = repo.pytester.runpytest_subprocess().stdout.lines
    assert r"No joint connects body0 </Robot> and body1 </Robot/\u8155>" in lines

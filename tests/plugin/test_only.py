"""Simulator scripts beside the assets."""

import pytest

from stages import PAIR, SOUND

SCRIPTS = {
    "sim/test_drive.py": "import sys\nsys.exit('needs a simulator')",
    "sim/grasp_test.py": "import a_simulator",
    "sim/__init__.py": "import a_simulator",
}


@pytest.mark.parametrize("name", SCRIPTS)
def test_a_script_that_cannot_be_imported_leads_to_the_flag(repo, name, xdist):
    repo.write(name, SCRIPTS[name])
    repo.write("sim/z/robot.usda", SOUND)
    result = repo.run(*xdist)
    assert (result.code != 0, "add --usdphysics-only" in result.text) == (True, True)
    result = repo.run("--usdphysics-only", *xdist)
    assert (result.code, len(result.outcomes)) == (0, 2)


def test_without_assets_the_flag_is_not_suggested(repo):
    repo.write("test_drive.py", "import a_simulator")
    assert "usdphysics-only" not in repo.run().text


def test_conftests_still_choose_the_settings(repo):
    repo.ini(only="true")
    repo.write("conftest.py", "def pytest_usdphysics_joint_types(): return 'revolute'")
    repo.write("test_doc.txt", ">>> import a_simulator")
    assert repo.check(SOUND).failed == [PAIR]

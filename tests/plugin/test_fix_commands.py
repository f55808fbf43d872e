"""The command that a failure suggests works as it is printed."""

import shlex

import pytest

from stages import LOOSE, PAIR, body, layer, prim, robot


@pytest.mark.usefixtures("posix")
@pytest.mark.parametrize("name", ["-x.usdc", "@x.usdc", "it's (1).usdc"])
def test_the_suggested_command_mends_a_file_of_any_name(repo, name):
    repo.write(name, LOOSE)
    message = repo.run().messages[f"{name}::{PAIR}"]
    (command,) = [line for line in message.splitlines() if "--usdphysics-fix=add-joint" in line]
    repo.run(*shlex.split(command)[1:])
    assert repo.run().code == 0


def test_the_suggested_command_mends_all_the_faults_of_its_test(repo):
    repo.ini(rules="values", engine="both")
    values = "double3 physics:velocity = (1, 0, 0)", "float physxRigidBody:linearDamping = 1"
    message = repo.check(layer(body("Robot", *values))).messages["values[/Robot]"]
    (command,) = [line for line in message.splitlines() if "--usdphysics-fix=" in line]
    repo.run(*shlex.split(command)[1:])
    assert repo.run().code == 0


@pytest.mark.parametrize("why", ["is a package", "is read-only", "its load fails"])
def test_a_fix_that_would_be_refused_is_not_offered(repo, why):
    missing = prim("X", meta="references = @./gone.usd@") if "load" in why else ""
    path = repo.write("robot.usdz" if "package" in why else "robot.usdc", robot(missing))
    path.chmod(0o444 if "read-only" in why else 0o644)
    result = repo.run()
    message = result.messages[f"{path.name}::{PAIR}"]
    assert (why in message, "rel physics:body1" in message) == (True, True)
    assert "--usdphysics-fix" not in result.text

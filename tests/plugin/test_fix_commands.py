"""The command that a failure suggests works as it is printed."""

import shlex

import pytest

from stages import LOOSE, PAIR


@pytest.mark.usefixtures("posix")
@pytest.mark.parametrize("name", ["-x.usdc", "@x.usdc", "it's (1).usdc"])
def test_the_suggested_command_mends_a_file_of_any_name(repo, name):
    repo.write(name, LOOSE)
    message = repo.run().messages[f"{name}::{PAIR}"]
    (command,) = [line for line in message.splitlines() if "--usdphysics-fix=add-joint" in line]
    repo.run(*shlex.split(command)[1:])
    assert repo.run().code == 0

"""xdist on one machine and over sockets, and shards."""

import os
import socket
import subprocess
import sys

import pytest

from stages import LOOSE, SOUND, joint, layer, prim


@pytest.fixture
def library(repo):
    for number in range(8):
        repo.write(f"asset{number}/r.usda", LOOSE if number % 3 else SOUND)
    for name in ("one", "two"):
        owner = prim("Robot", joint(), meta="payload = @./payloads/links.usda@")
        repo.write(f"{name}/{name}.usda", layer(owner))
        repo.write(f"{name}/payloads/links.usda", LOOSE)
        repo.write(f"{name}/payloads/unused.usda", LOOSE)
    return repo


def test_xdist_workers_read_each_file_once(library, reads):
    spread = library.run("-n3", "--usdphysics-no-cache", workers="auto")
    assert reads() == {f"asset{number}": 1 for number in range(8)}
    messages = {test: said.replace(" -n0", "") for test, said in spread.messages.items()}
    assert messages == library.run().messages


@pytest.mark.skipif("WINEPREFIX" in os.environ, reason="execnet's socket server hangs up there")
def test_xdist_workers_over_sockets(library):
    servers, options = [], []
    try:
        for _ in range(2):
            with socket.create_server(("127.0.0.1", 0)) as free:
                address = f"127.0.0.1:{free.getsockname()[1]}"
            command = [sys.executable, "-um", "execnet.script.socketserver", address]
            servers.append(subprocess.Popen(command, stdout=subprocess.PIPE))
            assert servers[-1].stdout.readline()  # it listens
            options += ["--tx", f"socket={address}//chdir={library.path}"]
        remote = library.run("--dist=load", *options, "--usdphysics-tree", workers="auto")
    finally:
        for server in servers:
            server.kill()
            server.communicate()
    assert remote.outcomes == library.run().outcomes
    assert "12 files:" in remote.text
    assert remote.text.count("LOOSE") == 7


def test_shards_are_disjoint_complete_and_stable(library):
    library.write("test_plain.py", "def test_it(): assert True")
    marked = "import pytest\n@pytest.mark.usd_assets('*/r.usda')\n"
    library.write("test_own.py", marked + "def test_it(usd_stage): assert usd_stage")
    shards = [library.run(f"--usdphysics-shard={n}/3").outcomes for n in (1, 2, 3)]
    together = [entry for shard in shards for entry in shard.items()]
    assert sorted(together) == sorted(library.run().outcomes.items())
    assert all(shards)
    for number in range(5):
        library.write(f"added{number}.usda", SOUND)
    for number, before in enumerate(shards, 1):
        assert before.items() <= library.run(f"--usdphysics-shard={number}/3").outcomes.items()


def test_a_shard_reads_only_its_own_files(library, reads):
    result = library.run("--usdphysics-shard=1/2", workers=1)
    read = set(reads())
    assert read == {name[:6] for name in result.outcomes if name.startswith("asset")}
    assert 0 < len(read) < 8


def test_an_empty_shard_is_no_failure_but_an_empty_run_is(repo, xdist):
    shards = [[f"--usdphysics-shard={number}/2", *xdist] for number in (1, 2)]
    assert repo.run(*shards[0]).code == pytest.ExitCode.NO_TESTS_COLLECTED
    assert sorted(repo.check(LOOSE, *shard).code for shard in shards) == [0, 1]


@pytest.mark.parametrize(("text", "failures"), [(LOOSE, 1), (SOUND, 0)], ids=["none", "one"])
def test_an_own_test_that_no_shard_has_a_case_for_fails_in_one(repo, text, failures):
    marked = "import pytest\n@pytest.mark.usd_assets('*.usda')\n"
    repo.write("test_own.py", marked + "def test_it(usd_joint): assert usd_joint")
    for number in range(6):
        repo.write(f"{number}.usda", LOOSE if number else text)
    shards = [repo.run("test_own.py", f"--usdphysics-shard={n}/2") for n in (1, 2)]
    assert sum(len(shard.outcomes) for shard in shards) == 1
    assert sum(len(shard.failed) for shard in shards) == failures


def test_a_mistyped_marker_is_no_success_in_a_shard(repo, xdist):
    for number in range(8):
        repo.write(f"{number}.usda", LOOSE)
    result = repo.run("--usdphysics-shard=1/2", "-m", "usdphysic", *xdist)
    assert result.code == pytest.ExitCode.NO_TESTS_COLLECTED

"""pytest collects alone: reading ahead is invisible to other plugins."""

from collections import Counter

from stages import LOOSE, PAIR, SOUND

WRITER = """
import pytest
def pytest_collectstart(collector):
    if isinstance(collector, pytest.Directory) and collector.path.name == "made":
        (collector.path / "test_made.py").write_text("def test_it(): assert False")
"""
SPY = """
import pytest
@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    with open("log.txt", "a") as log:
        print(collector.path, type(collector).__name__, file=log)
    return (yield)
"""


def test_a_test_that_a_plugin_writes_during_collection_runs(repo):
    repo.write("conftest.py", "pytest_plugins = ['writer']")
    repo.write("writer.py", WRITER)
    repo.write("z/made/keep.txt", "")
    assert repo.check(SOUND).failed == ["z/made/test_made.py::test_it"]


def test_each_node_is_collected_once(repo):
    repo.write("conftest.py", "pytest_plugins = ['spy']")
    repo.write("spy.py", SPY)
    repo.write("z/deep/r.usda", SOUND)
    repo.check(SOUND)
    calls = Counter((repo.path / "log.txt").read_text().splitlines())
    assert len(calls) >= 5
    assert set(calls.values()) == {1}


def test_two_hundred_nested_folders(repo, posix):
    repo.write("d/" * 200 + "r.usda", LOOSE)
    assert repo.check(SOUND).failed == ["d/" * 200 + f"r.usda::{PAIR}"]


def test_files_in_later_folders_are_read_while_the_first_is_awaited(repo, reads):
    for name in ("a/asset0/r.usda", "b/asset1/r.usda", "build/asset2/r.usda", "c/asset3/r.usda"):
        repo.write(name, SOUND)
    waiter = f"""
import pathlib, time
def pytest_collectreport(report):
    deadline = time.monotonic() + 60
    while report.nodeid == "a/asset0/r.usda" and time.monotonic() < deadline:
        if "asset1" in pathlib.Path({str(reads.log)!r}).read_text():
            return
        time.sleep(0.02)
    assert report.nodeid != "a/asset0/r.usda"
"""
    repo.write("conftest.py", waiter)
    assert repo.run("--ignore=c", workers=1).code == 0
    assert reads() == {"asset0": 1, "asset1": 1}


def test_a_folder_that_vanishes_during_collection_costs_no_verdict(repo):
    (repo.path / "passing").mkdir()
    conftest = """
import pytest

@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_make_collect_report(collector):
    report = yield
    if collector.name == "passing":
        collector.path.rmdir()
    return report
"""
    repo.write("conftest.py", conftest)
    assert repo.check(SOUND).code == 0

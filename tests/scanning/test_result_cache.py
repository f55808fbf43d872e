"""A result about an asset is kept for as long as the asset's scan."""

import time

import pytest

from pytest_usdphysics.model.codec import decode
from pytest_usdphysics.model.facts import Scan
from pytest_usdphysics.model.request import Request, ScanOptions
from pytest_usdphysics.scanning.cache_folder import CacheFolder
from pytest_usdphysics.scanning.reader import Job, LocalReader, ReaderSetup
from pytest_usdphysics.scanning.result_cache import ResultCache

from stages import LOOSE, SOUND, referring


@pytest.fixture
def folder(repo, tmp_path):
    repo.write("lib/arm.usda", SOUND)
    repo.write("robot.usda", referring("./lib/arm.usda", "./lib/missing.usda"))
    return str(tmp_path)


@pytest.fixture
def results(repo, folder):
    return ResultCache(folder, ScanOptions(str(repo.path)), "rules")


def scan_of(repo, folder):
    time.sleep(0.03)  # a file that changed in the last instant is not cached
    reader = LocalReader(ReaderSetup(ScanOptions(str(repo.path)), folder, "key"))
    return decode(Scan, reader.read(Job(str(repo.path / "robot.usda"), Request())))


def test_a_scan_lists_the_files_that_it_read_or_missed(repo, folder):
    assert scan_of(repo, "").input_files == ["lib/arm.usda", "lib/missing.usda", "robot.usda"]


def test_a_result_serves_only_the_same_kind_settings_and_code(repo, folder, results):
    scan = scan_of(repo, folder)
    results.store("robot.usda", scan, "physx", [240], b"two\nlines")
    assert results.load("robot.usda", scan_of(repo, folder), "physx", [240]) == b"two\nlines"
    assert results.load("robot.usda", scan, "physx", [60]) is None
    assert results.load("robot.usda", scan, "newton", [240]) is None
    other_code = ResultCache(folder, ScanOptions(str(repo.path)), "plugin")
    assert other_code.load("robot.usda", scan, "physx", [240]) is None


@pytest.mark.parametrize("file", ["lib/arm.usda", "lib/missing.usda"])
def test_a_result_ends_with_a_change_to_any_input(repo, folder, results, file):
    results.store("robot.usda", scan_of(repo, folder), "physx", None, b"result")
    repo.write(file, LOOSE)
    assert results.load("robot.usda", scan_of(repo, folder), "physx", None) is None


def test_a_result_is_not_kept_if_a_file_changed_after_the_scan(repo, folder, results):
    scan = scan_of(repo, folder)
    repo.write("lib/arm.usda", LOOSE)
    results.store("robot.usda", scan, "physx", None, b"about the new arm")
    assert results.load("robot.usda", scan, "physx", None) is None


def test_a_result_is_not_kept_if_its_scan_was_not(repo, results):
    scan = scan_of(repo, "")
    results.store("robot.usda", scan, "physx", None, b"result")
    assert results.load("robot.usda", scan, "physx", None) is None


def test_a_result_is_pruned_when_its_asset_is_gone(repo, folder, results):
    scan = scan_of(repo, folder)
    results.store("robot.usda", scan, "physx", None, b"result")
    CacheFolder(folder, str(repo.path)).prune()
    assert results.load("robot.usda", scan, "physx", None)
    (repo.path / "robot.usda").unlink()
    CacheFolder(folder, str(repo.path)).prune()
    assert results.load("robot.usda", scan, "physx", None) is None

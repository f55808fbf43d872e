"""The scan cache is never stale, and hits when it may."""

import os
import random
import shutil
import time

import pytest

from pytest_usdphysics import check
from pytest_usdphysics.files import digest_of
from pytest_usdphysics.model.request import Request, ScanOptions
from pytest_usdphysics.scanning import cache
from pytest_usdphysics.scanning.cache import Cache
from pytest_usdphysics.scanning.reader import Job, Reader
from pytest_usdphysics.scanning.scanner import Scanner
from pytest_usdphysics.usd import scan

from stages import (
    ARM,
    HAND,
    LOOSE,
    PAIR,
    SOUND,
    body,
    collider,
    doubling,
    joint,
    layer,
    prim,
    referring,
    robot,
    selecting,
    variant_set,
)

USED_PAIR = "nested-body[/Robot/Use0/Arm/Hand]"


def settle():
    time.sleep(0.03)  # a file that changed in the last instant is not cached


def entries(repo):
    """Every reading writes its entry anew, under a new inode."""
    folder = repo.path / ".pytest_cache/d/usdphysics"
    return {entry: (entry.stat().st_ino, entry.stat().st_mtime_ns) for entry in folder.iterdir()}


@pytest.fixture(autouse=True)
def _cache_what_this_process_reads(monkeypatch):
    """Starting a reader for each run would take most of the time.

    The plugin distrusts a USD that was imported before it, but these tests don't configure theirs.
    """
    start = Scanner.__init__

    def start_trusting(*arguments, **options):
        start(*arguments, **{**options, "usd_is_stock": lambda: True})

    monkeypatch.setattr(Scanner, "__init__", start_trusting)


@pytest.fixture
def warm(repo):
    repo.write("lib/arm.usda", SOUND)
    repo.write("robot.usda", referring("./lib/arm.usda"))
    repo.write("other.usda", SOUND)
    settle()
    assert repo.run().code == 0
    assert len(entries(repo)) == 3
    return repo


def test_a_cached_run_starts_no_reader_and_imports_no_pxr(warm):
    warm.write(
        "test_quiet.py",
        "import sys\ndef test_it(): assert 'pxr' not in sys.modules",
    )
    before = entries(warm)
    warm.pytester.runpytest_subprocess().assert_outcomes(passed=7)
    assert entries(warm) == before


def test_only_what_depends_on_an_edit_is_read_again(warm):
    before, path = entries(warm), warm.path / "lib/arm.usda"
    times = path.stat()
    path.write_text(SOUND.replace("Arm/Hand>", "Arm/Hanf>"))
    os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))
    settle()
    assert warm.run().failed == [f"lib/arm.usda::{PAIR}", USED_PAIR]
    assert len(entries(warm).items() & before.items()) == 1


def test_a_dependency_vanishes_and_appears(warm):
    (warm.path / "lib/arm.usda").unlink()
    settle()
    assert warm.run().failed == ["load"]
    assert len(entries(warm)) == 2, "the entry of a file that is gone is pruned"
    warm.write("lib/arm.usda", LOOSE)
    assert USED_PAIR in warm.run().failed


def test_a_fresh_checkout_elsewhere_hits(warm, tmp_path, monkeypatch):
    clone = shutil.copytree(warm.path, tmp_path / "clone", copy_function=shutil.copy)
    monkeypatch.chdir(clone)
    warm.path = clone
    before = entries(warm)
    settle()
    assert warm.run().code == 0
    assert entries(warm) == before


def test_a_cached_scan_serves_other_joint_types_but_not_other_scan_options(warm):
    before = entries(warm)
    assert len(warm.run("--usdphysics-joint-types=revolute").failed) == 3
    assert entries(warm) == before
    assert len(warm.run("-o", "usdphysics_max_objects=1").failed) == 3


def test_a_new_usd_core_is_a_miss(warm, monkeypatch):
    before = entries(warm)
    warm.write("site/usd_core-99.1.dist-info/METADATA", "Name: usd-core\nVersion: 99.1\n")
    monkeypatch.syspath_prepend(warm.path / "site")
    warm.run()
    assert not entries(warm).items() & before.items()
    assert len(entries(warm)) == 3


def test_a_change_to_any_of_our_code_is_a_miss(project, tmp_path, monkeypatch):
    skipped = shutil.ignore_patterns("__pycache__")
    package = shutil.copytree(project / "pytest_usdphysics", tmp_path / "copy", ignore=skipped)
    key = cache.cache_key(ScanOptions("here"))
    monkeypatch.setattr(cache, "__file__", str(package / "scanning/cache.py"))
    assert cache.cache_key(ScanOptions("elsewhere")) == key
    for name in ("usd/scan.py", "text.py", "snapshots/__init__.py"):
        with (package / name).open("a") as file:
            file.write("# changed\n")
        before, key = key, cache.cache_key(ScanOptions("here"))
        assert key != before


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-9], lambda data: data.replace(b"enabled", b"disable")],
    ids=["emptied", "cut", "altered"],
)
def test_a_damaged_entry_is_ignored(warm, damage):
    for entry in entries(warm):
        entry.write_bytes(damage(entry.read_bytes()))
    assert list(warm.run().outcomes.values()) == ["passed"] * 6


def test_a_cache_that_cannot_be_written_is_ignored(warm):
    for entry in entries(warm):
        entry.unlink()
        entry.mkdir()
    assert warm.run().code == 0
    shutil.rmtree(warm.path / ".pytest_cache/d")
    warm.write(".pytest_cache/d", "a file in the folder's place")
    assert warm.run().code == 0


def test_no_cache_neither_reads_nor_writes(warm):
    before = entries(warm)
    warm.write("new.usda", SOUND)
    settle()
    warm.run("--usdphysics-no-cache")
    assert entries(warm) == before


def test_a_path_expression_is_followed(repo):
    text = layer(
        prim("Robot", meta='references = @`"./${NAME}.usda"`@'),
        meta='expressionVariables = {\nstring NAME = "arm"\n}',
    )
    repo.write("robot.usda", text)
    settle()
    assert repo.run().failed == ["load"]
    repo.write("arm.usda", SOUND)
    assert repo.run().failed == []


@pytest.mark.parametrize("seed", range(3))
def test_cached_and_uncached_runs_agree_after_random_edits(repo, seed):
    rng = random.Random(seed)
    names = ["a/r.usda", "a/s.usdc", "a/payloads/p.usda", "a/payloads/R.usda", "t.usdz", "p.usda"]

    def content(name):
        other = os.path.relpath(rng.choice(names), os.path.dirname(name) or ".")
        spelling = rng.choice([f"./{other}", f"./{other}", os.path.basename(other)])
        hidden = variant_set("v", off="", on=prim("Part", meta=f"payload = @{spelling}@"))
        return rng.choice(
            [
                SOUND,
                LOOSE,
                b"damaged",
                referring(spelling),
                referring(spelling),
                layer(meta=f"subLayers = [@{spelling}@]"),
                layer(prim("Robot", hidden, meta=selecting(v="off"))),
            ]
        )

    for name in names:
        repo.write(name, content(name))
    for _ in range(12):
        settle()
        assert repo.run().messages == repo.run("--usdphysics-no-cache").messages
        name = rng.choice(names)
        (repo.path / name).unlink(missing_ok=True)
        if rng.random() < 0.75:
            os.utime(repo.write(name, content(name)), (0, 0))
    assert entries(repo)


def test_an_edit_that_keeps_a_files_size_inode_and_modification_time_is_seen(repo):
    path = repo.write("robot.usda", robot(joint(ARM, HAND, "bool physics:jointEnabled = 1")))
    settle()
    assert repo.run().code == repo.run().code == 0
    before = path.stat()
    with path.open("r+b") as file:
        text = file.read().replace(b"Enabled = 1", b"Enabled = 0")
        file.seek(0)
        file.write(text)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    settle()
    assert repo.run().code == 1


@pytest.mark.skipif(os.name == "nt", reason="Windows keeps no time of the last change")
def test_a_file_is_hashed_again_only_after_it_was_touched(repo, monkeypatch):
    path = repo.write("robot.usda", SOUND + "#" * 2_000_000)
    settle()
    repo.run()
    hashed = []
    monkeypatch.setattr(cache, "digest_of", lambda file: hashed.append(file) or digest_of(file))
    for is_touched in (False, True, False):
        if is_touched:
            path.touch()
            settle()
        hashed.clear()
        assert repo.run().code == 0
        assert bool(hashed) == is_touched


def test_what_is_remembered_of_a_package_or_a_folder_ends_with_a_change(repo):
    package = repo.write("lib/arm.usdz", SOUND)
    asset = repo.write("robot.usda", referring("./lib/arm.usdz", "./lib/hand.usda"))
    settle()
    assert "letter case" not in str(check(asset))
    repo.write("lib/Hand.usda", SOUND)
    data = bytearray(package.read_bytes())
    data[data.index(b"Robot") + 1] ^= 1
    package.write_bytes(data)
    settle()
    said = str(check(asset))
    assert "Hand.usda" in said
    assert "damaged" in said


def test_a_scan_with_more_facts_serves_a_run_that_needs_fewer(warm):
    warm.run("--usdphysics-rules=recommended")
    before = entries(warm)
    assert warm.run().code == warm.run("--usdphysics-rules=joint-limits").code == 0
    assert entries(warm) == before


def test_a_limit_that_only_a_deeper_scan_passes_fails_no_run_that_needs_less(repo):
    repo.ini(max_objects=20)
    shapes = doubling(6, collider(), instanced=True) + body("Arm", meta="references = </L6>")
    repo.write("robot.usda", shapes)
    settle()
    assert repo.run("--usdphysics-rules=colliders").failed == ["load"]
    assert repo.run().code == 0


def test_an_entry_under_another_assets_name_is_ignored(repo):
    repo.write("sound.usda", SOUND)
    repo.write("robot.usda", LOOSE)
    settle()
    repo.run()
    one, other = entries(repo)
    data = one.read_bytes()
    one.write_bytes(other.read_bytes())
    other.write_bytes(data)
    assert repo.run().failed == [PAIR]


def test_a_file_that_is_edited_during_its_scan_is_not_cached(repo, monkeypatch):
    path = repo.write("robot.usda", SOUND)
    settle()
    scan_file = scan.scan_file

    def scan_and_edit(*arguments):
        result = scan_file(*arguments)
        path.write_text(LOOSE)
        return result

    monkeypatch.setattr(scan, "scan_file", scan_and_edit)
    options = ScanOptions(str(repo.path))
    reader = Reader(options, Cache(options.root, options.root, "key"))
    job = Job(str(path), Request())
    reader.read(job)
    assert reader.cached(job) is None
    monkeypatch.setattr(scan, "scan_file", scan_file)
    settle()
    assert reader.read(job) == reader.cached(job)


def test_an_entry_with_absolute_paths_serves_no_other_checkout(repo, tmp_path, monkeypatch):
    arm = repo.write("arm.usda", SOUND)
    repo.write("robot.usda", referring(arm.as_posix()))
    settle()
    assert repo.run().code == 0
    clone = shutil.copytree(repo.path, tmp_path / "clone")
    arm.write_text(LOOSE)  # which the clone's robot still uses, though its own arm is sound
    monkeypatch.chdir(clone)
    assert repo.run().failed == [USED_PAIR]


def test_a_path_with_format_arguments_is_followed(repo):
    repo.write("robot.usda", referring("./lib/arm.usda:SDF_FORMAT_ARGS:a=b"))
    settle()
    assert "lib/arm.usda does not exist" in repo.run().messages["load"]
    repo.write("lib/arm.usda", SOUND)
    settle()
    assert repo.run("robot.usda").failed == []
    repo.write("lib/arm.usda", LOOSE)
    assert repo.run("robot.usda").failed == [USED_PAIR]


def test_a_usd_that_a_conftest_has_set_up_shares_no_scan_with_the_readers(repo):
    tools = variant_set("tool", held=joint(), loose="")
    repo.write("robot.usda", robot(tools, meta='variantSets = "tool"'))
    settle()

    def run(*options):
        return repo.pytester.runpytest_subprocess("--usdphysics-variants=none", *options).ret

    setup = "from pxr import Usd\nUsd.Stage.SetGlobalVariantFallbacks({'tool': ['held']})"
    repo.write("conftest.py", setup)
    assert [run(f"--usdphysics-workers={workers}") for workers in (1, 0, 1)] == [1, 0, 1]


def test_a_stock_usd_in_this_process_fills_the_cache(repo):
    repo.write("robot.usda", SOUND)
    settle()
    repo.pytester.runpytest_subprocess("--usdphysics-workers=0")
    assert len(entries(repo)) == 1


def test_a_file_that_is_renamed_in_letter_case_alone_is_missed(warm):
    (warm.path / "lib/arm.usda").rename(warm.path / "lib/away").rename(warm.path / "lib/Arm.usda")
    assert "differs only in letter case" in warm.run().messages["load"]


def test_the_search_path_is_followed_by_the_cache_and_by_users_tests(repo):
    repo.write("robots/robot.usda", referring("arm.usda"))
    repo.write("first/keep.txt", "")
    repo.write("second lib/arm.usda", SOUND)
    own = (
        "import pytest\n@pytest.mark.usd_assets('robots/*')\ndef test_it(usd_body): assert usd_body"
    )
    repo.write("robots/test_own.py", own)
    assert "usdphysics_search_path" in repo.run("robots").messages["robots/robot.usda::load"]
    repo.ini(search_path="first 'second lib'")
    settle()
    assert list(repo.run("robots").outcomes.values()) == ["passed"] * 4
    repo.write("first/arm.usda", LOOSE)
    assert repo.run("robots").failed == [f"robots/robot.usda::{USED_PAIR}"]
    repo.ini(search_path="frist")
    assert "frist is no folder" in repo.run().errors


def test_usds_environment_variables_are_part_of_the_key(warm, monkeypatch):
    before = entries(warm)
    monkeypatch.setenv("UNRELATED", "1")
    warm.run()
    assert entries(warm) == before
    monkeypatch.setenv("PXR_AR_DEFAULT_SEARCH_PATH", str(warm.path / "lib"))
    warm.run()
    assert not entries(warm).items() & before.items()


def test_a_scan_that_skipped_a_variant_serves_no_run_that_tries_it(repo):
    repo.write("robot.usda", robot(variant_set("kit", a=joint(), b=""), meta=selecting(kit="a")))
    settle()
    assert repo.run("--usdphysics-skip-variants=kit:b").code == 0
    assert repo.run().failed == [f"nested-body[{HAND}+kit:b]"]
    assert repo.run("--usdphysics-skip-variants=kit:b").code == 0


class TestOtherResults:
    """Such as a simulation's, which depends on the files that the scan has read or missed."""

    @pytest.fixture(autouse=True)
    def _scanned(self, repo, tmp_path):
        repo.write("lib/arm.usda", SOUND)
        self.path = str(repo.write("robot.usda", referring("./lib/arm.usda", "./lib/gone.usda")))
        settle()
        options, self.cache = ScanOptions(str(repo.path)), Cache(str(repo.path), str(tmp_path), "k")
        Reader(options, self.cache).read(Job(self.path, Request()))
        self.inputs = self.cache.inputs_of(self.path, "scan")

    def test_one_serves_only_the_same_kind_and_terms(self):
        self.cache.store(self.path, "physx", [240], b"two\nlines", self.inputs)
        assert self.cache.load(self.path, "physx", [240]) == b"two\nlines"
        assert self.cache.load(self.path, "physx", [60]) is None
        assert self.cache.load(self.path, "newton", [240]) is None

    @pytest.mark.parametrize("file", ["lib/arm.usda", "lib/gone.usda"])
    def test_one_ends_with_a_change_to_any_input(self, repo, file):
        self.cache.store(self.path, "physx", None, b"result", self.inputs)
        repo.write(file, LOOSE)
        assert self.cache.load(self.path, "physx", None) is None
        assert self.cache.inputs_of(self.path, "scan") is None

    def test_one_is_not_kept_if_a_file_changed_during_the_run(self, repo):
        repo.write("lib/arm.usda", LOOSE)
        self.cache.store(self.path, "physx", None, b"about either arm", self.inputs)
        assert self.cache.load(self.path, "physx", None) is None

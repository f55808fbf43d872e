"""A process answers, or its failure is told apart; and each job is done once."""

import contextlib
import os
import subprocess
import sys
import threading
import time

import pytest

from pytest_usdphysics.scanning.pool import Job, Pool
from pytest_usdphysics.scanning.processes import Worker

SERVER = """
import os, time

def start(setup):
    assert setup != b"broken", "it is broken"
    return serve

def serve(request, cores_are_free, served=[]):
    served.append(request)
    print("noise that is no answer", flush=True)
    yield os.getcwd().encode()
    for _ in range(4 * (request == b"slow")):
        time.sleep(0.4)
        yield b"still here"
    if request == b"hang":
        time.sleep(600)
    if request == b"die" or (request == b"die if used" and len(served) > 1):
        os._exit(3)
    if request == b"eat":
        bytearray(2_000_000_000)
    yield str(1 / (request != b"raise")).encode()
"""
WORKER = Worker("small_server:start", has_own_folder=True, most_memory=500_000_000)


@pytest.fixture
def pool(tmp_path, monkeypatch):
    (tmp_path / "small_server.py").write_text(SERVER)
    monkeypatch.syspath_prepend(tmp_path)
    with contextlib.closing(Pool(workers=1)) as pool:
        yield pool


def test_a_process_serves_many_requests_in_a_folder_that_goes_with_it(pool):
    first, second = pool.ask(WORKER, b"one", 60), pool.ask(WORKER, b"two", 60)
    assert first == second == ([first.answers[0], b"1.0"], None)
    assert os.path.isdir(first.answers[0])
    pool.close()
    assert not os.path.exists(first.answers[0])


@pytest.mark.skipif(os.name != "posix", reason="Windows can't remove a working directory")
def test_a_process_removes_its_folder_if_the_run_is_killed(pool, tmp_path):
    script = f"""
import os
from pytest_usdphysics.scanning.pool import Pool
from pytest_usdphysics.scanning.processes import Worker
pool = Pool()
print(pool.ask({WORKER!r}, b"one", 60).answers[0].decode(), flush=True)
os._exit(0)
"""
    folder = subprocess.check_output(
        [sys.executable, "-c", script], cwd=tmp_path, text=True
    ).strip()
    assert "usdphysics-" in folder
    deadline = time.monotonic() + 30
    while os.path.exists(folder):
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize(
    ("word", "kind", "how"),
    [
        ("hang", "timeout", ""),
        ("die", "crash", "exit code 3"),
        ("raise", "exception", "ZeroDivisionError"),
        *[("eat", "memory", "")] * (sys.platform == "linux"),
    ],
)
def test_a_failure_keeps_the_answers_before_it_and_costs_no_later_request(pool, word, kind, how):
    answers, failure = pool.ask(WORKER, word.encode(), 1 if word == "hang" else 60)
    assert (len(answers), failure.kind, failure.log[0]) == (1, kind, "noise that is no answer")
    assert how in failure.how
    assert not pool.ask(WORKER, b"next", 60).failure


def test_each_answer_has_the_time_limit_to_itself(pool):
    assert pool.ask(WORKER, b"slow", 1.5).failure is None


def test_a_death_in_a_used_process_is_tried_again_in_a_new_one(pool):
    pool.ask(WORKER, b"one", 60)
    assert not pool.ask(WORKER, b"die if used", 60).failure


def test_a_process_that_does_not_start_says_why(pool):
    failure = pool.ask(WORKER._replace(setup=b"broken"), b"one", 60).failure
    assert (failure.kind, failure.log[-1]) == ("no start", "AssertionError: it is broken")


def job(key, compute):
    return Job(key, compute, "jobs done")


def test_a_job_may_wait_for_one_that_is_queued_behind_it(pool):
    is_queued, calls = threading.Event(), []
    inner = job("inner", lambda: calls.append(1) or b"inner")
    outer = job("outer", lambda: is_queued.wait() and pool.result(inner) + b" outer")
    pool.start(outer)
    pool.start(inner)
    is_queued.set()
    assert (pool.result(outer), pool.result(inner), calls) == (b"inner outer", b"inner", [1])


def test_the_jobs_of_a_long_queue_are_done_several_at_a_time_and_the_last_singly(pool):
    is_queued, sizes = threading.Event(), []

    def together(keys):
        sizes.append(len(keys))
        return [str(key).encode() for key in keys]

    jobs = [
        job(key, lambda key=key: together([key])[0])._replace(compute_together=together)
        for key in range(100)
    ]
    jobs.insert(5, job("other", lambda: b"other"))
    for each in job("first", lambda: is_queued.wait() and b"first"), *jobs:
        pool.start(each)
    is_queued.set()
    assert [pool.result(each) for each in jobs] == [str(each.key).encode() for each in jobs]
    assert (sum(sizes), max(sizes), sizes[-1]) == (100, 10, 1)


def test_a_process_is_replaced_after_so_many_answers(pool):
    worker = WORKER._replace(answers_per_process=4)
    first, second, third = (pool.ask(worker, b"two answers", 60).answers[0] for _ in range(3))
    assert first == second != third


def test_of_the_pools_that_share_a_folder_one_does_each_job(tmp_path):
    one, other = Pool(1, str(tmp_path)), Pool(1, str(tmp_path))
    assert one.result(job("a", lambda: b"first")) == b"first"
    assert other.result(job("a", lambda: b"second")) == b"first"
    assert other.result(job("b", lambda: b"second")) == b"second"


def test_a_pool_on_another_machine_works_alone(tmp_path):
    assert Pool(1, str(tmp_path / "none")).result(job("a", lambda: b"ours")) == b"ours"
    assert not (tmp_path / "none").exists()


def test_another_workers_job_is_put_off_and_is_free_when_that_dies(tmp_path):
    script = (
        "import sys; from pytest_usdphysics.scanning.pool import Job, Pool\n"
        "Pool(1, sys.argv[1]).result(Job('key', lambda: input('working\\n'), ''))"
    )
    command, pipe = [sys.executable, "-c", script, str(tmp_path)], subprocess.PIPE
    with (
        subprocess.Popen(command, stdin=pipe, stdout=pipe) as worker,
        contextlib.closing(Pool(1, str(tmp_path))) as pool,
    ):
        assert worker.stdout.readline().strip() == b"working"
        done = []
        theirs, free = job("key", lambda: done.append(1) or b"1"), job("k2", lambda: b"2")
        pool.start(theirs)
        pool.start(free)
        assert (pool.result(free), done) == (b"2", [])
        worker.kill()
        worker.wait()
        assert pool.result(theirs) == b"1"

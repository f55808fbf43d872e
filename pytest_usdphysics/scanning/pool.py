"""The one queue of slow jobs. Each is done once in a run, also between xdist's workers."""

import contextlib
import hashlib
import itertools
import os
import threading
import time
from collections import Counter, OrderedDict
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

from ..files import write_atomically
from ..model.codec import encode
from .processes import Closed, Processes, Reply, Worker

_MOST_TOGETHER = 10
_MOST_THREADS = 8  # unless more are asked for: a process that runs an engine can take 1 GB
_PROGRESS_SECONDS = 0.5
_POLL_SECONDS = 0.02


class Job(NamedTuple):
    key: Hashable  # plain data. Jobs with the same key are the same job
    compute: Callable[[], bytes]  # it may `ask` processes, and take the `result` of other jobs
    counted_as: str  # for the line of progress, as in "3 of 9 files read"
    title: str = ""  # shown while the run waits for it
    per_start: int = 1  # one process gets through about so many while another starts
    # It does several such jobs, given their keys. Asking for each small file singly keeps a reader
    # waiting for a tenth of its time.
    compute_together: Callable[[Sequence[Hashable]], Sequence[bytes]] | None = None


class Pool:
    """Threads do the jobs, and mostly wait for a process. There are more as the queue grows."""

    def __init__(
        self,
        workers: int | None = None,
        shared_folder: str = "",
        show_progress: Callable[[str], None] = lambda _line: None,
    ) -> None:
        """With `workers` None, the pool sizes itself. All xdist workers see the `shared_folder`."""
        self._shared_folder, self._show_progress = shared_folder, show_progress
        self._sizes_itself = workers is None
        # Under xdist, the other cores have workers of their own.
        cores = 1 if shared_folder else _usable_cores()
        self._most_threads = cores if workers is None else max(workers, 1)
        self.processes = Processes(self._cores_are_free)
        self._changed = threading.Condition()  # guards all that follows
        self._threads: list[threading.Thread] = []
        self._waiting: OrderedDict[Hashable, Job] = OrderedDict()
        self._postponed: OrderedDict[Hashable, Job] = OrderedDict()  # another xdist worker's
        self._results: dict[Hashable, bytes | Exception | None] = {}  # None until it is done
        self._started, self._finished = Counter[str](), Counter[str]()
        self._is_closed = False

    def ask(self, worker: Worker, request: bytes, timeout: float) -> Reply:
        """Have a process of this kind serve a request, and wait for it. Any thread may ask."""
        return self.processes.ask(worker, request, timeout)

    def start(self, job: Job) -> None:
        """Queue a job, unless it has been started before."""
        with self._changed:
            if self._is_new(job):
                self._waiting[job.key] = job
                backlog = self._started[job.counted_as] - self._finished[job.counted_as]
                self._grow_to(1 + (backlog - 1) // (job.per_start if self._sizes_itself else 1))
                self._changed.notify_all()

    def result(self, job: Job) -> bytes:
        """Wait for a job. One that nobody has started is done in the calling thread."""
        is_nested = threading.current_thread() in self._threads
        while True:
            with self._changed:
                # A thread of the pool must not wait for a job that is in the queue behind it.
                is_ours = self._is_new(job) or (is_nested and self._take(job.key))
                if not is_ours and (result := self._wait_a_while(job.key)) is not None:
                    return result
            if is_ours:
                self._do_here(job)
            elif not is_nested:
                self._show_progress(self._progress(job))

    def close(self, *, after_present_jobs: bool = False) -> None:
        """`after_present_jobs` is for an xdist worker, whose jobs the others may be waiting for."""
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()
        try:
            for thread in self._threads if after_present_jobs else ():
                thread.join()
        finally:
            self.processes.close()

    def _cores_are_free(self) -> bool:
        return not self._waiting or (len(self._threads) == 1 and not self._shared_folder)

    def _is_new(self, job: Job) -> bool:
        """Tell so only once for each job."""
        if is_new := job.key not in self._results:
            self._results[job.key] = None
            self._started[job.counted_as] += 1
        return is_new

    def _take(self, key: Hashable) -> bool:
        return bool(self._waiting.pop(key, None) or self._postponed.pop(key, None))

    def _wait_a_while(self, key: Hashable) -> bytes | None:
        if key in self._waiting:
            self._waiting.move_to_end(key, last=False)
        self._changed.wait_for(lambda: self._results[key] is not None, _PROGRESS_SECONDS)
        if isinstance(result := self._results[key], Exception):
            raise result
        if result is None and self._is_closed:
            raise Closed
        if result is None and self._waiting:  # they are slow, so a short queue is worth a thread
            self._grow_to(len(self._threads) + 1)
        return result

    def _progress(self, awaited: Job) -> str:
        kind, doing = awaited.counted_as, self.processes.while_starting() or awaited.title
        return f"{self._finished[kind]} of {self._started[kind]} {kind}{doing and f'; {doing}'}"

    def _grow_to(self, wanted: int) -> None:
        while len(self._threads) < min(wanted, self._most_threads):
            self._threads.append(threading.Thread(target=self._keep_busy, daemon=True))
            self._threads[-1].start()

    def _keep_busy(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._is_closed or self._waiting or self._postponed)
                if self._is_closed:
                    return
                is_polling = not self._waiting  # only other workers' jobs are left
                _, job = (self._waiting or self._postponed).popitem(last=False)
                others = self._take_more_like(job)
            if not self._try(job, others):
                time.sleep(_POLL_SECONDS * is_polling)
                with self._changed:
                    self._postponed[job.key] = job
                    self._changed.notify_all()

    def _take_more_like(self, job: Job) -> list[Hashable]:
        """Take fewer as the queue runs out, so that the threads all end at about the same time."""
        if self._shared_folder or not job.compute_together:
            return []
        most = min(len(self._waiting) // (3 * self._most_threads), _MOST_TOGETHER - 1)
        following = list(itertools.islice(self._waiting.values(), most))
        keys = [each.key for each in following if each.compute_together == job.compute_together]
        return list(filter(self._take, keys))

    def _do_here(self, job: Job) -> None:
        while not self._try(job):
            if self._is_closed:
                raise Closed
            time.sleep(_POLL_SECONDS)

    def _try(self, job: Job, others: Sequence[Hashable] = ()) -> bool:
        """Do some jobs, and keep their results. Return False if another xdist worker is at it."""
        keys = [job.key, *others]
        results: Sequence[bytes | Exception | None]
        try:
            if others and job.compute_together:
                results = job.compute_together(keys)
            elif self._shared_folder and os.path.isdir(self._shared_folder):
                results = [_compute_once(job, self._shared_folder)]
            else:
                results = [job.compute()]
        except Exception as error:  # `result` raises it; otherwise it would wait for ever
            results = [error] * len(keys)
        if results[0] is not None:
            with self._changed:
                self._results.update(zip(keys, results, strict=True))
                self._finished[job.counted_as] += len(keys)
                self._changed.notify_all()
        return results[0] is not None


def _compute_once(job: Job, folder: str) -> bytes | None:
    """The folder has a lock for each job, and then its result. Return None if it is locked.

    The system frees the lock of a worker that dies, and another then does the job.
    """
    import filelock  # slow to import, and only xdist needs it

    path = os.path.join(folder, hashlib.sha256(encode(job.key)).hexdigest())
    with contextlib.ExitStack() as lock:
        try:
            if not os.path.exists(path):
                lock.enter_context(filelock.FileLock(f"{path}.lock", timeout=0))
            with open(path, "rb") as file:  # the lock's last owner may have just finished
                return file.read()
        except filelock.Timeout:
            return None
        except OSError:
            pass  # there is no result yet, or the folder can't be used and each works alone
        result = job.compute()
        with contextlib.suppress(OSError):
            write_atomically(path, result)
        return result


def _usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MOST_THREADS)

"""The engine processes of a run. Each serves many assets, and is replaced when it dies."""

from __future__ import annotations

import threading
from collections import defaultdict
from collections.abc import Sequence

from ..model.codec import decode, encode
from ..model.engines import Engine
from ..scanning.child_process import Died, NotPython, TimedOut
from .child import Task
from .outcomes import RUNNING_ORDER, Finding, Job, Outcome, Outcomes
from .process import START_SECONDS, EngineProcess, TaskFailed

_SIMULATE = f"{__package__}.scenarios:simulate"
_ASSETS_PER_PROCESS = 200  # neither USD nor the engines free all that they take


class EnginePool:
    """Any number of threads may simulate at once, each in a process of its own."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._lock, self._is_closed = threading.Lock(), False
        self._processes: dict[EngineProcess, Engine] = {}
        self._idle: dict[Engine, list[EngineProcess]] = defaultdict(list)
        self._start_failures: dict[Engine, Outcome] = {}

    def starting(self) -> list[Engine]:
        """Return the engines that are on their way, and have no process that is ready."""
        with self._lock:
            ready = {engine for process, engine in self._processes.items() if process.is_started}
            return sorted(set(self._processes.values()) - ready)

    def simulate(self, engine: Engine, job: Job, *, afresh: bool = False) -> Outcomes:
        process = self._start_failures.get(engine) or self._take_process(engine, afresh)
        if isinstance(process, Outcome):
            self._start_failures[engine] = process
            return Outcomes([process], is_repeatable=False)
        outcomes: list[Outcome] = []
        try:
            for answer in process.run(Task(_SIMULATE, encode(job).decode(), self._timeout)):
                outcomes.append(decode(Outcome, answer))
        except (Died, TimedOut, TaskFailed) as error:
            log = process.last_words()
            self._discard(process)
            if isinstance(error, Died) and process.tasks_begun > 1:
                return self.simulate(engine, job, afresh=True)  # an earlier asset may be to blame
            return Outcomes(self._cut_short(outcomes, error, log), is_repeatable=False)
        if process.tasks_begun < _ASSETS_PER_PROCESS:
            self._idle[engine].append(process)
        else:
            self._discard(process)
        return Outcomes(outcomes)

    def close(self) -> None:
        with self._lock:
            self._is_closed, processes = True, list(self._processes)
        for process in processes:
            self._discard(process)

    def _take_process(self, engine: Engine, afresh: bool) -> EngineProcess | Outcome:
        """Return a process that is ready, or else the failure that says why there is none."""
        try:
            with self._lock:
                if self._is_closed:
                    return _not_started("the run has ended")
                if self._idle[engine] and not afresh:
                    return self._idle[engine].pop()
                process = EngineProcess(engine)
                self._processes[process] = engine
        except NotPython:
            return _not_started("sys.executable is not a Python")
        try:
            process.wait_for_start()
        except Died as death:
            failure = _not_started(death.how, process.last_words() or [death.last_words])
        except TimedOut:
            failure = _not_started(f"no answer in {START_SECONDS} seconds", process.last_words())
        except NotPython:
            failure = _not_started("sys.executable is not a Python")
        else:
            return process
        self._discard(process)
        return failure

    def _discard(self, process: EngineProcess) -> None:
        with self._lock:
            is_ours = self._processes.pop(process, None)
        if is_ours:
            process.close()

    def _cut_short(self, done: list[Outcome], error: Exception, log: list[str]) -> list[Outcome]:
        """Fail the scenario that was running, or the last if the engine died in cleaning up."""
        done = done[: len(RUNNING_ORDER) - 1]
        if isinstance(error, Died):
            what = f"the asset crashes the engine ({error.how})"
            advice = "The rules of `strict` may show the value that it can't cope with."
            if error.ran_out_of_memory:
                advice = "It probably ran out of memory. Try a lower --usdphysics-workers."
        elif isinstance(error, TimedOut):
            what = f"the asset is not done within {self._timeout:g} seconds (timed out)"
            advice = (
                "If it is sound and only slow, raise usdphysics_timeout. The time usually goes "
                "into preparing detailed mesh colliders, or into a very high rate."
            )
        else:
            what = "the scenario could not finish, because of this machine or pytest-usdphysics"
            advice = f"The asset may be sound, but it has not been checked.\n{error}".rstrip()
        failure = Outcome(
            RUNNING_ORDER[len(done)],
            "fail",
            [Finding(what, advice=[advice])],
            undecided=isinstance(error, TaskFailed),
            rate=done[0].rate if done else None,
            log=log,
        )
        return [*done, failure]


def _not_started(why: str, log: Sequence[str] = ()) -> Outcome:
    advice = "This says nothing about the asset. Check how the engine is installed."
    finding = Finding(f"nothing can run, because the engine does not start ({why})", (), [advice])
    return Outcome("load", "fail", [finding], undecided=True, log=list(filter(None, log)))

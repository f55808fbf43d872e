"""One asset in one engine: from the cache, from another xdist worker, or from the engine."""

from __future__ import annotations

import functools
import os
from collections.abc import Sequence

from ..files import absolute, path_text
from ..model.codec import decode, encode
from ..model.engines import Engine
from ..rules.shared.asset import Asset
from ..scanning import pool
from ..scanning.processes import Failure
from ..text import FrontEnd, option
from . import installed
from .child import Task, worker_for
from .log import _NOISE
from .outcomes import RUNNING_ORDER, Finding, Job, Outcome, Outcomes

_SIMULATE = f"{__package__}.scenarios:simulate"
_versions = functools.cache(installed.all_versions)


class Simulation:
    def __init__(self, asset: Asset, engine: Engine) -> None:
        self._asset, self._engine, self._run = asset, engine, asset.run
        self._worker, root = worker_for(engine), asset.run.options.root
        environment = os.environ.get("PXR_AR_DEFAULT_SEARCH_PATH", "").split(os.pathsep)
        self._search_path = [
            *(path_text(absolute(folder, root)) for folder in asset.run.options.search_path),
            *(path_text(os.path.abspath(folder)) for folder in environment if folder),
        ]
        key = "simulate", asset.name, engine.name, asset.settings.rate
        title = f"{asset.name} in {engine.title}"
        self._job = pool.Job(key, self._load_or_simulate, "simulations done", title)

    def start(self) -> None:
        self._run.pool.start(self._job)

    def result(self) -> Outcomes:
        return decode(Outcomes, self._run.pool.result(self._job))

    def _load_or_simulate(self) -> bytes:
        """This runs in a thread of the pool."""
        cache, path, kind = self._run.cache, self._asset.path, self._engine.name
        terms = _versions(self._engine), self._asset.settings.rate
        if cached := cache.load(path, kind, terms):
            return cached
        outcomes = self._simulate()
        # The engine has read the files that the scan has. Without a scan in the cache, we don't
        # know them all.
        if outcomes.is_repeatable and (inputs := cache.inputs_of(path, "scan")):
            cache.store(path, kind, terms, encode(outcomes), inputs)
        return encode(outcomes)

    def _simulate(self) -> Outcomes:
        options = self._run.options
        job = Job(path_text(self._asset.path), self._search_path, self._asset.settings.rate)
        task = encode(Task(_SIMULATE, encode(job).decode()))
        answers, failure = self._run.pool.ask(self._worker, task, options.timeout)
        outcomes = [decode(Outcome, answer) for answer in answers]
        if not failure:
            return Outcomes(outcomes)
        outcomes = _cut_short(outcomes, failure, options.timeout, options.front_end)
        return Outcomes(outcomes, is_repeatable=False)


def _cut_short(
    done: Sequence[Outcome], failure: Failure, timeout: float, front_end: FrontEnd
) -> list[Outcome]:
    """Fail the scenario that was running, or the last if the engine died in cleaning up."""
    done = done[: len(RUNNING_ORDER) - 1]
    if failure.kind in ("no python", "no start"):
        why = failure.how or "sys.executable is not a Python"
        what = f"nothing can run, because the engine does not start ({why})"
        advice = "This says nothing about the asset. Check how the engine is installed."
    elif failure.kind == "timeout":
        what = f"the asset is not done within {timeout:g} seconds (timed out)"
        advice = (
            f"If it is sound and only slow, raise {option(front_end, 'timeout')}. The time usually "
            "goes into preparing detailed mesh colliders, or into a very high rate."
        )
    elif failure.kind == "exception":
        what = "the scenario could not finish, because of this machine or pytest-usdphysics"
        advice = f"The asset may be sound, but it has not been checked.\n{failure.how}".rstrip()
    else:
        what = f"the asset crashes the engine ({failure.how})"
        advice = "The rules of `strict` may show the value that it can't cope with."
        if failure.kind == "memory":
            fewer = "" if front_end == "python" else f" Try {option(front_end, 'workers', '1')}."
            advice = f"It probably ran out of memory.{fewer}"
    last = Outcome(
        RUNNING_ORDER[len(done)],
        "fail",
        [Finding(what, advice=[advice])],
        undecided=failure.kind in ("no python", "no start", "exception"),
        rate=done[0].rate if done else None,
        log=[line for line in dict.fromkeys(failure.log) if not _NOISE.search(line)][-3:],
    )
    return [*done, last]

"""The slow work on one asset: from the cache, from another xdist worker, or from the engines.

This module starts their processes, and imports no engine itself.
"""

import functools
import os
import time
from collections.abc import Sequence
from importlib import metadata

from ..files import absolute, path_text
from ..model.codec import decode, encode
from ..model.engines import BOTH, NEWTON, PHYSX, Engine
from ..model.request import ScanOptions
from ..rules.rule import Asset
from ..scanning import pool
from ..scanning.processes import Failure, Reply, Worker
from ..text import option
from .outcomes import AGREE, SCENARIOS, Finding, Job, Outcome, scenarios_after, without_noise

# What the extra of each engine's name installs. The engine itself comes first.
_PACKAGES = {
    PHYSX: ("ovphysx", "ovstage", "physx-usd-schemas", "newton-usd-schemas"),
    NEWTON: ("newton", "mujoco-warp", "warp-lang", "scipy", "newton-usd-schemas"),
}
# MuJoCo's package has either of two names. With the others, Newton builds other colliders.
_OPTIONAL = {
    NEWTON: ("mujoco", "mujoco-core", "coacd", "trimesh", "fast-simplification", "alphashape")
}


def missing_packages(engine: Engine) -> list[str]:
    return [package for package in _PACKAGES[engine] if not _version(package)]


def version(engine: Engine) -> str:
    """Return, for example, "newton 1.9.0"."""
    package = _PACKAGES[engine][0]
    return f"{package} {_version(package)}"


def _all_versions(engine: Engine) -> list[str]:
    """Return the versions of all the packages that could change a result."""
    return [*map(_version, (*_PACKAGES[engine], *_OPTIONAL.get(engine, ()), "usd-core"))]


@functools.cache
def _version(package: str) -> str:
    return next((found.version for found in metadata.distributions(name=package)), "")


def worker_for(engine: Engine) -> Worker:
    # Engines run side by side, one to a core, where more threads would only get in the way.
    limits = "OPENBLAS_NUM_THREADS", "PXR_WORK_THREAD_LIMIT"
    environment = {
        **{name: os.environ.get(name, "1") for name in limits},
        "PYTHONUNBUFFERED": "1",  # so that what is printed is in the log before it is read
        "PYTHONWARNINGS": "",  # a warning that the user has made an error is not a refusal
        "PXR_AR_DEFAULT_SEARCH_PATH": "",  # each job brings it, as absolute folders
    }
    return Worker(
        f"{__package__}.recorder:start_engine",
        engine.name.encode(),
        tuple(environment.items()),
        has_own_folder=True,
        start_seconds=900,  # Newton's first compilation takes minutes on a busy machine
        while_starting=f"starting {engine.title}, which may take minutes the first time",
        answers_per_process=1000,  # neither USD nor the engines free all that they take
    )


class Simulations:
    """Given one engine, its methods are about that one's scenarios. Given both, about `agree`."""

    def __init__(self, asset: Asset) -> None:
        self._asset, self._run, self._options = asset, asset.run, asset.run.options
        environment = os.environ.get("PXR_AR_DEFAULT_SEARCH_PATH", "").split(os.pathsep)
        search_path = [
            *(path_text(absolute(each, self._options.root)) for each in self._options.search_path),
            *(path_text(os.path.abspath(each)) for each in environment if each),
        ]
        self._job = Job(path_text(asset.path), search_path=search_path, rate=asset.settings.rate)

    def start(self, engines: Sequence[Engine]) -> None:
        for engine in engines:  # `agree` needs their own outcomes too
            self._run.pool.start(self._pool_job([engine]))
        self._run.pool.start(self._pool_job(engines))

    def outcomes(self, engines: Sequence[Engine]) -> list[Outcome]:
        """Wait for them. The scenarios that were not reached are left out."""
        return decode(list[Outcome], self._run.pool.result(self._pool_job(engines)))

    def _pool_job(self, engines: Sequence[Engine]) -> pool.Job:
        name, (engine, *others) = self._asset.name, engines
        kind, where = (AGREE, "both engines") if others else (engine.name, engine.title)
        compute = functools.partial(self._cached, kind, engines)
        key = "simulate", name, kind, self._job.rate
        return pool.Job(key, compute, "simulations done", f"{name} in {where}")

    def _cached(self, kind: str, engines: Sequence[Engine]) -> bytes:
        cache, path = self._run.cache, self._asset.path
        terms = [*map(_all_versions, engines)], self._job.rate
        if cached := cache.load(path, kind, terms):
            return cached
        # A crash may be the machine's fault, so it is not kept.
        outcomes, is_repeatable = self._compare() if kind == AGREE else self._simulate(*engines)
        # Without a scan in the cache, we don't know all the asset's files.
        if is_repeatable and (inputs := cache.inputs_of(path, "scan")):
            # The scan may not have opened the layers of an engine's own variant.
            files = [absolute(f, os.path.dirname(path)) for o in outcomes for f in o.files]
            inputs = inputs._replace(files={**inputs.files, **dict.fromkeys(files, True)})
            timeless = [outcome._replace(seconds=0.0) for outcome in outcomes]
            cache.store(path, kind, terms, encode(timeless), inputs)
        return encode(outcomes)

    def _ask(self, engine: Engine, job: Job) -> Reply:
        return self._run.pool.ask(worker_for(engine), encode(job), self._options.timeout)

    def _simulate(self, engine: Engine) -> tuple[list[Outcome], bool]:
        answers, failure = self._ask(engine, self._job)
        outcomes = {each.scenario: each for each in (decode(Outcome, line) for line in answers)}
        failed = [name for name, outcome in outcomes.items() if outcome.verdict == "fail"]
        left = [name for name in scenarios_after(failed) if name not in outcomes]
        # With none left and some that failed, it was only trying cures, and the verdicts stand.
        if failure and (left or not failed):
            name = left[0] if left else SCENARIOS[-1]
            outcomes[name] = _cut_short(name, failure, self._options)
        # A variant may fail to load for want of a file, which the cache would not watch for.
        may_lack_file = "load" in failed and outcomes["load"].variants
        return list(outcomes.values()), not (failure or may_lack_file)

    def _compare(self) -> tuple[list[Outcome], bool]:
        from .agreement import Observation, judge  # it needs numpy, which a cached run does without

        own = {
            f"simulate[{engine.name}-{outcome.scenario}]": outcome
            for engine in BOTH
            for outcome in self.outcomes([engine])
        }
        failed = [test for test, outcome in own.items() if outcome.verdict == "fail"]
        for test in failed:
            if own[test].scenario == "load":  # quick to tell again, and perhaps the machine's fault
                return [Outcome(AGREE, "skip", reason=f"{test} failed", undecided=True)], False
        failures: list[Failure] = []

        @functools.cache
        def observed(engine: Engine, without: tuple[str, ...]) -> Observation:
            job = self._job._replace(function=f"{__package__}.agreement:observe", argument=without)
            answers, failure = self._ask(engine, job)
            if failure:
                failures.append(failure)
                return Observation(trouble=failure.kind)
            return decode(Observation, answers[0])

        began = time.monotonic()
        outcome = judge(observed, failed[0] if failed else "")
        if failures and outcome.verdict == "skip":
            outcome = _cut_short(AGREE, failures[0], self._options)
        files = sorted({file for each in own.values() for file in each.files})
        return [outcome._replace(seconds=time.monotonic() - began, files=files)], not failures


def _cut_short(scenario: str, failure: Failure, options: ScanOptions) -> Outcome:
    """Fail the scenario that was running."""
    timeout, front_end = options.timeout, options.front_end
    if failure.kind == "no start":
        what = f"nothing can run, because the engine does not start ({failure.how})"
        advice = "This says nothing about the asset. Check how the engine is installed."
    elif failure.kind == "timeout":
        what = f"this test is not done within {timeout:g} seconds (timed out)"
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
    return Outcome(
        scenario,
        "fail",
        [Finding(what, advice=[advice])],
        undecided=failure.kind in ("no start", "exception"),
        log=without_noise(failure.log)[-3:],
    )

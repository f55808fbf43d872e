"""The tests in this folder run the real engines. They need the extras `physx` and `newton`."""

import base64
import itertools
import os
import pickle

import pytest
from played import Played

from pytest_usdphysics.model.codec import decode, encode
from pytest_usdphysics.model.engines import ENGINES
from pytest_usdphysics.scanning.pool import Pool
from pytest_usdphysics.simulation.outcomes import Job, Outcome
from pytest_usdphysics.simulation.simulations import worker_for


@pytest.fixture(scope="session")
def in_engine():
    """Run a job in an engine's one long-lived process, and return the list of its answers."""
    workers, pool = {engine.name: worker_for(engine) for engine in ENGINES}, Pool()

    def run(engine, job):
        worker = workers[getattr(engine, "name", engine)]
        answers, failure = pool.ask(worker, encode(job), timeout=300)
        assert not failure, "\n".join([failure.kind, failure.how, *failure.log])
        return answers

    yield run
    pool.close()


@pytest.fixture(scope="session")
def stage_file(tmp_path_factory):
    """Return the path of a stage that is given as USDA text, or as a path already."""
    folder, numbers = tmp_path_factory.mktemp("stages"), itertools.count()

    def write(stage):
        if not (isinstance(stage, str) and "\n" in stage.strip()):
            return os.path.abspath(stage)
        if not stage.lstrip().startswith("#usda"):
            stage = f'#usda 1.0\n(\nmetersPerUnit = 1\nupAxis = "Z"\n)\n{stage}'
        path = folder / f"stage{next(numbers)}.usda"
        path.write_text(stage.lstrip(), encoding="utf-8")
        return str(path)

    return write


@pytest.fixture(scope="session")
def simulate(in_engine, stage_file):
    """Run the six scenarios. Return, for each: "pass", "skip: why", or all that a failure says."""

    def run(engine, stage, rate=None):
        lines = in_engine(engine, Job(stage_file(stage), rate=rate))
        return {each.scenario: words(each) for each in (decode(Outcome, line) for line in lines)}

    def words(outcome):
        found = [text for each in outcome.findings for text in (each.what, *each.advice)]
        found += outcome.tried
        return "\n".join(found) or ": ".join(filter(None, [outcome.verdict, outcome.reason]))

    return run


@pytest.fixture(scope="session")
def run_stage(in_engine, stage_file):
    """Run a stage as it is authored, and return what happened: see `Played`.

    run_stage("physx", usda_or_path, seconds=0.5, rate=240, gravity=True, floor=False)
    """

    def run(engine, stage, *, seconds=0.5, rate=240, gravity=True, floor=False):
        job = Job(stage_file(stage), "played:play", rate=rate, argument=(seconds, gravity, floor))
        (answer,) = in_engine(engine, job)
        return Played(*pickle.loads(base64.b64decode(decode(str, answer))))

    return run

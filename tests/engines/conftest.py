"""The tests in this folder run the real engines. They need the extras `physx` and `newton`."""

import functools
import itertools

import pytest

from pytest_usdphysics.model.engines import ENGINES


@pytest.fixture(scope="session")
def in_engine():
    """Run a task in an engine's one long-lived process, and return the list of its answers."""
    from pytest_usdphysics.simulation.process import Died, EngineProcess, TimedOut

    engines, processes = {engine.name: engine for engine in ENGINES}, {}

    def run(engine, task):
        name = getattr(engine, "name", engine)
        if name not in processes:
            processes[name] = EngineProcess(engines[name])
        try:
            return list(processes[name].run(task, timeout=300))
        except (Died, TimedOut):
            del processes[name]
            raise

    yield run
    for process in processes.values():
        process.close()


@pytest.fixture(scope="session")
def stage_file(tmp_path_factory):
    """Return the path of a stage that is given as USDA text, or as a path already."""
    folder, numbers = tmp_path_factory.mktemp("stages"), itertools.count()

    def write(stage):
        if not (isinstance(stage, str) and "\n" in stage.strip()):
            return str(stage)
        if not stage.lstrip().startswith("#usda"):
            stage = f'#usda 1.0\n(\nmetersPerUnit = 1\nupAxis = "Z"\n)\n{stage}'
        path = folder / f"stage{next(numbers)}.usda"
        path.write_text(stage.lstrip(), encoding="utf-8")
        return str(path)

    return write


@pytest.fixture(scope="session")
def run_stage(in_engine, stage_file):
    """Run a stage as it is authored, and return what happened: see `Played`.

    run_stage("physx", usda_or_path, seconds=0.5, rate=240, gravity=True, floor=False)
    """
    from played import Played, play

    def run(engine, stage, *, seconds=0.5, rate=240, gravity=True, floor=False):
        task = functools.partial(play, stage_file(stage), seconds, rate, gravity, floor)
        ((rig, recording),) = in_engine(engine, task)
        return Played(rig, recording)

    return run

"""Runs stages in an engine, inside that engine's process, and records what happens."""

from __future__ import annotations

import importlib
import warnings
import weakref
from typing import Any

import numpy as np

from ..model.engines import Engine
from ..model.rig import Array
from ..usd.simulated.overlay import Overlay
from ..usd.simulated.poses import poses_from_rows
from .log import Log
from .recording import Recording
from .simulator import BuiltBody, Overlap, Simulator


class Recorder:
    def __init__(self, engine: Engine, log: Log) -> None:
        module = importlib.import_module(f".engines.{engine.name}", __package__)
        self.simulator: Simulator = module.Simulator()
        self.engine, self._log = engine, log
        self._bodies = weakref.WeakKeyDictionary[Overlay, dict[str, BuiltBody]]()

    def record(
        self, overlay: Overlay, rate: float, steps: int, *, in_detail: bool = False
    ) -> Recording:
        """Run a stage. `in_detail` adds its overlaps and the order of its joints."""
        self._log.take_lines()  # they are about an earlier run
        with warnings.catch_warnings():  # or Python shows each warning for the first asset only
            warnings.showwarning = _print_warning
            try:
                recording = self._run(overlay, rate, steps, in_detail)
            except (OSError, MemoryError):
                raise  # the machine's trouble, which must not be cached as the asset's
            except Exception as error:
                refusal = f"{type(error).__name__}: {error}"
                recording = Recording(rate, refusal=refusal, loading_log=self._log.take_lines())
            self.simulator.unload()
        return recording

    def _run(self, overlay: Overlay, rate: float, steps: int, in_detail: bool) -> Recording:
        simulator = self.simulator
        start = simulator.load(overlay, finds_overlaps=in_detail)
        rows = [simulator.step(1 / rate)]
        if overlay not in self._bodies:  # they are the same in each run, and slow to read
            self._bodies[overlay] = self._built(overlay)
        recording = Recording(rate, knows_start=start is not None, bodies=self._bodies[overlay])
        loading_log = self._log.take_lines()
        if in_detail:
            overlaps = simulator.overlaps()
            if steps > 1 and np.isfinite(rows[0]).all():
                rows.append(simulator.step(1 / rate))
                overlaps += simulator.overlaps()  # PhysX reports some pairs only a step late
            recording = recording._replace(
                joint_order=simulator.joint_order(), overlaps=_deepest(overlaps, overlay.metres)
            )
        while len(rows) < steps and rows[-1].size and np.isfinite(rows[-1]).all():
            rows.append(simulator.step(1 / rate))
        last_poses = zip(simulator.bodies, rows[-1], strict=True)
        not_finite = [body for body, pose in last_poses if not np.isfinite(pose).all()]
        rows = [rows[0] if start is None else start, *(rows[:-1] if not_finite else rows)]
        return recording._replace(
            poses=self._by_body(overlay, np.array(rows), recording.knows_start),
            not_finite=not_finite,
            loading_log=loading_log,
            running_log=self._log.take_lines(),
        )

    def _by_body(self, overlay: Overlay, rows: Array, knows_start: bool) -> dict[str, Array]:
        poses, authored = poses_from_rows(rows, overlay.metres), overlay.rig.poses
        by_body = {
            body: poses[:, row]
            for row, body in enumerate(self.simulator.bodies)
            if body in authored
        }
        if not knows_start:
            for body, track in by_body.items():
                track[0] = authored[body]
        return by_body

    def _built(self, overlay: Overlay) -> dict[str, BuiltBody]:
        metres, kilograms = overlay.metres, overlay.kilograms
        return {
            path: BuiltBody(mass * kilograms, centre * metres, inertia * kilograms * metres**2, n)
            for path, (mass, centre, inertia, n) in self.simulator.built_bodies().items()
        }


def _deepest(overlaps: list[Overlap], metres: float) -> list[Overlap]:
    """Return each pair of colliders once, the deepest first."""
    by_pair = {}
    for depth, *pair in sorted(each for each in overlaps if each.depth > 0):
        first, second = sorted(pair)
        by_pair[first, second] = Overlap(depth * metres, first, second)
    return sorted(by_pair.values(), reverse=True)


def _print_warning(message: object, *_where: Any, **_more: Any) -> None:
    print("Warning:", " ".join(str(message).split()))

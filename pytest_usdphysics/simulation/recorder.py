"""Runs stages in an engine, inside that engine's process, and records what happens."""

from __future__ import annotations

import dataclasses
import importlib
import pkgutil
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

from ..model.codec import decode, encode
from ..model.engines import ENGINES
from ..scanning.child import LOG_FILE
from .motion import Array, BuiltBody, Motion
from .outcomes import Contact, Job, without_noise
from .specimen import Setup

if TYPE_CHECKING:
    from .overlay import Overlay

DEFAULT_RATE = 240.0
_LEAST_STEPS = 4  # at any rate, so that a run has a last quarter
_FIRST_LOOK, _BETWEEN_LOOKS = 0.25, 0.125  # seconds, to see whether a run may end early


class Simulator(Protocol):
    """What each module in engines/ provides, under this name. It runs one stage at a time.

    Figures are in the stage's own units. A pose is a row: x, y, z, and a quaternion x, y, z, w.
    """

    bodies: Sequence[str]  # the paths that the rows of poses belong to, known after the first step
    enlarged: Mapping[str, float]  # see Motion

    def load(self, overlay: Overlay, setup: Setup) -> Array | None:
        """Set the gravity and contacts. Return the starting poses, if it knows them yet."""

    def step(self, seconds: float) -> Array:
        """Return the poses after one more step."""

    def built_bodies(self) -> dict[str, BuiltBody]: ...

    def contacts(self) -> list[Contact]:
        """Return the colliders that overlapped or pressed on each other in the last step."""

    def unload(self) -> None:
        """Free the stage, also after a failed load."""


def take_lines(log_file: str = LOG_FILE) -> list[str]:
    """Return the different lines that an engine has printed, and empty their file.

    PhysX reports most errors in no other way. The process must have opened the file to append.
    """
    with open(log_file, "r+", encoding="utf-8", errors="replace") as file:
        lines = without_noise(file)
        file.truncate(0)
    return lines


class Recorder(NamedTuple):
    """One asset in one engine."""

    simulator: Simulator
    overlay: Overlay
    rate: float  # steps per second

    def record(self, setup: Setup, until: Callable[[Motion], bool] | None = None) -> Motion:
        """Run the asset for the time that the setup gives, or until its outcome is decided."""
        take_lines()  # they are about an earlier run
        # Without catch_warnings, Python shows each warning for the first asset only.
        with self.overlay.temporarily(), warnings.catch_warnings():
            warnings.showwarning = _print_warning
            self.overlay.arrange(setup)
            try:
                return self._run(setup, until)
            except (OSError, MemoryError):
                raise  # the machine's trouble, which must not be cached as the asset's
            except Exception as error:
                refusal, specimen = f"{type(error).__name__}: {error}", self.overlay.specimen
                return Motion(specimen, setup, self.rate, refusal=refusal, loading_log=take_lines())
            finally:
                self.simulator.unload()

    def _run(self, setup: Setup, until: Callable[[Motion], bool] | None) -> Motion:
        simulator, overlay, rate = self
        metres, kilograms, _ = overlay.units
        start = simulator.load(overlay, setup)
        first = simulator.step(1 / rate)
        rows = [first if start is None else start, first]
        motion = Motion(
            overlay.specimen,
            setup,
            rate,
            knows_start=start is not None,
            bodies={p: _in_si(b, metres, kilograms) for p, b in simulator.built_bodies().items()},
            enlarged={path: by * metres for path, by in simulator.enlarged.items()},
            loading_log=take_lines(),
        )

        def poses(rows: list[Array]) -> dict[str, Array]:
            table = np.array(rows)[..., [0, 1, 2, 6, 3, 4, 5]] * [*[metres] * 3, 1, 1, 1, 1]
            return {body: table[:, column] for column, body in enumerate(simulator.bodies)}

        steps = max(round(setup.seconds * rate), _LEAST_STEPS)
        next_look = max(round(_FIRST_LOOK * rate), _LEAST_STEPS)
        first_contacts: list[Contact] = []
        while len(rows) <= steps and rows[-1].size and np.isfinite(rows[-1]).all():
            if setup.reports_contacts and len(rows) <= 3:  # PhysX reports some pairs a step late
                first_contacts += simulator.contacts()
            if until and len(rows) > next_look:
                if until(dataclasses.replace(motion, poses=poses(rows))):
                    break
                next_look += max(round(_BETWEEN_LOOKS * rate), 1)
            rows.append(simulator.step(1 / rate))
        last_contacts = simulator.contacts() if setup.reports_contacts else []
        last = zip(simulator.bodies, rows[-1], strict=True)
        not_finite = [body for body, pose in last if not np.isfinite(pose).all()]
        return dataclasses.replace(
            motion,
            poses=poses(rows[:-1] if not_finite else rows),
            not_finite=not_finite,
            running_log=take_lines(),
            first_contacts=_deepest(first_contacts or last_contacts, metres),
            last_contacts=_deepest(last_contacts, metres),
        )


def _in_si(body: BuiltBody, metres: float, kilograms: float) -> BuiltBody:
    centre = np.multiply(body.centre, metres)
    inertia = np.multiply(body.inertia, kilograms * metres**2)
    return BuiltBody(body.mass * kilograms, centre.tolist(), inertia.tolist(), body.shapes)


def _deepest(contacts: Iterable[Contact], metres: float) -> list[Contact]:
    """Return each pair of colliders once, the deepest first."""
    by_pair = {}
    for depth, *pair in sorted(contacts):
        first, second = sorted(pair)
        by_pair[first, second] = Contact(depth * metres, first, second)
    return sorted(by_pair.values(), reverse=True)


def _print_warning(message: object, *_where: Any, **_more: Any) -> None:
    print("Warning:", " ".join(str(message).split()))


def start_engine(name: bytes) -> Callable[[bytes, bool], Iterator[bytes]]:
    sys.addaudithook(_refuse_downloads)
    (engine,) = (each for each in ENGINES if each.name == name.decode())
    simulator = importlib.import_module(f".engines.{engine.name}", __package__).Simulator()
    from .overlay import Overlay  # it needs pxr, which the main process does without

    def serve(request: bytes, _cores_are_free: bool) -> Iterator[bytes]:
        job = decode(Job, request)
        with (
            tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
            np.errstate(all="ignore"),  # a run that blows up is full of huge numbers
        ):
            overlay = Overlay(job, engine, folder)
            recorder = Recorder(
                simulator, overlay, job.rate or overlay.scene_rate() or DEFAULT_RATE
            )
            yield from map(encode, pkgutil.resolve_name(job.function)(recorder, job))

    return serve


def _refuse_downloads(event: str, _arguments: object) -> None:
    """Newton would download a texture that has a URL. It goes on without, after a warning."""
    if event == "urllib.Request":
        raise OSError("pytest-usdphysics opens no connection")

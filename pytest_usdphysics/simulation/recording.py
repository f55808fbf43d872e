"""Runs stages in an engine, inside that engine's process, and records what happens."""

from __future__ import annotations

import importlib
import pkgutil
import re
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from ..model.codec import decode, encode
from ..model.engines import ENGINES, Engine
from ..model.geometry import MassProperties, Tensor, Vector
from ..scanning.child import LOG_FILE
from .outcomes import Contact, Job, without_noise
from .specimen import Setup

if TYPE_CHECKING:
    from .overlay import Overlay

Array = NDArray[np.float64]

_LEAST_STEPS = 4  # at any rate, so that a run has a last quarter
_FIRST_LOOK, _BETWEEN_LOOKS = 0.25, 0.125  # seconds, to see whether a run may end early
_ERROR = re.compile(r"\W*(error|fatal|coding error|runtime error)\b", re.IGNORECASE)


class BuiltBody(NamedTuple):
    """What the engine made of a body."""

    mass: float
    centre: Vector  # of mass, in the body's frame without its scale
    inertia: Tensor  # about that centre, along the body's axes
    shapes: int  # that collide

    @property
    def properties(self) -> MassProperties:
        return MassProperties(self.mass, self.centre, self.inertia)


class Simulator(Protocol):
    """What each module in engines/ provides, under this name. It runs one stage at a time.

    Figures are in the stage's own units. A pose is a row: x, y, z, and a quaternion x, y, z, w.
    """

    bodies: Sequence[str]  # the paths that the rows of poses belong to, known after the first step
    enlarged: Mapping[str, float]  # see Recording

    def load(self, overlay: Overlay, setup: Setup) -> Array | None:
        """Set the gravity and contacts. Return the starting poses, if it knows them yet."""

    def step(self, seconds: float) -> Array:
        """Return the poses after one more step."""

    def built_bodies(self) -> dict[str, BuiltBody]: ...

    def contacts(self) -> list[Contact]:
        """Return the colliders that overlapped or pressed on each other in the last step."""

    def unload(self) -> None:
        """Free the stage, also after a failed load."""


class Recording(NamedTuple):
    """What happened in one run, in metres, kilograms and seconds."""

    rate: float  # steps per second
    # By body: a row for the start, and one after each step: x, y, z and a quaternion w, x, y, z.
    poses: Mapping[str, Array] = {}
    knows_start: bool = False  # if not, the first row only repeats the second
    not_finite: Sequence[str] = ()  # bodies whose pose became NaN, in the step after the last
    refusal: str = ""  # the exception with which the engine gave up
    loading_log: Sequence[str] = ()  # up to the end of the first step
    running_log: Sequence[str] = ()
    bodies: Mapping[str, BuiltBody] = {}
    # By collider: how much further its shape reaches, if the engine has replaced one of its sizes.
    enlarged: Mapping[str, float] = {}
    # These two are there if the setup `reports_contacts`. The deepest contact is first.
    first_contacts: Sequence[Contact] = ()
    last_contacts: Sequence[Contact] = ()

    @property
    def log(self) -> list[str]:
        return [*self.loading_log, *self.running_log]


def is_error(line: str) -> bool:
    return bool(_ERROR.match(line))


def take_lines(log_file: str) -> list[str]:
    """Return the different lines that an engine has printed, and empty their file.

    PhysX reports most errors in no other way. The process must have opened the file to append.
    """
    with open(log_file, "r+", encoding="utf-8", errors="replace") as file:
        lines = without_noise(file)
        file.truncate(0)
    return lines


class Recorder:
    def __init__(self, engine: Engine, log_file: str) -> None:
        """Start the engine."""
        module = importlib.import_module(f".engines.{engine.name}", __package__)
        self._simulator: Simulator = module.Simulator()
        self.engine, self._log_file = engine, log_file

    def record(
        self,
        overlay: Overlay,
        setup: Setup,
        rate: float,
        is_decided: Callable[[Recording], bool] = lambda _so_far: False,
    ) -> Recording:
        """Run a stage for the time that the setup gives, or until its outcome is decided."""
        take_lines(self._log_file)  # they are about an earlier run
        # Without catch_warnings, Python shows each warning for the first asset only.
        with overlay.temporarily(), warnings.catch_warnings():
            warnings.showwarning = _print_warning
            overlay.arrange(setup)
            try:
                return self._run(overlay, setup, rate, is_decided)
            except (OSError, MemoryError):
                raise  # the machine's trouble, which must not be cached as the asset's
            except Exception as error:
                refusal = f"{type(error).__name__}: {error}"
                return Recording(rate, refusal=refusal, loading_log=take_lines(self._log_file))
            finally:
                self._simulator.unload()

    def _run(
        self, overlay: Overlay, setup: Setup, rate: float, is_decided: Callable[[Recording], bool]
    ) -> Recording:
        simulator, (metres, kilograms, _) = self._simulator, overlay.units
        start = simulator.load(overlay, setup)
        first = simulator.step(1 / rate)
        rows = [first if start is None else start, first]
        recording = Recording(
            rate,
            knows_start=start is not None,
            bodies={p: _in_si(b, metres, kilograms) for p, b in simulator.built_bodies().items()},
            enlarged={path: by * metres for path, by in simulator.enlarged.items()},
            loading_log=take_lines(self._log_file),
        )

        def poses(rows: list[Array]) -> dict[str, Array]:
            table = np.array(rows)[..., [0, 1, 2, 6, 3, 4, 5]] * [*[metres] * 3, 1, 1, 1, 1]
            return {body: table[:, column] for column, body in enumerate(simulator.bodies)}

        def is_sound() -> bool:
            return bool(rows[-1].size and np.isfinite(rows[-1]).all())

        steps = max(round(setup.seconds * rate), _LEAST_STEPS)
        next_look = max(round(_FIRST_LOOK * rate), _LEAST_STEPS)
        first_contacts: list[Contact] = []
        while len(rows) <= steps and is_sound():
            if setup.reports_contacts and len(rows) <= 3:  # PhysX reports some pairs a step late
                first_contacts += simulator.contacts()
            if len(rows) > next_look:
                if is_decided(recording._replace(poses=poses(rows))):
                    break
                next_look += max(round(_BETWEEN_LOOKS * rate), 1)
            rows.append(simulator.step(1 / rate))
        if setup.reports_contacts:
            recording = recording._replace(
                first_contacts=_deepest(first_contacts or simulator.contacts(), metres),
                last_contacts=_deepest(simulator.contacts(), metres),
            )
        last = zip(simulator.bodies, rows[-1], strict=True)
        not_finite = [body for body, pose in last if not np.isfinite(pose).all()]
        return recording._replace(
            poses=poses(rows[:-1] if not_finite else rows),
            not_finite=not_finite,
            running_log=take_lines(self._log_file),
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
    recorder = Recorder(next(e for e in ENGINES if e.name == name.decode()), LOG_FILE)
    from .overlay import Overlay  # it needs pxr, which the main process does without

    def serve(request: bytes, _cores_are_free: bool) -> Iterator[bytes]:
        job = decode(Job, request)
        with (
            tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
            np.errstate(all="ignore"),  # a run that blows up is full of huge numbers
        ):
            overlay = Overlay(job, recorder.engine, folder)
            yield from map(encode, pkgutil.resolve_name(job.function)(recorder, overlay, job))

    return serve


def _refuse_downloads(event: str, _arguments: object) -> None:
    """Newton would download a texture that has a URL. It goes on without, after a warning."""
    if event == "urllib.Request":
        raise OSError("pytest-usdphysics opens no connection")

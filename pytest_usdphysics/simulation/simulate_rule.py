"""Runs the asset in the real engine, on the CPU, with its authored choice of variants. It needs the
setting `engine`, and the extra of that name. [Simulating](simulate.md) has the details.

| Test | Fails when |
|---|---|
| `simulate[physx-load]` | The engine refuses the asset, logs an error, or leaves out a body |
| `simulate[physx-rest]` | Without gravity, something jumps, shakes or goes NaN |
| `simulate[physx-gravity]` | It explodes, a joint opens, a part comes off, or it sinks |
| `simulate[physx-drives]` | A driven joint doesn't follow a command, or a follower its leader |

The same four exist for `newton`. Here two bodies start inside each other, and fly apart:

```diff
 def Sphere "Left" (prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI"]) {}
 def Sphere "Right" (prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI"]) {
-    double3 xformOp:translate = (1.5, 0, 0)
+    double3 xformOp:translate = (2.5, 0, 0)
     uniform token[] xformOpOrder = ["xformOp:translate"]
 }
```
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..model.checks import Check, CheckId, Remark
from ..model.engines import Engine
from ..model.report import Later
from ..model.settings import Settings
from ..rules.shared.asset import Asset, AssetRule
from .outcomes import SCENARIOS


def validate(settings: Settings) -> None:
    from .installed import missing_packages

    if not settings.engine:
        raise ValueError(
            "the rule simulate needs an engine. Set `engine` to physx, newton or both, and "
            'install its extra: pip install "pytest-usdphysics[physx]", or [newton]'
        )
    missing = {engine.name: missing_packages(engine) for engine in settings.engine}
    if extras := [name for name, packages in missing.items() if packages]:
        packages = dict.fromkeys(package for name in extras for package in missing[name])
        raise ValueError(
            f"the rule simulate needs packages that are not installed ({', '.join(packages)}). "
            f'Run: pip install "pytest-usdphysics[{",".join(extras)}]", or in a checkout: '
            f'pip install ".[{",".join(extras)}]"'
        )


def is_tried(subject: str, settings: Settings) -> bool:
    return subject.partition("-")[0] in [engine.name for engine in settings.engine]


def check(asset: Asset) -> Iterator[Check | Later]:
    if not any(body.is_dynamic for body in asset.scan.authored.mechanism.bodies.values()):
        return
    for engine in asset.settings.engine:
        ids = [CheckId(RULE.name, f"{engine.name}-{scenario}") for scenario in SCENARIOS]
        if reason := _why_not(asset):
            yield from (Check(each, "skip", reason=reason, undecided=True) for each in ids)
        else:
            yield _simulated_later(asset, engine, ids)


def _why_not(asset: Asset) -> str:
    if asset.authored.load.verdict == "fail":
        return "load failed"
    if unsaved := asset.scan.unsaved_layers:
        return f"the engine reads files, and {unsaved[0]} has edits that are not saved"
    return ""


def _simulated_later(asset: Asset, engine: Engine, ids: Sequence[CheckId]) -> Later:
    from .checks import checks_of
    from .simulations import Simulation

    simulation = Simulation(asset, engine)

    def finish() -> Iterator[Check | Remark]:
        outcomes = simulation.result().outcomes
        yield from checks_of(RULE.name, asset, engine, outcomes)
        if unjudged := sum(outcome.unjudged_drives for outcome in outcomes):
            why = f"too weak, or tied to other joints, to be judged in {engine.title}"
            yield Remark(f"drive is {why}", f"drives are {why}", unjudged)

    return Later(ids, simulation.start, finish)


RULE = AssetRule(
    name="simulate",
    one_test_per="engine and scenario",
    sets=(),
    needs_bodies=True,
    needs_file=True,
    check=check,
    validate=validate,
    is_tried=is_tried,
)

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

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..files import relative
from ..model.checks import Check, CheckId, Remark
from ..model.facts import Scan
from ..model.settings import Settings
from ..rules.load import check_load
from ..rules.shared.asset import Asset, AssetRule, Run
from .outcomes import SCENARIOS

if TYPE_CHECKING:
    from .simulations import Order, Simulations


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


def check(asset: Asset) -> Iterator[Check | Remark]:
    if not _has_dynamic_bodies(asset.scan):
        return
    if reason := _why_not(asset.scan, asset.authored.load):
        for engine in asset.settings.engine:
            for scenario in SCENARIOS:
                check_id = CheckId(RULE.name, f"{engine.name}-{scenario}")
                yield Check(check_id, "skip", reason=reason, undecided=True)
        return
    from .checks import checks_of

    simulations = asset.run.service(_simulations)
    orders = _orders(asset.name, asset.settings, asset.scan)
    are_ready = [simulations.start(order, asset.scan) for order in orders]
    if not all(are_ready):
        _start_on_upcoming(asset.run, simulations)
    for order in orders:
        outcomes = simulations.result(order, asset.scan).outcomes
        yield from checks_of(RULE.name, asset, order.engine, outcomes)
        if unjudged := sum(outcome.unjudged_drives for outcome in outcomes):
            why = f"too weak, or tied to other joints, to be judged in {order.engine.title}"
            yield Remark(f"drive is {why}", f"drives are {why}", unjudged)


def _has_dynamic_bodies(scan: Scan) -> bool:
    return any(body.is_dynamic for body in scan.authored.bodies)


def _why_not(scan: Scan, load: Check) -> str:
    if load.verdict == "fail":
        return "load failed"
    if scan.unsaved_layers:
        return f"the engine reads files, and {scan.unsaved_layers[0]} has edits that are not saved"
    return ""


def _orders(name: str, settings: Settings, scan: Scan) -> list[Order]:
    from .simulations import Order

    return [Order(name, engine, settings.rate, scan.fingerprint) for engine in settings.engine]


def _start_on_upcoming(run: Run, simulations: Simulations) -> None:
    """Keep the other cores busy while this asset is simulated."""
    for path, settings, read_scan in run.upcoming():
        if RULE.name in settings.rules and _has_dynamic_bodies(scan := read_scan()):
            name = relative(path, run.options.root)
            if not _why_not(scan, check_load(scan.authored, name, settings.allow_missing, [])):
                for order in _orders(name, settings, scan):
                    simulations.start(order, scan)


def _simulations(run: Run) -> contextlib.closing[Simulations]:
    from .simulations import Simulations

    return contextlib.closing(Simulations(run))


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

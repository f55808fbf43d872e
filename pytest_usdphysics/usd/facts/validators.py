"""OpenUSD's own physics validators."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import Any

from pxr import Tf, Usd, UsdPhysics

from ...model.facts import Stage
from ...model.optional_facts import Finding
from ..loading.usd_errors import brief, usd_says
from ..walking import walk
from .reading import Reading


def read_findings(reading: Reading, stage: Stage) -> dict[str, list[Finding]]:
    proxies = _instance_proxies(reading)
    findings = {}
    for name, context in _validators().items():
        try:
            errors = list(context.Validate(reading.stage, Usd.PrimDefaultPredicate))
            errors += context.Validate(proxies) if proxies else []
            reports = [_finding(reading, error) for error in errors]
        except Tf.ErrorException:
            reports = list(_prim_by_prim(reading, context, [*reading.stage.Traverse(), *proxies]))
        findings[name] = sorted(reports, key=lambda finding: (finding.path, finding.message))
    return findings


def _prim_by_prim(reading: Reading, context: Any, prims: list[Usd.Prim]) -> Iterator[Finding]:
    """An error on one prim, such as a mistyped transform, must not cost the others' reports."""
    for prim in prims:
        try:
            yield from (_finding(reading, error) for error in context.Validate([prim]))
        except Tf.ErrorException as error:
            path = str(prim.GetPath())
            message = f"it can't read {path}: {brief(usd_says(error), reading.layers.root)}"
            yield Finding(True, path, message, source=reading.values(path).source)


def _instance_proxies(reading: Reading) -> list[Usd.Prim]:
    """Choose what to validate in instances. Left to itself, USD would expand every one.

    These are the bodies, joints and roots of all instances, and the colliders of one instance
    of each prototype.
    """
    if not reading.stage.GetPrototypes():
        return []
    prims = {entry.prim for entry in reading.physics if entry.state == "enabled"}
    everything = walk(reading.stage.GetPseudoRoot())
    prims.update(prim for prim in everything if prim.HasAPI(UsdPhysics.CollisionAPI))
    return [prim for prim in prims if prim.IsInstanceProxy()]


@functools.cache
def _validators() -> dict[str, Any]:
    """Return a context for each validator. Only this fact pays for loading their library."""
    from pxr import UsdValidation

    registry = UsdValidation.ValidationRegistry()
    names = [each.name for each in registry.GetValidatorMetadataForPlugin("usdPhysicsValidators")]
    try:
        validators = {name: registry.GetOrLoadValidatorByName(name) for name in sorted(names)}
    except Tf.ErrorException:  # the wheels of usd-core 25.5 list them, but lack their code
        return {}
    return {
        name.partition(":")[2]: UsdValidation.ValidationContext([validator])
        for name, validator in validators.items()
    }


def _finding(reading: Reading, error: Any) -> Finding:
    prim = next(filter(None, (site.GetPrim() for site in error.GetSites())), None)
    path = str(prim.GetPath()) if prim else ""
    inertia = ()
    if prim and "diagonalInertia" in error.GetMessage():
        inertia = reading.values(path).get("physics:diagonalInertia", "float3", ())
    return Finding(
        name=error.GetName(),
        inertia=inertia,
        is_error=error.GetType().name == "Error",
        path=path,
        message=brief(error.GetMessage(), reading.layers.root, most=2000),
        source=reading.values(path).source if prim else None,
    )

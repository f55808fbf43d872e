"""OpenUSD's own physics validators."""

from __future__ import annotations

import functools
from collections.abc import Sequence

from pxr import Tf, Usd, UsdPhysics, UsdValidation

from ..model import Finding
from .damage import brief
from .layers import Layers
from .prims import Found, walk


def validate(stage: Usd.Stage, found: Sequence[Found], layers: Layers) -> dict[str, list[Finding]]:
    # Left to itself, a context expands every instance. Give it the bodies, joints and roots
    # of all instances, and the colliders of one instance of each prototype.
    proxies = {entry.prim for entry in found if entry.state == "enabled"}
    if stage.GetPrototypes():
        everything = walk(stage.GetPseudoRoot())
        proxies.update(prim for prim in everything if prim.HasAPI(UsdPhysics.CollisionAPI))
    proxies = {prim for prim in proxies if prim.IsInstanceProxy()}
    findings = {}
    for name, validator in _validators().items():
        context = UsdValidation.ValidationContext([validator])
        errors = list(context.Validate(stage, Usd.PrimDefaultPredicate))
        errors += context.Validate(list(proxies)) if proxies else []
        reports = (_finding(error, layers) for error in errors)
        findings[name] = sorted(reports, key=lambda found: found[:3])
    return findings


@functools.cache
def _validators() -> dict[str, UsdValidation.Validator]:
    registry = UsdValidation.ValidationRegistry()
    names = [each.name for each in registry.GetValidatorMetadataForPlugin("usdPhysicsValidators")]
    try:
        return {n.partition(":")[2]: registry.GetOrLoadValidatorByName(n) for n in sorted(names)}
    except Tf.ErrorException:  # the wheels of usd-core 25.5 list them, but lack their code
        return {}


def _finding(error: UsdValidation.ValidationError, layers: Layers) -> Finding:
    prim = next(filter(None, (site.GetPrim() for site in error.GetSites())), None)
    return Finding(
        is_error=error.GetType() == UsdValidation.ValidationErrorType.Error,
        prim=str(prim.GetPath()) if prim else "",
        message=brief(error.GetMessage(), layers.root, most=2000),
        source=layers.source(prim) if prim else None,
    )

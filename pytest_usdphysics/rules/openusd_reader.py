"""OpenUSD's own physics validators."""

import functools
import math
from collections.abc import Iterable, Iterator
from typing import Any

from pxr import Tf, Usd, UsdPhysics

from ..model.stage import Stage
from ..usd.loading.damage import brief, usd_says
from ..usd.transforms import axes_of
from ..usd.view import StageView
from ..usd.walking import walk
from .openusd import Finding


def read_findings(view: StageView, stage: Stage) -> dict[str, list[Finding]]:
    proxies = _instance_proxies(view)
    findings = {}
    for name, context in _validators().items():
        try:
            errors = list(context.Validate(view.stage, Usd.PrimDefaultPredicate))
            errors += context.Validate(proxies) if proxies else []
            reports = list(_findings(view, errors))
        except Tf.ErrorException:
            reports = list(_prim_by_prim(view, context, [*view.stage.Traverse(), *proxies]))
        findings[name] = sorted(reports, key=lambda finding: (finding.path, finding.message))
    return findings


def _prim_by_prim(view: StageView, context: Any, prims: list[Usd.Prim]) -> Iterator[Finding]:
    """An error on one prim, such as a mistyped transform, must not cost the others' reports."""
    for prim in prims:
        try:
            yield from _findings(view, context.Validate([prim]))
        except Tf.ErrorException as error:
            path = str(prim.GetPath())
            message = f"it can't read {path}: {brief(usd_says(error), view.layers.root)}"
            yield Finding(True, path, message, source=view.values(path).source)


def _instance_proxies(view: StageView) -> list[Usd.Prim]:
    """Choose what to validate in instances. Left to itself, USD would expand every one.

    These are the bodies, joints and roots of all instances, and the colliders of one instance
    of each prototype.
    """
    if not view.stage.GetPrototypes():
        return []
    prims = {entry.prim for entry in view.physics if entry.state == "enabled"}
    everything = walk(view.stage.GetPseudoRoot())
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


def _findings(view: StageView, errors: Iterable[Any]) -> Iterator[Finding]:
    """Leave out the complaints that both engines shrug off."""
    for error in errors:
        prim = next(filter(None, (site.GetPrim() for site in error.GetSites())), None)
        values = view.values(str(prim.GetPath())) if prim else None
        message, inertia = brief(error.GetMessage(), view.layers.root, most=2000), ()
        # One error name covers all that can be wrong with an inertia, so only the text tells.
        if values and "diagonalInertia" in message:
            moments = values.read("physics:diagonalInertia")
            inertia = moments if any(moments) and not all(each > 0 for each in moments) else ()
        if not (
            error.GetName() == "NestedRigidBody"
            or (error.GetName() == "ColliderNonUniformScale" and _is_still_round(view, prim))
            or ("must both be authored" in message and not inertia)
        ):
            path, source = (values.path, values.source) if values else ("", None)
            yield Finding(error.GetType().name == "Error", path, message, source, inertia)


def _is_still_round(view: StageView, prim: Usd.Prim) -> bool:
    """Tell whether a prim is a cylinder or a cone that is scaled alike across its axis."""
    if not prim or prim.GetTypeName() not in ("Cylinder", "Cone"):
        return False
    own_axis = prim.GetAttribute("axis").Get()
    axes = zip("XYZ", axes_of(view.transforms.matrix(prim)), strict=True)
    across = [axis.GetLength() for name, axis in axes if name != own_axis]
    return math.isclose(min(across), max(across), rel_tol=1e-4)

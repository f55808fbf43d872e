"""A body leaves nothing to an engine's defaults. Many sound robots do, so this rule is in no set
but `all`.

```diff
 def Xform "Arm" (prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsMassAPI"]) {
+    float physics:mass = 2
     def Cube "Shape" (prepend apiSchemas = ["PhysicsCollisionAPI"]) {}
 }
```

It fails a body whose mass is left to the default density, one that shows geometry but has no
collider, and one that has a mass but neither an inertia nor a collider.
"""

from collections.abc import Iterator

from ..model.checks import Cause, Check
from ..model.mechanism import SHAPES
from ..model.parts import COLLISION_API, MASS_API, Body, Mass
from ..text import shown, some
from .rule import OPTIONAL, Context, StageRule


def check(context: Context) -> Iterator[Check]:
    for body in context.mechanism.bodies.values():
        if body.is_dynamic:
            causes = [
                Cause(f"{shown(body.path)} {fault}", [advice], rests_on="subtrees")
                for fault, advice in _gaps(body)
            ]
            yield RULE.judge_body(body, causes)


def _gaps(body: Body) -> Iterator[tuple[str, str]]:
    mass, colliders = body.mass, body.colliders
    unweighed = [shown(c.path) for c in colliders if not (_is_given(c.mass) or c.material)]
    if unweighed and not _is_given(mass):
        effect = f"Both engines fill {some(unweighed)} with water, at 1000 kg/m³."
        cure = f"Apply {MASS_API}, and set physics:mass or physics:density."
        yield "leaves its mass to the default density", f"{effect} {cure}"
    if body.drawn and not colliders:
        advice = f"In both engines it passes through everything. Apply {COLLISION_API} to a shape."
        yield "is drawn, but has no collider", advice
    if mass.is_applied and mass.mass and not any(mass.inertia) and not colliders:
        advice = "Both engines give it the inertia of a small sphere. Set physics:diagonalInertia."
        yield f"has a mass of {mass.mass:g} kg, but neither an inertia nor a collider", advice


def _is_given(mass: Mass) -> bool:
    return mass.is_applied and bool(mass.mass or mass.density)


RULE = StageRule(name="complete-body", sets=OPTIONAL, needs=SHAPES, needs_bodies=True, check=check)

"""The robot is the one in the URDF or MJCF file that the setting `source` names. A stale mass or a
reversed axis runs without complaint, so no other rule can find it. The rule is in no set.
[Comparing with a URDF or MJCF](source.md) has the details.

| Test | Fails when |
|---|---|
| `source` | The source can't be read, or a joint or a link with mass is in one file only |
| `source[/Robot/Elbow]` | That joint or body differs from the source |

Here the URDF says `<limit upper="0.7854"/>`, which is 45 degrees:

```diff
 def Xform "Base" (prepend apiSchemas = ["PhysicsRigidBodyAPI"]) {}
 def Xform "Arm" (prepend apiSchemas = ["PhysicsRigidBodyAPI"]) {}
 def PhysicsRevoluteJoint "Elbow" {
     rel physics:body0 = </Robot/Base>
     rel physics:body1 = </Robot/Arm>
     float physics:lowerLimit = 0
-    float physics:upperLimit = 90
+    float physics:upperLimit = 45
 }
```
"""

from __future__ import annotations

from collections.abc import Iterator

from ..model.checks import Check, CheckId, Remark
from ..model.settings import Settings
from ..rules.shared.asset import Asset, AssetRule
from ..text import closest
from .reading import FACTS

KINDS = (
    *("tree", "type", "anchor", "axis", "limits", "effort", "velocity", "damping", "mimic"),
    *("mass", "centre", "inertia"),
)


def validate(settings: Settings) -> None:
    for kind in settings.source_ignore:
        if kind not in KINDS:
            raise ValueError(
                f"source_ignore has the unknown kind {kind!r}. Did you mean "
                f"{closest(kind, KINDS)}? The kinds are {', '.join(KINDS)}"
            )


def is_tried(subject: str, settings: Settings) -> bool:
    return bool(settings.source)


def check(asset: Asset) -> Iterator[Check | Remark]:
    if not asset.settings.source:
        if asset.scan.authored.joints:
            yield Remark("asset has joints, but no source", "assets have joints, but no source")
    elif asset.authored.load.verdict == "fail":
        yield Check(CheckId(RULE.name), "skip", reason="load failed", undecided=True)
    else:
        from .source_checks import checks_of  # it brings numpy

        kinds = [kind for kind in KINDS if kind not in asset.settings.source_ignore]
        yield from checks_of(RULE, asset, kinds)


RULE = AssetRule(
    name="source",
    one_test_per="asset, joint and body",
    sets=(),
    needs=FACTS,
    check=check,
    validate=validate,
    is_tried=is_tried,
)

"""The mechanism is the one in the asset's committed snapshot. Other rules pass a robot that has
lost a joint's limits, or gained 5,000 kg; this one shows every such change in a pull request. It is
in no set. See [Snapshots](snapshots.md).

```diff
 def Xform "Arm" (prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsMassAPI"]) {
-    float physics:mass = 5000
+    float physics:mass = 5
 }
```
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ..model.checks import Check, Remark
from ..rules.shared.asset import Asset, AssetRule


def check(asset: Asset) -> Iterator[Check | Remark]:
    from .asset_snapshot import AssetSnapshot

    return AssetSnapshot(asset).check()


def remove_orphans(files: Iterable[str]) -> int:
    from .files import remove_if_orphaned

    return sum(map(remove_if_orphaned, files))


RULE = AssetRule(
    name="snapshot",
    one_test_per="asset with bodies",
    sets=(),
    # All but the first are for files of format 1.
    needs=(
        "description",
        "poses",
        "masses",
        "colliders",
        "motions",
        "frames_on_bodies",
        "mimics",
        "units",
    ),
    needs_file=True,
    instead_of_listing="--usdphysics-update-snapshots",
    check=check,
    remove_orphans=remove_orphans,
)

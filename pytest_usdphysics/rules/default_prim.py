"""A reference to a file brings only its defaultPrim, and what lies in that. The rule fails a file
with bodies but no defaultPrim, or with none of its bodies in it. A file with a `PhysicsScene` is
taken for a scene itself, and needs none. In any file it fails a defaultPrim that names no prim, and
a joint outside the defaultPrim that joins two bodies inside it.

```diff
 #usda 1.0
 (
+    defaultPrim = "Robot"
 )
 def Xform "Robot" (prepend apiSchemas = ["PhysicsRigidBodyAPI"]) {}
```
"""

from collections.abc import Iterator

from ..model.checks import Cause, Check
from ..model.mechanism import PHYSICS, joins_two_bodies
from ..model.paths import is_within
from ..text import count, printable, shown
from .rule import STRICT, Context, StageRule
from .units import HEADER

_NOTHING = "A scene that references this file gets none of its bodies."


def check(context: Context) -> Iterator[Check]:
    mechanism, top, header = context.mechanism, context.stage.default_prim, HEADER.of(context.stage)
    file, causes, warnings = printable(header.file), [], []
    bodies = [path for path, body in mechanism.bodies.items() if body.enabled or not top]
    if header.default_prim and not top:
        fault = f'has the defaultPrim "{printable(header.default_prim)}", but no such prim'
        cure = "Set `defaultPrim` to one of its top prims, or bring back the one that was deleted."
        causes.append(Cause(f"{file} {fault}", [f"{_NOTHING} {cure}"], involves=[""]))
    elif bodies and not (top and any(is_within(body, top) for body in bodies)):
        fault = f"no rigid body in its defaultPrim {shown(top)}" if top else "no defaultPrim"
        first = bodies[0].split("/")[1]
        cure = f'Set `defaultPrim = "{first}"` in the metadata at the top of the file.'
        involves = [top, *bodies] if top else [""]
        cause = Cause(f"{file} has {fault}", [f"{_NOTHING} {cure}"], kind="none", involves=involves)
        if not mechanism.scenes:
            causes.append(cause._replace(rests_on="subtrees" if top else "prims"))
        elif top and not context.stage.problems:
            warnings.append(f"{cause.headline}. {_NOTHING}")
    causes += _joints_outside(context, top)
    if causes or mechanism.bodies:
        yield RULE.judge("", causes, warnings=warnings)


def _joints_outside(context: Context, top: str) -> Iterator[Cause]:
    joints = [
        joint
        for joint in context.mechanism.working_joints
        if joins_two_bodies(joint) and not is_within(joint.path, top)
        if all(is_within(body, top) for body in joint.bodies)
    ]
    if joints:
        fault = f"leaves out {count(len(joints), 'joint')} between its bodies"
        advice = [
            "A scene that references this file gets the bodies without those joints, so they fall "
            f"apart. Move {context.named(*joints)} into the defaultPrim."
        ]
        headline = f"The defaultPrim {shown(top)} {fault}"
        yield Cause(headline, advice, at=joints[0].source, rests_on="a value")


RULE = StageRule(name="default-prim", sets=STRICT, needs=(*PHYSICS, HEADER.name), check=check)

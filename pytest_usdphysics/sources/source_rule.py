"""The robot is the one in the URDF or MJCF file that the setting `source` names.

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

from collections.abc import Iterator, Sequence

from ..files import relative
from ..model.checks import Cause, Check, CheckId, Locator, Tally
from ..model.mechanism import VOLUMES
from ..model.parts import Body, Joint
from ..model.robot import why_unmeasured
from ..model.settings import Settings
from ..rules.rule import Asset, AssetRule
from ..text import closest, option, shown
from .comparison import Comparison
from .differences import Difference
from .mass_differences import KINDS as MASS_KINDS
from .reading import read_source, refuse_without_mujoco
from .source_file import SourceError, SourceFile

KINDS = (
    *("tree", "type", "anchor", "axis", "limits", "effort", "velocity", "damping"),
    *("drive", "mimic", *MASS_KINDS),
)


def validate(settings: Settings) -> None:
    for kind in settings.source_ignore:
        if kind not in KINDS:
            raise ValueError(
                f"source_ignore has the unknown kind {kind!r}. Did you mean "
                f"{closest(kind, KINDS)}? The kinds are {', '.join(KINDS)}"
            )
    if settings.source:
        refuse_without_mujoco(settings.source)


def check(asset: Asset) -> Iterator[Check | Tally]:
    if not asset.settings.source:
        if asset.scan.authored.mechanism.joints:
            yield Tally("asset has joints, but no source", "assets have joints, but no source")
        return
    if asset.authored.load.verdict == "fail":
        yield Check(CheckId(RULE.name), "skip", reason="load failed", undecided=True)
        return
    properties = {"source": relative(asset.settings.source, asset.run.options.root)}
    try:
        source = read_source(asset.settings.source, asset.run)
    except SourceError as error:
        location = error.at.file, error.at.line
        cause = Cause(f"The source {error.headline}", [error.cure], location=location)
    else:
        if not (why := why_unmeasured(asset.scan.authored.mechanism)):
            yield from _compared(asset, source, properties)
            return
        cause = Cause(why, ["Correct that in the metadata of its root layer."])
    yield RULE.judge("", [cause], {}, properties)._replace(undecided=True)


def _compared(
    asset: Asset, source: SourceFile, properties: dict[str, str]
) -> Iterator[Check | Tally]:
    settings, form = asset.settings, source.mechanism.format
    comparison = Comparison(source.mechanism, asset.scan.authored.mechanism)
    kinds = [kind for kind in KINDS if kind not in settings.source_ignore]
    parts = {part.path: part for part in comparison.compared}
    found: dict[str, list[Difference]] = {subject: [] for subject in ("", *parts)}
    for difference in (each for each in comparison.differences if each.kind in kinds):
        subject = ""
        if difference.old and difference.new:
            subject = difference.new.part.path
            parts[subject] = difference.new.part
        found.setdefault(subject, []).append(difference)
    for subject, differences in found.items():
        counted = [d for d in differences if not d.only_in or {*d.only_in} & {*settings.engine}]
        places = {_role(parts[subject]): parts[subject]} if subject else {}
        causes = [_cause(each, form, asset.run.locator) for each in counted]
        own = properties | dict.fromkeys(places, subject)
        check = RULE.judge(subject, causes, places, own, () if subject else source.unread)
        if counted:
            yield check._replace(closing=_closing(counted, form, settings))
        else:  # a known failure may list it for another engine
            yield check._replace(undecided=bool(differences))
        for engine in (each.only_in[0] for each in differences if each not in counted):
            words = f"from the source only in {engine.title}, which is not named"
            yield Tally(f"value differs {words}", f"values differ {words}")
    yield from _not_compared(comparison, kinds)


def _not_compared(comparison: Comparison, kinds: Sequence[str]) -> Iterator[Tally]:
    for whose, left in (("source", comparison.open_in_old), ("USD", comparison.open_in_new)):
        masses = sum(kind in kinds and kind in MASS_KINDS for kind in left)
        others = sum(kind in kinds and kind not in MASS_KINDS for kind in left)
        why = f"not compared, since the {whose} leaves"
        one, many = f"was {why} it open", f"were {why} them open"
        yield Tally(f"value of a joint {one}", f"values of joints {many}", others)
        if whose == "source" and comparison.pairing.old.format == "MJCF":
            why = "not compared, since a mesh file of the MJCF is missing"
            one, many = f"was {why}", f"were {why}"
        yield Tally(f"mass, centre or inertia {one}", f"masses, centres or inertias {many}", masses)


def _role(part: Body | Joint) -> str:
    return "body" if isinstance(part, Body) else "joint"


def _closing(differences: Sequence[Difference], form: str, settings: Settings) -> str:
    cure = f"Correct the file that is wrong, or convert the {form} again. "
    if not all(each.old and each.new for each in differences):
        return f"{cure}Parts are paired by name, and a disabled or broken joint counts as absent."
    cure = "" if all(each.cure for each in differences) else cure
    kinds = " ".join(dict.fromkeys(each.kind for each in differences))
    ignoring = option(settings.front_end, "source_ignore")
    return f"{cure}If the difference is meant, add `{kinds}` to {ignoring}."


def _cause(difference: Difference, form: str, locator: Locator) -> Cause:
    old, new = difference.old, difference.new
    if not new:
        assert old
        return Cause(
            f"The USD lacks the {old.noun} {old.part.name}, so the tree differs: it is "
            f"{old.value} in {old.where(locator)}"
        )
    if not old:
        lacks = f"The {form} lacks {shown(new.part.path)}"
        return Cause(f"{lacks}, so the tree differs: it is {new.value}", at=new.source)
    gist = difference.gist or f"{new.value} in the USD, but {old.value} in the {form}"
    headline = f"The {_role(new.part)} {shown(new.part.path)} differs in {difference.kind}: {gist}"
    was, now = difference.values(locator)
    advice = [f"{form:<4}  {was}\nUSD   {now}", difference.note, difference.cure]
    kind = " ".join([difference.kind, new.attribute, difference.cure.partition("\n")[0]])
    return Cause(headline, [text for text in advice if text], new.source, new.attribute, kind=kind)


RULE = AssetRule(
    name="source",
    sets=(),
    needs=VOLUMES,
    check=check,
    validate=validate,
    is_tried=lambda _subject, settings: bool(settings.source),
)

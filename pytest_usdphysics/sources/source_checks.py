"""The tests of the rule `source`, from the comparison of an asset with its source."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..files import relative
from ..model.checks import Cause, Check, Located, Locator, Remark
from ..model.paths import Source
from ..rules.shared.asset import Asset
from ..rules.shared.rule import Rule
from ..text import place, shown
from .blueprint import Body, Format
from .comparison import compare
from .differences import Difference
from .lumps import KINDS as MASS_KINDS
from .reading import source_blueprint, usd_blueprint
from .wording import both_values, noun
from .xml_file import SourceError


def checks_of(rule: Rule, asset: Asset, kinds: Sequence[str]) -> Iterator[Check | Remark]:
    root, stage = asset.run.options.root, asset.scan.authored
    properties = {"source": relative(asset.settings.source, root)}
    try:
        source = source_blueprint(asset.settings.source, root)
    except SourceError as error:
        unread = Cause(f"The source {error.headline}", [error.cure], rests_on="a value")
        unread = unread._replace(location=(error.at.file, error.at.line))
        yield rule.judge("", [unread], {}, properties)._replace(undecided=True)
        return
    comparison = compare(source, usd_blueprint(stage))
    causes: dict[str, list[Cause]] = {"": [], **{part.path: [] for part in comparison.compared}}
    for difference in (each for each in comparison.differences if each.kind in kinds):
        subject = difference.new.part.path if difference.old and difference.new else ""
        cause = _cause(difference, source.format, asset.run.locator)
        causes.setdefault(subject, []).append(cause)
    prims: dict[str, tuple[str, Located]] = {body.path: ("body", body) for body in stage.bodies}
    prims |= {joint.path: ("joint", joint) for joint in stage.joints}
    for subject, found in causes.items():
        places = dict([prims[subject]] if subject else [])
        own = {role: prim.path for role, prim in places.items()}
        warnings = () if subject else source.unread
        check = rule.judge(subject, found, places, {**properties, **own}, warnings)
        yield check._replace(closing=_closing(bool(subject), source.format)) if found else check
    for whose, left in (("source", comparison.open_in_old), ("USD", comparison.open_in_new)):
        masses = [kind for kind in left if kind in kinds and kind in MASS_KINDS]
        others = [kind for kind in left if kind in kinds and kind not in MASS_KINDS]
        why = f"not compared, since the {whose} leaves"
        for one, many, values in (
            ("mass, centre or inertia", "masses, centres or inertias", masses),
            ("value of a joint", "values of joints", others),
        ):
            if values:
                words = f"{one} was {why} it open", f"{many} were {why} them open"
                yield Remark(*words, len(values))


def _closing(has_subject: bool, form: Format) -> str:
    cure = f"Correct the file that is wrong, or convert the {form} again."
    if has_subject:
        return (
            f"{cure} If a kind of value is tuned on purpose, name it in usdphysics_source_ignore."
        )
    return (
        f"{cure} Parts are paired by name, and a joint that is disabled or broken counts as absent."
    )


def _cause(difference: Difference, form: Format, locator: Locator) -> Cause:
    kind, old, new, note = difference
    values = both_values(difference, locator)
    if old and new:
        headline = (
            f"The {'body' if isinstance(new.part, Body) else 'joint'} {shown(new.part.path)} "
            f"differs in {kind}: {new.value} in the USD, but {old.value} in the {form}"
        )
        advice = [f"{form:<4}  {values[0]}\nUSD   {values[1]}", note]
    elif old:
        headline = (
            f"The USD lacks the {noun(old.part)} {old.part.name}, so the tree differs: it is "
            f"{old.value} in {place(old.place.file, old.place.line)}"
        )
        advice = []
    else:
        assert new
        headline = (
            f"The {form} lacks {shown(new.part.path)}, so the tree differs: it is {new.value}"
        )
        advice = []
    at = Source(new.place.file, new.place.spec) if new and new.place.spec else None
    attribute = new.place.attribute if new else ""
    return Cause(headline, [text for text in advice if text], at, attribute, rests_on="a value")

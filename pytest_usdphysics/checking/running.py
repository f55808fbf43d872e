"""Running the chosen rules, and keeping the causes that count for the chosen engines."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from ..model.checks import Cause, Check, CheckId, MissingLayers
from ..model.engines import ENGINES, Engine
from ..rules.shared.context import Context
from .rule_loader import stage_rules

Subject = TypeVar("Subject")
Said = TypeVar("Said")


def run_stage_rules(context: Context) -> tuple[list[Check], list[tuple[Engine, CheckId]]]:
    """Return the checks, and the faults that harm only an engine that the settings don't name."""
    settings = context.settings
    checks: list[Check] = []
    other_engines_faults: list[tuple[Engine, CheckId]] = []
    for rule in stage_rules([*settings.rules, *settings.counted_rules]):
        if rule.needs_bodies and not context.mechanism.bodies:
            continue
        missing = MissingLayers(context.stage.problems if rule.skips_if_incomplete else ())
        is_tested = rule.name in settings.rules
        for check in guarded(rule.name, rule.check, context):
            if check.verdict == "fail":
                if not is_tested and rule.strict_for_engine:
                    check = _harming(check, rule.strict_for_engine)
                check, spared = _for_engines(check, settings.engine, missing)
                other_engines_faults += [(engine, check.id) for engine in spared]
            if is_tested:
                checks.append(check)
    return checks, other_engines_faults


def guarded(
    name: str, check: Callable[[Subject], Iterable[Said]], subject: Subject
) -> list[Said | Check]:
    """Run a rule. An exception fails this rule for this asset, and costs no other verdict."""
    said: list[Said | Check] = []
    try:
        said.extend(check(subject))
    except Exception as error:
        failure = our_error(name, error)
        return [*(each for each in said if getattr(each, "id", None) != failure.id), failure]
    return said


def our_error(name: str, error: Exception) -> Check:
    import traceback

    cause = Cause(
        f"The rule {name} could not finish, because of an error in pytest-usdphysics: {error!r}",
        [
            "The asset may be sound, but this rule has not checked all of it. Please report this, "
            "with the asset if you can.",
            "".join(traceback.format_tb(error.__traceback__, limit=-3)).rstrip(),
        ],
        rests_on="a value",
    )
    return Check(CheckId(name), "fail", causes=[cause], undecided=True)


def _harming(failure: Check, engine: Engine) -> Check:
    return failure._replace(causes=[cause._replace(harms=[engine]) for cause in failure.causes])


def _for_engines(
    failure: Check, named: Sequence[Engine], missing: MissingLayers
) -> tuple[Check, list[Engine]]:
    """Keep the causes that count. Also return the engines that the other causes harm."""
    certain = missing.excuse(failure).causes
    if not named and _harmed(certain) == set(ENGINES):
        named = ENGINES  # whichever the user runs, it does harm
    others = _harmed(cause for cause in certain if not _counts(cause, named))
    if causes := [cause for cause in failure.causes if _counts(cause, named)]:
        check = missing.excuse(failure._replace(causes=causes))
    elif not named and _harmed(failure.causes) == set(ENGINES):
        check = missing.excuse(
            failure._replace(causes=[c for c in failure.causes if c not in certain])
        )
    else:  # It would fail for another engine, so a known failure that lists it is still right.
        check = failure._replace(verdict="pass", causes=(), undecided=True, detail=None)
    return check, [engine for engine in ENGINES if engine in others]


def _counts(cause: Cause, named: Sequence[Engine]) -> bool:
    harms_all = not cause.harms or len(cause.harms) == len(ENGINES)
    return harms_all or any(engine in named for engine in cause.harms)


def _harmed(causes: Iterable[Cause]) -> set[Engine]:
    return {engine for cause in causes for engine in cause.harms}
